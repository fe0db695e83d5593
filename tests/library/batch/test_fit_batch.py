"""What every algorithm of `fit_batch` promises, and the sampler of documents."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from online_lda import LDAError, OnlineLDA, fit_batch, load, sample
from online_lda._batch.plan import BATCH_ALGORITHMS
from online_lda._snapshots.stores import open_store
from tests.corpus import BETA, WORDS, assert_same_model, planted_matrix, planted_texts, recovery

every_algorithm = pytest.mark.parametrize("algorithm", BATCH_ALGORITHMS)


@every_algorithm
def test_planted_topics_are_found_in_a_sorted_archive_and_a_stream_goes_on(algorithm, model):
    texts, passes = sorted(planted_texts(1000)), []
    fitted = fit_batch(texts, 5, algorithm=algorithm, progress=passes.append, save_to=model)
    assert recovery(fitted).min() > 0.98
    assert_same_model(load(model), fitted)
    assert passes[-1].algorithm == algorithm
    assert passes[0].objective < passes[-1].objective < 0
    assert (passes[-1].number < passes[-1].limit) == (algorithm in ("em", "vb", "cvb0"))
    snapshot = open_store(model).read_newest()
    assert snapshot.header.progress.documents.learned == 1000
    assert snapshot.header.settings.half_life_docs
    assert not snapshot.history().trend().rising.any()

    stream = [f"{text} astrolabe" if "astroaa" in text else text for text in planted_texts(6000, 1)]
    later = OnlineLDA.resume(model).partial_fit(stream).model
    assert "astrolabe" in later.words
    assert later.generations == (0,) * 5
    same = later.transform(texts).argmax(axis=1) == fitted.transform(texts).argmax(axis=1)
    assert same.mean() > 0.97


@pytest.mark.parametrize(
    ("factor", "passes", "algorithm"),
    [(1, None, "gibbs"), (1, 3, "online"), (0.3, None, "online"), (90, None, "online")],
)
def test_the_default_samples_a_small_archive_of_whole_counts(factor, passes, algorithm):
    done = []
    fit_batch(planted_matrix(200) * factor, 5, passes=passes, progress=done.append)
    assert done[-1].algorithm == algorithm


@every_algorithm
@pytest.mark.usefixtures("shares_small_batches")
def test_the_seed_alone_decides_the_model(algorithm):
    def fitted(**options):
        return fit_batch(planted_matrix(40), 3, algorithm=algorithm, passes=4, **options)

    first = fitted(seed=1)
    assert_same_model(first, fitted(seed=1, threads=2))
    assert not np.array_equal(first.beta, fitted(seed=2).beta)


@every_algorithm
def test_given_priors_are_kept_and_beta_is_the_smoothed_counts(algorithm):
    counts = sp.csr_array([[3, 1, 0, 0], [0, 0, 0, 0], [2, 0, 4, 0]])
    fitted = fit_batch(
        counts, 1, algorithm=algorithm, alpha=0.7, eta=0.5, words=["a", "b", "c", "d"]
    )
    assert (fitted.words, fitted.alpha) == (tuple("abcd"), np.float32(0.7))
    np.testing.assert_allclose(fitted.beta[0], np.array([5.5, 1.5, 4.5, 0.5]) / 12, rtol=1e-4)


@every_algorithm
def test_rows_that_weigh_one_token_leave_alpha_alone(algorithm):
    fitted = fit_batch(planted_matrix(300) / 30, 4, algorithm=algorithm, passes=6)
    np.testing.assert_allclose(fitted.alpha, 0.1, rtol=0.25)


@every_algorithm
def test_odd_documents_leave_a_valid_model(algorithm):
    docs = [{"a": 1e9, "b": 0.25}, ["c"], None, {"d": 1e-5}, {"e": -1}, "!!!"]
    with pytest.warns(RuntimeWarning, match="1 rejected.*document 4"):
        fitted = fit_batch(iter(docs), 17, algorithm=algorithm, passes=6)
    assert sorted(fitted.words) == [*"abcd"]
    np.testing.assert_allclose(fitted.beta.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(fitted.transform(docs[:4]).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("docs", "options", "message"),
    [
        ("one text", {}, "single str"),
        ([], {}, "no document has a word"),
        (["the", ""], {}, "no document has a word"),
        (sp.csr_array((0, 3)), {}, "no document has a word"),
        (["oil"], {"algorithm": "mcmc"}, "online, em, vb, cvb0, gibbs"),
        (["oil"], {"passes": 0}, "passes must be"),
        (["oil"], {"algorithm": "em", "burn_in": 5}, 'needs the algorithm "gibbs"'),
        (["oil"], {"algorithm": "gibbs", "burn_in": 200}, "leave no sample"),
        (["oil"], {"algorithm": "em", "eta": "auto"}, '"vb" or "gibbs"'),
        (sp.csr_array(np.ones((30_000, 100))), {"algorithm": "cvb0", "n_topics": 90_000}, "GiB"),
    ],
)
def test_mistakes_are_named(docs, options, message):
    with pytest.raises(LDAError, match=message):
        fit_batch(docs, **options)


@pytest.mark.parametrize("dtype", [object, "string", "str", "category"])
def test_a_series_with_missing_values_is_a_list_with_empty_documents(dtype):
    texts = planted_texts(20)
    series = pd.Series([np.nan, *texts, None, pd.NA], range(50, 27, -1), dtype)
    fitted, clean = fit_batch(series, 3, passes=2), ["", *texts, "", ""]
    assert_same_model(fitted, fit_batch(clean, 3, passes=2))
    assert_same_model(OnlineLDA(3).fit(series, 2).model, OnlineLDA(3).fit(clean, 2).model)
    np.testing.assert_array_equal(fitted.transform(series), fitted.transform(clean))


def test_documents_are_drawn_from_their_own_shares_of_the_topics():
    alpha = [1, 0.5, 0.2, 0.2, 0.1]
    drawn = sample(4000, length=200, alpha=alpha, beta=BETA)
    assert drawn.counts.shape == (4000, len(WORDS))
    assert set(drawn.counts.sum(axis=1)) == {200}
    np.testing.assert_allclose(drawn.theta.mean(axis=0), np.divide(alpha, 2), atol=0.02)
    np.testing.assert_allclose(drawn.counts @ (BETA > 0).T / 200, drawn.theta, atol=0.17)
    expected = 200 * drawn.theta.sum(axis=0) @ BETA
    assert np.mean((drawn.counts.sum(axis=0) - expected) ** 2 / expected) < 1.3


def test_topics_are_drawn_from_their_prior_by_the_seed():
    def drawn(seed):
        return sample(3, n_topics=400, n_words=10, eta=0.4, seed=seed)

    assert (drawn(0).beta ** 2).sum(axis=1).mean() == pytest.approx(1.4 / 5, rel=0.06)
    assert (drawn(0).counts != drawn(0).counts).nnz == 0 < (drawn(0).counts != drawn(1).counts).nnz


@pytest.mark.parametrize(
    "options", [{"beta": [[0.5, 0.2]]}, {"beta": BETA, "alpha": [1, 1]}, {"length": 10**9}]
)
def test_a_sample_that_cannot_be_drawn_is_refused(options):
    with pytest.raises(LDAError, match=r"beta must|alpha has 2|GiB"):
        sample(10**4, **options)
