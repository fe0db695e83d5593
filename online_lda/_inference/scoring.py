"""Scores documents: the posterior mean of their topic proportions, given beta and alpha."""

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import WordWeights, padded
from online_lda._kernels import sparse_kernels
from online_lda._kernels.row_kernels import Rows
from online_lda._kernels.scoring_kernels import score_documents

# A list with more than this fraction of the topics is quicker to read as a dense row.
_LONGEST_LIST = 1 / 12
_NO_LISTS = WordLists.empty(0, 0)


def topic_weights(batch: Counts, beta: WordWeights, alpha: Floats | Doubles) -> Doubles:
    """(documents, K) E[theta]. Each row depends on its own document alone."""
    weights = np.empty((batch.n_docs, len(alpha)))
    write_topic_weights(batch, beta, alpha, weights)
    return weights


def write_topic_weights(
    batch: Counts, beta: WordWeights, alpha: Floats | Doubles, out: Doubles
) -> None:
    """Like `topic_weights`, into `out`."""
    _score(batch, beta, alpha, out, np.empty((0, len(alpha)), np.float32))


def topic_counts(batch: Counts, beta: WordWeights, alpha: Floats) -> Floats:
    """(entries, K) each entry's expected tokens in each topic."""
    by_entry = np.empty((len(batch.rows), len(alpha)), np.float32)
    _score(batch, beta, alpha, np.empty((batch.n_docs, len(alpha))), by_entry)
    by_entry[:, alpha == 0] = 0  # the exact sum leaves a retired topic a trace
    return by_entry


def readable(beta: WordWeights, words: Ints) -> tuple[Ints, Rows]:
    """`words` renumbered, and their rows of `beta`, in the one form that the kernels take."""
    table, offsets, factors = beta
    if not isinstance(table, WordLists):
        return words, Rows(table, *_NO_LISTS.arrays, offsets, factors)
    distinct, places = sparse_kernels.distinct(words)
    is_long = table.ends[distinct] - table.starts[distinct] > _LONGEST_LIST * table.n_topics
    dense, listed = table[distinct[is_long]], distinct[~is_long]
    numbers = np.where(is_long, np.cumsum(is_long), len(dense) + np.cumsum(~is_long)) - 1
    lists = table.starts[listed], table.ends[listed], table.topics, table.values
    return numbers[places], Rows(dense, *lists, offsets, factors)


def _score(
    batch: Counts, beta: WordWeights, alpha: Floats | Doubles, weights: Doubles, by_entry: Floats
) -> None:
    prior = padded(alpha, len(alpha), 0)
    words, b = readable(beta, batch.rows)
    score_documents(batch.starts, words, batch.counts, b, prior, weights, by_entry)
