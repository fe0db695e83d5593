"""Compiled operations on `WordLists`, whose arrays are `starts, ends, topics, values`."""

import numpy as np

from online_lda._arrays import Doubles, Flags, Floats, Ints, Lists, Topics
from online_lda._kernels.bit_masks import BLOCK, equal, trailing_zeros, without_lowest
from online_lda._kernels.compiler import inline, kernel, prefetch_element
from online_lda._kernels.simd import LANES, lanes_above, load, splat

f32 = np.float32
u64 = np.uint64

_AHEAD = 3  # a list is prefetched this many turns before it is read
_LINE = 16  # values in a cache line


@inline
def prefetch_list(lists: Lists, word: int) -> None:
    starts, ends, topics, values = lists
    for e in range(starts[u64(word)], ends[u64(word)], _LINE):
        prefetch_element(topics, e)
        prefetch_element(values, e)


@inline
def prefetch_after(lists: Lists, words: Ints, turn: int) -> None:
    """In a loop over `words`, start to bring the lists of the next turns into the cache."""
    later = words[u64(min(turn + 3 * _AHEAD, len(words) - 1))]
    prefetch_element(lists[0], later)
    prefetch_element(lists[1], later)
    prefetch_list(lists, words[u64(min(turn + _AHEAD, len(words) - 1))])


@inline
def mask_above(values: Floats, first: int, end: int, limit: f32) -> u64:
    """Which values from `first` to `end` exceed `limit`. It reads 64, which the array must have."""
    mask = u64(0)
    for k in range(0, BLOCK, LANES):
        mask |= lanes_above(load(values, first + k), splat(limit)) << u64(k)
    return mask & (~u64(0) >> u64(max(first + BLOCK - end, 0)))


@kernel
def lists_of(table: Floats, thresholds: Floats) -> tuple[Ints, Topics, Floats]:
    """The elements of `table` above their column's threshold, as a CSR matrix."""
    edges = np.zeros(len(table) + 1, np.int64)
    for row in range(len(table)):
        n_above = 0
        for k in range(len(thresholds)):
            n_above += table[row, k] > thresholds[k]
        edges[row + 1] = edges[row] + n_above
    topics, values = np.empty(edges[-1] + 1, np.int32), np.empty(edges[-1] + 1, np.float32)
    e = u64(0)
    for row in range(len(table)):
        for k in range(len(thresholds)):
            topics[e], values[e] = k, table[row, k]
            e += u64(table[row, k] > thresholds[k])
    return edges, topics[:-1], values[:-1]


@kernel
def dense_rows(
    starts: Ints, ends: Ints, topics: Topics, values: Floats, words: Ints, n_topics: int
) -> Floats:
    table = np.zeros((len(words), n_topics), np.float32)
    for u, word in enumerate(words):
        for e in range(u64(starts[word]), u64(ends[word])):
            table[u, u64(topics[e])] = values[e]
    return table


@kernel
def packed_rows(
    starts: Ints, ends: Ints, topics: Topics, values: Floats, words: Ints
) -> tuple[Ints, Topics, Floats]:
    edges = np.zeros(len(words) + 1, np.int64)
    for u, word in enumerate(words):
        edges[u + 1] = edges[u] + ends[word] - starts[word]
    new_topics, new_values = np.empty(edges[-1], topics.dtype), np.empty(edges[-1], np.float32)
    for u, word in enumerate(words):
        old, new = u64(starts[word]), u64(edges[u])
        for i in range(u64(ends[word] - starts[word])):
            new_topics[new + i], new_values[new + i] = topics[old + i], values[old + i]
    return edges, new_topics, new_values


@kernel
def summed_rows(lists: Lists, edges: Ints, members: Ints, n_topics: int, out: Lists) -> None:
    """List g of `out` is the sum of the lists `members[edges[g]:edges[g + 1]]`."""
    starts, ends, topics, values = lists
    out_starts, out_ends, out_topics, out_values = out
    sums, present, n = np.zeros(n_topics, f32), np.zeros(n_topics + BLOCK, np.uint8), u64(0)
    for g in range(len(out_starts)):
        out_starts[g] = n
        for m in range(edges[g], edges[g + 1]):
            prefetch_after(lists, members, m)
            first, end = u64(starts[members[m]]), u64(ends[members[m]])
            if edges[g + 1] - edges[g] == 1:
                for e in range(first, end):
                    out_topics[n], out_values[n], n = topics[e], values[e], n + u64(1)
            else:
                for e in range(first, end):
                    k = u64(topics[e])
                    sums[k], present[k] = sums[k] + values[e], 1
        if edges[g + 1] - edges[g] > 1:
            for block in range(0, n_topics, BLOCK):
                mask = equal(present, block, 1)
                while mask:
                    k, mask = u64(block + trailing_zeros(mask)), without_lowest(mask)
                    out_topics[n], out_values[n], n = k, sums[k], n + u64(1)
                    sums[k] = present[k] = 0
        out_ends[g] = n


@kernel
def column_sums(lists: Lists, words: Ints, n_topics: int) -> Doubles:
    starts, ends, topics, values = lists
    sums = np.zeros(n_topics)
    for word in words:
        for e in range(u64(starts[word]), u64(ends[word])):
            sums[u64(topics[e])] += values[e]
    return sums


@kernel
def row_sums(lists: Lists, words: Ints, weights: Floats) -> Doubles:
    """`table[words] @ weights`."""
    starts, ends, topics, values = lists
    sums = np.empty(len(words))
    for u, word in enumerate(words):
        prefetch_after(lists, words, u)
        total = f32(0)
        for e in range(u64(starts[word]), u64(ends[word])):
            total += values[e] * weights[u64(topics[e])]
        sums[u] = total
    return sums


@inline
def _likely_place(lists: Lists, word: int, topic: int, n_topics: int) -> int:
    """Where the word's list would have the topic, if its topics were evenly spaced."""
    return int(lists[0][word] + (lists[1][word] - lists[0][word]) * topic // n_topics)


@kernel
def elements(lists: Lists, n_topics: int, words: Ints, wanted: Ints) -> Floats:
    """`table[words, wanted]`."""
    starts, ends, topics, values = lists
    found = np.zeros(len(words), f32)
    for i, word in enumerate(words):
        later = min(i + 3 * _AHEAD, len(words) - 1)
        e = _likely_place(lists, words[later], wanted[later], n_topics)
        prefetch_element(topics, e)
        prefetch_element(values, e)
        e = _likely_place(lists, word, wanted[i], n_topics)
        while e > starts[word] and topics[e - 1] >= wanted[i]:
            e -= 1
        while e < ends[word] and topics[e] < wanted[i]:
            e += 1
        if e < ends[word] and topics[e] == wanted[i]:
            found[i] = values[e]
    return found


@kernel
def top_rows(lists: Lists, n_rows: int, is_wanted: Flags, n: int) -> Ints:
    """(K, n) the rows of each wanted topic's highest values, as by a stable `np.argsort`."""
    starts, ends, topics, values = lists
    rows, best = np.zeros((len(is_wanted), n), np.int64), np.zeros((len(is_wanted), n), f32)
    thresholds = np.empty(len(is_wanted), f32)
    for topic in range(len(is_wanted)):
        thresholds[topic] = 0 if is_wanted[topic] else np.inf
    for row in range(n_rows):
        prefetch_list(lists, min(row + _AHEAD, n_rows - 1))
        for e in range(u64(starts[row]), u64(ends[row])):
            k, value = u64(topics[e]), values[e]
            if value > thresholds[k]:
                place = n - 1
                while place and best[k, place - 1] < value:
                    best[k, place], rows[k, place] = best[k, place - 1], rows[k, place - 1]
                    place -= 1
                best[k, place], rows[k, place] = value, row
                thresholds[k] = best[k, n - 1]
    for topic in range(len(is_wanted)):  # the first unlisted rows fill the places that are left
        place, row = 0, 0
        while place < n and best[topic, place]:
            place += 1
        while is_wanted[topic] and place < n:
            is_listed = False
            for earlier in range(place):
                is_listed |= rows[topic, earlier] == row
            rows[topic, place], place, row = row, place + (not is_listed), row + 1
    return rows
