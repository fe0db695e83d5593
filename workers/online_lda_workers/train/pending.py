"""Gathers parsed records into the next minibatch."""

import time

from online_lda._internal.records import Progress
from online_lda._internal.settings import TextRules
from online_lda._internal.training import Batch, Batcher
from online_lda_workers.io.source import PositionAfter
from online_lda_workers.train.parsed_documents import ParsedDocuments


class PendingBatch:
    """The documents, counts and positions that have been read but not yet learned.

    They enter the learner together, so that a snapshot never has one without the others.
    """

    def __init__(self, rules: TextRules) -> None:
        self._batcher = Batcher(rules)
        self.progress = Progress()
        self.replayable = True  # False if a record came from a pipe
        self.since = 0.0  # when the first document arrived

    @property
    def n_docs(self) -> int:
        return self._batcher.n_docs

    def room(self, size: int) -> int:
        """How many records to add next, for a minibatch of this size."""
        return self._batcher.room(size)

    def add(self, parsed: ParsedDocuments, position_after: PositionAfter = lambda _: None) -> None:
        if not self.n_docs:
            self.since = time.monotonic()
        n_with_words = self._batcher.add(parsed.documents)
        counts = self.progress.documents
        counts.learned += n_with_words
        counts.empty += len(parsed.documents) - n_with_words
        counts.filtered += sum(parsed.outcomes.filtered.values())
        counts.rejected += len(parsed.outcomes.rejects)
        for stream, record in parsed.last_records.items():
            if (after := position_after(record)) is None:
                self.replayable = False
            else:
                self.progress.positions[stream] = after

    def take(self) -> tuple[Batch | None, Progress]:
        """Remove and return the minibatch, or None if it is empty, and the progress it covers."""
        progress, self.progress = self.progress, Progress()
        self.replayable = True
        batch = self._batcher.take() if self.n_docs else None
        progress.passages = batch.counts.n_docs if batch and batch.n_split else 0
        return batch, progress
