"""The interface of a source of records.

A source has one or more streams, each with its own position: a file, or a Kafka partition.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from online_lda._internal.records import Position, Progress, Record
from online_lda_workers.io.outcomes import Outcomes

if TYPE_CHECKING:  # these import numba, which `feed` should not wait for
    from online_lda._internal.training import RoundParameters, Statistics, WordSummary

POLL_SECONDS = 0.2  # the longest wait for records, and so for a signal to be noticed
LINGER_SECONDS = 1.0  # how long a partial minibatch waits for more records on a quiet stream

PositionAfter = Callable[[Record], Position | None]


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
    """The result of polling a source: records, or a round that workers have read."""

    records: list[Record]
    # The streams' positions after this poll. They can be beyond those of the records themselves.
    reached: Mapping[str, Position] = field(default_factory=dict)
    gaps: Sequence[int] = ()  # the size in offsets of each skipped gap, or 0 if it is unknown
    round: PendingRound | None = None
    # The position after one of the records, or None if its stream cannot be read again.
    position_after: PositionAfter = attrgetter("after")


@dataclass(frozen=True, slots=True)
class InputPass:
    """One pass over the sources. Each stream's position records the pass that it belongs to."""

    number: int = 1
    is_last: bool = True

    def skips(self, saved: Position | None) -> bool:
        """Whether this pass leaves the stream out, because an earlier run got to a later pass."""
        return saved is not None and saved.pass_number > self.number and not self.is_last

    def resume_position(self, saved: Position | None) -> Position | None:
        """Return the position to resume from, or None to read the stream from its start."""
        return saved if saved is not None and saved.pass_number >= self.number else None


class Lag(NamedTuple):
    """How far a reader is behind the end of one Kafka partition."""

    records: int
    since: float | None  # the approximate Unix time of the oldest unread record
    is_up: bool = True  # otherwise the partition cannot be read, and `records` may be too low
    held: int = 0  # offsets behind an open transaction


Lags = Mapping[tuple[str, int | str], Lag]  # by topic and partition


class Source(ABC):
    """A source of records. Call `begin` for each pass, and then `poll` until it is `finished`."""

    replayable = True  # its records can be read again after a restart
    finished = False  # nothing more will come in this pass
    caught_up = False  # every record so far has been returned; an empty poll does not imply this
    starts_at_latest = False  # a restart would start elsewhere, unless the start is saved

    @property
    def reachable(self) -> bool:
        """False while the source is waiting for a broker."""
        return True

    @property
    def needs_acknowledgement(self) -> bool:
        """Whether the caller must call `acknowledge` once it has delivered the polled records."""
        return False

    def starting_points(self, positions: Mapping[str, Position]) -> Mapping[str, Position]:
        """Return the starting positions of the streams that are new to the model."""
        return {}

    @abstractmethod
    def begin(self, positions: Mapping[str, Position], this_pass: InputPass) -> None:
        """Start a pass, resuming from the saved positions that belong to it."""

    @abstractmethod
    def poll(self) -> Poll:
        """Return the next records. There may be none, if none arrive within a short wait."""

    def lag(self) -> Lags:
        return {}

    def nonempty_partitions(self) -> Collection[str]:
        """The Kafka partitions that have had records, whether or not this process reads them."""
        return ()

    def report_progress(self, positions: Mapping[str, Position], model_id: str) -> None:  # noqa: B027
        """Tell lag monitors which positions have been saved in a snapshot."""

    def acknowledge(self) -> None:  # noqa: B027
        """Commit the positions after all the records that have been polled."""

    def close(self) -> None:  # noqa: B027
        pass
