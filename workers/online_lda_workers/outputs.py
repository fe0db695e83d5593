"""The forms in which results are written."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from online_lda._errors import SettingError
from online_lda_workers import spreadsheet
from online_lda_workers.kafka.address import is_address
from online_lda_workers.results import Result, TopicWeight

_TOPICS_IN_A_ROW = 3
_NOT_WRITTEN = (".gz", ".bz2", ".xz", ".zst", ".zip", ".xls", ".xlsx", ".ods", ".parquet")
_LAST_COLUMNS = ("known_tokens", "unknown_tokens", "model_id", "snapshot", "source", "error")


class Form(Protocol):
    header: bytes

    def encode(self, result: Result) -> bytes: ...


class _JsonLines:
    header = b""

    def encode(self, result: Result) -> bytes:
        return msgspec.json.encode(result)


class _Table:
    def __init__(self, keep: Sequence[str], separator: str) -> None:
        self._keep, self._separator = keep, separator
        ends = ["", *(f"_{n + 1}" for n in range(1, _TOPICS_IN_A_ROW))]
        topics = [name + end for end in ends for name in TopicWeight.__struct_fields__]
        ours = ["status", *topics, *_LAST_COLUMNS]
        kept = [f"input_{name}" if name.lower() in ("id", *ours) else name for name in keep]
        self.header = spreadsheet.row(["id", *kept, *ours], separator).encode()

    def encode(self, result: Result) -> bytes:
        kept = [(result.fields or {}).get(name) for name in self._keep]
        topics = [*map(msgspec.structs.astuple, result.topics[:_TOPICS_IN_A_ROW])]
        topics += [(None,) * len(TopicWeight.__struct_fields__)] * (_TOPICS_IN_A_ROW - len(topics))
        cells = [result.id, *kept, result.status, *(cell for topic in topics for cell in topic)]
        cells += [getattr(result, name) for name in _LAST_COLUMNS]
        return spreadsheet.row(cells, self._separator).encode()


def form(name: str | None, destination: str, keep: Sequence[str]) -> Form:
    """Without a name, a file's suffix tells."""
    if is_address(destination):
        if name not in (None, "jsonl"):
            raise SettingError("results go to Kafka as JSON. Leave out --output-format.")
        return _JsonLines()
    suffix = Path(destination).suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise SettingError(f"{destination}: {suffix} is not written. Name a .jsonl or .csv file.")
    separator = {"csv": ",", "tsv": "\t"}.get(name or suffix[1:])
    return _Table(keep, separator) if separator else _JsonLines()
