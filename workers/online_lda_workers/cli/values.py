"""Parses the values of options. click shows a `ValueError` with the option's name."""

import math
import re
from datetime import UTC, datetime
from pathlib import Path

from online_lda_workers.io.kafka.read_options import Start

_UNITS = {
    ("seconds", "secs"): 1,
    ("minutes", "mins"): 60,
    ("hours", "hr", "hrs"): 3600,
    ("days",): 86_400,
    ("weeks",): 604_800,
}


def seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise ValueError(f"{text} is not a number of seconds")
    return value


def weight(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise ValueError(f"{text} is not from 0 to 1")
    return value


def start(text: str) -> Start:
    """Parse --start: earliest, latest or an ISO 8601 time, which is in UTC by default."""
    if (word := text.lower()) in ("earliest", "latest"):
        return "earliest" if word == "earliest" else "latest"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"{text!r} is not earliest, latest or a time such as 2026-03-01T09:30"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding; try utf-16 or cp1252") from None
    return name


def path(text: str) -> Path:
    """Parse a local path, refusing an empty string and a URL."""
    if not text:  # an unset shell variable must not mean the current folder
        raise ValueError("the path is empty")
    if "://" in text:
        raise ValueError("it must be a path on this machine, and not an address")
    return Path(text)


def model_place(text: str) -> str:
    """Parse the place of a model that is written to: a local path or an s3:// address."""
    if text.lower().startswith("s3:/"):
        return text
    if "://" in text:
        raise ValueError("it must be a path on this machine or s3://bucket/prefix")
    return str(path(text))


def duration(text: str) -> float:
    """Parse a length of time such as 90m, 12h or 7d into seconds."""
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) *([a-z]+)", text.strip().lower())
    for (name, *abbreviations), length in _UNITS.items():
        if match and (name.startswith(match[2]) or match[2] in abbreviations):
            return float(match[1]) * length
    raise ValueError(f"{text!r} is not a number with a unit of time, such as 90m, 12h or 7d")
