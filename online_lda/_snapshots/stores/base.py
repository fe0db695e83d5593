"""What readers and trainers ask of a place that holds snapshots."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path

from online_lda._errors import SnapshotError
from online_lda._learning.learner import Learner
from online_lda._snapshots.snapshot import Published, Snapshot

Location = str | os.PathLike[str]

KEEP = 5  # snapshots, by default


class SnapshotSource(ABC):
    """A place that a model can be read from. For one thread at a time, except `looks_changed`."""

    def __init__(self, location: Location, token: str | None = None) -> None:
        self.location, self._token = location, token
        self._version: object = None  # of the snapshot that was last returned

    @property
    @abstractmethod
    def short_name(self) -> str:
        """For a title, which may be seen by people who should not see the whole path."""

    def read_if_changed(self, number: int | None = None) -> Snapshot | None:
        """The newest snapshot, or the one with this number, unless the last call returned it.

        It has the user's labels, and no resume state. Raises `LDAError`.
        """
        if not (found := self._fetch(number, self._version)):
            return None
        snapshot, self._version = found
        if number not in (None, actual := snapshot.header.snapshot):
            self._version = None
            raise SnapshotError(f"{self.location} has snapshot {actual}, and not {number}.")
        return snapshot

    def looks_changed(self) -> bool:
        """Whether there is a new snapshot, if that can be told without waiting for a network."""
        return False

    def has_labels_in(self, file: Path) -> bool:
        """Whether this is the file of the model's labels, which no output may overwrite."""
        return False

    @abstractmethod
    def _fetch(self, number: int | None, version: object) -> tuple[Snapshot, object] | None:
        """A snapshot and its version, such as an ETag, or None if `version` is still current."""


class SnapshotWriter(ABC):
    """The exclusive right to publish in a store."""

    @abstractmethod
    def publish(self, learner: Learner) -> Published:
        """Once this returns, the snapshot survives a power cut. Until then the last one stands."""


class SnapshotStore(SnapshotSource):
    """A source that a trainer can also write to, and that retains earlier snapshots."""

    @abstractmethod
    def writing(self, keep: int = KEEP) -> AbstractContextManager[SnapshotWriter]:
        """Raises `LockedError` if there is another writer. `keep` snapshots are retained."""

    @abstractmethod
    def has_model(self) -> bool: ...

    @abstractmethod
    def read_newest(self) -> Snapshot:
        """The newest undamaged snapshot, with its resume state. Raises `NotReadyError` if none."""

    @abstractmethod
    def retained(self) -> dict[int, str]:
        """Where each snapshot is, by number and oldest first. Raises `NotReadyError` if none."""

    @abstractmethod
    def read_retained(self, place: str) -> Snapshot:
        """The snapshot at a place that `retained` gave."""

    @abstractmethod
    def resume(self, snapshot: Snapshot) -> Learner:
        """The learner exactly as it was saved, with its remembered documents."""

    def read_numbered(self, number: int) -> Snapshot:
        places = self.retained()
        if number not in places:
            numbers = f"{min(places)} to {max(places)}" if len(places) > 1 else min(places)
            raise SnapshotError(
                f"{self.location} has no snapshot {number}. It has retained {numbers}."
            )
        return self.read_retained(places[number])
