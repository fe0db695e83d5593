"""The algorithm in plain NumPy and float64, to be read against the papers.

Nothing in the product calls it: it is what the tests hold the kernels to. One document has W
distinct words, with `counts` (W,), and `b` and `beta` are (W, K).
"""

import numpy as np
from scipy.special import digamma, gammaln, xlogy

from online_lda._arrays import Doubles


def word_weights(lambda_: Doubles, algorithm: str) -> Doubles:
    """b (V, K). Under "vb" it is exp(E[log beta]) (Hoffman, Blei and Bach 2010)."""
    if algorithm == "vb":
        return np.asarray(np.exp(digamma(lambda_) - digamma(lambda_.sum(axis=0))))
    return np.asarray(lambda_ / lambda_.sum(axis=0))


def infer(
    counts: Doubles, b: Doubles, alpha: Doubles, sweeps: int, collapsed: bool = False
) -> tuple[Doubles, Doubles]:
    """gamma (K,) and phi (W, K).

    Mean field is Blei, Ng and Jordan 2003; the collapsed update is Asuncion et al. 2009, made
    for all words at once.
    """
    gamma = alpha + counts.sum() / len(alpha)
    phi = np.zeros_like(b)
    for _ in range(sweeps):
        phi = b * (np.maximum(gamma - phi, alpha) if collapsed else np.exp(digamma(gamma)))
        phi /= phi.sum(axis=1, keepdims=True)
        gamma = alpha + counts @ phi
    return gamma, phi


def elbo(counts: Doubles, beta: Doubles, alpha: Doubles, gamma: Doubles) -> float:
    """The mean-field bound on log p(words | alpha, beta), with the best phi for this gamma."""
    log_theta = digamma(gamma) - digamma(gamma.sum())  # E[log theta]
    phi = beta * np.exp(log_theta)
    phi /= phi.sum(axis=1, keepdims=True)

    log_p_theta = gammaln(alpha.sum()) - gammaln(alpha).sum() + (alpha - 1) @ log_theta
    log_p_z = counts @ phi @ log_theta
    log_p_words = counts @ xlogy(phi, beta).sum(axis=1)
    log_q_theta = gammaln(gamma.sum()) - gammaln(gamma).sum() + (gamma - 1) @ log_theta
    log_q_z = counts @ xlogy(phi, phi).sum(axis=1)
    return float(log_p_theta + log_p_z + log_p_words - log_q_theta - log_q_z)


def global_step(n: Doubles, expected: Doubles, rho: float, weight: float) -> Doubles:
    """The natural-gradient step on N (V, K). `weight` scales the batch up to the corpus."""
    return (1 - rho) * n + rho * weight * expected
