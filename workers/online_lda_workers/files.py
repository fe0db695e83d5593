"""Files, pipes and the standard streams as sources and sinks."""

import logging
import os
import queue
import stat
import sys
import threading
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

from online_lda._input.entries import Entry, Layout
from online_lda._input.files import check, read_entries
from online_lda._progress import Position
from online_lda_workers.errors import ServiceError
from online_lda_workers.streams import POLL_SECONDS, Pass, Poll, Record, Sink, Source

log = logging.getLogger(__name__)

_POLL_RECORDS = 256
_POLL_BYTES = 2**20
_WAITED_SECONDS = 0.02  # a shorter wait for a pipe may be for our own reader, not for its writer


def open_file_source(name: str, layout: Layout) -> Source:
    """A file that cannot be read at all is refused here, before anything is learned."""
    if name == "-":
        return PipeSource(None, layout)
    path = Path(name)
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise ServiceError(f"cannot read {path}: {error.strerror}.") from None
    if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
        check(path, layout)
        return FileSource(path, layout)
    return PipeSource(path, layout)


class FileSource(Source):
    """A position is a number of records and their checksum, so a file may grow but not change.

    It also has the last record's length, because a writer may have been in the middle of that line.
    """

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._layout = path, layout
        self._stream = os.fsencode(path.resolve()).decode(errors="backslashreplace")
        self._records: Iterator[Record] = iter(())

    def begin(self, positions: Mapping[str, Position], this_pass: Pass) -> None:
        saved = positions.get(self._stream)
        self.finished = this_pass.skips(saved)
        start = this_pass.continues(saved)
        self._records = self._read(start or Position(0, "", this_pass.number))
        if self.finished:
            self._records = iter(())

    def poll(self) -> Poll:
        records: list[Record] = []
        size = 0
        for record in self._records:
            records.append(record)
            size += len(record.value or b"")
            if len(records) == _POLL_RECORDS or size > _POLL_BYTES:
                return Poll(records)
        self.finished = True
        return Poll(records)

    def _read(self, start: Position) -> Iterator[Record]:
        checksum = offset = 0
        for offset, entry in enumerate(read_entries(self._path, self._layout), 1):
            text = entry.original or entry.value
            before, checksum = checksum, zlib.crc32(text, zlib.crc32(b"\n", checksum))
            if offset >= start.offset:
                identity = f"{checksum:08x}:{len(text)}"
                if offset == start.offset and identity == start.identity:
                    continue
                if offset == start.offset:
                    self._require_completion(entry, before, start)
                yield Record.of(entry, self._stream, Position(offset, identity, start.pass_number))
        if offset < start.offset:
            self._refuse(f"it has {offset:,} records, and this model has learned {start.offset:,}")

    def _require_completion(self, entry: Entry, checksum_before: int, start: Position) -> None:
        length = start.identity.partition(":")[2]
        part = (
            b"\n" + (entry.original or entry.value)[: int(length) if length.isdecimal() else None]
        )
        if f"{zlib.crc32(part, checksum_before):08x}:{length}" != start.identity:
            self._refuse(f"its first {start.offset:,} records are not those that were learned")
        log.warning(
            "%s:%d was half written when it was read; reading it whole", self._path, entry.number
        )

    def _refuse(self, difference: str) -> NoReturn:
        raise ServiceError(
            f"{self._path} has changed, or is read with another --encoding or --format: "
            f"{difference}. Give new input another name, or pass --overwrite to start afresh."
        )


class PipeSource(Source):
    """Read by a thread, so that a quiet pipe holds up neither snapshots nor signals."""

    replayable = False

    def __init__(self, path: Path | None, layout: Layout) -> None:
        self._name = str(path or "stdin")
        self._entries = read_entries(path, layout)
        self._queue: queue.Queue[Record | Exception | None] = queue.Queue(_POLL_RECORDS)
        self._error: Exception | None = None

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
            for entry in self._entries:
                self._queue.put(Record.of(entry, self._name, None))
        except Exception as error:  # noqa: BLE001  (poll raises it, or else it would wait)
            self._queue.put(error)
        else:
            self._queue.put(None)


class FileSink(Sink):
    """Writes lines to standard output or a file. One that it `appends` to is made when needed."""

    def __init__(self, path: Path | None, header: bytes = b"", appends: bool = True) -> None:
        self._path, self._header, self._appends = path, header, appends
        self._file: BinaryIO | None = None
        if path and (
            path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK)
        ):
            raise ServiceError(f"cannot write to {path}: name a file in a writable folder.")
        if header and appends and path and path.is_file():
            with self._errors(), path.open("rb") as old:
                if old.read(len(header) + 1) not in (b"", header + b"\n"):
                    raise ServiceError(f"{path} has other columns than these. Name another file.")

    def send(self, value: bytes, key: bytes | None = None) -> None:
        with self._errors():
            self._file = self._file or self._open()
            self._file.write(value + b"\n")
            self._file.flush()

    def confirm(self) -> None:
        with self._errors():
            if not (self._file or self._appends):  # an empty input leaves no old results standing
                self._file = self._open()
                self._file.flush()
            if self._file and self._path and self._path.is_file():
                os.fsync(self._file.fileno())

    def close(self) -> None:
        if self._file and self._path:
            with suppress(OSError):  # a failed write has been reported already
                self._file.close()

    def _open(self) -> BinaryIO:
        file = self._path.open("ab" if self._appends else "wb") if self._path else sys.stdout.buffer
        if self._path and self._path.is_file() and file.tell() > 0:
            with self._path.open("rb") as old:
                old.seek(-1, os.SEEK_END)
                if old.read() != b"\n":  # a crash cut the last line short
                    file.write(b"\n")
        elif self._header:
            file.write(self._header + b"\n")
        return file

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise  # as after `| head`, which click takes quietly
        except OSError as error:
            name = self._path or "standard output"
            raise ServiceError(f"cannot write to {name}: {error.strerror}.") from None
