"""The tree of themes over a model's topics."""

import numpy as np
import pytest
import scipy.sparse as sp
from safetensors.numpy import load_file

from online_lda import OnlineLDA, SavedModel, TopicModel, load
from online_lda._model.companions import Companions
from online_lda._model.themes import group_topics
from tests.themes import SIZE, THEMES, WORDS, nearest


def themes_of(beta):
    n_topics, n_words = beta.shape
    beta = (beta / beta.sum(axis=1, keepdims=True)).astype("f")
    words, shares = [f"w{n}" for n in range(n_words)], np.full(n_topics, 1 / n_topics)
    model = TopicModel(beta, np.ones(n_topics, "f"), words, (), shares)
    return group_topics(model, Companions.none(n_topics))


def assert_divides(themes, topics):
    assert sorted(k for theme in themes for k in theme["topics"]) == sorted(topics)
    assert len(themes) <= 15
    assert [t["share"] for t in themes] == sorted((t["share"] for t in themes), reverse=True)
    for theme in themes:
        if theme["themes"]:
            assert_divides(theme["themes"], theme["topics"])


def test_topics_with_the_same_words_are_a_theme_that_is_named_by_them():
    is_own = np.arange(600) % 15 == np.c_[:300] % 15
    themes = themes_of(np.random.default_rng(0).gamma(0.5, size=(300, 600)) * is_own + 1e-4)
    assert_divides(themes, range(300))
    for theme in themes:
        (family,) = {topic % 15 for topic in theme["topics"]}
        assert {int(word[1:]) % 15 for word in theme["label"].split()} == {family}
        assert (theme["share"], len(theme["themes"])) == (pytest.approx(1 / 15), 5)


@pytest.mark.parametrize("n_topics", [1, 2, 3, 200])
def test_copies_of_one_topic_are_still_divided(n_topics):
    assert_divides(themes_of(np.ones((n_topics, 9))), range(n_topics))


def test_topics_without_a_common_word_are_a_theme_if_they_share_documents(model):
    rng = np.random.default_rng(0)
    groups = rng.permutation(9).reshape(3, 3)
    mixtures = [rng.dirichlet([0.3] * 3) @ THEMES[groups[n % 3], : 9 * SIZE] for n in range(2000)]
    counts = sp.csr_array(rng.multinomial(40, mixtures))
    OnlineLDA(9).fit(counts, words=WORDS[: 9 * SIZE], passes=3).save(model)
    expected = {frozenset(nearest(load(model), theme)[0] for theme in group) for group in groups}
    (alone := model.with_name("alone.safetensors")).hardlink_to(model / "latest.safetensors")
    assert {frozenset(theme["topics"]) for theme in SavedModel(alone).themes()} == expected

    OnlineLDA.resume(model).save(model)
    written, again = load_file(alone), load_file(model / "latest.safetensors")
    for name in "companions.topics", "companions.correlations":
        np.testing.assert_array_equal(again[name], written[name])


def test_a_model_that_remembers_no_documents_has_themes_by_words(model):
    OnlineLDA(4, memory_docs=0).fit(["oil prices rose", "the team won"]).save(model)
    assert not load_file(model / "latest.safetensors")["companions.correlations"].any()
    assert_divides(SavedModel(model).themes(), range(4))


def test_the_correlations_are_numpys():
    fractions = np.random.default_rng(0).multinomial(20, [0.2] * 5, 50) / 20
    fractions[:25, :2] = 0
    fractions /= fractions.sum(axis=1, keepdims=True)
    found = Companions.measure(np.split(7 * fractions, 2), 5).among(np.arange(5)).toarray()
    expected = np.maximum(np.corrcoef(np.sqrt(fractions).T) - np.eye(5), 0)
    assert expected.any()
    np.testing.assert_allclose(found, expected, atol=1e-6)
