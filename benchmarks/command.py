"""Runs `online-lda` as a user does, and measures the process."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.trial import Trial

ROOT = Path(__file__).parents[1]
COMMAND = (sys.executable, "-m", "online_lda_workers")

# A child starts with its parent's peak memory as its own, so a small parent stands between.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
"""


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def python(program: str, *arguments: object, tree: Path = ROOT) -> str:
    """What a program prints, when it imports online-lda from this source `tree`."""
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        cwd=tree,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tree, tree / "workers")))},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def run(*arguments: object, tree: Path = ROOT) -> Usage:
    return Usage(*map(float, python(_METER, *COMMAND, *arguments, tree=tree).split()))


def train(trial: Trial, *arguments: object) -> Usage:
    """A new model, with default settings but for refining, which has its own figures."""
    with tempfile.TemporaryDirectory(dir=trial.folder) as model:
        settings = "--model", model, "-k", trial.n_topics, "--seed", trial.seed
        return run("train", *arguments, *settings, "--no-refine")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def write_records(path: Path, texts: Iterable[str]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    return path
