"""Fetches given spans of offsets from Kafka, on a worker."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from kafka import TopicPartition
from kafka import errors as kafka_errors

from online_lda._internal.records import Record
from online_lda_workers.errors import UnreachableError
from online_lda_workers.io.kafka import workarounds
from online_lda_workers.io.kafka.metadata import NO_EPOCH, describe_topics
from online_lda_workers.io.kafka.spans import Span
from online_lda_workers.io.kafka.topic_logs import TopicLogs, stream_name
from online_lda_workers.io.source import POLL_SECONDS

_POLL_RECORDS = 512
_CHECK_SECONDS = 2.0  # without progress, before checking whether the records still exist
_SILENCE_SECONDS = 15.0  # without progress, before giving up though they do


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
            identities = self._identities(spans)
            for span in spans:
                if span.partition.topic not in identities:
                    raise UnreachableError(f"topic {span.partition.topic} does not exist.")
                if span.identity == identities[span.partition.topic]:
                    yield from self._fetch_span(span)
                else:
                    self._record_loss(span, "are lost: the topic was recreated", None)
            logs.consumer.assign([])  # otherwise it keeps fetching ahead
            # If a topic was recreated during the fetch, the records may be from the new one.
            if identities != self._identities(spans):
                raise UnreachableError(f"a topic of {logs.cluster} changed while it was read.")

    def _identities(self, spans: list[Span]) -> dict[str, str]:
        topics = describe_topics(self.logs.admin, {span.partition.topic for span in spans})
        return {name: topic.id for name, topic in topics.items()}

    def _fetch_span(self, span: Span) -> Iterator[list[Record]]:
        consumer, partition = self.logs.consumer, span.partition
        offset, stop, stream = span.start, span.stop, stream_name(span.partition)
        consumer.assign([partition])
        consumer.seek(partition, offset)
        moved_at = checked_at = time.monotonic()
        while offset < stop:
            try:
                fetched = self.logs.fetch(POLL_SECONDS, min(stop - offset, _POLL_RECORDS))
            except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError):
                fetched, checked_at = {}, 0.0
            if wanted := [r for r in fetched.get(partition, ()) if r.number < stop]:
                if NO_EPOCH < span.epoch < wanted[-1].epoch:
                    self._record_loss(span._replace(start=offset), "have been replaced", None)
                    return
                self.timestamps[partition] = (wanted[-1].timestamp or 0) / 1000
                yield wanted
            # This also steps over the offsets that transactions and compaction leave empty.
            if (reached := workarounds.positions(consumer)[partition].offset) > offset:
                offset = reached
                moved_at = checked_at = time.monotonic()
            elif time.monotonic() - moved_at > _SILENCE_SECONDS:
                raise UnreachableError(f"{self.logs.cluster} sends no records of {stream}.")
            elif time.monotonic() - checked_at > _CHECK_SECONDS:
                offset, checked_at = self._skip_gap(span._replace(start=offset)), time.monotonic()
                consumer.seek(partition, offset)

    def _skip_gap(self, span: Span) -> int:
        """Record any offsets that are missing at the span's start, and return the next to read."""
        logs, partition = self.logs, span.partition
        logs.update()
        if (first := logs.offsets([partition], "earliest").get(partition)) is None:
            raise UnreachableError(f"{stream_name(partition)} has no leader that answers.")
        if (first := min(first, span.stop)) > span.start:
            self._record_loss(
                span._replace(stop=first), "were deleted before they were read", first - span.start
            )
            return first
        if logs.high_watermarks[partition] <= span.start:
            self._record_loss(span, "are no longer in the log", None)
            return span.stop
        return span.start

    def _record_loss(self, span: Span, cause: str, size: int | None) -> None:
        name = stream_name(span.partition)
        self.losses.append((f"offsets {span.start} to {span.stop - 1} of {name} {cause}", size))
