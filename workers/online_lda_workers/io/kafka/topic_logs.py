"""Tracks Kafka topics' partitions and end offsets, and which of them can be read."""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, closing
from datetime import datetime

from kafka import TopicPartition
from kafka import errors as kafka_errors

from online_lda._internal.records import Record
from online_lda_workers.errors import MissingTopicError
from online_lda_workers.io.kafka import workarounds
from online_lda_workers.io.kafka.address import is_glob, matches
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.fault_log import FaultLog, listed
from online_lda_workers.io.kafka.metadata import (
    ANSWER_SECONDS,
    EARLIEST,
    LATEST,
    NO_LEADER,
    Leader,
    Topic,
    describe_topics,
    list_offsets,
)
from online_lda_workers.io.kafka.read_options import Start
from online_lda_workers.io.source import Lag, Lags
from online_lda_workers.runtime.retries import Backoff

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 1.0
_SEARCH_SECONDS = 5.0  # between searches for a glob's topics, which list every topic
_SILENT_LEADER_SECONDS = 0.5  # the wait for a leader that gave no answer the last time
_GONE_SECONDS = (
    10.0  # until a topic counts as deleted. Brokers learn of a new one at their own pace.
)
_HIDDEN_TOPICS = " (with authorisation on, a glob needs the ACL Read on its topics to see them)"


class TopicLogs:
    """The state of some Kafka topics, with the admin client and the consumer that read it.

    `names` may have globs. If `group` is given, the consumer joins that group when it subscribes.
    """

    def __init__(self, cluster: Cluster, names: tuple[str, ...], group: str | None = None) -> None:
        self.cluster, self.names = cluster, names
        self.reachable = True
        self.refreshes = Backoff(_REFRESH_SECONDS)
        self._searches = Backoff(_SEARCH_SECONDS)
        self._topics: dict[str, Topic] = {}  # as they were last seen, even if they are gone
        self._missing_since: dict[str, float] = {}  # by topic, or by glob if that matches none
        self.leaders: dict[TopicPartition, Leader] = {}  # of the partitions that can be read now
        self._silent_brokers: set[int] = set()
        # The last known offsets: where readable records end, and where all of them do. An open
        # transaction holds the first back.
        self.ends: dict[TopicPartition, int] = {}
        self.high_watermarks: dict[TopicPartition, int] = {}
        self.unread_since: dict[TopicPartition, float] = {}  # Unix times, for `Lag.since`
        self._fault_log = FaultLog()
        with ExitStack() as clients, cluster.errors(f"read topic {', '.join(names)}"):
            self.admin = clients.enter_context(closing(cluster.admin()))
            self.consumer = clients.enter_context(closing(cluster.consumer(group)))
            self.update()
            if not self._topics:
                self.require_topics(lambda name: not is_glob(name))
            self._clients = clients.pop_all()

    def topics(self) -> list[str]:
        """The topics that exist now."""
        return [name for name in self._topics if name not in self._missing_since]

    def partitions(self, even_missing: bool = False) -> list[TopicPartition]:
        topics = self._topics if even_missing else self.topics()
        return [TopicPartition(t, p) for t in topics for p in sorted(self._topics[t].leaders)]

    def identity(self, topic: str) -> str:
        """Return the topic's id, which changes if the topic is recreated."""
        return self._topics[topic].id

    def is_deleted(self, topic: str) -> bool:
        return time.monotonic() - self._missing_since.get(topic, float("inf")) > _GONE_SECONDS

    def shares_pattern(self, topic: str, others: Collection[str]) -> bool:
        """Whether the topic is among the others, or shares a glob with one of them."""
        names = [name for name in self.names if matches(name, topic)]
        return any(matches(name, other) for name in names for other in others)

    def require_topics(self, is_needed: Callable[[str], bool]) -> None:
        """Raise `MissingTopicError` if one of `names` that `is_needed` has no topic."""
        for name in self.names:
            if name in self._missing_since and is_needed(name):
                found = sorted(t for t in self.admin.list_topics() if not t.startswith("__"))
                raise MissingTopicError(
                    f"{self.cluster} has no topic {name!r} "
                    f"(found: {listed(found) or 'none'}). "
                    f"`online-lda feed` creates one{_HIDDEN_TOPICS * is_glob(name)}."
                )

    def offsets(self, wanted: Iterable[TopicPartition], start: Start) -> dict[TopicPartition, int]:
        """Return the offset that `start` means, in those partitions that answer."""
        leaders = {p: self.leaders[p] for p in wanted if p in self.leaders}
        if start == "earliest":
            return list_offsets(self.admin, leaders, EARLIEST)
        if isinstance(start, datetime):
            found = list_offsets(self.admin, leaders, max(0, int(start.timestamp() * 1000)))
            return {
                p: min(at, self.ends[p]) if at >= 0 else self.ends[p] for p, at in found.items()
            }
        return {partition: self.ends[partition] for partition in leaders}

    def fetch(self, seconds: float, n_records: int) -> dict[TopicPartition, list[Record]]:
        fetched = workarounds.poll(self.consumer, seconds, n_records)
        for partition, records in fetched.items():
            if (timestamp := records[-1].timestamp or 0) > 0:  # the next record is about as old
                self.unread_since[partition] = timestamp / 1000
        return fetched

    def lag(self, offsets: Mapping[TopicPartition, int | None]) -> Lags:
        """Return the lag behind `offsets`, where None is a position that is not known yet.

        Before any fetch, a lag dates from its first sighting.
        """
        missing = (self._missing_since.keys() & self.names) - {p.topic for p in offsets}
        lags: dict[tuple[str, int | str], Lag] = {}
        lags |= {(name, "all"): Lag(0, None, is_up=False) for name in missing}
        since = {}
        for partition, offset in offsets.items():
            if partition.topic not in self.names and self.is_deleted(partition.topic):
                continue  # a glob's topics come and go
            high = self.high_watermarks.get(partition, 0)
            if behind := 0 if offset is None else max(high - offset, 0):
                since[partition] = self.unread_since.get(partition) or time.time()
            is_up = self.reachable and partition in self.leaders and offset is not None
            held = high - self.ends.get(partition, 0)
            lags[partition] = Lag(behind, since.get(partition), is_up, held)
        self.unread_since = since
        return lags

    def refresh(self, on_success: Callable[[], None]) -> None:
        """Update the topics' ids, partitions and end offsets, and then call `on_success`.

        An outage raises nothing. It clears `reachable`, and makes the refreshes back off.
        """
        try:
            self.update()
            self.log_faults()
            on_success()
        except kafka_errors.RetriableError:
            if self.reachable:
                log.warning(
                    "%s does not answer for %s; waiting", self.cluster, ", ".join(self.names)
                )
            self.reachable = False
        else:
            if not self.reachable:
                log.info("%s answers again", self.cluster)
            self.reachable = True
        self.refreshes.record_attempt(succeeded=self.reachable)

    def update(self) -> None:
        """Ask for the metadata and the end offsets. Raises a Kafka error if no broker answers."""
        self._update_topics()
        leaders = {p: self._topics[p.topic].leaders[p.partition] for p in self.partitions()}
        ends: dict[TopicPartition, int] = {}
        for were_silent, seconds in (False, ANSWER_SECONDS), (True, _SILENT_LEADER_SECONDS):
            some = {
                p: leader
                for p, leader in leaders.items()
                if (leader.broker in self._silent_brokers) == were_silent
            }
            ends |= list_offsets(self.admin, some, LATEST, self.cluster.reads_committed, seconds)
        highs = list_offsets(self.admin, {p: leaders[p] for p in ends}, LATEST)
        self.leaders = {partition: leaders[partition] for partition in highs}
        self.ends |= {partition: ends[partition] for partition in highs}
        self.high_watermarks |= highs
        answered = {leader.broker for leader in self.leaders.values()}
        self._silent_brokers = {leader.broker for leader in leaders.values()} - answered

    def log_faults(self) -> None:
        """Name in the log what cannot be read, as of the last update."""
        faults = {f"topic {name}": _why_missing(name) for name in self._missing_since}
        for partition in self.partitions():
            broker = self._topics[partition.topic].leaders[partition.partition].broker
            if partition not in self.leaders:
                silent = f"the leader, broker {broker}, does not answer"
                faults[stream_name(partition)] = "there is no leader" if broker < 0 else silent
        held = {p: self.ends[p] for p in self.leaders if self.ends[p] < self.high_watermarks[p]}
        self._fault_log.update(faults, {stream_name(p): end for p, end in held.items()})

    def warn_of_unread(self) -> None:
        """Warn of the records that a run to today's ends leaves out."""
        for name in sorted(self._missing_since):
            log.warning("cannot read topic %s: %s", name, _why_missing(name))
        for partition, end in self.ends.items():
            if n_held := self.high_watermarks[partition] - end:
                message = "an open transaction holds back the last %d offsets of %s"
                log.warning(message, n_held, stream_name(partition))

    def nonempty_partitions(self) -> list[str]:
        return [stream_name(p) for p in self.partitions() if self.high_watermarks.get(p)]

    def close(self) -> None:
        self._clients.close()

    def _update_topics(self) -> None:
        globs = [name for name in self.names if is_glob(name)]
        expected = {*self.names, *self.topics()}.difference(globs)
        if globs and self._searches.is_due:
            everything = describe_topics(self.admin, None)
            expected |= {topic for topic in everything for name in globs if matches(name, topic)}
            self._searches.record_attempt(succeeded=True)
        found = describe_topics(self.admin, sorted(expected), expected.difference(self.names))
        for name in sorted(found, key=lambda n: self.names.index(n) if n in self.names else 0):
            self._adopt(name, found[name])
        unmatched = {name for name in self.names if not any(matches(name, t) for t in found)}
        now, missing = time.monotonic(), unmatched | (self._topics.keys() - found.keys())
        self._missing_since = {name: self._missing_since.get(name, now) for name in missing}

    def _adopt(self, name: str, topic: Topic) -> None:
        """Take a topic's new metadata, except where the broker that sent it is behind the times."""
        old = self._topics.get(name)
        if old and topic.id and old.id == topic.id:  # before Kafka 2.8 there are no ids
            for partition, leader in old.leaders.items():
                if topic.leaders.get(partition, Leader(NO_LEADER, -2)).epoch < leader.epoch:
                    topic.leaders[partition] = leader
        elif old and old.id != topic.id:
            for offsets in self.ends, self.high_watermarks:
                for partition in old.leaders:
                    offsets.pop(TopicPartition(name, partition), None)
        self._topics[name] = topic


def _why_missing(name: str) -> str:
    return f"no topic matches it{_HIDDEN_TOPICS}" if is_glob(name) else "it does not exist"


def stream_name(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"
