"""The batch algorithms, against exact answers on corpora that are small enough to have them."""

from itertools import islice, product

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import digamma, gammaln, logsumexp

from online_lda import sample
from online_lda._batch.cvb0 import collapsed_variational
from online_lda._batch.estimates import InitialEstimate
from online_lda._batch.gibbs import Chain, gibbs
from online_lda._batch.variational_em import fitted_alpha, variational_em
from online_lda._corpus.matrix import Matrix
from online_lda._kernels import reference

TINY = np.array([[2, 1, 0], [0, 1, 1]])
DOCUMENTS, WORDS = (np.repeat(index, TINY[TINY > 0]) for index in TINY.nonzero())
ALPHA, ETA = np.array([0.9, 0.4, 0.2]), 0.3
STATES = np.array(list(product(range(len(ALPHA)), repeat=TINY.sum())))


def start(counts, alpha, eta, piece_docs=1, **options):
    beta = np.random.default_rng(0).dirichlet(np.ones(counts.shape[1]), len(alpha)).T
    pieces = list(Matrix.of(sp.csr_array(counts)).rows(piece_docs, skip_empty=True))
    return InitialEstimate(pieces, np.ascontiguousarray(beta, np.float32), alpha, eta, **options)


def log_polya(counts, prior):
    """The log probability of each row's sequence of draws, with its Dirichlet integrated out."""
    prior = np.broadcast_to(prior, counts.shape[1])
    terms = (gammaln(counts + prior) - gammaln(prior)).sum()
    return terms - (gammaln(counts.sum(axis=1) + prior.sum()) - gammaln(prior.sum())).sum()


def table(rows, columns, shape):
    return sp.coo_array((np.ones(len(rows)), (rows, columns)), shape).toarray()


def log_joints(eta=ETA):
    """log p(words, topics) for each state."""
    return np.array(
        [
            log_polya(table(DOCUMENTS, z, (2, 3)), ALPHA) + log_polya(table(z, WORDS, (3, 3)), eta)
            for z in STATES
        ]
    )


def test_gibbs_samples_match_the_exact_posterior():
    chain, n_samples = Chain(start(TINY, ALPHA, ETA, 2), np.random.default_rng(0)), 40_000
    seen, places = np.zeros(len(STATES)), 3 ** np.arange(TINY.sum())[::-1]
    for _ in range(n_samples):
        chain.sweep()
        seen[chain.tokens[0].topics @ places] += 1 / n_samples

    def distance(logs):
        return abs(seen - np.exp(logs - logsumexp(logs))).sum() / 2

    # As many independent draws would be at about 0.025.
    assert distance(log_joints()) < 0.035 < 0.07 < distance(log_joints(1.5 * ETA))


def test_gibbs_averages_to_the_posterior_mean_of_the_counts():
    logs = log_joints()
    exact = np.average([table(WORDS, z, (3, 3)) for z in STATES], 0, np.exp(logs))
    fits = gibbs(start(TINY, ALPHA, ETA), 100, 2, np.random.default_rng(0))
    np.testing.assert_allclose(next(islice(fits, 12_000, None)).counts(), exact, atol=0.05)


def test_gibbs_keeps_the_burn_in_and_the_thinned_sweeps_out():
    counts = sample(20, n_words=30, n_topics=3, length=10).counts
    chain, samples = Chain(start(counts, ALPHA, ETA), np.random.default_rng(0)), []
    for _ in range(10):
        chain.sweep()
        samples.append(chain.add_to(np.zeros((30, 3), np.float32)))
    fits = gibbs(start(counts, ALPHA, ETA), 3, 3, np.random.default_rng(0))
    np.testing.assert_array_equal(next(islice(fits, 9, None)).counts(), np.mean(samples[5::3], 0))


def test_gibbs_learns_the_priors_that_made_the_corpus():
    alpha = np.array([0.6, 0.3, 0.1, 0.1])
    drawn = sample(1500, n_topics=4, n_words=400, alpha=alpha, eta=0.2, length=60)
    pieces = [Matrix.of(drawn.counts).whole()]
    beta = np.ascontiguousarray(drawn.beta.T + 1e-9, np.float32)
    begun = InitialEstimate(pieces, beta, np.ones(4), 0.01, learns_alpha=True, learns_eta=True)
    fit = next(islice(gibbs(begun, 150, 1, np.random.default_rng(0)), 150, None))
    np.testing.assert_allclose(fit.alpha, alpha, rtol=0.15)
    assert fit.eta == pytest.approx(0.2, rel=0.2)


def test_the_variational_bound_lies_below_the_exact_likelihood():
    exact = logsumexp(log_joints())
    bounds = [fit.objective for fit in islice(variational_em(start(TINY, ALPHA, ETA), True), 50)]
    assert exact - 3 < bounds[-1] <= max(bounds) < exact


def test_the_objective_of_em_lies_below_the_exact_smoothed_likelihood():
    fits = variational_em(start(TINY, ALPHA, ETA), bayesian=False)
    beta = reference.word_weights(next(islice(fits, 20, None)).counts() + ETA, "em")
    logs = [
        log_polya(table(DOCUMENTS, z, (2, 3)), ALPHA) + np.log(beta[WORDS, z]).sum() for z in STATES
    ]
    exact = logsumexp(logs) + ETA * np.log(beta).sum()
    assert exact - 1.5 < next(fits).objective < exact


@pytest.mark.parametrize("bayesian", [False, True])
def test_with_one_topic_the_objective_is_exact(bayesian):
    n = TINY.sum(axis=0)
    exact = log_polya(n[None], ETA) if bayesian else (n + ETA) @ np.log((n + ETA) / sum(n + ETA))
    fit = next(variational_em(start(TINY, np.ones(1), ETA, learns_alpha=True), bayesian))
    assert fit.objective == pytest.approx(exact, rel=1e-5)


@pytest.mark.parametrize(("bayesian", "learns_eta"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("n_topics", [3, 20])
def test_the_objective_never_falls(bayesian, learns_eta, n_topics):
    counts = sample(200, n_topics=6, n_words=150, eta=0.1, length=40).counts
    begun = start(
        counts, np.full(n_topics, 0.5), 0.05, 64, learns_alpha=True, learns_eta=learns_eta
    )
    objectives = [fit.objective for fit in islice(variational_em(begun, bayesian), 60)]
    rounding = 1e-6 * abs(objectives[-1])  # the kernels work in float32
    assert np.diff(objectives).min() > -rounding
    assert objectives[-1] - objectives[0] > 1e4 * rounding


@pytest.mark.parametrize("first", [0.001, 1.0, 50.0])
def test_newton_finds_the_most_likely_alpha(first):
    log_theta = np.log(np.random.default_rng(0).dirichlet([2, 0.5, 0.2], 500)).mean(axis=0)

    def loss(logs):
        alpha = np.exp(logs)
        return gammaln(alpha).sum() - gammaln(alpha.sum()) - alpha @ log_theta

    alpha = fitted_alpha(np.full(3, first), log_theta)
    np.testing.assert_allclose(alpha, np.exp(minimize(loss, np.zeros(3)).x), rtol=1e-3)
    np.testing.assert_allclose(digamma(alpha) - digamma(alpha.sum()), log_theta, atol=1e-4)


@pytest.mark.parametrize("n_topics", [3, 16, 21])
def test_cvb0_leaves_each_token_out_of_all_three_counts(n_topics):
    counts = sample(6, n_topics=3, n_words=12, eta=0.5, length=9).counts.toarray() * 1.0
    counts[0] /= 4
    begun = start(counts, np.linspace(0.1, 0.5, n_topics), ETA, 4)
    phi = np.zeros((*counts.shape, n_topics))
    phi[counts > 0] = np.concatenate([posterior.phi() for posterior in begun.posteriors()])
    for fit in islice(collapsed_variational(begun), 3):
        phi = reference.cvb0(counts, phi, begun.alpha, ETA)
        np.testing.assert_allclose(fit.counts(), np.einsum("dw,dwk->wk", counts, phi), atol=1e-4)
