"""The step size."""

import numpy as np

from online_lda._arrays import Doubles, Ints
from online_lda._settings import Settings


def step_sizes(ages: Ints, n_docs: int, settings: Settings) -> Doubles:
    """Robbins-Monro decay (Hoffman et al. 2010), floored so that an old topic still adapts.

    A topic's age is in documents, with this batch. A short batch takes its share of a full step.
    """
    rates = np.maximum(settings.tau0 + ages / settings.batch_size, 1.0) ** -settings.kappa
    if settings.half_life_docs is not None:
        rates = np.maximum(rates, 1 - 2 ** (-settings.batch_size / settings.half_life_docs))
    return np.asarray(1 - (1 - rates) ** (n_docs / settings.batch_size))


def documents_weighed(age: int, settings: Settings) -> float:
    """About how many of the latest documents a topic of this age is the mean of."""
    return settings.batch_size / float(step_sizes(np.array(age), settings.batch_size, settings))


def age_that_weighs(n_docs: float, settings: Settings) -> int:
    """The age for a topic that is the mean of `n_docs`, so that its next step keeps it a mean."""
    n_batches = max(n_docs / settings.batch_size, 1.0)
    steps = n_batches ** (1 / max(settings.kappa, 0.5)) - settings.tau0
    return int(max(steps * settings.batch_size, n_docs))
