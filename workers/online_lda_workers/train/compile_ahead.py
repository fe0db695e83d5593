"""Shortens a cold start: a second process compiles the model's kernels while the trainer compiles
the tokeniser's. The trainer then finds them in the cache, and compiles any that are not there yet.
"""

import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from online_lda_workers.runtime.console import on_first_compilation

_N_DOCS = 600  # a few minibatches
_CGROUP = Path("/sys/fs/cgroup")  # in a container, this is the container's own
# The files that give a CPU quota and its period, in version 2 of cgroups and in version 1.
_QUOTA_FILES = ("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Start the second process if a kernel has to be compiled in the block, and a core is free."""
    with ExitStack() as stack:

        def start() -> None:
            with suppress(OSError):  # such as a limit on processes
                helper = stack.enter_context(_start_helper())
                stack.callback(helper.kill)

        if _n_cores() > 1:
            stack.enter_context(on_first_compilation(start))
        yield


def _start_helper() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _n_cores() -> int:
    """The cores that can be kept busy. A container with a CPU limit still sees all the host's."""
    if not hasattr(os, "sched_getaffinity"):
        return os.cpu_count() or 1
    n_visible = len(os.sched_getaffinity(0))
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or the quota is "max"
            text = " ".join((_CGROUP / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(n_visible, max(quota // period, 1))
    return n_visible


def _compile_model_kernels() -> None:
    """Count phrases, then learn and score a matrix of counts, which needs no tokeniser."""
    from online_lda import OnlineLDA, sample
    from online_lda._internal.kernels import compile_phrase_kernel
    from online_lda_workers.runtime.interpreter import tune_interpreter

    tune_interpreter()
    warnings.filterwarnings("error", "no folder can hold")  # then the work would help nobody
    # This is first because a learner needs the kernels for words, which the trainer is compiling.
    compile_phrase_kernel()
    counts = sample(_N_DOCS, length=30, n_topics=4, n_words=100).counts
    OnlineLDA(4).partial_fit(counts).model.transform(counts[:1])


if __name__ == "__main__":
    _compile_model_kernels()
