"""The model's state: N, the expected count of each word in each topic.

`dense_counts.py` keeps N as a table, and `sparse_counts.py`, for many topics, as lists.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import WordWeights
from online_lda._settings import Settings


def counts_per_word(n_topics: int) -> float:
    """The mean row sum that N is scaled to. With less, eta swamps many of the topics."""
    return 20 + 0.2 * n_topics


@dataclass(slots=True)
class TopicCounts(ABC):
    """N, as `scales * stored`.

    Decay changes only the scales, so a step touches only the rows of its own words. The batch's
    `expected` counts that some methods take are in the form that the E-step gives for this `beta`.
    """

    stored: Floats | WordLists  # (slots, K)
    totals: Doubles  # (K,) the column sums of `stored`, plus `spread`
    scales: Doubles  # (K,)
    # The next two are (K,), and in the units of `stored`.
    start_weights: Doubles  # what is left of a dense table's random start
    spread: Doubles  # the counts that lists have left out. They are shared equally by all words.
    n_rows: int = 0  # rows in use. The others take no RAM until they are touched.

    @classmethod
    @abstractmethod
    def empty(cls, n_slots: int, n_topics: int) -> Self: ...

    @abstractmethod
    def copy(self, n_empty: int = 0) -> Self:
        """A copy, with `n_empty` more topics that have no counts."""

    @abstractmethod
    def of_slots(self, slots: Ints) -> Self:
        """A copy for the E-step that has only the rows `slots`, renumbered from 0."""

    @abstractmethod
    def rows(self, slots: Ints) -> Floats | WordLists:
        """A copy of some rows of `stored`."""

    @abstractmethod
    def load_rows(self, slots: Ints, rows: Floats | WordLists) -> None:
        """Fill empty rows of `stored`, from either form. The totals do not change."""

    @abstractmethod
    def stored_sums(self, slots: Ints) -> Doubles:
        """(K,) the column sums of some rows of `stored`."""

    @abstractmethod
    def admit(self, slots: Ints, words: Sequence[str], settings: Settings) -> None:
        """Start the empty rows of words that have entered the topics."""

    @abstractmethod
    def evict(self, slots: Ints) -> None:
        """Clear the rows of words that have left the topics."""

    @abstractmethod
    def replace(self, topics: Ints, slots: Ints, counts: Floats) -> None:
        """Clear the columns `topics`, and set their rows `slots` to `counts`, (slots, topics)."""

    @abstractmethod
    def shrink(self, slots: Ints, fractions: Doubles) -> None:
        """Reduce each row in `slots` by its element of `fractions`, in all topics."""

    @abstractmethod
    def column(self, topic: int) -> Floats:
        """(rows in use,) one topic's counts, with its scale applied."""

    @abstractmethod
    def take(self, order: Ints) -> None:
        """Topic k becomes what topic `order[k]` was. Topics that it does not list are lost."""

    @abstractmethod
    def top_slots(self, topics: Ints | None = None) -> Ints:
        """(topics, up to TOP_WORDS) the slots of the top words of `topics`, or of all topics."""

    @abstractmethod
    def cosines(self, other: Self, topics: Ints | None = None) -> Floats | Doubles:
        """(topics, K') the cosines of `topics`, or of all, with the other's, over top words."""

    @abstractmethod
    def word_totals(self, slots: Ints, weights: Doubles | float = 1.0) -> Doubles:
        """(slots,) the row sums of N, with each topic weighted."""

    @abstractmethod
    def blend(
        self, slots: Ints, expected: Any, rho: Doubles, weight: float, n_threads: int = 1
    ) -> None:
        """N <- (1 - rho) N + rho * weight * S, where S[slots] = expected.

        The NumPy version is `reference.global_step`.
        """

    @abstractmethod
    def add(self, slots: Ints, expected: Any, weights: Doubles | float, n_threads: int = 1) -> None:
        """N[slots] += weights * expected."""

    @abstractmethod
    def _elements(self, slots: Ints) -> Floats:
        """(K, n) `stored[slots[k], k]` for each topic k."""

    def emptied(self, n_topics: int | None = None) -> Self:
        """Empty counts in the same form, for as many words, and as many topics or `n_topics`."""
        return self.empty(len(self.stored), n_topics or len(self.totals))

    def set_rows(self, slots: Ints, counts: Floats) -> None:
        """N[slots] = counts, (slots, K)."""
        self.evict(slots)
        self.load_rows(slots, (counts / self.scales).astype(np.float32))
        self.totals += self.stored_sums(slots)

    def set_column(self, topic: int, counts: Floats) -> None:
        self.replace(np.array([topic]), np.arange(self.n_rows), counts[:, None])

    def fractions(self, slots: Ints) -> Doubles:
        """(K, n) the fraction of topic k's counts in each word of `slots[k]`. Slot -1 gives 0."""
        counts = self._elements(np.maximum(slots, 0)) * (slots >= 0)
        return np.asarray(counts / (self.totals[:, None] + 1e-30))

    def counts(self, slots: Ints) -> Floats:
        """(slots, K) the rows of N, with the scales applied."""
        return WordWeights.of(self.stored, 0, self.scales).rows(slots)

    def masses(self) -> Doubles:
        """(K,) the fraction of all counts that each topic holds."""
        mass = self.scales * self.totals + np.finfo(float).tiny
        return np.asarray(mass / mass.sum())

    def floors(self, eta: float, n_words: int) -> Doubles:
        """(K,) what each of the `n_words` has in lambda, beyond its row of N."""
        return eta + self.scales * self.spread / max(n_words, 1)

    def beta(self, eta: float, n_words: int) -> WordWeights:
        """Beta by slot: lambda / sum(lambda), where lambda = eta + N over `n_words` words."""
        factors = self.scales / self.lambda_sums(eta, n_words)
        return WordWeights.of(self.stored, self.floors(eta, n_words) / self.scales, factors)

    def lambda_sums(self, eta: float, n_words: int) -> Doubles:
        """(K,) the column sums of lambda = eta + N, over a vocabulary of `n_words`."""
        return eta * max(n_words, 1) + self.scales * self.totals

    def _with_table(self, stored: Any, n_rows: int, n_empty: int = 0) -> Self:
        """Counts with this table, copies of the other arrays, and `n_empty` more topics."""
        zeros = np.zeros(n_empty)
        return type(self)(
            stored,
            np.append(self.totals, zeros),
            np.append(self.scales, zeros + 1),
            np.append(self.start_weights, zeros),
            np.append(self.spread, zeros),
            n_rows,
        )

    def _take_by_topic(self, order: Ints) -> None:
        self.totals, self.scales = self.totals[order], self.scales[order]
        self.start_weights, self.spread = self.start_weights[order], self.spread[order]
