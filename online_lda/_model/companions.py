"""Measures which topics occur together in documents."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from online_lda._arrays import Floats, Ints, top_columns

N_COMPANIONS = 16  # of each topic, so that a snapshot's size stays linear in K
_LEAST_FRACTION = 0.02  # of a document's tokens. A topic with less is not in the document.


class Companions(NamedTuple):
    """For each id, the topics that go with it most in documents, strongest first."""

    topics: Ints  # (K, N_COMPANIONS) their ids, and then -1
    correlations: Floats  # (K, N_COMPANIONS) above 0, and then 0

    @classmethod
    def none(cls, n_ids: int) -> "Companions":
        shape = n_ids, N_COMPANIONS
        return cls(np.full(shape, -1), np.zeros(shape, np.float32))

    @classmethod
    def measure(cls, batches: Iterable[Floats], n_ids: int) -> "Companions":
        """Correlate the topics over `batches` of expected tokens, each (documents, K).

        It takes the square roots of a document's fractions, so that its lesser topics count too.
        """
        found, parts = cls.none(n_ids), [sp.csr_array((0, n_ids))]
        for tokens in batches:
            fractions = tokens / (tokens.sum(axis=1, keepdims=True) + 1e-30)
            parts.append(sp.csr_array(np.sqrt(fractions * (fractions >= _LEAST_FRACTION))))
        roots = sp.vstack(parts, "csr", np.float64)
        n_docs = max(roots.shape[0], 1)
        moments, means = sp.csr_array(roots.T @ roots / n_docs), roots.sum(axis=0) / n_docs
        moments.sort_indices()
        deviations = np.sqrt(np.maximum(moments.diagonal() - means**2, 1e-12))
        for topic in range(n_ids):
            row = slice(*moments.indptr[topic : topic + 2])
            others = moments.indices[row]
            covariances = (moments.data[row] - means[topic] * means[others]) * (others != topic)
            correlations = covariances / (deviations[topic] * deviations[others])
            best = top_columns(correlations, N_COMPANIONS)
            best = best[correlations[best] > 0]
            found.topics[topic, : len(best)] = others[best]
            found.correlations[topic, : len(best)] = correlations[best]
        return found

    def among(self, ids: Ints) -> sp.csr_array:
        """(ids, ids) the correlations, with 0 where neither topic is a companion of the other."""
        places = np.full(len(self.topics) + 1, -1)  # the last is for the id -1
        places[ids] = np.arange(len(ids))
        others = places[self.topics[ids]]
        rows, ranks = np.nonzero(others >= 0)
        entries = self.correlations[ids[rows], ranks], (rows, others[rows, ranks])
        table = sp.csr_array(entries, (len(ids), len(ids)))
        return table.maximum(table.T)
