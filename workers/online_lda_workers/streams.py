"""What the trainer and the scorer ask of the places where records come from and go to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from online_lda._errors import InputError
from online_lda._input.entries import Entry, Message
from online_lda._input.messages import Decoder
from online_lda._progress import Position, Progress

if TYPE_CHECKING:  # these bring in numba, which `feed` should not wait for
    from online_lda._rounds import Lesson, Survey
    from online_lda._statistics import Statistics

POLL_SECONDS = 0.2  # the longest wait for records, and so for a signal to be noticed
LINGER_SECONDS = 1.0  # how long a short batch waits for company on a stream that has gone quiet


class Record(Struct, frozen=True, gc=False):
    value: bytes | None
    key: bytes | None
    stream: str
    number: int  # its offset in a partition, or its line in a file
    after: Position | None  # where the stream goes on after this record, if it can be replayed
    separator: str = ":"
    message: Message | None = None  # these two are an `Entry`'s
    problem: str | None = None

    @classmethod
    def of(
        cls, entry: Entry, stream: str, after: Position | None, separator: str = ":"
    ) -> "Record":
        number, message, problem = entry.number, entry.message, entry.problem
        return cls(entry.value, None, stream, number, after, separator, message, problem)

    def decoded(self, decoder: Decoder) -> Message:
        """Raises `InputError` with the reason."""
        if self.problem:
            raise InputError(self.problem)
        return decoder.cleaned(self.message) if self.message else decoder.decode(self.value)

    @property
    def place(self) -> str:
        """For people: "docs/3/1207" or "news.jsonl:18"."""
        return f"{self.stream}{self.separator}{self.number}"


class Reject(NamedTuple):
    stream: str
    place: str
    reason: str  # in a form that may be logged
    letter: bytes


class Sifting(NamedTuple):
    """What became of some records."""

    accepted: Mapping[str, int]  # documents that are not blank, by stream
    rejects: list[Reject]

    def reasons(self) -> list[tuple[str, str]]:
        """Each reject's, beside its stream."""
        return [(r.stream, f"{r.place}: {r.reason}") for r in self.rejects]


class Underway(NamedTuple):
    """A round of records that lie on workers. The next poll comes after `teach` has returned."""

    survey: "Survey | None"  # if there is a document with a word
    siftings: list[Sifting]
    # It is given what to call now and then while it waits.
    teach: Callable[["Lesson | None", Callable[[], None]], tuple["Statistics | None", Progress]]


@dataclass(frozen=True, slots=True)
class Poll:
    records: list[Record]
    # Where streams stand once all of these records are taken, if the records do not tell.
    reached: Mapping[str, Position] = field(default_factory=dict)
    gaps: Sequence[int] = ()  # the offsets in each gap that was skipped, or 0 if that is unknown
    round: Underway | None = None


@dataclass(frozen=True, slots=True)
class Pass:
    """One reading of the sources. Each stream's position says which pass it belongs to."""

    number: int = 1
    is_last: bool = True

    def skips(self, saved: Position | None) -> bool:
        """Whether an earlier run has taken the stream beyond this pass."""
        return saved is not None and saved.pass_number > self.number and not self.is_last

    def continues(self, saved: Position | None) -> Position | None:
        """Where to go on from, or None to read the stream from its start."""
        return saved if saved is not None and saved.pass_number >= self.number else None


class Lag(NamedTuple):
    records: int
    since: float | None  # about when the oldest unread one was written


class Source(ABC):
    replayable = True
    finished = False  # nothing more will come in this pass
    caught_up = False  # all that has arrived has been handed over; an empty poll does not say so
    starts_now = False  # its starting points would be others after a restart

    @property
    def reachable(self) -> bool:
        return True

    @property
    def awaits_receipt(self) -> bool:
        """Whether it must be told, by `acknowledge`, that all that it gave has been dealt with."""
        return False

    def starting_points(self, positions: Mapping[str, Position]) -> Mapping[str, Position]:
        """For the streams that are new to the model."""
        return {}

    @abstractmethod
    def begin(self, positions: Mapping[str, Position], this_pass: Pass) -> None: ...

    @abstractmethod
    def poll(self) -> Poll: ...

    def lag(self) -> Mapping[tuple[str, int], Lag]:
        """The unread records in each partition of each topic."""
        return {}

    def report_progress(self, positions: Mapping[str, Position]) -> None:  # noqa: B027
        """Tell lag monitors what has been saved."""

    def acknowledge(self) -> None:  # noqa: B027
        pass

    def close(self) -> None:  # noqa: B027
        pass


def begin_afresh(source: Source) -> None:
    source.begin(source.starting_points({}), Pass())


def read_through(
    sources: Sequence[Source], should_stop: Callable[[], bool] = lambda: False
) -> Iterator[Record]:
    """Every record once, for a command that keeps no positions."""
    for source in sources:
        begin_afresh(source)
        while not (source.finished or should_stop()):
            yield from source.poll().records


class Sink(ABC):
    @abstractmethod
    def send(self, value: bytes, key: bytes | None = None) -> None: ...

    def send_or(self, value: bytes, key: bytes | None, instead: Callable[[], bytes]) -> None:
        """If the destination finds it too large, `instead` makes what goes in its place."""
        self.send(value, key)

    @abstractmethod
    def confirm(self) -> None:
        """Return once all that was sent is safely stored, or raise."""

    @abstractmethod
    def close(self) -> None: ...
