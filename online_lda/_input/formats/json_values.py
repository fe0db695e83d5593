"""Reads JSON Lines, a JSON array, or a series of indented objects, one element at a time."""

import json
import re
from collections.abc import Iterator

from online_lda._errors import InputError
from online_lda._input.formats import text_lines
from online_lda._input.input_file import InputFile
from online_lda._input.records import MAX_RECORD_BYTES, TOO_LARGE, Entry, Message
from online_lda._input.text_files import as_bytes, is_unicode

# This lenient scanner only finds where an element ends. The record is validated when it is parsed.
_SCAN = json.JSONDecoder(strict=False, parse_int=len, parse_float=len).raw_decode
_NOT_SEPARATOR = re.compile(r"[^\s,]")
_ARRAY_OR_INDENTED = re.compile(r'\s*(?:\[\s*(?:$|[{\["\]])|\{\s*$)')
_TOKENS = re.compile(r'\s*\[\s*(?:".*"\s*)?\]\s*')
_LEAST_READ = 2**16  # characters
_END_MARGIN = 16  # characters; this near the buffer's end, a JSON token may have been cut in two


def recognises(file: InputFile) -> bool:
    first = file.first_line
    return not first or first.lstrip().startswith("{") or bool(_ARRAY_OR_INDENTED.match(first))


def read(file: InputFile) -> Iterator[Entry]:
    if not _spans_lines(file):
        return text_lines.read(file)
    # A list of strings is one document's tokens if more lines follow, and else a list of texts.
    has_token_lists = _TOKENS.fullmatch(file.first_line) and file.has_second_line()
    return _read_values(file.decoded_pieces(), file.name, unwrap=not has_token_lists)


def _spans_lines(file: InputFile) -> bool:
    """Whether the file needs a JSON scanner, because it is not simply one record on each line."""
    first, suffix = file.first_line, file.suffix
    if _ARRAY_OR_INDENTED.match(first):
        return True
    if file.options.format != "auto":
        return False
    if first.lstrip().startswith("{"):
        return first.rstrip().endswith(",") and suffix not in (".jsonl", ".ndjson")
    return suffix == ".json" and bool(first)


class _Buffer:
    """A window on the file's text, from which JSON values are taken one at a time."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces = pieces
        self.text = ""
        self.at = 0  # the index in `text` of the first unread character
        self._lines_before = 0  # line breaks in the text that has been dropped

    def extend(self) -> bool:
        """Drop the used text, and at least double the rest. Returns False at the file's end."""
        parts = [self.text[self.at :]]
        wanted = max(len(self.text) - self.at, _LEAST_READ)
        while wanted > 0 and (piece := next(self._pieces, "")):
            parts.append(piece)
            wanted -= len(piece)
        if len(parts) > 1:
            self._lines_before += self.text.count("\n", 0, self.at)
            self.text, self.at = "".join(parts), 0
        return len(parts) > 1

    def line(self, index: int) -> int:
        """The file's line number at this index of `text`."""
        return self._lines_before + self.text.count("\n", 0, index) + 1

    def peek(self) -> str:
        """Skip white space and commas, and return the next character, or "" at the file's end."""
        while True:
            found = _NOT_SEPARATOR.search(self.text, self.at)
            self.at = found.start() if found else len(self.text)
            if found or not self.extend():
                return self.text[self.at : self.at + 1]

    def take(self) -> tuple[object, str]:
        """Consume the next value, and return it with its text. Raises `ValueError`."""
        while True:
            try:
                value, end = _SCAN(self.text, self.at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self.text) - _END_MARGIN or "Unterminated" in error.msg
                if cut and len(self.text) - self.at > MAX_RECORD_BYTES:
                    raise ValueError(f"{TOO_LARGE}, from line {self.line(self.at):,}") from None
                if not (cut and self.extend()):
                    raise ValueError(f"{error.msg}, line {self.line(error.pos):,}") from None
            except RecursionError:
                raise ValueError(f"it is nested too deeply, line {self.line(self.at):,}") from None
            else:
                if end < len(self.text) - _END_MARGIN or not self.extend():
                    text, self.at = self.text[self.at : end], end
                    return value, text


def _read_values(pieces: Iterator[str], name: object, unwrap: bool) -> Iterator[Entry]:
    """Yield an entry for each top-level value.

    With `unwrap`, an outermost array is a list of records. Without it, each such array is one
    record: a list of tokens.
    """
    buffer = _Buffer(pieces)
    number = 0
    in_array = False
    while mark := buffer.peek():
        if unwrap and mark == ("]" if in_array else "["):
            in_array = not in_array
            buffer.at += 1
            continue
        number += 1
        try:
            value, text = buffer.take()
        except ValueError as error:
            raise InputError(
                f"{name}: record {number:,} is not readable JSON ({error}). Fix it and run again."
            ) from None
        yield json_entry(number, value, as_bytes(text))
    if in_array:
        raise InputError(f"{name} is cut short: its array has no end after {number:,} records.")


def json_entry(number: int, value: object, text: bytes) -> Entry:
    """Make the entry for one element of a JSON array, given its parsed value and its text."""
    if isinstance(value, dict):
        return Entry(number, text)
    words = value if isinstance(value, list) else [value]
    if value is None or all(isinstance(word, str) and is_unicode(word) for word in words):
        return Entry(number, text, Message(value))
    problem = "the record is neither an object, nor text, nor a list of tokens"
    return Entry(number, text, problem=problem)
