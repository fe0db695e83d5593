"""Makes kafka-python's clients, and turns their failures into plain messages."""

import logging
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka import errors as kafka_errors
from kafka.protocol.schemas import StructField

from online_lda_workers.errors import ServiceError, UnreachableError

_PREFERRED = {
    "client_id": "online-lda",
    "bootstrap_timeout_ms": 8_000,
    "request_timeout_ms": 15_000,
    "reconnect_backoff_max_ms": 5_000,
    "fetch_max_wait_ms": 200,
    "isolation_level": "read_committed",
    "compression_type": "lz4",
    "batch_size": 256 * 1024,
    "linger_ms": 20,
    "max_block_ms": 15_000,
    "metrics_enabled": False,
}
_IN_A_GROUP = {
    "session_timeout_ms": 10_000,  # how long a dead scorer's partitions wait
    "heartbeat_interval_ms": 1_000,
    "metadata_max_age_ms": 5_000,  # and new partitions
}
# Counting each record once rests on these, so the user's file does not override them.
_REQUIRED = {
    "group_instance_id": None,
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "key_deserializer": None,
    "value_deserializer": None,
    "key_serializer": None,
    "value_serializer": None,
    "transactional_id": None,
    "acks": -1,
}
# kafka-python has one class for these and for a broker that hangs up on a wrong login.
_NO_ANSWER = re.compile(
    r"DNS|unable to (connect|bootstrap)|ECONNREFUSED|UNREACH|time[d ]*out", re.I
)


def _compile_decoders_in_turn() -> None:
    """kafka-python 3.0 changes shared state while it compiles a response's decoder.

    Each client has a thread. Two at once can cache a broken decoder for the life of the process.
    """
    lock, compiled = threading.RLock(), StructField.compiled_decode_from

    def in_turn(*args: Any, **options: Any) -> Any:
        with lock:
            return compiled(*args, **options)

    StructField.compiled_decode_from = in_turn


_compile_decoders_in_turn()


@dataclass(frozen=True, slots=True)
class Topic:
    id: str  # changes when the topic, or the whole cluster, is made again
    partitions: list[int]


@dataclass(frozen=True, slots=True)
class Cluster:
    brokers: tuple[str, ...]
    config: Mapping[str, Any] = field(repr=False)

    def __str__(self) -> str:
        return f"Kafka at {','.join(self.brokers)}"

    def admin(self) -> KafkaAdminClient:
        return self._connect(KafkaAdminClient)

    def consumer(self, group: str | None = None) -> KafkaConsumer:
        consumer = self._connect(KafkaConsumer, group)
        # kafka-python 3.0 ignores the setting of this name, and would revive a deleted topic.
        consumer._cluster.config["allow_auto_create_topics"] = False  # noqa: SLF001
        return consumer

    def producer(self) -> KafkaProducer:
        return self._connect(KafkaProducer)

    @contextmanager
    def errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except kafka_errors.KafkaError as error:
            kind = UnreachableError if error.retriable else ServiceError
            raise kind(f"{self}: cannot {action}: {self._describe(error)}.") from None

    def _connect(self, kind: Any, group: str | None = None) -> Any:
        settings = {**_PREFERRED, **(_IN_A_GROUP if group else {}), **self.config, **_REQUIRED}
        settings |= {"bootstrap_servers": [*self.brokers], "group_id": group}
        with _failures_logged() as failures:
            try:
                return kind(**{k: v for k, v in settings.items() if k in kind.DEFAULT_CONFIG})
            except (kafka_errors.KafkaConfigurationError, ValueError) as error:
                raise ServiceError(f"--kafka-config: {self._describe(error)}.") from None
            except (kafka_errors.KafkaError, OSError) as error:
                last = failures[-1] if failures else error
                refusals = [f for f in (*failures, error) if not _NO_ANSWER.search(str(f))]
        if not refusals:
            raise UnreachableError(f"cannot connect to {self}: {self._describe(last)}.")
        cause = self._describe(refusals[0])
        # A broker that refuses a login hangs up, and kafka-python often sees nothing but that.
        logs_in = self.config.get("security_protocol", "").startswith("SASL")
        advice = (
            "the user name, password and certificates in --kafka-config"
            if logs_in
            else "--kafka-config if the broker asks for TLS or SASL"
        )
        raise ServiceError(f"cannot connect to {self}: {cause}. Check the address, and {advice}.")

    def _describe(self, error: object) -> str:
        text = str(error).rstrip(".")
        for name, value in self.config.items():
            if value and ("password" in name or "proxy" in name):
                text = text.replace(value, "***")
        return text


def describe_topics(admin: KafkaAdminClient, names: tuple[str, ...]) -> dict[str, Topic]:
    """Those of the topics that exist."""
    topics = {}
    for topic in admin.describe_topics(list(names)):
        error = kafka_errors.for_code(topic["error_code"])
        if error is kafka_errors.NoError:
            partitions = sorted(partition["partition_index"] for partition in topic["partitions"])
            topics[topic["name"]] = Topic(str(topic.get("topic_id") or ""), partitions)
        elif error is not kafka_errors.UnknownTopicOrPartitionError:
            raise error(topic["name"])
    return topics


@contextmanager
def _failures_logged() -> Iterator[list[object]]:
    """A failed bootstrap raises a bare time-out. Why it failed is only in kafka-python's log."""
    failures: list[object] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and isinstance(record.args, tuple):
            failures.extend(item for item in record.args if isinstance(item, Exception))
        return True

    log = logging.getLogger("kafka.net.manager")
    log.addFilter(note)
    try:
        yield failures
    finally:
        log.removeFilter(note)
