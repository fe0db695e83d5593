"""Kafka topics as a source whose positions are kept in the snapshot, not in a consumer group."""

import logging
import time
from bisect import bisect_left
from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from kafka import TopicPartition
from kafka import errors as kafka_errors
from msgspec.structs import replace

from online_lda._internal.records import Position, Record
from online_lda_workers.io.kafka import workarounds
from online_lda_workers.io.kafka.address import is_glob, matches
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.gaps import check_positions, handle_gap
from online_lda_workers.io.kafka.group_offsets import ProgressReport
from online_lda_workers.io.kafka.read_options import ReadOptions, Start
from online_lda_workers.io.kafka.topic_logs import TopicLogs, stream_name
from online_lda_workers.io.source import POLL_SECONDS, InputPass, Lags, Poll, Source

log = logging.getLogger(__name__)

_POLL_RECORDS = 1024
_NO_END = 2**63


class KafkaSource(Source):
    """Reads every partition of its topics, and detects added partitions and lost records.

    A partition is read only after its position has been checked against its current leader's log.
    """

    def __init__(
        self, cluster: Cluster, topics: tuple[str, ...], read_options: ReadOptions
    ) -> None:
        self._opened = datetime.now(UTC)
        self._logs = logs = TopicLogs(cluster, topics)
        self._read_options = read_options
        self.cluster, self.topics = cluster, topics
        self._report = ProgressReport(logs.admin, read_options.group)
        self._saved: Mapping[str, Position] = {}  # the positions at the start of the pass
        self._seen: set[TopicPartition] = set()  # in this pass
        self._next: dict[TopicPartition, Position] = {}  # where each partition is read next
        self._awaiting_start: dict[
            TopicPartition, Start
        ] = {}  # waiting for a leader, to find the start
        self._checked: dict[TopicPartition, int] = {}  # the leader epoch at the last check
        self._abandoned: set[TopicPartition] = set()  # deleted, with any loss reported
        self._moved: set[TopicPartition] = set()  # partitions that advanced since the last poll
        self._gaps: list[int] = []  # the sizes of the gaps skipped since the last poll
        self._pass = InputPass()
        self.starts_at_latest = read_options.start == "latest"
        # With --until-end. A partition without a leader gets its end when it has one again.
        ends = {partition: logs.ends.get(partition, _NO_END) for partition in logs.partitions()}
        self._stop_at = ends if read_options.until_end else {}

    @property
    def reachable(self) -> bool:
        return self._logs.reachable

    def starting_points(self, positions: Mapping[str, Position]) -> Mapping[str, Position]:
        logs = self._logs
        known = {stream.rpartition("/")[0] for stream in positions}

        def must_exist(name: str) -> bool:
            may_appear = is_glob(name) and not self._read_options.until_end
            return not (may_appear or any(matches(name, topic) for topic in known))

        with self.cluster.errors("find where to start"):
            logs.require_topics(must_exist)
            new_topics = {topic for topic in logs.topics() if not logs.shares_pattern(topic, known)}
            new = [partition for partition in logs.partitions() if partition.topic in new_topics]
            self._awaiting_start = dict.fromkeys(new, self._read_options.start)
            self._find_starts()
        return {stream_name(p): self._next[p] for p in new if p in self._next}

    def begin(self, positions: Mapping[str, Position], this_pass: InputPass) -> None:
        self._saved, self._pass = dict(positions), this_pass
        self._seen, self._next, self._checked = set(), {}, {}
        self.finished = False
        self._moved.clear()
        self._gaps.clear()
        with self.cluster.errors("find where to start"):
            self._add_partitions()
            self._check_topics()
            self._assign()
        if self._read_options.until_end:
            self._logs.warn_of_unread()

    def poll(self) -> Poll:
        self.refresh()
        # After an outage, the topics' ids are checked first, in case the cluster was recreated.
        if not (self.reachable and self._checked):
            time.sleep(POLL_SECONDS)
            return self._finish_poll([])
        with self.cluster.errors("read"):
            return self._finish_poll(self._fetch())

    def refresh(self) -> None:
        """Check the topics for new ends, new partitions and lost records, if a check is due."""
        if self._logs.refreshes.is_due:
            with self.cluster.errors("read"):
                self._logs.refresh(self._check_topics)
            if self.reachable:
                self._report.commit_if_due()

    def lag(self) -> Lags:
        return self._logs.lag(self._offsets())

    def nonempty_partitions(self) -> Collection[str]:
        return self._logs.nonempty_partitions()

    def report_progress(self, positions: Mapping[str, Position], model_id: str) -> None:
        saved = {p: at for p in self._logs.partitions() if (at := positions.get(stream_name(p)))}
        self._report.submit(saved, model_id)
        if self.reachable:
            self._report.commit_if_due()

    def close(self) -> None:
        self._logs.close()

    def _offsets(self) -> dict[TopicPartition, int | None]:
        return dict.fromkeys(self._awaiting_start) | {p: at.offset for p, at in self._next.items()}

    def _finish_poll(self, records: list[Record]) -> Poll:
        """Update `caught_up` and `finished`, and return the records with the new positions."""
        reached = {stream_name(partition): self._next[partition] for partition in self._moved}
        self._moved.clear()
        readable = self._checked.keys() & self._logs.leaders
        self.caught_up = all(self._next[p].offset >= self._logs.ends[p] for p in readable)
        self.finished = self._read_options.until_end and all(
            self._has_ended(p) and (p in self._checked or p not in self._stop_at)
            for p in [*self._next, *self._awaiting_start]
        )
        gaps, self._gaps = self._gaps, []
        streams = {stream_name(partition): at for partition, at in self._next.items()}

        def position_after(record: Record) -> Position:
            return replace(streams[record.stream], offset=record.number + 1, epoch=record.epoch)

        return Poll(records, reached, gaps, position_after=position_after)

    def _has_ended(self, partition: TopicPartition) -> bool:
        offset = self._next[partition].offset if partition in self._next else 0
        return self._read_options.until_end and offset >= self._stop_at.get(partition, 0)

    def _assign(self) -> None:
        """Point the consumer at the checked positions, and pause the partitions that have ended."""
        consumer = self._logs.consumer
        consumer.assign([partition for partition in self._next if partition in self._checked])
        for partition in self._checked:
            position = self._next[partition]
            workarounds.seek(consumer, partition, position.offset, position.epoch)
            (consumer.pause if self._has_ended(partition) else consumer.resume)(partition)

    def _fetch(self) -> list[Record]:
        try:
            fetched = self._logs.fetch(POLL_SECONDS, _POLL_RECORDS)
        except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError):
            self._checked.clear()
            self._logs.refresh(self._check_topics)
            return []
        records: list[Record] = []
        for partition, arrived in fetched.items():
            stop = self._stop_at.get(partition, _NO_END)
            records += arrived[: bisect_left(arrived, stop, key=lambda record: record.number)]
        # Transactions and compaction leave offsets with no record. Only the consumer's own position
        # shows that it has passed them.
        for partition, reached in workarounds.positions(self._logs.consumer).items():
            self._advance(partition, reached.offset, reached.leader_epoch)
        return records

    def _advance(self, partition: TopicPartition, offset: int, epoch: int) -> None:
        offset = min(offset, self._stop_at.get(partition, _NO_END))
        if offset > self._next[partition].offset:
            self._move(partition, offset, epoch)
            if self._has_ended(partition):
                self._logs.consumer.pause(partition)

    def _move(self, partition: TopicPartition, offset: int, epoch: int) -> None:
        self._next[partition] = replace(self._next[partition], offset=offset, epoch=epoch)
        self._moved.add(partition)

    def _check_topics(self) -> None:
        """Follow the topics' changes: new partitions, and deleted, recreated or truncated logs."""
        logs, were_checked = self._logs, dict(self._checked)
        if not self._read_options.until_end and (added := self._add_partitions()):
            log.info("reading new partitions: %s", ", ".join(map(stream_name, added)))
        self._leave_deleted_topics()
        self._restart_recreated_topics()
        for partition in self._stop_at.keys() & logs.leaders:
            if self._stop_at[partition] > logs.high_watermarks[partition]:
                self._stop_at[partition] = logs.ends[partition]
        self._find_starts()
        doubtful = {
            p: (at.offset, at.epoch)
            for p, at in self._next.items()
            if p in logs.leaders
            and (
                self._checked.get(p) != logs.leaders[p].epoch or at.offset > logs.high_watermarks[p]
            )
        }
        existing = set(logs.partitions()) - doubtful.keys()
        self._checked = {p: epoch for p, epoch in self._checked.items() if p in existing}
        for partition, checked in check_positions(logs, doubtful).items():
            if checked.loss:
                self._report_gap(checked.loss, checked.n_skipped)
            if (checked.offset, checked.epoch) != doubtful[partition]:
                self._move(partition, checked.offset, checked.epoch)
            self._checked[partition] = logs.leaders[partition].epoch
        if doubtful or self._checked != were_checked:
            self._assign()

    def _add_partitions(self) -> list[TopicPartition]:
        """Give the partitions that are new to this pass their saved positions, or their starts."""
        logs = self._logs
        awaited = [p for p in logs.partitions(even_missing=True) if p not in self._abandoned]
        added = [p for p in dict.fromkeys([*awaited, *logs.partitions()]) if p not in self._seen]
        self._seen.update(added)
        for partition in added:
            saved = self._saved.get(stream_name(partition))
            if saved is None:  # newer than the snapshot, unless --start already applies to it
                self._awaiting_start.setdefault(partition, "earliest")
            elif not self._pass.resume_position(saved):
                self._awaiting_start[partition] = self._read_options.start
            elif not self._pass.skips(saved):
                self._next[partition] = saved
        return added

    def _find_starts(self) -> None:
        """Find the starts of the partitions that have no position, if their leaders answer."""
        for start in set(self._awaiting_start.values()):
            partitions = [p for p, wanted in self._awaiting_start.items() if wanted == start]
            for partition, offset in self._logs.offsets(partitions, start).items():
                identity = self._logs.identity(partition.topic)
                self._next[partition] = Position(offset, identity, self._pass.number)
                self._moved.add(partition)
                del self._awaiting_start[partition]
        # By the time that a leader answers, the latest offset would be past new records.
        self._awaiting_start = {
            p: self._opened if s == "latest" else s for p, s in self._awaiting_start.items()
        }

    def _restart_recreated_topics(self) -> None:
        logs = self._logs
        topics, existing = set(logs.topics()), set(logs.partitions())
        for partition, at in list(self._next.items()):
            if partition.topic in topics and at.identity != logs.identity(partition.topic):
                if partition not in self._abandoned:
                    self._report_gap(
                        f"topic {partition.topic} is not the one that this model was reading: it "
                        "or its cluster was recreated, and the records of "
                        f"{stream_name(partition)} from offset {at.offset} are lost"
                    )
                self._forget(partition)
                self._abandoned.discard(partition)
                if partition in existing:
                    self._seen.add(partition)
                    self._awaiting_start[partition] = "earliest"
                else:
                    self._stop_at.pop(partition, None)

    def _leave_deleted_topics(self) -> None:
        """Stop waiting for a deleted topic, if the run has an end or only a glob names it."""
        until_end = self._read_options.until_end
        for partition, offset in self._offsets().items():
            topic = partition.topic
            if self._logs.is_deleted(topic) and (until_end or topic not in self.topics):
                end = self._stop_at.get(partition, self._logs.ends.get(partition, 0))
                if offset is None or offset < end:
                    loss = f"topic {topic} was deleted before {stream_name(partition)} was all read"
                    handle_gap(loss, self._read_options.skip_gaps or not until_end)
                    self._gaps.append(0)
                self._abandoned.add(partition)
                if reached := self._forget(partition):  # in case the same topic is seen again
                    self._saved = {**self._saved, stream_name(partition): reached}

    def _forget(self, partition: TopicPartition) -> Position | None:
        self._saved = {s: at for s, at in self._saved.items() if s != stream_name(partition)}
        self._seen.discard(partition)
        self._moved.discard(partition)
        self._checked.pop(partition, None)
        self._awaiting_start.pop(partition, None)
        return self._next.pop(partition, None)

    def _report_gap(self, description: str, size: int = 0) -> None:
        handle_gap(description, self._read_options.skip_gaps)
        self._gaps.append(size)
