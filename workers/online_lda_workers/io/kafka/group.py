"""Kafka topics as a source that several scorers share. The consumer group holds the offsets."""

import logging
import time
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors

from online_lda._internal.records import Position, Record
from online_lda_workers.errors import ServiceError
from online_lda_workers.io.kafka import workarounds
from online_lda_workers.io.kafka.address import is_glob
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.gaps import check_positions, handle_gap
from online_lda_workers.io.kafka.group_offsets import SCORER_MARK, TRAINER_MARK, committed_offsets
from online_lda_workers.io.kafka.read_options import ReadOptions, Start
from online_lda_workers.io.kafka.topic_logs import TopicLogs, stream_name
from online_lda_workers.io.source import POLL_SECONDS, InputPass, Lags, Poll, Source

log = logging.getLogger(__name__)

_POLL_RECORDS = 2000  # large, since each poll costs one round trip to deliver and one to commit
_JOINING_SECONDS = 2.0  # a long poll, since kafka-python discards a join that ends between polls
_COMMIT_TIMEOUT_MS = 5_000
_REBALANCE_ERRORS = (kafka_errors.CommitFailedError, kafka_errors.RebalanceInProgressError)

_Offsets = dict[TopicPartition, OffsetAndMetadata]


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Tracks this consumer's state in the group as rebalances happen.

    Its callbacks run on kafka-python's I/O thread, but only while the reading thread is in a poll.
    """

    def __init__(self) -> None:
        self.is_joining = True
        self.committed: _Offsets = {}  # by this consumer, since the rebalance

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self.is_joining, self.committed = True, {}

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.is_joining = False
        log.info("reading %s", ", ".join(map(stream_name, sorted(assigned))) or "no partition")


class GroupSource(Source):
    """Reads as a member of a consumer group. Acknowledge each poll before the next one."""

    def __init__(
        self, cluster: Cluster, topics: tuple[str, ...], read_options: ReadOptions
    ) -> None:
        self._opened = datetime.now(UTC)
        self._logs = logs = TopicLogs(cluster, topics, read_options.group)
        self._consumer = logs.consumer
        self._read_options = read_options
        self._member = _Membership()
        self._mark = SCORER_MARK + read_options.results_topic
        # The partitions at the start, and their ends. That is None until a leader has answered.
        self._initial_ends = {
            partition: logs.ends.get(partition) for partition in logs.partitions()
        }
        self._latest_at_start: dict[TopicPartition, int] = dict(logs.ends)
        self._identities: dict[str, str] = {}
        self._subscribed: list[str] = []
        self._reached: _Offsets = {}
        self._resumed_topics: set[str] = set()  # topics in which the group already had offsets
        self._gaps: list[int] = []

    @property
    def reachable(self) -> bool:
        return self._logs.reachable

    @property
    def needs_acknowledgement(self) -> bool:
        return self._reached != self._member.committed

    def begin(self, positions: Mapping[str, Position], this_pass: InputPass) -> None:
        logs, group, until_end = self._logs, self._read_options.group, self._read_options.until_end
        with logs.cluster.errors(f"read the offsets of group {group}"):
            committed = committed_offsets(logs.admin, group)
            ours = {p: at for p, at in committed.items() if p in self._initial_ends}
            self._check_marks({at.metadata or "" for at in ours.values()})
            # A topic's offsets are deleted with it, so only a new group can tell a mistyped name.
            logs.require_topics(lambda name: not ours and (until_end or not is_glob(name)))
        known = {partition.topic for partition in ours}
        self._resumed_topics = {
            topic for topic in logs.topics() if logs.shares_pattern(topic, known)
        }
        log.info("joining group %s, %s", group, "at its offsets" if ours else "which is new")
        self._follow_topics()
        if until_end:
            logs.warn_of_unread()

    def poll(self) -> Poll:
        records: list[Record] = []
        with self._logs.cluster.errors("read"):
            if self._logs.refreshes.is_due:
                self._logs.refresh(self._check_topics)
            if self.finished or not (self.reachable and self._subscribed):
                time.sleep(POLL_SECONDS)
            else:
                records = self._fetch()
        gaps, self._gaps = self._gaps, []
        return Poll(records, gaps=gaps)

    def acknowledge(self) -> None:
        with self._logs.cluster.errors(f"commit to group {self._read_options.group}"):
            try:
                self._consumer.commit(self._reached, _COMMIT_TIMEOUT_MS)
                self._member.committed = self._reached
            except kafka_errors.KafkaError as error:
                if not (error.retriable or isinstance(error, _REBALANCE_ERRORS)):
                    raise
                log.info("some records may be scored twice: %s", type(error).__name__)

    def lag(self) -> Lags:
        offsets = {partition: at.offset for partition, at in self._reached.items()}
        return self._logs.lag(dict.fromkeys(self._consumer.assignment()) | offsets)

    def nonempty_partitions(self) -> Collection[str]:
        return self._logs.nonempty_partitions()

    def close(self) -> None:
        self._logs.close()

    def _check_marks(self, marks: set[str]) -> None:
        """Refuse a trainer's group, and warn of one whose scorers write to another topic."""
        group = self._read_options.group
        if any(mark.startswith(TRAINER_MARK) for mark in marks):
            raise ServiceError(
                f"group {group} has a trainer's offsets, so the records that it has learned would "
                "get no result. Give score its own --group, and check OLDA_GROUP."
            )
        others = {m for m in marks if m.startswith(SCORER_MARK)} - {self._mark, SCORER_MARK}
        if others:
            log.warning(
                "scorers that write to topic %s use group %s too, and each record is scored only "
                "once in a group. For all the results, give this scorer its own --group",
                min(others).removeprefix(SCORER_MARK),
                group,
            )

    def _fetch(self) -> list[Record]:
        seconds = _JOINING_SECONDS if self._member.is_joining else POLL_SECONDS
        fetched = {}
        try:
            fetched = self._logs.fetch(seconds, _POLL_RECORDS)
        except kafka_errors.NoOffsetForPartitionError as error:
            self._pause(error.args[0])
            self._logs.refresh(self._check_topics)
        except (kafka_errors.OffsetOutOfRangeError, kafka_errors.LogTruncationError):
            self._logs.refresh(self._skip_gaps)
        self._reached = {} if self._member.is_joining else self._positions()
        ends = self._initial_ends if self._read_options.until_end else self._logs.ends
        readable = self._reached.keys() & self._logs.leaders
        self.caught_up = all(self._reached[p].offset >= (ends.get(p) or 0) for p in readable)
        return [record for records in fetched.values() for record in records]

    def _positions(self) -> _Offsets:
        paused = self._consumer.paused()
        return {
            partition: OffsetAndMetadata(at.offset, self._mark, at.leader_epoch)
            for partition, at in workarounds.positions(self._consumer).items()
            if partition.topic in self._subscribed and partition not in paused
        }

    def _pause(self, partitions: Iterable[TopicPartition]) -> None:
        """Pause partitions until their start is known. Each needs some position meanwhile."""
        for partition in partitions:
            self._consumer.pause(partition)
            self._consumer.seek(partition, 0)

    def _find_starts(self) -> None:
        """Position the paused partitions, as far as their leaders answer."""
        starts = {partition: self._start(partition) for partition in self._consumer.paused()}
        offsets = {p: start for p, start in starts.items() if isinstance(start, int)}
        for start in {start for start in starts.values() if not isinstance(start, int)}:
            offsets |= self._logs.offsets([p for p in starts if starts[p] == start], start)
        for partition, offset in offsets.items():
            self._consumer.seek(partition, offset)
            self._consumer.resume(partition)

    def _start(self, partition: TopicPartition) -> Start | int:
        """Where to start without an offset. --start applies only to a topic new to the group."""
        if partition not in self._initial_ends or partition.topic in self._resumed_topics:
            return "earliest"
        if self._read_options.start != "latest":
            return self._read_options.start
        return self._latest_at_start.get(partition, self._opened)

    def _skip_gaps(self) -> None:
        """Stop, or with --on-gap skip continue, where a position is no longer in the log."""
        self._check_topics()
        reached = {p: (at.offset, at.leader_epoch) for p, at in self._positions().items()}
        for partition, checked in check_positions(self._logs, reached).items():
            if checked.loss:
                self._report_gap(checked.loss, checked.n_skipped)
            workarounds.seek(self._consumer, partition, checked.offset, checked.epoch)

    def _check_topics(self) -> None:
        self._follow_topics()
        self._find_starts()
        if self._read_options.until_end:
            self._update_finished()

    def _follow_topics(self) -> None:
        """Subscribe to the topics that exist, and start afresh in any that was recreated."""
        topics = self._logs.topics()
        for topic in [t for t in self._identities if t not in self._logs.names]:
            if self._logs.is_deleted(topic):  # a glob's topics come and go
                del self._identities[topic]
                self._resumed_topics.add(topic)
        for topic in topics:
            identity = self._logs.identity(topic)
            if self._identities.setdefault(topic, identity) != identity:
                self._report_gap(f"topic {topic} was recreated, and its unread records are lost")
                self._identities[topic] = identity
                self._initial_ends = {
                    p: e for p, e in self._initial_ends.items() if p.topic != topic
                }
                self._pause(p for p in self._consumer.assignment() if p.topic == topic)
        if topics != self._subscribed:
            if topics:
                self._consumer.subscribe(topics, listener=self._member)
            self._subscribed, self._reached = topics, {}

    def _update_finished(self) -> None:
        """With --until-end, finish only when the whole group has, in case another member dies."""
        logs, ends = self._logs, self._initial_ends
        for topic in {p.topic for p in ends if logs.is_deleted(p.topic)}:
            self._report_gap(f"topic {topic} was deleted, and its unread records are lost")
            self._initial_ends = ends = {p: end for p, end in ends.items() if p.topic != topic}
        for partition in ends.keys() & logs.leaders:
            if (end := ends[partition]) is None or end > logs.high_watermarks[partition]:
                ends[partition] = logs.ends[partition]
        is_behind = any(at.offset < (ends.get(p) or 0) for p, at in self._reached.items())
        if not (ends and (self._member.is_joining or is_behind)):
            done = committed_offsets(logs.admin, self._read_options.group)
            self.finished = all(
                end is not None and p in done and done[p].offset >= end for p, end in ends.items()
            )

    def _report_gap(self, description: str, size: int = 0) -> None:
        handle_gap(description, self._read_options.skip_gaps)
        self._gaps.append(size)
