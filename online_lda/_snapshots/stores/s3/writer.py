"""Publishes snapshots in an object store, under its lease and from a background thread."""

import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import IO, TypeVar
from uuid import uuid4

from online_lda._errors import DamagedSnapshotError, NotReadyError, SnapshotError, StoreDownError
from online_lda._learning.learner import Learner
from online_lda._snapshots.memory_file import write_memory
from online_lda._snapshots.snapshot import Published, Snapshot, StandIn, write_snapshot
from online_lda._snapshots.stores.files import ConflictError, errors_as
from online_lda._snapshots.stores.layout import (
    DEAD_LETTERS,
    LATEST,
    MEMORY,
    SNAPSHOTS,
    numbered_name,
)
from online_lda._snapshots.stores.retention import Retention, delete_before, delete_kept
from online_lda._snapshots.stores.s3.lease import Lease
from online_lda._snapshots.stores.s3.objects import MAX_OBJECT_BYTES, Objects
from online_lda._snapshots.stores.store import SnapshotStore
from online_lda._snapshots.stores.writer import SnapshotWriter, WriterOptions

log = logging.getLogger("online_lda")

_SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.1, 4.0  # between attempts, while it is away
_OUTAGE_SECONDS = 60.0  # how long `publish` waits for a store that is away
_CLOSE_SECONDS = 3.0  # for the last dead letters, and to give up the lease

_Result = TypeVar("_Result")


class _S3Writer(SnapshotWriter):
    def __init__(
        self,
        objects: Objects,
        store: SnapshotStore,
        lease: Lease,
        retention: Retention,
        dead_letters: Path,
    ) -> None:
        self._objects, self._store, self._lease, self._retention = objects, store, lease, retention
        self.dead_letters = dead_letters
        self._closed = threading.Event()
        self._outage: str | None = None  # why the last attempt at an upload failed
        self._latest_id: str | None = None  # of the model that this writer last made the latest
        self._count_copied_snapshot()
        self._number = store.last_number()
        if (lease.record.number, lease.record.stage) == (self._number, "committed"):
            self._finish_for_last_writer()

    @property
    def outage(self) -> str | None:
        return self._outage or self._lease.outage

    def require_lock(self) -> None:
        self._lease.require_held()

    def submit(self, learner: Learner, stand_in: StandIn | None = None) -> Future[Published]:
        with (
            errors_as("cannot write a snapshot to the temporary folder (TMPDIR)"),
            tempfile.TemporaryDirectory(prefix="online-lda-") as folder,
            ExitStack() as stack,
        ):
            paths = Path(folder, SNAPSHOTS), Path(folder, MEMORY)
            published = write_snapshot(paths[0], learner, self._number + 1, stand_in)
            write_memory(paths[1], learner, published.header)
            if max(path.stat().st_size for path in paths) > MAX_OBJECT_BYTES:
                raise SnapshotError(
                    "a snapshot or its memory file is over 5 GiB, which is the limit in an object "
                    "store. Pass --compact-snapshots, or lower --n-topics, --max-words or "
                    "--memory-docs."
                )
            # Open files outlive their folder, and even a kill frees their space.
            snapshot, memory = (stack.enter_context(path.open("rb")) for path in paths)
            letters = stack.enter_context(self._take_dead_letters())
            files = stack.pop_all()

        def upload() -> Published:
            with files:
                self._upload_dead_letters(letters)
                self._upload(snapshot, memory, learner_id, stand_in)
            return published

        learner_id = learner.model_id
        return _in_background(upload)

    def publish(self, learner: Learner, stand_in: StandIn | None = None) -> Published:
        stored = self.submit(learner, stand_in)
        while not wait([stored], _OUTAGE_SECONDS).done:
            if self._outage:
                raise StoreDownError(self._outage)
        return stored.result()

    def delete_earlier(self) -> None:
        self._lease.write(oldest=self._number, spared=None)
        delete_kept(self._objects)
        delete_before(self._objects, self._number)

    def close(self) -> None:
        """Stop retrying, and store any dead letters that came after the last snapshot."""
        self._closed.set()
        try:
            with self._take_dead_letters() as letters:
                self._upload_dead_letters(letters)
        except (SnapshotError, OSError) as error:
            log.warning("the dead letters since the last snapshot were not stored: %s", error)

    def _upload(
        self, snapshot: IO[bytes], memory: IO[bytes], model_id: str, stand_in: StandIn | None
    ) -> None:
        number, lease, persist = self._number + 1, self._lease, self._persist
        put = partial(self._put_as_holder, number=number, stage="uploading")
        persist(partial(put, numbered_name(MEMORY, number), memory))
        persist(partial(put, numbered_name(SNAPSHOTS, number), snapshot))
        listed = persist(partial(self._objects.numbered, SNAPSHOTS))
        if number not in listed:
            lease.write()  # finds out whether another writer has deleted it
            raise SnapshotError(
                f"{self._objects.url} does not list snapshot {number}, just stored."
            )
        retained = lease.record.published_among(listed) | {number: listed[number]}
        oldest, spared = self._retention.oldest(retained), stand_in.snapshot if stand_in else None
        persist(partial(lease.write, stage="committed", oldest=oldest, spared=spared))
        self._number = number
        persist(partial(self._make_latest, snapshot, model_id))
        try:
            delete_before(self._objects, oldest, spared)
        except SnapshotError as error:  # the next snapshot tries again
            log.warning("older snapshots remain: %s", error)

    def _make_latest(self, snapshot: IO[bytes], model_id: str | None) -> None:
        if model_id != self._latest_id:
            self._lease.write()
            self._objects.retire_labels(model_id, self._number - 1)
        self._put_as_holder(LATEST, snapshot)
        self._latest_id = model_id
        self._lease.write(stage="latest")

    def _count_copied_snapshot(self) -> None:
        """Correct a lease that says "uploading" of a snapshot that is already the latest.

        That happens when a model is copied out, trained further, and copied back.
        """
        record = self._lease.record
        if record.stage == "uploading" and record.number in self._objects.numbered(SNAPSHOTS):
            with suppress(NotReadyError, DamagedSnapshotError):
                if self._store.read_newest().header.snapshot >= record.number:
                    self._lease.write(stage="latest")

    def _finish_for_last_writer(self) -> None:
        """Make the latest of a snapshot whose writer ended just after committing it."""
        name = numbered_name(SNAPSHOTS, self._number)
        for is_last_attempt in False, True:  # the damage may be only in the download
            try:
                with self._objects.local(name) as path, path.open("rb") as file:
                    model_id = Snapshot.read(path, self._objects.place(name)).model_id
                    return self._make_latest(file, model_id)
            except FileNotFoundError:
                return None
            except DamagedSnapshotError as error:
                if is_last_attempt:
                    log.warning("%s Going on from the snapshot before it.", error)
        return None

    def _put_as_holder(self, name: str, body: IO[bytes], **lease_changes: object) -> None:
        """Write an object so that it cannot replace what a later holder of the lease has written.

        The version is read first, then the lease is confirmed, and the write needs that version.
        """
        version = self._objects.version(name)
        self._lease.write(**lease_changes)
        try:
            self._objects.replace(name, body, version)
        except ConflictError as error:  # the next attempt finds out whether the lease has passed
            raise StoreDownError(str(error)) from None

    def _take_dead_letters(self) -> IO[bytes]:
        letters = tempfile.TemporaryFile()  # noqa: SIM115
        with self.dead_letters.open("r+b") as file:
            shutil.copyfileobj(file, letters)
            file.truncate(0)
        letters.flush()
        return letters

    def _upload_dead_letters(self, letters: IO[bytes]) -> None:
        if os.fstat(letters.fileno()).st_size:
            name = f"{DEAD_LETTERS}/{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{uuid4().hex[:8]}.jsonl"
            self._persist(partial(self._objects.put, name, letters))

    def _persist(self, attempt: Callable[[], _Result]) -> _Result:
        """Repeat an attempt while the store is away, until the writer is closed."""
        seconds = _SHORTEST_WAIT_SECONDS
        while True:
            try:
                result = attempt()
            except StoreDownError as error:
                self._outage = str(error)
                if self._closed.wait(seconds):
                    raise
                seconds = min(2 * seconds, _LONGEST_WAIT_SECONDS)
            else:
                self._outage = None
                return result


@contextmanager
def writing(
    objects: Objects, store: SnapshotStore, options: WriterOptions
) -> Iterator[SnapshotWriter]:
    """Hold the model's lease while the block runs."""
    lease = Lease(objects, options.lease_seconds)
    lease.take(options.should_stop)
    with ExitStack() as stack:
        stack.callback(_briefly, lease.give_up)
        with errors_as("cannot write in the temporary folder (TMPDIR)"):
            letters = stack.enter_context(tempfile.NamedTemporaryFile(prefix="online-lda-"))
        writer = _S3Writer(objects, store, lease, options.retention, Path(letters.name))
        stack.callback(_briefly, writer.close)
        yield writer


def _briefly(work: Callable[[], None]) -> None:
    """Do the work, but leave it behind if the store hangs."""
    wait([_in_background(work)], _CLOSE_SECONDS)


def _in_background(work: Callable[[], _Result]) -> Future[_Result]:
    """Run on a daemon thread. An executor's thread would keep the process from ending."""
    future = Future[_Result]()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
