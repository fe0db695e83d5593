"""Measures how alike a model's topics are in their words."""

import numpy as np

from online_lda._arrays import Floats, Ints, top_columns
from online_lda._model.topic_model import TopicModel

_WORDS = 8000  # only this many of the most frequent words are used, for speed


def word_similarities(model: TopicModel, ids: Ints) -> Floats:
    """(ids, ids) the Bhattacharyya coefficients of the topics' word distributions, from 0 to 1."""
    words = top_columns(model._word_frequencies, _WORDS)
    roots = np.empty((len(words), len(ids)), np.float32)
    for part in model._beta.blocks(len(words)):
        roots[part] = np.sqrt(model._beta.of_words(words[part]).take(ids, axis=1))
    roots /= np.sqrt(np.einsum("wk,wk->k", roots, roots))
    return np.asarray(roots.T @ roots)
