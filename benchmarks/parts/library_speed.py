"""The speed of `OnlineLDA` in a Python program: beside an earlier release, and on two threads."""

import multiprocessing
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness.corpus import write_texts
from benchmarks.harness.experiment import Experiment
from benchmarks.harness.processes import RELEASE, RELEASE_NAME, ROOT, run_python, unpack_commit
from benchmarks.harness.table import Measurement
from benchmarks.harness.timing import interleaved_medians, wall_seconds
from online_lda import OnlineLDA

# This program also runs in the earlier release. The timed call starts a new model, which has seen
# none of the words. The call before it only loads the kernels.
_LEARN_PROGRAM = """
import json, sys, time, online_lda
texts, (k, seed) = [json.loads(line)["text"] for line in open(sys.argv[1])], map(int, sys.argv[2:])
online_lda.OnlineLDA(k, seed=seed).fit(texts[:8000])
lda = online_lda.OnlineLDA(k, seed=seed)
start = time.process_time()
lda.partial_fit(texts)
print(len(texts) / (time.process_time() - start))
"""

_child: dict[str, Any] = {}  # what each of the two processes learns, and the barrier between them


def raw_text(experiment: Experiment) -> Iterator[Measurement]:
    """Compare one pass over raw text with the earlier release's."""
    path = write_texts(experiment.scratch / "texts.jsonl", experiment.corpus.texts)
    release = unpack_commit(RELEASE, experiment.cache)

    def speed(tree: Path) -> float:
        arguments = path, experiment.n_topics, experiment.seed
        return float(run_python(_LEARN_PROGRAM, *arguments, tree=tree))

    ours, old = interleaved_medians(partial(speed, ROOT), partial(speed, release))
    yield Measurement("Texts learned per CPU second by `partial_fit`", ours, RELEASE_NAME, old)


def two_threads(experiment: Experiment) -> Iterator[Measurement]:
    """Compare two threads with one, and with two processes that each learn a model of their own."""
    yield from _two_threads(experiment, experiment.corpus.texts, "Texts")
    yield from _two_threads(experiment, experiment.corpus.train, "Rows of a count matrix")


def _two_threads(experiment: Experiment, docs: Any, name: str) -> Iterator[Measurement]:
    n_docs = len(docs) if isinstance(docs, list) else docs.shape[0]
    learners: dict[int, OnlineLDA] = {}

    def speed(threads: int) -> float:
        lda = learners[threads] = experiment.new_lda(threads)
        return float(n_docs / wall_seconds(lambda: lda.partial_fit(docs)))

    context = multiprocessing.get_context("spawn")
    shared = docs, experiment.n_topics, experiment.seed, context.Barrier(2)
    with ProcessPoolExecutor(2, context, _start_child, shared) as processes:

        def joint_speed() -> float:
            runs = [processes.submit(_learn_in_child) for _ in range(2)]
            return float(sum(n_docs / run.result() for run in runs))

        joint_speed()  # these two load the kernels
        speed(2)
        two, one, apart = interleaved_medians(partial(speed, 2), partial(speed, 1), joint_speed)
    if not np.array_equal(learners[1].model.beta, learners[2].model.beta):
        raise SystemExit("Two threads learned different topics from one thread, which is a bug.")
    measure = f"{name} learned a second in Python, on two threads"
    yield Measurement(measure, two, "one thread", one)
    yield Measurement(measure, two, "two independent processes", apart)


def _start_child(docs: Any, n_topics: int, seed: int, barrier: Barrier) -> None:
    warnings.simplefilter("ignore")
    _child.update(docs=docs, new_lda=partial(OnlineLDA, n_topics, seed=seed), barrier=barrier)


def _learn_in_child() -> float:
    lda = _child["new_lda"]()
    _child["barrier"].wait()
    return wall_seconds(lambda: lda.partial_fit(_child["docs"]))
