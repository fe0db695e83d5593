"""Fetches spans of offsets, on a worker."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from kafka import TopicPartition
from kafka import errors as kafka_errors

from online_lda._internal.records import Record
from online_lda_workers.errors import UnreachableError
from online_lda_workers.io.kafka.spans import Span
from online_lda_workers.io.kafka.topic_logs import TopicLogs, stream_name
from online_lda_workers.io.source import POLL_SECONDS

_POLL_RECORDS = 512
_SILENCE_SECONDS = 15.0


@dataclass(slots=True)
class Fetch:
    """Raises `UnreachableError` rather than give a part of what is there."""

    logs: TopicLogs
    # What was not there, and how many offsets that was; None where the trainer will see it too.
    losses: list[tuple[str, int | None]] = field(default_factory=list)
    timestamps: dict[TopicPartition, float] = field(default_factory=dict)  # of the last records

    def records(self, spans: list[Span]) -> Iterator[list[Record]]:
        logs = self.logs
        with logs.cluster.errors("read"):
            logs.learn_topics()
            for span in spans:
                if span.identity == logs.identity(span.partition.topic):
                    yield from self._of_span(span)
                else:
                    self._lose(span, "are lost: the topic was made again", None)
            logs.consumer.assign([])  # or else it would go on fetching ahead
            # Had a topic been replaced meanwhile, these could be the new one's records.
            identities = [*map(logs.identity, logs.names)]
            logs.learn_topics()
            if identities != [*map(logs.identity, logs.names)]:
                raise UnreachableError(f"a topic of {logs.cluster} changed while it was read.")

    def _of_span(self, span: Span) -> Iterator[list[Record]]:
        consumer, (partition, _, at, stop) = self.logs.consumer, span
        consumer.assign([partition])
        consumer.seek(partition, at)
        stream, deadline = stream_name(partition), time.monotonic() + _SILENCE_SECONDS
        while at < stop:
            try:
                messages = self.logs.fetch(POLL_SECONDS, min(stop - at, _POLL_RECORDS))
            except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError):
                consumer.seek(partition, at := self._past_the_gap(span._replace(start=at)))
                continue
            if wanted := [m for m in messages.get(partition, ()) if m.offset < stop]:
                self.timestamps[partition] = wanted[-1].timestamp / 1000
                yield [Record(m.value, m.key, stream, m.offset, None, "/") for m in wanted]
            # This also steps over the offsets that transactions and compaction leave empty.
            if (position := consumer.position(partition, timeout_ms=0) or at) > at:
                at, deadline = position, time.monotonic() + _SILENCE_SECONDS
            elif time.monotonic() > deadline:
                at = self._past_the_gap(span._replace(start=at))

    def _past_the_gap(self, span: Span) -> int:
        logs, partition = self.logs, span.partition
        first = min(logs.offsets([partition], "earliest")[partition], span.stop)
        if first > span.start:
            self._lose(
                span._replace(stop=first), "were deleted before we read them", first - span.start
            )
            return first
        if logs.consumer.end_offsets([partition])[partition] <= span.start:
            self._lose(span, "are no longer in the log", None)
            return span.stop
        raise UnreachableError(f"{logs.cluster} does not send {stream_name(partition)}.")

    def _lose(self, span: Span, how: str, size: int | None) -> None:
        name = stream_name(span.partition)
        self.losses.append((f"offsets {span.start} to {span.stop - 1} of {name} {how}", size))
