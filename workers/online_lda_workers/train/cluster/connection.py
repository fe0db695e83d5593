"""A Dask cluster, ours or the user's, and those of its workers that can be relied on now."""

import asyncio
import logging
import signal
import time
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing import resource_tracker
from typing import Any, TypeVar
from uuid import uuid4

import dask
from distributed import Client, LocalCluster
from distributed.comm.core import FatalCommClosedError

from online_lda_workers.errors import ServiceError, UnreachableError

log = logging.getLogger(__name__)

_ANSWER_SECONDS = 5.0
_SILENT_SECONDS = 10.0  # a worker's heart beats every half second, or every five in a large cluster
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,  # it drops copies of the model
    "distributed.scheduler.worker-ttl": "60s",  # after which a hung worker is replaced
    "distributed.admin.tick.interval": "500ms",
    # Dask's default hands memory back at once, and each round would fault it all in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "logging.distributed": "critical",
}

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class ClusterOptions:
    n_workers: int | None = None  # to start here
    address: str | None = None  # or else of a scheduler
    dashboard_port: int | None = None


def task_key(name: str) -> tuple[str, str, str]:
    return "online-lda", name, uuid4().hex


class _Client(Client):  # type: ignore[misc]
    def __del__(self) -> None:
        """Dask's own waits, and then raises, if the client could not connect."""


class Connection:
    """It connects when it is first asked for workers, and again after the scheduler has gone."""

    def __init__(self, where: ClusterOptions, stack: ExitStack) -> None:
        self._address = where.address or _start_local(where, stack)
        self._is_local = not where.address
        self._client: Client | None = None
        self._beats: dict[str, tuple[float, float]] = {}  # by the scheduler's clock, and by ours
        stack.callback(self.reset)
        # A gather that is given up leaves such errors behind.
        logging.getLogger("asyncio").addFilter(lambda r: "never retrieved" not in r.getMessage())

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = self._connect()
            # The scheduler keeps a record of each group of tasks for good, so ours never ends.
            self._anchor = self._client.submit(int, key=task_key("anchor"))
        return self._client

    def threads(self) -> list[str]:
        """The address of a live worker for each of its threads. Raises `UnreachableError`."""
        client = self.client
        try:
            if client.status != "running" or client.scheduler is None:
                raise ConnectionError
            asking = asyncio.wait_for(client.scheduler.identity(n_workers=-1), _ANSWER_SECONDS)
            workers = self.run(asking).result()["workers"]
        except (OSError, ValueError):  # tornado's, for a peer that dies just before the handshake
            self.reset()
            raise UnreachableError(f"the scheduler at {self._address} does not answer.") from None
        now, earlier = time.monotonic(), self._beats
        self._beats = {name: (facts["last_seen"], now) for name, facts in workers.items()}
        self._beats |= {n: b for n, b in earlier.items() if b[0] == self._beats.get(n, [0])[0]}
        return [
            name
            for name, facts in sorted(workers.items())
            if now - self._beats[name][1] < _SILENT_SECONDS and facts["status"] == "running"
            for _ in range(facts["nthreads"])
        ]

    def run(self, work: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        """On the client's own loop, where its calls are awaited and so can be given up."""
        return asyncio.run_coroutine_threadsafe(work, self.client.loop.asyncio_loop)

    def reset(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                client.close(timeout=1)

    def _connect(self) -> Client:
        try:
            return _Client(
                self._address,
                timeout=_ANSWER_SECONDS,
                set_as_default=False,
                direct_to_workers=self._is_local or None,
            )
        except (FatalCommClosedError, ValueError, TypeError, RuntimeError) as error:
            cause = error.__cause__ or error
            raise ServiceError(
                f"cannot use the cluster at {self._address}: {cause}. Check the address, and "
                "Dask's settings under distributed.comm.tls."
            ) from None
        except OSError as error:
            cause = str(error.__cause__ or error).rpartition(">: ")[2] or "it does not answer"
            raise UnreachableError(
                f"cannot reach the scheduler at {self._address}: {cause}."
            ) from None


def _start_local(where: ClusterOptions, stack: ExitStack) -> str:
    stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
    start = partial(
        LocalCluster,
        n_workers=where.n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=f"127.0.0.1:{where.dashboard_port or 0}",
        scheduler_kwargs={"dashboard": where.dashboard_port is not None},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    # Ctrl-C goes to the workers too, and the trainer needs them for its round. They inherit this.
    resource_tracker.ensure_running()  # or else its start would undo it
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        cluster = start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)
    stack.callback(cluster.close)
    log.info("started a local cluster at %s", cluster.scheduler_address)
    if where.dashboard_port is not None:
        log.info("Dask's dashboard is at %s", cluster.dashboard_link)
    return str(cluster.scheduler_address)
