"""Kafka topics as a source that several scorers share. The consumer group holds the offsets."""

import logging
import time
from collections.abc import Iterable, Mapping

from kafka import ConsumerRebalanceListener, OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors

from online_lda._internal.records import Position, Record
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.read_options import ReadOptions
from online_lda_workers.io.kafka.topic_logs import TopicLogs, handle_gap, stream_name
from online_lda_workers.io.source import POLL_SECONDS, InputPass, Lag, Poll, Source

log = logging.getLogger(__name__)

_POLL_RECORDS = 2000  # large, since each poll costs one round trip to deliver and one to commit
_JOINING_SECONDS = 2.0  # a long poll, since kafka-python discards a join that ends between polls
_COMMIT_TIMEOUT_MS = 5_000
_REBALANCE_ERRORS = (kafka_errors.CommitFailedError, kafka_errors.RebalanceInProgressError)


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Tracks this consumer's state in the group as rebalances happen.

    Its callbacks run on kafka-python's I/O thread, but only while the reading thread is in a poll.
    """

    def __init__(self) -> None:
        self.is_joining = True
        self.committed: dict[TopicPartition, int] = {}  # by this consumer, since the rebalance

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
        self._logs = logs = TopicLogs(cluster, topics, read_options.group)
        self._consumer = logs.consumer
        self._read_options = read_options
        self._member = _Membership()
        self._initial_ends = dict(logs.ends)
        self._identities = {topic: logs.identity(topic) for topic in topics}
        self._next_offsets: dict[TopicPartition, int] = {}
        self._resumed_topics: set[str] = set()  # topics in which the group already had offsets

    @property
    def reachable(self) -> bool:
        return self._logs.reachable

    @property
    def needs_acknowledgement(self) -> bool:
        return self._next_offsets != self._member.committed

    def begin(self, positions: Mapping[str, Position], this_pass: InputPass) -> None:
        group = self._read_options.group
        with self._logs.cluster.errors(f"read the offsets of group {group}"):
            self._resumed_topics = {p.topic for p in self._committed()}.intersection(
                self._logs.names
            )
        log.info(
            "joining group %s, %s",
            group,
            "at its offsets" if self._resumed_topics else "which is new",
        )
        self._consumer.subscribe(self._logs.names, listener=self._member)

    def poll(self) -> Poll:
        with self._logs.cluster.errors("read"):
            if self._logs.refreshes.is_due:
                self._logs.refresh(self._check_topics)
            if self.finished or not self.reachable:
                time.sleep(POLL_SECONDS)
                return Poll([])
            return Poll(self._fetch())

    def acknowledge(self) -> None:
        offsets = {p: OffsetAndMetadata(offset, "", -1) for p, offset in self._next_offsets.items()}
        with self._logs.cluster.errors(f"commit to group {self._read_options.group}"):
            try:
                self._consumer.commit(offsets, _COMMIT_TIMEOUT_MS)
                self._member.committed = dict(self._next_offsets)
            except kafka_errors.KafkaError as error:
                if not (error.retriable or isinstance(error, _REBALANCE_ERRORS)):
                    raise
                log.info("some records may be scored twice: %s", type(error).__name__)

    def lag(self) -> dict[tuple[str, int], Lag]:
        return self._logs.lag(self._next_offsets)

    def close(self) -> None:
        self._logs.close()

    def _fetch(self) -> list[Record]:
        seconds = _JOINING_SECONDS if self._member.is_joining else POLL_SECONDS
        try:
            fetched = self._logs.fetch(seconds, _POLL_RECORDS)
        except kafka_errors.NoOffsetForPartitionError as error:
            fetched = {}
            self._seek_to_start(list(error.args[0]))
        except kafka_errors.OffsetOutOfRangeError as error:
            fetched = {}
            self._logs.refresh(lambda lost=error.args[0]: self._skip_lost(lost))  # type: ignore[misc]
        self._next_offsets = {} if self._member.is_joining else self._positions()
        return [
            Record(message.value, message.key, stream_name(partition), message.offset, None, "/")
            for partition, messages in fetched.items()
            for message in messages
        ]

    def _positions(self) -> dict[TopicPartition, int]:
        """Return the consumer's positions, which pass over offsets that have no record.

        Transactions and compaction leave such offsets.
        """
        # The public position() may raise, or wait.
        states = self._consumer._subscription.assignment  # noqa: SLF001
        return {p: state.position.offset for p, state in dict(states).items() if state.position}

    def _seek_to_start(self, partitions: list[TopicPartition]) -> None:
        """Position the partitions in which the group has no offset.

        --start applies only if the topic is new to the group. A partition that was added later is
        read from its beginning.
        """
        original = [
            p for p in partitions if p in self._initial_ends and p.topic not in self._resumed_topics
        ]
        offsets = self._logs.offsets(partitions, "earliest")
        offsets |= self._logs.offsets(original, self._read_options.start)
        for partition, offset in offsets.items():
            is_latest = self._read_options.start == "latest" and partition in original
            self._consumer.seek(partition, self._initial_ends[partition] if is_latest else offset)

    def _skip_lost(self, lost: Mapping[TopicPartition, int]) -> None:
        """Stop, or with --on-gap skip continue, where an offset is no longer in the log."""
        for partition, first in self._logs.offsets(list(lost), "earliest").items():
            if loss := self._logs.loss(partition, lost[partition], first):
                handle_gap(loss[0], self._read_options.skip_gaps)
                self._consumer.seek(partition, first)

    def _check_topics(self) -> None:
        """Handle any recreated topic, and check whether the group has finished."""
        for topic, identity in self._identities.items():
            if identity != self._logs.identity(topic):
                gap = f"topic {topic} was recreated, and its unread records are lost"
                handle_gap(gap, self._read_options.skip_gaps)
                self._identities[topic] = self._logs.identity(topic)
                self._initial_ends = {
                    p: e for p, e in self._initial_ends.items() if p.topic != topic
                }
                self._seek_to_start([p for p in self._consumer.assignment() if p.topic == topic])
        self._update_finished()

    def _update_finished(self) -> None:
        """With --until-end, finish only when the whole group has, in case another member dies."""
        ends = self._initial_ends
        is_behind = any(offset < ends.get(p, 0) for p, offset in self._next_offsets.items())
        if self._read_options.until_end and not (self._member.is_joining or is_behind):
            done = self._committed()
            self.finished = all(done.get(p, -1) >= end for p, end in ends.items())

    def _committed(self) -> dict[TopicPartition, int]:
        group = self._read_options.group
        return {p: at.offset for p, at in self._logs.admin.list_group_offsets(group)[group].items()}
