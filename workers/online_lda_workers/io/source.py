"""What the trainer and the scorer ask of the places where records come from and go to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from online_lda._internal.records import Position, Progress, Record
from online_lda_workers.io.outcomes import Outcomes

if TYPE_CHECKING:  # these bring in numba, which `feed` should not wait for
    from online_lda._internal.training import RoundParameters, Statistics, WordSummary

POLL_SECONDS = 0.2  # the longest wait for records, and so for a signal to be noticed
LINGER_SECONDS = 1.0  # how long a short batch waits for company on a stream that has gone quiet


class PendingRound(NamedTuple):
    """A round of records that workers have read. Poll again only after `e_step` has returned."""

    summary: "WordSummary | None"  # None if no document has a word
    outcomes: list[Outcomes]
    # Runs the E-step on the workers, and calls its second argument periodically while it waits.
    e_step: Callable[
        ["RoundParameters | None", Callable[[], None]], tuple["Statistics | None", Progress]
    ]


@dataclass(frozen=True, slots=True)
class Poll:
    records: list[Record]
    # Where streams stand once all of these records are taken, if the records do not tell.
    reached: Mapping[str, Position] = field(default_factory=dict)
    gaps: Sequence[int] = ()  # the offsets in each gap that was skipped, or 0 if that is unknown
    round: PendingRound | None = None


@dataclass(frozen=True, slots=True)
class InputPass:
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
    starts_at_latest = False  # its starting points would be others after a restart

    @property
    def reachable(self) -> bool:
        return True

    @property
    def needs_acknowledgement(self) -> bool:
        """Whether it must be told, by `acknowledge`, that all that it gave has been dealt with."""
        return False

    def starting_points(self, positions: Mapping[str, Position]) -> Mapping[str, Position]:
        """For the streams that are new to the model."""
        return {}

    @abstractmethod
    def begin(self, positions: Mapping[str, Position], this_pass: InputPass) -> None: ...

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
