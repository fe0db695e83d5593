"""Each topic's most probable words, and duplicate topics, which share most of them."""

from array import array
from collections import defaultdict

import numpy as np

from online_lda._arrays import Flags, Floats, Ints
from online_lda._kernels.bit_masks import trailing_zeros, without_lowest
from online_lda._kernels.compiler import kernel
from online_lda._kernels.simd import LANES, lanes_above, load, load_within

TOP_WORDS = 10
_DUPLICATE_OVERLAP = 7  # top words that a duplicate shares with another topic


@kernel
def top_rows(table: Floats, n: int) -> Ints:
    """(columns, n) the rows of each column's highest values, as by a stable `np.argsort`."""
    n_columns = table.shape[1]
    rows = np.zeros((n_columns, n), np.int64)
    values = np.full((n_columns, n), -np.inf, np.float32)
    thresholds = np.full(n_columns + LANES, np.inf, np.float32)  # no lane beyond a row is above
    for k in range(n_columns):
        thresholds[k] = -np.inf
    for row in range(len(table)):
        for first in range(0, n_columns, LANES):
            lanes = lanes_above(load_within(table, row, first), load(thresholds, first))
            while lanes:
                k, lanes = first + trailing_zeros(lanes), without_lowest(lanes)
                place = n - 1
                while place and values[k, place - 1] < table[row, k]:
                    values[k, place], rows[k, place] = values[k, place - 1], rows[k, place - 1]
                    place -= 1
                values[k, place], rows[k, place] = table[row, k], row
                thresholds[k] = values[k, n - 1]
    return rows


def duplicate_topics(top: Ints) -> Flags:
    """(K,) whether a topic has most of its top words in common with an earlier one."""
    topics_of_word = defaultdict[int, "array[int]"](lambda: array("q"))  # quick to join
    found = np.zeros(len(top), bool)
    for topic, words in enumerate(map(np.ndarray.tolist, top)):
        sharing = np.frombuffer(b"".join(topics_of_word[word] for word in words), np.int64)
        found[topic] = np.bincount(sharing, minlength=1).max() >= _DUPLICATE_OVERLAP
        for word in words:
            topics_of_word[word].append(topic)
    return found
