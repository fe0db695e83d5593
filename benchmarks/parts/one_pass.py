"""The speed and perplexity of one pass of online LDA, with the same minibatches in each library."""

from collections.abc import Iterator

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.table import Measurement
from benchmarks.peers import libraries

_PEERS = {
    "scikit-learn": libraries.scikit_learn,
    libraries.SCIKIT_LEARN_WITH_OUR_SWEEPS: libraries.scikit_learn_with_our_sweeps,
    "gensim": libraries.gensim,
    "Vowpal Wabbit": libraries.vowpal_wabbit,
}


def speed_and_perplexity(experiment: Experiment) -> Iterator[Measurement]:
    corpus = experiment.corpus
    n_docs = corpus.train.shape[0]
    ((our_seconds, our_beta),) = libraries.online_lda(experiment, [1])
    ours = corpus.perplexity(our_beta)
    for name, train in _PEERS.items():
        ((seconds, beta),) = train(experiment, [1])
        measure = "Documents per CPU second in the first pass"
        yield Measurement(measure, n_docs / our_seconds, name, n_docs / seconds)
        yield Measurement("Perplexity after one pass", ours, name, corpus.perplexity(beta))
