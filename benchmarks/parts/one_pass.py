"""The speed and perplexity of one pass of online LDA, with the same minibatches in each library."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from benchmarks.harness.curves import Training
from benchmarks.harness.experiment import Experiment
from benchmarks.harness.table import Measurement
from benchmarks.harness.timing import interleaved_medians
from benchmarks.peers import libraries

_REPEATS = 3  # the other libraries take up to half a minute for a pass
_PEERS = {
    "scikit-learn": libraries.scikit_learn,
    libraries.SCIKIT_LEARN_WITH_OUR_SWEEPS: libraries.scikit_learn_with_our_sweeps,
    "gensim": libraries.gensim,
    "Vowpal Wabbit": libraries.vowpal_wabbit,
}


def speed_and_perplexity(experiment: Experiment) -> Iterator[Measurement]:
    corpus = experiment.corpus

    def one_pass(train: Callable[[Experiment, Iterable[int]], Training]) -> tuple[float, float]:
        ((seconds, beta),) = train(experiment, [1])
        return corpus.train.shape[0] / seconds, corpus.perplexity(beta)

    runs = (partial(one_pass, train) for train in (libraries.online_lda, *_PEERS.values()))
    (our_speed, our_perplexity), *peers = interleaved_medians(*runs, repeats=_REPEATS)
    for name, (speed, perplexity) in zip(_PEERS, peers, strict=True):
        yield Measurement("Documents per CPU second in the first pass", our_speed, name, speed)
        yield Measurement("Perplexity after one pass", our_perplexity, name, perplexity)
