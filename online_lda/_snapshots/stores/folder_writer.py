"""Publishes snapshots in a model folder, atomically and under its lock."""

import os
import shutil
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from online_lda._errors import DamagedSnapshotError, LockedError
from online_lda._learning.learner import Learner
from online_lda._snapshots.memory_file import write_memory
from online_lda._snapshots.snapshot import Published, Snapshot, write_snapshot
from online_lda._snapshots.stores.base import SnapshotWriter
from online_lda._snapshots.stores.folder_layout import (
    LATEST,
    MEMORY,
    SNAPSHOTS,
    STAGING,
    errors_as,
    file_name,
    newest_id,
    numbered_files,
)
from online_lda._snapshots.user_labels import LABELS


class _FolderWriter(SnapshotWriter):
    def __init__(self, folder: Path, keep: int) -> None:
        self.folder, self._keep = folder, keep

    def publish(self, learner: Learner) -> Published:
        staging, snapshots = self.folder / STAGING, self.folder / SNAPSHOTS
        memory = self.folder / MEMORY
        with errors_as(f"cannot save to {self.folder}"):
            number = self._last_number() + 1
            shutil.rmtree(staging, ignore_errors=True)  # what a crash left half written
            staging.mkdir()
            snapshots.mkdir(exist_ok=True)
            memory.mkdir(exist_ok=True)
            try:
                latest, memory_file = staging / LATEST, staging / file_name(number)
                published = write_snapshot(latest, learner, number)
                write_memory(memory_file, learner, published.header)
                # safetensors makes its files private, and other users' programs read these.
                for file in memory_file, latest:
                    file.chmod(staging.stat().st_mode & 0o666)
                _install(memory_file, memory)  # first, so that no snapshot is ever without it
                numbered = staging / file_name(number)  # the name is free again
                _link_or_copy(latest, numbered)
                self._retire_labels(learner.model_id)
                _install(numbered, snapshots)
                _install(latest, self.folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
            for _, file in numbered_files(self.folder / SNAPSHOTS)[: -self._keep]:
                file.unlink()
            for _, file in numbered_files(memory):
                if not (snapshots / file.name).exists():
                    file.unlink()
        return published

    def _retire_labels(self, model_id: str) -> None:
        """Move labels.csv aside when another model takes over, since its topic ids would match."""
        labels = self.folder / LABELS
        if labels.exists() and (old := newest_id(self.folder)) not in (model_id, None):
            aside = labels.replace(labels.with_stem(f"labels-{self._last_number()}"))
            message = f"the labels of model {old}, which is replaced, are now in {aside}."
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _last_number(self) -> int:
        """The highest number so far. File names decide, so a damaged snapshot's is not reused."""
        if snapshots := numbered_files(self.folder / SNAPSHOTS):
            return snapshots[-1][0]
        if (self.folder / LATEST).exists():  # a snapshot was copied here without the numbered ones
            with suppress(DamagedSnapshotError):
                return Snapshot.read(self.folder / LATEST).header.snapshot
        return 0


@contextmanager
def writing(folder: Path, keep: int) -> Iterator[SnapshotWriter]:
    """Create the folder if need be, and hold its lock. The system frees the lock after a crash."""
    lock, holder = filelock.FileLock(folder / ".lock"), folder / ".lock-holder"
    with errors_as(f"cannot use {folder} as a model folder"):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            name = holder.read_text() if holder.exists() else "another process"
            raise LockedError(f"{folder} is being written by {name}.") from None
    try:
        with errors_as(f"cannot write in {folder}"):
            holder.write_text(f"process {os.getpid()} on {socket.gethostname()}")
        yield _FolderWriter(folder, keep)
    finally:
        lock.release()


def _link_or_copy(file: Path, target: Path) -> None:
    try:
        target.hardlink_to(file)
    except OSError:  # some network and container file systems have no hard links
        shutil.copyfile(file, target)


def _install(file: Path, folder: Path) -> None:
    """Move a file into a folder atomically, and flush both to disk."""
    _sync(file)
    file.replace(folder / file.name)
    _sync(folder)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
