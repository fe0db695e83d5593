"""tomotopy, the collapsed Gibbs sampler whose topics are the standard to reach."""

import hashlib
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tomotopy

from benchmarks.corpus import Corpus
from online_lda._arrays import Doubles, Floats, Ints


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

    def top_topics(self) -> Ints:
        """Of each training document that has a word."""
        return np.array([np.argmax(doc.get_topic_dist()) for doc in self._model.docs])


class Sampled(NamedTuple):
    beta: Floats
    top_topics: Ints
    seconds: float  # on a processor, when it was sampled


def sampled(corpus: Corpus, n_topics: int, sweeps: int, seed: int, keep: Path) -> Sampled:
    """Sampling takes long, so the result is kept for later runs."""
    train = corpus.train
    digest = hashlib.sha256(np.concatenate([train.indptr, train.indices, train.data], dtype=int))
    name = f"{digest.hexdigest()[:12]}-k{n_topics}-sweeps{sweeps}-seed{seed}"
    file = keep / f"tomotopy-{tomotopy.__version__}-{name}.npz"
    if not file.exists():
        sampler, start = Sampler(corpus, n_topics, seed), time.process_time()
        sampler.advance(sweeps)
        seconds = time.process_time() - start
        keep.mkdir(parents=True, exist_ok=True)
        np.savez(file, sampler.beta().astype(np.float32), sampler.top_topics(), seconds)
    with np.load(file) as kept:
        beta, top_topics, seconds = kept.values()
    return Sampled(beta, top_topics, float(seconds))
