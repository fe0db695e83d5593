"""Measures how far each topic has moved between two models."""

import numpy as np

from online_lda._arrays import Doubles
from online_lda._model.topic_model import TopicModel


def topic_cosines(old: TopicModel, new: TopicModel) -> Doubles:
    """(K,) the cosine similarity of each id's topic in two models, or NaN unless both have it.

    K is the larger of their numbers of ids. A missing word has probability 0.
    """
    columns = {word: column for column, word in enumerate(old.words)}
    in_old = np.array([columns.get(word, -1) for word in new.words], np.int64)
    (shared,) = np.nonzero(in_old >= 0)
    products = old._beta.products(in_old[shared], new._beta, shared)
    both = np.intersect1d(np.flatnonzero(old.active), np.flatnonzero(new.active))
    cosines = np.full(max(len(old.alpha), len(new.alpha)), np.nan)
    cosines[both] = np.minimum(products[both] / (_norms(old)[both] * _norms(new)[both]), 1)
    return cosines


def _norms(model: TopicModel) -> Doubles:
    columns = np.arange(len(model.words))
    return np.sqrt(model._beta.products(columns, model._beta, columns))
