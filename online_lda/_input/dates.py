"""Parses dates in the many forms that people and programs write: docs/reference/input.md#dates."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from typing import NamedTuple

from online_lda._errors import InputError, SettingError

_LONGEST = 100  # characters; a longer value is refused without being parsed
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e\+?\d\d?)?", re.ASCII | re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?)(?: ?[-/.月월] ?(\d\d?)(?![\d:])|[月월]?$)")
_YEAR_LAST = re.compile(r"(?:[^\W\d]+\.?,? )?(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_HAS_MONTH = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
# Endings to drop before parsing: a web log's time after the year, and JavaScript's "(zone name)".
_IGNORED_ENDING = re.compile(r"(?<=/\d{4}):\d\d:.*| \(.*\)$")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_SPREADSHEET_DAYS = range(10_000, 80_000)  # since that epoch: from 1927 to 2119
_LEAST_SECONDS, _MOST_SECONDS = 1e8, 1e10  # since 1970: from 1973 to 2286


class ParsedDate(NamedTuple):
    """A date read both day first and month first. The two differ only for forms like 3/4/2020."""

    day_first: date | None
    month_first: date | None
    precision: str = "day"  # or "month" or "year"
    year_first: date | None = None  # a third reading, for forms like 21-03-25


def read_date(value: object, format: str | None = None) -> ParsedDate:
    """Parse a date, keeping the day as written whatever its time zone. Raises `InputError`."""
    text = " ".join(str(value).split())
    with suppress(ValueError, OverflowError, OSError):
        if len(text) <= _LONGEST:
            parsed = _parse_with_format(text, format) if format else _parse_any_format(text)
            # Programs write 0001-01-01 for a missing date.
            if (parsed.day_first or parsed.month_first) != date.min:
                return parsed
    wanted = f"a date of the form {format}" if format else "a date"
    raise InputError(f"{text[:40]!r} is not {wanted}")


def check_time_format(format: str) -> str:
    """Return the format if it can read back a year that it wrote. Raises `SettingError`."""
    moment = datetime(2021, 3, 25, tzinfo=UTC)
    with suppress(ValueError, re.error):
        if datetime.strptime(moment.strftime(format), format).year == moment.year:
            return format
    raise SettingError(f"{format!r} is not a format with a year, such as %d/%m/%Y or %m/%d/%y")


def _parse_with_format(text: str, format: str) -> ParsedDate:
    """Parse with a `strptime` format, which may omit the time of day.

    A date with the year first is accepted even if the format has another order.
    """
    try:
        moment = datetime.strptime(text, format)
    except ValueError as error:
        rest = str(error).partition("unconverted data remains: ")[2]
        if _YEAR_FIRST.match(text) and not format.startswith("%Y"):
            return _parse_any_format(text)
        if not rest.startswith((" ", "T", ",")):
            raise
        moment = datetime.strptime(text.removesuffix(rest), format)
    format_has = partial(re.search, string=format)
    precision = "day" if format_has("%[djcxuwaA]") else "month" if format_has("%[mbB]") else "year"
    return ParsedDate(moment.date(), moment.date(), precision)


def _parse_any_format(text: str) -> ParsedDate:
    """Parse a date whose format is not given. Raises `ValueError`."""
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"\d{4}\.\d\d", text):
        return _parse_number(text.removesuffix(".0"))
    if match := _YEAR_FIRST.match(text):
        day = date(int(match[1]), int(match[2]), int(match[3] or 1))
        return ParsedDate(day, day, "day" if match[3] else "month")
    if match := _YEAR_LAST.match(text):
        return _parse_year_last(int(match[1]), int(match[3]), match[4])
    if _HAS_MONTH.search(text) or re.fullmatch(r"\d\d?[-/.]\d{4}", text):
        return _parse_with_dateutil(_IGNORED_ENDING.sub("", text))
    return _from_datetime(datetime.fromisoformat(text))


def _from_datetime(moment: datetime) -> ParsedDate:
    return ParsedDate(moment.date(), moment.date())


def _parse_number(text: str) -> ParsedDate:
    """Parse a year, digits such as 20210325, a spreadsheet's day number, or a Unix time."""
    number = float(text)
    if len(text) == 4 and text.isdecimal():
        return ParsedDate(date(int(text), 1, 1), date(int(text), 1, 1), "year")
    if len(text) in (6, 8, 12, 14) and text.startswith(("19", "20")) and text.isdecimal():
        day = date(int(text[:4]), int(text[4:6]), int(text[6:8] or 1))
        return ParsedDate(day, day, "day" if text[6:] else "month")
    if int(number) in _SPREADSHEET_DAYS:
        day = _SPREADSHEET_EPOCH + timedelta(int(number))
        return ParsedDate(day, day)
    for unit in 1, 1e3, 1e6, 1e9:  # seconds, milliseconds, microseconds, nanoseconds
        if _LEAST_SECONDS <= number / unit < _MOST_SECONDS:
            return _from_datetime(datetime.fromtimestamp(number / unit, UTC))
    raise ValueError(text)


@lru_cache(4096)
def _parse_year_last(first: int, second: int, year: str) -> ParsedDate:
    """Parse a date such as 3/4/2020 under each order of its parts that gives a valid day."""
    full_year = int(year) if len(year) == 4 else datetime.strptime(year, "%y").year
    readings: list[date | None] = [None, None]
    for index, (day, month) in enumerate([(first, second), (second, first)]):
        with suppress(ValueError):
            readings[index] = date(full_year, month, day)
    if not any(readings):
        raise ValueError(year)
    if len(year) == 2:
        with suppress(ValueError):
            year_first = datetime.strptime(f"{first:02} {second} {year}", "%y %m %d").date()
            return ParsedDate(readings[0], readings[1], "day", year_first)
    return ParsedDate(readings[0], readings[1])


@lru_cache(4096)
def _parse_with_dateutil(text: str) -> ParsedDate:
    """Parse a date with a month's name, or a month and year alone, using dateutil.

    dateutil fills in missing parts from a default, so parsing with two defaults reveals them.
    """
    from dateutil import parser  # slow to import, and most commands never need it

    with warnings.catch_warnings(action="ignore"):  # dateutil warns of unknown time zones
        one, other = (
            parser.parse(text, default=datetime(year, 1, day), ignoretz=True).date()
            for year, day in ((2000, 1), (2004, 15))
        )
    if one.year != other.year:
        raise ValueError(text)
    return ParsedDate(one, one, "day" if one == other else "month")
