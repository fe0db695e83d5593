import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import digamma

from online_lda import LDAError, OnlineLDA, fit_batch
from online_lda._batch.plan import BATCH_ALGORITHMS
from online_lda._inference.priors import (
    alpha_statistics,
    mean_field_prior,
    update_alpha,
    update_eta,
)
from online_lda._kernels import reference
from online_lda._settings import ALGORITHMS
from tests.corpus import BETA, assert_same_model, planted_matrix


def drawn(prior, n_rows, length):
    rng = np.random.default_rng(0)
    return rng.multinomial(length, rng.dirichlet(prior, n_rows)).astype(np.float32)


def test_the_steps_match_the_plain_one():
    alpha, shares = np.linspace(0.01, 0.5, 7), drawn(np.full(7, 0.1), 50, 40) * np.float32(0.9)
    plain = reference.prior_step(alpha, shares.astype(float), 0.05)
    np.testing.assert_allclose(
        update_alpha(alpha, alpha_statistics(alpha, shares), np.full(7, 0.05)), plain, rtol=1e-5
    )
    plain = reference.prior_step(np.full(7, 0.3), shares.astype(float), 0.05).mean()
    found = update_eta(0.3, shares.T.copy(), shares.sum(axis=1), 7, 0.05)
    assert found == pytest.approx(plain, rel=1e-5)


def test_the_steps_find_the_prior_that_made_the_counts():
    truth, alpha = np.array([0.02, 0.05, 0.2]), np.full(3, 0.1)
    for shares in np.split(drawn(truth, 60_000, 50), 300):
        alpha = update_alpha(alpha, alpha_statistics(alpha, shares), np.full(3, 0.05))
    np.testing.assert_allclose(alpha, truth, rtol=0.1)


@given(
    st.lists(
        st.lists(st.sampled_from([0, 1e-6, 0.5, 30, 1e4]), min_size=3, max_size=3), min_size=1
    ),
    st.floats(0, 1),
)
def test_the_priors_stay_positive_and_finite(rows, rho):
    counts, alpha, eta = np.array(rows, np.float32), np.full(3, 0.1), 0.01
    for _ in range(40):
        alpha = update_alpha(alpha, alpha_statistics(alpha, counts), np.full(3, rho))
        eta = update_eta(eta, counts, counts.sum(axis=0), len(counts), rho)
    assert all(1e-6 < prior <= 100 for prior in (*alpha, eta))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.usefixtures("shares_small_batches")
def test_the_common_theme_gets_the_larger_alpha(algorithm, threads):
    rng = np.random.default_rng(0)
    docs = sp.csr_array(rng.multinomial(30, rng.dirichlet([0.16, 0.04], 10_000) @ BETA[:2]))
    model = OnlineLDA(2, algorithm=algorithm, threads=threads).fit(docs).model
    common = model.beta[:, 0].argmax()
    assert model.alpha[common] > 2 * model.alpha[1 - common] > 0


@given(st.lists(st.floats(1e-4, 100), min_size=1, max_size=6))
def test_mean_field_weighs_unused_topics_in_proportion_to_a_learned_alpha(values):
    alpha = np.array(values)
    shifts = digamma(mean_field_prior(alpha)) - np.log(alpha)
    np.testing.assert_allclose(shifts, digamma(alpha.mean()) - np.log(alpha.mean()), atol=5e-3)


def short_texts(n_docs):
    """Two to eight words, of which half are common to all of 20 subjects."""
    rng, zipf = np.random.default_rng(0), 1 / np.arange(2, 1502)
    own = np.kron(np.eye(20), zipf[:75] / zipf[:75].sum())
    beta = np.hstack([own, np.tile(zipf / zipf.sum(), (20, 1))]) / 2
    lengths = rng.integers(2, 9, n_docs)
    words = [rng.choice(3000, lengths[k::20].sum(), p=beta[k]) for k in range(20)]
    owners = [np.repeat(np.arange(n_docs)[k::20], lengths[k::20]) for k in range(20)]
    places = np.concatenate(owners), np.concatenate(words)
    return sp.csr_array((np.ones(lengths.sum()), places), (n_docs, 3000))


@pytest.mark.parametrize(
    ("learn", "algorithm"),
    [("stream", a) for a in ALGORITHMS] + [("archive", a) for a in BATCH_ALGORITHMS],
)
def test_no_topic_takes_over_short_texts(learn, algorithm):
    docs = short_texts(30_000)
    if learn == "stream":
        model = OnlineLDA(20, algorithm=algorithm).fit(docs, passes=3).model
    else:
        model = fit_batch(docs, 20, algorithm=algorithm, passes=20)
    assert np.bincount(model.transform(docs[:3000]).argmax(axis=1)).max() < 0.2 * 3000


def test_a_given_alpha_is_kept():
    assert OnlineLDA(2, alpha=[0.5, 2]).fit(planted_matrix(600)).model.alpha.tolist() == [0.5, 2]


def test_eta_is_learned_under_vb_and_survives_a_restart(tmp_path):
    lda = OnlineLDA(5, algorithm="vb", eta="auto").fit(planted_matrix(5000))
    assert 0 < lda._learner.eta != pytest.approx(0.01, rel=0.2)
    lda.save(tmp_path)
    more = planted_matrix(500, seed=1)
    assert_same_model(
        OnlineLDA.resume(tmp_path).partial_fit(more).model, lda.partial_fit(more).model
    )
    with pytest.raises(LDAError, match='only with the algorithm "vb"'):
        OnlineLDA(eta="auto")
