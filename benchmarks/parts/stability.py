"""Whether the topics that come back in refits are the ones that agree with a corpus's labels."""

from collections.abc import Iterator
from math import inf

import numpy as np
from scipy.stats import spearmanr

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.runner import print_progress
from benchmarks.harness.table import Measurement
from online_lda import fit_batch
from online_lda._arrays import Doubles

_REFITS = 5
_BANDS = {"0.7 or more": (0.7, inf), "0.4 to 0.7": (0.4, 0.7), "under 0.4": (0, 0.4)}


def against_labels(experiment: Experiment) -> Iterator[Measurement]:
    """Fit raw text with the default algorithm, which does not see the labels."""
    corpus = experiment.corpus
    model = fit_batch(corpus.texts, experiment.n_topics, seed=experiment.seed, refits=_REFITS)
    topics = model.topic_quality()
    stability = np.array([topic["stability"] for topic in topics]).round(6)  # 0.7 is a band's edge
    purity = _purity(model.transform(corpus.texts), corpus.labels)
    for k in np.argsort(-stability):
        print_progress(f"{stability[k]:.2f} {topics[k]['label']}")

    yield Measurement("Median stability", float(np.median(stability)))
    for name, (low, high) in _BANDS.items():
        is_inside = (low <= stability) & (stability < high)
        yield Measurement(f"Topics with a stability of {name}", int(is_inside.sum()))
        if is_inside.any():
            yield Measurement(f"Mean purity, stability of {name}", purity[is_inside].mean())
    correlation = spearmanr(stability, [topic["coherence"] for topic in topics]).statistic
    yield Measurement("Rank correlation of stability with NPMI", correlation)


def _purity(weights: Doubles, labels: list[str]) -> Doubles:
    """(K,) the fraction of each topic's (documents, K) weights that its commonest label has."""
    names, numbers = np.unique(labels, return_inverse=True)
    by_label = np.zeros((len(names), weights.shape[1]))
    np.add.at(by_label, numbers, weights)
    return by_label.max(axis=0) / by_label.sum(axis=0)
