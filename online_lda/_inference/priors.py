"""Stochastic Newton steps on the priors. `reference.prior_step` is the plain twin.

Both priors are Dirichlets from which counts were drawn, so both maximise a Dirichlet-multinomial
likelihood (Minka 2000) of expected counts.
"""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats
from online_lda._compiler import inline, kernel

LOWEST, HIGHEST = 1e-4, 1e2  # of a learned prior
_LARGEST_FACTOR = 2.0
# A document with fewer tokens says little of alpha, and many such would give it all to one topic.
FEWEST_TOKENS = 2.9
_ROWS_PER_LOG = 8  # the product of as many float32 numbers fits a float64


@inline
def _below_log(x: float) -> float:
    """log(x + 4) - digamma(x), to 1e-6: the recurrence up to x + 4, and the asymptotic series."""
    low, high, r = x * (x + 1), (x + 2) * (x + 3), 1 / (x + 4)
    steps = ((2 * x + 1) * high + (2 * x + 5) * low) / (low * high)
    return steps + r * (0.5 + r * (1 / 12 - r * r * (1 / 120)))


@kernel
def _evidence(counts: Floats, prior: Doubles) -> Doubles:
    """For each column, the sum over rows of digamma(prior + count) - digamma(prior)."""
    width = len(prior)
    sums, products, at_prior = np.zeros(width), np.ones(width), np.empty(width)
    for k in range(width):
        at_prior[k] = _below_log(prior[k])
    scales = 1 / (prior + 4)
    for row in range(len(counts)):
        for k in range(width):  # without a logarithm, this vectorises
            sums[k] += at_prior[k] - _below_log(prior[k] + counts[row, k])
            products[k] *= 1 + counts[row, k] * scales[k]
        if (len(counts) - 1 - row) % _ROWS_PER_LOG == 0:
            for k in range(width):
                sums[k], products[k] = sums[k] + math.log(products[k]), 1
    return sums


def alpha_evidence(alpha: Doubles, shares: Floats) -> Doubles:
    """(K + 1,) from documents with these `shares`, (documents, K). That of different ones adds."""
    lengths = shares.sum(axis=1)
    telling = lengths >= FEWEST_TOKENS
    push = _evidence(lengths[telling, None], alpha.sum(keepdims=True))
    return np.append(_evidence(shares[telling], alpha), push)


def stepped_alpha(
    alpha: Doubles, evidence: Doubles, rho: Doubles, highest_mean: float = HIGHEST
) -> Doubles:
    """Its shape follows the evidence, and its mean only up to a limit.

    Young topics are vague, so that every document seems to need many of them. If alpha's mean
    followed that, they would stay vague for longer.
    """
    if not evidence[-1]:
        return alpha
    alpha = _newton_step(alpha, evidence[:-1], evidence[-1:], rho)
    return alpha * min(1.0, highest_mean * len(alpha) / float(alpha.sum()))


def stepped_eta(
    eta: float, sample: Floats, totals: Doubles, n_words: int, rho: float, n_rows: int = 0
) -> float:
    """From a `sample` of the rows of N, whose columns add up to `totals` over all `n_words`.

    Given its `n_rows`, the sample may be flat and without its zeros.
    """
    pull = _evidence(sample.reshape(-1, 1), np.array([eta])) / (n_rows or len(sample))
    push = _evidence(totals.astype(np.float32)[:, None], np.array([eta * n_words]))
    return float(_newton_step(np.array([eta]), pull, push, np.array([rho]))[0])


def _newton_step(prior: Doubles, pull: Doubles, push: Doubles, rho: Doubles) -> Doubles:
    """The gradient is pull - push, and the curvature is taken as it is at the optimum.

    There, for a small prior, it is -push / prior. A batch's own curvature would be zero for a topic
    that it lacks.
    """
    factors = np.minimum(1 + rho * (pull / (push + 1e-30) - 1), _LARGEST_FACTOR)
    return np.minimum(np.maximum(prior * factors, LOWEST), HIGHEST)
