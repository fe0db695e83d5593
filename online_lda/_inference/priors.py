"""Stochastic Newton steps on the priors alpha and eta.

Both are Dirichlets from which rows of counts were drawn: a document's tokens by topic for alpha,
and a topic's tokens by word for eta. So both maximise a Dirichlet-multinomial likelihood (Minka
2000) of expected counts. Its gradient in prior_k is g_k - h, with these sums over the rows:

    g_k = sum(digamma(prior_k + count_k) - digamma(prior_k))
    h   = sum(digamma(sum(prior) + sum(counts)) - digamma(sum(prior)))

The NumPy version is `reference.prior_step`. See docs/explanation/algorithms.md#the-priors.
"""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats
from online_lda._inference.word_lists import WordLists
from online_lda._kernels.compiler import inline, kernel

MIN_PRIOR, MAX_PRIOR = 1e-4, 1e2  # the range of a learned prior
_LARGEST_FACTOR = 2.0  # one step at most doubles a prior
# Shorter documents are left out of alpha's update. Each says little about alpha, and many of them
# together would give all of it to one topic.
MIN_TOKENS_FOR_ALPHA = 2.9
# One logarithm is taken of the product of this many rows. That many float32 factors fit a float64.
_ROWS_PER_LOG = 8


@inline
def _log_minus_digamma(x: float) -> float:
    """log(x + 4) - digamma(x), to 1e-6, by the recurrence up to x + 4 and the asymptotic series."""
    low, high, r = x * (x + 1), (x + 2) * (x + 3), 1 / (x + 4)
    steps = ((2 * x + 1) * high + (2 * x + 5) * low) / (low * high)
    return steps + r * (0.5 + r * (1 / 12 - r * r * (1 / 120)))


@inline
def _digamma(x: float) -> float:
    return math.log(x + 4) - _log_minus_digamma(x)


@kernel
def _digamma_sums(counts: Floats, prior: Doubles) -> Doubles:
    """For each column, the sum over rows of digamma(prior + count) - digamma(prior)."""
    width = len(prior)
    sums, products = np.empty(width), np.empty(width)
    at_prior, scales = np.empty(width), np.empty(width)
    for k in range(width):  # NumPy's own forms of these take longer to compile
        sums[k], products[k] = 0, 1
        at_prior[k], scales[k] = _log_minus_digamma(prior[k]), 1 / (prior[k] + 4)
    for row in range(len(counts)):
        for k in range(width):  # without a logarithm, this vectorises
            sums[k] += at_prior[k] - _log_minus_digamma(prior[k] + counts[row, k])
            products[k] *= 1 + counts[row, k] * scales[k]
        if (len(counts) - 1 - row) % _ROWS_PER_LOG == 0:
            for k in range(width):
                sums[k], products[k] = sums[k] + math.log(products[k]), 1
    return sums


def alpha_statistics(alpha: Doubles, doc_tokens: Floats) -> Doubles:
    """(K + 1,) g and then h for alpha, from the expected tokens `doc_tokens`, (documents, K).

    The statistics of different documents can be summed.
    """
    lengths = doc_tokens.sum(axis=1)
    is_long_enough = lengths >= MIN_TOKENS_FOR_ALPHA
    h = _digamma_sums(lengths[is_long_enough, None], alpha.sum(keepdims=True))
    return np.append(_digamma_sums(doc_tokens[is_long_enough], alpha), h)


def listed_alpha_statistics(alpha: Doubles, doc_tokens: WordLists) -> Doubles:
    """The same from lists, one for each document. A topic that it lacks adds nothing to g."""
    from scipy.special import digamma

    documents = doc_tokens.word_numbers()
    lengths = np.bincount(documents, doc_tokens.values, len(doc_tokens))
    is_long_enough = lengths >= MIN_TOKENS_FOR_ALPHA
    h = (digamma(alpha.sum() + lengths[is_long_enough]) - digamma(alpha.sum())).sum()
    terms = (
        digamma(alpha[doc_tokens.topics] + doc_tokens.values) - digamma(alpha)[doc_tokens.topics]
    )
    g = np.bincount(doc_tokens.topics, terms * is_long_enough[documents], len(alpha))
    return np.append(g, h)


def update_alpha(alpha: Doubles, statistics: Doubles, rho: Doubles) -> Doubles:
    """Alpha after one Newton step of size `rho`, given some documents' `alpha_statistics`."""
    if not statistics[-1]:  # no document was long enough
        return alpha
    return _newton_step(alpha, statistics[:-1], statistics[-1:], rho)


def rescale_to_mean(alpha: Doubles, mean: float) -> Doubles:
    """Scale alpha to the given mean, because expected counts give a biased estimate of its mean.

    The estimate is too high while the topics are young and vague, which keeps them vague. It is too
    low on short documents, whose few tokens all go to one topic.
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
    """Eta after one Newton step of size `rho`, estimated from a `sample` of the rows of N.

    `totals` (K,) are the column sums of N over all `n_words`. If `n_rows` gives the number of
    sampled rows, `sample` may be a flat array of only their nonzero counts.
    """
    g = _digamma_sums(sample.reshape(-1, 1), np.array([eta])) / (n_rows or len(sample))
    h = _digamma_sums(totals.astype(np.float32)[:, None], np.array([eta * n_words]))
    return float(_newton_step(np.array([eta]), g, h, np.array([rho]))[0])


def _newton_step(prior: Doubles, g: Doubles, h: Doubles, rho: Doubles) -> Doubles:
    """One Newton step of size `rho` along the gradient g - h, kept within the priors' range.

    It uses the curvature at the optimum, which for a small prior is -h / prior. A batch's own
    curvature would be zero for a topic that the batch lacks.
    """
    factors = np.minimum(1 + rho * (g / (h + 1e-30) - 1), _LARGEST_FACTOR)
    return np.minimum(np.maximum(prior * factors, MIN_PRIOR), MAX_PRIOR)
