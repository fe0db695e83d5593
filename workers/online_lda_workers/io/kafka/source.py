"""Kafka topics as a source whose positions are kept in the snapshot, not in a consumer group."""

import logging
import time
from collections.abc import Mapping

from kafka import OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors
from msgspec.structs import replace

from online_lda._internal.records import Position, Record
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.read_options import ReadOptions, Start
from online_lda_workers.io.kafka.topic_logs import TopicLogs, handle_gap, stream_name
from online_lda_workers.io.source import POLL_SECONDS, InputPass, Lag, Poll, Source

log = logging.getLogger(__name__)

_POLL_RECORDS = 500
_NO_END = 2**63
# A cluster starts its group coordinator on first use, so the first commit can need several tries.
_COMMIT_TRIES = 10
_COORDINATOR_STARTING = (
    kafka_errors.CoordinatorNotAvailableError,
    kafka_errors.CoordinatorLoadInProgressError,
    kafka_errors.NotCoordinatorError,
)


class KafkaSource(Source):
    """Reads every partition of its topics, and detects added partitions and lost records."""

    def __init__(
        self, cluster: Cluster, topics: tuple[str, ...], read_options: ReadOptions
    ) -> None:
        self._logs = TopicLogs(cluster, topics)
        self._read_options = read_options
        self.cluster, self.topics = cluster, topics
        self._consumer = self._logs.consumer
        self._next: dict[TopicPartition, Position] = {}  # where each partition is read next
        self._moved: set[TopicPartition] = set()  # partitions that advanced since the last poll
        self._gaps: list[int] = []  # the sizes of the gaps skipped since the last poll
        self._pass = InputPass()
        self.starts_at_latest = read_options.start == "latest"
        self._stop_at = dict(self._logs.ends) if read_options.until_end else {}

    @property
    def reachable(self) -> bool:
        return self._logs.reachable

    def starting_points(self, positions: Mapping[str, Position]) -> Mapping[str, Position]:
        known = {p.topic for p in self._logs.partitions() if stream_name(p) in positions}
        new = [partition for partition in self._logs.partitions() if partition.topic not in known]
        with self.cluster.errors("find where to start"):
            self._set_start(new, self._read_options.start)
        return {stream_name(partition): self._next[partition] for partition in new}

    def begin(self, positions: Mapping[str, Position], this_pass: InputPass) -> None:
        self._pass = this_pass
        self._next = {}
        self.finished = False
        self._moved.clear()
        self._gaps.clear()
        added, to_reread = [], []
        for partition in self._logs.partitions():
            saved = positions.get(stream_name(partition))
            if saved is None:
                added.append(partition)  # created after the snapshot, so read it from the start
            elif not this_pass.resume_position(saved):
                to_reread.append(partition)
            elif not this_pass.skips(saved):
                self._next[partition] = saved
        with self.cluster.errors("find where to start"):
            self._set_start(added, "earliest")
            self._set_start(to_reread, self._read_options.start)
            self._check_for_gaps()
            self._assign()

    def poll(self) -> Poll:
        self.refresh()
        if not self.reachable:  # another cluster may answer next, so check topic ids first
            time.sleep(POLL_SECONDS)
            return self._finish_poll([])
        with self.cluster.errors("read"):
            return self._finish_poll(self._fetch())

    def refresh(self) -> None:
        """Check the topics for new ends, new partitions and recreation, if a check is due."""
        if self._logs.refreshes.is_due:
            with self.cluster.errors("read"):
                self._logs.refresh(self._check_topics)

    def _finish_poll(self, records: list[Record]) -> Poll:
        """Update `caught_up` and `finished`, and return the records with the new positions."""
        reached = {stream_name(partition): self._next[partition] for partition in self._moved}
        self._moved.clear()
        self.caught_up = all(at.offset >= self._logs.ends[p] for p, at in self._next.items())
        self.finished = self._read_options.until_end and all(map(self._has_ended, self._next))
        gaps, self._gaps = self._gaps, []
        return Poll(records, reached, gaps)

    def lag(self) -> dict[tuple[str, int], Lag]:
        return self._logs.lag({partition: at.offset for partition, at in self._next.items()})

    def report_progress(self, positions: Mapping[str, Position]) -> None:
        offsets = {
            partition: OffsetAndMetadata(positions[stream_name(partition)].offset, "", -1)
            for partition in self._next
            if stream_name(partition) in positions
        }
        for tries_left in reversed(range(_COMMIT_TRIES if self.reachable else 0)):
            try:
                results = self._logs.admin.alter_group_offsets(self._read_options.group, offsets)
                for error in set(results.values()) - {kafka_errors.NoError}:
                    raise error
                return
            except kafka_errors.KafkaError as error:
                if not (tries_left and isinstance(error, _COORDINATOR_STARTING)):
                    log.warning(
                        "cannot commit offsets to group %s, so lag monitors will be stale: %s",
                        self._read_options.group,
                        error,
                    )
                    return
            time.sleep(POLL_SECONDS)

    def close(self) -> None:
        self._logs.close()

    def _set_start(self, partitions: list[TopicPartition], start: Start) -> None:
        for partition, offset in self._logs.offsets(partitions, start).items():
            identity = self._logs.identity(partition.topic)
            self._next[partition] = Position(offset, identity, self._pass.number)
        self._moved.update(partitions)

    def _assign(self) -> None:
        """Point the consumer at the current positions, and pause the partitions that have ended."""
        self._consumer.assign(list(self._next))
        for partition, position in self._next.items():
            self._consumer.seek(partition, position.offset)
            if self._has_ended(partition):
                self._consumer.pause(partition)
            else:
                self._consumer.resume(partition)

    def _has_ended(self, partition: TopicPartition) -> bool:
        stop = self._stop_at.get(partition, 0)
        return self._read_options.until_end and self._next[partition].offset >= stop

    def _fetch(self) -> list[Record]:
        try:
            fetched = self._logs.fetch(POLL_SECONDS, _POLL_RECORDS) if self._next else {}
        except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError) as error:
            self._logs.refresh(self._check_topics)
            self._check_for_gaps()
            if isinstance(error, kafka_errors.LogTruncationError):
                self._report_gap(f"the broker has replaced records of {', '.join(self.topics)}")
            self._assign()
            return []
        if not fetched:
            # Transactions and compaction leave offsets with no record. Only the consumer's own
            # position shows that it has passed them.
            for partition, position in list(self._next.items()):
                if position.offset < self._logs.ends[partition] and not self._has_ended(partition):
                    self._advance(partition, self._consumer.position(partition, timeout_ms=0))
        records = []
        for partition, messages in fetched.items():
            stream, at = stream_name(partition), self._next[partition]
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

    def _check_topics(self) -> None:
        """Start reading added partitions, and handle a topic that was recreated or truncated."""
        added = [
            p
            for p in self._logs.partitions()
            if p not in self._next and not self._read_options.until_end
        ]
        if added:
            self._set_start(added, "earliest")
            log.info("reading new partitions: %s", ", ".join(map(stream_name, added)))
        if added or any(map(self._was_recreated, self._next)) or self._is_past_the_end():
            self._check_for_gaps()
            self._assign()

    def _is_past_the_end(self) -> bool:
        """Whether a position is beyond its log's end. This class finds that out by fetching."""
        return False

    def _was_recreated(self, partition: TopicPartition) -> bool:
        return self._next[partition].identity != self._logs.identity(partition.topic)

    def _check_for_gaps(self) -> None:
        """Stop, or with --on-gap skip move on, where a position is no longer in the log."""
        existing = set(self._logs.partitions())
        self._next = {p: position for p, position in self._next.items() if p in existing}
        self._moved &= existing
        for partition, first in self._logs.offsets(list(self._next), "earliest").items():
            offset, name = self._next[partition].offset, stream_name(partition)
            if self._was_recreated(partition):
                self._report_gap(
                    f"topic {partition.topic} is not the one that this model was reading: it or "
                    f"its cluster was recreated, and the records of {name} from offset {offset} "
                    "are lost"
                )
            elif loss := self._logs.loss(partition, offset, first):
                self._report_gap(*loss)
            else:
                continue
            self._set_start([partition], "earliest")
            if partition in self._stop_at:
                self._stop_at[partition] = min(self._stop_at[partition], self._logs.ends[partition])

    def _report_gap(self, description: str, size: int = 0) -> None:
        handle_gap(description, self._read_options.skip_gaps)
        self._gaps.append(size)
