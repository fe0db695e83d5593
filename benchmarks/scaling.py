"""How the cost follows the threads and the vocabulary."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np
import scipy.sparse as sp
from gensim.corpora import Dictionary
from gensim.matutils import Sparse2Corpus
from gensim.utils import simple_preprocess

from benchmarks import command
from benchmarks.learners import gensim_model
from benchmarks.trial import BATCH_SIZE, Figure, Trial, timed

_TIMES, _PASSES, _TURNS = 10, 3, 5
_TEXT_WORDS, _N_TEXTS = 100, 500


def threads(trial: Trial) -> Iterator[Figure]:
    """The runs take turns, so that a slow spell of the machine falls on both."""
    texts, learners = trial.corpus.texts, (trial.learner(2), trial.learner(1))
    turns = [
        [timed(partial(lda.fit, texts, _PASSES), time.perf_counter) for lda in learners]
        for _ in range(_TURNS)
    ]
    if not np.array_equal(*(lda.model.beta for lda in learners)):
        raise SystemExit("two threads learned another model than one thread")
    two, one = _PASSES * len(texts) / np.median(turns, axis=0)
    yield Figure("Texts a second on two threads, to the same model", two, "one thread", one)

    short = command.write_records(trial.folder / "short.jsonl", texts[:1])
    whole = command.write_records(trial.folder / "whole.jsonl", texts)
    runs = [(whole, "--passes", _PASSES, "--threads", n) for n in (2, 1)] + [(short,)]
    turns = [[command.train(trial, *run).seconds for run in runs] for _ in range(_TURNS)]
    *seconds, start_up = np.median(turns, axis=0)
    two, one = _PASSES * len(texts) / (seconds - start_up)
    yield Figure("Texts a second on two threads, in `online-lda train`", two, "one thread", one)


def vocabulary(trial: Trial) -> Iterator[Figure]:
    """The batches take turns among ten copies of the words, so that all of the model is in use."""
    counts, n_steps = trial.corpus.train, trial.corpus.train.shape[0] / BATCH_SIZE
    copy = np.repeat(np.arange(counts.shape[0]) // BATCH_SIZE % _TIMES, np.diff(counts.indptr))
    matrices = _widened(counts, copy), counts
    learners = [trial.learner().partial_fit(matrix) for matrix in matrices]
    turns = [
        [timed(partial(lda.partial_fit, m)) for lda, m in zip(learners, matrices, strict=True)]
        for _ in range(_TURNS)
    ]
    wide, narrow = np.median(turns, axis=0) * 1000 / n_steps
    yield Figure("Milliseconds a step with ten times the words", wide, "the corpus's own", narrow)


def transform(trial: Trial) -> Iterator[Figure]:
    """One text at a time. Both models have made one pass, and the extra words never occur."""
    corpus = trial.corpus
    long_enough = [words for words in map(str.split, corpus.texts) if len(words) >= _TEXT_WORDS]
    texts = [" ".join(words[:_TEXT_WORDS]) for words in long_enough[:_N_TEXTS]]
    if not texts:
        return

    dictionary = Dictionary()
    dictionary.token2id = {word: i for i, word in enumerate(corpus.words)}
    peer = gensim_model(trial, dictionary)
    peer.update(list(Sparse2Corpus(corpus.train, documents_columns=False)))

    def tokenise_and_infer(text: str) -> object:
        return peer.inference([dictionary.doc2bow(simple_preprocess(text))])

    wide = _widened(corpus.train)
    words = [word + "_" * copy for word in corpus.words for copy in range(_TIMES)]
    models = {
        "": trial.learner().fit(corpus.train, words=corpus.words).model,
        ", with ten times the words": trial.learner().fit(wide, words=words).model,
    }
    for case, model in models.items():
        ours = median(timed(partial(model.transform, [text])) for text in texts)
        other = median(timed(partial(tokenise_and_infer, text)) for text in texts)
        measure = f"Microseconds to transform a text of {_TEXT_WORDS} words{case}"
        yield Figure(measure, 1e6 * ours, "gensim", 1e6 * other)


def _widened(counts: sp.csr_matrix, copy: np.ndarray | int = 0) -> sp.csr_matrix:
    """With ten columns for each, of which `copy` says for each entry which one it takes."""
    shape = counts.shape[0], _TIMES * counts.shape[1]
    return sp.csr_matrix((counts.data, _TIMES * counts.indices + copy, counts.indptr), shape)
