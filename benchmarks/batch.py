"""The algorithms for an archive, beside Gibbs sampling and scikit-learn."""

from collections.abc import Iterator
from typing import Any

from sklearn import decomposition

from benchmarks import learners
from benchmarks.trial import Figure, Trial, timed
from online_lda import fit_batch
from online_lda._batch.plan import BATCH_ALGORITHMS
from online_lda.sklearn import LatentDirichletAllocation

_SWEEPS = 200


def algorithms(trial: Trial) -> Iterator[Figure]:
    """Each with its default settings, from the matrix to the model."""
    yield from _beside_tomotopy(trial, BATCH_ALGORITHMS)


def sampler(trial: Trial) -> Iterator[Figure]:
    """Those of them that can hold many topics."""
    yield from _beside_tomotopy(trial, ("online", "gibbs"))


def drop_in(trial: Trial) -> Iterator[Figure]:
    """The same lines of code with each of the two imports."""
    runs = []
    for kind in LatentDirichletAllocation, decomposition.LatentDirichletAllocation:
        lda = kind(trial.n_topics, random_state=trial.seed)
        runs.append((timed(lambda lda=lda: lda.fit(trial.corpus.train)), lda.components_))
    yield from _compared(trial, "LatentDirichletAllocation", "scikit-learn's", *runs)


def _beside_tomotopy(trial: Trial, names: tuple[str, ...]) -> Iterator[Figure]:
    (theirs,) = learners.tomotopy(trial, [_SWEEPS])
    for name in names:
        yield from _compared(
            trial, name, f"tomotopy, {_SWEEPS} sweeps", _fitted(trial, name), theirs
        )


def _fitted(trial: Trial, algorithm: str) -> tuple[float, Any]:
    models, options = [], {"algorithm": algorithm, "seed": trial.seed}
    seconds = timed(lambda: models.append(fit_batch(trial.corpus.train, trial.n_topics, **options)))
    return seconds, models[0].beta


def _compared(
    trial: Trial, name: str, against: str, ours: tuple[float, Any], theirs: tuple[float, Any]
) -> Iterator[Figure]:
    yield Figure(f"{name}: CPU seconds", ours[0], against, theirs[0])
    our, their = (trial.corpus.score(b / b.sum(axis=1, keepdims=True)) for _, b in (ours, theirs))
    yield Figure(f"{name}: perplexity", our.perplexity, against, their.perplexity)
    yield Figure(f"{name}: NPMI", our.npmi, against, their.npmi)
