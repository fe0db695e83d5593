"""Gathers records into the next batch."""

import time
from dataclasses import dataclass, field

from online_lda._documents import Bag
from online_lda._progress import Progress
from online_lda_workers.streams import Record


@dataclass(slots=True)
class Pending:
    """What has been read and is not in the model yet. It enters all at once, or not at all."""

    bags: list[Bag] = field(default_factory=list)
    progress: Progress = field(default_factory=Progress)
    replayable: bool = True
    since: float = 0.0  # when the first document arrived

    def add(self, record: Record, bag: Bag | None) -> None:
        """No bag means that the record was rejected."""
        documents = self.progress.documents
        if bag is None:
            documents.rejected += 1
        elif not bag.counts:
            documents.empty += 1
        else:
            documents.learned += 1
            self.since = self.since if self.bags else time.monotonic()
            self.bags.append(bag)
        if record.after is None:
            self.replayable = False
        else:
            self.progress.positions[record.stream] = record.after
