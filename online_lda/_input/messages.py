"""The one decoder: from a record's bytes to a document. docs/messages.md states the rules."""

import codecs
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec
import regex

from online_lda._errors import InputError, SettingError
from online_lda._input.entries import MAX_RECORD_BYTES, TOO_LARGE, Message
from online_lda._input.fields import Field, listed

FORMATS = ("auto", "json", "text", "csv", "tsv", "ldac", "uci", "mm")
MAX_NESTING = 200
TIME_FIELDS = ("date", "timestamp", "datetime", "created_at", "created", "published", "time")

_REGISTRY_HEADER = 5  # a zero byte and a schema's id
_KINDS = {"text": (str, "a string"), "tokens": (list, "a list"), "counts": (dict, "an object")}
_NESTING = frozenset((dict, list))
_STRIP_SECONDS = 2.0
_JSON = msgspec.json.Decoder(dict[str, Any], float_hook=float)
_STRING_OR_NAN = regex.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
_TOO_DEEP = f"the record's JSON is nested more than {MAX_NESTING} deep"


class Decoder:
    def __init__(
        self,
        format: str = "auto",
        text_fields: Sequence[str] = ("text",),
        id_field: str = "id",
        strip: Sequence[str] = (),
        time_fields: Sequence[str] = (),
        keep: Sequence[str] = (),
    ) -> None:
        self._format, self._id = format, Field(id_field)
        self._fields, self._is_standard = [*map(Field, text_fields)], [*text_fields] == ["text"]
        self._times, self._kept = [*map(Field, time_fields)], [*map(Field, keep)]
        self._patterns = [_compiled(pattern) for pattern in strip]
        # The fields that no record has had so far. One that is alone is missed at once.
        self.unseen = dict.fromkeys([*(text_fields if len(text_fields) > 1 else ()), *keep])
        usual_times = {*time_fields} in (set(), {*TIME_FIELDS})
        has_other_fields = not (self._is_standard and id_field == "id" and usual_times)
        self.has_no_options = not (has_other_fields or strip or format in ("json", "text"))

    def decode(self, record: bytes | None) -> Message:
        """Raises `InputError` with the reason."""
        content = self._content(record)
        if isinstance(content, dict):
            document = self._standard(content) if self._is_standard else self._joined(content)
            return self._message(document, content)
        return Message(self._stripped(content) if content else None)

    def cleaned(self, message: Message) -> Message:
        """For a message that a file's format has settled."""
        is_text = isinstance(message.document, str)
        return Message(self._stripped(message.document), message.id) if is_text else message

    def envelope(self, record: bytes | None) -> Message:
        """All that can be told of a rejected record: a message without its document."""
        with suppress(InputError):
            if isinstance(content := self._content(record), dict):
                return self._message(None, content)
        return Message(None)

    def field_names(self, record: bytes | None) -> str:
        """For a message about a record that has been decoded."""
        with suppress(InputError):
            if isinstance(content := self._content(record), dict):
                return listed(content)
        return "no fields"

    def _content(self, record: bytes | None) -> str | dict[str, Any]:
        if record is None:
            return ""
        if len(record) > MAX_RECORD_BYTES:
            raise InputError(TOO_LARGE)
        if record[:1] == b"\0" and record[_REGISTRY_HEADER:].startswith(b"{"):
            record = record[_REGISTRY_HEADER:]
        if 0 in record:
            raise InputError(
                "the record is binary, such as Avro or Protobuf; a file in UTF-16 needs --encoding"
            )
        try:
            text = record.removeprefix(codecs.BOM_UTF8).decode().strip()
        except UnicodeDecodeError as error:
            raise InputError(
                f"the record is not valid UTF-8, at byte {error.start}; a file may need --encoding"
            ) from None
        if not text or self._format == "text" or (self._format != "json" and text[0] != "{"):
            return text
        return _json_object(text)

    def _message(self, document: Any, fields: dict[str, Any]) -> Message:
        name, *_ = self._id.find(fields) or [None]
        name = str(name) if type(name) in (str, int) and name != "" else None
        if not (self._times or self._kept):
            return Message(document, name)
        times = (value for field in self._times for value in field.find(fields))
        time = next((value for value in times if value is not None and value != ""), None)
        kept = {}
        for field in self._kept:
            if values := field.find(fields):
                self.unseen.pop(field.name, None)
                kept[field.name] = values if field.is_plural else values[0]
        return Message(document, name, time, kept)

    def _standard(self, fields: dict[str, Any]) -> Any:
        filled = [name for name in _KINDS if fields.get(name) is not None]
        if len(filled) > 1:
            raise InputError(f'the record has both "{filled[0]}" and "{filled[1]}"; send one')
        if not filled:
            return self._joined(fields) if fields.keys().isdisjoint(_KINDS) else None
        (kind, noun), document = _KINDS[filled[0]], fields[filled[0]]
        if not isinstance(document, kind):
            raise InputError(f'"{filled[0]}" is not {noun}')
        return self._stripped(document) if isinstance(document, str) else document

    def _joined(self, fields: dict[str, Any]) -> str | None:
        """The fields that the user named are the document, whatever else the record has.

        Among several, one that holds a number is left out, as the analysis would leave it out.
        """
        found = {field.name: values for field in self._fields if (values := field.find(fields))}
        if not found:
            reason = f'no field named "{self._fields[0].name}"; name it with --text-field'
            raise InputError(f"{reason} (found: {listed(fields)})", impersonal=reason)
        parts = []
        for name, values in found.items():
            self.unseen.pop(name, None)
            for part in (part for v in values for part in (v if isinstance(v, list) else [v])):
                if isinstance(part, str):
                    parts.append(self._stripped(part))
                elif part is not None and (len(self._fields) == 1 or isinstance(part, dict | list)):
                    raise InputError(f'"{name}" is not a string')
        return "\n".join(parts) or None

    def _stripped(self, text: str) -> str:
        try:
            for pattern in self._patterns:
                text = pattern.sub(_gap, text.replace("\r\n", "\n"), timeout=_STRIP_SECONDS)
        except (TimeoutError, MemoryError):
            raise InputError(f"--strip took over {_STRIP_SECONDS:g} s on the record") from None
        return text


def _json_object(text: str) -> dict[str, Any]:
    try:
        fields = _parsed(text)
    except msgspec.DecodeError as error:
        raise InputError(f"the record is not a valid JSON object ({error})") from None
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    if not _NESTING.isdisjoint(map(type, fields.values())):
        _check_nesting(fields)
    return fields


def _parsed(text: str) -> dict[str, Any]:
    """Python and pandas write NaN for a missing value, which JSON lacks. It is taken as null."""
    try:
        return _JSON.decode(text)
    except msgspec.DecodeError:
        if "NaN" not in text and "Infinity" not in text:
            raise
    return _JSON.decode(_STRING_OR_NAN.sub(lambda match: match[1] or "null", text))


def _gap(match: regex.Match[str]) -> str:
    """A pattern that can match nothing must not put a space between every two letters."""
    return " " if match[0] else ""


def _compiled(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError) as error:
        raise SettingError(f"--strip {pattern!r} is not a regular expression: {error}.") from None


def _check_nesting(fields: dict[str, Any]) -> None:
    level: list[Any] = [fields]
    for _ in range(MAX_NESTING):
        children = (item.values() if type(item) is dict else item for item in level)
        level = [child for own in children for child in own if type(child) in _NESTING]
        if not level:
            return
    raise InputError(_TOO_DEEP)
