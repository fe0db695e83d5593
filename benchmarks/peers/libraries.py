"""Trains each library on the count matrix, on one thread and with its own priors.

Each library's function takes `passes`, increasing numbers of passes, one at a time. After each
it yields the CPU seconds used so far and the (K, V) topics. online-lda's time includes its random
initialisation, and the others' times do not. No time includes exporting the topics.
The online libraries get online-lda's batch size and step sizes, unless `settings` name others.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import vowpalwabbit
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from sklearn.decomposition import LatentDirichletAllocation

from benchmarks.harness.curves import Training
from benchmarks.harness.experiment import BATCH_SIZE, KAPPA, TAU0, Experiment
from benchmarks.harness.timing import cpu_seconds, cpu_seconds_and_result
from benchmarks.peers.gibbs_sampler import GibbsSampler
from online_lda._arrays import Doubles, Floats
from online_lda._inference.e_step import LEARNING

OUR_E_STEP_SWEEPS = LEARNING.warm_up_sweeps + LEARNING.max_sweeps
SCIKIT_LEARN_WITH_OUR_SWEEPS = f"scikit-learn, {OUR_E_STEP_SWEEPS} E-step sweeps"


def online_lda(experiment: Experiment, passes: Iterable[int]) -> Training:
    lda = experiment.new_lda()
    return _train(lambda: lda.partial_fit(experiment.corpus.train), lambda: lda.model.beta, passes)


def scikit_learn(
    experiment: Experiment, passes: Iterable[int], dtype: type = np.float64, **settings: Any
) -> Training:
    """scikit-learn initialises in its first pass, so the time to fit one document is subtracted."""
    counts = experiment.corpus.train.astype(dtype)
    lda = scikit_learn_model(experiment, **settings)
    set_up = cpu_seconds(lambda: scikit_learn_model(experiment, **settings).partial_fit(counts[:1]))
    return _train(lambda: lda.partial_fit(counts), lambda: lda.components_, passes, set_up)


def scikit_learn_with_our_sweeps(experiment: Experiment, passes: Iterable[int]) -> Training:
    """scikit-learn, limited to as many E-step sweeps as online-lda makes instead of up to 100."""
    return scikit_learn(experiment, passes, max_doc_update_iter=OUR_E_STEP_SWEEPS)


def gensim(experiment: Experiment, passes: Iterable[int], **settings: Any) -> Training:
    bags = [list(bag) for bag in Sparse2Corpus(experiment.corpus.train, documents_columns=False)]
    lda = gensim_model(experiment, dict(enumerate(experiment.corpus.words)), **settings)

    def one_pass() -> None:
        lda.state.numdocs = 0  # or it would take each pass for new documents of a growing corpus
        lda.update(bags)

    return _train(one_pass, lda.get_topics, passes)


def tomotopy(
    experiment: Experiment, passes: Iterable[int], fixed_alpha: float | None = None
) -> Training:
    """For tomotopy, a pass is one Gibbs sweep."""
    sampler = GibbsSampler(experiment, fixed_alpha)
    seconds = 0.0
    for done, wanted in pairwise(chain([0], passes)):  # in one call, since each has an overhead
        seconds += cpu_seconds(partial(sampler.sweep, wanted - done))
        yield seconds, sampler.beta()


def vowpal_wabbit(experiment: Experiment, passes: Iterable[int], **settings: Any) -> Training:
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
    } | settings
    _run_vowpal_wabbit(settings, lda=1, data=text, cache_file=cache)  # writes the cache
    set_up = _run_vowpal_wabbit(settings, data=empty)
    for n in passes:
        seconds = _run_vowpal_wabbit(settings, cache_file=cache, passes=n, readable_model=model)
        yield seconds - set_up, _read_vowpal_wabbit_topics(model)[:, :n_words]


def scikit_learn_model(experiment: Experiment, **settings: Any) -> Any:
    """An untrained scikit-learn model with online-lda's batch size and step-size schedule."""
    schedule = {"batch_size": BATCH_SIZE, "learning_decay": KAPPA, "learning_offset": TAU0}
    return LatentDirichletAllocation(
        experiment.n_topics,
        total_samples=experiment.corpus.train.shape[0],
        random_state=experiment.seed,
        **schedule | settings,
    )


def gensim_model(experiment: Experiment, id2word: Any, **settings: Any) -> Any:
    """An untrained gensim model with online-lda's batch size and step-size schedule."""
    schedule = {"chunksize": BATCH_SIZE, "decay": KAPPA, "offset": TAU0}
    return LdaModel(
        id2word=id2word,
        num_topics=experiment.n_topics,
        eval_every=None,
        random_state=experiment.seed,
        **schedule | settings,
    )


def _train(
    one_pass: Callable[[], object],
    export_topics: Callable[[], Floats | Doubles],
    passes: Iterable[int],
    set_up_seconds: float = 0.0,
) -> Training:
    seconds = -set_up_seconds
    for done, wanted in pairwise(chain([0], passes)):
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
