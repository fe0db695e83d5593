"""Each topic's share by period, from documents that come in any order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import inf
from typing import Any, NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Ints
from online_lda._errors import InputError
from online_lda._input.dates import ParsedDate

PERIODS = ("day", "week", "month", "year")

_UNIT = 2**32  # weights are added as integers, so that the order of the documents has no effect
_LONGEST_SPAN = {"day": 100, "week": 2 * 365, "month": 15 * 365}  # in days, when we choose


class Period(NamedTuple):
    name: str
    start: date
    documents: int
    shares: Doubles  # (K,) the mean of its documents' weights


@dataclass(frozen=True, slots=True)
class Trends:
    by: str
    periods: list[Period]  # those that have a document, oldest first
    n_vague: int  # documents that are left out, because their dates give only a longer period

    def rows(self, generations: Sequence[int], labels: Sequence[str]) -> list[dict[str, Any]]:
        """A row for each period and topic."""
        return [
            {
                "period": period.name,
                "start": period.start,
                "documents": period.documents,
                "topic": topic,
                "generation": generations[topic],
                "label": labels[topic],
                "share": share,
            }
            for period in self.periods
            for topic, share in enumerate(period.shares.tolist())
        ]


class DailyShares:
    """Its memory grows with the days, and not with the documents."""

    def __init__(self) -> None:
        self._sums: dict[ParsedDate, Ints] = {}  # the topics' weights, and then the documents

    def __bool__(self) -> bool:
        return bool(self._sums)

    def add(self, dates: Iterable[ParsedDate | None], weights: Doubles) -> None:
        rows = np.rint(np.pad(weights, ((0, 0), (0, 1)), constant_values=1) * _UNIT)
        for dated, row in zip(dates, rows.astype(np.int64), strict=True):
            if dated:
                self._sums[dated] = self._sums.get(dated, 0) + row

    def trends(self, by: str | None = None) -> Trends:
        """Without `by`, the periods suit the span of the dates. Raises `InputError`."""
        days, n_documents = self._days(), self._count(self._sums)
        within = {
            p: [d for d in days if PERIODS.index(d.precision) <= n] for n, p in enumerate(PERIODS)
        }
        possible = [p for p in PERIODS if 2 * self._count(within[p]) > n_documents]
        if by is None:
            finest = [days[dated] for dated in within[possible[0]]]
            by = next(p for p in possible if _span(finest) <= _LONGEST_SPAN.get(p, inf))
        elif by not in possible:
            raise InputError(f"most dates give only the {possible[0]}. Pass --by {possible[0]}.")
        sums: dict[tuple[date, str], Ints] = {}
        for dated in within[by]:
            period = _period(days[dated], by)
            sums[period] = sums.get(period, 0) + self._sums[dated]
        periods = (
            Period(name, start, int(row[-1]) // _UNIT, row[:-1] / row[-1])
            for (start, name), row in sorted(sums.items())
        )
        return Trends(by, list(periods), n_documents - self._count(within[by]))

    def _count(self, dates: Iterable[ParsedDate]) -> int:
        return sum(int(self._sums[dated][-1]) for dated in dates) // _UNIT

    def _days(self) -> dict[ParsedDate, date]:
        """One date such as 25/3/2020 settles the order of day and month for all."""
        day_first = {dated: dated.day_first for dated in self._sums if dated.day_first}
        month_first = {dated: dated.month_first for dated in self._sums if dated.month_first}
        whole = [days for days in (day_first, month_first) if len(days) == len(self._sums)]
        year_first = [dated.year_first for dated in self._sums if dated.year_first]
        if len(year_first) == len(self._sums) and all(
            _span(year_first) < _span([*days.values()]) for days in whole
        ):
            raise InputError("the year may come first. Pass --time-format, such as %y-%m-%d.")
        if whole and whole[0] == whole[-1]:
            return whole[0]
        problem = "some dates have the day first, and others the month"
        if whole:
            one, other = min(d[:2] for d in self._sums if d.day_first != d.month_first)
            problem = f"day and month are ambiguous: a date could be {one} or {other}"
        raise InputError(f"{problem}. Pass --time-format, such as %d/%m/%Y or %m/%d/%Y.")


def _span(days: list[date]) -> int:
    return (max(days) - min(days)).days


def _period(day: date, by: str) -> tuple[date, str]:
    """Its first day, and its name."""
    if by == "week":
        year, week, weekday = day.isocalendar()
        return day - timedelta(weekday - 1), f"{year:04}-W{week:02}"
    start = {"day": day, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}[by]
    return start, start.isoformat()[: {"day": 10, "month": 7, "year": 4}[by]]
