"""What every part of the benchmark is given, and what it gives back."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from benchmarks.corpus import Corpus
from online_lda import OnlineLDA
from online_lda._settings import DEFAULTS

# The peers get our defaults for these.
BATCH_SIZE, KAPPA, TAU0 = DEFAULTS["batch_size"], DEFAULTS["kappa"], DEFAULTS["tau0"]


@dataclass(frozen=True)
class Trial:
    corpus: Corpus
    n_topics: int
    seed: int
    sweeps: int  # of the Gibbs sampler whose topics ours are held to
    folder: Path  # for files that this run may leave behind
    keep: Path  # for the Gibbs sampler's topics, which later runs reuse

    def learner(self, threads: int = 1) -> OnlineLDA:
        """Ours, with default settings. It is not told the size of the corpus."""
        return OnlineLDA(self.n_topics, seed=self.seed, threads=threads)


class Pick(Enum):
    """Which seed a figure is shown for. The last two go by the ratio, to show the worst."""

    MEDIAN = "median"
    HIGHEST = "highest"
    LOWEST = "lowest"


class Figure(NamedTuple):
    measure: str
    ours: float
    against: str
    other: float
    pick: Pick = Pick.MEDIAN


def timed(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """Seconds, by default of all this process's threads on a processor."""
    start = clock()
    work()
    return clock() - start
