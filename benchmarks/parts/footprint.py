"""The peak RAM and the start-up time of `online-lda train`."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from benchmarks.harness.corpus import write_texts
from benchmarks.harness.experiment import BATCH_SIZE, Experiment
from benchmarks.harness.processes import (
    RELEASE,
    RELEASE_NAME,
    ROOT,
    run_online_lda,
    run_python,
    train_unrefined,
    unpack_commit,
)
from benchmarks.harness.table import UPPER_LIMIT, Measurement, Summary
from benchmarks.harness.timing import interleaved_medians
from online_lda._settings import DEFAULTS

_SHORT_STREAM_DOCS = DEFAULTS["memory_docs"]  # just enough to fill the document memory
_STARTS = 15  # a start is short, so its time varies much
# Runs the command with the given folder as its cache of kernels, and prints when a step ends.
_PRINT_STEP_TIME = """
import os, sys, time
os.environ["NUMBA_CACHE_DIR"] = sys.argv.pop(1)
from online_lda_workers.cli import main, tune_interpreter
tune_interpreter()
from online_lda_workers.{module} import {monitor}
{monitor}.{method} = lambda *_: print(time.time())
main()
"""
_OUR_PROGRAM = _PRINT_STEP_TIME.format(
    module="train.monitor", monitor="TrainerMonitor", method="on_step"
)
_RELEASE_PROGRAM = _PRINT_STEP_TIME.format(module="reporting", monitor="Reporter", method="stepped")


def peak_ram(experiment: Experiment) -> Iterator[Measurement]:
    """Compare the peak RAM on a short stream and on one ten times as long, with refinement."""

    def peak_megabytes(n_docs: int) -> float:
        texts = islice(_enciphered(experiment.corpus.texts), n_docs)
        path = write_texts(experiment.scratch / "stream.jsonl", texts)
        options = experiment.train_options(experiment.scratch / "model")
        return run_online_lda("train", path, *options, "--overwrite").peak_megabytes

    short, long = _SHORT_STREAM_DOCS, 10 * _SHORT_STREAM_DOCS
    short_peak = peak_megabytes(short)
    long_peak = peak_megabytes(long)
    measure = f"Peak RAM in MB while learning {long:,} texts"
    yield Measurement(measure, long_peak, f"learning {short:,} texts", short_peak, Summary.HIGHEST)


def start_up_time(experiment: Experiment) -> Iterator[Measurement]:
    """Time the command on a file of one minibatch, with its kernels cached and without."""
    path = write_texts(experiment.scratch / "batch.jsonl", experiment.corpus.texts[:BATCH_SIZE])

    def seconds_to_first_batch(program: str, tree: Path, kernels: str, *options: str) -> float:
        with TemporaryDirectory(dir=experiment.scratch) as model:
            arguments = kernels, "train", path, *experiment.train_options(model), *options
            started = time.time()
            return float(run_python(program, *arguments, tree=tree)) - started

    def ours(kernels: str) -> float:
        return seconds_to_first_batch(_OUR_PROGRAM, ROOT, kernels, "--no-refine")

    def without_cache(start: Callable[[str], float]) -> float:
        with TemporaryDirectory(dir=experiment.scratch) as kernels:
            return start(kernels)

    old = partial(
        seconds_to_first_batch, _RELEASE_PROGRAM, unpack_commit(RELEASE, experiment.cache)
    )
    cold, old_cold = interleaved_medians(partial(without_cache, ours), partial(without_cache, old))
    train_unrefined(experiment, path)  # fills the usual cache
    with TemporaryDirectory(dir=experiment.scratch) as kernels:
        ours(kernels), old(kernels)  # these fill that folder
        warm, old_warm, whole = interleaved_medians(
            partial(ours, kernels),
            partial(old, kernels),
            lambda: train_unrefined(experiment, path).wall_seconds,
            repeats=_STARTS,
        )
    measure = "Elapsed seconds from the start of Python to the first learned minibatch"
    yield Measurement(f"{measure}, with the kernels cached", warm, RELEASE_NAME, old_warm)
    yield Measurement(f"{measure}, with no kernel cached", cold, RELEASE_NAME, old_cold)
    measure = "Elapsed seconds to start, learn one minibatch, save and exit"
    yield Measurement(measure, whole, UPPER_LIMIT, 2)


def _enciphered(texts: Sequence[str]) -> Iterator[str]:
    """Repeat the texts in each of the 26 Caesar ciphers in turn, so that new words keep coming."""
    for shift in cycle(range(26)):
        cipher = str.maketrans(ascii_lowercase, ascii_lowercase[shift:] + ascii_lowercase[:shift])
        for text in texts:
            yield text.translate(cipher)
