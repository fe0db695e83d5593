"""Trains each library on the count matrix, on one thread and with its own priors.

Each library's function takes `passes`, an increasing list of numbers of passes. After each of them
it yields the CPU seconds used so far and the (K, V) topics. online-lda's time includes its random
initialisation, and the others' times do not. No time includes exporting the topics.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import vowpalwabbit
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks.harness.experiment import BATCH_SIZE, KAPPA, TAU0, Experiment
from benchmarks.harness.timing import cpu_seconds, cpu_seconds_and_result
from benchmarks.peers.gibbs_sampler import GibbsSampler
from online_lda._arrays import Doubles, Floats
from online_lda._inference.e_step import LEARNING

OUR_E_STEP_SWEEPS = LEARNING.warm_up_sweeps + LEARNING.max_sweeps

TimedTopics = tuple[float, Floats | Doubles]  # CPU seconds, and the topics learned in that time
Training = Iterator[TimedTopics]


def online_lda(experiment: Experiment, passes: Sequence[int]) -> Training:
    lda = experiment.new_lda()
    return _train(lambda: lda.partial_fit(experiment.corpus.train), lambda: lda.model.beta, passes)


def scikit_learn(experiment: Experiment, passes: Sequence[int], **settings: Any) -> Training:
    """scikit-learn initialises in its first pass, so the time to fit one document is subtracted."""
    counts = experiment.corpus.train.astype(np.float64)
    lda = scikit_learn_model(experiment, **settings)
    set_up = cpu_seconds(lambda: scikit_learn_model(experiment, **settings).partial_fit(counts[:1]))
    return _train(lambda: lda.partial_fit(counts), lambda: lda.components_, passes, set_up)


def scikit_learn_with_our_sweeps(experiment: Experiment, passes: Sequence[int]) -> Training:
    """scikit-learn, limited to as many E-step sweeps as online-lda makes instead of up to 100."""
    return scikit_learn(experiment, passes, max_doc_update_iter=OUR_E_STEP_SWEEPS)


def gensim(experiment: Experiment, passes: Sequence[int]) -> Training:
    bags = [list(bag) for bag in Sparse2Corpus(experiment.corpus.train, documents_columns=False)]
    lda = gensim_model(experiment, dict(enumerate(experiment.corpus.words)))
    return _train(lambda: lda.update(bags), lda.get_topics, passes)


def tomotopy(experiment: Experiment, passes: Sequence[int]) -> Training:
    """For tomotopy, a pass is one Gibbs sweep."""
    sampler = GibbsSampler(experiment)
    return _train(sampler.sweep, sampler.beta, passes)


def vowpal_wabbit(experiment: Experiment, passes: Sequence[int]) -> Training:
    """Vowpal Wabbit loops over its own binary cache, so each number of passes is a separate run."""
    counts, n_words = experiment.corpus.train, len(experiment.corpus.words)
    text, empty, cache, model = (
        experiment.scratch / f"vw.{suffix}" for suffix in ("txt", "empty", "cache", "model")
    )
    rows = (map("{}:{}".format, row.indices, row.data) for row in counts if row.nnz)
    text.write_text("".join(f"| {' '.join(row)}\n" for row in rows))
    empty.touch()
    settings = {
        "bit_precision": n_words.bit_length(),
        "lda": experiment.n_topics,
        "lda_D": counts.shape[0],
        "minibatch": BATCH_SIZE,
        "learning_rate": 1,
        "power_t": KAPPA,
        "initial_t": TAU0,
        "random_seed": experiment.seed,
    }
    _run_vowpal_wabbit(settings, lda=1, data=text, cache_file=cache)  # writes the cache
    set_up = _run_vowpal_wabbit(settings, data=empty)
    for n in passes:
        seconds = _run_vowpal_wabbit(settings, cache_file=cache, passes=n, readable_model=model)
        yield seconds - set_up, _read_vowpal_wabbit_topics(model)[:, :n_words]


def scikit_learn_model(experiment: Experiment, **settings: Any) -> Any:
    """An untrained scikit-learn model with online-lda's batch size and step-size schedule."""
    return LatentDirichletAllocation(
        experiment.n_topics,
        batch_size=BATCH_SIZE,
        learning_decay=KAPPA,
        learning_offset=TAU0,
        total_samples=experiment.corpus.train.shape[0],
        random_state=experiment.seed,
        **settings,
    )


def gensim_model(experiment: Experiment, id2word: Any) -> Any:
    """An untrained gensim model with online-lda's batch size and step-size schedule."""
    return LdaModel(
        id2word=id2word,
        num_topics=experiment.n_topics,
        chunksize=BATCH_SIZE,
        decay=KAPPA,
        offset=TAU0,
        eval_every=None,
        random_state=experiment.seed,
    )


def _train(
    one_pass: Callable[[], object],
    export_topics: Callable[[], Floats | Doubles],
    passes: Sequence[int],
    set_up_seconds: float = 0.0,
) -> Training:
    seconds = -set_up_seconds
    for done, wanted in pairwise([0, *passes]):
        seconds += sum(cpu_seconds(one_pass) for _ in range(done, wanted))
        yield seconds, export_topics()


def _run_vowpal_wabbit(settings: dict[str, Any], **overrides: Any) -> float:
    """Run Vowpal Wabbit, and return the CPU seconds that it took to learn."""
    options = [f"--{name}={value}" for name, value in (settings | overrides).items()]
    arguments = ["--quiet", "--holdout_off", *options]
    # The constructor does the learning. `finish` writes the model, and is not timed.
    seconds, workspace = cpu_seconds_and_result(lambda: vowpalwabbit.Workspace(arg_list=arguments))
    workspace.finish()
    return seconds


def _read_vowpal_wabbit_topics(model: Path) -> Doubles:
    # After the header, each line has a word's number and then its weight in each topic.
    lines = model.read_text().partition("Checksum:")[2].splitlines()[1:]
    return np.loadtxt(lines)[:, 1:].T
