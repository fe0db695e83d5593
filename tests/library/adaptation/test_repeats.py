"""Copies and near-copies are counted, and have a bounded weight in the topics."""

import copy

import numpy as np
import pytest

from online_lda import OnlineLDA, fit_batch
from online_lda._quality.comparison import topic_cosines
from tests.corpus import WORDS, noise, planted_texts, recovery

SPAM = "buy cheap astroaa insurance today and save hundreds: click the link, claim your free quote"


def alerts(n_docs):
    rng = np.random.default_rng(0)
    hosts = ["".join(rng.choice([*"bcdfghklmn"], 6)) for _ in range(200)]
    template = "alert: disk usage on host {} is at {} percent, above the threshold for volume data"
    return [template.format(rng.choice(hosts), rng.integers(100)) for _ in range(n_docs)]


@pytest.fixture(scope="module")
def grown():
    return OnlineLDA(6).fit(planted_texts(5000), passes=4)


@pytest.mark.parametrize("n_docs", [300, 5256, 50_000])
@pytest.mark.parametrize("flood", [lambda n: [SPAM] * n, alerts], ids=["copies", "near-copies"])
def test_a_flood_is_counted_and_leaves_the_topics_intact(grown, flood, n_docs):
    lda, before = copy.deepcopy(grown), grown.model
    after = lda.partial_fit(flood(n_docs)).partial_fit(planted_texts(1000, 1)).refine().model
    is_same = np.equal(before.generations, after.generations) & (topic_cosines(before, after) > 0.9)
    assert is_same.sum() >= 5
    assert recovery(after).min() > 0.85  # the spare topic may take half of a theme
    assert f"{21_000 + n_docs:,} documents learned" in repr(lda)


def test_a_flood_among_other_documents_takes_at_most_one_topic():
    texts = [text for honest in planted_texts(3000) for text in (honest, *[SPAM] * 9)]
    for model in OnlineLDA(10).fit(texts).refine().model, fit_batch(texts, 10):
        assert sum("insurance" in dict(top) for top in model.top_words()) <= 1
        assert recovery(model).min() > 0.85


def test_a_flood_shows_as_a_rising_topic(grown):
    lda = copy.deepcopy(grown).partial_fit(["astroaa astroab astroac astroad"] * 1000)
    topic = lda.model.transform(["astroaa astroab"]).argmax()
    assert lda._learner.history.trend().rising[topic]


@pytest.mark.parametrize("length", [1, 2, 3, 5])
def test_short_queries_that_resemble_each_other_are_learned(length):
    rng = np.random.default_rng(0)
    queries = [" ".join(["reset", *rng.choice(WORDS[:60], length)]) for _ in range(10_000)]
    assert OnlineLDA(5).partial_fit(queries)._learner.documents_repeated == 0


def test_a_small_corpus_can_be_read_again_and_again():
    assert OnlineLDA(1).fit(noise(100), passes=100)._learner.documents_repeated == 0


def test_the_textbook_update_learns_every_copy():
    lda = OnlineLDA(5, algorithm="vb", half_life_docs=None, total_documents=2000)
    assert lda.partial_fit(planted_texts(1000) + [SPAM] * 1000)._learner.documents_stepped == 2000
