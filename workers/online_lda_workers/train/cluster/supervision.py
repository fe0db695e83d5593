"""Waits for work on the cluster, and restarts it after any fault."""

import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future, wait
from typing import Any, Protocol, TypeVar

from distributed import KilledWorker

from online_lda_workers.errors import RegistryDownError, ServiceError, UnreachableError
from online_lda_workers.io.source import POLL_SECONDS
from online_lda_workers.runtime.retries import Backoff
from online_lda_workers.train.cluster.connection import Connection, is_early_hang_up
from online_lda_workers.train.cluster.metrics import ClusterMetrics

log = logging.getLogger(__name__)

_WORKER_CHECK_SECONDS = 0.5
_SHORTEST_DEADLINE_SECONDS = 60.0  # before a task on a live worker counts as hung
_EXCLUDED_SECONDS = 300.0  # how long a worker gets no tasks after it hung or could not read

_Result = TypeVar("_Result")


class Dispatched(Protocol):
    """The work that has been submitted to the cluster, as the supervisor needs to see it."""

    def workers(self) -> set[str]:
        """Return the workers that have a part of the work."""

    def slow_workers(self) -> set[str]:
        """Return the workers that the oldest round is waiting for."""

    def forget(self) -> None:
        """Drop the submitted tasks, so that they are submitted again."""


class Supervisor:
    """Tracks the usable workers, and abandons work that has failed so that it is retried."""

    def __init__(
        self,
        connection: Connection,
        metrics: ClusterMetrics,
        work: Dispatched,
        on_registry: Callable[[bool], None] = lambda is_up: None,
    ) -> None:
        self._on_registry = on_registry  # is told whether the workers reach the schema registry
        self._connection, self._metrics, self._work = connection, metrics, work
        self._worker_checks = Backoff(_WORKER_CHECK_SECONDS, longest=4)
        self._running: Future[Any] | None = None
        self._started = 0.0
        self._deadline = _SHORTEST_DEADLINE_SECONDS
        self._excluded_until: dict[str, float] = {}
        self._last_cause = ""  # so that a lasting fault is logged once
        self._n_workers = 0
        # A worker's address for each usable thread. A fault empties it until the next check.
        self.threads: list[str] = []

    def refresh_workers(self) -> None:
        """Update `threads` if a check is due, and restart the work if a worker on it is gone."""
        if not self._worker_checks.is_due:
            return
        try:
            threads = self._connection.threads()
            if gone := self._work.workers() - {*threads}:
                self._restart(f"worker {min(gone)} has gone, or does not answer.")
            if not threads:
                raise UnreachableError("the cluster has no worker.")
        except UnreachableError as error:
            threads = []
            self._restart(str(error))
        now = time.monotonic()
        self._excluded_until = {w: end for w, end in self._excluded_until.items() if end > now}
        self.threads = [w for w in threads if w not in self._excluded_until] or threads
        if (n_workers := len({*self.threads})) != self._n_workers and n_workers:
            log.info("workers in use: %d", n_workers)
        self._n_workers = n_workers
        self._metrics.set_workers(n_workers)
        self._worker_checks.record_attempt(succeeded=bool(threads))

    def attempt(self, work: Callable[[], Coroutine[Any, Any, _Result]]) -> _Result | None:
        """Start `work` unless it is running, and wait briefly for its result.

        Returns None if the work is unfinished or has failed. Call again with the same work until
        there is a result.
        """
        if not self.threads:
            time.sleep(POLL_SECONDS)
            return None
        if self._running is None:
            self._running, self._started = self._connection.run(work()), time.monotonic()
        if not wait([self._running], POLL_SECONDS).done and not self._running.cancelled():
            if time.monotonic() > self._started + self._deadline:
                self._exclude_slow_workers(f"the workers have taken over {self._deadline:.0f} s.")
                self._deadline *= 2
            return None
        try:
            result: _Result = self._running.result()
        except RegistryDownError as error:  # which is no worker's fault
            self._on_registry(False)
            self._restart(str(error))
            return None
        except UnreachableError as error:
            self._exclude_slow_workers(str(error))
            return None
        except (KilledWorker, CancelledError, OSError, ValueError) as error:
            if isinstance(error, ValueError) and not (
                isinstance(error, OSError) or is_early_hang_up(error)
            ):
                raise
            self._restart("a worker or the scheduler has dropped out.")
            return None
        except ImportError as error:
            raise ServiceError(f"the cluster needs online-lda[cluster] too: {error}.") from None
        self._on_registry(True)
        self._running, self._last_cause = None, ""
        self._deadline = max(_SHORTEST_DEADLINE_SECONDS, 4 * (time.monotonic() - self._started))
        return result

    def _exclude_slow_workers(self, cause: str) -> None:
        """Restart the work, and avoid the workers that held it up while any others are left."""
        until = time.monotonic() + _EXCLUDED_SECONDS
        self._excluded_until |= dict.fromkeys(self._work.slow_workers(), until)
        self._restart(cause)

    def _restart(self, cause: str) -> None:
        if cause != self._last_cause:
            log.warning("waiting, and trying again: %s", cause)
        if self._running:
            self._metrics.count_retry()
        self._last_cause = cause
        self.threads = []
        self.cancel()

    def cancel(self) -> None:
        if self._running:
            self._running.cancel()
        self._running = None
        self._work.forget()
