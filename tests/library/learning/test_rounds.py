"""A step over shards, without Dask or Kafka."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from online_lda._adaptation.generations import Reason
from online_lda._corpus.batches import Batcher
from online_lda._inference.count_forms import SPARSE_FROM
from online_lda._inference.statistics import Statistics
from online_lda._inference.word_lists import WordLists
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import StreamBatch
from online_lda._learning.rounds import Round, WordSummary
from online_lda._learning.step import step
from online_lda._settings import Settings
from online_lda._text.rules.text_rules import TextRules
from tests.corpus import planted_texts, recovery

BATCHER = Batcher(TextRules(frozenset()))


def new(**settings):
    return Learner.create(Settings.create({"n_topics": 5, **settings}))


def batch(texts):
    BATCHER.add(texts)
    return BATCHER.take()


def learn_round(learner, texts, n_shards):
    size = -(-len(texts) // n_shards)
    shards = [batch(texts[first : first + size]) for first in range(0, len(texts), size)]
    summary = WordSummary.joined([WordSummary.of(shard, len(shards)) for shard in shards])

    def e_step(parameters):
        received = pickle.loads(pickle.dumps(parameters))
        return Statistics.total([received.statistics(shard) for shard in shards])

    return step(learner, Round(summary, e_step), 0)


def learn(learner, texts, n_shards=4):
    births = []
    while part := texts[: Round.largest_size(learner)]:
        births += learn_round(learner, part, n_shards if learner.updates else 1).births
        texts = texts[len(part) :]
    return births


@pytest.mark.parametrize("algorithm", ["em", "vb", "cvb0"])
def test_a_round_of_one_batch_is_the_ordinary_step(algorithm):
    alone, shared = new(algorithm=algorithm), new(algorithm=algorithm)
    for seed in range(5):
        texts = planted_texts(256, seed)
        step(alone, StreamBatch(batch(texts)), 0)
        learn_round(shared, texts, 3 if seed else 1)
    assert shared.model().words == alone.model().words
    # Only the order of float32 sums differs.
    np.testing.assert_allclose(shared.model().beta, alone.model().beta, rtol=1e-3)
    np.testing.assert_allclose(shared.alpha, alone.alpha, rtol=1e-4)
    assert (shared.mean_length, len(shared.memory)) == (alone.mean_length, len(alone.memory))


def test_rounds_grow_and_recover_the_themes():
    learn(learner := new(), planted_texts(20_000), n_shards=8)
    assert recovery(learner.model()).min() > 0.95
    assert learner.documents_stepped == 20_000 > 500 * learner.updates
    assert not learner.topic_info.generations.any()


def test_two_shards_with_different_new_words():
    learn(learner := new(), planted_texts(1000))
    texts = ["astroaa " * 9 + "comet"] * 50 + ["bakeaa " * 9 + "yeast"] * 50
    learn_round(learner, texts, n_shards=2)
    assert len({*learner.model().words}) == 202
    for _ in range(4):  # until the random start of their rows has lost its weight
        learn_round(learner, texts, n_shards=2)
    model = learner.model()
    topics = model.transform(["comet", "astroaa", "yeast", "bakeaa"]).argmax(axis=1)
    assert topics[0] == topics[1] != topics[2] == topics[3]


def test_alpha_is_larger_for_the_common_theme():
    rng, words = np.random.default_rng(0), np.array([*"abcdefghij"])
    themes = rng.choice(["oil", "cup"], 12_000, p=[0.8, 0.2])
    learn(learner := new(n_topics=2), [" ".join(t + rng.choice(words, 12)) for t in themes], 2)
    common = learner.model().transform(["oila oilb"]).argmax()
    assert learner.alpha[common] > 2 * learner.alpha[1 - common] > 0


def test_a_large_round_gives_a_new_subject_its_topic():
    learn(learner := new(n_topics=8), planted_texts(30_000))
    texts = planted_texts(5000, seed=1)
    texts[::10] = [" ".join(f"new{w[-2:]}" for w in text.split()) for text in texts[::10]]
    (birth,) = learn_round(learner, texts, 4).births
    model = learner.model()
    assert all(word.startswith("new") for word, _ in model.top_words()[birth.topic])


def test_large_rounds_follow_a_change_of_subject():
    learn(learner := new(), planted_texts(30_000))
    moved = [" ".join(f"x{word}" for word in text.split()) for text in planted_texts(14_000, 1)]
    assert Reason.MOVED in {birth.reason for birth in learn(learner, moved)}
    model = learner.model()
    renamed = SimpleNamespace(beta=model.beta, words=[word[1:] for word in model.words])
    assert recovery(renamed).min() > 0.9


def test_a_flood_in_a_large_round_is_counted_and_hardly_learned():
    learn(learner := new(), planted_texts(30_000))
    texts = planted_texts(6000, seed=1)
    texts[::2] = ["cheap pills casino winner lottery astroaa"] * 3000
    assert learn_round(learner, texts, 4).births == []
    assert learner.documents_counted == 36_000
    assert learner.documents_repeated > 2900
    assert recovery(learner.model()).min() > 0.99


def test_many_topics_are_sent_as_lists_and_learned():
    learn(learner := new(n_topics=SPARSE_FROM), planted_texts(3000))
    assert isinstance(learner.parameters().of_slots(np.arange(9)).topics.stored, WordLists)
    assert recovery(learner.model()).min() > 0.85
