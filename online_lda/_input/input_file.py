"""`InputFile`: the file or standard input that a format's reader is given."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from online_lda._input.options import InputOptions
from online_lda._input.text_files import read_pieces, require_decodable

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_HEAD_LINES = 8  # enough to recognise the format
_MOST_BLANK_LINES = 1000  # the search for those lines gives up after this many


def plain_name(path: Path) -> str:
    """The file's name, without a compression suffix such as ".gz"."""
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name


class InputFile:
    """A text file whose first lines can be inspected before it is read, once, from the start."""

    def __init__(self, path: Path | None, options: InputOptions, is_preview: bool = False) -> None:
        """A `path` of None means standard input. A preview needs only the first record."""
        self.path, self.options, self.is_preview = path, options, is_preview
        self.name = path or "standard input"  # for error messages
        self.plain_name = plain_name(path) if path else ""
        self.suffix = Path(self.plain_name).suffix.lower()
        self._unread = read_pieces(path, options.encoding)
        self._peeked: list[str] = []

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank. A pipe may be slow, so it gives only one."""
        return self._next_lines(_HEAD_LINES if self.path and self.path.is_file() else 1)

    @property
    def first_line(self) -> str:
        return self.head[0] if self.head else ""

    def has_second_line(self) -> bool:
        return bool(self.head[1:] or self._next_lines(1))

    def pieces(self) -> Iterator[str]:
        """Yield the whole text, in lines or parts of long lines. Bad bytes become surrogates."""
        return chain(self._peeked, self._unread)

    def decoded_pieces(self) -> Iterator[str]:
        """Like `pieces`, but raises `InputError` at the first bytes that do not decode."""
        return require_decodable(self.pieces(), self.name, self.options.encoding)

    def _next_lines(self, n_lines: int) -> list[str]:
        """Peek at up to `n_lines` more lines that are not blank."""
        found: list[str] = []
        for piece in islice(self._unread, _MOST_BLANK_LINES):
            self._peeked.append(piece)
            if not piece.isspace():
                found.append(piece)
            if len(found) == n_lines or not piece.endswith("\n"):
                break  # the start of a very long line is enough to recognise the format
        return found
