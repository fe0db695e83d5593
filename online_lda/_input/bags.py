"""Word counts by number, with a vocabulary file: LDA-C, UCI bag-of-words and Matrix Market."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from math import nan
from operator import itemgetter
from pathlib import Path

from online_lda._errors import InputError
from online_lda._input.entries import MAX_RECORD_BYTES, TOO_LARGE, Entry, Layout, Message
from online_lda._input.lines import lines, read_pieces, strictly

_MOST_VOCABULARY_CHARACTERS = 2**28
_MOST_EMPTY_DOCUMENTS = 10**6  # or as many as there are counts
_OTHER_BANNER = re.compile(r"%%matrixmarket(?! matrix coordinate (real|integer|pattern) general)")

_Numbered = Iterator[tuple[int, str]]


def read_vocabulary(corpus: Path | None, stem: str, layout: Layout, counted: bool) -> list[str]:
    """From --vocabulary, or from beside the corpus, whose name is `stem` without compression.

    Unless the corpus has `counted` its words, an empty line may or may not take up a number.
    """
    path = layout.vocabulary
    if path is None and corpus:
        bare = Path(stem).stem
        names = [stem.replace("docword", "vocab"), f"{stem}.vocab", f"{bare}.vocab.txt"]
        names += [f"{bare}.vocab", "vocab.txt"]
        files = (corpus.parent / f"{name}{end}" for name in names for end in ("", ".gz"))
        path = next((f for f in files if "vocab" in f.name and f != corpus and f.is_file()), None)
    if path is None:
        raise InputError(
            f"{corpus or 'standard input'} has numbers for its words. Pass --vocabulary FILE, "
            "with one word on each line."
        )
    words, size = list[str](), 0
    text = strictly(read_pieces(path, layout.encoding), path, layout.encoding)
    for n_before, line in enumerate(lines(text)):
        size += len(line) + 64  # about what a string takes
        if "\t" in line.strip() or size > _MOST_VOCABULARY_CHARACTERS:
            raise InputError(f"{path} is not a vocabulary with one word on each line.")
        if word := line.strip():
            if len(words) < n_before and not counted:
                raise InputError(f"{path}: line {n_before:,} is empty. Remove it, or put a word.")
            words.append(word)
    return words


def read_ldac(text: Iterable[str], words: list[str]) -> Iterator[Entry]:
    """Each line is the number of its pairs, and then word:count pairs, with words from 0."""
    for number, line in _filled(text):
        try:
            if len(line) > MAX_RECORD_BYTES:
                raise InputError(TOO_LARGE)
            yield Entry.of(number, Message(_ldac_counts(line, words)), line.strip())
        except InputError as error:
            yield Entry(number, line.strip().encode(), problem=str(error))


def _ldac_counts(line: str, words: list[str]) -> dict[str, float]:
    (size, *pairs), counts = line.split(), defaultdict[str, float](float)
    try:
        if int(size) != len(pairs):
            raise InputError(f"the line has {len(pairs)} pairs, which is not what it starts with")
        for index, count in (pair.split(":") for pair in pairs):
            if not 0 <= int(index) < len(words):
                raise InputError(f"a word's number is outside the vocabulary of {len(words):,}")
            counts[words[int(index)]] += float(count)
    except InputError:
        raise
    except ValueError:
        raise InputError("the line is not LDA-C: a number, and then word:count pairs") from None
    return dict(counts)


def read_coordinates(text: Iterable[str], name: object, words: list[str]) -> Iterator[Entry]:
    """Both formats give three sizes, and then a row, a column and a count on each line, from 1.

    The lines may come in any order, so they are sorted in a temporary file.
    """
    rows = _without_comments(_filled(text), name)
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


def _filled(text: Iterable[str]) -> _Numbered:
    return ((number, line) for number, line in enumerate(text, 1) if not line.isspace())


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
