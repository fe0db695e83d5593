"""How far a short document's score is from its posterior mean."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp

from benchmarks.trial import Figure, Pick, Trial
from online_lda._arrays import Doubles
from online_lda._kernels import reference

_LIMITS = {1: 0.05, 2: 0.05, 3: 0.05, 5: 0.1, 10: 0.1}  # by known words
_N_DOCS, _CHAINS, _BURN_IN, _SWEEPS = 40, 64, 50, 250


def posterior(trial: Trial) -> Iterator[Figure]:
    """The documents are tokens drawn from one held-out text each."""
    model, rng = trial.learner().partial_fit(trial.corpus.train).model, np.random.default_rng(0)
    alpha, shown = model.alpha.astype(np.float64), trial.corpus.shown
    tokens = [
        np.repeat(shown.rows[first:end], shown.counts[first:end].astype(int))
        for first, end in zip(shown.starts, shown.starts[1:], strict=False)
    ]
    for length, limit in _LIMITS.items():
        docs = [rng.choice(t, length, replace=False) for t in tokens if len(t) >= length][:_N_DOCS]
        if not docs:
            continue
        expected_counts = _exact if length <= 2 else partial(_sampled, rng=rng)
        gamma = alpha + [expected_counts(model.beta[:, doc].T.astype(float), alpha) for doc in docs]
        counts = sp.csr_array([np.bincount(doc, minlength=len(model.words)) for doc in docs])
        errors = abs(model.transform(counts) - gamma / gamma.sum(axis=1, keepdims=True))
        measure = f"Total variation from the posterior mean, {length} known"
        yield Figure(measure, errors.sum(axis=1).mean() / 2, "the limit", limit, Pick.HIGHEST)


def _exact(b: Doubles, alpha: Doubles) -> Doubles:
    """(K,) the tokens of each topic, from `b` (tokens, K), by listing every assignment."""
    return reference.posterior_mean(np.ones(len(b), int), b, alpha).sum(axis=0)


def _sampled(b: Doubles, alpha: Doubles, rng: np.random.Generator) -> Doubles:
    """The same by collapsed Gibbs chains, which average each token's conditional distribution."""
    assigned = np.zeros((len(b), _CHAINS, len(alpha)))
    counts, total = np.zeros((_CHAINS, len(alpha))), np.zeros(len(alpha))
    for sweep in range(_BURN_IN + _SWEEPS):
        for token, likelihoods in enumerate(b):
            counts -= assigned[token]
            p = likelihoods * (alpha + counts)
            p /= p.sum(axis=1, keepdims=True)
            topics = (p.cumsum(axis=1) > rng.random((_CHAINS, 1))).argmax(axis=1)
            assigned[token] = topics[:, None] == np.arange(len(alpha))
            counts += assigned[token]
            total += p.mean(axis=0) * (sweep >= _BURN_IN)
    return total / _SWEEPS
