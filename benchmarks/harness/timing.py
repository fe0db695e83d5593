"""Timers for work that is done in this process."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from online_lda._arrays import Doubles

REPEATS = 5  # more would steady the timings, and lengthen every part that repeats its work

_Result = TypeVar("_Result")


def cpu_seconds(work: Callable[[], object]) -> float:
    """Run `work`, and return the CPU time that all the threads of this process used meanwhile."""
    return _seconds(work, time.process_time)


def wall_seconds(work: Callable[[], object]) -> float:
    """Run `work`, and return the time that elapsed."""
    return _seconds(work, time.perf_counter)


def cpu_seconds_and_result(work: Callable[[], _Result]) -> tuple[float, _Result]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def interleaved_medians(*measures: Callable[[], Any], repeats: int = REPEATS) -> Doubles:
    """Call the functions in turn, `repeats` times, and return the median result of each.

    Because they take turns, a slow spell of the machine affects them all alike.
    """
    return np.median([[measure() for measure in measures] for _ in range(repeats)], axis=0)


def _seconds(work: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    work()
    return clock() - start
