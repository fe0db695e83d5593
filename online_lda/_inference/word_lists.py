"""A (words, K) table that is mostly zeros, as a short list of topics for each word."""

from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Floats, Ints, Topics
from online_lda._kernels import list_kernels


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
    def of_dense(cls, table: Floats, thresholds: Floats | float = 0.0) -> "WordLists":
        """List the elements of `table` that exceed their topic's threshold."""
        limits = np.empty(table.shape[1], np.float32)
        limits[:] = thresholds
        return cls.of_edges(*list_kernels.lists_of(table, limits), table.shape[1])

    @classmethod
    def of_edges(cls, edges: Ints, topics: Topics, values: Floats, n_topics: int) -> "WordLists":
        """Wrap a CSR matrix: word w's list is `edges[w]:edges[w + 1]`."""
        return cls(edges[:-1].copy(), edges[1:].copy(), topics, values, n_topics)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts), self.n_topics

    @property
    def arrays(self) -> tuple[Ints, Ints, Topics, Floats]:
        """The four arguments by which kernels take the lists."""
        return self.starts, self.ends, self.topics, self.values

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, words: Ints) -> Floats:
        """(words, K) some rows as a new plain array, as a dense table would give them."""
        return list_kernels.dense_rows(*self.arrays, words, self.n_topics)

    def packed(self, words: Ints) -> tuple[Ints, Topics, Floats]:
        """Copies of some rows as a CSR matrix: its edges, topics and values."""
        return list_kernels.packed_rows(*self.arrays, words)

    def of_words(self, words: Ints) -> "WordLists":
        """A copy that has only the rows `words`, renumbered from 0."""
        return WordLists.of_edges(*self.packed(words), self.n_topics)
