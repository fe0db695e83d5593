"""Keeps the newest model loaded while a trainer publishes snapshots."""

import logging
import threading
import time
import weakref
from importlib import import_module
from typing import NamedTuple

from online_lda._errors import LDAError, NotReadyError, StoreDownError
from online_lda._model.topic_model import TopicModel
from online_lda._settings import check_number
from online_lda._snapshots.replacement import fewest_documents
from online_lda._snapshots.snapshot import Snapshot, StandIn
from online_lda._snapshots.stores import open_source, read_snapshot
from online_lda._snapshots.stores.base import Location

log = logging.getLogger("online_lda")

_POLL_SECONDS = 1.0
# A failed attempt may have been a whole download, so the next wait grows with its length.
_FAILED_POLL_FACTOR, _LONGEST_EXTRA_SECONDS = 10, 10.0
_GRACE_SECONDS = 0.025  # how long a caller waits for a new snapshot: enough to load a small model


class LoadedSnapshot(NamedTuple):
    snapshot: Snapshot
    model: TopicModel


class SnapshotFollower:
    """Loads new snapshots in the background, and keeps the previous model if loading fails.

    Given a `number`, it stays on that snapshot. While a model that replaces another is too young,
    it keeps the earlier one. With `refuses_tiny`, so it does for a finished model of next to no
    documents. Threads may share it.
    """

    def __init__(
        self,
        location: Location,
        number: int | None,
        token: str | None = None,
        refuses_tiny: bool = False,
    ) -> None:
        # A compact snapshot needs this. If the watcher were importing it at a fork, the child would
        # wait for that import for ever.
        import_module("scipy.sparse")
        self._number: int | None = None if number is None else check_number("snapshot", number)
        self._source = open_source(location, token)
        self._token, self._refuses_tiny = token, refuses_tiny
        self._awaited_id = ""  # of the model that is too young, so that this is logged only once
        self.is_pinned = number is not None
        self.is_up = True  # whether the last attempt to read the location succeeded
        self._loaded: LoadedSnapshot | None = None
        self._loading = threading.Lock()
        self._watcher: threading.Thread | None = None
        self._last_error = ""  # kept so that a lasting failure is logged only once

    def latest(self) -> TopicModel:
        """Return the newest model. Until one is loaded, a call waits for it or raises `LDAError`.

        A later call that finds a new file waits up to 25 ms, and then returns the previous model.
        """
        is_idle = self._watcher and not (self._loading.locked() or self._last_error)
        if is_idle and self._source.looks_changed():
            loader = threading.Thread(target=self._refresh, daemon=True)
            loader.start()
            loader.join(_GRACE_SECONDS)
        return self.current().model

    def current(self) -> LoadedSnapshot:
        """Return what is loaded. After the first load, this touches no file and no network."""
        while self._loaded is None:
            with self._loading:
                self._load()
        if not (self._number or (self._watcher and self._watcher.is_alive())):
            self._start_watcher()
        return self._loaded

    def _start_watcher(self) -> None:
        if self._watcher:  # a fork lost the earlier thread, which may have held the lock
            self._loading = threading.Lock()
        watcher = threading.Thread(target=_follow, args=(weakref.ref(self),), daemon=True)
        watcher.start()
        self._watcher = watcher

    def _load(self) -> None:
        try:
            snapshot = self._source.read_if_changed(self._number)
            usable = snapshot if self._number or not snapshot else self._usable(snapshot)
        except LDAError as error:
            self.is_up = isinstance(error, NotReadyError) and not self._loaded
            raise
        self.is_up = True
        if usable:
            self._adopt(usable)

    def _usable(self, newest: Snapshot) -> Snapshot | None:
        """The snapshot to adopt now that `newest` has come, or None to keep the loaded one."""
        loaded, stand_in = self._loaded, newest.header.stand_in
        if loaded and loaded.snapshot.model_id == newest.model_id:
            return newest
        if not loaded:
            # A process that starts meanwhile must agree with those that run.
            return self._read_stand_in(newest, stand_in) if stand_in else newest
        needed = stand_in.until if stand_in else 0
        if self._refuses_tiny:
            needed = max(needed, fewest_documents(loaded.snapshot.header))
        if newest.header.progress.documents.learned >= needed:
            return newest
        self._log_wait(newest, loaded.snapshot, needed)
        return None

    def _read_stand_in(self, young: Snapshot, stand_in: StandIn) -> Snapshot:
        try:
            earlier = read_snapshot(self._source.location, stand_in.snapshot, self._token)
        except StoreDownError:
            self._source.read_again()
            raise
        except LDAError:  # it is gone or damaged
            return young
        self._log_wait(young, earlier, stand_in.until)
        return earlier

    def _log_wait(self, young: Snapshot, used: Snapshot, needed: int) -> None:
        if young.model_id != self._awaited_id:
            self._awaited_id = young.model_id
            log.warning(
                "the model is being replaced: keeping snapshot %d until the new model has learned "
                "%d documents. It has %d",
                used.header.snapshot,
                needed,
                young.header.progress.documents.learned,
            )

    def _adopt(self, snapshot: Snapshot) -> None:
        model, before = snapshot.model(), self._loaded
        model._warm_up(before.model if before else None)
        self._loaded = LoadedSnapshot(snapshot, model)
        if before and before.snapshot.model_id != snapshot.model_id:
            log.warning(
                "the model has been replaced: from snapshot %d, topic ids are those of model %s, "
                "with %d topics",
                snapshot.header.snapshot,
                snapshot.model_id,
                snapshot.n_topics,
            )

    def _refresh(self) -> None:
        """Load a new snapshot if there is one, and log a failure instead of raising it."""
        try:
            with self._loading:
                self._load()
        except LDAError as error:
            if str(error) != self._last_error:
                log.warning("keeping the last model: %s", error)
            self._last_error = str(error)
        else:
            self._last_error = ""


def _follow(reference: weakref.ref[SnapshotFollower]) -> None:
    """Poll for snapshots. The reference is weak, so this ends once the follower is dropped."""
    seconds = _POLL_SECONDS
    while True:
        time.sleep(seconds)
        if (follower := reference()) is None:
            return
        start = time.monotonic()
        follower._refresh()
        extra = 0 if follower.is_up else _FAILED_POLL_FACTOR * (time.monotonic() - start)
        seconds = _POLL_SECONDS + min(extra, _LONGEST_EXTRA_SECONDS)
        del follower
