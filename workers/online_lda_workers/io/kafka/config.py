"""Translates `--kafka-config`. The file holds secrets, so no message quotes a value from it."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from online_lda_workers.errors import ServiceError
from online_lda_workers.io.kafka.config_file import read_properties
from online_lda_workers.io.kafka.security import settings as security

log = logging.getLogger(__name__)

_DEFAULTS = {
    **KafkaAdminClient.DEFAULT_CONFIG,
    **KafkaProducer.DEFAULT_CONFIG,
    **KafkaConsumer.DEFAULT_CONFIG,
}
# librdkafka's names
_ALIASES = {
    "compression.codec": "compression_type",
    "message.max.bytes": "max_request_size",
    "fetch.wait.max.ms": "fetch_max_wait_ms",
    "queue.buffering.max.ms": "linger_ms",
}
_REGISTRY_PREFIXES = ("schema.registry.", "basic.auth.", "bearer.auth.")


def read_config(path: Path) -> dict[str, Any]:
    """Read a file for Java's client, librdkafka or kafka-python, as the settings of a `Cluster`."""
    written = {
        name: text
        for name, text in read_properties(path).items()
        if not name.startswith(_REGISTRY_PREFIXES)
    }
    secure = {name: text for name, text in written.items() if security.is_security_setting(name)}
    try:
        config, ignored = security.translate(secure)
        tuning, unknown = _translate({n: text for n, text in written.items() if n not in secure})
    except ValueError as error:
        raise ServiceError(f"{path}: {error}.") from None
    if ignored or unknown:
        log.warning("%s: ignoring %s", path, ", ".join([*ignored, *unknown]))
    return config | tuning


def _translate(written: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    """Return kafka-python's settings, and what to say of each that is ignored."""
    config, ignored = {}, []
    for name, text in written.items():
        own_name = _ALIASES.get(name, name.replace(".", "_"))
        if name == "group.id":
            ignored.append("group.id (use --group)")
        elif not _takes_text(own_name):
            # A line of a key that has lost its continuation mark looks like a setting too.
            ignored.append(
                name if "." in name or len(name) < 12 else "a line that names no setting"
            )
        else:
            try:
                config[own_name] = _parse_value(own_name, text)
            except ValueError as error:
                raise ValueError(f"{name} must be {error}") from None
    return config, ignored


def _takes_text(name: str) -> bool:
    """Whether kafka-python has the setting, and wants no object for it."""
    is_plain = name in _DEFAULTS and isinstance(_DEFAULTS[name], str | int | float | None)
    return is_plain and name != "api_version"


def _parse_value(name: str, text: str) -> Any:
    """Convert a setting to its type. Raises `ValueError` with a description of what is expected."""
    default = _DEFAULTS[name]
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise ValueError("true or false")
        return text.lower() == "true"
    if name == "compression_type" and text == "none":
        return None
    if name == "acks" and text == "all":
        return -1
    if name == "client_dns_lookup" and text == "default":  # before Kafka 3.0
        return default
    if name == "linger_ms" and re.fullmatch(r"\d{1,9}\.\d+", text):  # librdkafka allows fractions
        return float(text)
    if isinstance(default, int | float) or name.endswith("_bytes"):
        if not re.fullmatch(r"-?\d{1,18}", text):
            raise ValueError("a whole number")
        return int(text)
    return text
