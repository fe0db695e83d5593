"""Reads `--kafka-config`. The file holds secrets, so no error message quotes a value from it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from online_lda_workers.errors import ServiceError

_DEFAULTS = {
    **KafkaAdminClient.DEFAULT_CONFIG,
    **KafkaProducer.DEFAULT_CONFIG,
    **KafkaConsumer.DEFAULT_CONFIG,
}
# librdkafka's names, which are what hosted Kafka services hand out.
_ALIASES = {
    "sasl_mechanisms": "sasl_mechanism",
    "sasl_username": "sasl_plain_username",
    "sasl_password": "sasl_plain_password",
    "ssl_ca_location": "ssl_cafile",
    "ssl_certificate_location": "ssl_certfile",
    "ssl_key_location": "ssl_keyfile",
    "ssl_key_password": "ssl_password",
}
_CHOICES = {
    "security_protocol": ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    "sasl_mechanism": ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI", "AWS_MSK_IAM"),
}
_FILE_SETTINGS = ("ssl_cafile", "ssl_certfile", "ssl_keyfile", "ssl_crlfile")
_PROPERTY = re.compile(r"""([\w.-]+)\s*[=:]\s*(["']?)(.*)\2""")
_JAAS_LOGIN = re.compile(r"""\b(username|password)\s*=\s*(["'])(.*?)\2""")


def read_config(path: Path | None) -> dict[str, Any]:
    """Read kafka-python's settings from `name=value` lines or a JSON object."""
    if path is None:
        return {}
    config: dict[str, Any] = {}
    for name_as_written, value in _entries(path):
        name = re.sub(r"[.-]", "_", name_as_written.lower())
        name = _ALIASES.get(name, name)
        if name == "sasl_jaas_config":
            config |= {
                f"sasl_plain_{key}": text for key, _, text in _JAAS_LOGIN.findall(str(value))
            }
        elif name not in _DEFAULTS:
            raise ServiceError(f"{path}: {name_as_written} is not a setting of kafka-python.")
        elif value is not None:
            try:
                config[name] = _parse_value(name, str(value))
            except ValueError as error:
                raise ServiceError(f"{path}: {name_as_written} must be {error}.") from None
    if config.get("security_protocol", "").startswith("SASL"):
        _require_login(path, config)
    return config


def _entries(path: Path) -> Iterator[tuple[str, Any]]:
    """Yield the name and value of each setting, as written in the file."""
    try:
        text = path.read_text(encoding="utf-8-sig").strip()
        if text.startswith("{"):
            yield from json.loads(text).items()
            return
    except OSError as error:
        raise ServiceError(f"cannot read {path}: {error.strerror}.") from None
    except ValueError:
        raise ServiceError(f"{path} is not UTF-8, or not valid JSON.") from None
    for line in map(str.strip, re.sub(r"\\\n\s*", "", text).splitlines()):
        if match := _PROPERTY.fullmatch(line):
            yield match[1], match[3]
        elif line and not line.startswith(("#", "!")):
            raise ServiceError(f"{path}: every line must be name=value, or a # comment.")


def _parse_value(name: str, text: str) -> Any:
    """Convert a setting to its type. Raises `ValueError` with a description of what is expected."""
    default = _DEFAULTS[name]
    if name in _CHOICES:
        if text.upper() not in _CHOICES[name]:
            raise ValueError(f"one of {', '.join(_CHOICES[name])}")
        return text.upper()
    if name in _FILE_SETTINGS and not Path(text).is_file():
        raise ValueError("the path of a file")
    if isinstance(default, bool):
        if text.lower() not in ("true", "false"):
            raise ValueError("true or false")
        return text.lower() == "true"
    if name == "compression_type" and text == "none":
        return None
    if name == "acks" and text == "all":
        return -1
    if isinstance(default, int | float) or name.endswith("_bytes"):
        if not re.fullmatch(r"-?\d{1,18}", text):
            raise ValueError("a whole number")
        return int(text)
    if not (default is None or isinstance(default, str)) or name in ("ssl_context", "api_version"):
        raise ValueError("left out: it cannot be given as text")
    return text


def _require_login(path: Path, config: dict[str, Any]) -> None:
    needed = ["sasl_mechanism"]
    if config.get("sasl_mechanism", "").startswith(("PLAIN", "SCRAM")):
        needed += "sasl_plain_username", "sasl_plain_password"
    for name in needed:
        if name not in config:
            raise ServiceError(f"{path}: SASL needs {name}.")
