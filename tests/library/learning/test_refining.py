"""Refinement: extra passes over the remembered documents."""

import copy

import numpy as np
import pytest

from online_lda import OnlineLDA, evaluate, sample
from online_lda._inference.schedule import (
    age_for_effective_documents,
    effective_documents,
    step_sizes,
)
from online_lda._learning.refinement import Refinement
from online_lda._quality.comparison import topic_cosines
from online_lda._settings import ALGORITHMS, Settings
from tests.corpus import assert_same_model, planted_texts, recovery
from tests.themes import WORDS, equally, grown, nearest, stream

COUNTS = sample(3500, n_topics=20, n_words=600, length=40).counts
TRAIN, TEST = COUNTS[:3000], COUNTS[3000:]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_refining_predicts_new_documents_better_and_counts_none_twice(algorithm):
    lda = OnlineLDA(20, algorithm=algorithm).fit(TRAIN)
    before = evaluate(lda.model, TEST).perplexity
    assert evaluate(lda.refine().model, TEST).perplexity < 0.98 * before
    assert "3,000 documents learned" in repr(lda)
    assert lda._learner.history.ends[-1] == 3000


@pytest.mark.usefixtures("shares_small_batches")
def test_refining_is_repeatable_on_any_threads_and_needs_new_documents():
    one, two = (OnlineLDA(20, threads=n).fit(TRAIN).refine() for n in (1, 2))
    assert_same_model(one.model, two.model)
    assert_same_model(one.refine().model, two.model)


@pytest.mark.parametrize("texts", [[], [""], ["oil prices rose", "the team won the cup"]])
def test_a_tiny_corpus_can_be_refined(texts):
    lda = OnlineLDA(8).partial_fit(texts).refine()
    assert recovery(lda.partial_fit(planted_texts(3000)).refine().model).min() > 0.85


def test_too_small_a_memory_is_not_learned_from():
    before = (lda := OnlineLDA(20, memory_docs=200).fit(TRAIN)).model
    with pytest.warns(RuntimeWarning, match="raise memory_docs"):
        assert_same_model(lda.refine().model, before)


def test_the_textbook_update_is_not_refined():
    lda = OnlineLDA(20, algorithm="vb", half_life_docs=None, total_documents=3000)
    before = lda.partial_fit(TRAIN).model
    assert_same_model(lda.refine().model, before)


def test_refining_leaves_out_the_subjects_before_a_change():
    lda = grown().partial_fit(stream(10_000, equally(range(10, 18)), 1), words=WORDS).refine()
    assert min(nearest(lda.model, theme)[1] for theme in range(10, 18)) > 0.9
    assert max(nearest(lda.model, theme)[1] for theme in range(8)) < 0.5


def test_refined_topics_keep_their_meanings_and_none_seems_to_rise():
    before = (lda := grown()).model
    after = lda.refine().partial_fit(stream(1024, equally(range(8)), 1), words=WORDS).model
    in_use = [nearest(before, theme)[0] for theme in range(8)]
    assert topic_cosines(before, after)[in_use].min() > 0.9
    assert np.equal(before.generations, after.generations)[in_use].all()
    assert not lda._learner.history.trend().rising.any()


def test_documents_that_arrive_during_a_refinement_are_in_its_result():
    lda = OnlineLDA(5).fit(planted_texts(3000))
    refinement, unrefined = Refinement(lda._learner), copy.deepcopy(lda)
    late = [f"{text} comet" for text in planted_texts(1000, 1) if text.count("astro") > 20]
    for _ in range(20):
        refinement.advance()
    assert_same_model(lda.partial_fit(late).model, unrefined.partial_fit(late).model)
    while not refinement.is_over:
        refinement.advance()
    model = lda._learner.model()
    assert not np.array_equal(model.beta, unrefined.model.beta)
    comet, astro = model.transform(["comet", "astroaa"])
    assert comet.argmax() == astro.argmax()
    assert comet.max() > 0.6


def test_the_step_decays_then_falls_faster_and_stops_at_its_floor():
    settings, ages = Settings.create({}), 256 * np.arange(1, 2000)
    rho = step_sizes(ages, 256, settings)
    np.testing.assert_allclose(rho[:128], (8 + np.arange(1, 129)) ** -0.51)
    np.testing.assert_allclose(np.diff(1 / rho[127:200]), 1)
    assert rho[-1] == pytest.approx(1 - 2 ** (-256 / 20_000))
    for n_docs in 1000, 3000, 20_000:
        age = age_for_effective_documents(n_docs, settings)
        assert effective_documents(age, settings) == pytest.approx(n_docs, rel=0.01)
