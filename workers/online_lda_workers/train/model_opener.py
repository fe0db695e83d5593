"""Takes a model's lock or lease, and gives the learner that a trainer starts from."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

from online_lda import LDAError
from online_lda._internal.editing import EditSlot
from online_lda._internal.errors import LockedError, NotReadyError, SettingError, StoreDownError
from online_lda._internal.models import (
    SnapshotStore,
    SnapshotWriter,
    StandIn,
    WriterOptions,
    stand_in_for,
)
from online_lda._internal.settings import Settings
from online_lda._internal.training import Learner
from online_lda_workers.errors import StoppedError
from online_lda_workers.runtime.retries import retry
from online_lda_workers.train.metrics import TrainerMetrics

log = logging.getLogger(__name__)

_STANDBY_SECONDS = 1.0  # between a standby's attempts to take over

_Result = TypeVar("_Result")


class Start(NamedTuple):
    learner: Learner
    settings_changed: bool  # from those of the resumed snapshot
    stand_in: StandIn | None


@dataclass(frozen=True, slots=True)
class ModelOpener:
    """It waits for a store that is away, as the trainer does for a broker."""

    store: SnapshotStore
    metrics: TrainerMetrics
    should_stop: Callable[[], bool]

    def lock(self, stack: ExitStack, options: WriterOptions, is_standby: bool) -> SnapshotWriter:
        """Become the only writer until `stack` ends. A standby waits for the other to end."""

        def lock() -> SnapshotWriter:
            return self._with_store(lambda: stack.enter_context(self.store.writing(options)))

        def stand_by() -> None:
            self.metrics.is_standby = True

        try:
            if is_standby:
                return retry(lock, LockedError, self.should_stop, stand_by, _STANDBY_SECONDS)
            while not self.should_stop() and self._is_being_edited():
                with suppress(LockedError):
                    return lock()
                time.sleep(_STANDBY_SECONDS)
            return lock()
        except LockedError as error:
            if self.should_stop():
                raise StoppedError("stopped while waiting.") from None
            advice = "Stop it, or pass --standby to take over when it ends."
            raise LockedError(f"{error} {advice}") from None
        finally:
            self.metrics.is_standby = False

    def start(self, given: Mapping[str, Any], new_settings: Settings, overwrite: bool) -> Start:
        """Resume the newest snapshot with the `given` settings, or else create a model."""
        if not overwrite and (resumed := self._with_store(partial(self._resume, given))):
            return resumed
        n_topics = new_settings.initial_n_topics
        stand_in = self._with_store(partial(self._stand_in, n_topics)) if overwrite else None
        learner = Learner.create(new_settings)
        log.info("starting a model of %d topics in %s", n_topics, self.store.location)
        if stand_in:
            message = "scorers keep snapshot %d until it has learned %d documents or all its input"
            log.info(message, stand_in.snapshot, stand_in.until)
        return Start(learner, False, stand_in)

    def _is_being_edited(self) -> bool:
        """A command that handed an edit to a trainer takes the lock briefly if that one dies."""
        try:
            return EditSlot(self.store.files).read().is_open
        except LDAError:  # taking the lock will say what is wrong
            return False

    def _stand_in(self, n_topics: int) -> StandIn | None:
        try:
            return stand_in_for(self.store.read_newest().header, n_topics)
        except StoreDownError:
            raise
        except LDAError:  # there is no model, or it is being replaced because it cannot be read
            return None

    def _resume(self, given: Mapping[str, Any]) -> Start | None:
        try:
            snapshot = self.store.read_newest()
        except NotReadyError:
            return None
        header, model = snapshot.header, self.store.location
        try:
            settings = header.settings.with_overrides(given, snapshot.n_topics)
        except SettingError as error:
            raise SettingError(
                f"{model}: {error} Leave the option out, or pass --overwrite to start afresh."
            ) from None
        if "stop_words" in given and settings.has_more_stop_words_than(given["stop_words"]):
            log.warning(
                "stop words can be added to a model but not removed, so its saved ones stay"
            )
        asked = given.get("n_topics", snapshot.n_topics)
        if asked != snapshot.n_topics and not settings.learns_n_topics:
            message = "an edit has left the model with %d topics, so -k %s is not used"
            log.info(message, snapshot.n_topics, asked)
        elif settings.learns_n_topics and isinstance(given.get("n_topics"), int):
            log.info("since an edit the model learns its number of topics, so -k is not used")
        learner = self.store.resume(snapshot.continued_as(settings.compact_snapshots))
        learner.change_settings(settings)
        self.metrics.record_snapshot(header)
        total = f"{header.progress.documents.total:,}"
        log.info("resuming %s from snapshot %d, after %s records", model, header.snapshot, total)
        return Start(learner, settings != header.settings, header.stand_in)

    def _with_store(self, action: Callable[[], _Result]) -> _Result:
        def attempt() -> _Result:
            is_up = True
            try:
                return action()
            except StoreDownError:
                is_up = False
                raise
            finally:
                self.metrics.is_store_up = is_up

        return retry(attempt, StoreDownError, self.should_stop)
