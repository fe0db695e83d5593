"""Kafka topics shared among scorers. The consumer group holds the positions."""

import logging
import time
from collections.abc import Iterable, Mapping

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors

from online_lda._internal.records import Position, Record
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.read_options import ReadOptions
from online_lda_workers.io.kafka.topic_logs import TopicLogs, pass_gap, stream_name
from online_lda_workers.io.source import POLL_SECONDS, InputPass, Lag, Poll, Source

log = logging.getLogger(__name__)

_POLL_RECORDS = 2000  # each poll is followed by a round trip for delivery and one for the commit
_JOINING_SECONDS = 2.0  # kafka-python throws away a join that ends between two polls
_COMMIT_TIMEOUT_MS = 5_000
_NO_LONGER_OURS = (kafka_errors.CommitFailedError, kafka_errors.RebalanceInProgressError)


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Called on the IO thread, but only while the reading thread is in a poll."""

    def __init__(self) -> None:
        self.is_joining = True
        self.committed: dict[TopicPartition, int] = {}  # by us, in this assignment

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self.is_joining, self.committed = True, {}

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.is_joining = False
        log.info("reading %s", ", ".join(map(stream_name, sorted(assigned))) or "no partition")


class GroupSource(Source):
    """Each poll's records must be delivered and acknowledged before the next poll."""

    def __init__(self, cluster: Cluster, topics: tuple[str, ...], reading: ReadOptions) -> None:
        self._logs = logs = TopicLogs(cluster, topics, reading.group)
        self._consumer, self._reading, self._member = logs.consumer, reading, _Membership()
        self._first_ends = dict(logs.ends)
        self._identities = {topic: logs.identity(topic) for topic in topics}
        self._next: dict[TopicPartition, int] = {}
        self._begun: set[str] = set()  # topics in which the group had offsets before we joined

    @property
    def reachable(self) -> bool:
        return self._logs.reachable

    @property
    def needs_acknowledgement(self) -> bool:
        return self._next != self._member.committed

    def begin(self, positions: Mapping[str, Position], this_pass: InputPass) -> None:
        group = self._reading.group
        with self._logs.cluster.errors(f"read the offsets of group {group}"):
            self._begun = {p.topic for p in self._committed()}.intersection(self._logs.names)
        log.info("joining group %s, %s", group, "at its offsets" if self._begun else "which is new")
        self._consumer.subscribe(self._logs.names, listener=self._member)

    def poll(self) -> Poll:
        with self._logs.cluster.errors("read"):
            if self._logs.refreshes.is_due:
                self._logs.refresh(self._follow_topics)
            if self.finished or not self.reachable:
                time.sleep(POLL_SECONDS)
                return Poll([])
            return Poll(self._fetch())

    def acknowledge(self) -> None:
        offsets = {p: OffsetAndMetadata(offset, "", -1) for p, offset in self._next.items()}
        with self._logs.cluster.errors(f"commit to group {self._reading.group}"):
            try:
                self._consumer.commit(offsets, _COMMIT_TIMEOUT_MS)
                self._member.committed = dict(self._next)
            except kafka_errors.KafkaError as error:
                if not (error.retriable or isinstance(error, _NO_LONGER_OURS)):
                    raise
                log.info("some records may be scored twice: %s", type(error).__name__)

    def lag(self) -> dict[tuple[str, int], Lag]:
        return self._logs.lag(self._next)

    def close(self) -> None:
        self._logs.close()

    def _fetch(self) -> list[Record]:
        seconds = _JOINING_SECONDS if self._member.is_joining else POLL_SECONDS
        try:
            fetched = self._logs.fetch(seconds, _POLL_RECORDS)
        except kafka_errors.NoOffsetForPartitionError as error:
            fetched = {}
            self._start(list(error.args[0]))
        except kafka_errors.OffsetOutOfRangeError as error:
            fetched = {}
            self._logs.refresh(lambda lost=error.args[0]: self._skip(lost))  # type: ignore[misc]
        self._next = {} if self._member.is_joining else self._positions()
        return [
            Record(message.value, message.key, stream_name(partition), message.offset, None, "/")
            for partition, messages in fetched.items()
            for message in messages
        ]

    def _positions(self) -> dict[TopicPartition, int]:
        """These also step over the offsets that transactions and compaction leave empty."""
        # The public position() may raise, or wait.
        states = self._consumer._subscription.assignment  # noqa: SLF001
        return {p: state.position.offset for p, state in dict(states).items() if state.position}

    def _start(self, partitions: list[TopicPartition]) -> None:
        """Where the group has no offset. A partition that is newer than the group is all news."""
        old = [p for p in partitions if p in self._first_ends and p.topic not in self._begun]
        offsets = self._logs.offsets(partitions, "earliest")
        for partition, offset in (offsets | self._logs.offsets(old, self._reading.start)).items():
            is_latest = self._reading.start == "latest" and partition in old
            self._consumer.seek(partition, self._first_ends[partition] if is_latest else offset)

    def _skip(self, lost: Mapping[TopicPartition, int]) -> None:
        for partition, first in self._logs.offsets(list(lost), "earliest").items():
            if loss := self._logs.loss(partition, lost[partition], first):
                pass_gap(loss[0], self._reading.skip_gaps)
                self._consumer.seek(partition, first)

    def _follow_topics(self) -> None:
        for topic, identity in self._identities.items():
            if identity != self._logs.identity(topic):
                gap = f"topic {topic} was made again, and what it had not yet given us is lost"
                pass_gap(gap, self._reading.skip_gaps)
                self._identities[topic] = self._logs.identity(topic)
                self._first_ends = {p: e for p, e in self._first_ends.items() if p.topic != topic}
                self._start([p for p in self._consumer.assignment() if p.topic == topic])
        self._check_for_the_end()

    def _check_for_the_end(self) -> None:
        """It is the group's end, so that what a dead member leaves is not left undone."""
        ends = self._first_ends
        is_behind = any(offset < ends.get(p, 0) for p, offset in self._next.items())
        if self._reading.until_end and not (self._member.is_joining or is_behind):
            done = self._committed()
            self.finished = all(done.get(p, -1) >= end for p, end in ends.items())

    def _committed(self) -> dict[TopicPartition, int]:
        group = self._reading.group
        return {p: at.offset for p, at in self._logs.admin.list_group_offsets(group)[group].items()}
