"""Encodes dead letters: rejected records, each with the reason for its rejection."""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import msgspec

from online_lda._internal.records import Record
from online_lda_workers.io.sink import Sink

DEAD_LETTERS = "dead-letters.jsonl"  # the default destination, in the model folder

# A payload can grow sixfold when it is escaped as JSON, and must still fit in one Kafka message.
_MAX_PAYLOAD_BYTES = 128 * 1024
_MAX_KEY_BYTES = 1024


@dataclass(frozen=True, slots=True)
class DeadLetters:
    """Where dead letters go, and whether they may quote the rejected record."""

    sink: Sink
    with_payload: bool = True


def dead_letter(record: Record, reason: str, with_payload: bool) -> bytes:
    letter = {"source": record.place, "error": reason, "time": datetime.now(UTC)}
    return msgspec.json.encode(letter | (_payload(record) if with_payload else {}))


def _payload(record: Record) -> dict[str, Any]:
    value = record.value or b""
    payload = value[:_MAX_PAYLOAD_BYTES]
    fields = {
        "key": record.key and record.key[:_MAX_KEY_BYTES].decode(errors="backslashreplace"),
        "truncated": len(payload) < len(value),
    }
    try:
        return fields | {"record": payload.decode()}
    except UnicodeDecodeError:
        return fields | {"record_base64": base64.b64encode(payload).decode()}
