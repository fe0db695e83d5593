"""Where readers get a model: a model folder, a snapshot file or a service's URL."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from online_lda._errors import SnapshotError
from online_lda._settings import checked
from online_lda._snapshots import store
from online_lda._snapshots.own_labels import LABELS, read_labels
from online_lda._snapshots.snapshot import Snapshot

Name = str | os.PathLike[str]


def is_url(name: Name) -> bool:
    return isinstance(name, str) and name.lower().startswith(("http://", "https://"))


def short_name(name: str) -> str:
    """For a title, which may be seen by people who should not see the whole path."""
    if is_url(name):
        return urlsplit(name).netloc
    return os.fsencode(store.folder_of(Path(name)).resolve().name).decode(errors="replace")


def read(name: Name, number: int | None = None, token: str | None = None) -> Snapshot:
    """The newest snapshot, or the one with this number, as `Location.read_if_changed` gives it."""
    snapshot = Location(name, number, token).read_if_changed()
    if snapshot is None:
        raise SnapshotError(f"{name} sent no snapshot. Is it online-lda serve?")
    return snapshot


class Location:
    """For one thread at a time, except `looks_changed`."""

    def __init__(self, name: Name, number: int | None = None, token: str | None = None) -> None:
        self._name, self._token = name, token
        self._number: int | None = None if number is None else checked("snapshot", number)
        self._path = None if is_url(name) else Path(name).absolute()
        self._stamp: object = None
        self._etag: str | None = None

    def looks_changed(self) -> bool:
        """A service is not asked."""
        return self._path is not None and _stamp(self._path) != self._stamp

    def read_if_changed(self) -> Snapshot | None:
        """With the user's labels, and without resume state. Raises `LDAError`."""
        snapshot = self._from_disk(self._path) if self._path else self._from_service()
        if snapshot and self._number not in (None, found := snapshot.header.snapshot):
            self._stamp = self._etag = None
            raise SnapshotError(f"{self._name} has snapshot {found}, and not {self._number}.")
        return snapshot

    def _from_disk(self, path: Path) -> Snapshot | None:
        if (stamp := _stamp(path)) == self._stamp:
            return None
        if self._number is not None and os.path.isdir(path):  # noqa: PTH112
            snapshot = store.read_numbered(path, self._number)
        else:
            snapshot = store.read_newest(path)
        folder, labels = store.folder_of(path), snapshot.own_labels
        if os.path.exists(folder / LABELS) and store.newest_id(folder) in (snapshot.model_id, None):  # noqa: PTH110
            labels = read_labels(folder, snapshot.generations)
        self._stamp = stamp
        return snapshot.for_readers(labels)

    def _from_service(self) -> Snapshot | None:
        from online_lda._snapshots.download import download

        found = download(str(self._name), self._token, self._etag)
        if found is None:
            return None
        snapshot, self._etag = found
        return snapshot


def _stamp(path: Path) -> object:
    """It changes whenever reading the path could give another model."""
    files = path if os.path.isfile(path) else path / store.LATEST, store.folder_of(path) / LABELS  # noqa: PTH113
    return [*map(_version, files)]


def _version(file: Path) -> object:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
