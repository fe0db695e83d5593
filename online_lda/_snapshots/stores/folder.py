"""A model folder on disk: the newest snapshot, a few earlier ones, and one writer at a time."""

import os
import warnings
from contextlib import AbstractContextManager
from pathlib import Path

from online_lda._errors import DamagedSnapshotError, NotReadyError
from online_lda._learning.learner import Learner
from online_lda._snapshots.memory_file import restore_memory
from online_lda._snapshots.snapshot import Snapshot
from online_lda._snapshots.stores import folder_writer
from online_lda._snapshots.stores.base import KEEP, Location, SnapshotStore, SnapshotWriter
from online_lda._snapshots.stores.folder_layout import (
    LATEST,
    MEMORY,
    SNAPSHOTS,
    errors_as,
    file_name,
    folder_of,
    newest_id,
    numbered_files,
)
from online_lda._snapshots.user_labels import LABELS, read_labels


class FolderStore(SnapshotStore):
    """The store for a local model folder or, for reading only, a single snapshot file.

    It tests paths with `os.path`, because `Path.is_file` raises on a path that is too long.
    """

    def __init__(self, location: Location, token: str | None = None) -> None:
        super().__init__(location, token)
        self._path = Path(location)
        self._absolute = self._path.absolute()  # a reader may outlive a change of directory

    @property
    def short_name(self) -> str:
        return os.fsencode(folder_of(self._path).resolve().name).decode(errors="replace")

    def looks_changed(self) -> bool:
        return self._current_version() != self._version

    def has_labels_in(self, file: Path) -> bool:
        return file.resolve() == (folder_of(self._path) / LABELS).resolve()

    def writing(self, keep: int = KEEP) -> AbstractContextManager[SnapshotWriter]:
        return folder_writer.writing(self._path, keep)

    def has_model(self) -> bool:
        return (self._path / LATEST).exists()

    def read_newest(self) -> Snapshot:
        path = self._path
        if os.path.isfile(path):  # noqa: PTH113
            return Snapshot.read(path)
        with errors_as(f"cannot read {path}"):
            files = [file for file in (path / LATEST,) if file.exists()]
            files += [file for _, file in reversed(numbered_files(path / SNAPSHOTS))]
        if not files:
            cause = "has no snapshot yet" if path.is_dir() else "does not exist"
            raise NotReadyError(f"the model is not ready: {path} {cause}.")
        damage: list[DamagedSnapshotError] = []
        for file in files:
            try:
                snapshot = Snapshot.read(file)
            except DamagedSnapshotError as error:
                damage.append(error)
                continue
            if damage:
                message = f"{damage[0]} Using snapshot {snapshot.header.snapshot} instead."
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            return snapshot
        raise DamagedSnapshotError(f"{damage[0]} There is no undamaged snapshot before it.")

    def retained(self) -> dict[int, str]:
        with errors_as(f"cannot read {self.location}"):
            files = numbered_files(self._path / SNAPSHOTS) if self._path.is_dir() else None
        if not files:
            cause = "is not a model folder" if files is None else "has retained no snapshot"
            raise NotReadyError(f"{self.location} {cause}.")
        return {number: str(file) for number, file in files}

    def read_retained(self, place: str) -> Snapshot:
        return Snapshot.read(Path(place))

    def resume(self, snapshot: Snapshot) -> Learner:
        learner, header = snapshot.learner(), snapshot.header
        file = folder_of(Path(snapshot.path)) / MEMORY / file_name(header.snapshot)
        try:
            if file.exists():
                restore_memory(file, learner, header)
        except DamagedSnapshotError as error:
            message = f"{error} Going on from the same topics, without the remembered documents."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        return learner

    def _fetch(self, number: int | None, version: object) -> tuple[Snapshot, object] | None:
        if (current := self._current_version()) == version:
            return None
        store, folder = FolderStore(self._absolute), folder_of(self._absolute)
        if number is not None and os.path.isdir(self._absolute):  # noqa: PTH112
            snapshot = store.read_numbered(number)
        else:
            snapshot = store.read_newest()
        labels = snapshot.user_labels
        has_labels = os.path.exists(folder / LABELS)  # noqa: PTH110
        if has_labels and newest_id(folder) in (snapshot.model_id, None):
            labels = read_labels(folder, snapshot.generations)
        return snapshot.for_readers(labels), current

    def _current_version(self) -> object:
        """A value that changes whenever the newest snapshot or the labels file changes."""
        path = self._absolute
        newest = path if os.path.isfile(path) else path / LATEST  # noqa: PTH113
        return _file_version(newest), _file_version(folder_of(path) / LABELS)


def _file_version(file: Path) -> object:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
