"""The arrays that pass between the model, the E-step and the global step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference import global_kernels, threads
from online_lda._inference.simd import LANES

_WORDS_PER_TASK = 1024  # fixed, so that sums over tasks do not depend on the thread count


class Counts(Struct, frozen=True):
    """A documents x words matrix in CSR form."""

    starts: Ints  # (documents + 1,)
    rows: Ints  # (entries,) each entry's word, as a row of the table that goes with the batch
    counts: Floats  # (entries,)

    @classmethod
    def stacked(cls, parts: Sequence["Counts"]) -> "Counts":
        if len(parts) == 1:
            return parts[0]
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]))
        rows = np.concatenate([np.zeros(0, np.int64), *(part.rows for part in parts)])
        counts = np.concatenate([np.zeros(0, np.float32), *(part.counts for part in parts)])
        return cls(starts, rows, counts)

    @property
    def n_docs(self) -> int:
        return len(self.starts) - 1

    @property
    def n_tokens(self) -> float:
        return float(self.counts.sum(dtype=np.float64))

    def document_numbers(self) -> Ints:
        """(entries,) the document that each belongs to."""
        return np.repeat(np.arange(self.n_docs), np.diff(self.starts))

    def with_counts(self, counts: Floats) -> "Counts":
        """Other counts for the same entries, without those that are now zero."""
        kept = counts > 0
        starts = np.concatenate(([0], np.cumsum(kept)))[self.starts]
        return Counts(starts, self.rows[kept], counts[kept])

    def without_empty(self) -> "Counts":
        ends = self.starts[1:][self.starts[1:] > self.starts[:-1]]
        return Counts(np.concatenate(([0], ends)), self.rows, self.counts)

    def compacted(self) -> tuple[Ints, "Counts"]:
        """The words that occur, and the batch with each word numbered by its place among them."""
        words, rows = global_kernels.distinct(self.rows)
        return words, Counts(self.starts, rows, self.counts)

    def renumbered(self, new_rows: Ints) -> "Counts":
        """Word w becomes word `new_rows[w]`, or leaves if that is negative."""
        return Counts(*global_kernels.renumber(self.starts, self.rows, self.counts, new_rows))


class WordWeights(NamedTuple):
    """b = (table + offset) * factors. In this form the kernels read beta straight from N."""

    table: Floats  # (words, K)
    offset: np.float32
    factors: Floats  # (K,) and then zeros, up to whole vectors

    @classmethod
    def of(
        cls, table: Floats, offset: float = 0.0, factors: Doubles | float = 1.0
    ) -> "WordWeights":
        return cls(table, np.float32(offset), padded(factors, table.shape[1], 0))

    def rows(self, words: Ints) -> Floats:
        """(U, K) b itself."""
        b = self.table[words]
        b += self.offset
        b *= self.factors[: b.shape[1]]
        return b


class ExpectedCounts(Struct, frozen=True):
    """S, the expected count of each of a batch's words in each topic, as a product.

    S[u] = b[words[u]] * the sum of ratios[e] * weights[owners[e]] over e in starts[u]:starts[u+1].
    The global step works each row out as it adds it, which saves writing and reading U x K
    numbers. Since b is a view of the model, this holds only until the model changes.
    """

    b: WordWeights
    words: Ints  # (U,) rows of b
    starts: Ints  # (U + 1,)
    owners: Ints  # (entries,)
    ratios: Floats  # (entries,)
    weights: Floats  # (owners, K in whole vectors)

    @classmethod
    def of(cls, dense: Floats) -> "ExpectedCounts":
        """From S itself, (U, K)."""
        b, n = WordWeights.of(dense), len(dense)
        ones = np.ones(n, np.float32)
        return cls(b, np.arange(n), np.arange(n + 1), np.zeros(n, np.int64), ones, b.factors[None])

    def dense(self, n_threads: int = 1) -> Floats:
        """(U, K) S itself."""
        out = np.zeros((len(self.words), self.b.table.shape[1]), np.float32)
        self.add_to(out, np.arange(len(out)), 1.0, n_threads)
        return out

    def add_to(self, out: Floats, rows: Ints, gain: float, n_threads: int) -> Doubles:
        """out[rows] += gain * S. Returns what each column gained."""
        gained = np.zeros((-(-len(rows) // _WORDS_PER_TASK), len(self.b.factors)), np.float32)
        arrays = *self.b, self.words, self.starts, self.owners, self.ratios, self.weights

        def add(tasks: slice) -> None:
            span = tasks.start * _WORDS_PER_TASK, _WORDS_PER_TASK
            global_kernels.add_expected(*arrays, np.float32(gain), out, rows, *span, gained[tasks])

        threads.share(add, len(gained), n_threads)
        return np.asarray(gained.sum(axis=0, dtype=np.float64)[: out.shape[1]])


def padded(values: Floats | Doubles | float, size: int, fill: float) -> Floats:
    """`size` values, and then `fill` up to whole vectors."""
    out = np.empty(-(-size // LANES) * LANES, np.float32)
    out[:size], out[size:] = values, fill
    return out
