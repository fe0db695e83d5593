"""Turns a learner's beta, by slot and by column, into a model's, by word and by id."""

import numpy as np

from online_lda._adaptation.topic_info import TopicInfo
from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference.top_words import top_rows
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import WordWeights
from online_lda._model.beta import BLANK_PROBABILITY, Beta, DenseBeta, ListedBeta

_DENSE_ROWS = 1024  # rows that are computed at a time, which bounds the work space
# A compact model levels the counts under this many times eta. A higher limit makes it smaller, and
# raises its perplexity. A larger eta than the default does not make larger counts matter less.
_LISTED_ABOVE, _HIGHEST_ETA = 3.0, 0.01
_ALWAYS_LISTED = 50  # of a topic's top words, so that even a tiny topic keeps its label


def published_beta(
    b: WordWeights, slots: Ints, blank: Ints, info: TopicInfo, eta: float, is_compact: bool
) -> tuple[Beta, Doubles]:
    """Beta over the words in `slots`, and (K,) each topic's sum before it was normalised.

    Normalising makes up for the rare words, and for rounding error in the running totals.
    """
    n_topics, n_words = len(info.ids), len(slots) - len(blank)
    offsets, factors = b.offsets[:n_topics].astype(np.float64), b.factors[:n_topics]
    if isinstance(b.table, WordLists):
        lists = b.table.of_words(slots)
    elif is_compact:
        limits = _LISTED_ABOVE * min(_HIGHEST_ETA / eta, 1) * offsets
        lists, levels = _levelled(b.table[slots], limits, n_words)
        offsets += levels
    else:
        return _dense(b, slots, blank, info)
    sums = np.maximum(
        lists.column_sums(np.arange(len(lists))) + offsets * n_words, np.finfo(np.float32).tiny
    )
    floors = np.where(info.active, info.by_id(offsets / sums), 1 / max(n_words, 1))
    scales = info.by_id(info.is_published / sums)
    if info.n_ids > n_topics:
        lists = lists.widened(info.ids, info.n_ids)
    beta = ListedBeta(floors.astype(np.float32), scales.astype(np.float32), lists, blank)
    return beta, sums * factors


def _dense(b: WordWeights, slots: Ints, blank: Ints, info: TopicInfo) -> tuple[Beta, Doubles]:
    beta = np.empty((info.n_ids, len(slots)), np.float32)
    rows = slice(None) if info.n_ids == len(info.ids) else info.ids
    for first in range(0, len(slots), _DENSE_ROWS):
        part = slice(first, first + _DENSE_ROWS)
        beta[rows, part] = b.rows(slots[part]).T
    beta[~info.active] = 1
    beta[:, blank] = BLANK_PROBABILITY
    beta /= (sums := beta.sum(axis=1, keepdims=True))
    return DenseBeta(beta), sums[info.ids, 0].astype(np.float64)


def _levelled(counts: Floats, limits: Doubles, n_words: int) -> tuple[WordLists, Doubles]:
    """Replace each topic's counts up to its limit by their mean, which keeps its total.

    Returns what the other counts have beyond that level, and (K,) the levels.
    """
    n_topics = counts.shape[1]
    if len(counts) <= _ALWAYS_LISTED:
        return WordLists.of_dense(counts), np.zeros(n_topics)
    first_left_out = top_rows(counts, _ALWAYS_LISTED + 1)[:, -1]
    thresholds = np.minimum(limits, counts[first_left_out, np.arange(n_topics)]).astype(np.float32)
    lists = WordLists.of_dense(counts, thresholds)
    n_unlisted = np.maximum(n_words - np.bincount(lists.topics, minlength=n_topics), 1)
    unlisted = counts.sum(axis=0, dtype=np.float64) - lists.column_sums(np.arange(len(lists)))
    levels = np.clip(unlisted / n_unlisted, 0, thresholds)
    lists.values -= levels.astype(np.float32)[lists.topics]
    return lists, levels
