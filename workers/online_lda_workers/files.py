"""Files, pipes and the standard streams as sources and sinks."""

import os
import queue
import sys
import threading
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from online_lda import LDAError
from online_lda._input.lines import check_file, read_lines
from online_lda._progress import Position
from online_lda_workers.errors import ServiceError
from online_lda_workers.streams import POLL_SECONDS, Pass, Poll, Record, Sink, Source

_POLL_RECORDS = 256
_POLL_BYTES = 2**20
_WAITED_SECONDS = 0.02  # a shorter wait for a pipe may be for our own reader, not for its writer


def open_file_source(name: str, format: str, encoding: str) -> Source:
    if name == "-":
        return PipeSource(None, encoding)
    path = Path(name)
    check_file(path, format, encoding)
    return FileSource(path, encoding) if path.is_file() else PipeSource(path, encoding)


class FileSource(Source):
    """A position is a number of lines and their checksum, so a file may grow but not change."""

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        self._stream = os.fsencode(path.resolve()).decode(errors="backslashreplace")
        self._records: Iterator[Record] = iter(())

    def begin(self, positions: Mapping[str, Position], this_pass: Pass) -> None:
        saved = positions.get(self._stream)
        self.finished = this_pass.skips(saved)
        start = this_pass.continues(saved)
        self._records = self._read(start.pass_number if start else this_pass.number)
        if start and not self.finished:
            self._skip_to(start)

    def poll(self) -> Poll:
        records, size = [], 0
        for record in self._records:
            records.append(record)
            size += len(record.value or b"")
            if len(records) == _POLL_RECORDS or size > _POLL_BYTES:
                return Poll(records)
        self.finished = True
        return Poll(records)

    def _read(self, pass_number: int) -> Iterator[Record]:
        checksum = 0
        for number, line in enumerate(read_lines(self._path, self._encoding), 1):
            checksum = zlib.crc32(line + b"\n", checksum)
            after = Position(number, f"{checksum:08x}", pass_number)
            yield Record(line, None, self._stream, number, after)

    def _skip_to(self, start: Position) -> None:
        reached = (record.after for record in self._records if record.after)
        if next((after for after in reached if after.offset == start.offset), None) != start:
            raise ServiceError(
                f"{self._path} has changed within the {start.offset:,} lines that this model has "
                "learned. Give the new file another name, or pass --overwrite to start afresh."
            )


class PipeSource(Source):
    """Read by a thread, so that a quiet pipe holds up neither snapshots nor signals."""

    replayable = False

    def __init__(self, path: Path | None, encoding: str) -> None:
        self._name = str(path or "stdin")
        self._lines = read_lines(path, encoding)
        self._queue: queue.Queue[Record | LDAError | None] = queue.Queue(_POLL_RECORDS)
        self._error: LDAError | None = None

    def begin(self, positions: Mapping[str, Position], this_pass: Pass) -> None:
        threading.Thread(target=self._read, daemon=True).start()

    def poll(self) -> Poll:
        records: list[Record] = []
        self.caught_up, started = False, time.monotonic()
        while len(records) < _POLL_RECORDS and not (self.finished or self._error):
            try:
                item = self._queue.get(block=not records, timeout=POLL_SECONDS)
            except queue.Empty:
                self.caught_up = time.monotonic() - started > _WAITED_SECONDS
                break
            if isinstance(item, Record):
                records.append(item)
            else:
                self.finished, self._error = item is None, item
        if self._error and not records:
            raise self._error
        return Poll(records)

    def _read(self) -> None:
        try:
            for number, line in enumerate(self._lines, 1):
                self._queue.put(Record(line, None, self._name, number, None))
        except LDAError as error:
            self._queue.put(error)
        else:
            self._queue.put(None)


class FileSink(Sink):
    """Appends lines to a file, which it makes at the first line, or to standard output."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        if path and (
            path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)
        ):
            raise ServiceError(f"cannot write to {path}: name a file in a writable folder.")

    def send(self, value: bytes, key: bytes | None = None) -> None:
        with self._errors():
            self._file = self._file or self._open()
            self._file.write(value + b"\n")
            self._file.flush()

    def confirm(self) -> None:
        with self._errors():
            if self._file and self._path and self._path.is_file():
                os.fsync(self._file.fileno())

    def close(self) -> None:
        if self._file and self._path:
            with suppress(OSError):  # a failed write has been reported already
                self._file.close()

    def _open(self) -> BinaryIO:
        if self._path is None:
            return sys.stdout.buffer
        file = self._path.open("ab")
        if self._path.is_file() and file.tell() > 0:
            with self._path.open("rb") as old:
                old.seek(-1, os.SEEK_END)
                if old.read() != b"\n":  # a crash cut the last line short
                    file.write(b"\n")
        return file

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            name = self._path or "standard output"
            raise ServiceError(f"cannot write to {name}: {error.strerror}.") from None
