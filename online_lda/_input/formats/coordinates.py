"""UCI bag-of-words and Matrix Market: on each line a row, a column and a count."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from math import nan
from operator import itemgetter

from online_lda._errors import InputError
from online_lda._input.formats.vocabulary_file import read_vocabulary
from online_lda._input.input_file import InputFile
from online_lda._input.records import Entry, Message
from online_lda._input.text_files import lines, numbered_lines

_MOST_EMPTY_DOCUMENTS = 10**6  # or as many as there are counts
_OTHER_BANNER = re.compile(r"%%matrixmarket(?! matrix coordinate (real|integer|pattern) general)")

_Numbered = Iterator[tuple[int, str]]


def recognises(file: InputFile) -> bool:
    return file.first_line.lower().startswith("%%matrixmarket") or bool(file.options.vocabulary)


def read(file: InputFile) -> Iterator[Entry]:
    words = read_vocabulary(file, counted=True)
    if not file.is_preview:  # the first document is known only after the whole file is sorted
        yield from _read_sorted(lines(file.decoded_pieces()), file.name, words)


def _read_sorted(text: Iterable[str], name: object, words: list[str]) -> Iterator[Entry]:
    """Both formats give three sizes, and then a row, a column and a count on each line, from 1.

    The lines may come in any order, so they are sorted in a temporary file.
    """
    rows = _without_comments(numbered_lines(text), name)
    n_rows, n_columns, n_counts = sizes = _sizes(rows, name)
    transposed = n_rows == len(words) != n_columns  # a term-document matrix
    n_docs, n_words = (n_columns, n_rows) if transposed else (n_rows, n_columns)
    if n_words != len(words):
        raise InputError(
            f"{name} is {n_rows:,} by {n_columns:,}, and its vocabulary has {len(words):,} words. "
            "Pass the right --vocabulary."
        )
    if n_docs > max(n_counts, _MOST_EMPTY_DOCUMENTS) + n_counts:
        raise InputError(f"{name} claims {n_docs:,} documents with only {n_counts:,} counts.")
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as table:
            columns = "word, document" if transposed else "document, word"
            table.execute(f"CREATE TABLE counts ({columns}, count)")
            found = table.executemany(
                "INSERT INTO counts VALUES (?, ?, ?)", _triples(rows, name, sizes)
            ).rowcount
            if found != n_counts:
                raise InputError(f"{name} has {found:,} counts, and its header says {n_counts:,}.")
            query = "SELECT document, word, count FROM counts ORDER BY document, rowid"
            yield from _documents(table.execute(query), n_docs, words)
    except sqlite3.Error as error:
        raise InputError(f"cannot sort {name}: {error}. Set TMPDIR to a larger disk.") from None


def _documents(
    triples: Iterable[tuple[int, int, float | None]], n_docs: int, words: list[str]
) -> Iterator[Entry]:
    last = 0
    for number, own in groupby(triples, itemgetter(0)):
        yield from (Entry.of(n, Message(None, str(n))) for n in range(last + 1, number))
        counts, last = defaultdict[str, float](float), number
        for _, word, count in own:  # SQLite has turned NaN into None
            counts[words[word - 1]] += nan if count is None else count
        yield Entry.of(number, Message(dict(counts), str(number)))
    yield from (Entry.of(n, Message(None, str(n))) for n in range(last + 1, n_docs + 1))


def _without_comments(rows: _Numbered, name: object) -> _Numbered:
    for number, line in rows:
        if not line.startswith("%"):
            yield number, line
        elif _OTHER_BANNER.match(" ".join(line.lower().split())):
            raise InputError(f'{name} must be a "coordinate" matrix that is "general" and real.')


def _sizes(rows: _Numbered, name: object) -> tuple[int, int, int]:
    sizes: list[str] = []
    while len(sizes) < 3 and (row := next(rows, None)):
        sizes += row[1].split()
    if len(sizes) != 3 or not all(size.isdecimal() and len(size) < 16 for size in sizes):
        raise InputError(f"{name} does not start with its numbers of documents, words and counts.")
    return int(sizes[0]), int(sizes[1]), int(sizes[2])


def _triples(
    rows: _Numbered, name: object, sizes: tuple[int, int, int]
) -> Iterator[tuple[int, int, float]]:
    for number, line in rows:
        try:
            row, column, *rest = line.split()
            (count,) = rest or ["1"]
            triple = int(row), int(column), float(count)
        except ValueError:
            triple = 0, 0, 0.0
        if not (0 < triple[0] <= sizes[0] and 0 < triple[1] <= sizes[1]):
            raise InputError(
                f"{name}: line {number:,} is not a row from 1 to {sizes[0]:,}, a column from 1 to "
                f"{sizes[1]:,} and a count."
            )
        yield triple
