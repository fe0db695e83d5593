"""A (words, K) table that is mostly zeros, as a short list of topics for each word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints, Lists, Topics
from online_lda._kernels import list_kernels, sparse_kernels


def topic_type(n_topics: int) -> type[np.integer]:
    """The type of the topic numbers in lists. Reading them from RAM takes most of a step's time."""
    return np.uint16 if n_topics <= 2**16 else np.uint32


@dataclass(slots=True)
class WordLists:
    """Word w has `values[e]` in topic `topics[e]`, for e in `starts[w]:ends[w]`, and else zero.

    A list's topics are in rising order. The lists may lie in any order, with gaps between them.
    """

    starts: Ints  # (words,)
    ends: Ints  # (words,)
    topics: Topics
    values: Floats
    n_topics: int

    @classmethod
    def empty(cls, n_words: int, n_topics: int, n_places: int = 0) -> "WordLists":
        """Empty lists, with `n_places` in their arrays for a kernel to fill."""
        starts, ends = np.zeros((2, n_words), np.int64)
        topics, values = np.empty(n_places, topic_type(n_topics)), np.empty(n_places, np.float32)
        return WordLists(starts, ends, topics, values, n_topics)

    @classmethod
    def with_room(cls, lengths: Ints, n_topics: int) -> "WordLists":
        """Empty lists that start far enough apart to take these `lengths`."""
        lists = cls.empty(len(lengths), n_topics, int(lengths.sum()) + 1)
        lists.starts[:] = lists.ends[:] = np.cumsum(lengths) - lengths
        return lists

    @classmethod
    def stacked(cls, parts: Sequence["WordLists"]) -> "WordLists":
        """The rows of all `parts`, one after another."""
        shifts = np.cumsum([0, *(len(part.values) for part in parts)])
        return WordLists(
            np.concatenate(
                [part.starts + shift for part, shift in zip(parts, shifts, strict=False)]
            ),
            np.concatenate([part.ends + shift for part, shift in zip(parts, shifts, strict=False)]),
            np.concatenate([part.topics for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].n_topics,
        )

    @classmethod
    def of_dense(cls, table: Floats, thresholds: Floats | float = 0.0) -> "WordLists":
        """List the elements of `table` that exceed their topic's threshold."""
        limits = np.empty(table.shape[1], np.float32)
        limits[:] = thresholds
        return cls.of_edges(*list_kernels.lists_of(table, limits), table.shape[1])

    @classmethod
    def of_edges(cls, edges: Ints, topics: Topics, values: Floats, n_topics: int) -> "WordLists":
        """Wrap a CSR matrix: word w's list is `edges[w]:edges[w + 1]`."""
        topics = topics.astype(topic_type(n_topics), copy=False)
        return WordLists(edges[:-1].copy(), edges[1:].copy(), topics, values, n_topics)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts), self.n_topics

    @property
    def arrays(self) -> Lists:
        return self.starts, self.ends, self.topics, self.values

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, words: Ints) -> Floats:
        """(words, K) some rows as a new plain array, as a dense table would give them."""
        return list_kernels.dense_rows(*self.arrays, words, self.n_topics)

    def elements(self, words: Ints, topics: Ints) -> Floats:
        """Each of the `words`' value in the topic that stands beside it in `topics`."""
        return list_kernels.elements(self.arrays, self.n_topics, words, topics)

    def packed(self, words: Ints) -> tuple[Ints, Topics, Floats]:
        """Copies of some rows as a CSR matrix: its edges, topics and values."""
        return list_kernels.packed_rows(*self.arrays, words)

    def of_words(self, words: Ints) -> "WordLists":
        """A copy that has only the rows `words`, renumbered from 0."""
        return WordLists.of_edges(*self.packed(words), self.n_topics)

    def of_topics(self, order: Ints) -> "WordLists":
        """A copy whose topic k is topic `order[k]` of these lists."""
        from scipy.sparse import csr_array

        edges, topics, values = self.packed(np.arange(len(self)))
        taken = csr_array((values, topics, edges), self.shape)[:, order].sorted_indices()
        edges = taken.indptr.astype(np.int64)
        return WordLists.of_edges(edges, taken.indices, taken.data, len(order))

    def widened(self, numbers: Ints, n_topics: int) -> "WordLists":
        """These lists among `n_topics`, where topic k has the rising number `numbers[k]`.

        They must have no gaps. The result shares their values.
        """
        topics = numbers.astype(topic_type(n_topics))[self.topics]
        return WordLists(self.starts, self.ends, topics, self.values, n_topics)

    def summed(self, groups: Ints, n_groups: int) -> "WordLists":
        """Lists whose row g is the sum of the rows whose element of `groups` is g."""
        n = len(self)
        edges, members, _ = sparse_kernels.group_by_word(
            np.arange(n + 1), groups, np.zeros(n, np.float32), n_groups
        )
        sums = WordLists.empty(n_groups, self.n_topics, int((self.ends - self.starts).sum()))
        list_kernels.summed_rows(self.arrays, edges, members, self.n_topics, sums.arrays)
        used = sums.ends.max(initial=0)
        sums.topics, sums.values = sums.topics[:used], sums.values[:used]
        return sums

    def column_sums(self, words: Ints) -> Doubles:
        """(K,) the sum of some rows."""
        return list_kernels.column_sums(self.arrays, words, self.n_topics)

    def word_numbers(self) -> Ints:
        """The row of each value, if the lists are in order and have no gaps."""
        return np.repeat(np.arange(len(self)), self.ends - self.starts)
