import numpy as np
import pytest

from online_lda import OnlineLDA
from online_lda._text import vocabulary
from tests.corpus import THEME_SIZE, WORDS, planted_texts, planted_tokens, recovery


def assert_consistent(lda):
    topics, vocabulary = lda._learner.topics, lda._learner.vocabulary
    np.testing.assert_allclose(topics.totals, topics.stored.sum(0, dtype=float), rtol=1e-3)
    assert not topics.stored[vocabulary.muted].any()
    assert vocabulary.n_active == len({vocabulary.words[s] for s in vocabulary.active_slots()})
    assert lda._learner.n_words == len(set(lda.model.words))


def test_a_late_word_reaches_its_themes_top_words():
    lda = OnlineLDA(100, eta=0.01, batch_size=32).fit(planted_tokens(32 * 200))
    late = planted_tokens(32 * 50, seed=1)
    lda.partial_fit([doc + ["comet"] * (sum("astro" in w for w in doc) // 6) for doc in late])
    theme = lda.model.transform([WORDS[:THEME_SIZE]])[0] @ lda.model.beta  # it has several topics
    top = [lda.model.words[column] for column in np.argsort(-theme)[:5]]
    assert sorted(word[:5] for word in top) == [*["astro"] * 4, "comet"]


def test_words_seen_once_use_bounded_memory_and_a_recurring_one_gets_in():
    lda = OnlineLDA(3, max_words=1000)
    for first in range(0, 100_000, 5000):
        docs = [[f"w{i + j}" for j in range(10)] for i in range(first, first + 5000, 10)]
        lda.partial_fit([*docs, ["recurring"]] if first else docs)
        assert len(lda._learner.vocabulary.candidates()[0]) <= 20_000
    assert len(lda._learner.vocabulary.words) == 1000
    assert lda.model.words == ("recurring",)
    assert_consistent(lda)


def test_a_large_vocabulary_wants_three_documents_for_a_word():
    lda = OnlineLDA(2).fit([[f"w{i}" for i in range(1000)]])
    lda.partial_fit([["twice", "thrice"] * 9] * 2).partial_fit([["thrice"]])
    assert lda.model.words[1000:] == ("thrice",)


def test_a_new_word_inherits_no_counts_and_other_words_keep_their_slots():
    lda = OnlineLDA(2, max_words=3, batch_size=4, tau0=1000, total_documents=15_000)
    columns = lda.fit([{"old": 400, "a": 1, "b": 1}]).model.words
    while "new" not in lda.model.words:
        lda.partial_fit([["a", "b", "new"]] * 4)
    assert lda.model.words == tuple("new" if word == "old" else word for word in columns)
    assert np.all(lda.model.beta[:, columns.index("old")] < 0.3)
    assert_consistent(lda)


def test_a_word_that_has_faded_leaves_and_can_return():
    lda = OnlineLDA(2, half_life_docs=2000).fit([["oil", "comet"]] * 5)
    assert "comet" in lda.partial_fit([["oil", "gas"]] * 15_000).model.words
    assert "comet" not in lda.partial_fit([["oil", "gas"]] * 10_000).model.words
    assert "comet" in lda.partial_fit([["oil", "comet"]] * 3).model.words
    assert_consistent(lda)


def test_a_full_vocabulary_follows_a_change_of_subject():
    lda = OnlineLDA(5, max_words=200, half_life_docs=2000).fit(planted_tokens(10_000))
    lda.partial_fit([[word.upper() for word in doc] for doc in planted_tokens(25_000)])
    assert set(lda.model.words) == {word.upper() for word in WORDS}
    assert_consistent(lda)


def test_rescaling_the_frequencies_changes_no_decision(monkeypatch):
    docs = planted_tokens(2000)
    plain = OnlineLDA(3, max_words=50, batch_size=20).fit(docs)
    monkeypatch.setattr(vocabulary, "_RESCALE_ABOVE", 1.01)
    rescaled = OnlineLDA(3, max_words=50, batch_size=20).fit(docs)
    assert rescaled._learner.vocabulary.unit < 1.01 < plain._learner.vocabulary.unit
    assert rescaled.model.words == plain.model.words


def test_boilerplate_is_kept_out_of_the_topics():
    footer = " confidential message, please unsubscribe"
    docs = [text + footer * (i % 20 > 0) for i, text in enumerate(planted_texts(3000))]
    lda = OnlineLDA(5).fit(docs, passes=2)
    assert set(lda.model.words) == set(WORDS)
    assert recovery(lda.model).min() > 0.9
    assert_consistent(lda)


def test_a_word_that_is_no_longer_everywhere_comes_back():
    lda = OnlineLDA(5).fit([f"{text} election" for text in planted_texts(300)])
    assert "election" not in lda.model.words
    lda.partial_fit(
        [text + " election" * (i % 5 == 0) for i, text in enumerate(planted_texts(900))]
    )
    assert "election" in lda.model.words
    assert_consistent(lda)


@pytest.mark.parametrize(
    "docs",
    [["always here"] * 300, [[*tokens, "always"] for tokens in planted_tokens(300)]],
    ids=["it is all there is", "it was given as a token"],
)
def test_a_common_word_stays_if(docs):
    assert "always" in OnlineLDA(2, stop_words=None).fit(docs).model.words


def test_the_compiled_loops_match_numpy():
    rng = np.random.default_rng(0)
    slot_of = rng.permutation(np.append(np.arange(50), np.full(50, -1)))
    numbers, doc_counts = rng.choice(100, 60, replace=False), rng.integers(1, 9, 60)
    slots = slot_of[numbers]
    known = slots >= 0
    frequency, waiting = np.zeros(50), np.zeros(100)
    candidates = vocabulary.count_words(numbers, doc_counts, 0.5, slot_of, frequency, waiting)
    assert candidates.tolist() == numbers[~known].tolist()
    assert frequency.tolist() == np.bincount(slots[known], doc_counts[known] / 2, 50).tolist()
    assert waiting.tolist() == np.bincount(candidates, doc_counts[~known] / 2, 100).tolist()

    rare, muted, is_common = rng.random(50) < 0.5, rng.random(50) < 0.5, rng.random(60) < 0.5
    still_rare = rare & (frequency < 2)
    assert (vocabulary.review_rare_words(numbers, slot_of, frequency, 2.0, rare) == slots).all()
    assert rare.tolist() == still_rare.tolist()
    high = vocabulary.at_least(frequency, 2.0, slots)
    assert high.tolist() == np.flatnonzero(known & (frequency[slots] >= 2)).tolist()
    active, changed = vocabulary.without_muted(slots, muted, is_common)
    assert active.tolist() == np.where(muted[slots], -1, slots).tolist()
    assert changed.tolist() == np.flatnonzero((muted[slots] & known) != is_common).tolist()
