"""The arrays that pass between the model, the E-step and the global step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference.word_lists import WordLists
from online_lda._kernels import global_step_kernels, threads
from online_lda._kernels.e_step_kernels import aligned_rows
from online_lda._kernels.simd import LANES

_WORDS_PER_TASK = 1024  # fixed, so that sums over tasks do not depend on the thread count


class WordWeights(NamedTuple):
    """b, the weight of each word in each topic, as (table + offsets) * factors.

    In this form the kernels read beta straight from N, without a normalised copy.
    """

    table: Floats | WordLists  # (words, K)
    offsets: Floats  # (K,) padded with zeros to whole SIMD vectors
    factors: Floats  # likewise

    @classmethod
    def of(
        cls,
        table: Floats | WordLists,
        offsets: Doubles | float = 0.0,
        factors: Doubles | float = 1.0,
    ) -> "WordWeights":
        return cls(table, padded(offsets, table.shape[1], 0), padded(factors, table.shape[1], 0))

    def rows(self, words: Ints) -> Floats:
        """(U, K) the rows of b for `words`, as a plain array."""
        b = self.table[words]
        b += self.offsets[: b.shape[1]]
        b *= self.factors[: b.shape[1]]
        return b

    @property
    def dense(self) -> tuple[Floats, Floats, Floats]:
        """The three arrays, for a kernel that reads only a dense table."""
        assert not isinstance(self.table, WordLists)
        return self.table, self.offsets, self.factors


class ExpectedCounts(Struct, frozen=True):
    """S, the expected count of each of a batch's words in each topic, in factored form.

    S[u] = b[words[u]] * the sum of ratios[e] * weights[owners[e]] over e in starts[u]:starts[u+1].
    The global step works each row out as it adds it, which saves writing and reading U x K
    numbers. Since b is a view of the model, this holds only until the model changes.
    """

    b: WordWeights
    words: Ints  # (U,) rows of b
    starts: Ints  # (U + 1,)
    owners: Ints  # (entries,)
    ratios: Floats  # (entries,)
    weights: Floats  # (owners, K padded to whole SIMD vectors)

    @classmethod
    def of(cls, dense: Floats) -> "ExpectedCounts":
        """Wrap S given as a plain (U, K) array."""
        b, n = WordWeights.of(dense), len(dense)
        ones = np.ones(n, np.float32)
        return cls(b, np.arange(n), np.arange(n + 1), np.zeros(n, np.int64), ones, b.factors[None])

    @classmethod
    def total(cls, parts: Sequence["ExpectedCounts"], rows: Ints, n_rows: int) -> "ExpectedCounts":
        """Sum the `parts`, whose words, one part after another, belong in the `rows`."""
        dense = np.zeros((n_rows, parts[0].b.table.shape[1]), np.float32)
        edges = np.cumsum([len(part.words) for part in parts[:-1]], dtype=np.int64)
        for part, own in zip(parts, np.split(rows, edges), strict=True):
            part.add_to(dense, own, 1.0, 1)
        return cls.of(dense)

    def dense(self, n_threads: int = 1) -> Floats:
        """(U, K) S as a plain array."""
        out = np.zeros((len(self.words), self.b.table.shape[1]), np.float32)
        self.add_to(out, np.arange(len(out)), 1.0, n_threads)
        return out

    def add_to(self, out: Floats, rows: Ints, gains: Doubles | float, n_threads: int) -> Doubles:
        """out[rows] += gains * S. Returns the column sums of what was added."""
        n_tasks = -(-len(rows) // _WORDS_PER_TASK)
        sums = aligned_rows(2 * n_tasks, len(self.b.factors))
        sums = sums.reshape(2, n_tasks, len(self.b.factors))
        sums[:] = 0  # sums[0] collects each task's column sums, and sums[1] is its work space
        arrays = *self.b.dense, self.words, self.starts, self.owners, self.ratios, self.weights
        target = padded(gains, out.shape[1], 0), out, rows

        def add(tasks: slice) -> None:
            span = tasks.start * _WORDS_PER_TASK, _WORDS_PER_TASK
            global_step_kernels.add_expected(*arrays, *target, *span, *sums[:, tasks])

        n_threads = threads.useful_threads(n_threads, len(self.owners), out.shape[1])
        threads.run_in_parallel(add, n_tasks, n_threads)
        return np.asarray(sums[0].sum(axis=0, dtype=np.float64)[: out.shape[1]])


def padded(values: Floats | Doubles | float, size: int, fill: float) -> Floats:
    """An aligned array of `size` values, padded with `fill` to whole SIMD vectors."""
    out: Floats = aligned_rows(1, -(-size // LANES) * LANES)[0]
    out[:size], out[size:] = values, fill
    return out
