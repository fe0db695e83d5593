"""Tells a file's format, and reads it or a whole folder. docs/files.md states the rules."""

import os
import re
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path

from msgspec.structs import replace

from online_lda._errors import InputError
from online_lda._input import bags, tables
from online_lda._input.entries import MAX_RECORD_BYTES, TOO_LARGE, Entry, Layout, Message
from online_lda._input.lines import as_bytes, is_unicode, lines, read_pieces, strictly
from online_lda._input.values import read_values

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "auto"),
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".ldac", ".lda-c"), "ldac"),
    **dict.fromkeys((".mtx", ".mm"), "mm"),
    ".csv": "csv",
}
# Read line by line these would train without complaint, on the wrong thing.
_UNREADABLE = ".xls .xlsx .ods .doc .docx .pdf .parquet .zip .tar .tgz".split()  # noqa: SIM905
_ARRAY_OR_INDENTED = re.compile(r'\s*(?:\[\s*(?:$|[{\["\]])|\{\s*$)')
_LDAC = re.compile(r"\s*\d++(?:\s++\d++:[\d.]++)++\s*")
_TOKENS = re.compile(r'\s*\[\s*(?:".*"\s*)?\]\s*')
_VOCABULARY = re.compile(r"(?:^|\.)vocab(?:\.|$)")
_HEAD_LINES, _MOST_BLANK_LINES = 8, 1000  # that tell the format, and among them


def read_entries(path: Path | None, layout: Layout) -> Iterator[Entry]:
    """Of a file, a folder, or standard input if there is no path. Raises `InputError`."""
    if path and os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises on a long path)
        return _folder(path, layout)
    return _file(path, layout)


def check(path: Path, layout: Layout) -> None:
    """Raises `InputError` unless the start of the file or folder can be read."""
    next(_folder(path, layout) if path.is_dir() else _file(path, layout, sorts=False), None)


class _Lookahead:
    """Shows the first lines that are not blank, and then gives all the pieces from the start."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._taken = pieces, list[str]()

    def next_lines(self, n_lines: int) -> list[str]:
        found: list[str] = []
        for piece in islice(self._pieces, _MOST_BLANK_LINES):
            self._taken.append(piece)
            if not piece.isspace():
                found.append(piece)
            if len(found) == n_lines or not piece.endswith("\n"):
                break  # the start of a very long line tells enough
        return found

    def rewound(self) -> Iterator[str]:
        return chain(self._taken, self._pieces)


def _file(path: Path | None, layout: Layout, sorts: bool = True) -> Iterator[Entry]:
    name, stem = path or "standard input", _stem(path) if path else ""
    ahead = _Lookahead(read_pieces(path, layout.encoding))
    head = ahead.next_lines(_HEAD_LINES if path and path.is_file() else 1)  # a pipe may be slow
    format = _format(name, stem.lower(), head or [""], layout)
    unwrap = format == "values" and not (
        _TOKENS.fullmatch(head[0]) and (head[1:] or ahead.next_lines(1))
    )
    pieces = ahead.rewound()
    if format == "lines":
        for number, line in enumerate(lines(pieces), 1):
            yield Entry(number, as_bytes(line.removesuffix("\n")))
        return
    pieces = strictly(pieces, name, layout.encoding)
    if format == "values":
        yield from read_values(pieces, name, unwrap)
    elif format in ("csv", "tsv"):
        likeliest = "," if format == "csv" else "\t"
        yield from tables.read_table(lines(pieces), name, layout.columns, likeliest)
    elif format == "ldac":
        words = bags.read_vocabulary(path, stem, layout, counted=False)
        yield from bags.read_ldac(lines(pieces), words)
    else:
        words = bags.read_vocabulary(path, stem, layout, counted=True)
        if sorts:
            yield from bags.read_coordinates(lines(pieces), name, words)


def _format(name: object, stem: str, head: list[str], layout: Layout) -> str:
    """From the option, the file's name, or else its first lines that are not blank."""
    format, suffix, first = layout.format, Path(stem).suffix, head[0]
    if format == "auto":
        if suffix in _UNREADABLE:
            raise InputError(f"{name}: {suffix} is not read. Save it as CSV, JSON Lines or text.")
        format = _named_format(Path(stem)) or "auto"
    if format in ("auto", "json") and _ARRAY_OR_INDENTED.match(first):
        return "values"
    if format != "auto":
        return "lines" if format in ("json", "text") else format
    is_object = first.lstrip().startswith("{")
    goes_on = is_object and first.rstrip().endswith(",") and suffix not in (".jsonl", ".ndjson")
    if goes_on or (suffix == ".json" and first and not is_object):
        return "values"
    if suffix in _BY_SUFFIX or not first or is_object:
        return "lines"
    if _LDAC.fullmatch(next((line for line in head if line.strip() != "0"), "")):
        return "ldac"
    if first.lower().startswith("%%matrixmarket") or layout.vocabulary:
        return "mm"
    has_columns = layout.columns != Layout().columns or tables.has_header(head, layout.columns)
    return "csv" if has_columns else "lines"


def _named_format(path: Path) -> str | None:
    stem = _stem(path).lower()
    return "uci" if stem.startswith("docword.") else _BY_SUFFIX.get(Path(stem).suffix)


def _stem(path: Path) -> str:
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name


def _folder(folder: Path, layout: Layout) -> Iterator[Entry]:
    """Each file is one document, unless its name or --format says that it holds records."""
    numbers, empty = count(1), True
    has_fields = layout.columns != Layout().columns
    for path in _files_in(folder):
        empty = False
        has_records = _named_format(path) or (has_fields and not Path(_stem(path)).suffix)
        if layout.format == "text" or (layout.format == "auto" and not has_records):
            yield _whole(next(numbers), path, path.relative_to(folder), layout.encoding)
        else:
            for entry in _file(path, layout):
                yield replace(entry, number=next(numbers))
    if empty:
        raise InputError(f"the folder {folder} has no files.")


def _whole(number: int, path: Path, relative: Path, encoding: str) -> Entry:
    pieces, size, name = [], 0, os.fsencode(relative).decode(errors="backslashreplace")
    for piece in read_pieces(path, encoding):
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_RECORD_BYTES:
            return Entry(number, as_bytes("".join(pieces)), problem=f"{name}: {TOO_LARGE}")
    text = "".join(pieces)
    if path.suffix.lower() in _UNREADABLE:
        return Entry(number, as_bytes(text), problem=f"{name}: {path.suffix} is not read")
    if "\0" in text or not is_unicode(text):
        problem = f"{name} is not {encoding} text; if it is in another, pass --encoding"
        return Entry(number, as_bytes(text), problem=problem)
    return Entry.of(number, Message(text, name), f"{name}\n{text}")


def _files_in(folder: Path) -> Iterator[Path]:
    """In order of name, with 2 before 10. Hidden ones, and links to folders, are left out."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = _in_order(folders)
        if {"ldac", "uci", "mm"} & {_named_format(Path(name)) for name in names}:
            names = [name for name in names if not _VOCABULARY.search(name)]
        paths = (Path(parent, name) for name in _in_order(names))
        yield from (path for path in paths if path.is_file())


def _in_order(names: list[str]) -> list[str]:
    shown = (name for name in names if not name.startswith("."))
    return sorted(shown, key=lambda n: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), n), n))
