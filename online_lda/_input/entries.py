"""What passes from the readers of files to the decoder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

MAX_RECORD_BYTES = 16 * 2**20
TOO_LARGE = f"the record is larger than {MAX_RECORD_BYTES // 2**20} MiB"

_KINDS: dict[type, str] = {str: "text", list: "tokens", dict: "counts"}


class Message(msgspec.Struct, frozen=True):
    document: Any  # text, tokens or counts as the record had them, or None if it is empty
    id: str | None = None
    time: Any = None  # these two as the record had them, if the decoder was asked for them
    kept: dict[str, Any] | None = None

    def encode(self) -> bytes:
        """The record that a decoder with default settings reads as this message."""
        kind = _KINDS.get(type(self.document), "text")
        time = {} if self.time is None else {"time": self.time}
        return msgspec.json.encode({"id": self.id, kind: self.document, **time})


class Entry(msgspec.Struct, frozen=True, gc=False):
    """One record of a file."""

    number: int  # its first line, or its place among the file's documents
    value: bytes  # for the decoder, unless the format has settled one of the next two
    message: Message | None = None
    problem: str | None = None  # why it is rejected
    original: bytes | None = None  # as the file has it, where `value` is in another form

    @classmethod
    def of(cls, number: int, message: Message, original: str | None = None) -> "Entry":
        return cls(number, message.encode(), message, None, original.encode() if original else None)


@dataclass(frozen=True, slots=True)
class Layout:
    """What the user has said about the files."""

    format: str = "auto"
    encoding: str = "utf-8"
    columns: tuple[str, ...] = ("text",)
    vocabulary: Path | None = None
