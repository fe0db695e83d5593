"""Creates kafka-python's clients, and turns their failures into plain error messages."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka import errors as kafka_errors

from online_lda_workers.errors import ServiceError, UnreachableError
from online_lda_workers.io.kafka import workarounds
from online_lda_workers.io.kafka.security.acls import missing_acl
from online_lda_workers.io.kafka.security.tls import Tls
from online_lda_workers.io.kafka.security.tokens import NoTokenError, Tokens

log = logging.getLogger(__name__)

_DEFAULT_SETTINGS = {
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
_GROUP_SETTINGS = {
    "session_timeout_ms": 10_000,  # how soon a dead scorer's partitions are reassigned
    "heartbeat_interval_ms": 1_000,
    "metadata_max_age_ms": 5_000,  # how soon new partitions are noticed
}
# Counting each record once depends on these, so the user's file does not override them.
_FORCED_SETTINGS = {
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
# kafka-python raises the same class when nothing answers and when a broker refuses a login, so only
# the message tells them apart.
_NO_ANSWER = re.compile(
    r"DNS|unable to (connect|bootstrap)|ECONNREFUSED|UNREACH|time[d ]*out", re.I
)
_REFUSAL = re.compile(r"Sasl|certificate|alert", re.I)


@dataclass(frozen=True, slots=True)
class Cluster:
    """A Kafka cluster's brokers and the user's client settings, from which clients are created."""

    brokers: tuple[str, ...]
    config: Mapping[str, Any] = field(repr=False)

    def __str__(self) -> str:
        return f"Kafka at {','.join(self.brokers)}"

    @property
    def reads_committed(self) -> bool:
        """Whether a consumer waits for a transaction to be committed."""
        return bool({**_DEFAULT_SETTINGS, **self.config}["isolation_level"] == "read_committed")

    def admin(self) -> KafkaAdminClient:
        return self._connect(KafkaAdminClient)

    def consumer(self, group: str | None = None) -> KafkaConsumer:
        """Create a consumer. Its `poll` returns our `Record`, and not kafka-python's."""
        workarounds.forbid_topic_creation(consumer := self._connect(KafkaConsumer, group))
        workarounds.deliver_own_records(consumer)
        return consumer

    def producer(self) -> KafkaProducer:
        workarounds.forbid_topic_creation(producer := self._connect(KafkaProducer))
        return producer

    @contextmanager
    def errors(self, action: str, acl: str = "Read") -> Iterator[None]:
        """Turn a Kafka error into `UnreachableError` if it is retriable, or else `ServiceError`.

        `acl` is the operation on a topic that the action needs.
        """
        self.check_login()
        try:
            yield
        except kafka_errors.KafkaError as error:
            self.check_login()
            error_class = UnreachableError if error.retriable else ServiceError
            cause = missing_acl(error, acl) or self._describe(error)
            raise error_class(f"{self}: cannot {action}: {cause}.") from None

    def check_login(self) -> None:
        """Raise `ServiceError` if the token has expired, and a new one is refused."""
        if tokens := self._tokens():
            tokens.raise_if_refused()

    def _tokens(self) -> Tokens | None:
        is_oauth = self.config.get("sasl_mechanism") == "OAUTHBEARER"
        return Tokens.shared(self.config) if is_oauth and self._uses("SASL") else None

    def _uses(self, layer: str) -> bool:
        return layer in self.config.get("security_protocol", "")

    def _credentials(self) -> dict[str, Any]:
        """The settings that are objects. Each is tried here, where its failure can be raised."""
        settings: dict[str, Any] = {}
        if self._uses("SSL"):
            settings["ssl_context"] = tls = Tls.shared(self.config, "ssl_")
            tls.context()
        if tokens := self._tokens():
            settings["sasl_oauth_token_provider"] = tokens
            tokens.valid_token()
        return settings

    def _connect(self, client_class: Any, group: str | None = None) -> Any:
        settings = {
            **_DEFAULT_SETTINGS,
            **(_GROUP_SETTINGS if group else {}),
            **self.config,
            **self._credentials(),
            **_FORCED_SETTINGS,
        }
        settings |= {"bootstrap_servers": [*self.brokers], "group_id": group}
        with _capture_logged_failures() as failures:
            try:
                known = {k: v for k, v in settings.items() if k in client_class.DEFAULT_CONFIG}
                client = workarounds.new_client(client_class, known)
            except (kafka_errors.KafkaConfigurationError, ValueError) as error:
                raise ServiceError(f"--kafka-config: {self._describe(error)}.") from None
            except (kafka_errors.KafkaError, OSError) as error:
                failure = self._explain([*failures, error])
            else:
                workarounds.watch_connections(client, self._refusal_log())
                return client
        raise failure

    def _explain(self, failures: list[object]) -> ServiceError:
        """The error for a failed bootstrap. The last failure is the timeout that ended it."""
        # A broker that is dying hangs up too, but only at the first attempts.
        later = failures[(len(failures) - 1) // 2 :]
        refusals = [
            f
            for f in failures
            if not (isinstance(f, NoTokenError) or _NO_ANSWER.search(str(f)))
            and (f in later or _REFUSAL.search(str(f)))
        ]
        if not refusals:
            causes = [f for f in failures if not isinstance(f, kafka_errors.KafkaTimeoutError)]
            last = self._describe((causes or failures)[-1])
            return UnreachableError(f"cannot connect to {self}: {last}.")
        # A broker that refuses a client hangs up, and the reason does not always arrive first.
        cause = self._describe(max(refusals, key=lambda f: bool(_REFUSAL.search(str(f)))))
        if self._tokens():
            advice = "the token's scope and extensions, and the certificates, in --kafka-config"
        elif self._uses("SASL"):
            advice = "the user name, password and certificates in --kafka-config"
        elif self._uses("SSL"):
            advice = "the certificates in --kafka-config, and whether the broker asks for SASL"
        else:
            advice = "--kafka-config if the broker asks for TLS or SASL"
        return ServiceError(f"cannot connect to {self}: {cause}. Check the address, and {advice}.")

    def _refusal_log(self) -> Callable[[Exception | None], None]:
        """Return a function that warns of a later refusal, which would look like an outage."""
        logged: set[str] = set()  # since the last connection that succeeded

        def note(failure: Exception | None) -> None:
            if failure is None:
                logged.clear()
            elif not isinstance(failure, NoTokenError) and _REFUSAL.search(str(failure)):
                if (cause := self._describe(failure)) not in logged:
                    log.warning("cannot connect to %s again: %s", self, cause)
                logged.add(cause)

        return note

    def _describe(self, error: object) -> str:
        """Return an error's text with the secrets and proxy settings masked."""
        text = str(error)
        for name, value in self.config.items():
            if value and re.search("password|secret|proxy", name):
                text = text.replace(value, "***")
        return (tokens.masked(text) if (tokens := self._tokens()) else text).rstrip(".")


@contextmanager
def _capture_logged_failures() -> Iterator[list[object]]:
    """Collect the errors that kafka-python logs, since a failed bootstrap only raises a timeout."""
    failures: list[object] = []

    def collect(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and isinstance(record.args, tuple):
            failures.extend(item for item in record.args if isinstance(item, Exception))
        return True

    kafka_log = logging.getLogger("kafka.net.manager")
    kafka_log.addFilter(collect)
    try:
        yield failures
    finally:
        kafka_log.removeFilter(collect)
