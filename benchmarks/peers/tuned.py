"""The peers of the race, each with the settings that served it best on one thread.

docs/reference/performance.md lists them. After changing one, delete that peer's cached curves.
"""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from benchmarks.harness.curves import Training
from benchmarks.harness.experiment import Experiment
from benchmarks.peers import libraries
from benchmarks.peers.isolated import client
from benchmarks.peers.isolated.schedule import KAPPA, TAU0, batch_size

_FIRST_SWEEPS = 8  # a sampler's topics are still noise before that
_GENSIM_SWEEPS = 9  # of its E-step, in place of 50
_MOST_ALPHA_SUM = 5.0  # for tomotopy. Short texts get half their mean length


class Peer(NamedTuple):
    """A library, and how to train it."""

    name: str  # for the table and the chart
    package: str  # on PyPI
    train: Callable[[Experiment, Iterable[int]], Training]
    first_passes: int = 1

    @property
    def release(self) -> str:
        """The package and its version, which name its cached curves."""
        return f"{self.package}-{client.pinned_version(self.package) or version(self.package)}"


def _scikit_learn(experiment: Experiment, passes: Iterable[int]) -> Training:
    return libraries.scikit_learn(
        experiment,
        passes,
        np.float32,
        batch_size=batch_size(experiment.corpus.train),
        learning_offset=TAU0,
        learning_decay=KAPPA,
        max_doc_update_iter=libraries.OUR_E_STEP_SWEEPS,
    )


def _gensim(experiment: Experiment, passes: Iterable[int]) -> Training:
    return libraries.gensim(
        experiment,
        passes,
        chunksize=batch_size(experiment.corpus.train),
        offset=TAU0,
        decay=KAPPA,
        iterations=_GENSIM_SWEEPS,
    )


def _vowpal_wabbit(experiment: Experiment, passes: Iterable[int]) -> Training:
    minibatch = batch_size(experiment.corpus.train)
    return libraries.vowpal_wabbit(
        experiment,
        passes,
        minibatch=minibatch,
        example_queue_limit=max(2 * minibatch, 256),  # it crashes if a minibatch does not fit
        initial_t=TAU0,
        power_t=KAPPA,
    )


def _tomotopy(experiment: Experiment, passes: Iterable[int]) -> Training:
    """Alpha is fixed. Learning it, as by default, takes four fifths of the time on short texts."""
    counts = experiment.corpus.train
    alpha_sum = min(_MOST_ALPHA_SUM, counts.sum() / counts.shape[0] / 2)
    return libraries.tomotopy(experiment, passes, alpha_sum / experiment.n_topics)


PEERS = {
    "tomotopy": Peer("tomotopy", "tomotopy", _tomotopy, _FIRST_SWEEPS),
    "rustmallet": Peer(
        "RustMallet", "pyrmallet", partial(client.train, "train_rustmallet.py"), _FIRST_SWEEPS
    ),
    "bigartm": Peer("BigARTM", "bigartm10", partial(client.train, "train_bigartm.py")),
    "scikit-learn": Peer(libraries.SCIKIT_LEARN_WITH_OUR_SWEEPS, "scikit-learn", _scikit_learn),
    "gensim": Peer("gensim", "gensim", _gensim),
    "vowpalwabbit": Peer("Vowpal Wabbit", "vowpalwabbit", _vowpal_wabbit),
}
