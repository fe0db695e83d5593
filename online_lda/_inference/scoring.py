"""Scores documents: the posterior mean of their topic proportions, given beta and alpha."""

import numpy as np

from online_lda._arrays import Doubles, Floats
from online_lda._corpus.counts import Counts
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import WordWeights, padded
from online_lda._kernels.scoring_kernels import Beta, score_documents

_NO_TABLE = np.zeros((0, 0), np.float32)
_NO_LISTS = WordLists.of_edges(np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0, "f"), 0)


def readable(beta: WordWeights) -> Beta:
    """`beta` in the one form that the scoring kernels take, whether it is dense or has lists."""
    if isinstance(beta.table, WordLists):
        return _NO_TABLE, *beta.table.arrays, beta.offsets, beta.factors
    return beta.table, *_NO_LISTS.arrays, beta.offsets, beta.factors


def topic_weights(batch: Counts, beta: WordWeights, alpha: Floats | Doubles) -> Doubles:
    """(documents, K) E[theta]. Each row depends on its own document alone."""
    gamma = _scored(batch, beta, alpha, n_phis=0)[0].astype(np.float64) + alpha
    return np.asarray(gamma / gamma.sum(axis=1, keepdims=True))


def topic_counts(batch: Counts, beta: WordWeights, alpha: Floats) -> tuple[Floats, Floats]:
    """The expected tokens in each topic: (documents, K) and (entries, K)."""
    return _scored(batch, beta, alpha, n_phis=len(batch.rows))


def _scored(
    batch: Counts, beta: WordWeights, alpha: Floats | Doubles, n_phis: int
) -> tuple[Floats, Floats]:
    """Run the scoring kernel. `n_phis` is the number of entries, or 0 to skip their results."""
    doc_tokens, by_entry = (np.empty((n, len(alpha)), np.float32) for n in (batch.n_docs, n_phis))
    prior = padded(alpha, len(alpha), 0)
    score_documents(
        batch.starts, batch.rows, batch.counts, readable(beta), prior, doc_tokens, by_entry
    )
    if not alpha.all():  # the kernel's floor on products leaves a retired topic a trace
        doc_tokens[:, alpha == 0] = by_entry[:, alpha == 0] = 0
    return doc_tokens, by_entry
