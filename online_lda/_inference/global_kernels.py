"""The compiled parts of the global step. `reference.py` has the plain twins.

`slots` and `rows` name the rows of the model that a batch touches. No kernel here reads any other.
"""

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._compiler import inline, kernel, prefetch
from online_lda._inference.simd import (
    LANES,
    load,
    load_within,
    splat,
    store,
    store_within,
)

u64 = np.uint64

_AHEAD = 8  # rows lie far apart in memory, so each is asked for this long before its turn


@kernel
def distinct(values: Ints) -> tuple[Ints, Ints]:
    """Like `np.unique(values, return_inverse=True)`, in order of appearance and without a sort."""
    highest = 0
    for i in range(len(values)):
        highest = max(highest, values[i])
    firsts = np.empty(highest + 1, np.uint32)  # only the cells of these values are touched
    for i in range(len(values) - 1, -1, -1):
        firsts[u64(values[i])] = i
    found, places, n_found = np.empty_like(values), np.empty(len(values), np.uint32), 0
    for i in range(len(values)):
        found[u64(n_found)], places[i] = values[i], n_found
        n_found += firsts[u64(values[i])] == i
    inverse = np.empty_like(values)
    for i in range(len(values)):
        inverse[i] = places[firsts[u64(values[i])]]
    return found[:n_found], inverse


@kernel
def renumber(starts: Ints, rows: Ints, counts: Floats, new_rows: Ints) -> tuple[Ints, Ints, Floats]:
    """A CSR matrix with `new_rows[rows]` for `rows`, and without the entries where that is < 0."""
    kept_starts, kept_rows = np.zeros_like(starts), np.empty_like(rows)
    kept_counts, n_kept = np.empty_like(counts), 0
    for d in range(len(starts) - 1):
        for e in range(starts[d], starts[d + 1]):
            kept_rows[n_kept], kept_counts[n_kept] = new_rows[rows[e]], counts[e]
            n_kept += new_rows[rows[e]] >= 0
        kept_starts[d + 1] = n_kept
    return kept_starts, kept_rows[:n_kept], kept_counts[:n_kept]


@kernel
def group_by_word(
    starts: Ints, words: Ints, values: Floats, n_words: int
) -> tuple[Ints, Ints, Floats]:
    """Like SciPy's `tocsc`: where each word starts, and its entries' owners and values."""
    ends = np.zeros(n_words + 2, np.int64)
    for e in range(len(words)):
        ends[u64(words[e] + 2)] += 1
    for word in range(n_words):
        ends[word + 2] += ends[word + 1]
    owners, grouped = np.empty_like(words), np.empty_like(values)
    for owner in range(len(starts) - 1):
        for e in range(u64(starts[owner]), u64(starts[owner + 1])):
            cell = u64(words[e] + 1)  # an unsigned index is not tested for counting from the end
            place = u64(ends[cell])
            owners[place], grouped[place], ends[cell] = owner, values[e], place + u64(1)
    return ends[:-1], owners, grouped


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
    room: Floats,
) -> None:
    """out[rows] += gains * S, for `ExpectedCounts`. Twin: `reference.expected_counts`.

    It does a task of `task_size` words for each row of `gained`, from word `first` on, and adds to
    that row what each topic gained. `out` may be `table`.
    """
    width = len(factors)
    for task in range(len(gained)):
        sums = room[task]
        for u in range(first + task * task_size, min(first + (task + 1) * task_size, len(words))):
            e, coming = starts[u], rows[min(u + _AHEAD, len(rows) - 1)]
            for k in range(0, width, LANES):
                prefetch(out, coming, k)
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
    """Twin: `table[rows] @ weights`."""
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
    """Fill rows with `weights` times draws from the 256 `values`, decided by key and seed.

    Returns their sums.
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
