"""Reads the names and values in a Kafka client's file. No message quotes a value from it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from online_lda_workers.errors import ServiceError
from online_lda_workers.io.kafka import properties

# Only librdkafka and kafka-python have these names, and to them a backslash is no escape.
_VERBATIM = re.compile(
    r"sasl\.(plain\.)?(username|password)|sasl\.oauthbearer\.client\.secret|sasl\.kerberos\..*"
    r"|ssl\.(password|\w+file|(ca|certificate|key|crl)\.location)"
)


def read_properties(path: Path) -> dict[str, str]:
    """Read a properties file or a JSON object. The names come in lower case, with dots."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ServiceError(f"cannot read {path}: {error.strerror}.") from None
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")  # Java's encoding for properties
    if text.lstrip().startswith("{"):
        try:
            entries = json.loads(text).items()
        except ValueError:
            raise ServiceError(f"{path} is not valid JSON.") from None
        return {_dotted(name): str(value) for name, value in entries if value is not None}
    try:
        written = {_dotted(name): value for name, value in properties.settings(text)}
    except ValueError as error:
        raise ServiceError(f"{path}: {error}.") from None
    return {
        name: properties.unescape(value) if _has_escapes(name, written) else value
        for name, value in written.items()
    }


def _dotted(name: str) -> str:
    return re.sub(r"[_-]", ".", name.lower())


def _has_escapes(name: str, written: Mapping[str, str]) -> bool:
    if name == "ssl.key.password":  # both Java and librdkafka have it
        return any(other.startswith("ssl.keystore.") for other in written)
    return not (name == "sasl.jaas.config" or _VERBATIM.fullmatch(name))  # see `jaas.options`
