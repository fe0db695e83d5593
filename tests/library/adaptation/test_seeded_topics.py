"""Topics that are named and seeded with a few words, and the background topic."""

import numpy as np
import pytest

from online_lda import LDAError, OnlineLDA, fit_batch, load
from online_lda._corpus.counts import Counts
from online_lda._inference.guidance import Guidance
from tests import corpus
from tests.corpus import planted_texts
from tests.themes import WORDS, equally, nearest, stream

SEEDS = {"Sixth": ["t6w3", "t6w9"], "Second": ["t2w5"]}


def learner(n_topics=10, seed_words=SEEDS, **settings):
    """With an open vocabulary."""
    lda = OnlineLDA(n_topics, seed_words=seed_words, **settings)
    with pytest.warns(RuntimeWarning, match="no support"):
        return lda.fit([{WORDS[0]: 1}])


@pytest.mark.parametrize("n_topics", [10, "auto"])
def test_they_take_the_first_ids_and_their_names_and_attract_related_words(n_topics, tmp_path):
    lda = learner(n_topics).partial_fit(stream(8000, equally(range(8))), words=WORDS)
    lda.refine().save(tmp_path)
    model = load(tmp_path)
    assert list(model.labels[:2]) == list(SEEDS)
    for topic, theme in enumerate((6, 2)):
        found, cosine = nearest(model, theme)
        assert (found, cosine > 0.9) == (topic, True)


def test_seeds_pass_through_the_text_rules_and_a_batch_fit_takes_them():
    model = fit_batch(planted_texts(600), 5, seed_words={"Baking": ["BakeAC!", "bakead"]})
    assert model.labels[0] == "Baking"
    assert all(word.startswith("bake") for word, _ in model.top_words(10)[0])
    assert corpus.recovery(model).min() > 0.9


def test_a_rare_subject_keeps_its_topic_although_larger_ones_lack_theirs():
    weights = equally(range(8)) | {20: 0.1}
    lda = learner(4, {"Rare": ["t20w1", "t20w2"]}).partial_fit(stream(12_000, weights), words=WORDS)
    topic, cosine = nearest(lda.refine().model, 20)
    assert (topic, cosine > 0.9) == (0, True)


@pytest.mark.parametrize("n_topics", [10, "auto"])
def test_a_seed_without_support_is_reported_and_stays_empty_until_its_subject_comes(n_topics):
    lda = learner(n_topics, {"Late": ["t20w2", "t20w7"], "Second": ["t2w5", "mistyped"]})
    lda.partial_fit(stream(20_000, equally(range(8))), words=WORDS)
    expected = '"Late" lacks t20w2, t20w7, so it is empty; "Second" lacks mistyped\\.'
    with pytest.warns(RuntimeWarning, match=expected):
        model = lda.refine().model
    assert model._shares[0] < 1e-3
    assert model.transform([{word: 1} for word in WORDS[:240:30]])[:, 0].max() < 0.02

    model = lda.partial_fit(stream(8000, equally([*range(8), 20]), 1), words=WORDS).model
    topic, cosine = nearest(model, 20)
    assert (topic, cosine > 0.9) == (0, True)
    assert (model.labels[0], model.generations[0]) == ("Late", 0)


@pytest.mark.parametrize(
    ("with_seed", "expected"),
    [(range(10), True), (range(2), False), (range(0, 100, 2), False), ((), False)],
    ids=["half of the group", "a passing mention", "as common elsewhere", "nowhere"],
)
def test_documents_are_about_a_seeded_topic_if_they_have_most_of_its_seeds(with_seed, expected):
    guidance = Guidance(np.array([0]), slots=np.array([1]), is_seed=np.ones((1, 1), np.float32))
    words = np.isin(np.arange(100), with_seed).astype(np.int64)  # one for each document
    sample = Counts(np.arange(101), words, np.ones(100, np.float32))
    assert guidance.is_seeded_subject(sample.taken(np.arange(20)), sample) == expected


@pytest.mark.parametrize("n_topics", [10, "auto"])
def test_a_seeded_topic_is_not_recycled_when_its_subject_leaves(n_topics):
    lda = learner(n_topics, half_life_docs=3000)
    lda.partial_fit(stream(6000, equally(range(8))), words=WORDS)
    model = lda.partial_fit(stream(25_000, equally(range(10, 22)), 1), words=WORDS).model
    assert model.active[:2].all()
    assert (list(model.labels[:2]), list(model.generations[:2])) == (list(SEEDS), [0, 0])
    assert model._shares[:2].max() < 0.01


def test_the_background_takes_the_filler_out_of_the_other_topics():
    filler = stream(4000, {23: 1}, 1)
    filler.data = np.random.default_rng(0).binomial(filler.data, 0.2)
    counts = stream(4000, equally(range(6))) + filler
    model = fit_batch(counts, 7, background=True, words=WORDS, passes=6)
    assert (model.labels[0], nearest(model, 23)[0]) == ("Background", 0)
    assert nearest(model, 23)[1] > 0.9
    assert model.beta[1:, -30:].sum(axis=1).max() < 0.7 * filler.sum() / counts.sum()


def test_more_seeds_than_topics_and_other_algorithms_are_refused():
    with pytest.raises(LDAError, match="3 topics are seeded or the background, and n_topics is"):
        OnlineLDA(2, seed_words=SEEDS, background=True)
    with pytest.raises(LDAError, match='need the algorithm "em"'):
        OnlineLDA(5, seed_words=SEEDS, algorithm="vb")
    with pytest.raises(LDAError, match='need the algorithm "online"'):
        fit_batch(planted_texts(10), 5, seed_words=SEEDS, algorithm="gibbs")
