"""Reads the sources of an archive once, as batches of word counts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from online_lda._internal.archives import Archive
from online_lda._internal.records import InputOptions, MessageParser, Progress
from online_lda._internal.settings import TextRules
from online_lda._internal.training import Batch
from online_lda_workers.io.kafka.read_options import Start
from online_lda_workers.io.outcomes import Reject
from online_lda_workers.io.reject_guard import RejectGuard
from online_lda_workers.io.source import InputPass, Source
from online_lda_workers.runtime import console
from online_lda_workers.train.parsed_documents import ParsedDocuments
from online_lda_workers.train.pending import PendingBatch


@dataclass(frozen=True, slots=True)
class ArchiveReader:
    """The names of an archive's sources, and the options with which to read them."""

    names: Sequence[str]
    parser: MessageParser
    input_options: InputOptions
    kafka_config: Path | None
    start: Start
    stops_on_rejects: bool

    def batches(
        self,
        sources: Sequence[Source],
        rules: TextRules,
        progress: Progress,
        on_reject: Callable[[Reject], None],
        show: console.ShowProgress,
    ) -> Iterator[Batch]:
        """Read every record once, in batches, and add the counts and positions to `progress`."""
        pending = PendingBatch(rules)
        guard = RejectGuard(sources, {}, self.stops_on_rejects)
        for source in sources:
            progress.positions.update(source.starting_points({}))
            source.begin(progress.positions, InputPass())
            while not source.finished:
                poll = source.poll()
                parsed = ParsedDocuments.of(poll.records, self.parser)
                for reject in parsed.outcomes.rejects:
                    on_reject(reject)
                guard.check(parsed.outcomes)
                pending.add(parsed, poll.position_after)
                pending.progress.positions.update(poll.reached)
                if pending.n_docs >= Archive.BATCH_DOCS or source.finished:
                    batch, batch_progress = pending.take()
                    progress.advance(batch_progress)
                    if batch:
                        yield batch
                show(lambda: f"{progress.documents.total:,} records read")
            guard.source_ended()
