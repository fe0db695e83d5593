"""Keeps the newest model of a location loaded, as its trainer publishes snapshots."""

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

_LOOK_EVERY_SECONDS = 1.0
_GRACE_SECONDS = 0.025  # enough to load a small model


class LoadedSnapshot(NamedTuple):
    snapshot: Snapshot
    model: TopicModel


class SnapshotFollower:
    """Loads new snapshots in the background. If that fails, the last model stays.

    Given a `number`, it stays on that snapshot. Threads may share it.
    """

    def __init__(self, location: Location, number: int | None, token: str | None = None) -> None:
        self._number: int | None = None if number is None else check_number("snapshot", number)
        self._source = open_source(location, token)
        self._loaded: LoadedSnapshot | None = None
        self._loading = threading.Lock()
        self._watcher: threading.Thread | None = None
        self._complaint = ""

    def latest(self) -> TopicModel:
        """Only the first call waits for a load, and raises `LDAError` if there is no model yet.

        A later call that finds a new file gives it 25 ms, and then returns the earlier model.
        """
        is_idle = self._watcher and not (self._loading.locked() or self._complaint)
        if is_idle and self._source.looks_changed():
            loader = threading.Thread(target=self._refresh, daemon=True)
            loader.start()
            loader.join(_GRACE_SECONDS)
        return self.current().model

    def current(self) -> LoadedSnapshot:
        """Touches no file and no network, once there is a model."""
        while self._loaded is None:
            with self._loading:
                self._load()
        if not (self._number or (self._watcher and self._watcher.is_alive())):
            self._watch()
        return self._loaded

    def _watch(self) -> None:
        if self._watcher:  # it was lost in a fork, perhaps while it held the lock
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
        try:
            with self._loading:
                self._load()
        except LDAError as error:
            if str(error) != self._complaint:
                log.warning("keeping the last model: %s", error)
            self._complaint = str(error)
        else:
            self._complaint = ""


def _follow(reference: weakref.ref[SnapshotFollower]) -> None:
    """Ends once the follower has been dropped."""
    while True:
        time.sleep(_LOOK_EVERY_SECONDS)
        if (follower := reference()) is None:
            return
        follower._refresh()
        del follower
