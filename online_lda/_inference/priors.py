"""Stochastic Newton steps on the priors. `reference.prior_step` is the plain twin.

Both priors are Dirichlets from which counts were drawn, so both maximise a Dirichlet-multinomial
likelihood (Minka 2000) of expected counts.
"""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats
from online_lda._kernels.compiler import inline, kernel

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


@inline
def _digamma(x: float) -> float:
    return math.log(x + 4) - _below_log(x)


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


def alpha_statistics(alpha: Doubles, shares: Floats) -> Doubles:
    """(K + 1,) from documents with these `shares`, (documents, K). That of different ones adds."""
    lengths = shares.sum(axis=1)
    telling = lengths >= FEWEST_TOKENS
    push = _evidence(lengths[telling, None], alpha.sum(keepdims=True))
    return np.append(_evidence(shares[telling], alpha), push)


def update_alpha(alpha: Doubles, evidence: Doubles, rho: Doubles) -> Doubles:
    """One Newton step, of size `rho`, on the `alpha_statistics` of some documents."""
    return _newton_step(alpha, evidence[:-1], evidence[-1:], rho) if evidence[-1] else alpha


def rescale_to_mean(alpha: Doubles, mean: float) -> Doubles:
    """Only Gibbs sampling learns alpha's mean. Expected counts give a biased estimate of it.

    It comes out too high while the topics are young and vague, which keeps them vague, and too low
    on short documents, whose few tokens all go to one topic.
    """
    return alpha * (mean * len(alpha) / float(alpha.sum()))


@kernel
def mean_field_prior(alpha: Doubles) -> Doubles:
    """The prior with which mean field weighs a document's unused topics in proportion to alpha.

    Mean field weighs them by exp(digamma(alpha)), which is about exp(-1 / alpha). So a slightly
    larger alpha wins every token that its document leaves undecided, which in a short text is most
    of them, and a learned alpha then grows until one topic has the corpus. This solves
    digamma(x) = digamma(mean) + log(alpha / mean) by Newton's method (Minka 2000, appendix C).
    """
    mean, prior = 0.0, np.empty_like(alpha)
    for k in range(len(alpha)):
        mean += alpha[k] / len(alpha)
    for k in range(len(alpha)):
        target = _digamma(mean) + math.log(alpha[k] / mean)
        x = math.exp(target) + 0.5 if target > -2.22 else -1 / (target + np.euler_gamma)
        for _ in range(3):
            trigamma = 1 / (x * x) + 1 / ((x + 1) * (x + 1)) + 1 / (x + 1.5)
            x -= (_digamma(x) - target) / trigamma
        prior[k] = x
    return prior


def update_eta(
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
