"""A model that holds floors and lists answers as one that holds the same topics in a table."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from online_lda import LDAError, _ram
from online_lda._inference.word_lists import WordLists
from online_lda._model import beta as beta_module
from online_lda._model.beta import BLANK_PROBABILITY, DenseBeta, ListedBeta


def random_beta(n_topics, n_words, seed):
    """Topic 0 lists nothing, topic 1 is retired, and word 2 is blank."""
    rng = np.random.default_rng(seed)
    counts = rng.exponential(size=(n_words, n_topics)).astype("f")
    counts *= rng.random(counts.shape) < 0.2
    counts[:, 0] = counts[2] = 0
    floors, scales = rng.uniform(1e-3, 1e-2, (2, n_topics)).astype("f")
    scales[1] = 0
    table = (floors + scales * counts).T.copy()
    table[:, 2] = BLANK_PROBABILITY
    return ListedBeta(floors, scales, WordLists.of_dense(counts), np.array([2])), DenseBeta(table)


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(beta_module, "_BLOCK_SIZE", 20)


def test_lists_give_what_a_table_gives():
    listed, dense = random_beta(7, 60, 0)
    words, topics, weights = np.array([5, 2, 59, 5]), np.array([4, 0, 1]), np.array([1, 2, 3], "f")
    assert listed.shape == dense.shape == (7, 60)
    np.testing.assert_array_equal(listed.table(), dense.table())
    np.testing.assert_array_equal(listed.of_words(words), dense.table().T[words])
    np.testing.assert_array_equal(dense.of_words(words), dense.table().T[words])
    for beta in listed, dense:
        expected = weights @ dense.table()[topics]
        np.testing.assert_allclose(beta.mixture(topics, weights), expected, rtol=1e-5)
        for n in 0, 3, 30, 60, 99:
            expected = np.argsort(-dense.table(), axis=1, kind="stable")[:, :n]
            np.testing.assert_array_equal(beta.all_top_columns(n), expected)


def test_products_pair_the_columns_of_models_of_different_sizes():
    first, second = random_beta(7, 60, 1), random_beta(5, 40, 2)
    columns, others = np.arange(59, 25, -1), np.arange(34)
    expected = (first[1].table()[:5, columns] * second[1].table()[:, others]).sum(axis=1)
    for one in first:
        for other in second:
            np.testing.assert_allclose(one.products(columns, other, others), expected, rtol=1e-5)
            np.testing.assert_allclose(other.products(others, one, columns), expected, rtol=1e-5)


def test_a_pickle_has_the_lists_and_nothing_that_was_built_from_them():
    listed, dense = random_beta(7, 60, 3)
    before = pickle.dumps(replace(listed))
    listed.table()
    assert pickle.dumps(listed) == before
    np.testing.assert_array_equal(pickle.loads(before).table(), dense.table())


def test_a_table_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(_ram, "cgroup_limits", lambda *_: (1000,))
    with pytest.raises(LDAError, match=r"7 topics of 60 words, as one dense table, need about"):
        random_beta(7, 60, 4)[0].table()
