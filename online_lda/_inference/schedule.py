"""The step size."""

from online_lda._settings import Settings


def step_size(docs_seen: int, n_docs: int, settings: Settings) -> float:
    """Robbins-Monro decay (Hoffman et al. 2010), floored so that an old model still adapts.

    `docs_seen` includes this batch. A short batch takes its share of a full batch's step.
    """
    t = docs_seen / settings.batch_size
    rate: float = max(settings.tau0 + t, 1.0) ** -settings.kappa
    if settings.half_life_docs is not None:
        rate = max(rate, 1 - 2 ** (-settings.batch_size / settings.half_life_docs))
    return float(1 - (1 - rate) ** (n_docs / settings.batch_size))
