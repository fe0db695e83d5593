"""Decoders turn a record's bytes into plain text, or into named fields.

To add one, write its function in a new module here, and give it a line in `DECODERS`. Its name
becomes a value of --format. A decoder raises `InputError` to reject a record.
"""

from collections.abc import Callable
from typing import Any

from online_lda._input.decoders import json_object, utf8

Decoder = Callable[[bytes], str | dict[str, Any]]

DECODERS: dict[str, Decoder] = {
    "auto": json_object.decode_json_or_text,
    "json": json_object.decode_json,
    "text": utf8.decode_text,
}
