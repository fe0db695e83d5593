"""Variational EM on a whole corpus (Blei, Ng and Jordan 2003).

Beta is a point estimate ("em") or has a Dirichlet posterior ("vb"). Each document's ascent resumes
where it stopped in the last pass, so no step can lower the objective.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import digamma, gammaln, polygamma

from online_lda._arrays import Doubles, Floats
from online_lda._batch.estimates import Estimate, InitialEstimate
from online_lda._inference.e_step import MEAN_FIELD, e_step
from online_lda._inference.priors import MAX_PRIOR, MIN_PRIOR, update_eta
from online_lda._inference.word_weights import WordWeights

_LOWEST_EXPONENT = -30.0  # as in the kernels, to keep clear of subnormal numbers
_NEWTON_STEPS, _HALVINGS, _TOLERANCE = 20, 20, 1e-6


def variational_em(start: InitialEstimate, bayesian: bool) -> Iterator[Estimate]:
    """Yield an estimate after each pass, without end. A pass is an M-step and then an E-step.

    With `bayesian`, beta has a Dirichlet posterior. The objective is measured after the E-step.
    """
    counts, alpha, eta = np.zeros_like(start.beta), start.alpha, start.eta
    doc_tokens = [posterior.doc_tokens for posterior in start.posteriors(counts)]
    while True:
        if start.learns_alpha:
            alpha = fitted_alpha(alpha, _mean_log_theta(alpha, doc_tokens))
        if start.learns_eta:
            eta = update_eta(eta, counts, counts.sum(axis=0, dtype=np.float64), len(counts), 1.0)
        b, objective = (_posterior_beta if bayesian else _point_beta)(counts, eta)
        counts, prior = np.zeros_like(counts), alpha.astype(np.float32)
        for piece, own in zip(start.pieces, doc_tokens, strict=True):
            posterior = e_step(piece, b, prior, MEAN_FIELD, start.n_threads, start_tokens=own)
            posterior.add_to(counts, start.n_threads)
            objective += float(posterior.elbos().sum())
        yield Estimate(counts.view, alpha, eta, objective)


def _point_beta(counts: Floats, eta: float) -> tuple[WordWeights, float]:
    """The point estimate of beta, and the objective's smoothing term, eta * sum(log beta)."""
    sums = counts.sum(axis=0, dtype=np.float64) + eta * len(counts)
    logs = np.log(counts + np.float32(eta)).sum(dtype=np.float64) - len(counts) * np.log(sums).sum()
    return WordWeights.of(counts, eta, 1 / sums), eta * float(logs)


def _posterior_beta(counts: Floats, eta: float) -> tuple[WordWeights, float]:
    """exp(E[log beta]) with each row scaled to a peak of 1, and the objective's term for beta.

    The term is what the documents' bounds omit: the rows' scales, less the divergence of
    Dirichlet(eta + counts) from its prior.
    """
    n, eta_sum = counts.astype(np.float64), eta * len(counts)
    sums = n.sum(axis=0) + eta_sum
    log_beta = digamma(n + eta) - digamma(sums)
    log_beta -= log_beta.max(axis=1, keepdims=True)
    term = np.sum(gammaln(n + eta) - gammaln(eta)) - np.sum(gammaln(sums) - gammaln(eta_sum))
    b = np.exp(np.maximum(log_beta, _LOWEST_EXPONENT), dtype=np.float32)
    return WordWeights.of(b), float(term - np.sum(n * log_beta))


def _mean_log_theta(alpha: Doubles, doc_tokens: list[Floats]) -> Doubles:
    """(K,) E[log theta], averaged over the documents."""
    gammas = (part + alpha for part in doc_tokens)
    sums = sum(digamma(gamma).sum(axis=0) - digamma(gamma.sum(axis=1)).sum() for gamma in gammas)
    return np.asarray(sums / sum(map(len, doc_tokens)))


def fitted_alpha(alpha: Doubles, log_theta: Doubles) -> Doubles:
    """The Dirichlet that best explains this mean of log theta, by Newton's method.

    The Hessian is a diagonal plus a constant, which inverts in linear time (appendix A.2).
    """

    def likelihood(prior: Doubles) -> float:
        return float(gammaln(prior.sum()) - gammaln(prior).sum() + prior @ log_theta)

    for _ in range(_NEWTON_STEPS if len(alpha) > 1 else 0):
        gradient = digamma(alpha.sum()) - digamma(alpha) + log_theta
        diagonal, constant = -polygamma(1, alpha), polygamma(1, alpha.sum())
        common = np.sum(gradient / diagonal) / (1 / constant + np.sum(1 / diagonal))
        step, before = (common - gradient) / diagonal, likelihood(alpha)
        tries = (np.clip(alpha + step / 2**n, MIN_PRIOR, MAX_PRIOR) for n in range(_HALVINGS))
        better = next((prior for prior in tries if likelihood(prior) > before), alpha)
        if np.allclose(better, alpha, rtol=_TOLERANCE, atol=0):
            break
        alpha = better
    return alpha
