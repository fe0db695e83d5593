"""Fetches given spans of offsets from Kafka, on a worker."""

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
_SILENCE_SECONDS = 15.0  # without progress, before checking whether the records still exist


@dataclass(slots=True)
class Fetch:
    """Fetches one shard's records, and notes which of its offsets no longer exist."""

    logs: TopicLogs
    # Each loss has a description and a number of offsets. The number is None if the trainer's own
    # source will also find the gap, and count it.
    losses: list[tuple[str, int | None]] = field(default_factory=list)
    timestamps: dict[TopicPartition, float] = field(default_factory=dict)  # of the last record read

    def records(self, spans: list[Span]) -> Iterator[list[Record]]:
        """Yield the spans' records. Raises `UnreachableError` rather than miss any that exist."""
        logs = self.logs
        with logs.cluster.errors("read"):
            logs.refresh_metadata()
            for span in spans:
                if span.identity == logs.identity(span.partition.topic):
                    yield from self._fetch_span(span)
                else:
                    self._record_loss(span, "are lost: the topic was recreated", None)
            logs.consumer.assign([])  # otherwise it keeps fetching ahead
            # If a topic was recreated during the fetch, the records may be from the new one.
            identities = [*map(logs.identity, logs.names)]
            logs.refresh_metadata()
            if identities != [*map(logs.identity, logs.names)]:
                raise UnreachableError(f"a topic of {logs.cluster} changed while it was read.")

    def _fetch_span(self, span: Span) -> Iterator[list[Record]]:
        consumer = self.logs.consumer
        partition, _, offset, stop = span
        consumer.assign([partition])
        consumer.seek(partition, offset)
        stream = stream_name(partition)
        deadline = time.monotonic() + _SILENCE_SECONDS
        while offset < stop:
            try:
                messages = self.logs.fetch(POLL_SECONDS, min(stop - offset, _POLL_RECORDS))
            except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError):
                offset = self._skip_gap(span._replace(start=offset))
                consumer.seek(partition, offset)
                continue
            if wanted := [m for m in messages.get(partition, ()) if m.offset < stop]:
                self.timestamps[partition] = wanted[-1].timestamp / 1000
                yield [Record(m.value, m.key, stream, m.offset, None, "/") for m in wanted]
            # This also steps over the offsets that transactions and compaction leave empty.
            if (position := consumer.position(partition, timeout_ms=0) or offset) > offset:
                offset, deadline = position, time.monotonic() + _SILENCE_SECONDS
            elif time.monotonic() > deadline:
                offset = self._skip_gap(span._replace(start=offset))

    def _skip_gap(self, span: Span) -> int:
        """Record the offsets that are missing at the span's start, and return the next to read."""
        logs, partition = self.logs, span.partition
        first = min(logs.offsets([partition], "earliest")[partition], span.stop)
        if first > span.start:
            self._record_loss(
                span._replace(stop=first), "were deleted before they were read", first - span.start
            )
            return first
        if logs.consumer.end_offsets([partition])[partition] <= span.start:
            self._record_loss(span, "are no longer in the log", None)
            return span.stop
        raise UnreachableError(f"{logs.cluster} sends no records of {stream_name(partition)}.")

    def _record_loss(self, span: Span, cause: str, size: int | None) -> None:
        name = stream_name(span.partition)
        self.losses.append((f"offsets {span.start} to {span.stop - 1} of {name} {cause}", size))
