"""Tells the odd bad record from a file or a topic that is being misread."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from online_lda._internal.errors import InputError
from online_lda._internal.records import Position
from online_lda_workers.io.outcomes import Outcomes

log = logging.getLogger(__name__)

_REJECTS_PER_DOCUMENT = 19  # "nearly every record" is over 95% of them
_ADVICE = "Mend that and run again, or pass --on-rejects skip to go on."
_SUSPECT = 100
_STOP_AT, _STOP_A_GOOD_ONE_AT = 1_000, 10_000  # a good one has given more documents than that


class MisreadingError(InputError):
    """Nothing is saved after this, so that a corrected run reads the same records again."""


@dataclass(slots=True)
class _Origin:
    is_new: bool = True  # to the model
    documents: int = 0
    rejects: int = 0
    streak: int = 0  # rejects, less those that the documents among them make up for
    reason: str = ""  # of the streak's first reject

    @property
    def is_suspect(self) -> bool:
        nearly_all = self.rejects > _REJECTS_PER_DOCUMENT * self.documents
        return self.streak >= _SUSPECT or (self.is_new and nearly_all)


class RejectGuard:
    def __init__(
        self, positions: Mapping[str, Position], stops: bool = True, advice: str = _ADVICE
    ) -> None:
        self._advice = advice
        self._stops, self._origins = stops, defaultdict[str, _Origin](_Origin)
        for stream, position in positions.items():
            self._origins[_origin(stream)].is_new &= position.offset == 0

    @property
    def suspects(self) -> bool:
        return self._stops and any(origin.is_suspect for origin in self._origins.values())

    def note(self, outcomes: Outcomes) -> None:
        """Raises `MisreadingError` when nearly every record is being rejected."""
        accepted, rejected = outcomes.accepted, outcomes.reasons()
        for stream, n_documents in accepted.items():
            origin = self._origins[_origin(stream)]
            origin.documents += n_documents
            origin.streak -= _REJECTS_PER_DOCUMENT * n_documents
        for stream, reason in rejected:
            origin = self._origins[_origin(stream)]
            origin.rejects, origin.streak = origin.rejects + 1, origin.streak + 1
            origin.reason = reason if origin.streak == 1 else origin.reason or reason
            if origin.streak == _SUSPECT:
                log.warning("%s", _complaint(_origin(stream), origin))
        for name in {_origin(stream) for stream in {*accepted, *(pair[0] for pair in rejected)}}:
            origin = self._origins[name]
            origin.streak = max(origin.streak, 0)
            if origin.streak >= min(max(_STOP_AT, origin.documents), _STOP_A_GOOD_ONE_AT):
                self._stop(name)

    def source_ended(self) -> None:
        for name, origin in self._origins.items():
            if origin.is_suspect and origin.rejects > _REJECTS_PER_DOCUMENT * origin.documents:
                self._stop(name)
            origin.streak, origin.is_new = 0, origin.is_new and not origin.rejects

    def _stop(self, name: str) -> None:
        if self._stops:
            raise MisreadingError(f"{_complaint(name, self._origins[name])}. {self._advice}")


def _origin(stream: str) -> str:
    """The file, or the topic of a partition."""
    return stream if stream.startswith("/") else stream.rsplit("/", 1)[0]


def _complaint(name: str, origin: _Origin) -> str:
    return f"nearly every record of {name} is being rejected, such as {origin.reason}"
