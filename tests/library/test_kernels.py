"""The compiled code against its plain twins.

Kernels work in float32 and their exp(digamma) is good to about 2e-5. The sweeps compound that,
which is where the tolerances come from.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import digamma, gammaln, logsumexp

from online_lda._inference import global_kernels, local_kernels, reference
from online_lda._inference.e_step import LEARNING, SCORING, Counts, LocalStep, e_step
from online_lda._inference.schedule import step_size
from online_lda._inference.topics import Topics
from online_lda._settings import Settings

N_WORDS = 120


def problem(n_topics, lengths=(1, 15, 16, 17, 0, 90), alpha=0.1):
    """Lengths and topic counts fall on both sides of the vector width."""
    rng = np.random.default_rng(n_topics)
    rows = np.concatenate([rng.choice(N_WORDS, n, replace=False) for n in lengths])
    counts = rng.choice([0.5, 1, 1, 2, 7], len(rows)).astype(np.float32)
    beta = rng.dirichlet(np.full(N_WORDS, 0.2), n_topics).T + 1e-7
    prior = (alpha * rng.uniform(0.5, 2, n_topics)).astype(np.float32)
    return Counts(np.cumsum([0, *lengths]), rows, counts), beta.astype(np.float32, order="C"), prior


def documents(batch):
    for d in range(batch.n_docs):
        entries = slice(batch.starts[d], batch.starts[d + 1])
        yield d, batch.rows[entries], batch.counts[entries].astype(float)


@pytest.mark.parametrize("collapsed", [False, True])
@pytest.mark.parametrize("n_topics", [1, 5, 16, 33, 100])
def test_e_step_matches_the_plain_one(n_topics, collapsed):
    batch, b, alpha = problem(n_topics)
    posterior = e_step(batch, b, alpha, LocalStep(8, 0.0, 0.0, collapsed))
    expected = np.zeros(b.shape)
    for d, rows, counts in documents(batch):
        gamma, phi = reference.infer(counts, b[rows].astype(float), alpha, 8, collapsed)
        np.testing.assert_allclose(posterior.shares[d] + alpha, gamma, rtol=1e-3, atol=1e-4)
        expected[rows] += counts[:, None] * phi
    np.testing.assert_allclose(posterior.expected_counts(b.copy()), expected, atol=2e-3)


@pytest.mark.parametrize("n_topics", [1, 5, 33, 100])
def test_elbo_matches_the_plain_one(n_topics):
    batch, beta, alpha = problem(n_topics)
    posterior = e_step(batch, beta, alpha, LEARNING)
    prior = alpha.astype(float)
    plain = sum(
        reference.elbo(counts, beta[rows].astype(float), prior, prior + posterior.shares[d])
        for d, rows, counts in documents(batch)
    )
    assert posterior.elbo(beta) == pytest.approx(plain, rel=1e-5)


def test_elbo_is_below_the_exact_log_likelihood():
    beta, alpha = np.array([[0.7, 0.1], [0.2, 0.3], [0.1, 0.6]]), np.array([0.5, 0.8])
    terms = []
    for z in np.ndindex(2, 2, 2):
        gamma = alpha + np.bincount(z, minlength=2)
        log_p_z = (gammaln(gamma) - gammaln(alpha)).sum()
        log_p_z += gammaln(alpha.sum()) - gammaln(gamma.sum())
        terms.append(log_p_z + np.log(beta[range(3), z]).sum())
    batch, table = Counts(np.array([0, 3]), np.arange(3), np.ones(3, "f")), beta.astype("f")
    bound = e_step(batch, table, alpha.astype("f"), SCORING).elbo(table)
    assert logsumexp(terms) - 1 < bound < logsumexp(terms)


def test_each_sweep_raises_the_elbo():
    batch, beta, alpha = problem(20)
    bounds = [e_step(batch, beta, alpha, LocalStep(n, 0.0, 0.0)).elbo(beta) for n in range(1, 9)]
    assert np.all(np.diff(bounds) > 0)


def test_pruning_drops_most_topics_and_little_else():
    batch, beta, alpha = problem(100, lengths=[40] * 30)
    pruned = e_step(batch, beta, alpha, LEARNING)
    whole = e_step(batch, beta, alpha, LocalStep(LEARNING.max_sweeps, 0.0, 0.0))
    assert (pruned.shares == 0).mean() > 0.5
    assert pruned.elbo(beta) == pytest.approx(whole.elbo(beta), rel=2e-3)


@given(
    n_topics=st.integers(1, 300),
    alpha=st.sampled_from([1e-6, 0.01, 1e4]),
    scale=st.sampled_from([1e-5, 1, 1e11]),
    collapsed=st.booleans(),
)
def test_expected_counts_add_up_to_the_tokens_at_any_scale(n_topics, alpha, scale, collapsed):
    batch, b, prior = problem(n_topics, alpha=alpha)
    batch = Counts(batch.starts, batch.rows, batch.counts * np.float32(scale))
    posterior = e_step(batch, b, prior, LocalStep(12, 0.005, 0.03, collapsed))
    by_word = np.bincount(batch.rows, batch.counts, N_WORDS)
    np.testing.assert_allclose(posterior.expected_counts(b.copy()).sum(1), by_word, rtol=1e-3)
    assert np.isfinite(posterior.elbo(b))


def test_exp_digamma_is_right_up_to_one_factor():
    x = np.geomspace(0.04, 1e7, 500).astype(np.float32)
    table = x[None].copy()
    local_kernels.exp_digamma_rows(table, np.ones(500, np.float32))
    np.testing.assert_allclose(table[0], np.exp(digamma(x.astype(float))), rtol=3e-5)


@given(st.lists(st.integers(0, 10**9) | st.integers(0, 20)))
def test_distinct_numbers_values_in_order_of_appearance(values):
    found, inverse = local_kernels.distinct(np.array(values, np.int64))
    assert found.tolist() == list(dict.fromkeys(values))
    assert found[inverse].tolist() == values


def started(n_words, n_topics, algorithm="em"):
    topics, settings = Topics.empty(n_words, n_topics), Settings.create({"algorithm": algorithm})
    topics.admit(np.arange(n_words), [f"w{i}" for i in range(n_words)], settings)
    return topics


def test_global_step_matches_the_plain_one_across_folds():
    rng, topics = np.random.default_rng(0), started(3000, 21)
    n, folds = topics.stored.astype(float), 0
    for rho in [*rng.uniform(0.3, 0.9, 60), 1.0, 0.5]:
        slots = rng.choice(3000, 2500, replace=False)
        expected = np.zeros_like(n)
        expected[slots] = rng.exponential(size=(2500, 21))
        n = reference.global_step(n, expected, rho, 7.0)
        topics.blend(slots, expected[slots].astype("f"), rho, 7.0)
        folds += topics.scale == 1
        beta = topics.beta(np.arange(3000), 0.01, 3000)
        np.testing.assert_allclose(beta, reference.word_weights(n + 0.01, "em"), rtol=1e-4)
    assert folds >= 2


def test_vb_weights_match_the_plain_ones():
    topics = started(50, 21, "vb")
    topics.blend(np.arange(9), np.arange(9 * 21, dtype="f").reshape(9, 21), 0.5, 1.0)
    plain = reference.word_weights(topics.scale * topics.stored.astype(float) + 0.01, "vb")
    fast = topics.geometric_beta(np.arange(50), 0.01, 50)
    np.testing.assert_allclose(fast / fast.sum(1)[:, None], plain / plain.sum(1)[:, None], 1e-4)


def test_a_step_neither_reads_nor_writes_other_words():
    topics, slots = started(1000, 20), np.array([3, 999, 40])
    others = np.setdiff1d(np.arange(1000), slots)
    topics.stored[others] = np.nan
    before = topics.stored[others].tobytes()
    topics.blend(slots, np.ones((3, 20), "f"), 0.1, 5.0)
    assert np.isfinite(topics.beta(slots, 0.01, 1000)).all()
    assert topics.stored[others].tobytes() == before


def test_a_words_random_start_depends_on_the_word_and_not_on_its_slot():
    first, second, settings = Topics.empty(2, 5000), Topics.empty(2, 5000), Settings.create({})
    first.admit(np.array([0, 1]), ["oil", "gas"], settings)
    second.admit(np.array([1, 0]), ["oil", "gas"], settings)
    np.testing.assert_array_equal(first.stored, second.stored[::-1])
    assert first.stored.mean() == pytest.approx(first.stored.std(), rel=0.05)  # exponential
    assert abs(np.corrcoef(first.stored)[0, 1]) < 0.05


def test_the_step_decays_to_its_floor():
    settings = Settings.create({"tau0": 3, "kappa": 0.5, "half_life_docs": 2560})
    assert step_size(256, 256, settings) == pytest.approx(0.5)
    assert (1 - step_size(10**9, 256, settings)) ** 10 == pytest.approx(0.5)
    assert (1 - step_size(10**9, 1, settings)) ** 2560 == pytest.approx(0.5)
    assert step_size(10**12, 256, Settings.create({"half_life_docs": None})) < 1e-5


@pytest.mark.parametrize("kernel", [local_kernels.infer_documents, global_kernels.add_rows])
def test_kernels_release_the_gil_and_are_cached(kernel):
    assert kernel.targetoptions["nogil"]
    assert kernel.stats.cache_path is not None
