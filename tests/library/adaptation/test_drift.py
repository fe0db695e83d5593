"""Streams that change: the challenger, and generations."""

import copy
import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from online_lda import OnlineLDA, load
from online_lda._inference.top_words import duplicate_topics, top_rows
from online_lda._quality.comparison import topic_cosines
from online_lda._settings import ALGORITHMS
from tests.corpus import assert_same_model
from tests.themes import THEMES, WORDS, changed_topics, equally, grown, nearest, stream


@pytest.fixture(scope="module")
def old_template():
    return grown()


@pytest.fixture
def old(old_template):
    return copy.deepcopy(old_template)


WITH_A_NEWCOMER = dict.fromkeys(range(8), 0.95 / 8) | {20: 0.05}


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_new_subject_gets_a_topic_and_the_others_stay(algorithm):
    lda = grown(algorithm=algorithm)
    before = lda.model
    after = lda.partial_fit(stream(10_000, WITH_A_NEWCOMER, 1), words=WORDS).model
    topic, cosine = nearest(after, 20)
    assert cosine > 0.95
    changed = changed_topics(before, after)
    assert topic in changed
    assert {nearest(before, theme)[0] for theme in range(8)}.isdisjoint(changed)
    assert np.delete(topic_cosines(before, after), changed).min() > 0.9
    assert algorithm == "vb" or changed == [topic]  # under vb two spare topics may share it


def test_births_and_retirements_are_logged_with_their_words(old, caplog):
    with caplog.at_level(logging.INFO, "online_lda"):
        old.partial_fit(stream(4096, WITH_A_NEWCOMER, 1), words=WORDS)
    topic, _ = nearest(old.model, 20)
    retired, born = caplog.messages
    assert retired.startswith(f"topic {topic} retired, as it ")
    assert born.startswith(f"topic {topic} born, as generation 1: t20w")
    assert len(retired.split(": ")[1].split()) == 10


@pytest.mark.parametrize("age", [2000, 20_000, 100_000])
def test_when_the_stream_moves_the_model_follows(age):
    before = (lda := grown(age=age)).model
    after = lda.partial_fit(stream(10_000, equally(range(10, 18)), 1), words=WORDS).model
    found = [nearest(after, theme) for theme in range(10, 18)]
    assert min(cosine for _, cosine in found) > 0.9
    assert all(after.generations[topic] > before.generations[topic] for topic, _ in found)


def test_the_themes_that_stay_keep_their_topics_when_others_go(old):
    before = old.model
    after = old.partial_fit(stream(15_000, equally([0, 1, 2, 3, 10, 11]), 1), words=WORDS).model
    for theme in range(4):
        topic, _ = nearest(before, theme)
        assert after.generations[topic] == before.generations[topic]
        assert topic_cosines(before, after)[topic] > 0.9
    assert min(nearest(after, theme)[1] for theme in (10, 11)) > 0.9


def test_the_model_follows_a_gradual_change(old):
    before = old.model
    for step in range(1, 31):
        weights = dict.fromkeys(range(8), 30 - step) | dict.fromkeys(range(10, 18), step)
        old.partial_fit(stream(1024, weights, step), words=WORDS)
    after = old.partial_fit(stream(10_000, equally(range(10, 18))), words=WORDS).model
    assert min(nearest(after, theme)[1] for theme in range(10, 18)) > 0.9
    assert {*np.flatnonzero(topic_cosines(before, after) < 0.3)} <= {*changed_topics(before, after)}


def test_a_steady_stream_changes_no_generation(old):
    before = old.model
    after = old.partial_fit(stream(100_000, equally(range(8)), 1), words=WORDS).model
    assert changed_topics(before, after) == []


@pytest.mark.parametrize("settings", [{}, {"max_words": 150}])
def test_no_topic_changes_its_meaning_and_keeps_its_generation(settings):
    lda = OnlineLDA(4, **settings).fit([{WORDS[0]: 1}])
    before = lda.partial_fit(stream(5000, equally(range(4))), words=WORDS).model
    after = lda.partial_fit(stream(20_000, equally(range(10, 14)), 1), words=WORDS).model
    changed = topic_cosines(before, after) < 0.3
    assert changed.any()
    assert np.not_equal(before.generations, after.generations)[changed].all()


def test_known_subjects_that_come_in_turns_cause_no_births(old):
    before = old.model
    for turn in range(48):
        old.partial_fit(stream(512, {turn % 8: 1}, turn), words=WORDS)
    assert old.model.generations == before.generations


def test_a_subject_that_surges_keeps_its_topic():
    lda = grown().partial_fit(stream(100_000, equally(range(8)) | {3: 0.1}, 1), words=WORDS)
    before = lda.model
    after = lda.partial_fit(stream(5000, equally(range(8)) | {3: 2}, 2), words=WORDS).model
    assert after.generations == before.generations
    assert nearest(after, 3)[0] == nearest(before, 3)[0]


def test_a_duplicate_is_recycled_towards_a_topic_with_two_themes():
    lda = OnlineLDA(3, half_life_docs=None).fit(stream(3000, equally(range(2))))
    model = lda.partial_fit(stream(60_000, equally(range(3)), 1)).model
    beta = model.beta / np.linalg.norm(model.beta, axis=1, keepdims=True)
    assert (THEMES[:3] @ beta.T).max(axis=1).min() > 0.95 * np.linalg.norm(THEMES[0])


def test_spare_topics_are_reported_as_unused_and_do_not_churn():
    lda, docs = OnlineLDA(50), stream(50_000, equally(range(2)))
    settled = lda.fit(docs, passes=2).model.generations
    assert sum(lda.partial_fit(docs).partial_fit(docs).model.generations) <= sum(settled) + 1
    assert lda._learner.topic_info.unused.sum() >= 10


def test_without_forgetting_no_topic_in_use_is_replaced(caplog):
    lda = grown(8, half_life_docs=None)
    before = lda.model
    with caplog.at_level(logging.INFO, "online_lda"):
        after = lda.partial_fit(stream(5000, equally(range(10, 18)), 1), words=WORDS).model
    assert len(changed_topics(before, after)) < 4
    assert all("turned to other words" in line for line in caplog.messages if "retired" in line)


def test_a_topic_that_drifts_to_other_words_gets_a_new_generation():
    lda = OnlineLDA(1, half_life_docs=None).fit(stream(10_000, {0: 1}))
    assert lda.model.generations == (0,)
    assert lda.partial_fit(stream(30_000, {1: 1})).model.generations == (1,)
    assert lda._learner.history.shares.all()  # so it does not seem to rise from nothing


@pytest.mark.usefixtures("shares_small_batches")
def test_restarts_change_neither_the_topics_nor_their_generations(old, tmp_path):
    stopped = copy.deepcopy(old)
    for part, weights in enumerate([WITH_A_NEWCOMER] * 4 + [equally(range(10, 18))] * 8):
        docs = stream(700, weights, part)
        old.partial_fit(docs, words=WORDS)
        stopped.partial_fit(docs, words=WORDS).save(tmp_path)
        stopped = OnlineLDA.resume(tmp_path, threads=2)
    assert sum(old.model.generations) > 1
    assert load(tmp_path).generations == old.model.generations
    assert_same_model(stopped.model, old.model)
    np.testing.assert_array_equal(stopped._learner.history.shares, old._learner.history.shares)


@pytest.mark.parametrize("settings", [{"batch_size": 7}, {"batch_size": 5000}, {"max_words": 90}])
def test_the_model_stays_consistent_through_births(settings):
    lda = grown(**settings).partial_fit(stream(15_000, equally(range(10, 18)), 1), words=WORDS)
    topics = lda._learner.topics
    np.testing.assert_allclose(topics.totals, topics.stored.sum(0, dtype=float), rtol=1e-3)
    assert not topics.stored[lda._learner.vocabulary.muted].any()
    assert (lda.model.beta > 0).all()
    assert any(lda.model.generations)


@given(st.integers(1, 40), st.integers(1, 20), st.integers(0, 100))
def test_top_rows_match_a_stable_sort(n_rows, n_columns, seed):
    table = np.random.default_rng(seed).integers(0, 9, (n_rows, n_columns)).astype(np.float32)
    n = min(10, n_rows)
    assert top_rows(table, n).tolist() == np.argsort(-table, 0, kind="stable")[:n].T.tolist()


def test_seven_shared_top_words_make_a_duplicate_topic():
    top = np.array([np.arange(first, first + 10) for first in (0, 4, 7, 50)])
    assert duplicate_topics(top).tolist() == [False, False, True, False]
