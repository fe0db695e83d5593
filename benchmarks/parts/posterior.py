"""How far a short document's inferred topic proportions are from their posterior mean."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.table import UPPER_LIMIT, Measurement, Summary
from online_lda._arrays import Doubles
from online_lda._kernels import reference

# The target for the distance, by the number of tokens in a document.
_MAX_DISTANCE = {1: 0.05, 2: 0.05, 3: 0.05, 5: 0.1, 10: 0.1}
_MAX_EXACT_TOKENS = 2  # the exact mean lists K ** tokens assignments, so longer ones are sampled
_DOCS_PER_LENGTH = 40
_CHAINS = 64
_BURN_IN_SWEEPS = 50
_AVERAGED_SWEEPS = 250


def distance_from_posterior(experiment: Experiment) -> Iterator[Measurement]:
    """Score short documents, each made of tokens drawn at random from one held-out text."""
    model = experiment.new_lda().partial_fit(experiment.corpus.train).model
    alpha = model.alpha.astype(np.float64)
    shown = experiment.corpus.shown
    held_out = [
        np.repeat(shown.rows[first:end], shown.counts[first:end].astype(int))
        for first, end in pairwise(shown.starts)
    ]
    rng = np.random.default_rng(0)
    for length, limit in _MAX_DISTANCE.items():
        long_enough = [tokens for tokens in held_out if len(tokens) >= length]
        docs = [rng.choice(tokens, length, replace=False) for tokens in long_enough]
        docs = docs[:_DOCS_PER_LENGTH]
        if not docs:
            continue
        is_exact = length <= _MAX_EXACT_TOKENS
        topic_counts = _exact_counts if is_exact else partial(_sampled_counts, rng=rng)
        gamma = alpha + [topic_counts(model.beta[:, doc].T.astype(float), alpha) for doc in docs]
        matrix = sp.csr_array([np.bincount(doc, minlength=len(model.words)) for doc in docs])
        errors = abs(model.transform(matrix) - gamma / gamma.sum(axis=1, keepdims=True))
        yield Measurement(
            f"Mean total variation distance from the posterior mean, {length}-word documents",
            errors.sum(axis=1).mean() / 2,
            UPPER_LIMIT,
            limit,
            Summary.HIGHEST,
        )


def _exact_counts(likelihoods: Doubles, alpha: Doubles) -> Doubles:
    """The (K,) expected number of a document's tokens in each topic, by listing every assignment.

    `likelihoods` is (tokens, K): the probability of each token's word under each topic.
    """
    by_token = reference.posterior_mean(np.ones(len(likelihoods), int), likelihoods, alpha)
    return np.asarray(by_token.sum(axis=0))


def _sampled_counts(likelihoods: Doubles, alpha: Doubles, rng: np.random.Generator) -> Doubles:
    """Estimate `_exact_counts` with collapsed Gibbs chains, by averaging tokens' conditionals."""
    assigned = np.zeros((len(likelihoods), _CHAINS, len(alpha)))  # one-hot over the topics
    counts = np.zeros((_CHAINS, len(alpha)))
    total = np.zeros(len(alpha))
    for sweep in range(_BURN_IN_SWEEPS + _AVERAGED_SWEEPS):
        for token, likelihood in enumerate(likelihoods):
            counts -= assigned[token]
            p = likelihood * (alpha + counts)
            p /= p.sum(axis=1, keepdims=True)
            topics = (p.cumsum(axis=1) > rng.random((_CHAINS, 1))).argmax(axis=1)
            assigned[token] = topics[:, None] == np.arange(len(alpha))
            counts += assigned[token]
            if sweep >= _BURN_IN_SWEEPS:
                total += p.mean(axis=0)
    return total / _AVERAGED_SWEEPS
