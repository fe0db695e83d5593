"""Spreads kernel calls over threads, and lets steps overlap the reading of the next batches."""

import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import pairwise

_PARTS_PER_THREAD = 3  # balances the load: parts differ in cost, and threads may start late
# The most jobs that may be unfinished. With a backlog, neither thread has to sleep at every batch.
_BACKLOG = 8

_this_thread = threading.local()


def run_in_parallel(work: Callable[[slice], None], size: int, n_threads: int) -> None:
    """Call `work` on slices that cover `range(size)`, on threads that include the calling one."""
    jobs: BackgroundJobs | None = getattr(_this_thread, "jobs", None)
    n_free = n_threads - bool(jobs and jobs.caller_is_busy)
    n_parts = min(size, 1 if n_free == 1 else _PARTS_PER_THREAD * n_free)
    if n_parts <= 1:
        return work(slice(0, size))
    parts = iter(
        [slice(*ends) for ends in pairwise(size * i // n_parts for i in range(n_parts + 1))]
    )

    def take_parts() -> None:
        for part in parts:
            work(part)

    helpers = [_pool(n_threads - 1).submit(take_parts) for _ in range(min(n_free, n_parts) - 1)]
    take_parts()
    for helper in helpers:
        if not helper.cancel():  # a helper that has not started yet has nothing left to do
            helper.result()
    return None


class BackgroundJobs:
    """Runs jobs in order on a background thread, or at once if `n_threads` is 1.

    The caller is one of the `n_threads`, so a job gets all of them only while the caller waits.
    """

    def __init__(self, n_threads: int) -> None:
        self._runner = ThreadPoolExecutor(1, "online-lda-step") if n_threads > 1 else None
        self._jobs: deque[Future[None]] = deque()
        self.caller_is_busy = True

    def start(self, job: Callable[[], None]) -> None:
        if self._runner is None:
            return job()
        if len(self._jobs) == _BACKLOG:
            self.wait(leaving=_BACKLOG // 2)
        before = self._jobs[-1] if self._jobs else None
        self._jobs.append(self._runner.submit(self._run, job, before))
        return None

    def wait(self, leaving: int = 0) -> None:
        """Wait until at most `leaving` jobs are unfinished, and raise any job's error.

        Call it after the last job too.
        """
        try:
            self.caller_is_busy = False
            while len(self._jobs) > leaving:
                self._jobs[0].result()
                self._jobs.popleft()
        finally:
            self.caller_is_busy = True

    def _run(self, job: Callable[[], None], before: Future[None] | None) -> None:
        if before:
            before.result()  # no job runs after one that failed
        _this_thread.jobs = self
        try:
            job()
        finally:
            del _this_thread.jobs  # or else the thread would keep itself alive


@cache
def _pool(n_helpers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_helpers, thread_name_prefix="online-lda")


if hasattr(os, "register_at_fork"):  # a forked child has the pools but not their threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
