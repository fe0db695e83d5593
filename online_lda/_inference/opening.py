"""A first guess at the topics, from clusters of the first batch's documents.

From a random start alone, two subjects often end up sharing a topic while a third has two, and no
later step undoes that.
"""

import numpy as np
import scipy.sparse as sp

from online_lda._arrays import Floats
from online_lda._inference.counts import Counts, ExpectedCounts

# With fewer, a cluster reflects the quirks of its documents, and the random start does better.
_MIN_DOCS_PER_TOPIC = 10
# These bound the cost: the size of the batch, and the documents in it that may head a cluster.
_MAX_DOCS, _MAX_EXEMPLARS = 4096, 256


def with_clusters(expected: ExpectedCounts, batch: Counts) -> ExpectedCounts:
    """The mean of the E-step's expected counts and the clusters' counts."""
    n_words, n_topics = len(expected.words), expected.b.table.shape[1]
    if n_words == 0 or not _MIN_DOCS_PER_TOPIC * n_topics <= batch.n_docs <= _MAX_DOCS:
        return expected
    clustered = _clustered_counts(batch.compacted()[1], n_words, n_topics)
    return ExpectedCounts.of((expected.dense() + clustered) / np.float32(2))


def _clustered_counts(batch: Counts, n_words: int, n_topics: int) -> Floats:
    """(U, K) each word's count in each cluster.

    Exemplars are chosen greedily, each to add most to the squared tf-idf cosine between the
    documents and their nearest exemplar. Squaring favours tight clusters over a central document.
    """
    counts = sp.csr_array(  # a copy, because SciPy sorts a matrix in place
        (batch.counts, batch.rows, batch.starts), (batch.n_docs, n_words), copy=True
    )
    rarity = np.log1p(batch.n_docs / np.bincount(batch.rows, minlength=n_words))
    vectors = counts.sqrt() @ sp.diags_array(rarity)
    lengths = np.sqrt(vectors.power(2).sum(axis=1))
    vectors = sp.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ vectors
    affinity = (vectors[: max(_MAX_EXEMPLARS, n_topics)] @ vectors.T).toarray() ** 2

    nearest, cluster = np.zeros(batch.n_docs), np.arange(batch.n_docs) % n_topics
    for topic in range(n_topics):
        exemplar = affinity[np.maximum(affinity - nearest, 0).sum(axis=1).argmax()]
        cluster[exemplar > nearest] = topic
        nearest = np.maximum(nearest, exemplar)
    return np.ascontiguousarray(counts.T @ np.eye(n_topics, dtype=np.float32)[cluster])
