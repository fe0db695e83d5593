"""The learner as a program uses it: documents in, a model out."""

import os
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, Self

import numpy as np

from online_lda._api.interrupts import uninterrupted
from online_lda._corpus.batches import Batch, Batcher
from online_lda._corpus.counts import Counts
from online_lda._corpus.matrix import Documents, Matrix, column_names, is_matrix
from online_lda._errors import InputError, NotReadyError
from online_lda._input.documents import Document
from online_lda._input.iterables import valid_documents, warn_of_rejected
from online_lda._kernels.threads import BackgroundJobs
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import StreamBatch
from online_lda._learning.refinement import (
    Refinement,
)
from online_lda._learning.step import step
from online_lda._model.topic_model import TopicModel
from online_lda._quality.birth_log import log_births
from online_lda._quality.diagnosis import SortedInputCheck, diagnose_stream, warn_of_faults
from online_lda._settings import DEFAULTS, Settings, check_number
from online_lda._snapshots.stores import open_store
from online_lda._text.stop_words import StopWords
from online_lda._text.words import Words

_AnyBatch = Batch | Counts  # over its own words, or by slot


class OnlineLDA:
    """Latent Dirichlet allocation, learned from a stream. docs/python.md explains each setting.

    `docs` is an iterable of strings, token lists or {word: count} mappings, or a SciPy sparse
    matrix of counts. A model that starts from a matrix keeps exactly its columns, which `words`
    names. A bad document is left out with a warning, and the others are learned.
    """

    _model: TopicModel | None  # kept until the next step
    _steps: BackgroundJobs | None = None  # while it learns

    def __init__(
        self,
        n_topics: int = DEFAULTS["n_topics"],
        *,
        algorithm: str = DEFAULTS["algorithm"],
        alpha: float | Sequence[float] | str | None = DEFAULTS["alpha"],
        eta: float | str = DEFAULTS["eta"],
        batch_size: int = DEFAULTS["batch_size"],
        kappa: float = DEFAULTS["kappa"],
        tau0: float = DEFAULTS["tau0"],
        half_life_docs: float | None = DEFAULTS["half_life_docs"],
        total_documents: int | None = DEFAULTS["total_documents"],
        max_words: int = DEFAULTS["max_words"],
        stop_words: StopWords = DEFAULTS["stop_words"],
        seed: int = DEFAULTS["seed"],
        threads: int = 1,
        memory_docs: int = DEFAULTS["memory_docs"],
    ) -> None:
        arguments = locals()
        self._adopt(Learner.create(Settings.create({n: arguments[n] for n in DEFAULTS})), threads)

    @classmethod
    def resume(cls, path: str | os.PathLike[str], *, threads: int = 1) -> Self:
        """Go on from a model folder or a snapshot file, with its saved settings."""
        lda, store = cls.__new__(cls), open_store(path)
        lda._adopt(store.resume(store.read_newest()), threads)
        return lda

    def __repr__(self) -> str:
        learner = self._learner
        return (
            f"<OnlineLDA: {learner.settings.n_topics} topics, {learner.vocabulary.n_active:,} "
            f"words, {learner.progress.documents.learned:,} documents learned>"
        )

    @property
    def model(self) -> TopicModel:
        """The topics as they are now. Later learning does not change the result."""
        self._finish_steps()
        if not self._learner.is_ready:
            raise NotReadyError("the model is not ready: it has not seen a document with words.")
        if self._model is None:
            self._model = self._learner.model()
        return self._model

    def partial_fit(self, docs: Documents, *, words: Iterable[str] | None = None) -> Self:
        """Learn from any number of documents. What is left after whole batches is a short step."""
        self._learn(*self._prepared(docs, words), passes=1)
        return self

    def fit(self, docs: Documents, passes: int = 1, *, words: Iterable[str] | None = None) -> Self:
        """Forget what was learned, and learn from `docs`, in their order, `passes` times."""
        passes = check_number("passes", passes)
        if passes > 1 and isinstance(docs, Iterator):
            raise InputError("docs can be read only once, and passes is above 1. Pass a list.")
        prepared = self._prepared(docs, words)
        self._adopt(Learner.create(self._learner.settings), self._learner.threads)
        self._learn(*prepared, passes=passes)
        faults = {**diagnose_stream(self._learner), **self._order_check.diagnose("fit_batch")}
        warn_of_faults(faults, stacklevel=2)
        return self

    def refine(self) -> Self:
        """Improve the topics by passes over the remembered documents, until that no longer helps.

        It does nothing if no document has come since the last time. Ctrl-C leaves the topics whole.
        """
        self._finish_steps()
        learner = self._learner
        if not Refinement.has_new_documents(learner):
            return self
        if obstacle := Refinement.obstacle(learner, "memory_docs"):
            warnings.warn(obstacle, RuntimeWarning, stacklevel=2)
            return self
        refinement, self._model = Refinement(learner), None
        while not refinement.is_over:
            with uninterrupted():
                log_births(refinement.advance(), learner)
        warn_of_faults(diagnose_stream(learner), stacklevel=2)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Publish a snapshot in a model folder, which is made if need be."""
        self._finish_steps()
        with open_store(path).writing() as writer:
            writer.publish(self._learner)

    def _finish_steps(self) -> None:
        """A generator of documents may read or save the model while steps are under way."""
        if self._steps:
            self._steps.wait()

    def _adopt(self, learner: Learner, threads: int) -> None:
        learner.threads = check_number("threads", threads)
        self._learner, self._order_check = learner, SortedInputCheck(learner)
        self._batcher = Batcher(learner.settings.stop_words)
        self._model = None

    def _prepared(self, docs: Documents, words: Iterable[str] | None) -> tuple[Any, Any]:
        """Checked before anything is learned or forgotten."""
        if not is_matrix(docs, words):
            return docs, None
        matrix, known = Matrix.of(docs), self._learner.vocabulary.words
        if words is None:
            return matrix, None
        if isinstance(words, list | tuple | np.ndarray) and list(words) == known:
            matrix.require_columns(len(known))
            return matrix, list(known)  # checking them again would cost as much as a batch
        return matrix, column_names(words, matrix.n_columns)

    def _learn(self, docs: Any, words: list[str] | None, passes: int) -> None:
        rejected: dict[int, str] = {}
        overlap = self._steps = BackgroundJobs(self._learner.threads)
        try:
            for number in range(passes):
                overlap.wait()
                self._learner.is_later_pass = number > 0
                if isinstance(docs, Matrix):
                    rejected, batches = docs.rejected, self._matrix_batches(docs, words)
                else:
                    batches = self._document_batches(docs, rejected)
                for batch in batches:
                    overlap.start(partial(self._step, batch))
        finally:
            self._steps = None
            with uninterrupted():
                overlap.wait()
                self._learner.is_later_pass = False
        warn_of_rejected(rejected, stacklevel=3)

    @uninterrupted()
    def _step(self, batch: _AnyBatch) -> None:
        learner, self._model = self._learner, None
        arrived = StreamBatch(batch)
        log_births(step(learner, arrived, time.time()).births, learner)
        self._order_check.update()
        learner.progress.documents.learned += arrived.counts.n_docs

    def _document_batches(
        self, docs: Iterable[Document], rejected: dict[int, str]
    ) -> Iterator[_AnyBatch]:
        batcher, size = self._batcher, self._learner.settings.batch_size
        batcher.clear()  # an interrupted call may have left documents behind
        rejected.clear()  # of the pass before
        documents = valid_documents(docs, rejected)
        while part := list(islice(documents, size - batcher.n_docs)):
            with uninterrupted():
                self._learner.progress.documents.empty += len(part) - batcher.add(part)
                batch = batcher.take() if batcher.n_docs == size else None
            if batch:
                yield batch
        if batcher.n_docs:
            yield batcher.take()
        self._learner.progress.documents.rejected += len(rejected)

    def _matrix_batches(self, matrix: Matrix, words: list[str] | None) -> Iterator[_AnyBatch]:
        if not self._learner.vocabulary.words:
            with uninterrupted():
                self._learner.fix_vocabulary(words or list(map(str, range(matrix.n_columns))))
        learner, tally = self._learner, self._learner.progress.documents
        batches = matrix.rows(learner.settings.batch_size, skip_empty=True)
        if words is None and not learner.vocabulary.fixed:
            raise InputError("the model has its own vocabulary. Pass words= to name the columns.")
        if words is None or (learner.vocabulary.fixed and words == learner.vocabulary.words):
            matrix.require_columns(len(learner.vocabulary.words))
            yield from batches
        else:
            names = Words.of(words)
            for columns, counts in map(Counts.compacted, batches):
                yield Batch(names[columns], counts, from_text=False)
        tally.rejected += len(matrix.rejected)
        tally.empty += matrix.n_empty
