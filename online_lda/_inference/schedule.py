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
