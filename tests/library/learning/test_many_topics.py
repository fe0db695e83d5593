"""A learner whose counts are lists, as its users meet it."""

import numpy as np
import pytest

from online_lda import OnlineLDA, SavedModel, evaluate, fit_batch, load, sample
from online_lda._inference import count_forms
from online_lda._inference.count_forms import SPARSE_FROM
from online_lda._inference.sparse_counts import SparseCounts
from tests.corpus import assert_same_model, planted_texts

TEXTS = planted_texts(1500)


def has_lists(lda):
    return isinstance(lda._learner.topics, SparseCounts)


@pytest.fixture
def lda():
    return OnlineLDA(SPARSE_FROM).partial_fit(TEXTS)


def test_lists_learn_planted_topics_about_as_well_as_a_table(monkeypatch):
    truth = sample(16_500, n_topics=SPARSE_FROM, n_words=3000, length=80, alpha=0.002)
    train, held_out = truth.counts[:16_000], truth.counts[16_000:]
    listed = OnlineLDA(SPARSE_FROM).fit(train)
    monkeypatch.setattr(count_forms, "SPARSE_FROM", SPARSE_FROM + 1)
    dense = OnlineLDA(SPARSE_FROM).fit(train)
    assert (has_lists(listed), has_lists(dense)) == (True, False)
    ours, plain = (evaluate(each.model, held_out).perplexity for each in (listed, dense))
    assert ours < 1.05 * plain

    def n_found(model):
        ours, true = (b / np.linalg.norm(b, axis=1)[:, None] for b in (model.beta, truth.beta))
        return np.count_nonzero((true @ ours.T).max(axis=1) > 0.8)

    assert n_found(listed.model) >= max(0.97 * n_found(dense.model), 600)


@pytest.mark.parametrize(
    "settings", [{"algorithm": "vb"}, {"algorithm": "cvb0"}, {"seed_words": {"Sky": ["astroaa"]}}]
)
def test_some_settings_keep_a_table(settings):
    assert not has_lists(OnlineLDA(SPARSE_FROM, **settings).partial_fit(TEXTS[:50]))


@pytest.mark.usefixtures("shares_small_batches")
def test_the_seed_changes_the_model_and_threads_do_not(lda):
    assert has_lists(lda)
    assert_same_model(lda.model, OnlineLDA(SPARSE_FROM, threads=3).partial_fit(TEXTS).model)
    other = OnlineLDA(SPARSE_FROM, seed=1).partial_fit(TEXTS).model
    assert np.mean(other.beta.argmax(axis=1) == lda.model.beta.argmax(axis=1)) < 0.5


@pytest.mark.parametrize(
    "docs",
    [["astroaa"], ["", "astroaa bakeaa", ""], ["astroaa"] * 300, [" ".join(TEXTS)], TEXTS[:3]],
    ids=["one word", "empty texts", "copies", "huge", "few"],
)
@pytest.mark.parametrize("batch_size", [1, 256])
def test_odd_streams_give_a_valid_model(docs, batch_size):
    model = OnlineLDA(SPARSE_FROM, batch_size=batch_size).partial_fit(docs).model
    np.testing.assert_allclose(model.beta.sum(axis=1), 1, rtol=1e-4)
    np.testing.assert_allclose(model.transform(["astroaa"]).sum(), 1, rtol=1e-4)
    assert model.beta.min() > 0


def test_the_totals_stay_those_of_the_lists_while_words_come_and_go():
    lda = OnlineLDA(SPARSE_FROM, max_words=120, batch_size=16, half_life_docs=40)
    topics = lda.partial_fit(TEXTS)._learner.topics
    listed = topics.stored_sums(np.arange(topics.n_rows))
    np.testing.assert_allclose(listed + topics.spread, topics.totals, rtol=0.05, atol=1)


def test_a_change_of_subject_is_followed(lda):
    later = [
        text.replace("astro", "nova").replace("bake", "yeast") for text in planted_texts(5000, 1)
    ]
    fresh = OnlineLDA(SPARSE_FROM)
    old, new = (evaluate(each.partial_fit(later).model, later[:200]) for each in (lda, fresh))
    assert old.perplexity < 1.1 * new.perplexity


def test_refined_and_fitted_models_predict_well(lda):
    fitted = [
        fit_batch(TEXTS[:400], SPARSE_FROM, algorithm=a, passes=2) for a in ("online", "gibbs")
    ]
    assert has_lists(lda.refine())
    for each in lda.model, *fitted:
        assert evaluate(each, planted_texts(200, 1)).perplexity < 90  # word counts give 150


@pytest.mark.parametrize(
    ("edit", "n_topics", "keeps_lists"),
    [
        ({"drop": [3]}, SPARSE_FROM + 1, True),
        ({"merge": [(3, 4)]}, SPARSE_FROM + 1, True),
        ({"ban": ["astroaa"]}, SPARSE_FROM + 2, True),
        ({"n_topics": SPARSE_FROM - 2}, SPARSE_FROM - 2, False),
        ({"seed_words": {"Sky": ["astroaa"]}}, SPARSE_FROM + 2, False),
    ],
)
def test_an_edited_model_saves_resumes_and_learns(edit, n_topics, keeps_lists, model):
    lda = OnlineLDA(SPARSE_FROM + 2).partial_fit(TEXTS[:600])
    lda.edit(**edit)
    lda.save(model)
    resumed = OnlineLDA.resume(model)
    assert (resumed.model.active.sum(), has_lists(resumed)) == (n_topics, keeps_lists)
    assert_same_model(*(each.partial_fit(TEXTS[600:900]).model for each in (lda, resumed)))


def test_a_forgotten_word_leaves_the_lists(lda, model):
    lda.save(model)
    SavedModel(model).forget(["astroaa"])
    assert "astroaa" not in load(model).words
    assert "astroaa" not in OnlineLDA.resume(model).partial_fit(TEXTS[:300]).model.words


def test_resuming_is_exact_when_the_newest_word_is_too_common(model):
    lda = OnlineLDA(SPARSE_FROM).partial_fit(["astroaa astroab", "bakeaa bakeab"])
    words = np.random.default_rng(0).choice(["astroaa", "astroab", "bakeaa", "bakeab"], (600, 2))
    texts = [f"{first} {second} footer" for first, second in words]
    lda.partial_fit(texts[:256]).save(model)
    assert [each.word for each in lda._learner.dropped_words()] == ["footer"]
    resumed = OnlineLDA.resume(model)
    assert_same_model(*(each.partial_fit(texts[256:]).model for each in (lda, resumed)))
