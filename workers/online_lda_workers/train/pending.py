"""Gathers records into the next batch."""

import time
from collections.abc import Iterable, Sequence

from online_lda._internal.records import ParsedRecord, Progress
from online_lda._internal.training import Batch, Batcher


class PendingBatch:
    """What has been read and is not in the model yet. It enters all at once, or not at all."""

    def __init__(self, stop_words: Iterable[str]) -> None:
        self._batcher = Batcher(stop_words)
        self.progress = Progress()
        self.replayable = True
        self.since = 0.0  # when the first document arrived

    @property
    def n_docs(self) -> int:
        return self._batcher.n_docs

    def add(self, parsed: Sequence[ParsedRecord]) -> None:
        documents = [item.document for item in parsed if not item.error]
        self.since = self.since if self.n_docs else time.monotonic()
        n_filled, tally = self._batcher.add(documents), self.progress.documents
        tally.learned += n_filled
        tally.empty += len(documents) - n_filled
        tally.rejected += len(parsed) - len(documents)
        for stream, after in {item.record.stream: item.record.after for item in parsed}.items():
            if after is None:
                self.replayable = False
            else:
                self.progress.positions[stream] = after

    def take(self) -> tuple[Batch | None, Progress]:
        progress, self.progress, self.replayable = self.progress, Progress(), True
        return self._batcher.take() if self.n_docs else None, progress
