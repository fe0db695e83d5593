"""A file or standard input, as the reader of a format gets it."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from online_lda._input.file_options import FileOptions
from online_lda._input.text_files import read_pieces, require_decodable

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_HEAD_LINES = 8  # enough to tell the format
_MOST_BLANK_LINES = 1000  # to skip in search of those


def plain_name(path: Path) -> str:
    """The file's name, without the suffix of its compression."""
    return path.stem if path.suffix.lower() in _COMPRESSED else path.name


class InputFile:
    """Lets a format look at the first lines, and then read the text once from its start."""

    def __init__(self, path: Path | None, options: FileOptions, is_preview: bool = False) -> None:
        """With no `path` it is standard input. In a preview, only the first record is wanted."""
        self.path, self.options, self.is_preview = path, options, is_preview
        self.name = path or "standard input"  # for error messages
        self.plain_name = plain_name(path) if path else ""
        self.suffix = Path(self.plain_name).suffix.lower()
        self._unread, self._looked_at = read_pieces(path, options.encoding), list[str]()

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
        """The whole text, in lines or parts of long lines. Bad bytes come as surrogates."""
        return chain(self._looked_at, self._unread)

    def decoded_pieces(self) -> Iterator[str]:
        """Like `pieces`, but raises `InputError` at the first bytes that do not decode."""
        return require_decodable(self.pieces(), self.name, self.options.encoding)

    def _next_lines(self, n_lines: int) -> list[str]:
        found: list[str] = []
        for piece in islice(self._unread, _MOST_BLANK_LINES):
            self._looked_at.append(piece)
            if not piece.isspace():
                found.append(piece)
            if len(found) == n_lines or not piece.endswith("\n"):
                break  # the start of a very long line tells enough
        return found
