"""N for many topics: each word lists its larger counts, and the rest are spread over all words.

See docs/explanation/algorithms.md#many-topics.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference.growing_lists import GrowingLists
from online_lda._inference.sparse_e_step import ExpectedLists, coarseness
from online_lda._inference.top_words import TOP_WORDS
from online_lda._inference.topic_counts import TopicCounts
from online_lda._inference.word_lists import WordLists
from online_lda._kernels import list_kernels, list_update_kernels
from online_lda._settings import Settings

# A listed count has more than these fractions of the mean word's counts, and of its own word's.
# Higher limits make the lists shorter and learning faster, and raise the perplexity. The second
# grows with `coarseness`.
_LEAST_OF_MEAN, _LEAST_OF_WORD = 1 / 1500, 1e-4
_PRUNE_BELOW = 0.5  # the lists are pruned whenever a scale has decayed to this
_COSINE_WORDS = 50  # a topic's top words, on which its cosines are based


@dataclass(slots=True)
class SparseCounts(TopicCounts):
    """There are no random counts at the start: the E-step's draws tell empty topics apart."""

    stored: GrowingLists

    @classmethod
    def empty(cls, n_slots: int, n_topics: int) -> Self:
        stored = GrowingLists.over(WordLists.empty(n_slots, n_topics))
        totals, start_weights, spread = np.zeros((3, n_topics))
        return cls(stored, totals, np.ones(n_topics), start_weights, spread)

    def copy(self, n_empty: int = 0) -> Self:
        stored, n_topics = self.rows(np.arange(len(self.stored))), len(self.totals)
        if n_empty:
            stored = stored.widened(np.arange(n_topics), n_topics + n_empty)
        return self._with_table(GrowingLists.over(stored), self.n_rows, n_empty)

    def of_slots(self, slots: Ints) -> Self:
        return self._with_table(GrowingLists.over(self.rows(slots)), len(slots))

    def rows(self, slots: Ints) -> WordLists:
        return self.stored.of_words(slots)

    def load_rows(self, slots: Ints, rows: Floats | WordLists) -> None:
        lists = rows if isinstance(rows, WordLists) else WordLists.of_dense(rows)
        ones = np.ones(len(self.totals), np.float32)
        self.stored.add(slots, lists, ones, 0 * ones)

    def stored_sums(self, slots: Ints) -> Doubles:
        return self.stored.column_sums(slots)

    def admit(self, slots: Ints, words: Sequence[str], settings: Settings) -> None:
        # This is how the seed reaches the E-step, whose draws depend on the scales. While there are
        # no counts, the scales change nothing else.
        if not self.totals.any():
            self.scales[:] = np.random.default_rng(settings.seed).uniform(0.99, 1, len(self.scales))
        self.n_rows = max(self.n_rows, int(slots.max(initial=-1)) + 1)

    def evict(self, slots: Ints) -> None:
        self.totals = np.maximum(self.totals - self.stored_sums(slots), self.spread)
        self.stored.clear(slots)

    def replace(self, topics: Ints, slots: Ints, counts: Floats) -> None:
        kept = np.ones(len(self.totals), np.float32)
        kept[topics] = 0
        self._rescale_and_prune(kept, 0.0, 0.0)
        self.totals[topics], self.scales[topics] = counts.sum(axis=0, dtype=np.float64), 1
        order = np.argsort(topics)
        lists = WordLists.of_dense(counts.take(order, axis=1), self._threshold())
        lists = lists.widened(topics[order], len(kept))
        self.load_rows(slots, lists)
        unlisted = self.totals - lists.column_sums(np.arange(len(slots)))
        self.spread[topics] = np.maximum(unlisted[topics], 0)

    def shrink(self, slots: Ints, fractions: Doubles) -> None:
        left = self.rows(slots)
        left.values *= np.repeat((1 - fractions).astype(np.float32), left.ends - left.starts)
        self.evict(slots)
        self.load_rows(slots, left)
        self.totals += self.stored_sums(slots)

    def column(self, topic: int) -> Floats:
        slots = np.arange(self.n_rows)
        listed = self.stored.elements(slots, np.full(len(slots), topic))
        return listed * np.float32(self.scales[topic])

    def take(self, order: Ints) -> None:
        self.stored = GrowingLists.over(self.stored.of_topics(order))
        self._take_by_topic(order)

    def top_slots(self, topics: Ints | None = None) -> Ints:
        return self._top_slots(TOP_WORDS, slice(None) if topics is None else topics)

    def cosines(self, other: Self, topics: Ints | None = None) -> Floats:
        own = self._unit_vectors()
        others = own if other is self else other._unit_vectors()
        own = own if topics is None else own[topics]
        return np.asarray((own @ others.T).toarray())

    def word_totals(self, slots: Ints, weights: Doubles | float = 1.0) -> Doubles:
        scaled = (weights * self.scales).astype(np.float32)
        return list_kernels.row_sums(self.stored.arrays, slots, scaled)

    def blend(
        self, slots: Ints, expected: ExpectedLists, rho: Doubles, weight: float, n_threads: int = 1
    ) -> None:
        self.scales *= 1 - rho
        if self.scales.min() < _PRUNE_BELOW:
            self.prune()
        self.add(slots, expected, rho * weight)

    def add(
        self, slots: Ints, expected: ExpectedLists, weights: Doubles | float, n_threads: int = 1
    ) -> None:
        gains = weights / self.scales
        self.totals += gains * expected.lists.column_sums(np.arange(len(slots)))
        thresholds = self._threshold() / self.scales
        self.stored.add(
            slots, expected.lists, gains.astype(np.float32), thresholds.astype(np.float32)
        )

    def prune(self) -> None:
        """Move the scales into the lists, and the counts that are too small into `spread`."""
        least_fraction = _LEAST_OF_WORD * coarseness(len(self.totals)) ** 2
        listed = self._rescale_and_prune(self.scales, self._threshold(), least_fraction)
        self.totals = np.maximum(self.scales * self.totals, listed)
        self.spread, self.scales = self.totals - listed, np.ones(len(listed))

    def _threshold(self) -> float:
        return _LEAST_OF_MEAN * float((self.scales * self.totals).sum()) / max(self.n_rows, 1)

    def _rescale_and_prune(
        self, scales: Floats | Doubles, least: float, least_fraction: float
    ) -> Doubles:
        limits = np.float32(least), np.float32(least_fraction)
        return list_update_kernels.rescale_and_prune(
            self.stored.arrays, self.n_rows, scales.astype(np.float32), *limits
        )

    def _top_slots(self, n: int, topics: Ints | slice) -> Ints:
        is_wanted = np.zeros(len(self.totals), bool)
        is_wanted[topics] = True
        top = list_kernels.top_rows(self.stored.arrays, self.n_rows, is_wanted, min(n, self.n_rows))
        return top[topics]

    def _elements(self, slots: Ints) -> Floats:
        topics = np.repeat(np.arange(len(slots)), slots.shape[1])
        return self.stored.elements(slots.ravel(), topics).reshape(slots.shape)

    def _unit_vectors(self) -> Any:
        """A SciPy (K, slots) matrix of each topic's top words, whose rows have length 1."""
        from scipy.sparse import csr_array

        top = self._top_slots(_COSINE_WORDS, slice(None))
        values = self._elements(top)
        values /= np.linalg.norm(values, axis=1, keepdims=True) + np.float32(1e-30)
        edges = np.arange(len(top) + 1) * top.shape[1]
        return csr_array((values.ravel(), top.ravel(), edges), (len(top), len(self.stored)))
