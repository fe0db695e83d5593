"""Where the time of one pass over raw text goes, and how near the kernels come to the hardware."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from benchmarks.trial import BATCH_SIZE, Figure, Trial, timed
from online_lda._corpus.batches import Batcher
from online_lda._inference.e_step import LEARNING
from online_lda._learning.minibatches import EncodedBatch, StreamBatch
from online_lda._learning.step import Observer, step

# For each word of a document and each topic. A multiply-add counts as two.
_OPERATIONS = 7 * LEARNING.warm_up_sweeps + 4 * LEARNING.max_sweeps
_SIDE = 1024
_STAGES = {
    "analysis": "analysis",
    "vocabulary": "the vocabulary",
    "prepare": "the E-step",
    "e_step": "the E-step",
    "global_step": "the global step",
}


class _Timer(Observer):
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self.n_entries = self.n_rows = 0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds[_STAGES[name]] += time.process_time() - start

    def before_learning(self, batch: EncodedBatch) -> None:
        self.n_entries += len(batch.known.rows)
        self.n_rows += len(batch.known.compacted()[0])


def stages(trial: Trial) -> Iterator[Figure]:
    learner, texts, timer = trial.learner()._learner, trial.corpus.texts, _Timer()
    batcher = Batcher(learner.settings.stop_words, keep_empty=True)
    for first in range(0, len(texts), BATCH_SIZE):
        with timer.stage("analysis"):
            batcher.add(texts[first : first + BATCH_SIZE])
            batch = batcher.take()
        step(learner, StreamBatch(batch), 0, observer=timer)

    seconds, n_entries, n_rows = timer.seconds, timer.n_entries, timer.n_rows
    scale, whole = 1e6 / len(texts), sum(seconds.values())
    for name, part in seconds.items():
        yield Figure(f"Microseconds a text in {name}", scale * part, "all four", scale * whole)

    square = np.ones((_SIDE, _SIDE), np.float32)
    yield Figure(
        "GFLOP/s of the E-step",
        _OPERATIONS * n_entries * trial.n_topics / seconds["the E-step"] / 1e9,
        "a float32 matrix product",
        2 * _SIDE**3 / min(timed(lambda: square @ square) for _ in range(5)) / 1e9,
    )
    table = learner.topics.stored
    yield Figure(
        "GB/s of the model that the global step updates",
        n_rows * table[0].nbytes / seconds["the global step"] / 1e9,
        "adding to all of it in order",
        table.nbytes / min(timed(lambda: np.add(table, 1, out=table)) for _ in range(5)) / 1e9,
    )
