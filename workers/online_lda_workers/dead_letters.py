"""What is kept of a record that could not be learned."""

import base64
from datetime import UTC, datetime

import msgspec

from online_lda_workers.streams import Record

# Escaped as JSON this can grow sixfold, and must still fit in one Kafka message.
_MAX_PAYLOAD_BYTES = 128 * 1024
_MAX_KEY_BYTES = 1024


def dead_letter(record: Record, reason: str) -> bytes:
    value = record.value or b""
    payload = value[:_MAX_PAYLOAD_BYTES]
    letter = {
        "source": record.place,
        "error": reason,
        "time": datetime.now(UTC),
        "key": record.key and record.key[:_MAX_KEY_BYTES].decode(errors="backslashreplace"),
        "truncated": len(payload) < len(value),
    }
    try:
        letter["record"] = payload.decode()
    except UnicodeDecodeError:
        letter["record_base64"] = base64.b64encode(payload).decode()
    return msgspec.json.encode(letter)
