"""Tracks Kafka topics' partitions and end offsets, and whether their broker answers."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from datetime import datetime
from typing import Any

from kafka import TopicPartition
from kafka import errors as kafka_errors

from online_lda_workers.errors import MissingTopicError, ServiceError
from online_lda_workers.io.kafka.clients import Cluster, describe_topics
from online_lda_workers.io.kafka.read_options import Start
from online_lda_workers.io.source import Lag
from online_lda_workers.runtime.retries import Backoff

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 1.0
_REFRESH_TIMEOUT_MS = 3_000
_TOPICS_SHOWN = 10


class TopicLogs:
    """The state of some Kafka topics, with the admin client and the consumer that read it.

    If `group` is given, the consumer joins that group when it subscribes.
    """

    def __init__(self, cluster: Cluster, names: tuple[str, ...], group: str | None = None) -> None:
        self.cluster, self.names = cluster, names
        self.reachable = True
        self.refreshes = Backoff(_REFRESH_SECONDS)
        self.unread_since: dict[TopicPartition, float] = {}  # Unix times, for `Lag.since`
        with ExitStack() as clients, cluster.errors(f"read topic {', '.join(names)}"):
            self.admin = clients.enter_context(closing(cluster.admin()))
            self._topics = describe_topics(self.admin, names)
            self._require_topics()
            self.consumer = clients.enter_context(closing(cluster.consumer(group)))
            self.ends = _offsets(self.consumer.end_offsets, self.partitions())
            self._clients = clients.pop_all()

    def partitions(self) -> list[TopicPartition]:
        return [TopicPartition(name, p) for name, t in self._topics.items() for p in t.partitions]

    def identity(self, topic: str) -> str:
        """Return the topic's id, which changes if the topic is recreated."""
        return self._topics[topic].id

    def offsets(self, partitions: list[TopicPartition], start: Start) -> dict[TopicPartition, int]:
        """Return the offset that `start` means in each partition."""
        if start == "earliest":
            return _offsets(self.consumer.beginning_offsets, partitions)
        offsets = {partition: self.ends[partition] for partition in partitions}
        if partitions and isinstance(start, datetime):
            times = dict.fromkeys(partitions, max(0, int(start.timestamp() * 1000)))
            found = self.consumer.offsets_for_times(times)
            offsets |= {p: min(hit.offset, offsets[p]) for p, hit in found.items() if hit}
        return offsets

    def fetch(self, seconds: float, n_records: int) -> dict[TopicPartition, list[Any]]:
        fetched: dict[TopicPartition, list[Any]] = self.consumer.poll(seconds * 1000, n_records)
        for partition, messages in fetched.items():
            if messages[-1].timestamp > 0:  # the next record is about as old
                self.unread_since[partition] = messages[-1].timestamp / 1000
        return fetched

    def lag(self, offsets: Mapping[TopicPartition, int]) -> dict[tuple[str, int], Lag]:
        """Return the lag behind `offsets`. Before any fetch, it dates from its first sighting."""
        behind = {p: n for p, offset in offsets.items() if (n := self.ends.get(p, 0) - offset) > 0}
        since = self.unread_since = {p: self.unread_since.get(p) or time.time() for p in behind}
        return {(p.topic, p.partition): Lag(behind.get(p, 0), since.get(p)) for p in offsets}

    def refresh_metadata(self) -> None:
        self._topics |= describe_topics(self.admin, self.names)

    def refresh(self, on_success: Callable[[], None]) -> None:
        """Update the topics' ids, partitions and end offsets, and then call `on_success`.

        An outage raises nothing. It clears `reachable`, and makes the refreshes back off.
        """
        try:
            self.refresh_metadata()
            self.ends |= _offsets(self.consumer.end_offsets, self.partitions(), _REFRESH_TIMEOUT_MS)
            on_success()
        except kafka_errors.KafkaError as error:
            if not error.retriable:
                raise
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

    def loss(self, partition: TopicPartition, offset: int, first: int) -> tuple[str, int] | None:
        """Check `offset` against a log that starts at `first`. Returns None if it is in the log.

        Otherwise returns a description of the loss, and the number of offsets known to be lost.
        """
        name, end = stream_name(partition), self.ends[partition]
        if offset < first:
            gap = f"offsets {offset} to {first - 1} of {name} were deleted before they were read"
            return gap, first - offset
        if offset > end:
            return f"{name} now ends at offset {end}, before the next to be read ({offset})", 0
        return None

    def close(self) -> None:
        self._clients.close()

    def _require_topics(self) -> None:
        for name in self.names:
            if name not in self._topics:
                found = sorted(t for t in self.admin.list_topics() if not t.startswith("__"))
                raise MissingTopicError(
                    f"{self.cluster} has no topic {name!r} "
                    f"(found: {', '.join(found[:_TOPICS_SHOWN]) or 'none'}). "
                    "`online-lda feed` creates one."
                )


def stream_name(partition: TopicPartition) -> str:
    return f"{partition.topic}/{partition.partition}"


def handle_gap(description: str, may_skip: bool) -> None:
    """Report lost records: as a warning if `may_skip`, and otherwise as a `ServiceError`."""
    if not may_skip:
        raise ServiceError(f"{description}. Pass --on-gap skip to read the records that remain.")
    log.warning("%s; continuing with the records that remain", description)


def _offsets(
    query: Callable[..., dict[TopicPartition, int]],
    partitions: list[TopicPartition],
    timeout_ms: int | None = None,
) -> dict[TopicPartition, int]:
    """Query the partitions' offsets, working around a bug in kafka-python 3.0.

    It raises KeyError for a partition that is newer than its metadata. A query for that partition
    alone makes it refresh the metadata instead, or time out.
    """
    while True:
        try:
            return query(partitions, timeout_ms) if partitions else {}
        except KeyError as unknown:
            query(list(unknown.args), timeout_ms)
