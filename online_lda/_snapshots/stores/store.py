"""A place that retains snapshots: how they are found, read, resumed and kept."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress

from online_lda._errors import DamagedSnapshotError, NotReadyError, SnapshotError
from online_lda._learning.learner import Learner
from online_lda._snapshots.memory_file import restore_memory
from online_lda._snapshots.snapshot import Snapshot
from online_lda._snapshots.stores.base import SnapshotSource
from online_lda._snapshots.stores.files import Files, NumberedFile
from online_lda._snapshots.stores.layout import (
    LABELS,
    LATEST,
    MEMORY,
    SNAPSHOTS,
    kept,
    numbered_name,
    retired_labels,
)
from online_lda._snapshots.stores.retention import delete_kept
from online_lda._snapshots.stores.writer import SnapshotWriter, WriterOptions
from online_lda._snapshots.user_labels import read_labels


class SnapshotStore(SnapshotSource):
    """A source that a trainer can also write to. Its location may name one snapshot, to read."""

    @property
    @abstractmethod
    def files(self) -> Files: ...

    @property
    @abstractmethod
    def chosen_file(self) -> str | None:
        """The name among `files` of the snapshot that the location points to, if it is one."""

    @property
    @abstractmethod
    def dead_letters(self) -> str:
        """Where the writer's dead letters end up."""

    @abstractmethod
    def writing(
        self, options: WriterOptions = WriterOptions()
    ) -> AbstractContextManager[SnapshotWriter]:
        """Become the writer. Raises `LockedError` if there is one."""

    def has_model(self) -> bool:
        return self.files.version(LATEST) is not None

    def read_newest(self) -> Snapshot:
        """Read the newest undamaged snapshot, with resume state. Raises `NotReadyError` if none."""
        damage: list[DamagedSnapshotError] = []
        for name in self._newest_first():
            try:
                snapshot = self._read(name)
            except FileNotFoundError:
                continue
            except DamagedSnapshotError as error:
                if self.chosen_file:
                    raise
                damage.append(error)
                continue
            if damage:
                message = f"{damage[0]} Using snapshot {snapshot.header.snapshot} instead."
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            return snapshot
        if damage:
            raise DamagedSnapshotError(f"{damage[0]} There is no undamaged snapshot before it.")
        raise NotReadyError(f"the model is not ready: {self.location} {self._why_empty()}.")

    def retained(self) -> dict[int, str]:
        """Map each snapshot's number to its name, oldest first. Raises `NotReadyError` if none."""
        if self.chosen_file:
            raise NotReadyError(f"{self.location} is not a model folder.")
        if not (found := self.files.numbered(kept(SNAPSHOTS)) | self.published()):
            raise NotReadyError(f"{self.location} {self._why_none_retained()}.")
        return {number: found[number].name for number in sorted(found)}

    def published(self) -> dict[int, NumberedFile]:
        """The numbered snapshots that the writer has retained, oldest first."""
        return self.files.numbered(SNAPSHOTS)

    def last_number(self) -> int:
        """The highest number so far. File names decide, so a damaged snapshot's is not reused."""
        if published := self.published():
            return max(published)
        numbers = [0, *self.files.numbered(kept(SNAPSHOTS))]
        with suppress(FileNotFoundError, DamagedSnapshotError):  # it was copied here on its own
            numbers.append(self._read(LATEST).header.snapshot)
        return max(numbers)

    def read_retained(self, name: str) -> Snapshot:
        """Read the snapshot with a name that `retained` gave."""
        try:
            return self._read(name)
        except FileNotFoundError:
            raise SnapshotError(f"{self.files.place(name)} has just been deleted.") from None

    def read_numbered(self, number: int) -> Snapshot:
        return self.read_retained(self._name_of(number))

    def resume(self, snapshot: Snapshot) -> Learner:
        """Rebuild the learner exactly as it was saved, with its remembered documents."""
        learner, header = snapshot.learner(), snapshot.header
        usual = numbered_name(MEMORY, header.snapshot)
        for name in usual, kept(usual):
            with suppress(FileNotFoundError), self.files.local(name) as file:
                try:
                    restore_memory(file, learner, header)
                except DamagedSnapshotError as error:
                    cause = str(error).replace(str(file), self.files.place(name))
                    outcome = "Going on from the same topics, without the remembered documents."
                    warnings.warn(f"{cause} {outcome}", RuntimeWarning, stacklevel=3)
                break
        learner.choose_form()  # the settings may have changed
        return learner

    def kept_numbers(self) -> set[int]:
        return set(self.files.numbered(kept(SNAPSHOTS)))

    def keep(self, number: int) -> None:
        """Copy a snapshot out of retention's reach. A trainer may be writing meanwhile."""
        if number in self.kept_numbers():
            return
        name, memory = self._name_of(number), numbered_name(MEMORY, number)
        with suppress(FileNotFoundError):  # the folders of format 1 have no memory files
            self.files.copy(memory, kept(memory))
        try:
            self.files.copy(name, kept(numbered_name(SNAPSHOTS, number)))
        except FileNotFoundError:
            delete_kept(self.files, number)
            raise SnapshotError(f"{self.files.place(name)} has just been deleted.") from None

    def release(self, number: int) -> None:
        if number not in self.kept_numbers():
            raise SnapshotError(f"{self.location} has not kept a snapshot {number}.")
        delete_kept(self.files, number)

    def _why_empty(self) -> str:
        return "has no snapshot yet"

    def _why_none_retained(self) -> str:
        return "has retained no snapshot"

    def _name_of(self, number: int) -> str:
        names = self.retained()
        if number not in names:
            raise SnapshotError(
                f"{self.location} has no snapshot {number}. It has retained {_ranges(names)}. "
                "`online-lda snapshots keep` keeps a snapshot from being deleted."
            )
        return names[number]

    def _newest_first(self) -> Iterator[str]:
        yield self.chosen_file or LATEST
        if not self.chosen_file:
            yield from (file.name for file in reversed(self.published().values()))

    def _read(self, name: str) -> Snapshot:
        with self.files.local(name) as file:
            return Snapshot.read(file, self.files.place(name))

    def _fetch(self, number: int | None, version: object) -> tuple[Snapshot, object] | None:
        if (current := self._current_version()) == version:
            return None
        if number is None or self.chosen_file:
            snapshot = self.read_newest()
        else:
            snapshot = self.read_numbered(number)
        files, labels = self.files, snapshot.user_labels
        is_latest = snapshot.path == files.place(LATEST)
        names = [] if is_latest or self.chosen_file else [retired_labels(snapshot.header.snapshot)]
        if current[1] and (is_latest or files.newest_id() in (snapshot.model_id, None)):
            names = [LABELS]
        for name in names:
            with suppress(FileNotFoundError), files.local(name) as file:
                labels = read_labels(file, files.place(name), snapshot)
        return snapshot.for_readers(labels), current

    def _current_version(self) -> tuple[object, object]:
        """The versions of the newest snapshot and of the labels."""
        return self.files.version(self.chosen_file or LATEST), self.files.version(LABELS)


def _ranges(numbers: dict[int, str]) -> str:
    """Such as "1, 7 to 11"."""
    firsts = [n for n in numbers if n - 1 not in numbers]
    lasts = [n for n in numbers if n + 1 not in numbers]
    return ", ".join(f"{a} to {b}" if a < b else f"{a}" for a, b in zip(firsts, lasts, strict=True))
