"""A fixed corpus, held in memory as counts."""

from collections.abc import Iterable, Iterator
from itertools import islice

from online_lda._corpus.batches import Batch, Batcher
from online_lda._corpus.counts import Counts
from online_lda._input.documents import Document
from online_lda._input.iterables import valid_documents
from online_lda._input.progress import DocumentCounts
from online_lda._ram import require_memory
from online_lda._text.words import WordTable

_BYTES_PER_ENTRY = 56  # a word and its count, in the four copies that exist at the most, and a key


class Archive:
    BATCH_DOCS = 1024  # documents to analyse at a time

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
        tally = DocumentCounts()
        for batch in read_batches(docs, stop_words, rejected, tally):
            self.add(batch)
        return tally.empty

    def take(self) -> Batch:
        """All that it holds."""
        parts, self._parts = self._parts, []
        return Batch(self._table.words, Counts.stacked(parts), 2 * self._n_from_text > self.n_docs)


def read_batches(
    docs: Iterable[Document],
    stop_words: Iterable[str],
    rejected: dict[int, str],
    tally: DocumentCounts,
) -> Iterator[Batch]:
    """Analyses `docs`. Bad ones are noted in `rejected`, and empty ones are counted in `tally`."""
    batcher, documents = Batcher(stop_words), valid_documents(docs, rejected)
    while part := list(islice(documents, Archive.BATCH_DOCS)):
        tally.empty += len(part) - batcher.add(part)
        if batcher.n_docs:
            yield batcher.take()
