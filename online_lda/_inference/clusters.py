"""Clusters documents by their words, to initialise topics and to split them."""

import numpy as np
import scipy  # which loads `sparse` at its first use

from online_lda._arrays import Floats, Ints
from online_lda._corpus.counts import Counts

_MAX_EXEMPLARS = 256  # documents that may be a cluster's exemplar, which bounds the cost


def clustered_counts(batch: Counts, n_words: int, n_clusters: int) -> Floats:
    """(U, clusters) each word's count in each cluster."""
    members = np.eye(n_clusters, dtype=np.float32)[clusters(batch, n_words, n_clusters)]
    return np.ascontiguousarray(_matrix(batch, n_words).T @ members)


def clusters(batch: Counts, n_words: int, n_clusters: int) -> Ints:
    """(documents,) each document's cluster.

    Exemplars are chosen greedily, each to add most to the squared tf-idf cosine between the
    documents and their nearest exemplar. Squaring favours tight clusters over a central document.
    """
    counts = _matrix(batch, n_words)
    idf = np.log1p(batch.n_docs / np.maximum(np.bincount(batch.rows, minlength=n_words), 1))
    vectors = counts.sqrt() @ scipy.sparse.diags_array(idf)
    lengths = np.sqrt(vectors.power(2).sum(axis=1))
    vectors = scipy.sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ vectors
    affinity = (vectors[: max(_MAX_EXEMPLARS, n_clusters)] @ vectors.T).toarray() ** 2

    nearest, cluster = np.zeros(batch.n_docs), np.arange(batch.n_docs) % n_clusters
    for number in range(n_clusters):
        exemplar = affinity[np.maximum(affinity - nearest, 0).sum(axis=1).argmax()]
        cluster[exemplar > nearest] = number
        nearest = np.maximum(nearest, exemplar)
    return cluster


def _matrix(batch: Counts, n_words: int) -> "scipy.sparse.csr_array":
    """The batch as a SciPy matrix. It is a copy, because SciPy sorts a matrix in place."""
    arrays = batch.counts, batch.rows, batch.starts
    return scipy.sparse.csr_array(arrays, (batch.n_docs, n_words), copy=True)
