"""The corpus and settings that a part of the benchmark is run with."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness.corpus import Corpus
from online_lda import OnlineLDA
from online_lda._settings import DEFAULTS

# The other libraries are given online-lda's defaults for these settings.
BATCH_SIZE = DEFAULTS["batch_size"]
KAPPA = DEFAULTS["kappa"]
TAU0 = DEFAULTS["tau0"]


@dataclass(frozen=True)
class Experiment:
    """The input to one run of a part, with one seed."""

    corpus: Corpus
    n_topics: int
    seed: int
    gibbs_sweeps: int  # how long tomotopy samples the topics that serve as the baseline
    scratch: Path  # a folder that is deleted when the command ends
    cache: Path  # a folder for slow results that later commands can reuse (--keep)

    def new_lda(self, threads: int = 1) -> OnlineLDA:
        """Create an `OnlineLDA` with default settings. It is not told the size of the corpus."""
        return OnlineLDA(self.n_topics, seed=self.seed, threads=threads)

    def cache_file(self, name: str, setting: str, suffix: str) -> Path:
        """Where to keep a slow result of this corpus, K and seed."""
        train = self.corpus.train
        contents = np.concatenate([train.indptr, train.indices, train.data], dtype=int)
        digest = hashlib.sha256(contents.tobytes()).hexdigest()[:12]
        self.cache.mkdir(parents=True, exist_ok=True)
        return self.cache / f"{name}-{digest}-k{self.n_topics}-{setting}-seed{self.seed}{suffix}"

    def train_options(self, model: Path | str) -> tuple[object, ...]:
        """The options that make `online-lda train` use this K and seed, and save to `model`."""
        return "--model", model, "-k", self.n_topics, "--seed", self.seed
