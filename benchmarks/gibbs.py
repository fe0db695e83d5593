"""tomotopy, the collapsed Gibbs sampler whose topics are the standard to reach."""

import hashlib
from pathlib import Path

import numpy as np
import tomotopy

from benchmarks.corpus import Corpus
from online_lda._arrays import Doubles


class Sampler:
    """With tomotopy's own priors. One call of `advance` is one sweep."""

    def __init__(self, corpus: Corpus, n_topics: int, seed: int) -> None:
        self._corpus, self._model = corpus, tomotopy.LDAModel(k=n_topics, seed=seed)
        for row in corpus.train:
            if row.nnz:
                self._model.add_doc([corpus.words[w] for w in np.repeat(row.indices, row.data)])
        self._model.train(0, workers=1)  # its set-up

    def advance(self, passes: int) -> None:
        self._model.train(passes, workers=1)

    def beta(self) -> Doubles:
        topics = [self._model.get_topic_word_dist(k) for k in range(self._model.k)]
        return self._corpus.aligned(np.array(topics), list(self._model.used_vocabs))


def sampled_topics(corpus: Corpus, n_topics: int, sweeps: int, seed: int, keep: Path) -> Doubles:
    """For comparing quality alone. Sampling takes long, so the topics are kept for later runs."""
    train = corpus.train
    digest = hashlib.sha256(np.concatenate([train.indptr, train.indices, train.data], dtype=int))
    name = f"{digest.hexdigest()[:12]}-k{n_topics}-sweeps{sweeps}-seed{seed}"
    file = keep / f"tomotopy-{tomotopy.__version__}-{name}.npy"
    if not file.exists():
        sampler = Sampler(corpus, n_topics, seed)
        sampler.advance(sweeps)
        keep.mkdir(parents=True, exist_ok=True)
        np.save(file, sampler.beta().astype(np.float32))
    return np.load(file)
