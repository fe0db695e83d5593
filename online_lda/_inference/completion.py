"""Document completion (Wallach et al. 2009): score half of a document, and predict the rest."""

import numpy as np

from online_lda._arrays import Doubles, Floats
from online_lda._corpus.counts import Counts
from online_lda._inference.scoring import readable, topic_weights
from online_lda._inference.word_weights import WordWeights
from online_lda._kernels import scoring_kernels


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
    words, b = readable(beta, batch.rows)
    proportions = np.ascontiguousarray(theta, np.float32)
    return scoring_kernels.log_likelihoods(batch.starts, words, batch.counts, b, proportions)
