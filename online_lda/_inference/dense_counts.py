"""N as a dense (slots, K) table."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference.top_words import TOP_WORDS, top_rows
from online_lda._inference.topic_counts import TopicCounts, counts_per_word
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import ExpectedCounts, WordWeights
from online_lda._kernels import e_step_kernels, global_step_kernels
from online_lda._kernels.simd import LANES
from online_lda._settings import Settings

# The random counts that tell topics apart at the start are drawn from these quantiles, whose mean
# is 1. Under "vb" a topic never wins a word for which it drew a count near zero, so there the start
# is nearly flat.
_EXPONENTIAL = -np.log((np.arange(256) + 0.5) / 256)
_START = _EXPONENTIAL**0.6 / np.mean(_EXPONENTIAL**0.6)
_FLAT_START = 0.9 + 0.1 * _EXPONENTIAL
_START_SHARE = 0.25  # a word's random counts, as a fraction of `counts_per_word`
_FOLD_BELOW = 1e-12  # keeps N / scale far inside float32's range
_NEGLIGIBLE = 1e-20  # smaller counts become zero before they can become subnormal
_FOLD_ROWS = 2048  # rows that `_fold` rescales at a time


@dataclass(slots=True)
class DenseCounts(TopicCounts):
    stored: Floats

    @classmethod
    def empty(cls, n_slots: int, n_topics: int) -> Self:
        stored = np.zeros((n_slots, n_topics), np.float32)
        (totals, spread), (scales, start_weights) = np.zeros((2, n_topics)), np.ones((2, n_topics))
        return cls(stored, totals, scales, start_weights, spread)

    def copy(self, n_empty: int = 0) -> Self:
        n_slots, n_topics = self.stored.shape
        stored = np.zeros((n_slots, n_topics + n_empty), np.float32)
        stored[: self.n_rows, :n_topics] = self.stored[: self.n_rows]
        return self._with_table(stored, self.n_rows, n_empty)

    def of_slots(self, slots: Ints) -> Self:
        return self._with_table(self.rows(slots), len(slots))

    def rows(self, slots: Ints) -> Floats:
        return self.stored.take(slots, axis=0)

    def load_rows(self, slots: Ints, rows: Floats | WordLists) -> None:
        self.stored[slots] = rows[np.arange(len(rows))] if isinstance(rows, WordLists) else rows

    def stored_sums(self, slots: Ints) -> Doubles:
        return np.asarray(self.stored[slots].sum(0, dtype=np.float64))

    def admit(self, slots: Ints, words: Sequence[str], settings: Settings) -> None:
        """Give empty rows the random counts that their words would have had from the start."""
        self.n_rows = max(self.n_rows, int(slots.max(initial=-1)) + 1)
        keys = np.fromiter(map(zlib.crc32, map(str.encode, words)), np.int64, len(words))
        mean = _START_SHARE * counts_per_word(len(self.totals)) / len(self.totals)
        start = _FLAT_START if settings.algorithm == "vb" else mean * _START
        values, weights = start.astype(np.float32), self.start_weights.astype(np.float32)
        self.totals += global_step_kernels.seed_rows(
            self.stored, slots, keys, settings.seed, values, weights
        )

    def evict(self, slots: Ints) -> None:
        self.totals = np.maximum(self.totals - self.stored_sums(slots), 0)
        self.stored[slots] = 0

    def replace(self, topics: Ints, slots: Ints, counts: Floats) -> None:
        self.stored[: self.n_rows, topics] = 0
        self.stored[slots[:, None], topics] = counts
        self.totals[topics] = counts.sum(axis=0, dtype=np.float64)
        self.scales[topics], self.start_weights[topics] = 1, 0

    def shrink(self, slots: Ints, fractions: Doubles) -> None:
        gone = self.stored[slots] * fractions[:, None].astype(np.float32)
        self.stored[slots] -= gone
        self.totals = np.maximum(self.totals - gone.sum(0, dtype=np.float64), 0)

    def column(self, topic: int) -> Floats:
        return self.stored[: self.n_rows, topic] * np.float32(self.scales[topic])

    def set_column(self, topic: int, counts: Floats) -> None:
        self.stored[: self.n_rows, topic] = counts
        self.totals[topic] = counts.sum(dtype=np.float64)
        self.scales[topic], self.start_weights[topic] = 1, 0

    def take(self, order: Ints) -> None:
        stored = np.zeros((len(self.stored), len(order)), np.float32)
        np.take(self.stored[: self.n_rows], order, axis=1, out=stored[: self.n_rows], mode="clip")
        self.stored = stored
        self._take_by_topic(order)

    def top_slots(self, topics: Ints | None = None) -> Ints:
        table, n = self.stored[: self.n_rows], min(TOP_WORDS, self.n_rows)
        if topics is not None and len(topics) * LANES < table.shape[1]:  # copying a few reads less
            return top_rows(table.take(topics, axis=1), n)
        return top_rows(table, n)[slice(None) if topics is None else topics]

    def cosines(self, other: Self, topics: Ints | None = None) -> Doubles:
        slots = np.union1d(self.top_slots(), other.top_slots())
        a, b = (counts.stored[slots].astype(np.float64) for counts in (self, other))
        a, b = (table / (np.linalg.norm(table, axis=0) + 1e-300) for table in (a, b))
        return np.asarray((a if topics is None else a[:, topics]).T @ b)

    def word_totals(self, slots: Ints, weights: Doubles | float = 1.0) -> Doubles:
        return global_step_kernels.row_sums(
            self.stored, slots, (weights * self.scales).astype(np.float32)
        )

    def geometric_beta(self, slots: Ints, eta: float, n_words: int) -> WordWeights:
        """exp(E[log beta]) under Dirichlet(lambda) for `slots`, up to a factor for each row."""
        from scipy.special import digamma

        table = WordWeights.of(self.stored, eta / self.scales, self.scales).rows(slots)
        e_step_kernels.exp_digamma_rows(table)
        log_sums = digamma(self.lambda_sums(eta, n_words))
        return WordWeights.of(table, 0, np.maximum(np.exp(log_sums.min() - log_sums), 1e-9))

    def blend(
        self, slots: Ints, expected: ExpectedCounts, rho: Doubles, weight: float, n_threads: int = 1
    ) -> None:
        self.scales *= 1 - rho
        if self.scales.min() < _FOLD_BELOW:
            # `expected` reads the stored rows, so it must be evaluated before they are rescaled.
            expected = ExpectedCounts.of(expected.dense(n_threads))
            self._fold()
        self.add(slots, expected, rho * weight, n_threads)

    def add(
        self, slots: Ints, expected: ExpectedCounts, weights: Doubles | float, n_threads: int = 1
    ) -> None:
        self.totals += expected.add_to(self.stored, slots, weights / self.scales, n_threads)

    def _fold(self) -> None:
        """Move the scales into the rows. This reads all of N, about once in 40 half-lives."""
        for first in range(0, self.n_rows, _FOLD_ROWS):
            rows = self.stored[first : first + _FOLD_ROWS]
            rows *= self.scales.astype(np.float32)
            rows[rows < _NEGLIGIBLE] = 0
        self.totals = self.stored[: self.n_rows].sum(0, dtype=np.float64)
        self.start_weights *= self.scales
        self.start_weights[self.start_weights < _NEGLIGIBLE] = 0
        self.scales[:] = 1

    def _elements(self, slots: Ints) -> Floats:
        return self.stored[slots, np.arange(len(slots))[:, None]]
