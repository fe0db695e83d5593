"""Waits for work on the cluster, and starts it again after any fault."""

import logging
import time
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import CancelledError, Future, wait
from typing import Any, TypeVar

from distributed import KilledWorker

from online_lda_workers.cluster.connection import Connection
from online_lda_workers.errors import ServiceError, UnreachableError
from online_lda_workers.metrics.cluster import ClusterMetrics
from online_lda_workers.patience import Backoff
from online_lda_workers.streams import POLL_SECONDS

log = logging.getLogger(__name__)

_ROLL_CALL_SECONDS = 0.5
_FIRST_DEADLINE_SECONDS = 120.0  # for a task that hangs in a live worker; each miss doubles it
_FAULTS = (UnreachableError, KilledWorker, CancelledError, OSError)

_Result = TypeVar("_Result")


class Supervisor:
    """`forget` drops all that has been dispatched, to the workers that `relied_on` names."""

    def __init__(
        self,
        connection: Connection,
        metrics: ClusterMetrics,
        relied_on: Callable[[], Iterable[str]],
        forget: Callable[[], None],
    ) -> None:
        self._connection, self._metrics = connection, metrics
        self._relied_on, self._forget = relied_on, forget
        self._roll_calls = Backoff(_ROLL_CALL_SECONDS, longest=4)
        self._running: Future[Any] | None = None
        self._started, self._deadline = 0.0, _FIRST_DEADLINE_SECONDS
        self._complaint = ""
        self.threads: list[str] = []  # empty after a fault, until the next roll call

    def call_the_roll(self) -> None:
        if not self._roll_calls.is_due:
            return
        try:
            threads = self._connection.threads()
            if gone := {*self._relied_on()} - {*threads}:
                self._start_again(f"worker {min(gone)} has gone, or does not answer")
            if not threads:
                raise UnreachableError("the cluster has no worker.")
        except UnreachableError as error:
            threads = []
            self._start_again(str(error))
        if {*threads} != {*self.threads} and threads:
            log.info("the cluster has %d workers", len({*threads}))
        self.threads = threads
        self._metrics.manned(len({*threads}))
        self._roll_calls.tried(succeeded=bool(threads))

    def attempt(self, work: Callable[[], Coroutine[Any, Any, _Result]]) -> _Result | None:
        """None if it is not done within a moment. Ask again for the same work until it is."""
        if not self.threads:
            time.sleep(POLL_SECONDS)
            return None
        if self._running is None:
            self._running, self._started = self._connection.run(work()), time.monotonic()
        if not wait([self._running], POLL_SECONDS).done and not self._running.cancelled():
            if time.monotonic() > self._started + self._deadline:
                self._start_again(f"the workers have taken over {self._deadline:.0f} s")
                self._deadline *= 2
            return None
        try:
            result: _Result = self._running.result()
        except _FAULTS as error:
            self._start_again(str(error) or "the scheduler has dropped our tasks")
            return None
        except ImportError as error:
            raise ServiceError(f"the cluster needs online-lda[cluster] too: {error}.") from None
        self._running, self._complaint = None, ""
        return result

    def _start_again(self, cause: str) -> None:
        if cause != self._complaint:
            log.warning("waiting, and trying again: %s", cause)
        if self._running:
            self._running.cancel()
            self._metrics.retried()
        self._running, self._complaint, self.threads = None, cause, []
        self._forget()
