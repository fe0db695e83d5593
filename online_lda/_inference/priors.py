"""Stochastic Newton steps on the priors. `reference.prior_step` is the plain twin.

Both priors are Dirichlets from which counts were drawn, so both maximise a Dirichlet-multinomial
likelihood (Minka 2000) of expected counts.
"""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats
from online_lda._compiler import inline, kernel

_LOWEST, _HIGHEST, _LARGEST_FACTOR = 1e-4, 1e2, 2.0
_NEGLIGIBLE = 1e-4  # of the prior. A smaller count adds less than this to a gradient.


@inline
def _digamma(x: float) -> float:
    """To 1e-6, by the recurrence up to x + 4 and then the asymptotic series."""
    y, steps = x + 4, (2 * x + 1) / (x * (x + 1)) + (2 * x + 5) / ((x + 2) * (x + 3))
    return math.log(y) - (0.5 + (1 / 12 - 1 / (120 * y * y)) / y) / y - steps


@kernel
def _evidence(counts: Floats, prior: Doubles) -> Doubles:
    """For each column, the sum over rows of digamma(prior + count) - digamma(prior)."""
    sums, at_prior = np.zeros(len(prior)), np.empty(len(prior))
    for k in range(len(prior)):
        at_prior[k] = _digamma(prior[k])
    for row in counts:
        for k in range(len(prior)):
            if row[k] > _NEGLIGIBLE * prior[k]:
                sums[k] += _digamma(prior[k] + row[k]) - at_prior[k]
    return sums


def stepped_alpha(alpha: Doubles, shares: Floats, rho: Doubles, highest_mean: float) -> Doubles:
    """After a batch whose documents had these `shares`, (documents, K).

    Young topics are vague, so that every document seems to need many of them. If alpha's mean
    followed that, they would stay vague for longer.
    """
    push = _evidence(shares.sum(axis=1, keepdims=True), alpha.sum(keepdims=True))
    alpha = _newton_step(alpha, _evidence(shares, alpha), push, rho)
    return alpha * min(1.0, highest_mean * len(alpha) / float(alpha.sum()))


def stepped_eta(eta: float, sample: Floats, totals: Doubles, n_words: int, rho: float) -> float:
    """From a `sample` of the rows of N, whose columns add up to `totals` over all `n_words`."""
    pull = _evidence(sample.reshape(-1, 1), np.array([eta])) / len(sample)
    push = _evidence(totals.astype(np.float32)[:, None], np.array([eta * n_words]))
    return float(_newton_step(np.array([eta]), pull, push, np.array([rho]))[0])


def _newton_step(prior: Doubles, pull: Doubles, push: Doubles, rho: Doubles) -> Doubles:
    """The gradient is pull - push, and the curvature is taken as it is at the optimum.

    There, for a small prior, it is -push / prior. A batch's own curvature would be zero for a topic
    that it lacks.
    """
    factors = np.minimum(1 + rho * (pull / (push + 1e-30) - 1), _LARGEST_FACTOR)
    return np.minimum(np.maximum(prior * factors, _LOWEST), _HIGHEST)
