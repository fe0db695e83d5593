"""The scorer's loop: read, score, deliver, and only then acknowledge."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from online_lda._input.messages import Decoder
from online_lda._reader import Loaded
from online_lda_workers.console import ShowProgress
from online_lda_workers.metrics.scorer import ScorerMetrics
from online_lda_workers.outputs import Form
from online_lda_workers.rejects import RejectGuard
from online_lda_workers.results import Result, decoded, note_outcomes, results
from online_lda_workers.streams import Record, Sink, Source

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Scorer:
    current: Callable[[], Loaded]
    decoder: Decoder
    min_weight: float
    form: Form
    sink: Sink
    guard: RejectGuard
    metrics: ScorerMetrics
    counts: Counter[str] = field(default_factory=Counter)  # by status
    _snapshot: int | None = None

    def consume(self, source: Source, show: ShowProgress, should_stop: Callable[[], bool]) -> None:
        stopping = False
        while not (source.finished or stopping):
            stopping = should_stop()  # a pipe gets one more poll, for what it has read ahead
            self._deliver(source.poll().records)
            if source.awaits_receipt:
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
            batch = [decoded(record, self.decoder) for record in records]
            found = results(model, batch, self.min_weight)
        note_outcomes(self.guard, batch)
        for record, result in zip(records, found, strict=True):
            self.sink.send_or(
                self.form.encode(result), record.key, partial(self._shortened, result)
            )
        statuses = Counter[str](result.status for result in found)
        self.counts.update(statuses)
        self.metrics.scored(statuses)

    def _shortened(self, result: Result) -> bytes:
        """Without its id and its kept fields, which are what can be large."""
        reason = "its result is too large for the topic"
        short = replace(result, id=result.source, status="rejected", topics=[], fields=None)
        return self.form.encode(replace(short, error=reason))
