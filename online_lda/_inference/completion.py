"""Document completion (Wallach et al. 2009): score half of a document, and predict the rest."""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.scoring import readable, topic_weights
from online_lda._inference.word_weights import WordWeights
from online_lda._kernels.compiler import kernel
from online_lda._kernels.scoring_kernels import Beta, read_row


class TokenSplitter:
    """Splits tokens at random into a shown and a hidden half, whatever the batch boundaries."""

    def __init__(self) -> None:
        self._for_tokens, self._for_fractions = np.random.default_rng(0).spawn(2)

    def shown_counts(self, batch: Counts) -> Floats:
        fraction, whole = np.modf(batch.counts)
        shown = self._for_tokens.binomial(whole.astype(np.int64), 0.5).astype(np.float32)
        shown += fraction * (self._for_fractions.random(len(shown)) < 0.5)
        return shown

    def split(self, batch: Counts) -> tuple[Counts, Counts]:
        shown = self.shown_counts(batch)
        return batch.with_counts(shown), batch.with_counts(batch.counts - shown)


def completion_log_likelihoods(
    beta: WordWeights, alpha: Floats | Doubles, shown: Counts, hidden: Counts
) -> Doubles:
    """(documents,) the log likelihood of each hidden half, given the shown one."""
    return log_likelihoods(beta, topic_weights(shown, beta, alpha), hidden)


def log_likelihoods(beta: WordWeights, theta: Floats | Doubles, batch: Counts) -> Doubles:
    """(documents,) each document's log likelihood, given its topic proportions in `theta`."""
    return _log_likelihoods(
        batch.starts, batch.rows, batch.counts, readable(beta), theta.astype(np.float32)
    )


@kernel
def _log_likelihoods(
    starts: Ints,
    rows: Ints,
    counts: Floats,
    beta: Beta,
    theta: Floats,
) -> Doubles:
    sums, b = np.zeros(len(theta)), np.empty((1, len(beta[6])), np.float32)
    for d in range(len(theta)):
        for e in range(starts[d], starts[d + 1]):
            read_row(beta, rows[e], b, 0)
            probability = np.float32(0)
            for k in range(theta.shape[1]):
                probability += b[0, k] * theta[d, k]
            sums[d] += counts[e] * math.log(probability)
    return sums
