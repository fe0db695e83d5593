"""Work that is shared between threads, and jobs that run in the background."""

import threading
import time

import pytest

from online_lda import OnlineLDA, sample
from online_lda._kernels import threads
from online_lda._kernels.threads import BackgroundJobs, run_in_parallel


@pytest.mark.parametrize("size", [0, 1, 5, 1000])
@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_shared_work_covers_every_item_once(size, n_threads):
    done = []
    run_in_parallel(lambda part: done.extend(range(size)[part]), size, n_threads)
    assert sorted(done) == list(range(size))


@pytest.mark.parametrize(("length", "n_used"), [(5, 1), (200, 2)])
def test_only_a_batch_with_enough_work_is_shared(length, n_used, monkeypatch):
    used = set()

    def run_and_note(work, size, n_threads):
        used.add(n_threads)
        run_in_parallel(work, size, n_threads)

    monkeypatch.setattr(threads, "run_in_parallel", run_and_note)
    counts = sample(256, length=length, n_topics=20, n_words=2000).counts
    OnlineLDA(100, threads=2).partial_fit(counts)
    assert used == {n_used}


@pytest.mark.parametrize("n_threads", [1, 2, 4])
def test_overlapped_jobs_run_in_order(n_threads):
    jobs, done = BackgroundJobs(n_threads), []
    for number in range(100):
        jobs.start(lambda number=number: done.append(number))
    jobs.wait()
    assert done == list(range(100))


def test_one_thread_runs_grouped_jobs_in_a_row_and_before_any_wait_returns():
    jobs, done, n_done = BackgroundJobs(1), [], []
    with jobs.in_groups():
        for number in range(12):
            jobs.start(lambda number=number: done.append(number))
            n_done.append(len(done))
            if number == 9:
                jobs.wait()
    assert n_done == [0] * 7 + [8] * 3 + [10] * 2
    assert done == list(range(12))
    jobs.start(lambda: done.append("at once"))
    assert done[-1] == "at once"


def test_no_grouped_job_runs_after_one_that_failed():
    jobs, done = BackgroundJobs(1), []
    with pytest.raises(ZeroDivisionError), jobs.in_groups():  # noqa: PT012
        jobs.start(lambda: 1 / 0)
        jobs.start(lambda: done.append("late"))
    jobs.wait()
    assert not done


def test_no_job_runs_after_one_that_failed_and_every_wait_says_so():
    jobs, all_started, done = BackgroundJobs(2), threading.Event(), []
    for job in (all_started.wait, lambda: 1 / 0, lambda: done.append("late")):
        jobs.start(job)
    all_started.set()
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            jobs.wait()
    jobs._runner.shutdown()
    assert not done


def test_a_job_gets_the_callers_thread_once_the_caller_waits():
    jobs, has_begun, both_work = BackgroundJobs(2), threading.Event(), threading.Barrier(2)
    workers = []

    def work(_):
        workers.append(threading.get_ident())
        has_begun.set()
        both_work.wait(timeout=30)

    is_ahead = threading.Event()
    jobs.start(is_ahead.wait)
    jobs.start(lambda: run_in_parallel(work, 2, 2))
    for _ in range(6):
        jobs.start(lambda: None)
    is_ahead.set()
    assert has_begun.wait(timeout=30)
    assert len(workers) == 1
    jobs.wait()
    assert len(set(workers)) == 2


def test_a_helpers_error_is_raised_in_the_calling_thread():
    caller, both_work = threading.get_ident(), threading.Barrier(2)

    def work(_):
        both_work.wait(timeout=30)
        if threading.get_ident() != caller:
            raise MemoryError

    with pytest.raises(MemoryError):
        run_in_parallel(work, 2, 2)


def test_the_callers_error_is_raised_only_once_the_helpers_have_stopped():
    caller, both_work, done = threading.get_ident(), threading.Barrier(2), []

    def work(_):
        both_work.wait(timeout=30)
        if threading.get_ident() == caller:
            raise MemoryError
        time.sleep(0.1)
        done.append("helper")

    with pytest.raises(MemoryError):
        run_in_parallel(work, 2, 2)
    assert done == ["helper"]
