"""Spreads kernel calls over threads."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")


def run(work: Callable[[_Task], _Result], tasks: Sequence[_Task], threads: int) -> list[_Result]:
    """The results, in the order of the tasks."""
    if threads == 1 or len(tasks) == 1:
        return [work(task) for task in tasks]
    return list(_pool(threads).map(work, tasks))


def split(size: int, parts: int) -> list[slice]:
    """`range(size)` in at most `parts` slices of about equal length, none of them empty."""
    cuts = [size * i // parts for i in range(parts + 1)]
    return [slice(start, stop) for start, stop in pairwise(cuts) if stop > start]


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="online-lda")


if hasattr(os, "register_at_fork"):  # a forked child has the pools but not their threads
    os.register_at_fork(after_in_child=_pool.cache_clear)
