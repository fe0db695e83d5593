"""The one decoder: from a record's bytes to a document. docs/messages.md states the rules."""

import codecs
from dataclasses import dataclass
from typing import Any

import msgspec

from online_lda._errors import InputError

FORMATS = ("auto", "json", "text")
MAX_RECORD_BYTES = 16 * 2**20

_REGISTRY_HEADER = 5  # a zero byte and a schema's id
_KINDS = {"text": (str, "a string"), "tokens": (list, "a list"), "counts": (dict, "an object")}
_FIELDS_SHOWN = 8


class Message(msgspec.Struct, frozen=True):
    document: Any  # text, tokens or counts as the record had them, or None if it is empty
    id: str | None = None

    def encode(self) -> bytes:
        """The record that a decoder with default settings reads as this message."""
        kind = next((k for k, (t, _) in _KINDS.items() if isinstance(self.document, t)), "text")
        return msgspec.json.encode({"id": self.id, kind: self.document})


@dataclass(frozen=True, slots=True)
class Decoder:
    format: str = "auto"
    text_field: str = "text"
    id_field: str = "id"

    def decode(self, record: bytes | None) -> Message:
        """Raises `InputError` with the reason."""
        if record is None:
            return Message(None)
        if len(record) > MAX_RECORD_BYTES:
            raise InputError(f"the record is larger than {MAX_RECORD_BYTES // 2**20} MiB")
        if record[:1] == b"\0" and record[_REGISTRY_HEADER:].startswith(b"{"):
            record = record[_REGISTRY_HEADER:]
        if 0 in record:
            raise InputError("the record is binary (Avro, Protobuf or UTF-16?), not UTF-8 text")
        try:
            text = record.removeprefix(codecs.BOM_UTF8).decode().strip()
        except UnicodeDecodeError as error:
            raise InputError(f"the record is not valid UTF-8, at byte {error.start}") from None
        if not text:
            return Message(None)
        if self.format == "text" or (self.format == "auto" and not text.startswith("{")):
            return Message(text)
        return self._from_json(text)

    def _from_json(self, text: str) -> Message:
        try:
            fields = _JSON.decode(text)
        except msgspec.DecodeError as error:
            raise InputError(f"the record is not a valid JSON object ({error})") from None
        except RecursionError:
            raise InputError("the record's JSON is nested too deeply") from None
        name = fields.get(self.id_field)
        return Message(self._document(fields), str(name) if type(name) in (str, int) else None)

    def _document(self, fields: dict[str, Any]) -> Any:
        # A field that the user named is the document, whatever else the record has.
        kinds = _KINDS if self.text_field == "text" else {self.text_field: _KINDS["text"]}
        filled = [name for name in kinds if fields.get(name) is not None]
        if len(filled) > 1:
            raise InputError(f'the record has both "{filled[0]}" and "{filled[1]}"; send one')
        if filled:
            kind, noun = kinds[filled[0]]
            if not isinstance(fields[filled[0]], kind):
                raise InputError(f'"{filled[0]}" is not {noun}')
            return fields[filled[0]]
        if fields.keys().isdisjoint(kinds):
            found = ", ".join(name[:40] for name in list(fields)[:_FIELDS_SHOWN]) or "none"
            raise InputError(
                f'no field named "{self.text_field}" (found: {found}); name it with --text-field'
            )
        return None


_JSON = msgspec.json.Decoder(dict[str, Any], float_hook=float)
