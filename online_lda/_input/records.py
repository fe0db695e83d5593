"""A record as a file or Kafka gives it, and the message that is extracted from it."""

from collections.abc import Sequence
from typing import Any

import msgspec

from online_lda._input.progress import Position

MAX_RECORD_BYTES = 16 * 2**20
TOO_LARGE = f"the record is larger than {MAX_RECORD_BYTES // 2**20} MiB"

Header = tuple[str, bytes | None]  # of a Kafka record

_KINDS: dict[type, str] = {str: "text", list: "tokens", dict: "counts"}


class Message(msgspec.Struct, frozen=True):
    """The parts of a record that matter: its document, id, date and kept fields."""

    document: Any  # text, tokens or counts as the record had them, or None if it is empty
    id: str | None = None
    time: Any = None  # as the record had it, if the parser was asked for it
    kept: dict[str, Any] | None = None  # the fields that the user wants copied into the result
    is_filtered: bool = False  # whether --where leaves the record out

    def encode(self) -> bytes:
        """Encode the message as a JSON record that a default `MessageParser` reads back."""
        kind = _KINDS.get(type(self.document), "text")
        time = {} if self.time is None else {"time": self.time}
        return msgspec.json.encode(
            {**(self.kept or {}), "id": self.id, kind: self.document, **time}
        )


class Entry(msgspec.Struct, frozen=True, gc=False):
    """One record of a file, as the reader of the file's format yields it."""

    number: int  # its first line's number, or its number among the file's documents
    value: bytes  # parsed later, unless the reader has set `message` or `problem`
    message: Message | None = None
    problem: str | None = None  # why it is rejected
    original: bytes | None = None  # the file's own bytes, if `value` is in another form
    path_fields: dict[str, str] | None = None  # from --path-pattern

    @classmethod
    def of(cls, number: int, message: Message, original: str | None = None) -> "Entry":
        """An entry for a message that the reader has already extracted."""
        return cls(number, message.encode(), message, None, original.encode() if original else None)


class Record(msgspec.Struct, frozen=True, gc=False):
    """One record of any source, with its place in that source."""

    value: bytes | None
    key: bytes | None
    stream: str  # a file's path, or "topic/partition"
    number: int  # its offset in a partition, or its line in a file
    after: Position | None  # the position after this record, if it is from a file
    separator: str = ":"  # between the stream and the number, in `place`
    message: Message | None = None  # these two are as in `Entry`
    problem: str | None = None
    fields: dict[str, Any] | None = None  # in place of `value`, if a program passed a dict
    timestamp: int | None = None  # Kafka's, as Unix time in ms
    headers: Sequence[Header] = ()
    path_fields: dict[str, str] | None = None  # from --path-pattern
    epoch: int = -1  # Kafka's leader epoch

    @classmethod
    def of(
        cls, entry: Entry, stream: str, after: Position | None, separator: str = ":"
    ) -> "Record":
        """The record for a file's entry. It has no key."""
        return cls(
            entry.value,
            None,
            stream,
            entry.number,
            after,
            separator,
            entry.message,
            entry.problem,
            path_fields=entry.path_fields,
        )

    @property
    def is_from_kafka(self) -> bool:
        return self.separator == "/"

    @property
    def place(self) -> str:
        """The record's location as users see it: "docs/3/1207" or "news.jsonl:18"."""
        return f"{self.stream}{self.separator}{self.number}"
