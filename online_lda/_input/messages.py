"""Extracts the document, its id and its date from a record."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import regex

from online_lda._errors import InputError, SettingError
from online_lda._input.decoders import DECODERS
from online_lda._input.decoders.json_object import well_formed_objects
from online_lda._input.decoders.not_prose import require_prose
from online_lda._input.decoders.schemas import SchemaDecoder, require_no_schema
from online_lda._input.documents import CheckedDocument, check_document
from online_lda._input.fields import Field, list_names, wrapped_list
from online_lda._input.records import MAX_RECORD_BYTES, TOO_LARGE, Message, Record
from online_lda._input.selection import Selection

TIME_FIELDS = (
    "date",
    "timestamp",
    "datetime",
    "created_at",
    "created",
    "published",
    "time",
    "year",
)

_KINDS = {"text": (str, "a string"), "tokens": (list, "a list"), "counts": (dict, "an object")}
_OPENING_BRACE = ord("{")
_FILTERED = Message(None, is_filtered=True)
_PROBED_RECORDS = 2  # if none of these is usual, trying the rest would decode most of them twice
_STRIP_SECONDS = 2.0  # for one pattern on one text, so that a runaway regex costs only one record


class ParsedRecord(msgspec.Struct, frozen=True, gc=False):
    """A record with its checked document, or with the reason why it is rejected."""

    record: Record
    parser: "MessageParser"
    message: Message
    document: CheckedDocument  # empty if the record is rejected
    error: str | None = None
    redacted_error: str | None = None  # the same reason, with nothing quoted from the record

    @property
    def id(self) -> str:
        """The document's own id, or else the record's key, or else its place."""
        return self.message.id or self.parser.key_text(self.record) or self.record.place

    @property
    def is_filtered(self) -> bool:
        return self.message.is_filtered

    @property
    def fields(self) -> dict[str, Any]:
        """The fields that were kept, by name."""
        return self.message.kept or {}

    def field_names(self) -> str:
        """The record's fields, listed for an error message."""
        return list_names(fields) if (fields := self.parser.fields(self.record)) else "no fields"

    def how_to_give_fields(self) -> str | None:
        """The remedy for a record that is only a document, or None if it has fields."""
        record = self.record
        if record.path_fields or (not record.message and self.parser.fields(record)):
            return None
        if record.value is None:  # a program passed it
            return 'Pass dicts with "text" and the field, such as a DataFrame\'s to_dict("records")'
        if record.is_from_kafka:
            return "Send records that have fields, such as JSON objects"
        example = "'{country}_{year}.txt'"
        return f"To take fields from the files' names, pass --path-pattern, as in {example}"

    def __repr__(self) -> str:
        return f"<record {self.id}: {self.error or self.document!r:.60}>"


class MessageParser:
    """Decodes records, and picks out the fields that the user has named."""

    def __init__(
        self,
        format: str = "auto",
        text_fields: Sequence[str] = ("text",),
        id_field: str = "id",
        strip: Sequence[str] = (),
        time_fields: Sequence[str] = (),
        keep: Sequence[str] = (),
        where: Sequence[str] = (),
        expects_fields: bool = False,
        unwrap: Callable[[Record], Record] | None = None,
        schemas: SchemaDecoder | None = None,
    ) -> None:
        # The reader of a file format such as CSV hands each row over as JSON.
        self._decode = DECODERS.get(format, DECODERS["auto"])
        self._may_be_data = self._decode is not DECODERS["text"]
        self._expects_fields, self._unwrap = expects_fields, unwrap
        self._schemas = schemas
        self.selection = Selection(where) if where else None
        self._id_field = Field(id_field)
        self._text_fields = [Field(name) for name in text_fields]
        self._is_standard = list(text_fields) == ["text"]  # then "tokens" and "counts" also serve
        self._time_fields = [Field(name) for name in time_fields]
        self._kept_fields = [Field(name) for name in keep]
        self._patterns = [_compiled(pattern) for pattern in strip]
        # The named fields that no record has had so far, which may be misspelt. A single text field
        # is not tracked, because a record without it is rejected.
        self.unseen_fields = dict.fromkeys([*(text_fields if len(text_fields) > 1 else ()), *keep])
        self.unseen_fields |= dict.fromkeys(field.name for field in Selection(where).wanted)
        usual_times = {*time_fields} in (set(), {*TIME_FIELDS})
        has_other_fields = not (self._is_standard and id_field == "id" and usual_times)
        has_other_decoder = self._decode is not DECODERS["auto"]
        self.has_no_options = not (has_other_fields or strip or has_other_decoder)
        reads_json = self._decode in (DECODERS["auto"], DECODERS["json"])
        needs_more = strip or keep or where or unwrap or schemas or len(text_fields) > 1
        self._has_plain_texts = reads_json and not needs_more

    def unwrap(self, record: Record) -> Record:
        return self._unwrap(record) if self._unwrap else record

    def parse(self, record: Record) -> ParsedRecord:
        """Parse and check a record. For a bad one, the result has the reason and any id."""
        if self._unwrap:
            record = self._unwrap(record)
        try:
            message = self.message(record)
            return ParsedRecord(record, self, message, check_document(message.document))
        except InputError as error:
            message = self._build_message(None, self.fields(record))
            message = record.message if record.message and not record.path_fields else message
            return ParsedRecord(record, self, message, "", str(error), error.redacted)

    def plain_texts(self, records: Sequence[Record]) -> list[str]:
        """The documents that `parse` would find, for the usual records, at a fraction of its cost.

        A usual record is a JSON object with a text in its text field. Any other gives "" here.
        """
        first, rest = records[:_PROBED_RECORDS], records[_PROBED_RECORDS:]
        if self._has_plain_texts and any(texts := self._plain_texts(first)):
            return texts + self._plain_texts(rest)
        return [""] * len(records)

    def _plain_texts(self, records: Sequence[Record]) -> list[str]:
        values = [
            value
            if (value := record.value)
            and value[0] == _OPENING_BRACE
            and len(value) <= MAX_RECORD_BYTES
            and not (record.problem or record.message)
            else b"{}"
            for record in records
        ]
        name, is_named = self._text_fields[0].name, not self._is_standard
        return [
            text
            if type(text := fields.get(name)) is str
            and (is_named or ("tokens" not in fields and "counts" not in fields))
            else ""
            for fields in well_formed_objects(values)
        ]

    def message(self, record: Record) -> Message:
        """Extract the record's message, without checking its document. Raises `InputError`."""
        if record.problem:
            raise InputError(record.problem)
        if message := record.message:  # the file's reader has already extracted it
            return self._without_own_fields(message, record.path_fields)
        content = self._content(record)
        if isinstance(content, dict):
            fields = content | record.path_fields if record.path_fields else content
            if self.selection and not self.selection.matches(fields, self.unseen_fields):
                return _FILTERED
            if self._is_standard:
                document = self._standard_document(content)
            else:
                document = self._joined_text(content)
            return self._build_message(document, fields)
        if not content:
            return Message(None)
        return self._without_own_fields(Message(content), record.path_fields)

    def fields(self, record: Record) -> dict[str, Any]:
        """Decode all of a record's fields. Plain text has only those of its file's path."""
        with suppress(InputError):
            if isinstance(content := self._content(record), dict):
                return content | record.path_fields if record.path_fields else content
        return dict(record.path_fields or {})

    def key_text(self, record: Record) -> str | None:
        """A record's key as text. One with a schema is decoded, or else given in hexadecimal."""
        if not (key := record.key):
            return None
        if self._schemas and (text := self._schemas.key_text(record)) is not None:
            return text
        return key.hex() if key[0] == 0 else key.decode(errors="backslashreplace")

    def _content(self, record: Record) -> str | dict[str, Any]:
        """Decode a record's bytes into plain text or fields. A tombstone is an empty text."""
        if (value := record.value) is None:
            return record.fields or ""
        if len(value) > MAX_RECORD_BYTES:
            raise InputError(TOO_LARGE)
        if self._schemas and (content := self._schemas.content(record)) is not None:
            return content
        if self._may_be_data and value[:1] != b"{":
            if record.headers:
                require_no_schema(record)
            require_prose(value, self._expects_fields)
        return self._decode(value)

    def _without_own_fields(self, message: Message, path_fields: dict[str, str] | None) -> Message:
        """Finish the message of plain text or word counts, which has only its path's fields."""
        if self.selection and not self.selection.matches(path_fields or {}, self.unseen_fields):
            return _FILTERED
        if isinstance(message.document, str):
            message = Message(self._stripped(message.document), message.id)
        if not path_fields:
            return message
        found = self._build_message(message.document, path_fields)
        return Message(found.document, found.id or message.id, found.time, found.kept)

    def _build_message(self, document: Any, fields: dict[str, Any]) -> Message:
        """Build a message from a document and the record's id, date and kept fields."""
        doc_id = _as_id(ids[0]) if (ids := self._id_field.find(fields)) else None
        if not (self._time_fields or self._kept_fields):
            return Message(document, doc_id)
        times = (value for field in self._time_fields for value in field.find(fields))
        time = next((value for value in times if value is not None and value != ""), None)
        kept = {}
        for field in self._kept_fields:
            if values := field.find(fields):
                self.unseen_fields.pop(field.name, None)
                kept[field.name] = values if field.is_plural else values[0]
        return Message(document, doc_id, time, kept)

    def _standard_document(self, fields: dict[str, Any]) -> Any:
        """Take the document from whichever of "text", "tokens" and "counts" the record has."""
        text = fields.get("text")
        if type(text) is str and "tokens" not in fields and "counts" not in fields:
            return self._stripped(text) if self._patterns else text
        filled = [name for name in _KINDS if fields.get(name) is not None]
        if len(filled) > 1 and self._schemas:  # in Protobuf, a field that is not set is empty
            filled = [name for name in filled if fields[name] not in ("", [], {})] or filled[:1]
        if len(filled) > 1:
            raise InputError(f'the record has both "{filled[0]}" and "{filled[1]}"; send one')
        if not filled:
            is_empty = not (fields.keys().isdisjoint(_KINDS) or self._text_fields[0].find(fields))
            return None if is_empty else self._joined_text(fields)
        kind, noun = _KINDS[filled[0]]
        document = fields[filled[0]]
        if not isinstance(document, kind):
            raise InputError(f'"{filled[0]}" is not {noun}')
        return self._stripped(document) if isinstance(document, str) else document

    def _joined_text(self, fields: dict[str, Any]) -> str | None:
        """Join the texts of the fields that the user named, ignoring the record's other fields.

        If several are named, one that holds a number is skipped, as tokenisation would drop it.
        """
        is_only_field = len(self._text_fields) == 1
        if is_only_field and type(text := fields.get(self._text_fields[0].name)) is str:
            self.unseen_fields.pop(self._text_fields[0].name, None)
            return self._stripped(text) or None
        found = {
            field.name: values for field in self._text_fields if (values := field.find(fields))
        }
        if not found:
            reason = f'no field named "{self._text_fields[0].name}"; name it with --text-field'
            path = wrapped_list(fields)
            hint = f"; if a file lists its records there, pass --records {path}" if path else ""
            raise InputError(f"{reason} (found: {list_names(fields)}){hint}", redacted=reason)
        parts = []
        for name, values in found.items():
            self.unseen_fields.pop(name, None)
            for part in (part for v in values for part in (v if isinstance(v, list) else [v])):
                if isinstance(part, str):
                    parts.append(self._stripped(part))
                elif part is not None and (is_only_field or isinstance(part, dict | list)):
                    raise InputError(f'"{name}" is not a string')
        return "\n".join(parts) or None

    def _stripped(self, text: str) -> str:
        """Remove the matches of the --strip patterns. Raises `InputError` on a timeout."""
        try:
            for pattern in self._patterns:
                text = pattern.sub(_replacement, text.replace("\r\n", "\n"), timeout=_STRIP_SECONDS)
        except (TimeoutError, MemoryError):
            raise InputError(f"--strip took over {_STRIP_SECONDS:g} s on the record") from None
        return text


def _as_id(value: object) -> str | None:
    if type(value) is str:
        return value or None
    if type(value) is float and value.is_integer():  # as pandas saves ids if one is missing
        value = int(value)
    return str(value) if type(value) in (int, float) else None


def _replacement(match: regex.Match[str]) -> str:
    """Replace a match by a space, but an empty match by nothing, so that words stay whole."""
    return " " if match[0] else ""


def _compiled(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError) as error:
        raise SettingError(f"--strip {pattern!r} is not a regular expression: {error}.") from None
