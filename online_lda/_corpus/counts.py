"""Documents as a sparse matrix of word counts."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from online_lda._arrays import Doubles, Flags, Floats, Ints, Keys
from online_lda._kernels import sparse_kernels


class Counts(Struct, frozen=True):
    """A documents x words matrix in CSR form. An entry is one distinct word of one document.

    What a word's number means depends on the use: an index into a batch's words, a vocabulary slot
    ("by slot") or a word key ("by key").
    """

    starts: Ints  # (documents + 1,)
    rows: Ints  # (entries,) the number of each entry's word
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
        return float(self.counts.sum())

    def document_numbers(self) -> Ints:
        """(entries,) the document that each entry belongs to."""
        return np.repeat(np.arange(self.n_docs), np.diff(self.starts))

    def document_sums(self, values: Floats | Doubles | Flags) -> Doubles:
        """(documents,) the sum of `values`, (entries,), over each document."""
        sums, filled = np.zeros(self.n_docs), np.flatnonzero(np.diff(self.starts))
        sums[filled] = np.add.reduceat(values, self.starts[filled])
        return sums

    def word_sums(self, values: Floats, n_words: int) -> Doubles:
        """(words,) the sum of `values`, (entries,), over each word."""
        return np.bincount(self.rows, values, n_words).astype(np.float64, copy=False)

    def first(self, n_docs: int, n_entries: int) -> "Counts":
        """The first `n_docs` documents, or fewer: each must start in the first `n_entries`."""
        starts = self.starts[: min(n_docs, int(self.starts.searchsorted(n_entries))) + 1]
        return Counts(starts, self.rows[: starts[-1]], self.counts[: starts[-1]])

    def pieces(self, n_docs: int) -> Iterator["Counts"]:
        """The documents in order, `n_docs` at a time."""
        for first in range(0, self.n_docs, n_docs):
            starts = self.starts[first : first + n_docs + 1]
            own = slice(starts[0], starts[-1])
            yield Counts(starts - starts[0], self.rows[own], self.counts[own])

    def taken(self, documents: Ints) -> "Counts":
        """The documents with the given indices, in that order."""
        lengths = self.starts[documents + 1] - self.starts[documents]
        starts = np.concatenate(([0], np.cumsum(lengths)))
        entries = np.repeat(self.starts[documents] - starts[:-1], lengths) + np.arange(starts[-1])
        return Counts(starts, self.rows[entries], self.counts[entries])

    def selected(self, documents: Flags) -> "Counts":
        """The documents whose flag is set, without the empty ones."""
        kept = np.repeat(documents, np.diff(self.starts))
        return self.with_counts(self.counts * kept).without_empty()

    def with_counts(self, counts: Floats) -> "Counts":
        """The same entries with other `counts`. Entries whose count is zero are dropped."""
        kept = counts > 0
        starts = np.concatenate(([0], np.cumsum(kept)))[self.starts]
        return Counts(starts, self.rows[kept], counts[kept])

    def by_key(self, keys: Keys) -> "Counts":
        """The same documents, with `keys[word]` in place of each word's number."""
        return Counts(self.starts, keys.take(self.rows).astype(np.int64), self.counts)

    def known(self) -> "Counts":
        """The documents without unknown words (row -1). Documents left empty are dropped."""
        rows = np.append(np.arange(self.rows.max(initial=0) + 1), -1)
        return self.renumbered(rows).without_empty()

    def without_empty(self) -> "Counts":
        ends = self.starts[1:][self.starts[1:] > self.starts[:-1]]
        return Counts(np.concatenate(([0], ends)), self.rows, self.counts)

    def compacted(self) -> tuple[Ints, "Counts"]:
        """The distinct words that occur, and the documents renumbered to index that array."""
        words, rows = sparse_kernels.distinct(self.rows)
        return words, Counts(self.starts, rows, self.counts)

    def renumbered(self, new_rows: Ints) -> "Counts":
        """The documents with word w as `new_rows[w]`. Where that is negative, w is dropped."""
        return Counts(*sparse_kernels.renumber(self.starts, self.rows, self.counts, new_rows))


NO_DOCUMENTS = Counts.stacked([])
