"""Stability over seeds, coherence and exclusivity."""

import pickle

import numpy as np
import pytest

from online_lda import LDAError, SavedModel, evaluate, fit_batch, sample
from online_lda._quality.stability import matched_overlaps
from tests.corpus import assert_same_model, planted_texts

TEXTS = planted_texts(400)


def column(model, name):
    return np.array([row[name] for row in model.topic_quality()], float)


def words(model):
    return {k: [word for word, _ in top] for k, top in enumerate(model.top_words())}


def test_planted_topics_are_stable_and_surplus_ones_are_not():
    truth = sample(600, n_topics=4, n_words=400, length=40)
    model = fit_batch(truth.counts, 10, refits=4)
    stability, shares = column(model, "stability"), model.transform(truth.counts).mean(axis=0)
    overlaps = np.minimum(model.beta[:, None], truth.beta).sum(axis=2)
    planted = (overlaps * shares[:, None] ** 0.1).argmax(axis=0)  # of two copies, the larger
    # Many fits divide one planted topic in two, which lowers it and raises a surplus one.
    assert np.median(stability[planted]) > 0.85
    assert np.delete(stability, planted).mean() < 0.6


def test_topics_of_noise_are_unstable():
    noise = np.random.default_rng(0).integers(300, size=(300, 30)).astype(str).tolist()
    model = fit_batch(noise, 5, passes=10, refits=2)
    assert column(model, "stability").max() < 0.5


def test_the_measures_are_what_the_manual_defines_and_refits_leave_the_model_alone():
    model = fit_batch(TEXTS, 3, passes=4, seed=5, refits=2)
    plain, *others = (fit_batch(TEXTS, 3, passes=4, seed=seed) for seed in (5, 6, 7))
    assert_same_model(model, plain)
    overlaps = [matched_overlaps(words(model), words(other), np.ones(3)) for other in others]
    np.testing.assert_allclose(column(model, "stability"), np.mean(overlaps, axis=0))
    assert column(model, "stability").min() < 1
    assert np.isnan(column(plain, "stability")).all()

    np.testing.assert_allclose(column(plain, "coherence"), evaluate(plain, TEXTS).topic_npmi)
    top = np.argsort(-plain.beta, axis=1)[:, :10]
    parts = np.take_along_axis(plain.beta / plain.beta.sum(axis=0), top, axis=1)
    np.testing.assert_allclose(column(plain, "exclusivity"), parts.mean(axis=1), rtol=1e-5)
    assert pickle.loads(pickle.dumps(model)).topic_quality() == model.topic_quality()


def test_matching_is_one_to_one_and_best_as_a_whole():
    own, other = {0: list("abcd"), 1: list("abef")}, {0: list("abce"), 1: list("cdxy")}
    assert matched_overlaps(own, other, np.ones(2)).tolist() == [0.5, 0.75]
    copies, shares = {0: list("ab"), 1: list("ab"), 5: []}, np.array([0.1, 0.9, 0])
    assert matched_overlaps(copies, {0: list("ab")}, shares).tolist() == [0, 1, 0]
    assert matched_overlaps({0: []}, {0: []}, np.ones(1)).tolist() == [0]


def test_refits_learn_their_own_number_of_topics_and_keep_the_seed_words(model):
    seeds = {"Space": ["astroaa", "astroab"], "Absent": ["zebra"]}
    with pytest.warns(RuntimeWarning, match="zebra"):
        fitted = fit_batch(TEXTS, "auto", seed_words=seeds, refits=1, save_to=model)
    fit, (space, absent, *_) = SavedModel(model).info()["fit"], fitted.topic_quality()
    assert (fit["learned_n_topics"], fit["n_seeded"]) == (True, 2)
    assert fit["refits"] == [{"seed": 1, "n_topics": 6}]
    assert space["stability"] >= 0.9
    assert np.sum(column(fitted, "stability") >= 0.9) == 5  # as many as were planted
    assert absent["stability"] is absent["coherence"] is None
    assert not fit["is_changed"]


@pytest.mark.parametrize("refits", [-1, 1.5, True, "3"])
def test_a_bad_number_of_refits_is_refused(refits):
    with pytest.raises(LDAError, match="refits must be a whole number from 0 to 1000"):
        fit_batch(TEXTS, 5, refits=refits)
