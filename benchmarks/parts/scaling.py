"""How the time to learn and to score depends on the threads and the size of the vocabulary."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from statistics import median

import numpy as np
import scipy.sparse as sp
from gensim.corpora import Dictionary
from gensim.matutils import Sparse2Corpus
from gensim.utils import simple_preprocess

from benchmarks.harness.corpus import write_texts
from benchmarks.harness.experiment import BATCH_SIZE, Experiment
from benchmarks.harness.long_stream import long_stream
from benchmarks.harness.runner import print_progress
from benchmarks.harness.table import Measurement
from benchmarks.harness.threads import compare_threads, stream_length
from benchmarks.harness.timing import cpu_seconds, interleaved_medians
from benchmarks.peers.libraries import gensim_model

_VOCABULARY_COPIES = 10
_WORDS_PER_SCORED_TEXT = 100
_SCORED_TEXTS = 500


def two_threads(experiment: Experiment) -> Iterator[Measurement]:
    """Compare two threads with one, and with two independent processes, on a long file."""
    texts = experiment.corpus.texts
    n_texts = stream_length(texts)
    stream = islice(long_stream(texts, experiment.seed), n_texts)
    long = write_texts(experiment.scratch / "long.jsonl", stream)
    short = write_texts(experiment.scratch / "one.jsonl", texts[:1])
    yield from compare_threads(experiment, "a file", n_texts, long, short)


def larger_vocabulary(experiment: Experiment) -> Iterator[Measurement]:
    """Time a step with ten copies of the vocabulary.

    Successive minibatches use successive copies, so that the whole model is in use.
    """
    counts = experiment.corpus.train
    copy_of_document = np.arange(counts.shape[0]) // BATCH_SIZE % _VOCABULARY_COPIES
    wide_counts = _widen(counts, np.repeat(copy_of_document, np.diff(counts.indptr)))
    wide_lda = experiment.new_lda().partial_fit(wide_counts)
    lda = experiment.new_lda().partial_fit(counts)
    seconds = interleaved_medians(
        lambda: cpu_seconds(lambda: wide_lda.partial_fit(wide_counts)),
        lambda: cpu_seconds(lambda: lda.partial_fit(counts)),
    )
    n_steps = counts.shape[0] / BATCH_SIZE
    wide, narrow = seconds * 1000 / n_steps
    measure = "CPU ms a step, with ten times the vocabulary"
    yield Measurement(measure, wide, "the corpus's own vocabulary", narrow)


def transform_latency(experiment: Experiment) -> Iterator[Measurement]:
    """Time the scoring of one text at a time, compared with gensim.

    Every model has made one pass. The extra words of the larger vocabulary never occur.
    """
    corpus, length = experiment.corpus, _WORDS_PER_SCORED_TEXT
    long_enough = [words for words in map(str.split, corpus.texts) if len(words) >= length]
    texts = [" ".join(words[:length]) for words in long_enough[:_SCORED_TEXTS]]
    if not texts:
        print_progress(f"Skipped, because no text has {length} words.")
        return

    dictionary = Dictionary()
    dictionary.token2id = {word: i for i, word in enumerate(corpus.words)}
    peer = gensim_model(experiment, dictionary)
    peer.update(list(Sparse2Corpus(corpus.train, documents_columns=False)))

    def gensim_transform(text: str) -> object:
        return peer.inference([dictionary.doc2bow(simple_preprocess(text))])

    wide_counts = _widen(corpus.train)
    wide_words = [word + "_" * copy for word in corpus.words for copy in range(_VOCABULARY_COPIES)]
    model = experiment.new_lda().fit(corpus.train, words=corpus.words).model
    wide_model = experiment.new_lda().fit(wide_counts, words=wide_words).model
    measure = f"Median CPU µs to transform a text of {length} words"
    for name, each, baseline in [
        (measure, model, "gensim"),
        (f"{measure}, with ten times the vocabulary", wide_model, "gensim, original vocabulary"),
    ]:
        ours = median(cpu_seconds(partial(each.transform, [text])) for text in texts)
        theirs = median(cpu_seconds(partial(gensim_transform, text)) for text in texts)
        yield Measurement(name, 1e6 * ours, baseline, 1e6 * theirs)


def _widen(counts: sp.csr_matrix, copy: np.ndarray | int = 0) -> sp.csr_matrix:
    """Give each word ten columns. `copy` says which of the ten each stored count goes into."""
    shape = counts.shape[0], _VOCABULARY_COPIES * counts.shape[1]
    columns = _VOCABULARY_COPIES * counts.indices + copy
    return sp.csr_matrix((counts.data, columns, counts.indptr), shape)
