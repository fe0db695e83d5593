"""Gathers records into the next batch."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence

from online_lda._batches import Batch, Batcher
from online_lda._documents import Checked, check_document
from online_lda._errors import InputError
from online_lda._input.messages import Decoder
from online_lda._progress import Progress
from online_lda_workers.dead_letters import reject
from online_lda_workers.streams import Record, Sifting


def sift(
    records: Sequence[Record], decoder: Decoder, with_payload: bool
) -> tuple[list[Checked], Sifting]:
    """The documents of the records that are not rejected."""
    documents, streams, rejects = [], [], []
    for record in records:
        try:
            documents.append(document := check_document(record.decoded(decoder).document))
        except InputError as error:
            rejects.append(reject(record, error, with_payload))
        else:
            if document:
                streams.append(record.stream)
    return documents, Sifting(Counter(streams), rejects)


class Pending:
    """What has been read and is not in the model yet. It enters all at once, or not at all."""

    def __init__(self, stop_words: Iterable[str]) -> None:
        self._batcher = Batcher(stop_words)
        self.progress = Progress()
        self.replayable = True
        self.since = 0.0  # when the first document arrived

    @property
    def n_docs(self) -> int:
        return self._batcher.n_docs

    def add(self, records: Sequence[Record], documents: Sequence[Checked]) -> None:
        """`documents` are those of the records that were not rejected."""
        self.since = self.since if self.n_docs else time.monotonic()
        n_filled, tally = self._batcher.add(documents), self.progress.documents
        tally.learned += n_filled
        tally.empty += len(documents) - n_filled
        tally.rejected += len(records) - len(documents)
        for stream, after in {record.stream: record.after for record in records}.items():
            if after is None:
                self.replayable = False
            else:
                self.progress.positions[stream] = after

    def take(self) -> tuple[Batch | None, Progress]:
        progress, self.progress, self.replayable = self.progress, Progress(), True
        return self._batcher.take() if self.n_docs else None, progress
