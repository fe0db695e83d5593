"""Finds values in a record by a column's name, or by a path such as comments[].body."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

_STEP = re.compile(r"\[(\d{0,9}|\*)\]|([^.\[\]]+)")  # one step of a path: [], [*], [3] or a key
NAMES_SHOWN = 8
_WRAPPER_DEPTH = 3  # how deep to look for a list of records


def fold_name(name: str) -> str:
    """A name without its letter case, and with a header's line breaks as spaces."""
    return " ".join(name.split()).casefold()


def split_names(given: Iterable[str]) -> tuple[str, ...]:
    """Split comma-separated lists of names, and return the distinct names in order."""
    parts = (name.strip() for text in given for name in text.split(","))
    return tuple(dict.fromkeys(filter(None, parts)))


def list_names(names: Iterable[str]) -> str:
    """Join the first few names for an error message."""
    filled = [name.strip()[:40] for name in names if name.strip()]
    return ", ".join(filled[:NAMES_SHOWN]) or "none"


def wrapped_list(fields: Mapping[str, Any], depth: int = _WRAPPER_DEPTH) -> str | None:
    """The path of a list of objects within a record, which --records might be meant to name."""
    lists = {
        k: v for k, v in fields.items() if v and isinstance(v, list) and isinstance(v[0], dict)
    }
    if lists:
        return max(lists, key=lambda key: len(lists[key]))[:40]
    for key, value in fields.items():
        if depth > 1 and isinstance(value, dict) and (path := wrapped_list(value, depth - 1)):
            return f"{key[:40]}.{path}"
    return None


class Field:
    """A column name or JSON path. A key matches in any letter case, but an exact match wins."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.steps: list[str | slice] = [
            key or (slice(int(index), int(index) + 1) if index.isdecimal() else slice(None))
            for index, key in _STEP.findall(name.removeprefix("$"))
        ]
        self.is_plural = slice(None) in self.steps  # whether the path has a []
        self._is_path = self.steps not in ([], [name])

    def find(self, record: Mapping[str, Any]) -> list[Any]:
        """List the values at this path, if any. A null or an empty list on the way gives None."""
        found = _lookup(record, self.name)  # a key may have dots and brackets of its own
        if found or not self._is_path:
            return found
        found = [record]
        for step in self.steps:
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
    name = _name_like(key, tuple(fields))
    return [] if name is None else [fields[name]]


@lru_cache(maxsize=32)  # a stream's records mostly have the same names
def _name_like(key: str, names: tuple[str, ...]) -> str | None:
    wanted = fold_name(key)
    return next((name for name in names if fold_name(name) == wanted), None)
