"""A Kafka topic as a destination."""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

from kafka import errors as kafka_errors
from kafka.admin import ConfigResource

from online_lda._internal.errors import InputError
from online_lda_workers.io.kafka.clients import Cluster, describe_topics
from online_lda_workers.io.sink import Sink

log = logging.getLogger(__name__)

# The producer's own buffer has no limit, so the sink waits for delivery at these sizes.
_MAX_UNCONFIRMED = 5_000
_MAX_UNCONFIRMED_BYTES = 16 * 2**20
_BROKER_DEFAULT = -1
_OVERHEAD_BYTES = 200  # what Kafka adds to a batch of one record


class KafkaSink(Sink):
    """Writes to a Kafka topic, and creates the topic if it is missing."""

    def __init__(self, cluster: Cluster, topic: str, partitions: int | None = None) -> None:
        self._cluster, self._topic = cluster, topic
        self._unconfirmed: list[Any] = []
        self._unconfirmed_bytes = 0
        self._create_topic(partitions)
        self._producer = cluster.producer()

    def send(self, value: bytes, key: bytes | None = None) -> None:
        """Queue a message. Raises `InputError` if it is too large, and stays usable after that."""
        with self._cluster.errors(f"write to topic {self._topic}"):
            try:
                self._unconfirmed.append(self._producer.send(self._topic, value, key))
            except kafka_errors.MessageSizeTooLargeError:
                raise InputError(
                    f"{len(value):,} bytes is too large; raise max_request_size in --kafka-config"
                ) from None
        self._unconfirmed_bytes += len(value)
        if (
            len(self._unconfirmed) >= _MAX_UNCONFIRMED
            or self._unconfirmed_bytes >= _MAX_UNCONFIRMED_BYTES
        ):
            self.confirm()

    def send_or_replace(
        self, value: bytes, key: bytes | None, replacement: Callable[[], bytes]
    ) -> None:
        """Check the size before sending, because a broker's refusal makes the producer unusable."""
        if len(value) + len(key or b"") + _OVERHEAD_BYTES > self._max_message_bytes:
            value, key = replacement(), None
        self.send(value, key)

    def confirm(self) -> None:
        with self._cluster.errors(f"write to topic {self._topic}"):
            # flush() will not do: it raises when a batch is split, but not when a delivery fails.
            for delivery in self._unconfirmed:
                delivery.get()
        self._unconfirmed.clear()
        self._unconfirmed_bytes = 0

    def close(self) -> None:
        with suppress(kafka_errors.KafkaError):
            self._producer.flush(timeout=1)
        # close() starts with a flush, and if that raises it stays open and raises again at exit.
        self._producer.flush = lambda timeout: None
        self._producer.close(timeout=1)

    @cached_property
    def _max_message_bytes(self) -> int:
        """The producer's size limit, or the topic's if that is lower and can be read."""
        limits, name = [self._producer.config["max_request_size"]], "max.message.bytes"
        with closing(self._cluster.admin()) as admin, suppress(kafka_errors.KafkaError, KeyError):
            wanted = [ConfigResource("topic", self._topic, [name])]
            found = admin.describe_configs(wanted, config_filter="all")
            limits.append(found["topic"][self._topic][name]["value"])
        return min(map(int, limits))

    def _create_topic(self, partitions: int | None) -> None:
        name = self._topic
        with closing(self._cluster.admin()) as admin, self._cluster.errors(f"create topic {name}"):
            existing = describe_topics(admin, (name,)).get(name)
            if existing is None:
                with suppress(kafka_errors.TopicAlreadyExistsError):
                    topic_settings = {"num_partitions": partitions or _BROKER_DEFAULT}
                    admin.create_topics({name: topic_settings}, wait_for_metadata=True)
                    log.info("created topic %s", name)
            elif partitions not in (None, found := len(existing.partitions)):
                log.warning("topic %s exists, and keeps its %d partitions", name, found)
