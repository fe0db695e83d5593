"""Each library on a count matrix, on one thread, with its own priors.

Each function yields the CPU seconds so far and the topics, after each of `stops` passes. Our
time includes our random start, and the peers' leaves theirs out. Nobody's includes the export.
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

from benchmarks.gibbs import Sampler
from benchmarks.trial import BATCH_SIZE, KAPPA, TAU0, Trial, timed
from online_lda._arrays import Doubles, Floats
from online_lda._inference.e_step import LEARNING

OUR_SWEEPS = LEARNING.warm_up_sweeps + LEARNING.max_sweeps

Run = Iterator[tuple[float, Floats | Doubles]]


def ours(trial: Trial, stops: Sequence[int]) -> Run:
    lda = trial.learner()
    return _run(lambda: lda.partial_fit(trial.corpus.train), lambda: lda.model.beta, stops)


def scikit_learn(trial: Trial, stops: Sequence[int], **settings: Any) -> Run:
    counts, lda = trial.corpus.train.astype(np.float64), scikit_learn_model(trial, **settings)
    set_up = timed(lambda: scikit_learn_model(trial, **settings).partial_fit(counts[:1]))
    return _run(lambda: lda.partial_fit(counts), lambda: lda.components_, stops, set_up)


def scikit_learn_with_our_sweeps(trial: Trial, stops: Sequence[int]) -> Run:
    """Its E-step is held to the number of sweeps that ours makes, in place of up to 100."""
    return scikit_learn(trial, stops, max_doc_update_iter=OUR_SWEEPS)


def gensim(trial: Trial, stops: Sequence[int]) -> Run:
    bags = [list(bag) for bag in Sparse2Corpus(trial.corpus.train, documents_columns=False)]
    lda = gensim_model(trial, dict(enumerate(trial.corpus.words)))
    return _run(lambda: lda.update(bags), lda.get_topics, stops)


def tomotopy(trial: Trial, stops: Sequence[int]) -> Run:
    sampler = Sampler(trial.corpus, trial.n_topics, trial.seed)
    return _run(lambda: sampler.advance(1), sampler.beta, stops)


def vowpal_wabbit(trial: Trial, stops: Sequence[int]) -> Run:
    """It reads its own binary cache, in its own loop, so each stop is a run from the start."""
    counts, n_words = trial.corpus.train, len(trial.corpus.words)
    text, cache, model = (trial.folder / f"vw.{name}" for name in ("txt", "cache", "model"))
    rows = (map("{}:{}".format, row.indices, row.data) for row in counts if row.nnz)
    text.write_text("".join(f"| {' '.join(row)}\n" for row in rows))
    (empty := trial.folder / "vw.empty").touch()
    settings = {
        "bit_precision": n_words.bit_length(),
        "lda": trial.n_topics,
        "lda_D": counts.shape[0],
        "minibatch": BATCH_SIZE,
        "learning_rate": 1,
        "power_t": KAPPA,
        "initial_t": TAU0,
        "random_seed": trial.seed,
    }
    _vw_seconds(settings, lda=1, data=text, cache_file=cache)  # makes the cache
    set_up = _vw_seconds(settings, data=empty)
    for passes in stops:
        seconds = _vw_seconds(settings, cache_file=cache, passes=passes, readable_model=model)
        yield seconds - set_up, _vw_topics(model)[:, :n_words]


def scikit_learn_model(trial: Trial, **settings: Any) -> Any:
    return LatentDirichletAllocation(
        trial.n_topics,
        batch_size=BATCH_SIZE,
        learning_decay=KAPPA,
        learning_offset=TAU0,
        total_samples=trial.corpus.train.shape[0],
        random_state=trial.seed,
        **settings,
    )


def gensim_model(trial: Trial, words: Any) -> Any:
    return LdaModel(
        id2word=words,
        num_topics=trial.n_topics,
        chunksize=BATCH_SIZE,
        decay=KAPPA,
        offset=TAU0,
        eval_every=None,
        random_state=trial.seed,
    )


def _run(
    one_pass: Callable[[], object],
    beta: Callable[[], Floats | Doubles],
    stops: Sequence[int],
    set_up: float = 0.0,
) -> Run:
    seconds = -set_up
    for done, stop in pairwise([0, *stops]):
        seconds += sum(timed(one_pass) for _ in range(done, stop))
        yield seconds, beta()


def _vw_seconds(settings: dict[str, Any], **more: Any) -> float:
    """A workspace learns as it is made, and writes its model, untimed, when it is finished."""
    options = [f"--{name}={value}" for name, value in (settings | more).items()]
    arguments, made = ["--quiet", "--holdout_off", *options], []
    seconds = timed(lambda: made.append(vowpalwabbit.Workspace(arg_list=arguments)))
    made[0].finish()
    return seconds


def _vw_topics(model: Path) -> Doubles:
    """After the header, each line is a word's number and its weight in each topic."""
    table = model.read_text().partition("Checksum:")[2].splitlines()[1:]
    return np.loadtxt(table)[:, 1:].T
