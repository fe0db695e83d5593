"""The batch algorithms and the scikit-learn estimator, compared with tomotopy and scikit-learn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from sklearn import decomposition

from benchmarks.harness.corpus import Corpus
from benchmarks.harness.curves import TimedTopics
from benchmarks.harness.experiment import Experiment
from benchmarks.harness.table import Measurement
from benchmarks.harness.timing import cpu_seconds, cpu_seconds_and_result
from benchmarks.peers import libraries
from benchmarks.peers.gibbs_sampler import sampler_name
from online_lda import fit_batch
from online_lda._batch.plan import BATCH_ALGORITHMS
from online_lda.sklearn import LatentDirichletAllocation

_GIBBS_SWEEPS = 200


def all_algorithms(experiment: Experiment) -> Iterator[Measurement]:
    """Fit the count matrix with each algorithm of `fit_batch`, with default settings."""
    return _compare_with_tomotopy(experiment, BATCH_ALGORITHMS)


def algorithms_for_many_topics(experiment: Experiment) -> Iterator[Measurement]:
    """Fit the count matrix with only the algorithms that can handle a large K."""
    return _compare_with_tomotopy(experiment, ("online", "gibbs"))


def scikit_learn_estimator(experiment: Experiment) -> Iterator[Measurement]:
    """Run the same code with online-lda's `LatentDirichletAllocation` and with scikit-learn's."""

    def fit(estimator_class: Any) -> TimedTopics:
        lda = estimator_class(experiment.n_topics, random_state=experiment.seed)
        return cpu_seconds(lambda: lda.fit(experiment.corpus.train)), lda.components_

    ours = fit(LatentDirichletAllocation)
    theirs = fit(decomposition.LatentDirichletAllocation)
    name, baseline = "The `online_lda.sklearn` estimator", "scikit-learn's estimator"
    return _compare(experiment.corpus, name, ours, baseline, theirs)


def _compare_with_tomotopy(
    experiment: Experiment, algorithms: tuple[str, ...]
) -> Iterator[Measurement]:
    corpus, baseline = experiment.corpus, sampler_name(_GIBBS_SWEEPS)
    (theirs,) = libraries.tomotopy(experiment, [_GIBBS_SWEEPS])
    fit = partial(fit_batch, corpus.train, experiment.n_topics, seed=experiment.seed)
    for algorithm in algorithms:
        seconds, model = cpu_seconds_and_result(partial(fit, algorithm=algorithm))
        name = f"`fit_batch` with `{algorithm}`"
        yield from _compare(corpus, name, (seconds, model.beta), baseline, theirs)


def _compare(
    corpus: Corpus, name: str, ours: TimedTopics, baseline: str, theirs: TimedTopics
) -> Iterator[Measurement]:
    our_seconds, our_beta = ours
    their_seconds, their_beta = theirs
    yield Measurement(f"{name}: CPU seconds", our_seconds, baseline, their_seconds)
    our, their = (
        corpus.quality(beta / beta.sum(axis=1, keepdims=True)) for beta in (our_beta, their_beta)
    )
    yield Measurement(f"{name}: perplexity", our.perplexity, baseline, their.perplexity)
    yield Measurement(f"{name}: NPMI", our.npmi, baseline, their.npmi)
