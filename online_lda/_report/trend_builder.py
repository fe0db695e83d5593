"""Builds trends from scored records, and reports the records that lack a usable date."""

import logging
from collections.abc import Sequence

from online_lda._errors import InputError, SettingError
from online_lda._input.dates import ParsedDate, check_time_format, read_date
from online_lda._input.messages import ParsedRecord
from online_lda._model.scorer import Scores
from online_lda._report.trends import PERIODS, DailyShares, Trends

log = logging.getLogger("online_lda")


class TrendBuilder:
    """Reads each record's date, and adds the record's topic weights to that date's sums."""

    def __init__(self, by: str | None, time_format: str | None) -> None:
        """With None, `by` is chosen from the dates' span and `time_format` is inferred."""
        if by not in (None, *PERIODS):
            raise SettingError(f"by must be one of {', '.join(PERIODS)}, not {by!r}.")
        self._by = by
        self._format = time_format and check_time_format(time_format)
        self._shares = DailyShares()
        self.n_dated = self.n_missing = self.n_unreadable = 0
        self._first_missing: ParsedRecord | None = None
        self._first_unreadable = ""

    def add(self, batch: Sequence[ParsedRecord], scores: Scores) -> None:
        self._shares.add(map(self._date, batch), scores.weights)

    def require_dates(self) -> None:
        """Raise `InputError` if most dates so far are unreadable, or no record has one."""
        if self.n_unreadable > self.n_dated:
            raise InputError(
                f"most dates cannot be read, such as {self._first_unreadable}. "
                "Check --time-field and --time-format."
            )
        if self._first_missing and not self.n_dated:
            names = self._first_missing.field_names()
            raise InputError(f"no document has a date (found: {names}). Name it with --time-field.")

    def trends(self) -> Trends:
        """Return the trends, and warn of records left out. Raises `InputError` for bad dates."""
        self.require_dates()
        trends = self._shares.trends(self._by)
        if self._first_missing:
            place = self._first_missing.record.place
            log.warning(f"left out {self.n_missing:,} with no date, such as %s", place)
        if self.n_unreadable:
            example = self._first_unreadable
            log.warning(f"left out {self.n_unreadable:,} with a bad date, such as %s", example)
        if trends.n_vague:
            log.warning(f"left out {trends.n_vague:,} whose date does not give the {trends.by}")
        return trends

    def _date(self, item: ParsedRecord) -> ParsedDate | None:
        if item.message.time is None:
            self.n_missing += 1
            self._first_missing = self._first_missing or item
            return None
        try:
            parsed = read_date(item.message.time, self._format)
        except InputError as error:
            self._first_unreadable = self._first_unreadable or f"{item.record.place}: {error}"
            self.n_unreadable += 1
            return None
        self.n_dated += 1
        return parsed
