"""Finds values in a record by a column's name, or by a path such as comments[].body."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

_STEP = re.compile(r"\[(\d{0,9}|\*)\]|([^.\[\]]+)")
_NAMES_SHOWN = 8


def fold_name(name: str) -> str:
    return name.strip().casefold()


def split_names(given: Iterable[str]) -> tuple[str, ...]:
    """The distinct names in these texts, each of which may have several between commas."""
    parts = (name.strip() for text in given for name in text.split(","))
    return tuple(dict.fromkeys(filter(None, parts)))


def list_names(names: Iterable[str]) -> str:
    """For a message."""
    filled = [name.strip()[:40] for name in names if name.strip()]
    return ", ".join(filled[:_NAMES_SHOWN]) or "none"


class Field:
    """Letter case matters only between keys that differ in nothing else."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._steps: list[str | slice] = [
            key or (slice(int(index), int(index) + 1) if index.isdecimal() else slice(None))
            for index, key in _STEP.findall(name.removeprefix("$"))
        ]
        self.is_plural = slice(None) in self._steps

    def find(self, record: Mapping[str, Any]) -> list[Any]:
        """Nothing if the record lacks it. A null or an empty list on the way gives a None."""
        found = _under(record, self.name)  # a key may have dots and brackets of its own
        if found or not self._steps or self._steps == [self.name]:
            return found
        found = [record]
        for step in self._steps:
            found = [child for parent in found for child in _children(parent, step)]
        return found


def _children(parent: Any, step: str | slice) -> list[Any]:
    if parent is None:
        return [None]
    if isinstance(step, slice):
        return (parent[step] or [None]) if isinstance(parent, list) else []
    return _under(parent, step) if isinstance(parent, dict) else []


def _under(fields: Mapping[str, Any], key: str) -> list[Any]:
    if key in fields:
        return [fields[key]]
    wanted = fold_name(key)
    return [value for name, value in fields.items() if fold_name(name) == wanted][:1]
