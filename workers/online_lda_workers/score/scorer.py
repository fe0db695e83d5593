"""The scorer's loop: read, score, deliver, and only then acknowledge."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from online_lda._internal.models import LoadedSnapshot, score_records
from online_lda._internal.records import MessageParser, Record
from online_lda_workers.io.outcomes import Outcomes
from online_lda_workers.io.reject_guard import RejectGuard
from online_lda_workers.io.source import Source
from online_lda_workers.runtime.console import ShowProgress
from online_lda_workers.score.metrics import ScorerMetrics
from online_lda_workers.score.sinks.base import ResultSink

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Scorer:
    current: Callable[[], LoadedSnapshot]
    parser: MessageParser
    min_weight: float
    sink: ResultSink
    guard: RejectGuard
    metrics: ScorerMetrics
    counts: Counter[str] = field(default_factory=Counter)  # by status
    _snapshot: int | None = None

    def consume(self, source: Source, show: ShowProgress, should_stop: Callable[[], bool]) -> None:
        stopping = False
        while not (source.finished or stopping):
            stopping = should_stop()  # a pipe gets one more poll, for what it has read ahead
            self._deliver(source.poll().records)
            if source.needs_acknowledgement:
                self.sink.confirm()
                source.acknowledge()
            self.metrics.kafka.polled(source.reachable, source.lag())
            show(lambda: f"{self.counts.total():,} records scored")
        self.sink.confirm()
        if source.finished:
            self.guard.source_ended()

    def _deliver(self, records: Sequence[Record]) -> None:
        snapshot, model = self.current()
        if model.snapshot != self._snapshot:
            log.info("scoring with snapshot %d", model.snapshot)
            self._snapshot = model.snapshot
            self.metrics.using(snapshot.header)
        if not records:
            return
        with self.metrics.scoring():
            parsed = [self.parser.parse(record) for record in records]
            found = score_records(model, parsed, self.min_weight)
        self.guard.note(Outcomes.of(parsed))
        for record, result in zip(records, found, strict=True):
            self.sink.write(result, record.key)
        statuses = Counter[str](result.status for result in found)
        self.counts.update(statuses)
        self.metrics.scored(statuses)
