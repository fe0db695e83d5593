"""The compiled parts of the global step on lists, which they change in place.

List w may grow up to `limits[w]`. A longer one moves to the free space at the end of the arrays.
"""

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints, Lists
from online_lda._kernels.bit_masks import BLOCK, trailing_zeros, without_lowest
from online_lda._kernels.compiler import inline, kernel
from online_lda._kernels.list_kernels import mask_above, prefetch_after

f32 = np.float32
u64 = np.uint64

_SPARE, _SPARE_ONE_IN = 8, 4  # a list that moves gets this much room to grow


@inline
def room_for(length: int) -> int:
    return length + length // _SPARE_ONE_IN + _SPARE


@kernel
def room_needed(table: Lists, words: Ints, added: Lists) -> int:
    """The most free space that `add_lists` could use."""
    needed = 0
    for u, word in enumerate(words):
        needed += room_for(table[1][word] - table[0][word] + added[1][u] - added[0][u])
    return needed


@kernel
def repack(table: Lists, out: Lists, limits: Ints) -> int:
    """Copy the lists to `out`, in order and with room to grow. Returns where free space starts."""
    free = 0
    for word in range(len(limits)):
        first, length = u64(table[0][word]), table[1][word] - table[0][word]
        for i in range(u64(length)):
            out[2][u64(free) + i], out[3][u64(free) + i] = table[2][first + i], table[3][first + i]
        out[0][word], out[1][word] = free, free + length
        free = limits[word] = free + (room_for(length) if length else 0)
    return free


@inline
def _chance(value: f32) -> f32:
    """A number from 0 to 1 that looks random, and depends only on the bits of `value`."""
    mixed = u64(f32(value).view(np.uint32)) * u64(2654435761)
    return f32((mixed >> u64(8)) & u64(0xFFFF)) / f32(0x10000)


@kernel
def add_lists(
    table: Lists,
    limits: Ints,
    free: int,
    words: Ints,
    added: Lists,
    gains: Floats,
    thresholds: Floats,
) -> int:
    """table[words] += gains * added. Returns where the free space then starts.

    A new entry under its topic's threshold is rounded at random, to the threshold or to nothing, so
    that a word can enter a topic through many small gains.
    """
    starts, ends, topics, values = table
    n_topics = len(gains)
    # `place_of` is never cleared: a place that an earlier word left lies outside this word's list.
    place_of, gained = np.full(n_topics, len(values), u64), np.empty(n_topics, f32)
    places, new, is_new = (
        np.empty(n_topics, u64),
        np.empty(n_topics + 1, u64),
        np.empty(n_topics, np.uint8),
    )
    for u, word in enumerate(words):
        prefetch_after(table, words, u)
        first, end, n_new = u64(starts[word]), u64(ends[word]), u64(0)
        for e in range(first, end):
            place_of[u64(topics[e])] = e
        start, n_added = u64(added[0][u]), u64(added[1][u] - added[0][u])
        # Three loops without branches are faster than one with them.
        for i in range(n_added):
            k = u64(added[2][start + i])
            gained[i], places[i] = added[3][start + i] * gains[k], place_of[k] - first
            is_kept = gained[i] > thresholds[k] * _chance(gained[i])
            is_new[i] = is_kept & (places[i] >= end - first)
        for i in range(n_added if end > first else u64(0)):
            is_listed = places[i] < end - first
            values[first + places[i] * u64(is_listed)] += gained[i] * f32(is_listed)
        for i in range(n_added):
            new[n_new], n_new = i, n_new + u64(is_new[i])
        if not n_new:
            continue

        length = ends[word] - starts[word] + np.int64(n_new)
        if starts[word] + length > limits[word]:
            for i in range(end - first):
                topics[u64(free) + i], values[u64(free) + i] = topics[first + i], values[first + i]
            first, end = u64(free), u64(free) + end - first
            starts[word], free = free, free + room_for(length)
            limits[word] = free
        ends[word] = starts[word] + length
        while n_new:  # merge from the back
            i = new[n_new - u64(1)]
            k = u64(added[2][start + i])
            while end > first and u64(topics[end - u64(1)]) > k:
                end -= u64(1)
                topics[end + n_new], values[end + n_new] = topics[end], values[end]
            n_new -= u64(1)
            topics[end + n_new], values[end + n_new] = k, max(gained[i], thresholds[k])
    return free


@kernel
def rescale_and_prune(
    table: Lists, n_rows: int, scales: Floats, least: f32, least_fraction: f32
) -> Doubles:
    """Multiply each topic's values by its scale, and return the column sums of those that stay.

    To stay, a value must exceed `least`, and the fraction `least_fraction` of its list's sum.
    """
    starts, ends, topics, values = table
    sums, scaled, words = (
        np.zeros(len(scales)),
        np.zeros(len(scales) + BLOCK, f32),
        np.arange(n_rows),
    )
    for word in range(n_rows):
        prefetch_after(table, words, word)
        first, length, word_total = u64(starts[word]), ends[word] - starts[word], f32(0)
        for i in range(u64(length)):
            scaled[i] = values[first + i] * scales[u64(topics[first + i])]
            word_total += scaled[i]
        limit, n = max(least, least_fraction * word_total), first
        for start in range(0, length, BLOCK):
            kept = mask_above(scaled, start, length, limit)
            while kept:
                at, kept = u64(start + trailing_zeros(kept)), without_lowest(kept)
                k = topics[first + at]
                topics[n], values[n], n = k, scaled[at], n + u64(1)
                sums[u64(k)] += scaled[at]
        ends[word] = n
    return sums
