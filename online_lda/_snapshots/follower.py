"""Keeps the newest model loaded while a trainer publishes snapshots."""

import logging
import threading
import time
import weakref
from typing import NamedTuple

from online_lda._errors import LDAError
from online_lda._model.topic_model import TopicModel
from online_lda._settings import check_number
from online_lda._snapshots.snapshot import Snapshot
from online_lda._snapshots.stores import open_source
from online_lda._snapshots.stores.base import Location

log = logging.getLogger("online_lda")

_POLL_SECONDS = 1.0
_GRACE_SECONDS = 0.025  # how long a caller waits for a new snapshot: enough to load a small model


class LoadedSnapshot(NamedTuple):
    snapshot: Snapshot
    model: TopicModel


class SnapshotFollower:
    """Loads new snapshots in the background, and keeps the previous model if loading fails.

    Given a `number`, it stays on that snapshot. Threads may share it.
    """

    def __init__(self, location: Location, number: int | None, token: str | None = None) -> None:
        self._number: int | None = None if number is None else check_number("snapshot", number)
        self._source = open_source(location, token)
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
        if snapshot := self._source.read_if_changed(self._number):
            model = snapshot.model()
            model._warm_up(self._loaded.model if self._loaded else None)
            self._loaded = LoadedSnapshot(snapshot, model)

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
    while True:
        time.sleep(_POLL_SECONDS)
        if (follower := reference()) is None:
            return
        follower._refresh()
        del follower
