"""Finds values in a record by a column's name, or by a path such as comments[].body."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

_STEP = re.compile(r"\[(\d{0,9}|\*)\]|([^.\[\]]+)")  # one step of a path: [], [*], [3] or a key
_NAMES_SHOWN = 8


def fold_name(name: str) -> str:
    return name.strip().casefold()


def split_names(given: Iterable[str]) -> tuple[str, ...]:
    """Split comma-separated lists of names, and return the distinct names in order."""
    parts = (name.strip() for text in given for name in text.split(","))
    return tuple(dict.fromkeys(filter(None, parts)))


def list_names(names: Iterable[str]) -> str:
    """Join the first few names for an error message."""
    filled = [name.strip()[:40] for name in names if name.strip()]
    return ", ".join(filled[:_NAMES_SHOWN]) or "none"


class Field:
    """A column name or JSON path. A key matches in any letter case, but an exact match wins."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._steps: list[str | slice] = [
            key or (slice(int(index), int(index) + 1) if index.isdecimal() else slice(None))
            for index, key in _STEP.findall(name.removeprefix("$"))
        ]
        self.is_plural = slice(None) in self._steps  # whether the path has a []

    def find(self, record: Mapping[str, Any]) -> list[Any]:
        """List the values at this path, if any. A null or an empty list on the way gives None."""
        found = _lookup(record, self.name)  # a key may have dots and brackets of its own
        if found or not self._steps or self._steps == [self.name]:
            return found
        found = [record]
        for step in self._steps:
            found = [child for parent in found for child in _children(parent, step)]
        return found


def _children(parent: Any, step: str | slice) -> list[Any]:
    """The values that one step of a path leads to from `parent`."""
    if parent is None:
        return [None]
    if isinstance(step, slice):
        return (parent[step] or [None]) if isinstance(parent, list) else []
    return _lookup(parent, step) if isinstance(parent, dict) else []


def _lookup(fields: Mapping[str, Any], key: str) -> list[Any]:
    """The value of `key`, ignoring case if need be, as a list of one item or none."""
    if key in fields:
        return [fields[key]]
    wanted = fold_name(key)
    return [value for name, value in fields.items() if fold_name(name) == wanted][:1]
