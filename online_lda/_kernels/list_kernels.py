"""Compiled operations on `WordLists`, whose arrays are `starts, ends, topics, values`."""

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints, Lists, Topics
from online_lda._kernels.bit_masks import trailing_zeros, without_lowest
from online_lda._kernels.compiler import inline, kernel, prefetch_element

f32 = np.float32
u64 = np.uint64

_PREFETCHED = 64  # entries at the start of a list. The processor fetches the rest by itself.


@inline
def prefetch_list(lists: Lists, word: int) -> None:
    starts, ends, topics, values = lists
    for e in range(starts[u64(word)], min(ends[u64(word)], starts[u64(word)] + _PREFETCHED), 16):
        prefetch_element(topics, e)
        prefetch_element(values, e)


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
    new_topics, new_values = np.empty(edges[-1], np.int32), np.empty(edges[-1], np.float32)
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
    sums, present, n = np.zeros(n_topics, f32), np.zeros(n_topics // 64 + 1, u64), u64(0)
    for g in range(len(out_starts)):
        out_starts[g] = n
        if edges[g + 1] - edges[g] == 1:
            for e in range(u64(starts[members[edges[g]]]), u64(ends[members[edges[g]]])):
                out_topics[n], out_values[n], n = topics[e], values[e], n + u64(1)
        else:
            for member in members[edges[g] : edges[g + 1]]:
                for e in range(u64(starts[member]), u64(ends[member])):
                    k = u64(topics[e])
                    sums[k] += values[e]
                    present[k >> u64(6)] |= u64(1) << (k & u64(63))
            for block in range(len(present)):
                mask, present[block] = present[block], 0
                while mask:
                    k, mask = u64(64 * block + trailing_zeros(mask)), without_lowest(mask)
                    out_topics[n], out_values[n], sums[k], n = k, sums[k], 0, n + u64(1)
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
        total = f32(0)
        for e in range(u64(starts[word]), u64(ends[word])):
            total += values[e] * weights[u64(topics[e])]
        sums[u] = total
    return sums


@kernel
def elements(lists: Lists, words: Ints, wanted: Ints) -> Floats:
    """`table[words, wanted]`, by a binary search of each list."""
    starts, ends, topics, values = lists
    found = np.zeros(len(words), f32)
    for i, word in enumerate(words):
        low, high = starts[word], ends[word]
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if topics[middle] < wanted[i] else (low, middle)
        if low < ends[word] and topics[low] == wanted[i]:
            found[i] = values[low]
    return found


@kernel
def top_rows(lists: Lists, n_rows: int, n_topics: int, n: int) -> Ints:
    """(K, n) the rows of each topic's highest values. Row 0 fills the places that are left."""
    starts, ends, topics, values = lists
    rows, best = np.zeros((n_topics, n), np.int64), np.zeros((n_topics, n), f32)
    thresholds = np.zeros(n_topics, f32)
    for row in range(n_rows):
        for e in range(u64(starts[row]), u64(ends[row])):
            k, value = u64(topics[e]), values[e]
            if value > thresholds[k]:
                place = n - 1
                while place and best[k, place - 1] < value:
                    best[k, place], rows[k, place] = best[k, place - 1], rows[k, place - 1]
                    place -= 1
                best[k, place], rows[k, place] = value, row
                thresholds[k] = best[k, n - 1]
    return rows
