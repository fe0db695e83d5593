"""Decodes a record as a JSON object."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
import regex

from online_lda._errors import InputError
from online_lda._input.decoders.utf8 import decode_text

MAX_NESTING = 200
_CONTAINERS = frozenset((dict, list))
_JSON = msgspec.json.Decoder(dict[str, Any], float_hook=float)
_STRING_OR_NAN = regex.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
_TOO_DEEP = f"the record's JSON is nested more than {MAX_NESTING} deep"


def decode_json(record: bytes) -> str | dict[str, Any]:
    """Return the record's fields, or an empty text if it is blank. Raises `InputError`."""
    content = decode_json_or_text(record)
    return _json_object(content) if content and isinstance(content, str) else content


def decode_json_or_text(record: bytes) -> str | dict[str, Any]:
    """Decode a record that starts with "{" as JSON, and any other as plain text."""
    if record[:1] == b"{":
        try:
            return _within_depth(_JSON.decode(record))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            pass  # the slower way below repairs the record, or says what is wrong with it
    text = decode_text(record)
    return _json_object(text) if text[:1] == "{" else text


def well_formed_objects(records: Sequence[bytes]) -> list[dict[str, Any]]:
    """Decode many JSON objects. One that either decoder would repair or reject gives no fields."""
    try:
        objects = list(map(_JSON.decode, records))
        values = chain.from_iterable(map(dict.values, objects))
        is_flat = _CONTAINERS.isdisjoint(map(type, values))
        return objects if is_flat else list(map(_within_depth, objects))
    except (msgspec.DecodeError, UnicodeError, RecursionError, InputError):
        if len(records) == 1:
            return [{}]
    return [well_formed_objects([record])[0] for record in records]


def _json_object(text: str) -> dict[str, Any]:
    try:
        return _within_depth(_parse_allowing_nan(text))
    except msgspec.DecodeError as error:
        raise InputError(f"the record is not a valid JSON object ({error})") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None


def _parse_allowing_nan(text: str) -> dict[str, Any]:
    """Parse JSON, reading NaN and Infinity as null: Python and pandas write NaN for no value."""
    try:
        return _JSON.decode(text)
    except msgspec.DecodeError:
        if "NaN" not in text and "Infinity" not in text:
            raise
    return _JSON.decode(_STRING_OR_NAN.sub(lambda match: match[1] or "null", text))


def _within_depth(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the fields, or raise `InputError` if they are nested too deep."""
    if _CONTAINERS.isdisjoint(map(type, fields.values())):
        return fields
    level: list[Any] = [fields]
    for _ in range(MAX_NESTING):
        children = (item.values() if type(item) is dict else item for item in level)
        level = [child for values in children for child in values if type(child) in _CONTAINERS]
        if not level:
            return fields
    raise InputError(_TOO_DEEP)
