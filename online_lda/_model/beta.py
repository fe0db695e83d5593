"""A model's topics in their two forms: a dense table, or a floor for each topic plus lists.

Ten thousand topics of 100,000 words take 4 GB as a table. So code that reads a model asks a `Beta`
for the part that it needs, and leaves `table` to users.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # which loads `sparse` at its first use

from online_lda._arrays import Doubles, Floats, Ints, top_columns
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import WordWeights
from online_lda._ram import require_ram

BLANK_PROBABILITY = 1e-12  # of a forgotten column in every topic, so that it favours none
_BLOCK_SIZE = 2**20  # numbers that are worked on at a time, which bounds the work space


class Beta(ABC):
    """The probability of each of V words in each of K topics. Do not change what it returns."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """K and V."""

    @abstractmethod
    def table(self) -> Floats:
        """(K, V) all of it. Raises `SettingError` if that cannot fit in RAM."""

    @abstractmethod
    def row(self, topic: int) -> Floats:
        """(V,) one topic."""

    @abstractmethod
    def of_words(self, words: Ints) -> Floats:
        """(words, K) some columns, as the rows of a new array."""

    @abstractmethod
    def mixture(self, topics: Ints, weights: Floats) -> Floats:
        """(V,) the weighted sum of some topics."""

    @abstractmethod
    def for_scorer(self) -> tuple[Floats | WordWeights, list[int]]:
        """The topics in a form that `Scorer` takes, and the columns that it must ignore."""

    def top_columns(self, topic: int, n: int) -> Ints:
        """The columns of a topic's `n` most probable words. Ties go to the earlier column."""
        return top_columns(self.row(topic), n)

    def all_top_columns(self, n: int) -> Ints:
        """(K, up to n) `top_columns` of every topic."""
        return np.array([self.top_columns(topic, n) for topic in range(self.shape[0])])

    def products(self, columns: Ints, other: "Beta", other_columns: Ints) -> Doubles:
        """For each id that both have, the dot product of its two topics over the paired columns."""
        ids = range(min(self.shape[0], other.shape[0]))
        pairs = ((self.row(k)[columns], other.row(k)[other_columns]) for k in ids)
        return np.array([np.einsum("w,w", *pair) for pair in pairs], np.float64)

    def blocks(self, n_words: int) -> Iterator[slice]:
        """Split a range of words into parts that are small enough for `of_words`."""
        size = max(_BLOCK_SIZE // self.shape[0], 1)
        return (slice(first, first + size) for first in range(0, n_words, size))


@dataclass(frozen=True, eq=False)
class DenseBeta(Beta):
    probabilities: Floats  # (K, V)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probabilities), self.probabilities.shape[1]

    def table(self) -> Floats:
        return self.probabilities

    def row(self, topic: int) -> Floats:
        return np.asarray(self.probabilities[topic])

    def of_words(self, words: Ints) -> Floats:
        return self.probabilities.take(words, axis=1).T

    def mixture(self, topics: Ints, weights: Floats) -> Floats:
        mixed = np.zeros(self.shape[1], np.float32)
        for topic, weight in zip(topics, weights, strict=True):
            mixed += weight * self.probabilities[topic]
        return mixed

    def for_scorer(self) -> tuple[Floats, list[int]]:
        return self.probabilities, []


@dataclass(frozen=True, eq=False)
class ListedBeta(Beta):
    """beta[k, w] = floors[k] + scales[k] * (the value that w lists for k, or 0).

    The values are counts as the learner stores them, so a snapshot needs them only once.
    """

    floors: Floats  # (K,)
    scales: Floats  # (K,) 0 for a retired id
    lists: WordLists  # in the order of the words, and without gaps
    blank: Ints  # the forgotten columns, which list nothing and have `BLANK_PROBABILITY`

    def __reduce__(self) -> tuple[object, ...]:
        return ListedBeta, (self.floors, self.scales, self.lists, self.blank)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.floors), len(self.lists)

    def table(self) -> Floats:
        n_topics, n_words = self.shape
        what = f"{n_topics:,} topics of {n_words:,} words, as one dense table,"
        require_ram(4 * n_topics * n_words, what, "Use top_words, or infer for single words")
        table = np.empty(self.shape, np.float32)
        for topic in range(n_topics):
            table[topic] = self.row(topic)
        return table

    def row(self, topic: int) -> Floats:
        row = np.full(len(self.lists), self.floors[topic])
        columns, values = self._listed_in(topic)
        row[columns] += self.scales[topic] * values
        row[self.blank] = BLANK_PROBABILITY
        return row

    def of_words(self, words: Ints) -> Floats:
        rows = self.lists[words]
        rows *= self.scales
        rows += self.floors
        rows[np.isin(words, self.blank)] = BLANK_PROBABILITY
        return rows

    def mixture(self, topics: Ints, weights: Floats) -> Floats:
        by_id = np.zeros(len(self.floors), np.float32)
        by_id[topics] = weights
        mixed: Floats = self._by_word @ (by_id * self.scales)
        mixed += np.einsum("k,k", by_id, self.floors)
        mixed[self.blank] = BLANK_PROBABILITY * by_id.sum()
        return mixed

    def for_scorer(self) -> tuple[WordWeights, list[int]]:
        offsets = self.floors / np.where(self.scales > 0, self.scales, 1).astype(np.float64)
        return WordWeights.of(
            self.lists, offsets, self.scales.astype(np.float64)
        ), self.blank.tolist()

    def top_columns(self, topic: int, n: int) -> Ints:
        columns = self._listed_in(topic)[0]
        if len(columns) < n or not self.scales[topic]:  # words at the floor make up the number
            columns = np.union1d(columns, np.arange(min(n + len(self.blank), len(self.lists))))
        return columns[top_columns(self.row(topic)[columns], n)].astype(np.int64)

    def products(self, columns: Ints, other: Beta, other_columns: Ints) -> Doubles:
        if not isinstance(other, ListedBeta):
            return super().products(columns, other, other_columns)
        is_word = ~(np.isin(columns, self.blank) | np.isin(other_columns, other.blank))
        columns, other_columns = columns[is_word], other_columns[is_word]
        n_ids = min(len(self.floors), len(other.floors))
        total = np.zeros(n_ids)
        n_parts = len(self.lists.values) // _BLOCK_SIZE + 1
        for part in np.array_split(np.arange(len(columns)), n_parts):
            (a, floor_a), (b, floor_b) = (
                beta._above_floors(words[part], n_ids)
                for beta, words in ((self, columns), (other, other_columns))
            )
            total += a.multiply(b).sum(axis=0) + len(part) * floor_a * floor_b
            total += floor_b * a.sum(axis=0) + floor_a * b.sum(axis=0)
        return total

    def _above_floors(self, words: Ints, n_ids: int) -> "tuple[scipy.sparse.csr_array, Floats]":
        """(words, n_ids) what the words have beyond the floors, and (n_ids,) the floors."""
        rows = self._by_word[words]
        rows.data *= self.scales[rows.indices]
        return rows if n_ids == len(self.floors) else rows[:, :n_ids], self.floors[:n_ids]

    def _listed_in(self, topic: int) -> tuple[Ints, Floats]:
        """The columns that list a topic, in rising order, and their values."""
        by_topic = self._by_topic
        entries = slice(*by_topic.indptr[topic : topic + 2])
        return by_topic.indices[entries], by_topic.data[entries]

    @cached_property
    def _by_word(self) -> "scipy.sparse.csr_array":
        """(V, K) the values, which it shares with the lists."""
        lists = self.lists
        edges = np.append(0, lists.ends)
        # SciPy gives the topics the type of the edges.
        edges = edges.astype(np.int32 if edges[-1] < 2**31 else np.int64)
        return scipy.sparse.csr_array((lists.values, lists.topics, edges), lists.shape)

    @cached_property
    def _by_topic(self) -> "scipy.sparse.csc_array":
        return self._by_word.tocsc()
