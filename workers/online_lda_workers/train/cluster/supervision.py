"""Waits for work on the cluster, and starts it again after any fault."""

import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future, wait
from typing import Any, Protocol, TypeVar

from distributed import KilledWorker

from online_lda_workers.errors import ServiceError, UnreachableError
from online_lda_workers.io.source import POLL_SECONDS
from online_lda_workers.runtime.retries import Backoff
from online_lda_workers.train.cluster.connection import Connection
from online_lda_workers.train.cluster.metrics import ClusterMetrics

log = logging.getLogger(__name__)

_ROLL_CALL_SECONDS = 0.5
_SHORTEST_DEADLINE_SECONDS = 60.0  # for a task that hangs in a live worker
_SHUNNED_SECONDS = 300.0

_Result = TypeVar("_Result")


class Dispatched(Protocol):
    def workers(self) -> set[str]:
        """Those that have some of it."""

    def slow_workers(self) -> set[str]:
        """Those that the first round is waiting for."""

    def forget(self) -> None: ...


class Supervisor:
    def __init__(self, connection: Connection, metrics: ClusterMetrics, work: Dispatched) -> None:
        self._connection, self._metrics, self._work = connection, metrics, work
        self._roll_calls = Backoff(_ROLL_CALL_SECONDS, longest=4)
        self._running: Future[Any] | None = None
        self._started, self._deadline = 0.0, _SHORTEST_DEADLINE_SECONDS
        self._shunned_until: dict[str, float] = {}
        self._complaint, self._n_workers = "", 0
        self.threads: list[str] = []  # empty after a fault, until the next roll call

    def refresh_workers(self) -> None:
        if not self._roll_calls.is_due:
            return
        try:
            threads = self._connection.threads()
            if gone := self._work.workers() - {*threads}:
                self._start_again(f"worker {min(gone)} has gone, or does not answer.")
            if not threads:
                raise UnreachableError("the cluster has no worker.")
        except UnreachableError as error:
            threads = []
            self._start_again(str(error))
        now = time.monotonic()
        self._shunned_until = {w: end for w, end in self._shunned_until.items() if end > now}
        self.threads = [w for w in threads if w not in self._shunned_until] or threads
        if (n_workers := len({*self.threads})) != self._n_workers and n_workers:
            log.info("workers in use: %d", n_workers)
        self._n_workers = n_workers
        self._metrics.manned(n_workers)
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
                self._shun(f"the workers have taken over {self._deadline:.0f} s.")
                self._deadline *= 2
            return None
        try:
            result: _Result = self._running.result()
        except UnreachableError as error:
            self._shun(str(error))
            return None
        except (KilledWorker, CancelledError, OSError):
            self._start_again("a worker or the scheduler has dropped out.")
            return None
        except ImportError as error:
            raise ServiceError(f"the cluster needs online-lda[cluster] too: {error}.") from None
        self._running, self._complaint = None, ""
        self._deadline = max(_SHORTEST_DEADLINE_SECONDS, 4 * (time.monotonic() - self._started))
        return result

    def _shun(self, cause: str) -> None:
        """They are left out for a while, unless no other worker is left."""
        until = time.monotonic() + _SHUNNED_SECONDS
        self._shunned_until |= dict.fromkeys(self._work.slow_workers(), until)
        self._start_again(cause)

    def _start_again(self, cause: str) -> None:
        if cause != self._complaint:
            log.warning("waiting, and trying again: %s", cause)
        if self._running:
            self._metrics.retried()
        self._complaint, self.threads = cause, []
        self.give_up()

    def give_up(self) -> None:
        if self._running:
            self._running.cancel()
        self._running = None
        self._work.forget()
