"""A score is the posterior mean."""

from itertools import pairwise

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


@pytest.mark.parametrize("n_topics", [1, 5, 16, 100, 1000])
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


def mixed_batch(n_topics):
    """Documents of many lengths, and topics as lists that range from empty to complete."""
    rng, n_words = np.random.default_rng(1), 300
    is_listed = rng.random((n_words, n_topics)) < np.linspace(0, 1, n_words)[:, None] ** 5
    lists = WordLists.of_dense((is_listed * rng.gamma(0.5, 20, is_listed.shape)).astype("f"))
    beta = WordWeights.of(lists, *rng.uniform(0.01, 0.02, (2, n_topics)))
    sizes = [0, 1, 2, 40, 3, 0, 250, 5, 11, 4, 17]
    rows = np.concatenate([rng.choice(n_words, size, replace=False) for size in sizes])
    batch = Counts(np.cumsum([0, *sizes]), rows, rng.choice([1, 1, 1, 2], len(rows)).astype("f"))
    return batch, beta, rng.uniform(0.1, 4, n_topics).astype("f") / n_topics


@pytest.mark.parametrize("n_topics", [3, 100, 700])
def test_lists_score_as_their_dense_table_does(n_topics):
    batch, lists, prior = mixed_batch(n_topics)
    dense = WordWeights.of(lists.rows(np.arange(len(lists.table))))
    theta = topic_weights(batch, dense, prior)
    np.testing.assert_allclose(topic_weights(batch, lists, prior), theta, atol=1e-5)
    by_word = topic_counts(batch, dense, prior)
    np.testing.assert_allclose(topic_counts(batch, lists, prior), by_word, atol=1e-4)
    probabilities = (dense.table[batch.rows] * theta[batch.document_numbers()]).sum(axis=1)
    plain = batch.document_sums(batch.counts * np.log(probabilities))
    for beta in lists, dense:
        np.testing.assert_allclose(log_likelihoods(beta, theta, batch), plain, 1e-5, 1e-5)


def test_a_document_scores_the_same_alone_as_in_a_batch():
    batch, beta, prior = mixed_batch(300)
    alone = [topic_weights(document, beta, prior)[0] for document in batch.pieces(1)]
    np.testing.assert_array_equal(alone, topic_weights(batch, beta, prior))


def test_the_weights_are_the_sum_of_the_words_counts_and_a_retired_topic_has_none():
    batch, beta, prior = mixed_batch(300)
    prior[::7] = 0
    by_word, theta = topic_counts(batch, beta, prior), topic_weights(batch, beta, prior)
    assert not by_word[:, ::7].any()
    assert not theta[:, ::7].any()
    gamma = prior + [by_word[first:end].sum(axis=0) for first, end in pairwise(batch.starts)]
    np.testing.assert_allclose(theta, gamma / gamma.sum(axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize("length", [30, 300])
def test_leaving_topics_out_of_the_sweeps_changes_little(length, monkeypatch):
    """The total variation from the plain sweeps over all 500 topics is under 0.02 on average."""
    rng, distances = np.random.default_rng(0), []
    beta = (rng.dirichlet(np.full(2000, 0.02), 500).T + 1e-5).astype("f", order="C")
    prior = np.full(500, 0.006, "f")
    monkeypatch.setattr(reference, "CANDIDATE_FRACTIONS", (0, 0))
    for _ in range(5):
        mixture = beta @ rng.dirichlet(prior)
        counts = rng.multinomial(length, mixture / mixture.sum()).astype("f")
        rows = np.flatnonzero(counts)
        batch = Counts(np.array([0, len(rows)]), rows, counts[rows])
        gamma = prior + reference.scoring_sweeps(counts[rows], beta[rows], prior).sum(axis=0)
        theta = topic_weights(batch, WordWeights.of(beta), prior)[0]
        distances.append(abs(theta - gamma / gamma.sum()).sum() / 2)
    assert 0 < np.mean(distances) < 0.02
