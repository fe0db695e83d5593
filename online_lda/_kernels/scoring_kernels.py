"""The compiled scorer: the posterior mean of a document's topic counts, given beta and alpha.

Mean field settles on one mode, and a short document's posterior has several. So up to
`EXACT_TOKENS` the mean is summed exactly, and above that collapsed sweeps approximate it. See
docs/explanation/algorithms.md#scoring. The NumPy versions are `reference.posterior_mean` and
`reference.scoring_sweeps`.
"""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints, Topics
from online_lda._kernels.compiler import inline, kernel
from online_lda._kernels.e_step_kernels import aligned_rows
from online_lda._kernels.simd import (
    LANES,
    largest,
    load,
    load_within,
    maximum,
    splat,
    store,
    store_within,
    total,
    totals,
)

f32 = np.float32
u64 = np.uint64

EXACT_TOKENS = 10  # each one more triples the cost of the exact sum
SWEEPS = 14  # at most: a long document would gain a little from more, and take longer
# Part of the other tokens' count in a topic is only feedback from this token's own phi. So that phi
# is subtracted FEEDBACK times, but at least the fraction MIN_KEPT of the count remains.
FEEDBACK, MIN_KEPT = 2.0, 0.3
TOLERANCE = 1e-3  # the sweeps stop when one moves at most this fraction of the tokens

# A set of a document's tokens is a number with one bit for each. Products over a set are kept as
# two factors, for its low and its high bits, which keeps the tables in the first-level cache.
_LOW_BITS = EXACT_TOKENS // 2
_SIZES = np.bitwise_count(np.arange(2**EXACT_TOKENS)).astype(np.int64)
# (size - 1)! for each set: the weight of a group of tokens that share a topic.
_CYCLES = np.array([math.factorial(max(size - 1, 0)) for size in _SIZES], np.float64)
_SMALLEST_FACTOR = f32(1e-18)  # the product of two is not subnormal


# b as `scoring.readable` gives it: a dense table, the four arrays of `WordLists`, offsets and
# factors. Either the table or the lists have no rows.
Beta = tuple[Floats, Ints, Ints, Topics, Floats, Floats, Floats]


@inline
def read_row(beta: Beta, word: int, out: Floats, i: int) -> None:
    """out[i] = b[word]."""
    table, starts, ends, topics, values, offsets, factors = beta
    if len(table):
        for k in range(0, len(factors), LANES):
            store((load_within(table, word, k) + load(offsets, k)) * load(factors, k), out, i, k)
        return
    for k in range(0, len(factors), LANES):
        store(load(offsets, k) * load(factors, k), out, i, k)
    for e in range(u64(starts[word]), u64(ends[word])):
        topic = u64(topics[e])
        out[i, topic] = (values[e] + offsets[topic]) * factors[topic]


@inline
def _fill_products(
    b: Floats, counts: Floats, n_words: int, low: Floats, high: Floats, alpha: Floats
) -> None:
    """Set low[s] and high[s] to their row 0 times the product of b over the tokens in set s.

    Each word is scaled first, which changes no probability, so that products stay within float32.
    """
    token = 0
    for i in range(n_words):
        peaks = sums = splat(0.0)
        for k in range(0, len(alpha), LANES):
            peaks, sums = maximum(peaks, load(b, i, k)), sums + load(b, i, k) * load(alpha, k)
        scale = splat(1 / math.sqrt(np.float64(total(largest(peaks))) / LANES * total(sums)))
        for _ in range(int(counts[i])):
            table, bit = (low, 1 << token) if token < _LOW_BITS else (high, 1 << token - _LOW_BITS)
            for k in range(0, len(alpha), LANES):
                factor = load(b, i, k) * scale
                for s in range(bit):
                    product = maximum(load(table, s, k) * factor, splat(_SMALLEST_FACTOR))
                    store(product, table, bit + s, k)
            token += 1


@inline
def _sum_over_topics(low: Floats, high: Floats, n_sets: int, sums: Floats) -> None:
    """sums[s] = low[s's low bits] @ high[s's high bits], for four sets at a time."""
    for s in range(0, n_sets, 4):
        i, j = s & (1 << _LOW_BITS) - 1, s >> _LOW_BITS
        z0 = z1 = z2 = z3 = splat(0.0)
        for k in range(0, low.shape[1], LANES):
            h = load(high, j, k)
            z0 += load(low, i, k) * h
            z1 += load(low, i + 1, k) * h
            z2 += load(low, i + 2, k) * h
            z3 += load(low, i + 3, k) * h
        store(totals(z0, z1, z2, z3), sums, s)


@inline
def _sum_over_partitions(w: Doubles, n_tokens: int, z: Doubles) -> None:
    """z[s] = the sum, over the ways to divide s into groups, of the product of their w.

    The highest token of s is in one group, and z of the rest is known by then. The two lowest
    bits are written out, which gives four sums that do not wait for each other.
    """
    z[0] = 1
    for token in range(n_tokens):
        top = u64(1 << token)
        for rest in range(u64(0), top, u64(4)):
            z0 = z1 = z2 = z3 = 0.0
            group = u64(rest)
            for _ in range(1 << _SIZES[rest]):
                g, r = top + group, u64(rest) ^ group
                w0, w1, w2, w3 = w[g], w[g + u64(1)], w[g + u64(2)], w[g + u64(3)]
                r0, r1, r2, r3 = z[r], z[r + u64(1)], z[r + u64(2)], z[r + u64(3)]
                z0 += w0 * r0
                z1 += w0 * r1 + w1 * r0
                z2 += w0 * r2 + w2 * r0
                z3 += w0 * r3 + w1 * r2 + w2 * r1 + w3 * r0
                group = group - u64(1) & u64(rest)
            s = top + u64(rest)
            z[s], z[s + u64(1)], z[s + u64(2)], z[s + u64(3)] = z0, z1, z2, z3


@inline
def _count_tokens(
    low: Floats,
    high: Floats,
    z: Doubles,
    n_sets: int,
    unit: float,
    wanted: int,
    chances: Floats,
    out: Floats,
) -> None:
    """out = the expected number of the `wanted` tokens in each topic."""
    unit /= z[n_sets - 1]
    for s in range(n_sets):
        chances[s] = unit * _CYCLES[s] * z[u64(n_sets - 1 - s)] * _SIZES[u64(s & wanted)]
    n_low = min(n_sets, 1 << _LOW_BITS)
    for k in range(0, low.shape[1], LANES):
        sums = splat(0.0)
        for first in range(0, n_sets, n_low):
            even = odd = splat(0.0)
            for i in range(0, n_low, 2):
                even += splat(chances[u64(first + i)]) * load(low, i, k)
                odd += splat(chances[u64(first + i + 1)]) * load(low, i + 1, k)
            sums += (even + odd) * load(high, first >> _LOW_BITS, k)
        store_within(sums, out, k)


@inline
def _sweep(
    b: Floats,
    counts: Floats,
    n_words: int,
    alpha: Floats,
    share: Floats,
    mass: Floats,
    inverse_norm: Floats,
) -> None:
    """Update each word's phi, which is stored as `mass[i] * inverse_norm[i]`."""
    for i in range(n_words):
        own, norm = splat(inverse_norm[i] * min(counts[i], f32(1))), splat(0.0)
        for k in range(0, len(alpha), LANES):
            phi = load(mass, i, k) * own
            others = maximum(load(share, k) - phi, splat(0.0))
            left = maximum(others - splat(FEEDBACK) * phi, splat(MIN_KEPT) * others)
            new = load(b, i, k) * (load(alpha, k) + left)
            store(new, mass, i, k)
            norm += new
        inverse_norm[i] = f32(1) / total(norm)


@inline
def _add_up(mass: Floats, inverse_norm: Floats, counts: Floats, n_words: int, share: Floats) -> f32:
    """share = counts @ phi. Returns how far it moved."""
    moved = splat(0.0)
    for k in range(0, len(share), LANES):
        even = odd = splat(0.0)
        for i in range(0, n_words - 1, 2):
            even += load(mass, i, k) * splat(inverse_norm[i] * counts[i])
            odd += load(mass, i + 1, k) * splat(inverse_norm[i + 1] * counts[i + 1])
        if n_words % 2:
            even += load(mass, n_words - 1, k) * splat(
                inverse_norm[n_words - 1] * counts[n_words - 1]
            )
        old, new = load(share, k), even + odd
        moved += maximum(new - old, old - new)
        store(new, share, k)
    return f32(total(moved))


@kernel
def score_documents(
    starts: Ints,
    rows: Ints,
    all_counts: Floats,
    beta: Beta,
    alpha: Floats,
    doc_tokens: Floats,
    by_entry: Floats,
) -> None:
    """Compute the expected tokens in each topic.

    Fills `doc_tokens`, (documents, K), and also `by_entry`, (entries, K), unless it has no rows.
    """
    width, longest, unit = len(alpha), 0, 0.0
    for d in range(len(doc_tokens)):
        longest = max(longest, starts[d + 1] - starts[d])
    b, mass = aligned_rows(longest, width), aligned_rows(longest, width)
    share, inverse_norm = aligned_rows(1, width)[0], np.empty(longest, f32)
    low, high = aligned_rows(1 << _LOW_BITS, width), aligned_rows(1 << _LOW_BITS, width)
    sums = np.empty(len(_SIZES) + LANES, f32)
    w, z = np.zeros(len(_SIZES) + 4), np.zeros(len(_SIZES) + 4)
    for k in range(width):
        unit = max(unit, alpha[k])
    for k in range(width):
        high[0, k] = alpha[k] / unit
        for s in range(4):
            low[s, k] = 1

    for d in range(len(doc_tokens)):
        first, n_words = starts[d], starts[d + 1] - starts[d]
        counts, length, is_whole = all_counts[first : first + n_words], 0.0, True
        for i in range(n_words):
            length, is_whole = length + counts[i], is_whole and counts[i] == math.floor(counts[i])
            read_row(beta, rows[first + i], b, i)

        if is_whole and 0 < length <= EXACT_TOKENS:
            n_sets, token = 1 << int(length), 0
            _fill_products(b, counts, n_words, low, high, alpha)
            _sum_over_topics(low, high, n_sets, sums)
            for s in range(n_sets):
                w[s] = unit * _CYCLES[s] * sums[s]
            _sum_over_partitions(w, int(length), z)
            # i = -1 stands for the whole document, and the others for its words.
            for i in range(-1, n_words if len(by_entry) else 0):
                wanted = n_sets - 1 if i < 0 else (1 << int(counts[i])) - 1 << token
                out = doc_tokens[d] if i < 0 else by_entry[first + i]
                _count_tokens(low, high, z, n_sets, unit, wanted, sums, out)
                token += 0 if i < 0 else int(counts[i])
            continue

        for k in range(0, width, LANES):
            store(splat(0.0), share, k)
            for i in range(n_words):
                store(splat(0.0), mass, i, k)
                inverse_norm[i] = 0
        for _ in range(SWEEPS):
            _sweep(b, counts, n_words, alpha, share, mass, inverse_norm)
            if _add_up(mass, inverse_norm, counts, n_words, share) <= TOLERANCE * length:
                break
        for k in range(0, width, LANES):
            store_within(load(share, k), doc_tokens, d, k)
            for i in range(n_words if len(by_entry) else 0):
                store_within(
                    load(mass, i, k) * splat(inverse_norm[i] * counts[i]), by_entry, first + i, k
                )
