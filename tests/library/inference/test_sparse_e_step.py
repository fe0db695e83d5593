"""The E-step over candidate topics, against the plain solvers."""

import numpy as np
import pytest

from online_lda import sample
from online_lda._corpus.counts import Counts
from online_lda._inference.e_step import LEARNING, e_step
from online_lda._inference.sparse_e_step import favours_of, plan_sweeps, sparse_e_step
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import WordWeights
from online_lda._kernels import reference, sparse_e_step_kernels
from online_lda._kernels.candidate_kernels import first_look, highest
from online_lda._kernels.compiler import kernel

N_WORDS = 2000


@kernel
def candidates_of(words, counts, b, floors, noise, n_wanted):
    tokens, chosen = np.zeros(len(floors), np.float32), np.zeros(n_wanted + 1, np.int32)
    first_look(words, counts, b.leading, b.word_totals, floors, noise, tokens)
    return chosen[: highest(tokens, n_wanted, chosen)], tokens


def problem(n_topics, length, n_docs=60):
    """Documents, with their true topics as lists and as a table, and alpha."""
    truth = sample(n_docs, n_topics=n_topics, n_words=N_WORDS, length=length, alpha=2 / n_topics)
    matrix, table = truth.counts, np.ascontiguousarray(1000 * truth.beta.T, np.float32)
    table *= table > 0.05
    batch = Counts(
        matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data.astype("f")
    )
    dense = WordWeights.of(table, 0.01, 1 / (table.sum(axis=0) + 0.01 * N_WORDS))
    alpha = np.random.default_rng(0).uniform(1, 3, n_topics).astype(np.float32) / n_topics
    return batch, dense._replace(table=WordLists.of_dense(table)), dense, alpha


@pytest.mark.parametrize(("n_topics", "length"), [(3, 20), (100, 2), (900, 30), (900, 700)])
def test_the_sweeps_are_those_of_the_plain_version(n_topics, length, monkeypatch):
    batch, b, dense, alpha = problem(n_topics, length, 12)
    # The posterior leaves out the candidates that end with no tokens, so those are read separately.
    infer, candidates = sparse_e_step_kernels.infer_candidates, []

    def infer_and_note_candidates(documents, b, prior, plan, noise, *rest):
        starts, words, counts = documents
        for d, at in enumerate(plan.noise_starts):
            own, floors = slice(starts[d], starts[d + 1]), b.offsets * b.factors
            look = words[own], counts[own], b, floors, noise[0, at:], plan.n_candidates[d]
            candidates.append(candidates_of(*look))
        infer(documents, b, prior, plan, noise, *rest)

    monkeypatch.setattr(sparse_e_step_kernels, "infer_candidates", infer_and_note_candidates)
    found, discounts = sparse_e_step(batch, b, alpha).doc_tokens, plan_sweeps(batch, b).discounts
    for d, (chosen, tokens) in enumerate(candidates):
        own = slice(batch.starts[d], batch.starts[d + 1])
        counts, rows = batch.counts[own], dense.rows(batch.rows[own]) * favours_of(b).astype(float)
        rest = np.delete(rows, chosen, axis=1).sum(axis=1)
        start = tokens[chosen]
        phi = reference.among_candidates(counts, rows, rest, alpha, chosen, start, discounts[d])
        np.testing.assert_allclose(found[d, chosen], counts @ phi, atol=2e-3 * counts.sum())
        assert found[d].sum() == pytest.approx(counts.sum(), rel=0.01)


@pytest.mark.parametrize("length", [20, 300])
def test_the_bound_is_close_to_that_of_all_topics(length):
    batch, b, dense, alpha = problem(900, length)
    ours, plain = sparse_e_step(batch, b, alpha), e_step(batch, dense, alpha, LEARNING)
    assert ours.elbos().sum() == pytest.approx(plain.elbos().sum(), rel=0.02)
    is_same = ours.doc_tokens.argmax(axis=1) == plain.doc_tokens.argmax(axis=1)
    assert is_same.mean() > 0.85


def test_the_expected_counts_keep_the_tokens_of_words_and_of_topics():
    batch, b, _, alpha = problem(900, 100, 300)
    posterior = sparse_e_step(batch, b, alpha)
    expected = posterior.expected_counts()
    by_word = np.bincount(batch.rows, batch.counts)[expected.words]
    np.testing.assert_allclose(expected.dense().sum(axis=1), by_word, rtol=0.15)
    np.testing.assert_allclose(expected.dense().sum(axis=0), posterior.topic_tokens(), 0.05, 0.5)
    assert expected.dense().sum() == pytest.approx(batch.n_tokens, rel=1e-3)


def test_two_batches_get_different_draws_from_one_model():
    batch, b, _, _ = problem(900, 50)
    first, second = (plan_sweeps(shard, b).noise_starts for shard in batch.pieces(30))
    assert not np.any(first == second)


@pytest.mark.usefixtures("shares_small_batches")
def test_threads_change_no_bit():
    batch, b, _, alpha = problem(900, 50)
    one, three = (sparse_e_step(batch, b, alpha, n_threads) for n_threads in (1, 3))
    np.testing.assert_array_equal(one.expected_counts().dense(), three.expected_counts().dense())
    np.testing.assert_array_equal(one.elbos(), three.elbos())
