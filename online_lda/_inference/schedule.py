"""The step size rho as a function of a topic's age.

See docs/explanation/algorithms.md#the-global-step.
"""

import numpy as np

from online_lda._arrays import Doubles, Ints
from online_lda._settings import Settings

# The search phase lasts for the longer of these. Its large steps are noisy. The noise finds better
# topics for a while, and then only makes weak topics wander from one meaning to another. A longer
# search gives a little more coherence.
_SEARCH_DOCS, _SEARCH_BATCHES = 32_768, 128


def step_sizes(
    ages: Ints, n_docs: int, settings: Settings, keeps_searching: bool = False
) -> Doubles:
    """Each topic's step size for a batch of `n_docs`. `ages` are in documents, including these.

    During the search phase it is the Robbins-Monro decay (Hoffman et al. 2010). With a half-life it
    then decays as 1/t (search then converge: Darken and Moody 1991), down to a floor at which an
    old topic still adapts. `keeps_searching` extends the search phase for ever. A short batch takes
    a proportionally short step.
    """
    steps = ages / settings.batch_size
    searching = steps if keeps_searching else np.minimum(steps, _search_steps(settings))
    rates = 1 / (np.maximum(settings.tau0 + searching, 1) ** settings.kappa + (steps - searching))
    if settings.half_life_docs is not None:
        rates = np.maximum(rates, 1 - 2 ** (-settings.batch_size / settings.half_life_docs))
    return np.asarray(1 - (1 - rates) ** (n_docs / settings.batch_size))


def effective_documents(age: int, settings: Settings) -> float:
    """About how many of the latest documents a topic of this age is an average over."""
    return settings.batch_size / float(step_sizes(np.array(age), settings.batch_size, settings))


def age_for_effective_documents(n_docs: float, settings: Settings) -> int:
    """The age to give a topic that was fitted to `n_docs`: the inverse of `effective_documents`.

    At that age, a new document weighs as much as one of those.
    """
    n_batches, kappa = max(n_docs / settings.batch_size, 1.0), max(settings.kappa, 0.5)
    steps, search_steps = n_batches ** (1 / kappa) - settings.tau0, _search_steps(settings)
    if steps > search_steps:
        steps = search_steps + n_batches - (settings.tau0 + search_steps) ** kappa
    return int(max(steps * settings.batch_size, n_docs))


def _search_steps(settings: Settings) -> float:
    """The length of the search phase in steps. Without forgetting it never ends."""
    if settings.half_life_docs is None:
        return np.inf
    return max(_SEARCH_DOCS / settings.batch_size, _SEARCH_BATCHES)
