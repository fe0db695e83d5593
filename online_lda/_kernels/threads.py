"""Spreads kernel calls over threads, and lets steps overlap the reading of the next batches."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from itertools import pairwise

_PARTS_PER_THREAD = 3  # balances the load: parts differ in cost, and threads may start late
# The most jobs that may be unfinished. A backlog evens out batches and steps of different cost.
_BACKLOG = 8
# In entries times topics. On less work than this, waking a helper takes longer than it saves.
_LEAST_SHARED_WORK = 400_000

_this_thread = threading.local()


def useful_threads(n_threads: int, n_entries: int, n_topics: int) -> int:
    """How many of `n_threads` should share a step's work on this many entries of a batch."""
    return n_threads if n_entries * n_topics >= _LEAST_SHARED_WORK else 1


def run_in_parallel(work: Callable[[slice], None], size: int, n_threads: int) -> None:
    """Call `work` on slices that cover `range(size)`, on threads that include the calling one."""
    jobs: BackgroundJobs | None = getattr(_this_thread, "jobs", None)
    n_free = n_threads - bool(jobs and jobs.backlog_is_short)
    n_parts = min(size, 1 if n_free == 1 else _PARTS_PER_THREAD * n_free)
    if n_parts <= 1:
        return work(slice(0, size))
    parts = iter(
        [slice(*ends) for ends in pairwise(size * i // n_parts for i in range(n_parts + 1))]
    )

    def take_parts() -> None:
        for part in parts:
            work(part)

    def help_out(helper: Future[None]) -> None:
        if helper.set_running_or_notify_cancel():
            try:
                take_parts()
                helper.set_result(None)
            except BaseException as error:  # noqa: BLE001 (the calling thread raises it)
                helper.set_exception(error)

    # The futures are made here, so that none is lost if Ctrl-C stops the thread that submits one.
    helpers = [Future[None]() for _ in range(min(n_threads, n_parts) - 1)]
    pool = _pool(n_threads - 1)
    for helper in helpers[bool(jobs) :]:
        pool.submit(help_out, helper)
    # The first helper stands in for the jobs' caller.
    stand_in = partial(pool.submit, help_out, helpers[0])
    try:
        with jobs.when_caller_waits(stand_in) if jobs else nullcontext():
            take_parts()
    finally:  # no helper may go on writing after an error
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return None


class BackgroundJobs:
    """Runs jobs in order on a background thread, or at once if `n_threads` is 1.

    The caller is one of the `n_threads`, so a job gets all of them only while the caller waits.
    A caller that is ahead wakes as each job ends. So it prepares a batch while the next step is in
    its first stage, which has no use for a second thread, and gives up its place to the E-step.
    """

    def __init__(self, n_threads: int) -> None:
        self._runner = ThreadPoolExecutor(1, "online-lda-step") if n_threads > 1 else None
        self._jobs: deque[Future[None]] = deque()
        self._held: list[Callable[[], None]] = []  # on one thread, by `in_groups`
        self._group_size = 1
        self._n_started = self._n_ended = 0
        self._lock = threading.Lock()  # of the next two
        self._caller_waits = False
        self._on_wait: Callable[[], object] | None = None

    @property
    def backlog_is_short(self) -> bool:
        """Whether the caller has several jobs to prepare before it will wait."""
        return not self._caller_waits and self._n_started - self._n_ended <= _BACKLOG // 2

    def start(self, job: Callable[[], None]) -> None:
        if self._runner is None:
            self._held.append(job)
            return self._run_held() if len(self._held) >= self._group_size else None
        if len(self._jobs) == _BACKLOG:
            self.wait(leaving=_BACKLOG - 1)
        self._n_started += 1
        before = self._jobs[-1] if self._jobs else None
        self._jobs.append(self._runner.submit(self._run, job, before))
        return None

    def wait(self, leaving: int = 0) -> None:
        """Wait until at most `leaving` jobs are unfinished, and raise any job's error.

        Call it after the last job too.
        """
        self._run_held()
        try:
            while len(self._jobs) > leaving:
                if not self._jobs[0].done():
                    self._note_waiting()
                self._jobs[0].result()
                self._jobs.popleft()
        finally:
            self._caller_waits = False

    @contextmanager
    def in_groups(self) -> Iterator[None]:
        """For a caller whose input is at hand: on one thread, hold jobs back and run them in a row.

        Preparing batches and learning them then evict each other from the CPU's caches less often.
        """
        self._group_size = _BACKLOG
        try:
            yield
        finally:
            self._group_size = 1
            self._run_held()

    @contextmanager
    def when_caller_waits(self, action: Callable[[], object]) -> Iterator[None]:
        """For a job: do `action` once, as soon as the caller waits, if that is within the block."""
        with self._lock:
            if self._caller_waits:
                action()
            else:
                self._on_wait = action
        try:
            yield
        finally:
            with self._lock:
                self._on_wait = None

    def _run_held(self) -> None:
        jobs, self._held = self._held, []  # so that no job runs after one that failed
        for job in jobs:
            job()

    def _note_waiting(self) -> None:
        with self._lock:
            action, self._on_wait, self._caller_waits = self._on_wait, None, True
            if action:
                action()

    def _run(self, job: Callable[[], None], before: Future[None] | None) -> None:
        if before:
            before.result()  # no job runs after one that failed
        _this_thread.jobs = self
        try:
            job()
        finally:
            self._n_ended += 1
            del _this_thread.jobs  # or else the thread would keep itself alive


@cache
def _pool(n_helpers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_helpers, thread_name_prefix="online-lda")


if hasattr(os, "register_at_fork"):  # a forked child has the pools but not their threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
