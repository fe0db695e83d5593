"""Connects to a Dask cluster, or starts a local one, and finds out which workers are alive."""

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

_ANSWER_SECONDS = 5.0  # the timeout for the scheduler
# A worker with no heartbeat for this long counts as gone. Dask's workers send one every half
# second, or every five seconds in a large cluster.
_SILENT_SECONDS = 10.0
_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,  # it would drop model copies
    "distributed.scheduler.worker-ttl": "60s",  # after which a hung worker is replaced
    "distributed.admin.tick.interval": "500ms",
    # Dask's default returns freed RAM to the system at once, which costs page faults each round.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "logging.distributed": "critical",
}

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class ClusterOptions:
    """Which cluster to use: local workers to start, or the address of a running scheduler."""

    n_workers: int | None = None
    address: str | None = None
    dashboard_port: int | None = None


def task_key(name: str) -> tuple[str, str, str]:
    """Return a unique Dask key. All keys share one task group, and the second item is `name`."""
    return "online-lda", name, uuid4().hex


def is_early_hang_up(error: BaseException) -> bool:
    """Whether it is Tornado's `ValueError` for a peer that hangs up before the TLS handshake."""
    return isinstance(error, ValueError) and "cannot convert to SSL" in str(error)


class _Client(Client):  # type: ignore[misc]
    def __del__(self) -> None:
        """Do nothing. Dask's finaliser waits and then raises if the client never connected."""


class Connection:
    """A Dask client that connects on first use, and reconnects after losing the scheduler."""

    def __init__(self, options: ClusterOptions, stack: ExitStack) -> None:
        self._address = options.address or _start_local(options, stack)
        self._is_local = not options.address
        self._client: Client | None = None
        # Each worker's last heartbeat by the scheduler's clock, and when this process first saw it.
        self._heartbeats: dict[str, tuple[float, float]] = {}
        stack.callback(self.reset)
        # A cancelled gather leaves exceptions that are never retrieved, which asyncio would log.
        logging.getLogger("asyncio").addFilter(lambda r: "never retrieved" not in r.getMessage())

    @property
    def client(self) -> Client:
        if self._client is None:
            self._client = self._connect()
            # The scheduler keeps a record of each task group for ever. This task keeps one group
            # alive, so that the rounds do not each start another.
            self._anchor = self._client.submit(int, key=task_key("anchor"))
        return self._client

    def threads(self) -> list[str]:
        """Return each live worker's address, once for each thread. Raises `UnreachableError`."""
        client = self.client
        try:
            if client.status != "running" or client.scheduler is None:
                raise ConnectionError
            request = asyncio.wait_for(client.scheduler.identity(n_workers=-1), _ANSWER_SECONDS)
            workers = self.run(request).result()["workers"]
        except (OSError, ValueError):  # tornado raises ValueError if the peer dies on connecting
            self.reset()
            raise UnreachableError(f"the scheduler at {self._address} does not answer.") from None
        now = time.monotonic()
        previous, self._heartbeats = self._heartbeats, {}
        for name, facts in workers.items():
            is_unchanged = name in previous and previous[name][0] == facts["last_seen"]
            self._heartbeats[name] = previous[name] if is_unchanged else (facts["last_seen"], now)
        return [
            name
            for name, facts in sorted(workers.items())
            if now - self._heartbeats[name][1] < _SILENT_SECONDS and facts["status"] == "running"
            for _ in range(facts["nthreads"])
        ]

    def run(self, work: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        """Start a coroutine on the client's event loop, where it can be cancelled."""
        return asyncio.run_coroutine_threadsafe(work, self.client.loop.asyncio_loop)

    def reset(self) -> None:
        """Close the client. The next use connects again."""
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
            if is_early_hang_up(error):
                raise UnreachableError(f"the scheduler at {self._address} hung up.") from None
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


def _start_local(options: ClusterOptions, stack: ExitStack) -> str:
    """Start single-threaded workers on this machine, and return their scheduler's address."""
    stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
    start = partial(
        LocalCluster,
        n_workers=options.n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=f"127.0.0.1:{options.dashboard_port or 0}",
        scheduler_kwargs={"dashboard": options.dashboard_port is not None},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    # Ctrl-C also reaches the workers, but the trainer needs them to finish its round. So block the
    # signal while they start: they inherit the mask.
    resource_tracker.ensure_running()  # starting it later would unblock the signal
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        cluster = start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
    stack.callback(cluster.close)
    log.info("started a local cluster at %s", cluster.scheduler_address)
    if options.dashboard_port is not None:
        log.info("Dask's dashboard is at %s", cluster.dashboard_link)
    return str(cluster.scheduler_address)
