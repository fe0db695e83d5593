"""A first guess at the topics, from clusters of the first batch's documents.

From a random start alone, two subjects often end up sharing a topic while a third has two, and no
later step undoes that.
"""

import numpy as np

from online_lda._corpus.counts import Counts
from online_lda._inference.clusters import clustered_counts
from online_lda._inference.word_weights import ExpectedCounts

# With fewer documents, a cluster reflects their quirks, and the random start does better.
_MIN_DOCS_PER_TOPIC = 10
_MAX_DOCS = 4096  # bounds the cost


def initial_counts(expected: ExpectedCounts, batch: Counts) -> ExpectedCounts:
    """Average the first E-step's expected counts with the word counts of K document clusters.

    A batch that is too small or too large for clustering keeps its expected counts.
    """
    n_words, n_topics = len(expected.words), expected.b.table.shape[1]
    if n_words == 0 or not _MIN_DOCS_PER_TOPIC * n_topics <= batch.n_docs <= _MAX_DOCS:
        return expected
    clustered = clustered_counts(batch.compacted()[1], n_words, n_topics)
    return ExpectedCounts.of((expected.dense() + clustered) / np.float32(2))
