"""The compiled code against its NumPy versions.

Kernels work in float32 and their exp(digamma) is good to about 2e-5. The sweeps compound that,
which is where the tolerances come from.
"""

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import digamma, gammaln, logsumexp

from online_lda._corpus.counts import Counts
from online_lda._inference.dense_counts import DenseCounts
from online_lda._inference.e_step import LEARNING, SweepLimits, collapsed_e_step, e_step
from online_lda._inference.schedule import step_sizes
from online_lda._inference.word_weights import ExpectedCounts, WordWeights
from online_lda._kernels import e_step_kernels, global_step_kernels, reference, sparse_kernels
from online_lda._settings import Settings

N_WORDS = 120


def problem(n_topics, lengths=(1, 3, 15, 16, 17, 0, 90), alpha=0.1):
    """Lengths and topic counts fall on both sides of the vector width."""
    rng = np.random.default_rng(n_topics)
    rows = np.concatenate([rng.choice(N_WORDS, n, replace=False) for n in lengths])
    counts = rng.choice([0.5, 1, 1, 2, 7], len(rows)).astype(np.float32)
    beta = rng.dirichlet(np.full(N_WORDS, 0.2), n_topics).T + 1e-7
    prior = (alpha * rng.uniform(0.5, 2, n_topics)).astype(np.float32)
    b = WordWeights.of(beta.astype(np.float32, order="C"))
    return Counts(np.cumsum([0, *lengths]), rows, counts), b, prior


def documents(batch):
    for d in np.flatnonzero(np.diff(batch.starts)):
        entries = slice(batch.starts[d], batch.starts[d + 1])
        yield d, batch.rows[entries], batch.counts[entries].astype(float)


def plain_e_step(counts, b, alpha, step):
    gamma = reference.warm_up(
        counts, b, alpha, step.warm_up_sweeps, step.discount, step.extrapolates
    )
    return reference.mean_field(counts, b, alpha, gamma, step.max_sweeps)


every_size = pytest.mark.parametrize("n_topics", [1, 5, 16, 33, 100])
every_e_step = pytest.mark.parametrize(
    ("fast", "plain", "how"),
    [
        (e_step, plain_e_step, LEARNING),
        (e_step, plain_e_step, SweepLimits(0, 8)),
        (collapsed_e_step, reference.collapsed, 6),
    ],
    ids=["learning", "mean field", "collapsed"],
)


@every_size
@every_e_step
def test_e_step_matches_the_plain_one(n_topics, fast, plain, how):
    batch, b, alpha = problem(n_topics)
    posterior, expected = fast(batch, b, alpha, how), np.zeros(b.table.shape)
    for d, rows, counts in documents(batch):
        gamma, phi = plain(counts, b.table[rows].astype(float), alpha.astype(float), how)
        np.testing.assert_allclose(posterior.doc_tokens[d] + alpha, gamma, rtol=1e-3, atol=1e-4)
        expected[rows] += reference.expected_counts(counts, phi)
    found = posterior.expected_counts()
    assert set(found.words) == set(batch.rows)
    np.testing.assert_allclose(found.dense(), expected[found.words], atol=2e-3)
    assert not posterior.doc_tokens[np.diff(batch.starts) == 0].any()


@every_size
def test_elbo_matches_the_plain_one(n_topics):
    batch, b, alpha = problem(n_topics)
    prior, plain = alpha.astype(float), 0
    for _, rows, counts in documents(batch):
        beta = b.table[rows].astype(float)
        plain += reference.elbo(counts, beta, prior, *plain_e_step(counts, beta, prior, LEARNING))
    assert e_step(batch, b, alpha, LEARNING).elbos().sum() == pytest.approx(plain, rel=2e-5)


def test_elbo_is_below_the_exact_log_likelihood():
    beta, alpha = np.array([[0.7, 0.1], [0.2, 0.3], [0.1, 0.6]]), np.array([0.5, 0.8])
    terms = []
    for z in np.ndindex(2, 2, 2):
        gamma = alpha + np.bincount(z, minlength=2)
        log_p_z = (gammaln(gamma) - gammaln(alpha)).sum()
        log_p_z += gammaln(alpha.sum()) - gammaln(gamma.sum())
        terms.append(log_p_z + np.log(beta[range(3), z]).sum())
    batch, table = Counts(np.array([0, 3]), np.arange(3), np.ones(3, "f")), beta.astype("f")
    bound = (
        e_step(batch, WordWeights.of(table), alpha.astype("f"), SweepLimits(0, 100)).elbos().sum()
    )
    assert logsumexp(terms) - 1 < bound < logsumexp(terms)


@pytest.mark.parametrize("warm_up_sweeps", [0, LEARNING.warm_up_sweeps])
def test_each_sweep_of_mean_field_raises_the_elbo(warm_up_sweeps):
    steps = [SweepLimits(warm_up_sweeps, n, discount=LEARNING.discount) for n in range(1, 6)]
    assert np.all(np.diff([e_step(*problem(20), step).elbos().sum() for step in steps]) > 0)


@every_e_step
@given(
    n_topics=st.integers(1, 300),
    alpha=st.sampled_from([1e-6, 0.01, 1e4]),
    scale=st.sampled_from([1e-5, 1, 1e11]),
)
def test_expected_counts_add_up_to_the_tokens_at_any_scale(
    fast, plain, how, n_topics, alpha, scale
):
    batch, b, prior = problem(n_topics, alpha=alpha)
    batch = Counts(batch.starts, batch.rows, batch.counts * np.float32(scale))
    posterior = fast(batch, b, prior, how)
    found, by_word = posterior.expected_counts(), np.bincount(batch.rows, batch.counts)
    np.testing.assert_allclose(found.dense().sum(1), by_word[found.words], rtol=1e-3)
    assert fast is collapsed_e_step or np.isfinite(posterior.elbos().sum())


def test_exp_digamma_is_right_up_to_one_factor():
    x = np.geomspace(0.04, 1e7, 500).astype(np.float32)
    table = x[None].copy()
    e_step_kernels.exp_digamma_rows(table)
    np.testing.assert_allclose(table[0], np.exp(digamma(x.astype(float))), rtol=3e-5)


@given(st.lists(st.integers(0, 10**6) | st.integers(0, 20)))
def test_distinct_numbers_values_in_order_of_appearance(values):
    found, inverse = sparse_kernels.distinct(np.array(values, np.int64))
    assert found.tolist() == list(dict.fromkeys(values))
    assert found[inverse].tolist() == values


def test_renumbering_and_grouping_match_scipy():
    batch, _, _ = problem(3)
    matrix = sp.csr_array((batch.counts, batch.rows, batch.starts), (batch.n_docs, N_WORDS))
    grouped = sparse_kernels.group_by_word(batch.starts, batch.rows, batch.counts, N_WORDS)
    by_word = matrix.tocsc()
    for found, plain in zip(grouped, (by_word.indptr, by_word.indices, by_word.data), strict=True):
        np.testing.assert_array_equal(found, plain)

    kept, new_rows = np.arange(N_WORDS)[::-3], np.full(N_WORDS, -1)
    new_rows[kept] = np.arange(len(kept))
    moved = batch.renumbered(new_rows)
    found = sp.csr_array((moved.counts, moved.rows, moved.starts), (batch.n_docs, len(kept)))
    np.testing.assert_array_equal(found.toarray(), matrix.toarray()[:, kept])


def started(n_words, n_topics, algorithm="em"):
    topics, settings = (
        DenseCounts.empty(n_words, n_topics),
        Settings.create({"algorithm": algorithm}),
    )
    topics.admit(np.arange(n_words), [f"w{i}" for i in range(n_words)], settings)
    return topics


def test_global_step_matches_the_plain_one_across_folds():
    rng, topics = np.random.default_rng(0), started(3000, 21)
    n, folds = topics.stored.astype(float), 0
    for rho in [*rng.uniform(0.3, 0.9, (60, 21)), np.ones(21), np.full(21, 0.5)]:
        slots = rng.choice(3000, 2500, replace=False)
        expected = np.zeros_like(n)
        expected[slots] = rng.exponential(size=(2500, 21))
        topics.blend(slots, ExpectedCounts.of(expected[slots].astype("f")), rho, 7.0)
        n = reference.global_step(n, expected, rho, 7.0)
        folds += topics.scales.min() == 1
        beta = topics.beta(0.01, 3000).rows(np.arange(3000))
        np.testing.assert_allclose(beta, reference.word_weights(n + 0.01, "em"), rtol=1e-4)
    assert folds >= 2


@pytest.mark.parametrize("scale", [1, 1.1e-12], ids=["plain", "folding"])
def test_a_step_may_write_the_rows_that_its_expected_counts_read(scale):
    (batch, _, alpha), topics = problem(21), started(N_WORDS, 21)
    topics.scales[:] = scale
    topics.stored, topics.totals = topics.stored / scale, topics.totals / scale
    found = e_step(batch, topics.beta(0.01, N_WORDS), alpha, LEARNING).expected_counts()
    expected = np.zeros(topics.stored.shape)
    expected[found.words] = found.dense()
    plain = reference.global_step(scale * topics.stored.astype(float), expected, 0.3, 7.0)
    topics.blend(found.words, found, 0.3, 7.0)
    np.testing.assert_allclose(topics.scales * topics.stored, plain, rtol=1e-5)


def test_vb_weights_match_the_plain_ones():
    topics = started(50, 21, "vb")
    topics.blend(
        np.arange(9), ExpectedCounts.of(np.arange(9 * 21, dtype="f").reshape(9, 21)), 0.5, 1.0
    )
    plain = reference.word_weights(topics.scales * topics.stored.astype(float) + 0.01, "vb")
    fast = topics.geometric_beta(np.arange(50), 0.01, 50).rows(np.arange(50))
    np.testing.assert_allclose(fast / fast.sum(1)[:, None], plain / plain.sum(1)[:, None], 1e-4)


def test_a_step_neither_reads_nor_writes_other_words():
    topics, slots = started(1000, 20), np.array([3, 999, 40])
    others = np.setdiff1d(np.arange(1000), slots)
    topics.stored[others] = np.nan
    before = topics.stored[others].tobytes()
    topics.blend(slots, ExpectedCounts.of(np.ones((3, 20), "f")), 0.1, 5.0)
    assert np.isfinite(topics.beta(0.01, 1000).rows(slots)).all()
    assert topics.stored[others].tobytes() == before


def test_a_words_random_start_depends_on_the_word_and_not_on_its_slot():
    first, second, settings = (
        DenseCounts.empty(2, 5000),
        DenseCounts.empty(2, 5000),
        Settings.create({}),
    )
    first.admit(np.array([0, 1]), ["oil", "gas"], settings)
    second.admit(np.array([1, 0]), ["oil", "gas"], settings)
    np.testing.assert_array_equal(first.stored, second.stored[::-1])
    assert first.stored.std() > first.stored.mean() / 4
    assert abs(np.corrcoef(first.stored)[0, 1]) < 0.05


def test_the_step_decays_to_its_floor():
    settings = Settings.create({"tau0": 3, "kappa": 0.5, "half_life_docs": 2560})
    assert step_sizes(256, 256, settings) == pytest.approx(0.5)
    assert (1 - step_sizes(10**9, 256, settings)) ** 10 == pytest.approx(0.5)
    assert (1 - step_sizes(10**9, 1, settings)) ** 2560 == pytest.approx(0.5)
    assert step_sizes(10**13, 256, Settings.create({"half_life_docs": None})) < 1e-5


@pytest.mark.parametrize(
    "kernel", [e_step_kernels.infer_documents, global_step_kernels.add_expected]
)
def test_kernels_release_the_gil(kernel):
    assert kernel.targetoptions["nogil"]
