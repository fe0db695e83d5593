"""Builds the peers' environment, and trains a peer in it."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benchmarks.harness.experiment import Experiment
from benchmarks.peers.isolated.protocol import COUNTS_FILE, TOPICS_FILE, Training

_HERE = Path(__file__).parent
REQUIREMENTS = _HERE / "requirements.txt"


def train(program: str, experiment: Experiment, passes: Iterable[int]) -> Training:
    """Run a program of this folder. It waits, using no CPU, while its topics are evaluated."""
    folder, counts = experiment.scratch, experiment.corpus.train
    sp.save_npz(folder / COUNTS_FILE, counts[np.diff(counts.indptr) > 0], compressed=False)
    arguments = _HERE / program, folder, experiment.n_topics, experiment.seed
    with subprocess.Popen(
        [_python(experiment.cache), "-E", *map(str, arguments)],
        cwd=folder,  # BigARTM writes its logs there
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        for n_passes in passes:
            print(n_passes, file=process.stdin, flush=True)
            if not (seconds := process.stdout.readline()):
                raise SystemExit(f"{program} failed. To leave it out, name the others with --peer.")
            yield float(seconds), np.load(folder / TOPICS_FILE)


def pinned_version(package: str) -> str | None:
    """The version of a package in the peers' environment, or None if it is not pinned there."""
    pins = (line.partition("==") for line in REQUIREMENTS.read_text().splitlines())
    return next((version for name, _, version in pins if name == package), None)


def _python(cache: Path) -> Path:
    """The environment's interpreter. The environment is built unless the cache has it."""
    environment = (cache / "peers-environment").resolve()
    python, installed = environment / "bin" / "python", environment / REQUIREMENTS.name
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        subprocess.run([sys.executable, "-m", "venv", "--clear", environment], check=True)
        install = "install", "--quiet", "--no-compile", "--only-binary=:all:", "-r", REQUIREMENTS
        if subprocess.run([python, "-E", "-m", "pip", *install], stdout=sys.stderr).returncode:
            raise SystemExit(
                f"pip could not install {REQUIREMENTS}. To leave out BigARTM and RustMallet, "
                "name the others with --peer."
            )
        installed.write_text(REQUIREMENTS.read_text())
    return python
