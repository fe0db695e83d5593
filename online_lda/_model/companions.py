"""Measures which topics occur together in documents."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy  # which loads `sparse` at its first use

from online_lda._arrays import Floats, Ints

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
        found, parts = cls.none(n_ids), [scipy.sparse.csr_array((0, n_ids))]
        for tokens in batches:
            lengths = tokens.sum(axis=1) + 1e-30
            is_present = tokens >= _LEAST_FRACTION * lengths[:, None]
            docs, topics = np.divmod(np.flatnonzero(is_present), n_ids)
            fractions = tokens[docs, topics] / lengths[docs]
            parts.append(scipy.sparse.csr_array((np.sqrt(fractions), (docs, topics)), tokens.shape))
        roots = scipy.sparse.vstack(parts, "csr", np.float64)
        n_docs = max(roots.shape[0], 1)
        moments = scipy.sparse.coo_array(roots.T @ roots / n_docs)
        means = roots.sum(axis=0) / n_docs
        deviations = np.sqrt(np.maximum(moments.diagonal() - means**2, 1e-12))
        topics, others = moments.coords
        covariances = (moments.data - means[topics] * means[others]) * (others != topics)
        correlations = covariances / (deviations[topics] * deviations[others])
        order = np.lexsort((others, -correlations, topics))
        topics, others, correlations = topics[order], others[order], correlations[order]
        ranks = np.arange(len(topics)) - np.searchsorted(topics, topics)
        best = (ranks < N_COMPANIONS) & (correlations > 0)
        found.topics[topics[best], ranks[best]] = others[best]
        found.correlations[topics[best], ranks[best]] = correlations[best]
        return found

    def among(self, ids: Ints) -> "scipy.sparse.csr_array":
        """(ids, ids) the correlations, with 0 where neither topic is a companion of the other."""
        places = np.full(len(self.topics) + 1, -1)  # the last is for the id -1
        places[ids] = np.arange(len(ids))
        others = places[self.topics[ids]]
        rows, ranks = np.nonzero(others >= 0)
        entries = self.correlations[ids[rows], ranks], (rows, others[rows, ranks])
        table = scipy.sparse.csr_array(entries, (len(ids), len(ids)))
        return table.maximum(table.T)
