"""Collapsed variational inference on a whole corpus: CVB0 (Asuncion et al. 2009)."""

import math
from collections.abc import Iterator

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._batch.estimates import Estimate, InitialEstimate
from online_lda._inference.priors import alpha_statistics, rescale_to_mean, update_alpha
from online_lda._inference.word_weights import padded
from online_lda._kernels.compiler import kernel, prefetch
from online_lda._kernels.simd import (
    LANES,
    load,
    load_within,
    maximum,
    splat,
    store,
    store_within,
    total,
)


def collapsed_variational(start: InitialEstimate) -> Iterator[Estimate]:
    """Yield an estimate after each CVB0 sweep over the corpus, without end.

    The objective is the sum of each token's log probability, given all the other tokens.
    """
    counts, alpha, eta = np.zeros_like(start.beta), start.alpha, start.eta
    phis = [posterior.phi() for posterior in start.posteriors(counts)]
    while True:
        objective, statistics = 0.0, np.zeros(len(alpha) + 1)
        sums = counts.sum(axis=0, dtype=np.float64) + eta * len(counts)
        priors = padded(alpha, len(alpha), 0), eta, eta * len(counts)
        for piece, phi in zip(start.pieces, phis, strict=True):
            doc_tokens = np.empty((piece.n_docs, len(alpha)), np.float32)
            documents = piece.starts, piece.rows, piece.counts
            objective += sweep(*documents, phi, counts, sums, *priors, doc_tokens)
            statistics += alpha_statistics(alpha, doc_tokens)
        if start.learns_alpha:
            # Expected counts are smoother than real ones, so alpha's mean would rise without end.
            alpha = rescale_to_mean(
                update_alpha(alpha, statistics, np.ones(1)), float(start.alpha.mean())
            )
        yield Estimate(counts.view, alpha, eta, objective)


@kernel
def sweep(
    starts: Ints,
    rows: Ints,
    counts: Floats,
    phi: Floats,
    table: Floats,
    sums: Doubles,
    alpha: Floats,
    eta: float,
    eta_sum: float,
    doc_tokens: Floats,
) -> float:
    """Update each entry's phi in turn, and with it N (`table`) and N's column `sums`.

    Fills the documents' `doc_tokens`, and returns the objective. The NumPy version is
    `reference.cvb0`.
    """
    n_topics, zero, alpha_sum = len(sums), splat(0.0), 0.0
    for k in range(n_topics):
        alpha_sum += alpha[k]
    by_topic, objective = np.zeros((3, len(alpha)), np.float32), 0.0
    share, others, weight = by_topic[0], by_topic[1], by_topic[2]
    for d in range(len(doc_tokens)):
        length = 0.0
        for k in range(0, n_topics, LANES):
            store(zero, share, k)
        for e in range(starts[d], starts[d + 1]):
            length += counts[e]
            for k in range(0, n_topics, LANES):
                prefetch(table, rows[e], k)
                store(load(share, k) + splat(counts[e]) * load_within(phi, e, k), share, k)
        for k in range(n_topics):  # float32 would lose a small change to a large sum
            sums[k] -= share[k]
            others[k] = sums[k]

        for e in range(starts[d], starts[d + 1]):
            w, own, norm = rows[e], min(counts[e], np.float32(1)), zero
            for k in range(0, n_topics, LANES):
                token = splat(own) * load_within(phi, e, k)
                in_document = maximum(load(share, k) - token, zero)
                in_word = maximum(load_within(table, w, k) - token, zero)
                in_all = maximum(load(others, k) + in_document, splat(eta_sum))
                mass = (in_document + load(alpha, k)) * (in_word + splat(eta)) / in_all
                store(mass, weight, k)
                norm += mass
            objective += counts[e] * math.log(total(norm) / (length - own + alpha_sum))
            for k in range(0, n_topics, LANES):
                new = load(weight, k) / splat(total(norm))
                change = splat(counts[e]) * (new - load_within(phi, e, k))
                store_within(new, phi, e, k)
                store_within(maximum(load_within(table, w, k) + change, zero), table, w, k)
                store(maximum(load(share, k) + change, zero), share, k)

        for k in range(n_topics):
            sums[k] += share[k]
            doc_tokens[d, k] = share[k]
    return objective
