"""Reads a file that has one record on each line."""

from collections.abc import Iterator

from online_lda._input.input_file import InputFile
from online_lda._input.records import Entry
from online_lda._input.text_files import as_bytes, lines


def read(file: InputFile) -> Iterator[Entry]:
    """Yield every line. One that does not decode is passed on too, for the parser to reject."""
    for number, line in enumerate(lines(file.pieces()), 1):
        yield Entry(number, as_bytes(line.removesuffix("\n")))
