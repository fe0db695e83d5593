"""Compiled operations on `WordLists`, which kernels take as `starts, ends, topics, values`."""

import numpy as np

from online_lda._arrays import Floats, Ints, Topics
from online_lda._kernels.compiler import kernel

u64 = np.uint64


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
