"""Topics for a fixed archive, as a program asks for them."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack

from online_lda._batch.batch_fit import BatchFit, FitPass
from online_lda._batch.plan import FitPlan
from online_lda._corpus.archive import Archive
from online_lda._corpus.batches import Batch
from online_lda._corpus.counts import Counts
from online_lda._corpus.matrix import Documents, Matrix, is_matrix
from online_lda._input.iterables import warn_of_rejected
from online_lda._input.progress import DocumentCounts
from online_lda._learning.learner import Learner
from online_lda._model.topic_model import TopicModel
from online_lda._quality.diagnosis import diagnose_archive, warn_of_faults
from online_lda._settings import DEFAULTS, check_number
from online_lda._snapshots.stores import open_store
from online_lda._text.stop_words import StopWords


def fit_batch(
    docs: Documents,
    n_topics: int = DEFAULTS["n_topics"],
    *,
    algorithm: str | None = None,
    passes: int | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    alpha: float | Sequence[float] | str | None = None,
    eta: float | str | None = None,
    max_words: int = DEFAULTS["max_words"],
    stop_words: StopWords = DEFAULTS["stop_words"],
    seed: int = DEFAULTS["seed"],
    threads: int = 1,
    words: Iterable[str] | None = None,
    progress: Callable[[FitPass], object] | None = None,
    save_to: str | os.PathLike[str] | None = None,
) -> TopicModel:
    """The topics of `docs`, which are read once and held in memory. See docs/algorithms.md.

    `algorithm` is "online", "em", "vb", "cvb0" or "gibbs". `progress` is called after each pass.
    `save_to` is a model folder, from which `OnlineLDA.resume` and the commands can go on.
    """
    arguments = locals()
    names = [
        "n_topics",
        "algorithm",
        "passes",
        "burn_in",
        "thin",
        "alpha",
        "eta",
        "max_words",
        "stop_words",
        "seed",
    ]
    plan = FitPlan.create({name: arguments[name] for name in names})
    learner = Learner.create(plan.settings)
    learner.threads = check_number("threads", threads)
    with ExitStack() as stack:
        writer = None if save_to is None else stack.enter_context(open_store(save_to).writing())
        documents, rejected = _read(docs, words, learner)
        warn_of_rejected(rejected, stacklevel=2)
        fit = BatchFit.of_documents(learner, documents, plan)
        for done in fit.passes():
            if progress:
                progress(done)
        fit.finish()
        warn_of_faults(diagnose_archive(learner, fit.corpus), stacklevel=2)
        return writer.publish(learner).model if writer else learner.model()


def _read(
    docs: Documents, words: Iterable[str] | None, learner: Learner
) -> tuple[Batch | Counts, dict[int, str]]:
    """Returns all the documents, and the reason for each rejected one.

    The columns of a matrix become the learner's vocabulary.
    """
    documents: Batch | Counts
    if is_matrix(docs, words):
        matrix = Matrix.of(docs)
        learner.fix_vocabulary(matrix.names(words))
        documents, rejected, n_empty = matrix.whole(), matrix.rejected, matrix.n_empty
        n_learned = documents.n_docs
    else:
        archive, rejected = Archive(), {}
        n_empty = archive.read(docs, learner.settings.stop_words, rejected)
        documents, n_learned = archive.take(), archive.n_docs
    learner.progress.documents = DocumentCounts(n_learned, n_empty, len(rejected))
    return documents, rejected
