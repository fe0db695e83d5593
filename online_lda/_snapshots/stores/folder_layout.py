"""The names of the files in a model folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from online_lda._errors import SnapshotError
from online_lda._snapshots.container import read_metadata

LATEST = "latest.safetensors"
SNAPSHOTS = "snapshots"  # a folder of numbered snapshots
MEMORY = "memory"  # a folder of their remembered documents, under the same numbers
STAGING = ".staging"  # a folder in which files are written before they are renamed into place


def file_name(number: int) -> str:
    return f"{number:08}.safetensors"


def numbered_files(folder: Path) -> list[tuple[int, Path]]:
    """List the folder's numbered files as (number, path), oldest first."""
    files = folder.glob("*.safetensors")
    return sorted((int(file.stem), file) for file in files if re.fullmatch(r"\d+", file.stem))


def folder_of(path: Path) -> Path:
    """The model folder for a path, which is either that folder or one of its snapshot files."""
    if not os.path.isfile(path):  # noqa: PTH113
        return path
    return path.parent.parent if path.parent.name == SNAPSHOTS else path.parent


def newest_id(folder: Path) -> str | None:
    """The model id in the folder's newest snapshot, or None if it cannot be read."""
    return read_metadata(folder / LATEST).get("model_id")


@contextmanager
def errors_as(context: str) -> Iterator[None]:
    """Turn an `OSError` in the block into a `SnapshotError` that starts with `context`."""
    try:
        yield
    except OSError as error:
        raise SnapshotError(f"{context}: {error.strerror or error}.") from None
