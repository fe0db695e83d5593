"""Dates as people and programs write them. docs/report.md states the rules."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from typing import NamedTuple

from dateutil import parser

from online_lda._errors import InputError, SettingError

_LONGEST = 100  # characters
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e\+?\d\d?)?", re.ASCII | re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年년] ?(\d\d?)(?: ?[-/.月월] ?(\d\d?)(?![\d:])|[月월]?$)")
_YEAR_LAST = re.compile(r"(?:[^\W\d]+\.?,? )?(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_HAS_MONTH = re.compile("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_AFTER_THE_YEAR = re.compile(r"(?<=/\d{4}):\d\d:.*| \(.*\)$")  # in web logs, and from JavaScript
_SPREADSHEET_EPOCH, _SPREADSHEET_DAYS = date(1899, 12, 30), range(10_000, 80_000)
_LEAST_SECONDS, _MOST_SECONDS = 1e8, 1e10  # since 1970: from 1973 to 2286


class ParsedDate(NamedTuple):
    """A date under each order of day and month. The two differ only for the likes of 3/4/2020."""

    day_first: date | None
    month_first: date | None
    precision: str = "day"  # or "month" or "year"
    year_first: date | None = None  # what the likes of 21-03-25 could be too


def read_date(value: object, format: str | None = None) -> ParsedDate:
    """The day as it is written, whatever its time zone. Raises `InputError`."""
    text = " ".join(str(value).split())
    with suppress(ValueError, OverflowError, OSError):
        if len(text) <= _LONGEST:
            dated = _formatted(text, format) if format else _guessed(text)
            if (dated.day_first or dated.month_first) != date.min:  # what programs write for none
                return dated
    wanted = f"a date of the form {format}" if format else "a date"
    raise InputError(f"{text[:40]!r} is not {wanted}")


def check_time_format(format: str) -> str:
    """A format is good if it reads back the year that it wrote. Raises `SettingError`."""
    moment = datetime(2021, 3, 25, tzinfo=UTC)
    with suppress(ValueError, re.error):
        if datetime.strptime(moment.strftime(format), format).year == moment.year:
            return format
    raise SettingError(f"{format!r} is not a format with a year, such as %d/%m/%Y or %m/%d/%y")


def _formatted(text: str, format: str) -> ParsedDate:
    """A format may leave out the time of day. Dates with the year first may be among the others."""
    try:
        moment = datetime.strptime(text, format)
    except ValueError as error:
        rest = str(error).partition("unconverted data remains: ")[2]
        if _YEAR_FIRST.match(text) and not format.startswith("%Y"):
            return _guessed(text)
        if not rest.startswith((" ", "T", ",")):
            raise
        moment = datetime.strptime(text.removesuffix(rest), format)
    has = partial(re.search, string=format)
    precision = "day" if has("%[djcxuwaA]") else "month" if has("%[mbB]") else "year"
    return ParsedDate(moment.date(), moment.date(), precision)


def _guessed(text: str) -> ParsedDate:
    if _NUMBER.fullmatch(text) and not re.fullmatch(r"\d{4}\.\d\d", text):
        return _from_number(text.removesuffix(".0"))
    if match := _YEAR_FIRST.match(text):
        day = date(int(match[1]), int(match[2]), int(match[3] or 1))
        return ParsedDate(day, day, "day" if match[3] else "month")
    if match := _YEAR_LAST.match(text):
        return _either_way(int(match[1]), int(match[3]), match[4])
    if _HAS_MONTH.search(text) or re.fullmatch(r"\d\d?[-/.]\d{4}", text):
        return _in_words(_AFTER_THE_YEAR.sub("", text))
    return _plain(datetime.fromisoformat(text))


def _plain(moment: datetime) -> ParsedDate:
    return ParsedDate(moment.date(), moment.date())


def _from_number(text: str) -> ParsedDate:
    number = float(text)
    if len(text) == 4 and text.isdecimal():
        return ParsedDate(date(int(text), 1, 1), date(int(text), 1, 1), "year")
    if len(text) in (6, 8, 12, 14) and text.startswith(("19", "20")) and text.isdecimal():
        day = date(int(text[:4]), int(text[4:6]), int(text[6:8] or 1))
        return ParsedDate(day, day, "day" if text[6:] else "month")
    if int(number) in _SPREADSHEET_DAYS:
        day = _SPREADSHEET_EPOCH + timedelta(int(number))
        return ParsedDate(day, day)
    for unit in 1, 1e3, 1e6, 1e9:
        if _LEAST_SECONDS <= number / unit < _MOST_SECONDS:
            return _plain(datetime.fromtimestamp(number / unit, UTC))
    raise ValueError(text)


@lru_cache(4096)
def _either_way(first: int, second: int, year: str) -> ParsedDate:
    whole = int(year) if len(year) == 4 else datetime.strptime(year, "%y").year
    readings: list[date | None] = [None, None]
    for index, (day, month) in enumerate([(first, second), (second, first)]):
        with suppress(ValueError):
            readings[index] = date(whole, month, day)
    if not any(readings):
        raise ValueError(year)
    if len(year) == 2:
        with suppress(ValueError):
            year_first = datetime.strptime(f"{first:02} {second} {year}", "%y %m %d").date()
            return ParsedDate(readings[0], readings[1], "day", year_first)
    return ParsedDate(readings[0], readings[1])


@lru_cache(4096)
def _in_words(text: str) -> ParsedDate:
    """dateutil fills in what is missing, which shows as a difference between two defaults."""
    with warnings.catch_warnings(action="ignore"):  # of time zones that it does not know
        one, other = (
            parser.parse(text, default=datetime(year, 1, day), ignoretz=True).date()
            for year, day in ((2000, 1), (2004, 15))
        )
    if one.year != other.year:
        raise ValueError(text)
    return ParsedDate(one, one, "day" if one == other else "month")
