"""The E-step and the ELBO, compiled. `reference.py` has the NumPy versions.

Documents come in CSR form: document d is entries `starts[d]:starts[d + 1]` of `rows` (a row of
`table` for each distinct word) and `counts`. The word weights are b = (table + offsets) * factors.

phi is never stored: count[i] * phi[i, k] = block[i, k] * weight[k] * ratio[i], where `block` is the
document's rows of b. SIMD vectors run along the topics, and b is zero in the lanes beyond K.
"""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._kernels.compiler import inline, kernel, prefetch
from online_lda._kernels.simd import (
    LANES,
    Vector,
    largest,
    load,
    load_within,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    store_first_four,
    store_within,
    total,
    totals,
)

f32 = np.float32

# Weights stop at exp(-30) of the largest, which keeps products clear of slow subnormal numbers.
_LOWEST_EXPONENT = f32(-30.0)
_TINY = f32(1e-30)
GROUP = 4  # words that share the loads of a sweep. A document is padded to whole groups.
STRETCH = 16  # words that a sweep finishes while their rows are in the first-level cache
# Rows are prefetched up to this many entries ahead: while gathering, and during the sweeps.
_NEAR_ENTRIES, _FAR_ENTRIES = 8, 256
MAX_GROWTH = 2.0  # a topic's growth in one sweep is extrapolated up to this factor
_NEGLIGIBLE_SHARE = 1e-5  # tokens. The ELBO skips a topic that has less of a document.


@kernel
def aligned_rows(n_rows: int, width: int) -> Floats:
    """Like `np.empty((n_rows, width), np.float32)`, starting on a cache line."""
    space = np.empty(n_rows * width + LANES, np.float32)
    first = -(space.ctypes.data // 4) % LANES
    return space[first : first + n_rows * width].reshape(n_rows, width)


@inline
def _exp(x: Vector) -> Vector:
    """exp(x) to 1e-5 for -30 <= x <= 0, as the 64th power of a Taylor series."""
    r = x * splat(1 / 64)
    series = splat(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * r + splat(coefficient)
    for _ in range(6):
        series = series * series
    return series


@inline
def _exp_digamma(x: Vector, peak: Vector) -> Vector:
    """exp(digamma(x) + 1 / peak), for 0 < x <= peak.

    The second term is a common factor that cancels in phi. Without it every weight underflows
    when all x are small. The recurrence digamma(x) = digamma(x + 1) - 1/x moves x up by 3, where
    three terms of the asymptotic series of exp(digamma) are enough.
    """
    y = x + splat(2.5)
    inverse = splat(1.0) / y
    series = y + inverse * (splat(1 / 24) - splat(37 / 5760) * inverse * inverse)
    first_step = (x - peak) / (x * peak)
    next_steps = (x + x + splat(3.0)) / ((x + splat(1.0)) * (x + splat(2.0)))
    return series * _exp(maximum(first_step - next_steps, splat(_LOWEST_EXPONENT)))


@kernel
def exp_digamma_rows(table: Floats) -> None:
    """Replace each row x by exp(digamma(x)), up to a multiple that cancels in phi."""
    for u in range(len(table)):
        peaks = splat(0.0)
        for k in range(0, table.shape[1], LANES):
            peaks = maximum(peaks, load_within(table, u, k))
        for k in range(0, table.shape[1], LANES):
            store_within(_exp_digamma(load_within(table, u, k), largest(peaks)), table, u, k)


@inline
def mean_field_weights(gamma: Floats, weight: Floats) -> None:
    """weight ∝ exp(digamma(gamma))."""
    peaks = splat(0.0)
    for k in range(0, len(gamma), LANES):
        peaks = maximum(peaks, load(gamma, k))
    for k in range(0, len(gamma), LANES):
        store(_exp_digamma(load(gamma, k), largest(peaks)), weight, k)


@inline
def longest_document(starts: Ints) -> int:
    longest = 0
    for d in range(len(starts) - 1):
        longest = max(longest, starts[d + 1] - starts[d])
    return longest


@inline
def _gather(
    table: Floats, offsets: Floats, factors: Floats, row: int, block: Floats, i: int
) -> None:
    """block[i] = b[row]."""
    for k in range(0, len(factors), LANES):
        store((load_within(table, row, k) + load(offsets, k)) * load(factors, k), block, i, k)


@inline
def group_ratios(block: Floats, i: int, weight: Floats, count: Floats, ratio: Floats) -> None:
    """ratio = count / (block @ weight), for the group of words that starts at i."""
    z0 = z1 = z2 = z3 = splat(0.0)
    for k in range(0, block.shape[1], LANES):
        w = load(weight, k)
        z0 += load(block, i, k) * w
        z1 += load(block, i + 1, k) * w
        z2 += load(block, i + 2, k) * w
        z3 += load(block, i + 3, k) * w
    store_first_four(load(count, i) / totals(z0, z1, z2, z3), ratio, i)


@inline
def add_sums(block: Floats, i: int, ratio: Floats, sums: Floats) -> None:
    """sums += ratio @ block, for one group."""
    r0, r1, r2, r3 = splat(ratio[i]), splat(ratio[i + 1]), splat(ratio[i + 2]), splat(ratio[i + 3])
    for k in range(0, block.shape[1], LANES):
        s = load(sums, k) + load(block, i, k) * r0 + load(block, i + 1, k) * r1
        store(s + load(block, i + 2, k) * r2 + load(block, i + 3, k) * r3, sums, k)


@inline
def add_sums_and_squares(
    block: Floats, i: int, ratio: Floats, root: Floats, sums: Floats, squares: Floats
) -> None:
    """With m = ratio * block, sums += root @ m and squares += sum(m ** 2), for one group."""
    r0, r1, r2, r3 = splat(ratio[i]), splat(ratio[i + 1]), splat(ratio[i + 2]), splat(ratio[i + 3])
    n0, n1, n2, n3 = splat(root[i]), splat(root[i + 1]), splat(root[i + 2]), splat(root[i + 3])
    for k in range(0, block.shape[1], LANES):
        m0, m1 = load(block, i, k) * r0, load(block, i + 1, k) * r1
        m2, m3 = load(block, i + 2, k) * r2, load(block, i + 3, k) * r3
        store(load(sums, k) + m0 * n0 + m1 * n1 + m2 * n2 + m3 * n3, sums, k)
        store(load(squares, k) + m0 * m0 + m1 * m1 + m2 * m2 + m3 * m3, squares, k)


@inline
def _take_tokens(sums: Floats, squares: Floats, discount: f32, gamma: Floats, k: int) -> Vector:
    """share - discount * own, for the vector of topics at k. Also clears their sums.

    `own` is the mean of phi over the topic's tokens: what one of them adds to its own weight.
    """
    s = load(sums, k)
    others = maximum(s - splat(discount) * load(squares, k) / (s + splat(_TINY)), splat(0.0))
    store(splat(0.0), sums, k)
    store(splat(0.0), squares, k)
    return load(gamma, k) * others


@inline
def _warm_up_gamma(
    alpha: Floats, sums: Floats, squares: Floats, discount: f32, gamma: Floats
) -> None:
    """Finish a warm-up sweep: gamma = alpha + share - discount * own. Also clears the sums."""
    for k in range(0, len(gamma), LANES):
        store(load(alpha, k) + _take_tokens(sums, squares, discount, gamma, k), gamma, k)


@inline
def extrapolated_gamma(
    alpha: Floats, sums: Floats, squares: Floats, discount: f32, gamma: Floats
) -> None:
    """As `_warm_up_gamma`, but each topic's tokens change again as its gamma just has."""
    for k in range(0, len(gamma), LANES):
        prior, tokens = load(alpha, k), _take_tokens(sums, squares, discount, gamma, k)
        growth = minimum((prior + tokens) / (load(gamma, k) + splat(_TINY)), splat(MAX_GROWTH))
        store(prior + tokens * growth, gamma, k)


@inline
def _mean_field_gamma(alpha: Floats, weight: Floats, sums: Floats, gamma: Floats) -> f32:
    """gamma = alpha + weight * sums. Returns how far it moved."""
    moved = splat(0.0)
    for k in range(0, len(gamma), LANES):
        old, new = load(gamma, k), load(alpha, k) + load(weight, k) * load(sums, k)
        moved += maximum(new - old, old - new)
        store(new, gamma, k)
    return f32(total(moved))


@inline
def _prefetch_next(table: Floats, rows: Ints, fetched: int, end: int) -> int:
    """Prefetch the row of entry `fetched`, if that is before `end`. Returns the next such entry."""
    if fetched >= end:
        return fetched
    for k in range(0, table.shape[1], LANES):
        prefetch(table, rows[fetched], k)
    return fetched + 1


@inline
def clear(vector: Floats) -> None:
    for k in range(0, len(vector), LANES):
        store(splat(0.0), vector, k)


@kernel
def infer_documents(
    starts: Ints,
    rows: Ints,
    counts: Floats,
    table: Floats,
    offsets: Floats,
    factors: Floats,
    shared_alpha: Floats,
    favoured: Ints,
    extra_priors: Floats,
    warm_up_sweeps: int,
    discount: f32,
    extrapolates: bool,
    max_sweeps: int,
    tolerance: float,
    resumes: bool,
    doc_tokens: Floats,
    weights: Floats,
    ratios: Floats,
) -> None:
    """Run the warm-up sweeps and then mean field on each document.

    A document's prior is `shared_alpha`, plus its `extra_priors` in the topics `favoured`.
    Fills `doc_tokens` (gamma - alpha) and `weights` for each document, and `ratios` for each entry.
    If it `resumes`, it starts from the given `doc_tokens`. If `max_sweeps` is 0, the only result is
    gamma, in `weights`. The NumPy versions are `reference.warm_up` and `reference.mean_field`.
    """
    width, longest = len(shared_alpha), longest_document(starts)
    alpha = aligned_rows(1, width)[0]
    for k in range(width):
        alpha[k] = shared_alpha[k]
    block = aligned_rows(longest + GROUP, width)
    by_topic, by_word = aligned_rows(4, width), np.zeros((3, longest + 2 * LANES), np.float32)
    gamma, weight, sums, squares = by_topic[0], by_topic[1], by_topic[2], by_topic[3]
    count, root, ratio = by_word[0], by_word[1], by_word[2]

    fetched = starts[0]
    for d in range(len(doc_tokens)):
        for i, k in enumerate(favoured):
            alpha[k] = shared_alpha[k] + extra_priors[d, i]
        first, n_words = starts[d], starts[d + 1] - starts[d]
        size, length = (n_words + GROUP - 1) // GROUP * GROUP, f32(0)
        for i in range(size):  # the padding is the last word again, at a count of zero
            soon = min(first + i + _NEAR_ENTRIES, starts[-1])
            fetched = _prefetch_next(table, rows, fetched, soon)
            _gather(table, offsets, factors, rows[first + min(i, n_words - 1)], block, i)
            count[i] = counts[first + i] if i < n_words else f32(0)
            length += count[i]
        for i in range(0, size, LANES):
            store(sqrt(load(count, i)), root, i)
        for k in range(0, width, LANES):
            share = (
                load_within(doc_tokens, d, k)
                if resumes
                else splat(length / f32(doc_tokens.shape[1]))
            )
            store(load(alpha, k) + share, gamma, k)
        clear(sums)
        clear(squares)

        later = min(first + n_words + _FAR_ENTRIES, starts[-1])
        for sweep in range(warm_up_sweeps):
            for stretch in range(0, size, STRETCH):
                end = min(stretch + STRETCH, size)
                for i in range(stretch, end, GROUP):
                    group_ratios(block, i, gamma, root, ratio)
                for i in range(stretch, end, GROUP):
                    add_sums_and_squares(block, i, ratio, root, sums, squares)
                    fetched = _prefetch_next(table, rows, fetched, later)
            if sweep and extrapolates:  # growth from the arbitrary start says little
                extrapolated_gamma(alpha, sums, squares, discount, gamma)
            else:
                _warm_up_gamma(alpha, sums, squares, discount, gamma)

        for _ in range(max_sweeps):
            mean_field_weights(gamma, weight)
            clear(sums)
            for stretch in range(0, size, STRETCH):
                end = min(stretch + STRETCH, size)
                for i in range(stretch, end, GROUP):
                    group_ratios(block, i, weight, count, ratio)
                for i in range(stretch, end, GROUP):
                    add_sums(block, i, ratio, sums)
                    fetched = _prefetch_next(table, rows, fetched, later)
            if _mean_field_gamma(alpha, weight, sums, gamma) <= tolerance * length:
                break

        for k in range(0, width, LANES):
            store_within(load(weight, k) * load(sums, k), doc_tokens, d, k)
            store(load(weight if max_sweeps else gamma, k), weights, d, k)
        for i in range(n_words):
            ratios[first + i] = ratio[i]


@kernel
def infer_collapsed(
    starts: Ints,
    rows: Ints,
    counts: Floats,
    table: Floats,
    offsets: Floats,
    factors: Floats,
    alpha: Floats,
    sweeps: int,
    doc_tokens: Floats,
    weights: Floats,
    ratios: Floats,
) -> None:
    """Run collapsed sweeps on each document. `weights` has a row for each entry.

    The NumPy version is `reference.collapsed`.
    """
    width = len(alpha)
    block, by_topic = aligned_rows(longest_document(starts), width), aligned_rows(2, width)
    gamma, share = by_topic[0], by_topic[1]
    for d in range(len(doc_tokens)):
        first, end, length = starts[d], starts[d + 1], f32(0)
        for e in range(first, end):
            _gather(table, offsets, factors, rows[e], block, e - first)
            clear(weights[e])
            ratios[e], length = 0, length + counts[e]
        for k in range(0, width, LANES):
            store(splat(length / f32(doc_tokens.shape[1])), share, k)
        for _ in range(sweeps):
            for k in range(0, width, LANES):
                store(load(alpha, k) + load(share, k), gamma, k)
            clear(share)
            for e in range(first, end):
                to_phi, norm = splat(ratios[e] / counts[e]), splat(0.0)
                for k in range(0, width, LANES):
                    b = load(block, e - first, k)
                    others = load(gamma, k) - b * load(weights, e, k) * to_phi
                    weight = maximum(others, load(alpha, k))
                    store(weight, weights, e, k)
                    norm += b * weight
                ratios[e] = counts[e] / total(norm)
            for e in range(first, end):
                ratio = splat(ratios[e])
                for k in range(0, width, LANES):
                    mass = load(block, e - first, k) * load(weights, e, k)
                    store(load(share, k) + mass * ratio, share, k)
        for k in range(0, width, LANES):
            store_within(load(share, k), doc_tokens, d, k)


@kernel
def elbo_topic_terms(alpha: Floats, doc_tokens: Floats, weights: Floats) -> Doubles:
    """Each document's ELBO, without its word term: the sum of count * log(block @ weight).

    gamma is alpha plus the sum of count * phi, so the terms in digamma(gamma) cancel. The NumPy
    version of the whole ELBO is `reference.elbo`.
    """
    alpha_sum, log_gamma_alpha = 0.0, np.empty(len(alpha))
    for k in range(len(alpha)):
        alpha_sum += alpha[k]
        log_gamma_alpha[k] = math.lgamma(np.float64(alpha[k]))
    bounds = np.empty(len(doc_tokens))
    for d in range(len(doc_tokens)):
        bound = length = 0.0
        for k in range(len(alpha)):
            share = np.float64(doc_tokens[d, k])
            length += share
            if share > _NEGLIGIBLE_SHARE:
                bound += math.lgamma(alpha[k] + share) - log_gamma_alpha[k]
                bound -= share * math.log(weights[d, k])
        bounds[d] = bound + math.lgamma(alpha_sum) - math.lgamma(alpha_sum + length)
    return bounds
