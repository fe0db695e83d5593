"""Times `online-lda train` on two threads, on one, and in two independent processes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.processes import run_online_lda
from benchmarks.harness.table import Measurement
from benchmarks.harness.timing import interleaved_medians, wall_seconds
from online_lda import load

_REPEATS = 3  # each has six runs
_PASSES = 6  # the length of the stream, in corpora


def stream_length(texts: Sequence[str]) -> int:
    return _PASSES * len(texts)


def compare_threads(
    experiment: Experiment, name: str, n_texts: int, long: object, short: object, *options: object
) -> Iterator[Measurement]:
    """The source `long` has `n_texts`. `short` has one, and its time counts as start-up."""

    def seconds(source: object, threads: int, models: Sequence[str]) -> float:
        """Train the models at the same time, each in a process of its own."""

        def train(model: str) -> None:
            own = *experiment.train_options(experiment.scratch / model), "--threads", threads
            run_online_lda("train", source, *options, *own, "--no-refine", "--overwrite")

        with ThreadPoolExecutor(len(models)) as pool:
            return wall_seconds(lambda: list(pool.map(train, models)))

    def speed(threads: int, *models: str) -> float:
        start_up = seconds(short, threads, models)
        return len(models) * n_texts / (seconds(long, threads, models) - start_up)

    seconds(long, 2, ["two"])  # warms up the source and the caches
    two, one, apart = interleaved_medians(
        lambda: speed(2, "two"),
        lambda: speed(1, "one"),
        lambda: speed(1, "first", "second"),
        repeats=_REPEATS,
    )
    threaded, single = (load(experiment.scratch / model) for model in ("two", "one"))
    if threaded.words != single.words or not np.array_equal(threaded.beta, single.beta):
        raise SystemExit("Two threads learned different topics from one thread, which is a bug.")
    measure = f"Texts learned a second from {name} after start-up, on two threads"
    yield Measurement(measure, two, "one thread", one)
    yield Measurement(measure, two, "two independent processes", apart)
