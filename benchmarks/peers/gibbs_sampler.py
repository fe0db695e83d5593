"""tomotopy's collapsed Gibbs sampler, whose topics are the baseline for quality."""

from typing import NamedTuple

import numpy as np
import tomotopy

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.timing import cpu_seconds
from online_lda._arrays import Doubles, Floats, Ints


class GibbsSampler:
    """A tomotopy model of the training documents, on one thread."""

    def __init__(self, experiment: Experiment, fixed_alpha: float | None = None) -> None:
        """Without `fixed_alpha`, it has its default priors, and learns alpha."""
        self._corpus = corpus = experiment.corpus
        priors = {"alpha": fixed_alpha} if fixed_alpha else {}
        self._model = tomotopy.LDAModel(k=experiment.n_topics, seed=experiment.seed, **priors)
        if fixed_alpha:
            self._model.optim_interval = 0
        for row in corpus.train:
            if row.nnz:
                self._model.add_doc([corpus.words[w] for w in np.repeat(row.indices, row.data)])
        self.sweep(0)  # initialises the model, so that its set-up is not timed

    def sweep(self, n_sweeps: int = 1) -> None:
        self._model.train(n_sweeps, workers=1)

    def beta(self) -> Doubles:
        """The (K, V) topics, over the corpus's words."""
        topics = [self._model.get_topic_word_dist(k) for k in range(self._model.k)]
        return self._corpus.align(np.array(topics), list(self._model.used_vocabs))

    def top_topics(self) -> Ints:
        """The largest topic of each training document that is not empty."""
        return np.array([np.argmax(doc.get_topic_dist()) for doc in self._model.docs])


class GibbsBaseline(NamedTuple):
    """The result of a long run of the sampler."""

    name: str  # for the table
    beta: Floats
    top_topics: Ints
    cpu_seconds: float  # of the original run, if the result comes from the cache


def sampler_name(n_sweeps: int) -> str:
    return f"tomotopy, {n_sweeps:,} sweeps"


def gibbs_baseline(experiment: Experiment) -> GibbsBaseline:
    """Run the sampler for the experiment's number of sweeps. That is slow, so it is cached."""
    n_sweeps = experiment.gibbs_sweeps
    file = experiment.cache_file(f"tomotopy-{tomotopy.__version__}", f"sweeps{n_sweeps}", ".npz")
    if not file.exists():
        sampler = GibbsSampler(experiment)
        seconds = cpu_seconds(lambda: sampler.sweep(n_sweeps))
        np.savez(file, sampler.beta().astype(np.float32), sampler.top_topics(), seconds)
    with np.load(file) as cached:
        beta, top_topics, seconds = cached.values()
    return GibbsBaseline(sampler_name(n_sweeps), beta, top_topics, float(seconds))
