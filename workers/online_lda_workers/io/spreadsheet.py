"""Rows of CSV in which users' text cannot become a formula."""

import csv
import io
import re
from collections.abc import Iterable

import msgspec

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?", re.ASCII)
# Where ; is the separator, a spreadsheet starts a cell there, whatever our quotes say.
_AFTER_SEPARATOR = re.compile(r'([;\t\r\n][ "]{0,8})(?=[=+\-@])')


def row(cells: Iterable[object], separator: str = ",") -> str:
    """Without its line break."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(map(_safe, cells))
    return line.getvalue().removesuffix("\r\n")


def _safe(cell: object) -> object:
    if isinstance(cell, dict | list | bool):
        cell = msgspec.json.encode(cell).decode()
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return "'" * bool(_FORMULA.match(cell)) + _AFTER_SEPARATOR.sub(r"\1'", cell)
