"""Topics for a fixed archive, as a program asks for them."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack

from online_lda._archive import Archive
from online_lda._diagnosis import warn_of_faults
from online_lda._documents import warn_of
from online_lda._fitting import Fitting, Pass
from online_lda._inference.counts import Counts
from online_lda._learner import Learner
from online_lda._matrix import Documents, Matrix, column_names, is_matrix
from online_lda._model import TopicModel
from online_lda._progress import DocumentCounts
from online_lda._recipe import Recipe
from online_lda._settings import DEFAULTS, checked
from online_lda._snapshots import store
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
    progress: Callable[[Pass], object] | None = None,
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
    recipe = Recipe.create({name: arguments[name] for name in names})
    learner = Learner.create(recipe.settings)
    learner.threads = checked("threads", threads)
    with ExitStack() as stack:
        folder = None if save_to is None else stack.enter_context(store.writing(save_to))
        by_slot, rejected = _read(docs, words, learner)
        warn_of(rejected, stacklevel=2)
        fitting = Fitting(learner, by_slot, recipe)
        for done in fitting.passes():
            if progress:
                progress(done)
        fitting.finish()
        warn_of_faults(fitting.faults(), stacklevel=2)
        return folder.publish(learner).model if folder else learner.model()


def _read(
    docs: Documents, words: Iterable[str] | None, learner: Learner
) -> tuple[Counts, dict[int, str]]:
    """Gives the learner its vocabulary. Also returns the reason for each rejected document."""
    if is_matrix(docs, words):
        matrix = Matrix.of(docs)
        names = map(str, range(matrix.n_columns)) if words is None else words
        learner.fix_vocabulary(column_names(names, matrix.n_columns))
        arrival, rejected, n_empty = learner.encode(matrix.whole()), matrix.rejected, matrix.n_empty
    else:
        archive, rejected = Archive(), {}
        n_empty = archive.read(docs, learner.settings.stop_words, rejected)
        arrival = learner.encode(archive.take())
    n_learned = arrival.known.n_docs + arrival.repeats.n_docs
    learner.progress.documents = DocumentCounts(n_learned, n_empty, len(rejected))
    return arrival.known, rejected
