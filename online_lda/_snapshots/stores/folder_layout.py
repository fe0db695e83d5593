"""The names of the files in a model folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from online_lda._errors import SnapshotError
from online_lda._snapshots.container import read_metadata

LATEST = "latest.safetensors"
HISTORY = "snapshots"  # a folder of numbered snapshots
MEMORY = "memory"  # a folder of their remembered documents, under the same numbers
STAGING = ".staging"


def file_name(number: int) -> str:
    return f"{number:08}.safetensors"


def numbered_files(folder: Path) -> list[tuple[int, Path]]:
    """Oldest first."""
    files = folder.glob("*.safetensors")
    return sorted((int(file.stem), file) for file in files if re.fullmatch(r"\d+", file.stem))


def folder_of(path: Path) -> Path:
    """The model folder that the path is, or that it is a snapshot of."""
    if not os.path.isfile(path):  # noqa: PTH113
        return path
    return path.parent.parent if path.parent.name == HISTORY else path.parent


def newest_id(folder: Path) -> str | None:
    return read_metadata(folder / LATEST).get("model_id")


@contextmanager
def errors_as(context: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SnapshotError(f"{context}: {error.strerror or error}.") from None
