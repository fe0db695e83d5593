"""Sums topic weights by date and groups them into periods. Documents may come in any order."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from online_lda._analysis.columns import share_columns, topic_columns
from online_lda._analysis.intervals import intervals
from online_lda._analysis.periods import (
    PERIODS,
    period_name,
    period_start,
    period_title,
    usual_range,
)
from online_lda._analysis.sums import Moments, WeightSums, as_sums
from online_lda._arrays import Doubles
from online_lda._errors import InputError
from online_lda._input.dates import ParsedDate
from online_lda._model.topic_model import TopicModel

# Without `by`, the period is the shortest one whose limit here, in days, covers the dates' span.
_LONGEST_SPAN = {"day": 100, "week": 2 * 365, "month": 15 * 365, "year": date.max.toordinal()}
# Limits on dates x groups x topics; a million take 16 MB. Beyond the first, a period that is left
# open becomes longer. Beyond the second, the trends are refused.
_MANY_GROUPED_SUMS, _MOST_GROUPED_SUMS = 1_000_000, 5_000_000
UNGROUPED = {"": ""}  # the one key, and its name, of documents that are not split into groups


class Period(NamedTuple):
    """One period, with the topics' shares of its documents, or of those of one group."""

    name: str  # for programs, such as "1987-W27"
    start: date
    documents: int
    shares: Doubles  # (K,) the mean of its documents' weights
    low: Doubles  # (K,) the ends of the shares' 95% intervals
    high: Doubles
    title: str  # for readers, such as "29 Jun 1987"
    group: str  # "" if the trends are not by group


@dataclass(frozen=True, slots=True)
class Trends:
    """The topics' shares in each period. `by` is one of `PERIODS`."""

    by: str
    periods: list[Period]  # oldest first; a period without documents is left out
    n_vague: int  # documents left out because their date is too coarse, such as a year alone
    stray: Counter[date]  # the documents of each date that is far from the rest
    groups: list[str]  # their names in order, or [""]

    def rows(self, model: TopicModel) -> list[dict[str, Any]]:
        """Flatten the trends into a dict for each period, group and topic of the model."""
        topics = topic_columns(model)
        return [
            {
                "period": period.name,
                "start": period.start,
                "documents": period.documents,
                **topic,
                **share_columns(period, k),
                **({"group": period.group} if period.group else {}),
            }
            for period in self.periods
            for k, topic in topics.items()
        ]


class DailyShares:
    """Sums of topic weights for each date and group. RAM does not grow with the documents."""

    def __init__(self, by: str | None = None) -> None:
        """`by` is the period. None chooses it at the end."""
        self._by = by
        self._grain = by or "day"  # the period for which sums are kept
        self._documents = Counter[ParsedDate]()
        self._kept_under: dict[ParsedDate, ParsedDate] = {}  # a date's key in the sums
        self._sums = WeightSums[tuple[ParsedDate, str]]()

    def add(
        self,
        dates: Sequence[ParsedDate | None],
        weights: Doubles,
        groups: Sequence[Iterable[str]] | None = None,
    ) -> None:
        """Add (documents, K) weights under their dates and groups. A date of None is skipped."""
        self._documents.update(filter(None, dates))
        for parsed in {*filter(None, dates)}.difference(self._kept_under):
            self._kept_under[parsed] = _start_of(parsed, self._grain)
        keys = (
            [(self._kept_under[parsed], group) for group in its_groups] if parsed else []
            for parsed, its_groups in zip(dates, groups or [UNGROUPED] * len(dates), strict=True)
        )
        self._sums.add(keys, as_sums(weights))
        if groups:
            self._limit_sums(weights.shape[1])

    def _limit_sums(self, n_topics: int) -> None:
        """Merge days into months, and months into years, if there are many. Raises `InputError`."""
        for shorter, longer in () if self._by else (("day", "month"), ("month", "year")):
            if self._grain == shorter and len(self._sums.by_key) * n_topics > _MANY_GROUPED_SUMS:
                self._grain = longer
                self._kept_under = {parsed: _start_of(parsed, longer) for parsed in self._documents}
                earlier, self._sums = self._sums.by_key, WeightSums()
                for (parsed, group), row in earlier.items():
                    self._sums.add_row((_start_of(parsed, longer), group), row)
        if len(self._sums.by_key) * n_topics > _MOST_GROUPED_SUMS:
            raise InputError(
                "there are too many pairs of a date and a group. Name a long period, as in "
                "--by year, or choose fewer groups with --where."
            )

    def trends(self, groups: Mapping[str, str] = UNGROUPED, keep_stray: bool = False) -> Trends:
        """Group the sums by period. `groups` names the groups' keys. Raises `InputError`."""
        days = self._days()
        by, usable = self._choose_period(days)
        first, last = usual_range(usable, by)
        stray = Counter({day: n for day, n in usable.items() if not first <= day <= last})
        starts = {
            self._kept_under[parsed]: period_start(day, by)
            for parsed, day in days.items()
            if _gives(parsed, by) and (keep_stray or day not in stray)
        }
        names, places = [*groups.values()], {key: place for place, key in enumerate(groups)}
        sums = WeightSums[tuple[date, int]]()
        for (parsed, group), row in self._sums.by_key.items():
            if parsed in starts:
                sums.add_row((starts[parsed], places[group]), row)
        keys = sorted(sums.by_key)
        sets = Moments.of(sums.by_key[key] for key in keys)
        columns = keys, sets.n[:, 0].tolist(), sets.mean, *intervals(sets)
        periods = [
            Period(period_name(day, by), day, n, mean, low, high, period_title(day, by), names[g])
            for (day, g), n, mean, low, high in zip(*columns, strict=True)
        ]
        return Trends(by, periods, self._documents.total() - usable.total(), stray, names)

    def _choose_period(self, days: dict[ParsedDate, date]) -> tuple[str, Counter[date]]:
        """The period, and the documents of each date that is precise enough for it."""
        usable = {by: Counter[date]() for by in PERIODS}
        for parsed, n in self._documents.items():
            for by in PERIODS[PERIODS.index(parsed.precision) :]:
                usable[by][days[parsed]] += n
        possible = [by for by in PERIODS if 2 * usable[by].total() > self._documents.total()]
        if self._by and self._by not in possible:
            raise InputError(f"most dates give only the {possible[0]}. Pass --by {possible[0]}.")
        span = _span([*usual_range(usable[possible[0]], possible[0])])
        kept = (by for by in possible if PERIODS.index(by) >= PERIODS.index(self._grain))
        by = self._by or next(by for by in kept if span <= _LONGEST_SPAN.get(by, -1))
        return by, usable[by]

    def _days(self) -> dict[ParsedDate, date]:
        """Resolve each date to one day. Raises `InputError` if the order of its parts is unclear.

        One date such as 25/3/2020 settles the order of day and month for all of them.
        """
        day_first = {parsed: parsed.day_first for parsed in self._documents if parsed.day_first}
        month_first = {
            parsed: parsed.month_first for parsed in self._documents if parsed.month_first
        }
        # The orders under which every date is valid.
        readings = [days for days in (day_first, month_first) if len(days) == len(self._documents)]
        year_first = [parsed.year_first for parsed in self._documents if parsed.year_first]
        if len(year_first) == len(self._documents) and all(
            _span(year_first) < _span([*days.values()]) for days in readings
        ):
            raise InputError("the year may come first. Pass --time-format, such as %y-%m-%d.")
        if readings and readings[0] == readings[-1]:
            return readings[0]
        problem = "some dates have the day first, and others the month"
        if readings:
            one, other = min(d[:2] for d in self._documents if d.day_first != d.month_first)
            problem = f"day and month are ambiguous: a date could be {one} or {other}"
        raise InputError(f"{problem}. Pass --time-format, such as %d/%m/%Y or %m/%d/%Y.")


def _span(days: list[date]) -> int:
    return (max(days) - min(days)).days


def _start_of(parsed: ParsedDate, by: str) -> ParsedDate:
    """The start of a date's period, under each order of day and month."""
    day_first, month_first = (day and period_start(day, by) for day in parsed[:2])
    return ParsedDate(day_first, month_first, parsed.precision)


def _gives(parsed: ParsedDate, by: str) -> bool:
    """Whether a date is precise enough to tell its period."""
    return PERIODS.index(parsed.precision) <= PERIODS.index(by)
