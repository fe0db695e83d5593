"""Kafka topics as a source. The snapshot holds the positions; the consumer joins no group."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from datetime import datetime

from kafka import OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors
from msgspec.structs import replace

from online_lda._progress import Position
from online_lda_workers.errors import ServiceError
from online_lda_workers.kafka.clients import Cluster, describe_topics
from online_lda_workers.kafka.reading import Reading, Start
from online_lda_workers.patience import Backoff
from online_lda_workers.streams import POLL_SECONDS, Pass, Poll, Record, Source

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 1.0
_REFRESH_TIMEOUT_MS = 3_000
_POLL_RECORDS = 500
_TOPICS_SHOWN = 10
_NO_END = 2**63
# A cluster makes its group coordinator when it is first asked for one.
_COMMIT_TRIES = 10
_COORDINATOR_STARTING = (
    kafka_errors.CoordinatorNotAvailableError,
    kafka_errors.CoordinatorLoadInProgressError,
    kafka_errors.NotCoordinatorError,
)


class KafkaSource(Source):
    def __init__(self, cluster: Cluster, topics: tuple[str, ...], reading: Reading) -> None:
        self._cluster, self._names, self._reading = cluster, topics, reading
        self._next: dict[TopicPartition, Position] = {}
        self._moved: set[TopicPartition] = set()  # since the last poll
        self._gaps: list[int] = []  # likewise
        self._refreshes = Backoff(_REFRESH_SECONDS)
        self._pass, self.starts_now = Pass(), reading.start == "latest"
        with ExitStack() as clients, cluster.errors(f"read topic {', '.join(topics)}"):
            self._admin = clients.enter_context(closing(cluster.admin()))
            self._topics = describe_topics(self._admin, topics)
            self._require_topics()
            self._consumer = clients.enter_context(closing(cluster.consumer()))
            self._ends = _offsets(self._consumer.end_offsets, self._partitions())
            self._stop_at = dict(self._ends) if reading.until_end else {}
            self._clients = clients.pop_all()

    def starting_points(self, positions: Mapping[str, Position]) -> Mapping[str, Position]:
        known = {p.topic for p in self._partitions() if _stream(p) in positions}
        new = [partition for partition in self._partitions() if partition.topic not in known]
        with self._cluster.errors("find where to start"):
            self._start(new, self._reading.start)
        return {_stream(partition): self._next[partition] for partition in new}

    def begin(self, positions: Mapping[str, Position], this_pass: Pass) -> None:
        self._pass, self._next, self.finished = this_pass, {}, False
        self._moved.clear()
        self._gaps.clear()
        added, again = [], []
        for partition in self._partitions():
            saved = positions.get(_stream(partition))
            if saved is None:
                added.append(partition)  # while we were away, so it is all news
            elif not this_pass.continues(saved):
                again.append(partition)
            elif not this_pass.skips(saved):
                self._next[partition] = saved
        with self._cluster.errors("find where to start"):
            self._start(added, "earliest")
            self._start(again, self._reading.start)
            self._check_for_gaps()
            self._assign()

    def poll(self) -> Poll:
        records = []
        with self._cluster.errors("read"):
            if self._refreshes.is_due:
                self._refresh()
            if self.reachable:  # what comes back may be another cluster, so its ids come first
                records = self._fetch()
            else:
                time.sleep(POLL_SECONDS)
        reached = {_stream(partition): self._next[partition] for partition in self._moved}
        self._moved.clear()
        self.caught_up = not any(self.lag().values())
        self.finished = self._reading.until_end and all(map(self._has_ended, self._next))
        gaps, self._gaps = self._gaps, []
        return Poll(records, reached, gaps)

    def lag(self) -> dict[tuple[str, int], int]:
        return {
            (partition.topic, partition.partition): max(0, self._ends[partition] - position.offset)
            for partition, position in self._next.items()
        }

    def report_progress(self, positions: Mapping[str, Position]) -> None:
        offsets = {
            partition: OffsetAndMetadata(positions[_stream(partition)].offset, "", -1)
            for partition in self._next
            if _stream(partition) in positions
        }
        for tries_left in reversed(range(_COMMIT_TRIES if self.reachable else 0)):
            try:
                results = self._admin.alter_group_offsets(self._reading.group, offsets)
                for error in set(results.values()) - {kafka_errors.NoError}:
                    raise error
                return
            except kafka_errors.KafkaError as error:
                if not (tries_left and isinstance(error, _COORDINATOR_STARTING)):
                    log.warning(
                        "group %s was not told our progress: %s", self._reading.group, error
                    )
                    return
            time.sleep(POLL_SECONDS)

    def close(self) -> None:
        self._clients.close()

    def _partitions(self) -> list[TopicPartition]:
        return [TopicPartition(name, p) for name, t in self._topics.items() for p in t.partitions]

    def _require_topics(self) -> None:
        for name in self._names:
            if name not in self._topics:
                found = sorted(t for t in self._admin.list_topics() if not t.startswith("__"))
                raise ServiceError(
                    f"{self._cluster} has no topic {name!r} "
                    f"(found: {', '.join(found[:_TOPICS_SHOWN]) or 'none'}). "
                    "`online-lda feed` creates one."
                )

    def _start(self, partitions: list[TopicPartition], start: Start) -> None:
        if not partitions:
            return
        if start == "earliest":
            offsets = _offsets(self._consumer.beginning_offsets, partitions)
        else:
            offsets = {partition: self._ends[partition] for partition in partitions}
        if isinstance(start, datetime):
            times = dict.fromkeys(partitions, max(0, int(start.timestamp() * 1000)))
            found = self._consumer.offsets_for_times(times)
            offsets |= {p: min(hit.offset, offsets[p]) for p, hit in found.items() if hit}
        for partition, offset in offsets.items():
            identity = self._topics[partition.topic].id
            self._next[partition] = Position(offset, identity, self._pass.number)
        self._moved.update(partitions)

    def _assign(self) -> None:
        self._consumer.assign(list(self._next))
        for partition, position in self._next.items():
            self._consumer.seek(partition, position.offset)
            if self._has_ended(partition):
                self._consumer.pause(partition)
            else:
                self._consumer.resume(partition)

    def _has_ended(self, partition: TopicPartition) -> bool:
        return self._reading.until_end and self._next[partition].offset >= self._stop_at.get(
            partition, 0
        )

    def _fetch(self) -> list[Record]:
        try:
            fetched = self._consumer.poll(POLL_SECONDS * 1000, _POLL_RECORDS) if self._next else {}
        except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError) as error:
            self._refresh()
            self._check_for_gaps()
            if isinstance(error, kafka_errors.LogTruncationError):
                self._gap(f"the broker has replaced records of {', '.join(self._names)}")
            self._assign()
            return []
        if not fetched:
            # Transactions and compaction leave offsets with no record, which only this steps over.
            for partition, position in list(self._next.items()):
                if position.offset < self._ends[partition] and not self._has_ended(partition):
                    self._advance(partition, self._consumer.position(partition, timeout_ms=0))
        records = []
        for partition, messages in fetched.items():
            stream, at = _stream(partition), self._next[partition]
            stop = self._stop_at.get(partition, _NO_END)
            for message in messages:
                if (offset := message.offset) < stop:
                    after = Position(offset + 1, at.identity, at.pass_number)
                    records.append(Record(message.value, message.key, stream, offset, after, "/"))
            self._advance(partition, messages[-1].offset + 1)
        return records

    def _advance(self, partition: TopicPartition, offset: int) -> None:
        offset = min(offset, self._stop_at.get(partition, _NO_END))
        if offset > self._next[partition].offset:
            self._next[partition] = replace(self._next[partition], offset=offset)
            self._moved.add(partition)
        if self._has_ended(partition):
            self._consumer.pause(partition)

    def _refresh(self) -> None:
        """Learn of new records, new partitions and replaced topics. An outage is waited out."""
        try:
            self._topics |= describe_topics(self._admin, self._names)
            self._ends |= _offsets(
                self._consumer.end_offsets, self._partitions(), _REFRESH_TIMEOUT_MS
            )
            self._follow_topics()
        except kafka_errors.KafkaError as error:
            if not error.retriable:
                raise
            if self.reachable:
                log.warning(
                    "%s does not answer for %s; waiting", self._cluster, ", ".join(self._names)
                )
            self.reachable = False
        else:
            if not self.reachable:
                log.info("%s answers again", self._cluster)
            self.reachable = True
        self._refreshes.tried(succeeded=self.reachable)

    def _follow_topics(self) -> None:
        added = [
            p for p in self._partitions() if p not in self._next and not self._reading.until_end
        ]
        if added:
            self._start(added, "earliest")
            log.info("reading new partitions: %s", ", ".join(map(_stream, added)))
        if added or any(map(self._was_replaced, self._next)):
            self._check_for_gaps()
            self._assign()

    def _was_replaced(self, partition: TopicPartition) -> bool:
        return self._next[partition].identity != self._topics[partition.topic].id

    def _check_for_gaps(self) -> None:
        """Stop, or with --on-gap skip move on, where a position is no longer in the log."""
        existing = set(self._partitions())
        self._next = {p: position for p, position in self._next.items() if p in existing}
        self._moved &= existing
        firsts = _offsets(self._consumer.beginning_offsets, list(self._next))
        for partition, first in firsts.items():
            offset, name = self._next[partition].offset, _stream(partition)
            size = 0
            if self._was_replaced(partition):
                gap = (
                    f"topic {partition.topic} is not the one that this model was reading: it or "
                    f"its cluster was made again, and what {name} had from offset {offset} is lost"
                )
            elif offset < first:
                gap = f"offsets {offset} to {first - 1} of {name} were deleted before we read them"
                size = first - offset
            elif offset > self._ends[partition]:
                gap = f"{name} now ends at offset {self._ends[partition]}, before ours ({offset})"
            else:
                continue
            self._gap(gap, size)
            self._start([partition], "earliest")
            if partition in self._stop_at:
                self._stop_at[partition] = min(self._stop_at[partition], self._ends[partition])

    def _gap(self, what: str, size: int = 0) -> None:
        if not self._reading.skip_gaps:
            raise ServiceError(f"{what}. Pass --on-gap skip to go on with what is there.")
        log.warning("%s; going on with what is there", what)
        self._gaps.append(size)


def _offsets(
    ask: Callable[..., dict[TopicPartition, int]],
    partitions: list[TopicPartition],
    timeout_ms: int | None = None,
) -> dict[TopicPartition, int]:
    """kafka-python 3.0 raises KeyError for a partition that is newer than its metadata.

    Asked about that partition alone, it refreshes the metadata instead, or times out.
    """
    while True:
        try:
            return ask(partitions, timeout_ms) if partitions else {}
        except KeyError as unknown:
            ask(list(unknown.args), timeout_ms)


def _stream(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"
