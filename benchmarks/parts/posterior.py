"""How far a document's inferred topic proportions are from their posterior mean."""

from collections.abc import Iterator
from itertools import pairwise

import numba
import numpy as np
import scipy.sparse as sp

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.table import UPPER_LIMIT, Measurement, Summary
from online_lda._arrays import Doubles
from online_lda._kernels import reference

_LENGTHS = 1, 2, 3, 5, 10, 12, 30, 100, 300  # in tokens. The scorer is exact up to 10.
_MAX_DISTANCE = {1: 0.05, 2: 0.05, 3: 0.05, 5: 0.1, 10: 0.1}  # the targets, by length
_MAX_ASSIGNMENTS = 10_000  # the exact mean lists K ** tokens of them. Beyond this they are sampled.
_DOCS_PER_LENGTH = 40
_CHAINS = 64
_BURN_IN_SWEEPS = 50
_AVERAGED_SWEEPS = 250


def distance_from_posterior(experiment: Experiment) -> Iterator[Measurement]:
    """Score documents, each made of tokens drawn at random from one held-out text."""
    model = experiment.new_lda().partial_fit(experiment.corpus.train).model
    alpha = model.alpha.astype(np.float64)
    shown = experiment.corpus.shown
    held_out = [
        np.repeat(shown.rows[first:end], shown.counts[first:end].astype(int))
        for first, end in pairwise(shown.starts)
    ]
    rng = np.random.default_rng(0)
    for length in _LENGTHS:
        long_enough = [tokens for tokens in held_out if len(tokens) >= length]
        docs = [rng.choice(tokens, length, replace=False) for tokens in long_enough]
        docs = docs[:_DOCS_PER_LENGTH]
        if not docs:
            continue
        tables = (np.ascontiguousarray(model.beta[:, doc].T, float) for doc in docs)
        if len(alpha) ** length <= _MAX_ASSIGNMENTS:
            gamma = alpha + [_exact_counts(table, alpha) for table in tables]
        else:
            gamma = alpha + [_sampled_counts(table, alpha, rng) for table in tables]
        matrix = sp.csr_array([np.bincount(doc, minlength=len(model.words)) for doc in docs])
        errors = abs(model.transform(matrix) - gamma / gamma.sum(axis=1, keepdims=True))
        yield Measurement(
            f"Mean total variation distance from the posterior mean, {length}-word documents",
            errors.sum(axis=1).mean() / 2,
            UPPER_LIMIT if length in _MAX_DISTANCE else "",
            _MAX_DISTANCE.get(length, 0.0),
            Summary.HIGHEST,
        )


def _exact_counts(likelihoods: Doubles, alpha: Doubles) -> Doubles:
    """The (K,) expected number of a document's tokens in each topic, by listing every assignment.

    `likelihoods` is (tokens, K): the probability of each token's word under each topic.
    """
    by_token = reference.posterior_mean(np.ones(len(likelihoods), int), likelihoods, alpha)
    return np.asarray(by_token.sum(axis=0))


@numba.njit  # type: ignore[untyped-decorator]
def _sampled_counts(likelihoods: Doubles, alpha: Doubles, rng: np.random.Generator) -> Doubles:
    """Estimate `_exact_counts` with collapsed Gibbs chains, by averaging tokens' conditionals.

    A conditional has a fixed part from alpha, and a part from the few topics in use (Yao et al.
    2009). Only the second is worked out for each draw.
    """
    n_tokens, n_topics = likelihoods.shape
    fixed = likelihoods * alpha
    running = [np.cumsum(row) for row in fixed]
    total, inverse_norms, masses = np.zeros(n_topics), np.zeros(n_tokens), np.zeros(n_topics)
    for _ in range(_CHAINS):
        assigned, counts = np.zeros(n_tokens, np.int64), np.zeros(n_topics)
        in_use, n_used = np.zeros(n_topics, np.int64), 0
        order = rng.permutation(n_tokens)
        for sweep in range(_BURN_IN_SWEEPS + _AVERAGED_SWEEPS):
            for token in order:
                if sweep:
                    counts[assigned[token]] -= 1
                n_before, n_used, norm = n_used, 0, running[token][-1]
                for j in range(n_before):
                    if counts[in_use[j]]:
                        topic = in_use[n_used] = in_use[j]
                        masses[n_used] = likelihoods[token, topic] * counts[topic]
                        norm, n_used = norm + masses[n_used], n_used + 1
                if sweep >= _BURN_IN_SWEEPS:
                    inverse_norms[token] += 1 / norm
                    for j in range(n_used):
                        total[in_use[j]] += masses[j] / norm
                left, j = rng.random() * norm, 0
                while j < n_used and left >= masses[j]:
                    left, j = left - masses[j], j + 1
                topic = in_use[j] if j < n_used else np.searchsorted(running[token][:-1], left)
                if not counts[topic]:
                    in_use[n_used], n_used = topic, n_used + 1
                assigned[token], counts[topic] = topic, counts[topic] + 1
    return (total + inverse_norms @ fixed) / (_CHAINS * _AVERAGED_SWEEPS)
