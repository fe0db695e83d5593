"""The algorithms in plain NumPy and float64, to be read against the papers.

Only the tests call this module, to check the kernels. One document has W distinct words, with
`counts` (W,), and `b` and `beta` are (W, K).
"""

import numpy as np
from scipy.special import digamma, gammaln, softmax, xlogy

from online_lda._arrays import Doubles, Ints
from online_lda._kernels.division_kernels import PROPORTION_STEPS
from online_lda._kernels.e_step_kernels import MAX_GROWTH
from online_lda._kernels.sparse_e_step_kernels import LUMP_TOKENS, SWEEPS_AMONG_CANDIDATES
from online_lda._kernels.sweep_kernels import (
    CANDIDATE_FRACTIONS,
    CANDIDATE_TOKENS,
    FEEDBACK,
    LOOK_DISCOUNT,
    LOOKS,
    MIN_KEPT,
    SWEEPS,
)


def word_weights(lambda_: Doubles, algorithm: str) -> Doubles:
    """b (V, K). Under "vb" it is exp(E[log beta]) (Hoffman, Blei and Bach 2010)."""
    if algorithm == "vb":
        return np.asarray(np.exp(digamma(lambda_) - digamma(lambda_.sum(axis=0))))
    return np.asarray(lambda_ / lambda_.sum(axis=0))


def warm_up(
    counts: Doubles, b: Doubles, alpha: Doubles, sweeps: int, discount: float, extrapolates: bool
) -> Doubles:
    """gamma (K,) after the warm-up sweeps, from which the mean-field ascent starts.

    A sweep is the collapsed update with one correction for each topic, instead of one for each
    word. If it `extrapolates`, each topic's growth in a sweep but the first is applied twice.
    """
    gamma = alpha + counts.sum() / len(alpha)
    for sweep in range(sweeps):
        gamma = _warmed(counts, b, alpha, gamma, discount, sweep > 0 and extrapolates)
    return np.asarray(gamma)


def _warmed(
    counts: Doubles, b: Doubles, alpha: Doubles, gamma: Doubles, discount: float, extrapolates: bool
) -> Doubles:
    phi = _normalised(b * gamma)
    share = counts @ phi
    own = counts @ phi**2 / (share + 1e-300)
    tokens = np.maximum(share - discount * own, 0)
    growth = np.minimum((alpha + tokens) / gamma, MAX_GROWTH) if extrapolates else 1
    return np.asarray(alpha + tokens * growth)


def mean_field(
    counts: Doubles, b: Doubles, alpha: Doubles, gamma: Doubles, sweeps: int
) -> tuple[Doubles, Doubles]:
    """gamma (K,) and phi (W, K), by coordinate ascent (Blei, Ng and Jordan 2003)."""
    for _ in range(sweeps):
        phi = _normalised(b * np.exp(digamma(gamma)))
        gamma = alpha + counts @ phi
    return gamma, phi


def among_candidates(
    counts: Doubles,
    b: Doubles,
    rest: Doubles,
    alpha: Doubles,
    candidates: Ints,
    start: Doubles,
    discount: float,
) -> Doubles:
    """phi (W, candidates), by `warm_up` and one `mean_field` sweep over some topics alone.

    `rest`, (W,), is b summed over the other topics, which share one weight in the warm-up.
    `start`, (candidates,), has the tokens that the first look gave them.
    """
    prior = np.append(alpha[candidates], alpha.mean())
    gamma = prior + counts.sum() / len(alpha) + np.append(start, 0)
    lumped = np.column_stack([b[:, candidates], rest])
    for _ in range(SWEEPS_AMONG_CANDIDATES):
        in_rest = counts @ _normalised(lumped * gamma)[:, -1]
        gamma = _warmed(counts, lumped, prior, gamma, discount, extrapolates=True)
        gamma[-1] = prior[-1] + LUMP_TOKENS * in_rest / len(alpha)
    return mean_field(counts, b[:, candidates], prior[:-1], gamma[:-1], 1)[1]


def collapsed(counts: Doubles, b: Doubles, alpha: Doubles, sweeps: int) -> tuple[Doubles, Doubles]:
    """gamma (K,) and phi (W, K), by CVB0 (Asuncion et al. 2009) on all words at once."""
    gamma, phi = alpha + counts.sum() / len(alpha), np.zeros_like(b)
    for _ in range(sweeps):
        phi = _normalised(b * np.maximum(gamma - phi, alpha))
        gamma = alpha + counts @ phi
    return gamma, phi


def posterior_mean(counts: Doubles, beta: Doubles, alpha: Doubles) -> Doubles:
    """(W, K) each word's exact expected tokens in each topic, by enumerating all assignments."""
    words, topics = np.repeat(np.arange(len(counts)), counts.astype(int)), np.arange(len(alpha))
    z = np.array(list(np.ndindex(*[len(alpha)] * len(words))))  # (assignments, tokens)
    chosen = z[:, :, None] == topics
    log_p = gammaln(alpha + chosen.sum(axis=1)).sum(axis=1) + np.log(beta[words, z]).sum(axis=1)
    by_token = np.einsum("a,atk->tk", softmax(log_p), chosen)
    return np.array([by_token[words == w].sum(axis=0) for w in range(len(counts))])


def scoring_sweeps(counts: Doubles, beta: Doubles, alpha: Doubles) -> Doubles:
    """(W, K) an approximation of `posterior_mean`, by collapsed sweeps over candidate topics.

    Each token's update is corrected for its own influence on the other tokens.
    """
    one_token, weight = np.minimum(counts, 1)[:, None], alpha
    for step in range(LOOKS):
        phi = _normalised(beta * weight)
        share = counts @ phi
        own = counts @ (one_token * phi**2) / share
        left = np.maximum(share - LOOK_DISCOUNT * own, MIN_KEPT * (share - own))
        growth = np.minimum(share / weight, MAX_GROWTH) if step else 1
        weight = alpha + left * growth**3
    least, most = counts.sum() * np.array(CANDIDATE_FRACTIONS)
    is_candidate = share * growth**2 > np.clip(CANDIDATE_TOKENS, least, most)

    phi = _normalised(beta * np.where(is_candidate, weight, alpha))
    share = ahead = counts @ phi
    for _ in range(SWEEPS):
        own = one_token * phi
        left = np.maximum(ahead - (1 + FEEDBACK) * own, MIN_KEPT * (share - own))
        phi = _normalised(beta * (alpha + is_candidate * left))
        before, share = share, counts @ phi
        ahead = share * np.sqrt(np.minimum((alpha + share) / (alpha + before), MAX_GROWTH))
    return expected_counts(counts, phi)


def cvb0(counts: Doubles, phi: Doubles, alpha: Doubles, eta: float) -> Doubles:
    """phi after one CVB0 sweep over a whole corpus, with `counts` (D, V) and `phi` (D, V, K)."""
    phi = phi.copy()
    for d, w in np.argwhere(counts):
        others = counts[:, :, None] * phi
        others[d, w] -= min(counts[d, w], 1) * phi[d, w]
        in_document, in_word = others[d].sum(axis=0), others[:, w].sum(axis=0)
        in_all = others.sum(axis=(0, 1))
        mass = (in_document + alpha) * (in_word + eta) / (in_all + eta * counts.shape[1])
        phi[d, w] = mass / mass.sum()
    return phi


def expected_counts(counts: Doubles, phi: Doubles) -> Doubles:
    """(W, K) one document's contribution to the sufficient statistics S."""
    return counts[:, None] * phi


def elbo(counts: Doubles, beta: Doubles, alpha: Doubles, gamma: Doubles, phi: Doubles) -> float:
    """The mean-field bound on log p(words | alpha, beta)."""
    log_theta = digamma(gamma) - digamma(gamma.sum())  # E[log theta]
    log_p_theta = gammaln(alpha.sum()) - gammaln(alpha).sum() + (alpha - 1) @ log_theta
    log_p_z = counts @ phi @ log_theta
    log_p_words = counts @ xlogy(phi, beta).sum(axis=1)
    log_q_theta = gammaln(gamma.sum()) - gammaln(gamma).sum() + (gamma - 1) @ log_theta
    log_q_z = counts @ xlogy(phi, phi).sum(axis=1)
    return float(log_p_theta + log_p_z + log_p_words - log_q_theta - log_q_z)


def global_step(n: Doubles, expected: Doubles, rho: Doubles, weight: float) -> Doubles:
    """The natural-gradient step on N (V, K), with `rho` (K,). `weight` scales the batch up."""
    return (1 - rho) * n + rho * weight * expected


def prior_step(prior: Doubles, counts: Doubles, rho: float) -> Doubles:
    """A Newton step on a Dirichlet `prior` (C,), from which each row of `counts` (R, C) came."""
    g = (digamma(prior + counts) - digamma(prior)).sum(axis=0)
    h = (digamma(prior.sum() + counts.sum(axis=1)) - digamma(prior.sum())).sum()
    gradient, curvature = g - h, -h / prior
    return np.asarray(prior - rho * gradient / curvature)


def division_gain(
    shown: Doubles,
    hidden: Doubles,
    rest: Doubles,
    whole: Doubles,
    in_first: Doubles,
    share: float,
    prior: float,
) -> float:
    """How much better two parts predict a document's `hidden` counts than their whole does.

    The arrays are (W,). A word's probability is `rest` + `whole`. The first part has `in_first` of
    the whole's count of the word, and `share` of all its tokens.
    """
    first, second, r = whole * in_first / share, whole * (1 - in_first) / (1 - share), share
    for _ in range(PROPORTION_STEPS):  # EM for the document's proportion r of the first part
        tokens = shown @ _normalised(np.stack([r * first, (1 - r) * second, rest], axis=1))
        r = (tokens[0] + prior * share) / (tokens[0] + tokens[1] + prior)
    return float(hidden @ np.log((rest + r * first + (1 - r) * second) / (rest + whole)))


def _normalised(rows: Doubles) -> Doubles:
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))
