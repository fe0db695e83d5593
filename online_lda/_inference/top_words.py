"""Each topic's most probable words, and duplicate topics, which share most of them."""

from array import array
from collections import defaultdict

import numpy as np

from online_lda._arrays import Flags, Floats, Ints
from online_lda._kernels.compiler import kernel

TOP_WORDS = 10
_DUPLICATE_OVERLAP = 7  # top words that a duplicate shares with another topic


@kernel
def top_rows(table: Floats, n: int) -> Ints:
    """(columns, n) the rows of each column's highest values, as by a stable `np.argsort`."""
    n_columns = table.shape[1]
    rows = np.zeros((n_columns, n), np.int64)
    values = np.full((n_columns, n), -np.inf, np.float32)
    thresholds = values[:, n - 1].copy()
    for row in range(len(table)):
        n_above = 0
        for k in range(n_columns):
            n_above += table[row, k] > thresholds[k]
        for k in range(n_columns if n_above else 0):
            if table[row, k] > thresholds[k]:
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
