"""Reads LDA-C (Blei's format): a document on each line, as pairs of word number and count."""

import re
from collections import defaultdict
from collections.abc import Iterator

from online_lda._errors import InputError
from online_lda._input.formats.vocabulary_file import read_vocabulary
from online_lda._input.input_file import InputFile
from online_lda._input.records import MAX_RECORD_BYTES, TOO_LARGE, Entry, Message
from online_lda._input.text_files import lines, numbered_lines

_LINE = re.compile(r"\s*\d++(?:\s++\d++:[\d.]++)++\s*")


def recognises(file: InputFile) -> bool:
    """Judge by the first line that is not "0", since an empty document shows no format."""
    return bool(_LINE.fullmatch(next((line for line in file.head if line.strip() != "0"), "")))


def read(file: InputFile) -> Iterator[Entry]:
    """Read lines that have the number of pairs, and then word:count pairs. Words count from 0."""
    words = read_vocabulary(file, size_is_known=False)
    for number, line in numbered_lines(lines(file.decoded_pieces())):
        try:
            if len(line) > MAX_RECORD_BYTES:
                raise InputError(TOO_LARGE)
            yield Entry.of(number, Message(_ldac_counts(line, words)), line.strip())
        except InputError as error:
            yield Entry(number, line.strip().encode(), problem=str(error))


def _ldac_counts(line: str, words: list[str]) -> dict[str, float]:
    size, *pairs = line.split()
    counts = defaultdict[str, float](float)
    try:
        if int(size) != len(pairs):
            raise InputError(f"the line has {len(pairs)} pairs, but starts with another number")
        for index, count in (pair.split(":") for pair in pairs):
            if not 0 <= int(index) < len(words):
                raise InputError(f"a word's number is outside the vocabulary of {len(words):,}")
            counts[words[int(index)]] += float(count)
    except InputError:
        raise
    except ValueError:
        raise InputError("the line is not LDA-C: a number, and then word:count pairs") from None
    return dict(counts)
