"""A score is the posterior mean."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from online_lda._corpus.counts import Counts
from online_lda._inference.completion import log_likelihoods
from online_lda._inference.scoring import topic_counts, topic_weights
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import WordWeights
from online_lda._kernels import reference
from online_lda._kernels.exact_mean_kernels import EXACT_TOKENS
from online_lda._model.topic_model import TopicModel


def document(counts, n_topics, alpha=0.1, seed=0):
    """Each word is likely in a few topics, so the posterior has several modes."""
    rng = np.random.default_rng(seed)
    b = (rng.dirichlet(np.full(n_topics, 0.15), len(counts)) * 0.01 + 1e-7).astype("f")
    batch = Counts(np.array([0, len(counts)]), np.arange(len(counts)), np.array(counts, "f"))
    return batch, WordWeights.of(b), (alpha * rng.uniform(0.5, 2, n_topics)).astype("f")


@pytest.mark.parametrize("alpha", [1e-6, 0.03, 1e4])
@pytest.mark.parametrize(
    ("counts", "n_topics"),
    [([1], 100), ([1, 1], 33), ([2, 1], 17), ([1] * 6, 5), ([3, 1, 4, 1], 3), ([1] * 10, 3)],
)
def test_a_short_document_gets_the_exact_mean(counts, n_topics, alpha):
    batch, b, prior = document(counts, n_topics, alpha)
    exact = reference.posterior_mean(np.array(counts), b.table.astype(float), prior.astype(float))
    by_word = topic_counts(batch, b, prior)
    np.testing.assert_allclose(by_word, exact, atol=1e-4)
    gamma = prior + exact.sum(axis=0)
    np.testing.assert_allclose(topic_weights(batch, b, prior)[0], gamma / gamma.sum(), atol=1e-5)


@pytest.mark.parametrize("n_topics", [1, 5, 16, 100])
@pytest.mark.parametrize("counts", [[0.5, 1], [1] * 11, [7, 0.2, 1, 1, 30] * 9])
def test_the_sweeps_match_the_plain_ones(counts, n_topics):
    batch, b, prior = document(counts, n_topics)
    plain = reference.scoring_sweeps(np.array(counts), b.table.astype(float), prior.astype(float))
    np.testing.assert_allclose(topic_counts(batch, b, prior), plain, atol=2e-3)


def test_the_sweeps_take_over_close_to_the_exact_mean():
    errors = []
    for seed in range(10):
        batch, b, prior = document([1] * (EXACT_TOKENS + 1), 3, seed=seed)
        counts = reference.posterior_mean(batch.counts, b.table.astype(float), prior.astype(float))
        gamma = prior + counts.sum(axis=0)
        errors.append(abs(topic_weights(batch, b, prior)[0] - gamma / gamma.sum()).sum() / 2)
    assert np.mean(errors) < 0.05


def test_one_word_is_not_drawn_to_the_topic_with_the_largest_alpha():
    beta = np.array([[0.9, 0.1], [0.02, 0.98]], "f")
    model = TopicModel(beta, np.array([0.03, 0.15], "f"), ["oil", "said"], (), np.full(2, 0.5))
    oil = 0.9 * 0.03 / (0.9 * 0.03 + 0.02 * 0.15)
    assert model.transform(["oil"])[0, 0] == pytest.approx((0.03 + oil) / 1.18, rel=1e-5)


@given(
    counts=st.lists(st.sampled_from([1, 1, 1, 2, 0.25, 1e6]), min_size=1, max_size=14),
    n_topics=st.integers(1, 300),
    alpha=st.sampled_from([1e-6, 0.01, 1e4]),
)
def test_every_token_is_given_to_the_topics(counts, n_topics, alpha):
    by_word = topic_counts(*document(counts, n_topics, alpha))
    np.testing.assert_allclose(by_word.sum(axis=1), counts, rtol=1e-3)


@pytest.mark.parametrize("counts", [[1, 2], [1] * 11])
def test_lists_score_as_their_dense_table_does(counts):
    batch, b, prior = document(counts, 40)
    lists = WordWeights.of(WordLists.of_dense(b.table, 1e-4), 1e-5, np.linspace(1, 2, 40))
    dense = WordWeights.of(lists.rows(batch.rows))
    theta = topic_weights(batch, dense, prior)
    np.testing.assert_allclose(topic_weights(batch, lists, prior), theta, atol=1e-5)
    plain = batch.counts @ np.log(dense.table @ theta[0])
    for beta in lists, dense:
        assert log_likelihoods(beta, theta, batch) == pytest.approx([plain], rel=1e-5)
