"""Reading a model once, or following it as its trainer publishes."""

import logging
import threading
import time
import weakref
from typing import NamedTuple

from online_lda._errors import LDAError
from online_lda._model import TopicModel
from online_lda._snapshots import locations
from online_lda._snapshots.snapshot import Snapshot

log = logging.getLogger("online_lda")

_LOOK_EVERY_SECONDS = 1.0
_GRACE_SECONDS = 0.025  # enough to load a small model


def load(path: locations.Name, *, token: str | None = None) -> TopicModel:
    """The model in a snapshot file, or the newest one in a model folder or at a service's URL."""
    return locations.read(path, token=token).model()


class Loaded(NamedTuple):
    snapshot: Snapshot
    model: TopicModel


class SnapshotReader:
    """Follows whatever `load` takes, or with `snapshot` stays on that number. Threads may share it.

    New snapshots are loaded in the background. If that fails, the last model stays.
    """

    def __init__(
        self, path: locations.Name, *, snapshot: int | None = None, token: str | None = None
    ) -> None:
        self._location, self._is_pinned = (
            locations.Location(path, snapshot, token),
            snapshot is not None,
        )
        self._loaded: Loaded | None = None
        self._loading = threading.Lock()
        self._watcher: threading.Thread | None = None
        self._complaint = ""

    def latest(self) -> TopicModel:
        """Only the first call waits for a load, and raises `LDAError` if there is no model yet.

        A later call that finds a new file gives it 25 ms, and then returns the earlier model.
        """
        is_idle = self._watcher and not (self._loading.locked() or self._complaint)
        if is_idle and self._location.looks_changed():
            loader = threading.Thread(target=self._refresh, daemon=True)
            loader.start()
            loader.join(_GRACE_SECONDS)
        return self._current().model

    def _current(self) -> Loaded:
        """Touches no file and no network, once there is a model."""
        while self._loaded is None:
            with self._loading:
                self._load()
        if not (self._is_pinned or (self._watcher and self._watcher.is_alive())):
            self._watch()
        return self._loaded

    def _watch(self) -> None:
        if self._watcher:  # it was lost in a fork, perhaps while it held the lock
            self._loading = threading.Lock()
        watcher = threading.Thread(target=_follow, args=(weakref.ref(self),), daemon=True)
        watcher.start()
        self._watcher = watcher

    def _load(self) -> None:
        if snapshot := self._location.read_if_changed():
            earlier = self._loaded.model if self._loaded else None
            self._loaded = Loaded(snapshot, snapshot.model()._prepared(earlier))

    def _refresh(self) -> None:
        try:
            with self._loading:
                self._load()
        except LDAError as error:
            if str(error) != self._complaint:
                log.warning("keeping the last model: %s", error)
            self._complaint = str(error)
        else:
            self._complaint = ""


def _follow(reference: weakref.ref[SnapshotReader]) -> None:
    """Ends once the reader has been dropped."""
    while True:
        time.sleep(_LOOK_EVERY_SECONDS)
        if (reader := reference()) is None:
            return
        reader._refresh()
        del reader
