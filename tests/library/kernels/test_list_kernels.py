"""Lists of topics, against the same operations on a plain table."""

import numba
import numpy as np
import pytest

from online_lda._inference.growing_lists import GrowingLists
from online_lda._inference.word_lists import WordLists
from online_lda._kernels import list_kernels, list_update_kernels
from online_lda._kernels.candidate_kernels import highest

N_WORDS = 40
sizes = pytest.mark.parametrize("n_topics", [1, 17, 64, 200])


def random_table(rng, n_topics, n_words=N_WORDS):
    """Its rows range from empty to full."""
    is_listed = rng.random((n_words, n_topics)) < np.linspace(0, 1, n_words)[:, None]
    return (rng.exponential(size=is_listed.shape) * is_listed).astype(np.float32)


def as_table(lists):
    for first, end in zip(lists.starts, lists.ends, strict=True):
        assert np.all(np.diff(lists.topics[first:end]) > 0)
    return lists[np.arange(len(lists))]


@sizes
def test_reading(n_topics):
    table = random_table(rng := np.random.default_rng(0), n_topics)
    lists = WordLists.of_dense(table)
    words, topics = rng.integers(N_WORDS, size=500), rng.integers(n_topics, size=500)
    order = rng.permutation(n_topics)[: n_topics // 2 + 1]
    np.testing.assert_array_equal(lists.elements(words, topics), table[words, topics])
    np.testing.assert_array_equal(as_table(lists.of_words(words)), table[words])
    np.testing.assert_array_equal(as_table(lists.of_topics(order)), table[:, order])
    np.testing.assert_allclose(lists.column_sums(words), table[words].sum(axis=0), rtol=1e-4)


@sizes
@pytest.mark.parametrize("n", [1, 10, N_WORDS])
def test_top_rows_are_those_of_a_stable_sort(n_topics, n):
    table = random_table(np.random.default_rng(1), n_topics)
    table[:, 0] = 0
    top = list_kernels.top_rows(
        WordLists.of_dense(table).arrays, N_WORDS, np.ones(n_topics, bool), n
    )
    np.testing.assert_array_equal(top, np.argsort(-table.T, axis=1, kind="stable")[:, :n])


@sizes
def test_rows_are_summed_in_groups(n_topics):
    table = random_table(rng := np.random.default_rng(2), n_topics)
    groups, sums = rng.integers(30, size=N_WORDS), np.zeros((30, n_topics))
    np.add.at(sums, groups, table)
    np.testing.assert_allclose(as_table(WordLists.of_dense(table).summed(groups, 30)), sums, 1e-5)


@sizes
def test_lists_grow_move_and_are_pruned(n_topics):
    rng, table = np.random.default_rng(3), np.zeros((N_WORDS, n_topics), np.float32)
    lists = GrowingLists.over(WordLists.empty(N_WORDS, n_topics))
    for _ in range(30):
        words, added = rng.permutation(N_WORDS)[:15], random_table(rng, n_topics, 15)
        gains, scales = rng.random((2, n_topics), np.float32)
        lists.add(words, WordLists.of_dense(added), gains, 0 * gains)
        table[words] += gains * added
        np.testing.assert_allclose(as_table(lists), table, rtol=1e-5)

        table = as_table(lists) * scales
        table *= table > np.maximum(0.05, 0.01 * table.sum(axis=1, keepdims=True))
        limits = np.float32(0.05), np.float32(0.01)
        sums = list_update_kernels.rescale_and_prune(lists.arrays, N_WORDS, scales, *limits)
        np.testing.assert_array_equal(as_table(lists), table)
        np.testing.assert_allclose(sums, table.sum(axis=0), rtol=1e-5)


def test_small_new_counts_are_rounded_without_bias():
    added = np.random.default_rng(4).uniform(0, 0.2, (500, 200)).astype(np.float32)
    lists, ones = GrowingLists.over(WordLists.empty(500, 200)), np.ones(200, np.float32)
    lists.add(np.arange(500), WordLists.of_dense(added), ones, ones)
    assert set(np.unique(as_table(lists))) == {0, 1}
    assert as_table(lists).sum() == pytest.approx(added.sum(), rel=0.03)


def test_no_more_topics_are_chosen_than_wanted_even_with_a_nan():
    choose = numba.njit(lambda scores, chosen: highest(scores, 7, chosen))
    scores, chosen = np.arange(1, 65, dtype=np.float32), np.zeros(65, np.int32)
    assert list(chosen[: choose(scores, chosen)]) == list(range(57, 64))
    scores[-16:] = np.nan
    assert choose(scores, chosen) <= 7
