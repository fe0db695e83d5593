"""Stops a run that is misreading its input, while tolerating the occasional bad record."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from online_lda._internal.errors import InputError
from online_lda._internal.records import Position
from online_lda_workers.io.outcomes import Outcomes

log = logging.getLogger(__name__)

_REJECTS_PER_DOCUMENT = 19  # "nearly every record" is over 95% of them
_ADVICE = "Fix that and run again, or pass --on-rejects skip to continue."
# Lengths of a streak of rejects. The run stops when a streak is as long as the number of good
# documents that its source has given, within these limits, so a proven source survives a burst.
_WARN_AT_STREAK = 100
_MIN_STOP_STREAK = 1_000
_MAX_STOP_STREAK = 10_000


class MisreadingError(InputError):
    """Nearly every record is rejected. The rejects stay unsaved, so a corrected run reads them."""


@dataclass(slots=True)
class _Origin:
    """The counts of accepted and rejected records for one file or Kafka topic."""

    is_new: bool = True  # the model had read nothing from it before
    documents: int = 0
    rejects: int = 0
    streak: int = 0  # recent rejects; each accepted document cancels _REJECTS_PER_DOCUMENT
    reason: str = ""  # why the streak's first record was rejected

    @property
    def is_suspect(self) -> bool:
        nearly_all = self.rejects > _REJECTS_PER_DOCUMENT * self.documents
        return self.streak >= _WARN_AT_STREAK or (self.is_new and nearly_all)


class RejectGuard:
    """Watches the share of rejects in each file and Kafka topic. Without `stops`, it only warns."""

    def __init__(
        self, positions: Mapping[str, Position], stops: bool = True, advice: str = _ADVICE
    ) -> None:
        self._advice = advice
        self._stops = stops
        self._origins = defaultdict[str, _Origin](_Origin)
        for stream, position in positions.items():
            self._origins[_origin_name(stream)].is_new &= position.offset == 0

    @property
    def suspects_misreading(self) -> bool:
        """Whether a source seems to be misread, so that the trainer should hold back snapshots."""
        return self._stops and any(origin.is_suspect for origin in self._origins.values())

    def check(self, outcomes: Outcomes) -> None:
        """Count the outcomes. Raises `MisreadingError` if a streak of rejects is too long."""
        accepted, rejected = outcomes.accepted, outcomes.reasons()
        for stream, n_documents in accepted.items():
            origin = self._origins[_origin_name(stream)]
            origin.documents += n_documents
            origin.streak -= _REJECTS_PER_DOCUMENT * n_documents
        for stream, reason in rejected:
            origin = self._origins[_origin_name(stream)]
            origin.rejects += 1
            origin.streak += 1
            if origin.streak == 1 or not origin.reason:
                origin.reason = reason
            if origin.streak == _WARN_AT_STREAK:
                log.warning("%s", _describe(_origin_name(stream), origin))
        for name in {
            _origin_name(stream) for stream in {*accepted, *(pair[0] for pair in rejected)}
        }:
            origin = self._origins[name]
            origin.streak = max(origin.streak, 0)
            if origin.streak >= min(max(_MIN_STOP_STREAK, origin.documents), _MAX_STOP_STREAK):
                self._stop(name)

    def source_ended(self) -> None:
        """Raise `MisreadingError` if a source has ended with almost nothing but rejects."""
        for name, origin in self._origins.items():
            if origin.is_suspect and origin.rejects > _REJECTS_PER_DOCUMENT * origin.documents:
                self._stop(name)
            origin.streak = 0
            origin.is_new = origin.is_new and not origin.rejects

    def _stop(self, name: str) -> None:
        if self._stops:
            raise MisreadingError(f"{_describe(name, self._origins[name])}. {self._advice}")


def _origin_name(stream: str) -> str:
    """Return the file, or the Kafka topic, to which a stream belongs."""
    return stream if stream.startswith("/") else stream.rsplit("/", 1)[0]


def _describe(name: str, origin: _Origin) -> str:
    return f"nearly every record of {name} is being rejected, such as {origin.reason}"
