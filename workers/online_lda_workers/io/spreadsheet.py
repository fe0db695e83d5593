"""Formats CSV rows so that a spreadsheet cannot run a user's text as a formula."""

import csv
import io
import re
from collections.abc import Iterable

import msgspec

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?", re.ASCII)
# A spreadsheet that expects another separator, such as ;, starts a cell there in spite of quotes.
_AFTER_SEPARATOR = re.compile(r'([;\t\r\n][ "]{0,8})(?=[=+\-@])')


def row(cells: Iterable[object], separator: str = ",") -> str:
    """Format one row, without a line break at its end."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(map(_escape, cells))
    return line.getvalue().removesuffix("\r\n")


def _escape(cell: object) -> object:
    """Put an apostrophe before anything in the cell that could start a formula."""
    if isinstance(cell, dict | list | bool):
        cell = msgspec.json.encode(cell).decode()
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return "'" * bool(_FORMULA.match(cell)) + _AFTER_SEPARATOR.sub(r"\1'", cell)
