"""Reads a corpus through a model, for its trends and its best documents."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from online_lda._errors import InputError
from online_lda._input.dates import Dated, read_date
from online_lda._input.messages import Decoder
from online_lda._model import Scores, TopicModel
from online_lda._trends import Tally, Trends
from online_lda_workers.console import ShowProgress
from online_lda_workers.rejects import RejectGuard
from online_lda_workers.results import Decoded, decoded, note_outcomes
from online_lda_workers.streams import Source, begin_afresh

log = logging.getLogger(__name__)


def survey(
    model: TopicModel, sources: Sequence[Source], decoder: Decoder, show: ShowProgress
) -> Iterator[tuple[list[Decoded], Scores]]:
    """Batches of the documents that have a known word. Raises `InputError` if there is none."""
    guard, n_read, n_used = RejectGuard({}, advice="Mend that and run again."), 0, 0
    n_rejected, first_reject = 0, ""
    for source in sources:
        begin_afresh(source)
        while not source.finished:
            batch = [decoded(record, decoder) for record in source.poll().records]
            note_outcomes(guard, batch)
            for item in (item for item in batch if item.error):
                first_reject = first_reject or f"{item.record.place}: {item.error}"
                n_rejected += 1
            if batch:
                scores = model._score([item.document for item in batch])
                (rows,) = scores.known.nonzero()
                n_read, n_used = n_read + len(batch), n_used + len(rows)
                yield [batch[row] for row in rows], Scores(*(part[rows] for part in scores))
            show(lambda: f"{n_read:,} records")  # noqa: B023
        guard.source_ended()
    if not n_used:
        raise InputError(f"none of the {n_read:,} records has a word that the model knows.")
    if n_rejected:
        log.warning(f"left out {n_rejected:,} of {n_read:,} records, such as %s", first_reject)
    if n_blank := n_read - n_used - n_rejected:
        log.info(f"left out {n_blank:,} of {n_read:,} records, which have no word that is known")


@dataclass(slots=True)
class Calendar:
    """Sorts documents by their dates, and accounts for those without one."""

    decoder: Decoder
    format: str | None
    n_dated: int = 0
    n_missing: int = 0
    n_unreadable: int = 0
    _tally: Tally = field(default_factory=Tally)
    _first_missing: Decoded | None = None
    _first_unreadable: str = ""

    def add(self, batch: Sequence[Decoded], scores: Scores) -> None:
        self._tally.add(map(self._date, batch), scores.weights)

    def require_dates(self) -> None:
        if self.n_unreadable > self.n_dated:
            raise InputError(
                f"most dates cannot be read, such as {self._first_unreadable}. "
                "Check --time-field and --time-format."
            )
        if self._first_missing and not self.n_dated:
            names = self.decoder.field_names(self._first_missing.record.value)
            raise InputError(f"no document has a date (found: {names}). Name it with --time-field.")

    def trends(self, by: str | None) -> Trends:
        """Raises `InputError`."""
        self.require_dates()
        trends = self._tally.trends(by)
        if self._first_missing:
            place = self._first_missing.record.place
            log.warning(f"left out {self.n_missing:,} with no date, such as %s", place)
        if self.n_unreadable:
            example = self._first_unreadable
            log.warning(f"left out {self.n_unreadable:,} with a bad date, such as %s", example)
        if trends.n_vague:
            log.warning(f"left out {trends.n_vague:,} whose date does not give the {trends.by}")
        return trends

    def _date(self, item: Decoded) -> Dated | None:
        if item.message.time is None:
            self.n_missing, self._first_missing = self.n_missing + 1, self._first_missing or item
            return None
        try:
            dated = read_date(item.message.time, self.format)
        except InputError as error:
            self._first_unreadable = self._first_unreadable or f"{item.record.place}: {error}"
            self.n_unreadable += 1
            return None
        self.n_dated += 1
        return dated
