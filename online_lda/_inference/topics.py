"""The model's state: N, the expected count of each word in each topic."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference import global_kernels, local_kernels
from online_lda._inference.counts import ExpectedCounts, WordWeights
from online_lda._settings import Settings

# The random counts that tell topics apart at the start are drawn from these quantiles, whose mean
# is 1. Under "vb" a topic never wins a word for which it drew a count near zero, so there the start
# is nearly flat.
_EXPONENTIAL = -np.log((np.arange(256) + 0.5) / 256)
_START = _EXPONENTIAL**0.6 / np.mean(_EXPONENTIAL**0.6)
_FLAT_START = 0.9 + 0.1 * _EXPONENTIAL
_START_SHARE = 0.25  # of the counts that a word comes to hold
_FOLD_BELOW = 1e-12  # keeps N / scale far inside float32's range
_NEGLIGIBLE = 1e-20  # smaller counts become zero before they can become subnormal
_FOLD_ROWS = 2048


def counts_per_word(n_topics: int) -> float:
    """The mean that N's rows are scaled to. With less, eta drowns many topics and they die."""
    return 20 + 0.2 * n_topics


@dataclass(slots=True)
class Topics:
    """N = scale * stored. Decay changes the scale alone, so a step touches only its own words."""

    stored: Floats  # (slots, K)
    totals: Doubles  # (K,) the column sums of `stored`
    scale: float = 1.0
    start_weight: float = 1.0  # what is left of the random start, in the units of `stored`

    @classmethod
    def empty(cls, n_slots: int, n_topics: int) -> "Topics":
        return cls(np.zeros((n_slots, n_topics), np.float32), np.zeros(n_topics))

    def admit(self, slots: Ints, words: Sequence[str], settings: Settings) -> None:
        """Give empty rows the random counts that their words would have had from the start."""
        keys = np.fromiter(map(zlib.crc32, map(str.encode, words)), np.int64, len(words))
        mean = _START_SHARE * counts_per_word(settings.n_topics) / settings.n_topics
        start = _FLAT_START if settings.algorithm == "vb" else mean * _START
        values = (start * self.start_weight).astype(np.float32)
        self.totals += global_kernels.seed_rows(self.stored, slots, keys, settings.seed, values)

    def evict(self, slots: Ints) -> None:
        self.totals = np.maximum(self.totals - self.stored[slots].sum(0, dtype=np.float64), 0)
        self.stored[slots] = 0

    def shares(self) -> Doubles:
        """(K,) the fraction of all counts that each topic holds."""
        mass = self.totals + np.finfo(float).tiny
        return np.asarray(mass / mass.sum())

    def beta(self, eta: float, n_words: int) -> WordWeights:
        """By slot, lambda / sum(lambda), where lambda = eta + N over a vocabulary of `n_words`."""
        factors = self.scale / self._lambda_sums(eta, n_words)
        return WordWeights.of(self.stored, eta / self.scale, factors)

    def geometric_beta(self, slots: Ints, eta: float, n_words: int) -> WordWeights:
        """For these slots, exp(E[log beta]) under Dirichlet(lambda), up to a factor for each."""
        from scipy.special import digamma

        table = WordWeights.of(self.stored, eta / self.scale, self.scale).rows(slots)
        local_kernels.exp_digamma_rows(table)
        log_sums = digamma(self._lambda_sums(eta, n_words))
        return WordWeights.of(table, 0, np.maximum(np.exp(log_sums.min() - log_sums), 1e-9))

    def blend(
        self, slots: Ints, expected: ExpectedCounts, rho: float, weight: float, n_threads: int = 1
    ) -> None:
        """N <- (1 - rho) N + rho * weight * S, where S[slots] = expected. Twin: `global_step`."""
        self.scale *= 1 - rho
        if self.scale < _FOLD_BELOW:
            expected = ExpectedCounts.of(expected.dense(n_threads))  # it reads the rows as they are
            self._fold()
        self.totals += expected.add_to(self.stored, slots, rho * weight / self.scale, n_threads)

    def _fold(self) -> None:
        """Move the scale into the rows. This reads all of N, about once in 40 half-lives."""
        for first in range(0, len(self.stored), _FOLD_ROWS):
            rows = self.stored[first : first + _FOLD_ROWS]
            rows *= np.float32(self.scale)
            rows[rows < _NEGLIGIBLE] = 0
        self.totals = self.stored.sum(0, dtype=np.float64)
        self.start_weight *= self.scale
        if self.start_weight < _NEGLIGIBLE:
            self.start_weight = 0.0
        self.scale = 1.0

    def _lambda_sums(self, eta: float, n_words: int) -> Doubles:
        return eta * n_words + self.scale * self.totals
