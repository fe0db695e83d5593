"""The exact posterior mean of a short document, as a sum over the partitions of its tokens.

The NumPy version is `reference.posterior_mean`. See docs/explanation/algorithms.md#scoring.
"""

import math
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Floats
from online_lda._kernels.compiler import inline
from online_lda._kernels.simd import (
    LANES,
    largest,
    load,
    maximum,
    splat,
    store,
    store_first_four,
    store_within,
    total,
    totals,
)

f32 = np.float32
u64 = np.uint64

EXACT_TOKENS = 10  # each one more triples the cost of the exact sum

# A set of a document's tokens is a number with one bit for each. Products over a set are kept as
# two factors, for its low and its high bits, which keeps the tables small.
N_SETS, N_HALF_SETS = 2**EXACT_TOKENS, 2 ** (EXACT_TOKENS // 2)
LEAST_HALF_SETS = 4  # the loops take this many rows of a table at a time
_SIZES = np.bitwise_count(np.arange(N_SETS)).astype(np.int64)
# (size - 1)! for each set: the weight of a group of tokens that share a topic.
_CYCLES = np.array([math.factorial(max(size - 1, 0)) for size in _SIZES], np.float64)
_SMALLEST_FACTOR = f32(1e-18)  # the product of two is not subnormal


class Sets(NamedTuple):
    """Work space for sums over the sets of a document's tokens."""

    low: Floats  # (N_HALF_SETS, K) the product of b over a set's low bits
    high: Floats  # likewise for its high bits, times alpha / unit
    sums: Floats  # (N_SETS,)
    w: Doubles  # (N_SETS,) the weight of a set as one group
    z: Doubles  # (N_SETS,) its weight over all ways to divide it into groups
    unit: float  # the largest alpha


@inline
def prepare_sets(sets: Sets, alpha: Floats) -> None:
    """Fill the rows for the empty set, and those that a very short document reads in vain."""
    for s in range(LEAST_HALF_SETS):
        for k in range(0, len(alpha), LANES):
            store(splat(1.0), sets.low, s, k)
            store(load(alpha, k) / splat(sets.unit), sets.high, s, k)


@inline
def _layout(n_tokens: int) -> tuple[int, int, int]:
    """How many bits are low, and how many rows of `low` and of `high` are read."""
    low_bits = max((n_tokens + 1) // 2, 2)
    return low_bits, 1 << low_bits, max(1 << n_tokens >> low_bits, LEAST_HALF_SETS)


@inline
def _fill_products(b: Floats, counts: Floats, low_bits: int, alpha: Floats, sets: Sets) -> None:
    """Set low[s] and high[s] to their row 0 times the product of b over the tokens in set s.

    Each word is scaled first, which changes no probability, so that products stay within float32.
    """
    token = 0
    for i in range(len(counts)):
        peaks = sums = splat(0.0)
        for k in range(0, len(alpha), LANES):
            peaks, sums = maximum(peaks, load(b, i, k)), sums + load(b, i, k) * load(alpha, k)
        scale = splat(1 / math.sqrt(np.float64(total(largest(peaks))) / LANES * total(sums)))
        for _ in range(int(counts[i])):
            table = sets.low if token < low_bits else sets.high
            bit = 1 << (token if token < low_bits else token - low_bits)
            for s in range(bit):
                for k in range(0, len(alpha), LANES):
                    product = load(table, s, k) * (load(b, i, k) * scale)
                    store(maximum(product, splat(_SMALLEST_FACTOR)), table, bit + s, k)
            token += 1


@inline
def _sum_over_topics(low: Floats, high: Floats, n_low: int, n_high: int, sums: Floats) -> None:
    """sums[j * n_low + i] = low[i] @ high[j], for four i at a time.

    More sums at a time would not fit in the registers of a processor without AVX-512.
    """
    for i in range(0, n_low, 4):
        for j in range(n_high):
            z0 = z1 = z2 = z3 = splat(0.0)
            for k in range(0, low.shape[1], LANES):
                h = load(high, j, k)
                z0, z1 = z0 + load(low, i, k) * h, z1 + load(low, i + 1, k) * h
                z2, z3 = z2 + load(low, i + 2, k) * h, z3 + load(low, i + 3, k) * h
            store_first_four(totals(z0, z1, z2, z3), sums, j * n_low + i)


@inline
def _sum_over_partitions(w: Doubles, n_tokens: int, z: Doubles) -> None:
    """z[s] = the sum, over the ways to divide s into groups, of the product of their w.

    The highest token of s is in one group, and z of the rest is known by then. The two lowest
    bits are written out, which gives nine sums that do not wait for each other. In `z12`, for
    example, those bits are 1 in the group and 2 in the rest.
    """
    z[0] = 1
    for token in range(n_tokens):
        top = u64(1 << token)
        for rest in range(u64(0), top, u64(4)):
            z00 = z01 = z10 = z02 = z20 = z03 = z12 = z21 = z30 = 0.0
            group = u64(rest)
            for _ in range(1 << _SIZES[rest]):
                g, r = top + group, u64(rest) ^ group
                w0, w1, w2, w3 = w[g], w[g + u64(1)], w[g + u64(2)], w[g + u64(3)]
                r0, r1, r2, r3 = z[r], z[r + u64(1)], z[r + u64(2)], z[r + u64(3)]
                z00, z01, z02, z03 = z00 + w0 * r0, z01 + w0 * r1, z02 + w0 * r2, z03 + w0 * r3
                z10, z20, z30 = z10 + w1 * r0, z20 + w2 * r0, z30 + w3 * r0
                z12, z21 = z12 + w1 * r2, z21 + w2 * r1
                group = group - u64(1) & u64(rest)
            s = top + u64(rest)
            z[s], z[s + u64(1)], z[s + u64(2)] = z00, z01 + z10, z02 + z20
            z[s + u64(3)] = z03 + z12 + z21 + z30


@inline
def weigh_sets(b: Floats, counts: Floats, n_tokens: int, alpha: Floats, sets: Sets) -> None:
    """Fill `sets` for a document whose words have these rows of `b` and whole `counts`."""
    low_bits, n_low, n_high = _layout(n_tokens)
    _fill_products(b, counts, low_bits, alpha, sets)
    _sum_over_topics(sets.low, sets.high, n_low, n_high, sets.sums)
    for s in range(1 << n_tokens):
        sets.w[s] = sets.unit * _CYCLES[s] * sets.sums[s]
    _sum_over_partitions(sets.w, n_tokens, sets.z)


@inline
def count_tokens(sets: Sets, n_tokens: int, wanted: int, out: Floats) -> None:
    """out = the expected number of the `wanted` set of tokens in each topic."""
    low, high, chances, _, z, unit = sets
    (_, n_low, n_high), n_sets = _layout(n_tokens), 1 << n_tokens
    unit /= z[n_sets - 1]
    for s in range(n_sets):
        chances[s] = unit * _CYCLES[s] * z[u64(n_sets - 1 - s)] * _SIZES[u64(s & wanted)]
    for s in range(n_sets, n_low * n_high):
        chances[s] = 0
    for k in range(0, low.shape[1], LANES):
        sums = splat(0.0)
        for j in range(0, n_high, 4):
            s0 = s1 = s2 = s3 = splat(0.0)
            for i in range(n_low):
                product, s = load(low, i, k), j * n_low + i
                s0 += splat(chances[u64(s)]) * product
                s1 += splat(chances[u64(s + n_low)]) * product
                s2 += splat(chances[u64(s + 2 * n_low)]) * product
                s3 += splat(chances[u64(s + 3 * n_low)]) * product
            sums += s0 * load(high, j, k) + s1 * load(high, j + 1, k)
            sums += s2 * load(high, j + 2, k) + s3 * load(high, j + 3, k)
        store_within(sums, out, k)
