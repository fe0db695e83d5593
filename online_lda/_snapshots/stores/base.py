"""The interfaces through which readers and trainers use a place that holds snapshots."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path

from online_lda._errors import SnapshotError
from online_lda._learning.learner import Learner
from online_lda._snapshots.snapshot import Published, Snapshot

Location = str | os.PathLike[str]

KEEP = 5  # how many snapshots a store retains by default


class SnapshotSource(ABC):
    """A place that a model can be read from. Only `looks_changed` is thread-safe."""

    def __init__(self, location: Location, token: str | None = None) -> None:
        self.location, self._token = location, token
        self._version: object = None  # of the snapshot that was last returned

    @property
    @abstractmethod
    def short_name(self) -> str:
        """A name for the report's title, which does not reveal the whole path."""

    def read_if_changed(self, number: int | None = None) -> Snapshot | None:
        """Read the newest or a numbered snapshot. Returns None if it is the same as last time.

        The snapshot has the user's labels, and no resume state. Raises `LDAError`.
        """
        if not (found := self._fetch(number, self._version)):
            return None
        snapshot, self._version = found
        if number not in (None, actual := snapshot.header.snapshot):
            self._version = None
            raise SnapshotError(f"{self.location} has snapshot {actual}, and not {number}.")
        return snapshot

    def looks_changed(self) -> bool:
        """Whether a quick local check shows a new snapshot. A remote source always says no."""
        return False

    def has_labels_in(self, file: Path) -> bool:
        """Whether `file` holds the model's user labels, so that no output may overwrite it."""
        return False

    @abstractmethod
    def _fetch(self, number: int | None, version: object) -> tuple[Snapshot, object] | None:
        """Return a snapshot and its version, such as an ETag, or None if `version` is current."""


class SnapshotWriter(ABC):
    """Publishes snapshots. A store has only one writer at a time."""

    @abstractmethod
    def publish(self, learner: Learner) -> Published:
        """Save the learner atomically. Once this returns, the snapshot survives a power cut."""


class SnapshotStore(SnapshotSource):
    """A source that a trainer can also write to, and that retains earlier snapshots."""

    @abstractmethod
    def writing(self, keep: int = KEEP) -> AbstractContextManager[SnapshotWriter]:
        """Become the writer, retaining `keep` snapshots. Raises `LockedError` if there is one."""

    @abstractmethod
    def has_model(self) -> bool: ...

    @abstractmethod
    def read_newest(self) -> Snapshot:
        """Read the newest undamaged snapshot, with resume state. Raises `NotReadyError` if none."""

    @abstractmethod
    def retained(self) -> dict[int, str]:
        """Map each snapshot's number to its place, oldest first. Raises `NotReadyError` if none."""

    @abstractmethod
    def read_retained(self, place: str) -> Snapshot:
        """Read the snapshot at a place that `retained` gave."""

    @abstractmethod
    def resume(self, snapshot: Snapshot) -> Learner:
        """Rebuild the learner exactly as it was saved, with its remembered documents."""

    def read_numbered(self, number: int) -> Snapshot:
        places = self.retained()
        if number not in places:
            numbers = f"{min(places)} to {max(places)}" if len(places) > 1 else min(places)
            raise SnapshotError(
                f"{self.location} has no snapshot {number}. It has retained {numbers}."
            )
        return self.read_retained(places[number])
