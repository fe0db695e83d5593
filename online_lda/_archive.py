"""A fixed corpus, held in memory as counts."""

from collections.abc import Iterable
from itertools import islice

from online_lda._batches import Batch, Batcher
from online_lda._documents import Document, accepted
from online_lda._inference.counts import Counts
from online_lda._memory import require_memory
from online_lda._text.words import WordTable

BATCH_DOCS = 1024  # to analyse at a time
_BYTES_PER_ENTRY = 56  # a word and its count, in the four copies that exist at the most, and a key


class Archive:
    def __init__(self) -> None:
        self._table, self._parts = WordTable(), list[Counts]()
        self._n_entries = self._n_from_text = self.n_docs = 0

    def add(self, batch: Batch) -> None:
        self._parts.append(batch.counts.renumbered(self._table.add(batch.words)))
        self._n_entries += len(batch.counts.rows)
        self._n_from_text += batch.from_text * batch.counts.n_docs
        self.n_docs += batch.counts.n_docs
        require_memory(
            _BYTES_PER_ENTRY * self._n_entries + self._table.n_bytes,
            f"the first {self.n_docs:,} documents",
            "Learn them as a stream, with train or OnlineLDA",
        )

    def read(
        self, docs: Iterable[Document], stop_words: Iterable[str], rejected: dict[int, str]
    ) -> int:
        """Returns how many were empty."""
        batcher, documents, n_empty = Batcher(stop_words), accepted(docs, rejected), 0
        while part := list(islice(documents, BATCH_DOCS)):
            n_empty += len(part) - batcher.add(part)
            if batcher.n_docs:
                self.add(batcher.take())
        return n_empty

    def take(self) -> Batch:
        """All that it holds."""
        parts, self._parts = self._parts, []
        return Batch(self._table.words, Counts.stacked(parts), 2 * self._n_from_text > self.n_docs)
