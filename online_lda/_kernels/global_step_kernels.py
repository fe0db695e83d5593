"""The compiled parts of the global step. `reference.py` has the NumPy versions.

`slots` and `rows` name the rows of the model that a batch touches. No kernel here reads any other.
"""

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._kernels.compiler import inline, kernel, prefetch
from online_lda._kernels.simd import LANES, load, load_within, splat, store, store_within

u64 = np.uint64

_AHEAD = 8  # rows lie far apart in RAM, so each is prefetched this many rows before its turn


@kernel
def add_expected(
    table: Floats,
    offsets: Floats,
    factors: Floats,
    words: Ints,
    starts: Ints,
    owners: Ints,
    ratios: Floats,
    weights: Floats,
    gains: Floats,
    out: Floats,
    rows: Ints,
    first: int,
    task_size: int,
    gained: Floats,
    scratch: Floats,
) -> None:
    """out[rows] += gains * S, where S is given by the fields of an `ExpectedCounts`.

    From word `first` on, it does one task of `task_size` words for each row of `gained`, and adds
    to that row what each topic gained. `scratch` is work space of the same shape. `out` may be
    `table`. The NumPy version of S is `reference.expected_counts`.
    """
    width = len(factors)
    for task in range(len(gained)):
        sums = scratch[task]
        for u in range(first + task * task_size, min(first + (task + 1) * task_size, len(words))):
            e, row_ahead = starts[u], rows[min(u + _AHEAD, len(rows) - 1)]
            for k in range(0, width, LANES):
                prefetch(out, row_ahead, k)
                store(splat(ratios[e]) * load(weights, owners[e], k), sums, k)
            for e in range(starts[u] + 1, starts[u + 1]):
                ratio, owner = splat(ratios[e]), owners[e]
                for k in range(0, width, LANES):
                    store(load(sums, k) + ratio * load(weights, owner, k), sums, k)
            word, row = words[u], rows[u]
            for k in range(0, width, LANES):
                b = (load_within(table, word, k) + load(offsets, k)) * load(factors, k)
                more = b * load(sums, k) * load(gains, k)
                store_within(load_within(out, row, k) + more, out, row, k)
                store(load(gained, task, k) + more, gained, task, k)


@kernel
def row_sums(table: Floats, rows: Ints, weights: Floats) -> Doubles:
    """`table[rows] @ weights`, without copying the rows."""
    sums = np.empty(len(rows))
    for u, row in enumerate(rows):
        for k in range(0, len(weights), LANES):
            prefetch(table, rows[min(u + _AHEAD, len(rows) - 1)], k)
        total = np.float32(0)
        for k in range(len(weights)):
            total += table[row, k] * weights[k]
        sums[u] = total
    return sums


@inline
def _mix(x: u64) -> u64:
    """The SplitMix64 finaliser (Steele, Lea and Flood 2014)."""
    x = (x ^ (x >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> u64(27))) * u64(0x94D049BB133111EB)
    return x ^ (x >> u64(31))


@kernel
def seed_rows(
    stored: Floats, slots: Ints, keys: Ints, seed: int, values: Floats, weights: Floats
) -> Doubles:
    """Fill the rows `slots` with random draws from the 256 `values`, times the topics' `weights`.

    A row's draws depend only on its key and the seed. Returns the column sums of the filled rows.
    """
    gained = np.zeros(stored.shape[1])
    for u in range(len(slots)):
        state, bits = _mix(_mix(u64(seed)) + u64(keys[u])), u64(0)
        for k in range(len(gained)):
            if k % 8 == 0:
                state += u64(0x9E3779B97F4A7C15)
                bits = _mix(state)
            draw, bits = weights[k] * values[bits & u64(255)], bits >> u64(8)
            stored[slots[u], k] = draw
            gained[k] += draw
    return gained
