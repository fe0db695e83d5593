"""What became of some records: how many gave a document, and which were rejected."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from online_lda._internal.records import ParsedRecord
from online_lda_workers.io.dead_letters import dead_letter


class Reject(NamedTuple):
    stream: str
    place: str
    reason: str  # in a form that may be logged
    letter: bytes  # its dead letter


class Outcomes(NamedTuple):
    """Small enough for a worker to send to the trainer, in place of the records."""

    accepted: Mapping[str, int]  # documents that are not blank, by stream
    rejects: list[Reject]

    @classmethod
    def of(cls, parsed: Sequence[ParsedRecord], with_payload: bool = True) -> "Outcomes":
        """Without `with_payload`, no reason or dead letter quotes its record."""
        accepted = Counter([item.record.stream for item in parsed if item.document])
        return cls(accepted, [_reject(item, with_payload) for item in parsed if item.error])

    def reasons(self) -> list[tuple[str, str]]:
        """For each reject, its stream and its reason."""
        return [(r.stream, f"{r.place}: {r.reason}") for r in self.rejects]


def _reject(item: ParsedRecord, with_payload: bool) -> Reject:
    record, reason = item.record, str(item.error if with_payload else item.redacted_error)
    return Reject(record.stream, record.place, reason, dead_letter(record, reason, with_payload))
