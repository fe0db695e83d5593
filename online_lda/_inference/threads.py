"""Spreads kernel calls over threads, and lets a step overlap the reading of the next batch."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import pairwise

_PARTS_PER_THREAD = 3  # because parts differ in cost, and threads in when they are free


def share(work: Callable[[slice], None], size: int, n_threads: int) -> None:
    """Call `work` on slices that cover `range(size)`. The calling thread takes its turn."""
    n_parts = min(size, 1 if n_threads == 1 else _PARTS_PER_THREAD * n_threads)
    if n_parts <= 1:
        return work(slice(0, size))
    parts = iter(
        [slice(*ends) for ends in pairwise(size * i // n_parts for i in range(n_parts + 1))]
    )

    def take_parts() -> None:
        for part in parts:
            work(part)

    helpers = [_pool(n_threads).submit(take_parts) for _ in range(min(n_threads, n_parts) - 1)]
    take_parts()
    for helper in helpers:
        if not helper.cancel():  # one that is still waiting behind other work has nothing to do
            helper.result()
    return None


class Overlap:
    """Runs one job at a time behind the caller's back, if there is a thread to spare."""

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads
        self._job: Future[None] | None = None
        self._caller_waits = threading.Event()

    def start(self, job: Callable[[], None]) -> None:
        if self._n_threads == 1:
            return job()
        self.wait()
        # The caller is one of the n threads, so one of the pool's sits out until the caller waits.
        self._caller_waits = threading.Event()
        self._job = _pool(self._n_threads).submit(job)
        _pool(self._n_threads).submit(self._caller_waits.wait)
        return None

    def wait(self) -> None:
        """Return once the job is done, or raise what it raised. Call it after the last job too."""
        self._caller_waits.set()
        if self._job:
            self._job.result()


@cache
def _pool(n_threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_threads, thread_name_prefix="online-lda")


if hasattr(os, "register_at_fork"):  # a forked child has the pools but not their threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
