"""The tensors that hold a learner's stored counts, in either of their forms."""

import numpy as np

from online_lda._arrays import Floats
from online_lda._inference.word_lists import WordLists
from online_lda._snapshots.beta_tensors import list_tensors, read_lists
from online_lda._snapshots.container import Require, Tensors


def count_tensors(name: str, rows: Floats | WordLists) -> Tensors:
    return list_tensors(name, rows) if isinstance(rows, WordLists) else {name: rows}


def read_counts(
    require: Require, name: str, n_words: int, n_topics: int, has_lists: bool
) -> Floats | WordLists:
    if has_lists:
        return read_lists(require, name, n_words, n_topics)
    return require(name, np.float32, n_words, n_topics)
