"""Runs `online-lda` and other programs as child processes, and measures what they use."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.harness.experiment import Experiment
from scripts.free_port import free_port

ROOT = Path(__file__).parents[2]  # of the repository
ONLINE_LDA = (sys.executable, "-m", "online_lda_workers")
RELEASE = "4209623"  # the commit of the earlier release that some parts compare with
RELEASE_NAME = f"online-lda at commit {RELEASE}"

# A child process inherits its parent's peak RAM as its own. So the command is started by this
# small program, and not by the benchmark's large process.
_MEASURE_USAGE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
"""


class Usage(NamedTuple):
    """The time and RAM that a process used, from its start to its exit."""

    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def run_python(program: str, *arguments: object, tree: Path = ROOT) -> str:
    """Run Python code that imports online-lda from the source `tree`, and return its output."""
    path = os.pathsep.join(map(str, (tree, tree / "workers")))
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        cwd=tree,
        # pip compiles an installation to bytecode, so no start-up should include that.
        env=os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": ""},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def unpack_commit(commit: str, cache: Path) -> Path:
    """Return a commit's source tree. It is cached, so that its kernels are compiled once."""
    tree = (cache / f"release-{commit}").resolve()
    if not tree.exists():
        with tempfile.NamedTemporaryFile(suffix=".tar") as archive:
            subprocess.run(["git", "archive", "-o", archive.name, commit], cwd=ROOT, check=True)
            shutil.unpack_archive(archive.name, tree)
    return tree


def run_online_lda(*arguments: object, tree: Path = ROOT) -> Usage:
    """Run the `online-lda` command of the source `tree`, and return what it used."""
    return run_measured(*ONLINE_LDA, *arguments, tree=tree)


def run_measured(*command: object, tree: Path = ROOT) -> Usage:
    """Run any command with the source `tree` on Python's path, and return what it used."""
    output = run_python(_MEASURE_USAGE, *command, tree=tree)
    return Usage(*map(float, output.split()))


def train_unrefined(experiment: Experiment, *arguments: object) -> Usage:
    """Train a new model and discard it. Refinement is off, because other parts measure it."""
    with tempfile.TemporaryDirectory(dir=experiment.scratch) as model:
        return run_online_lda("train", *arguments, *experiment.train_options(model), "--no-refine")


@contextmanager
def in_background(*command: object, **popen_options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Start a program, and terminate it when the block ends."""
    with subprocess.Popen(list(map(str, command)), **popen_options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def server(*command: object) -> Iterator[tuple[int, int]]:
    """Run a command with a free port as its last argument.

    Yields the port and the process's id, once it is ready.
    """
    port = free_port()
    with in_background(*command, port) as process:
        while not _is_ready(port) and process.poll() is None:
            time.sleep(0.1)
        yield port, process.pid


def _is_ready(port: int) -> bool:
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz"):
        return True
    return False
