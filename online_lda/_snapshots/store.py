"""A model folder: the newest snapshot, a few earlier ones, and one writer at a time."""

import os
import re
import shutil
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from online_lda._errors import DamagedSnapshotError, LockedError, NotReadyError, SnapshotError
from online_lda._learner import Learner
from online_lda._snapshots.container import read_metadata
from online_lda._snapshots.memory_file import restore_memory, write_memory
from online_lda._snapshots.own_labels import LABELS
from online_lda._snapshots.snapshot import Published, Snapshot, write_snapshot

KEEP = 5
LATEST = "latest.safetensors"

_HISTORY = "snapshots"
_MEMORY = "memory"
_STAGING = ".staging"


def read_newest(location: str | os.PathLike[str]) -> Snapshot:
    """The snapshot in a file, or the newest whole one in a model folder."""
    path = Path(location)
    if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a path that is too long)
        return Snapshot.read(path)
    with _errors_as(f"cannot read {path}"):
        files = [file for file in (path / LATEST,) if file.exists()]
        files += [file for _, file in reversed(_history(path))]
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
    raise DamagedSnapshotError(f"{damage[0]} There is no whole snapshot before it.")


def resumed(snapshot: Snapshot) -> Learner:
    """The learner exactly as it was saved, if the snapshot's memory is in its model folder."""
    learner, header = snapshot.learner(), snapshot.header
    file = folder_of(Path(snapshot.path)) / _MEMORY / _name(header.snapshot)
    try:
        if file.exists():
            restore_memory(file, learner, header)
    except DamagedSnapshotError as error:
        message = f"{error} Going on from the same topics, without the remembered documents."
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return learner


def retained(location: str | os.PathLike[str]) -> dict[int, Path]:
    """A model folder's snapshots by number, oldest first. There is at least one."""
    with _errors_as(f"cannot read {location}"):
        files = dict(_history(Path(location))) if Path(location).is_dir() else None
    if not files:
        cause = "is not a model folder" if files is None else "has retained no snapshot"
        raise NotReadyError(f"{location} {cause}.")
    return files


def read_numbered(location: str | os.PathLike[str], number: int) -> Snapshot:
    files = retained(location)
    if number not in files:
        numbers = f"{min(files)} to {max(files)}" if len(files) > 1 else min(files)
        raise SnapshotError(f"{location} has no snapshot {number}. It has retained {numbers}.")
    return Snapshot.read(files[number])


def folder_of(path: Path) -> Path:
    """The model folder that the path is, or that it is a snapshot of."""
    if not os.path.isfile(path):  # noqa: PTH113
        return path
    return path.parent.parent if path.parent.name == _HISTORY else path.parent


def newest_id(folder: Path) -> str | None:
    return read_metadata(folder / LATEST).get("model_id")


class Store:
    """The right to publish in a model folder. It comes from `writing`."""

    def __init__(self, folder: Path, keep: int) -> None:
        self.folder, self._keep = folder, keep

    def publish(self, learner: Learner) -> Published:
        """Once this returns the snapshot survives a power cut. Until then the last one stands."""
        staging, history = self.folder / _STAGING, self.folder / _HISTORY
        memory = self.folder / _MEMORY
        with _errors_as(f"cannot save to {self.folder}"):
            number = self._last_number() + 1
            shutil.rmtree(staging, ignore_errors=True)  # what a crash left half written
            staging.mkdir()
            history.mkdir(exist_ok=True)
            memory.mkdir(exist_ok=True)
            try:
                numbered, latest = staging / _name(number), staging / LATEST
                published = write_snapshot(latest, learner, number)
                write_memory(numbered, learner, published.header)
                # safetensors makes its files private, and other users' programs read these.
                for file in numbered, latest:
                    file.chmod(staging.stat().st_mode & 0o666)
                _install(numbered, memory)  # first, so that no snapshot is ever without it
                _link_or_copy(latest, numbered)
                self._retire_labels(learner.model_id)
                _install(numbered, history)
                _install(latest, self.folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
            for _, file in _history(self.folder)[: -self._keep]:
                file.unlink()
            for _, file in _numbered(memory):
                if not (history / file.name).exists():
                    file.unlink()
        return published

    def _retire_labels(self, model_id: str) -> None:
        """Another model has the same topic ids and generations, and must not get these labels."""
        labels = self.folder / LABELS
        if labels.exists() and (old := newest_id(self.folder)) not in (model_id, None):
            aside = labels.replace(labels.with_stem(f"labels-{self._last_number()}"))
            message = f"the labels of model {old}, which is replaced, are now in {aside}."
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _last_number(self) -> int:
        """By file name, so that the number of a damaged snapshot is not used again."""
        if history := _history(self.folder):
            return history[-1][0]
        with suppress(NotReadyError, DamagedSnapshotError):
            return read_newest(self.folder).header.snapshot  # the newest was copied here alone
        return 0


@contextmanager
def writing(location: str | os.PathLike[str], keep: int = KEEP) -> Iterator[Store]:
    """Make the folder if need be, and hold its lock. The system frees the lock after a crash."""
    folder = Path(location)
    lock, holder = filelock.FileLock(folder / ".lock"), folder / ".lock-holder"
    with _errors_as(f"cannot use {folder} as a model folder"):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            name = holder.read_text() if holder.exists() else "another process"
            raise LockedError(f"{folder} is being written by {name}.") from None
    try:
        with _errors_as(f"cannot write in {folder}"):
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        yield Store(folder, keep)
    finally:
        lock.release()


def _name(number: int) -> str:
    return f"{number:08}.safetensors"


def _history(folder: Path) -> list[tuple[int, Path]]:
    return _numbered(folder / _HISTORY)


def _numbered(folder: Path) -> list[tuple[int, Path]]:
    """Oldest first."""
    files = folder.glob("*.safetensors")
    return sorted((int(file.stem), file) for file in files if re.fullmatch(r"\d+", file.stem))


def _link_or_copy(file: Path, twin: Path) -> None:
    try:
        twin.hardlink_to(file)
    except OSError:  # some network and container file systems have no hard links
        shutil.copyfile(file, twin)


def _install(file: Path, folder: Path) -> None:
    _sync(file)
    file.replace(folder / file.name)
    _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _errors_as(context: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SnapshotError(f"{context}: {error.strerror or error}.") from None
