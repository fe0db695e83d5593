"""`read_documents`: files and folders, read as the commands read them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from online_lda._errors import InputError, SettingError
from online_lda._input.fields import split_names
from online_lda._input.file_options import FileOptions
from online_lda._input.files import FORMATS, check_readable, file_stream_name, read_entries
from online_lda._input.messages import TIME_FIELDS, MessageParser, ParsedRecord
from online_lda._input.records import Record


def read_documents(
    path: str | os.PathLike[str],
    *,
    format: str = "auto",
    encoding: str = "utf-8",
    text_field: str | Iterable[str] = "text",
    id_field: str = "id",
    time_field: str | None = None,
    strip: str | Iterable[str] = (),
    vocabulary: str | os.PathLike[str] | None = None,
    keep: str | Iterable[str] = (),
) -> Iterable[ParsedRecord]:
    """The documents of a file or folder, for use as `docs` in any other function."""
    if format.lower() not in FORMATS:
        raise SettingError(f"format must be one of {', '.join(FORMATS)}, not {format!r}.")
    if not (fields := _names(text_field)):
        raise SettingError("text_field is empty.")
    options = FileOptions(
        format.lower(), encoding, fields, Path(vocabulary) if vocabulary else None
    )
    patterns = [strip] if isinstance(strip, str) else list(strip)
    times = [time_field] if time_field else TIME_FIELDS
    parser = MessageParser(options.format, fields, id_field, patterns, times, _names(keep))
    if Path(path).is_fifo():
        raise InputError(f"{path} is a pipe, which can be read only once. Save it as a file.")
    check_readable(Path(path), options)
    return _Documents(Path(path).absolute(), options, parser)


def _names(given: str | Iterable[str]) -> tuple[str, ...]:
    return split_names([given] if isinstance(given, str) else given)


@dataclass(frozen=True, slots=True)
class _Documents:
    """Each iteration reads the file again, so it can be used for several passes."""

    path: Path
    options: FileOptions
    parser: MessageParser

    def __iter__(self) -> Iterator[ParsedRecord]:
        stream = file_stream_name(self.path)
        for entry in read_entries(self.path, self.options):
            yield self.parser.parse(Record.of(entry, stream, None))

    def __repr__(self) -> str:
        return f"<documents of {self.path}>"
