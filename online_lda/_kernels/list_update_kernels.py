"""The compiled parts of the global step on lists, which they change in place.

List w may grow up to `limits[w]`. A longer one moves to the free space at the end of the arrays.
"""

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints, Lists
from online_lda._kernels.compiler import inline, kernel
from online_lda._kernels.list_kernels import prefetch_list

f32 = np.float32
u64 = np.uint64

_AHEAD = 4  # lists are prefetched this many words before their turn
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
    return f32((u64(f32(value).view(np.uint32)) * u64(2654435761) >> u64(8)) & u64(0xFFFF)) / f32(
        0x10000
    )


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
    gained, new_topics = np.zeros(n_topics, f32), np.empty(n_topics + 1, np.int32)
    new_values = np.empty(n_topics + 1, f32)
    for u, word in enumerate(words):
        prefetch_list(table, words[min(u + _AHEAD, len(words) - 1)])
        first, end, n_new = u64(starts[word]), u64(ends[word]), u64(0)
        for e in range(u64(added[0][u]), u64(added[1][u])):
            gained[u64(added[2][e])] = added[3][e] * gains[u64(added[2][e])]
        for e in range(first, end):
            k = u64(topics[e])
            values[e], gained[k] = values[e] + gained[k], 0
        for e in range(u64(added[0][u]), u64(added[1][u])):
            k = u64(added[2][e])
            value, gained[k] = gained[k], 0
            new_topics[n_new], new_values[n_new] = k, max(value, thresholds[k])
            n_new += u64(value > thresholds[k] * _chance(value))
        if not n_new:
            continue

        length = np.int64(end - first + n_new)
        if starts[word] + length > limits[word]:
            for i in range(end - first):
                topics[u64(free) + i], values[u64(free) + i] = topics[first + i], values[first + i]
            first, end = u64(free), u64(free) + end - first
            starts[word], free = free, free + room_for(length)
            limits[word] = free
        ends[word] = starts[word] + length
        while n_new:  # merge from the back
            k = u64(new_topics[n_new - u64(1)])
            while end > first and u64(topics[end - u64(1)]) > k:
                end -= u64(1)
                topics[end + n_new], values[end + n_new] = topics[end], values[end]
            n_new -= u64(1)
            topics[end + n_new], values[end + n_new] = k, new_values[n_new]
    return free


@kernel
def rescale_and_prune(
    table: Lists, n_rows: int, scales: Floats, least: f32, least_fraction: f32
) -> Doubles:
    """Multiply each topic's values by its scale, and return the column sums of those that stay.

    To stay, a value must exceed `least`, and the fraction `least_fraction` of its list's sum.
    """
    starts, ends, topics, values = table
    sums = np.zeros(len(scales))
    for word in range(n_rows):
        first, end, word_total = u64(starts[word]), u64(ends[word]), 0.0
        for e in range(first, end):
            values[e] *= scales[u64(topics[e])]
            word_total += values[e]
        limit, n = max(least, least_fraction * f32(word_total)), first
        for e in range(first, end):
            k, value = topics[e], values[e]
            topics[n], values[n] = k, value
            n += u64(value > limit)
        for e in range(first, n):
            sums[u64(topics[e])] += values[e]
        ends[word] = n
    return sums
