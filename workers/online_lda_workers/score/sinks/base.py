"""What the scorer asks of the place where its results go."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from online_lda._internal.records import Result
from online_lda_workers.io.sink import Sink


@dataclass(frozen=True, slots=True)
class Destination:
    name: str  # as --to has it: a file, "-" or a Kafka address
    keep: Sequence[str]  # the input's fields that each result carries
    open_lines: Callable[[bytes], Sink]  # opens it for lines or messages, given a file's header


class ResultSink(ABC):
    @abstractmethod
    def write(self, result: Result, key: bytes | None) -> None:
        """`key` is that of the record which was scored."""

    @abstractmethod
    def confirm(self) -> None:
        """Return once all that was written is safely stored, or raise."""

    def close(self) -> None:  # noqa: B027
        """Called last. What `Destination.open_lines` has opened is closed without it."""


class LineSink(ResultSink):
    """Writes each result as one line of a file, or as one Kafka message."""

    def __init__(self, destination: Destination, header: bytes = b"") -> None:
        self._sink = destination.open_lines(header)

    @abstractmethod
    def encode(self, result: Result) -> bytes: ...

    def write(self, result: Result, key: bytes | None) -> None:
        self._sink.send_or(self.encode(result), key, partial(self._shortened, result))

    def confirm(self) -> None:
        self._sink.confirm()

    def _shortened(self, result: Result) -> bytes:
        """For a result that is too large: without its id and kept fields, which can be long."""
        reason = "its result is too large for the topic"
        short = replace(result, id=result.source, status="rejected", topics=[], fields=None)
        return self.encode(replace(short, error=reason))
