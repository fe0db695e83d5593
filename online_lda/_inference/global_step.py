"""The stochastic natural-gradient update of the topics and of alpha."""

import numpy as np

from online_lda._arrays import Doubles
from online_lda._inference.priors import rescale_to_mean, update_alpha
from online_lda._inference.statistics import Statistics
from online_lda._inference.topic_counts import TopicCounts


def global_step(
    topics: TopicCounts,
    alpha: Doubles,
    statistics: Statistics,
    *,
    rho: Doubles,
    alpha_rho: Doubles,
    corpus_size: float,
    mean_alpha: float,
    n_threads: int,
) -> Doubles:
    """Move `topics` in place towards the batch's estimate of them, and return the new alpha.

    `rho` and `alpha_rho` are (K,) step sizes. Alpha moves only if the E-step computed its
    `alpha_statistics`.
    """
    weight = corpus_size / statistics.n_docs
    topics.blend(statistics.slots, statistics.counts, rho, weight, n_threads)
    if not isinstance(statistics.alpha_statistics, np.ndarray):
        return alpha
    return rescale_to_mean(update_alpha(alpha, statistics.alpha_statistics, alpha_rho), mean_alpha)
