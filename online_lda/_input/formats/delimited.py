"""Reads CSV and TSV as programs and spreadsheets save them. Each row becomes a JSON object."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import msgspec

from online_lda._errors import InputError
from online_lda._input import text_files
from online_lda._input.fields import fold_name, list_names
from online_lda._input.input_file import InputFile
from online_lda._input.records import MAX_RECORD_BYTES, TOO_LARGE, Entry

_SEPARATORS = ",;\t|"
_HEAD_LINES, _HEAD_CHARACTERS = 50, 2**20  # the header must lie within both limits
_SEP_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's line that declares the separator


class _Row(NamedTuple):
    line: int  # the number of its first line
    cells: list[str]
    text: str  # as the file has it

    @property
    def width(self) -> int:
        """The number of cells that are not blank."""
        return sum(1 for cell in self.cells if cell.strip())


class _QuoteError(Exception):
    """A quote stays open for too long to recover from. The argument is its line number."""


def recognises(file: InputFile) -> bool:
    return file.options.names_fields or _has_header(file.head, file.options.columns)


def read_csv(file: InputFile) -> Iterator[Entry]:
    return _read(file, ",")


def read_tsv(file: InputFile) -> Iterator[Entry]:
    return _read(file, "\t")


def _has_header(head: Sequence[str], columns: Sequence[str]) -> bool:
    """Whether these lines hold a header: the wanted columns among several cells, and not prose."""
    tabbed = (row for line in head for row in _rows([line], "\t"))
    others = (row for separator in _SEPARATORS for row in _rows(head[:1], separator))
    terse = (row for row in others if all(len(cell.split()) < 4 for cell in row.cells))
    return any(len(row.cells) > 1 and _has_columns(row, columns) for row in chain(tabbed, terse))


def _read(file: InputFile, likeliest: str) -> Iterator[Entry]:
    """Read a table. `likeliest` is the separator that the file's name or --format suggests."""
    text = text_files.lines(file.decoded_pieces())
    try:
        yield from _entries(text, file.name, file.options.columns, likeliest)
    except _QuoteError as error:
        raise InputError(
            f"{file.name}: the quote in line {error} is never closed, or {TOO_LARGE}."
        ) from None


def _entries(
    lines: Iterator[str], name: object, columns: Sequence[str], likeliest: str
) -> Iterator[Entry]:
    """Find the separator and the header, and yield an entry for each row below the header."""
    head, size = list[str](), 0
    while len(head) < _HEAD_LINES and size < _HEAD_CHARACTERS and (line := next(lines, "")):
        head.append(line)
        size += len(line)
    separators = dict.fromkeys(likeliest + _SEPARATORS)
    if head and (declared := _SEP_LINE.fullmatch(head[0])):
        head[0], separators = "\n", {declared[1]: None}
    readings = {separator: list(_rows(head, separator)) for separator in separators}
    if not any(row.width for row in readings[next(iter(separators))]):
        return
    separator, header = _find_header(readings, name, columns)
    names = [cell.strip() for cell in header.cells]
    while not names[-1]:
        names.pop()
    header_text = header.text.strip("\n")
    for column in columns:
        if (names.count(column) or [*map(fold_name, names)].count(fold_name(column))) > 1:
            raise InputError(f'{name} has several columns named "{column}". Rename all but one.')
    for row in _rows(chain(head, lines), separator, len(header.cells)):
        if row.line > header.line and row.width and row.text.strip("\ufeff\n") != header_text:
            yield _entry(row, names, separator)


def _entry(row: _Row, names: list[str], separator: str) -> Entry:
    """Turn a row into a JSON object, or into a rejected entry if it is too long or too wide."""
    cells, text = row.cells, row.text.removesuffix("\n")
    if len(text) > MAX_RECORD_BYTES:
        return Entry(row.line, text.encode(), problem=TOO_LARGE)
    if len(names) == 1:  # with one column, nothing had to be quoted
        cells = [separator.join(cells).rstrip(separator)]
    if any(cell.strip() for cell in cells[len(names) :]):
        problem = f"the row has {len(cells)} cells and the header {len(names)}; is a quote missing?"
        return Entry(row.line, text.encode(), problem=problem)
    fields = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
    # Beside a text column, "tokens" and "counts" hold numbers, and are not the document.
    if "text" in map(fold_name, names):
        fields = {key: cell for key, cell in fields.items() if key not in ("tokens", "counts")}
    return Entry(row.line, msgspec.json.encode(fields), original=text.encode())


def _find_header(
    readings: dict[str, list[_Row]], name: object, columns: Sequence[str]
) -> tuple[str, _Row]:
    """Choose the separator and the header row, given the first rows under each separator.

    If the columns are given as numbers, the file has no header, and one is made up.
    """
    separator = max(readings, key=lambda s: sum(len(row.cells) > 1 for row in readings[s]))
    widest = max(readings[separator][:10], key=lambda row: row.width)
    if all(column.isdecimal() and len(column) < 6 for column in columns):
        width = max(len(row.cells) for row in readings[separator])
        return separator, _Row(0, [str(n + 1) for n in range(width)], "")
    found = [
        (candidate, row)
        for candidate, rows in readings.items()
        for row in _possible_headers(rows)
        if _has_columns(row, columns)
    ]
    if found:
        return max(found, key=lambda pair: pair[1].width)
    missing = next((column for column in columns if not _has_columns(widest, [column])), columns[0])
    raise InputError(
        f'{name}: no column named "{missing}" (found: {list_names(widest.cells)}). '
        "Name the text with --text-field, or give its number there if the file has no header."
    )


def _possible_headers(rows: Iterable[_Row]) -> Iterator[_Row]:
    """Yield the rows that could be a header: only narrower rows lie above, up to an empty row."""
    widest = 0
    for row in rows:
        if row.width > widest or row.width == widest == 1:
            yield row
        widest = max(widest, row.width) if row.width else 0


def _has_columns(row: _Row, columns: Sequence[str]) -> bool:
    return {*map(fold_name, columns)} <= {*map(fold_name, row.cells)}


def _require_one_row(lines: list[str], n_cells: int) -> None:
    """Raise `csv.Error` if each line has a whole row's tabs, so the lines are separate rows."""
    if all(line.count("\t") == n_cells - 1 for line in lines if line != "\n"):
        raise csv.Error


def _rows(lines: Iterable[str], separator: str, n_cells: int = 0) -> Iterator[_Row]:
    """Parse lines into rows, recovering from quotes that were meant as ordinary characters.

    A quote that is never properly closed is taken literally, so it swallows no other row. So are
    quotes around lines that each have a whole row's tabs, because many programs never quote TSV.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    lines = iter(lines)
    again = deque[str]()  # lines that a false quote swallowed, to be parsed again
    number = 1
    budget = MAX_RECORD_BYTES  # characters that may still be read twice; it keeps the time linear

    def supply(taken: list[str]) -> Iterator[str]:
        size = 0
        while size <= MAX_RECORD_BYTES and (line := again.popleft() if again else next(lines, "")):
            taken.append(line)
            size += len(line)
            yield line

    while True:
        taken: list[str] = []
        try:
            cells = next(csv.reader(supply(taken), delimiter=separator, strict=True), None)
            if separator == "\t" and min(len(taken), n_cells) > 1:
                _require_one_row(taken, n_cells)
        except csv.Error:
            if len(taken) > 1 and (budget := budget - sum(map(len, taken))) < 0:
                raise _QuoteError(number) from None
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = taken[0].removesuffix("\n").split(separator)
        if cells is None:
            return
        yield _Row(number, cells, "".join(taken))
        number += len(taken)
        budget = min(budget + 8 * len(taken[0]), MAX_RECORD_BYTES)
