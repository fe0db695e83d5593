"""The library works with scikit-learn and pyLDAvis."""

import joblib
import numpy as np
import pyLDAvis
import pytest
from sklearn import decomposition
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from online_lda import OnlineLDA, fit_batch
from online_lda._inference.count_forms import SPARSE_FROM
from online_lda.sklearn import LatentDirichletAllocation
from tests.corpus import BETA, planted_matrix, planted_texts, planted_tokens

COUNTS = planted_matrix(600)


def nearest_cosines(components):
    norms = np.outer(np.linalg.norm(BETA, axis=1), np.linalg.norm(components, axis=1))
    return (BETA @ components.T / norms).max(axis=1)


def test_it_passes_scikit_learns_checks():
    results = check_estimator(LatentDirichletAllocation(max_iter=2), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("method", ["batch", "online"])
def test_it_has_the_attributes_of_scikit_learns_estimator(method):
    options = {"learning_method": method, "doc_topic_prior": 0.1, "topic_word_prior": 0.05}
    theirs = decomposition.LatentDirichletAllocation(5, max_iter=1, **options).fit(COUNTS[:50])
    ours = LatentDirichletAllocation(5, random_state=0, **options).fit(COUNTS)
    for name in (name for name in vars(theirs) if name.endswith("_")):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)), name
    assert (ours.doc_topic_prior_, ours.topic_word_prior_, ours.n_iter_) == (0.1, 0.05, 10)
    assert nearest_cosines(ours.components_).min() > 0.98
    np.testing.assert_allclose(ours.components_.sum(axis=0), COUNTS.sum(axis=0) + 0.25, rtol=1e-3)
    assert ours.bound_ == ours.perplexity(COUNTS) == np.exp(-ours.score(COUNTS) / COUNTS.sum())
    np.testing.assert_allclose(ours.transform(COUNTS, normalize=False).sum(axis=1), 30.5)

    vars(theirs).update(
        components_=ours.components_, exp_dirichlet_component_=ours.exp_dirichlet_component_
    )
    assert abs(ours.transform(COUNTS) - theirs.transform(COUNTS)).mean() < 0.005


def test_an_estimator_of_many_topics_is_scored_as_its_dense_components_are():
    lda = LatentDirichletAllocation(SPARSE_FROM, doc_topic_prior=0.01, max_iter=1, random_state=0)
    bound = lda.fit(COUNTS[:100]).bound_
    lda.components_ = lda.components_.copy()
    assert lda.perplexity(COUNTS[:100]) == pytest.approx(bound, rel=1e-3)


def test_partial_fit_goes_on_after_a_pickle(tmp_path):
    lda = LatentDirichletAllocation(5, random_state=0).partial_fit(COUNTS)
    joblib.dump(lda, tmp_path / "lda")
    restored = joblib.load(tmp_path / "lda")
    for each in lda, restored:
        each.partial_fit(planted_matrix(3000, seed=1))
    np.testing.assert_array_equal(lda.components_, restored.components_)
    assert nearest_cosines(lda.components_).min() > 0.95


def test_assigned_components_are_used_and_a_refused_fit_changes_nothing():
    lda = LatentDirichletAllocation(5, doc_topic_prior=0.1, max_iter=1).fit(COUNTS)
    shares, score, restored = lda.transform(COUNTS), lda.score(COUNTS), LatentDirichletAllocation()
    with pytest.raises(ValueError, match="no count"):
        lda.fit(COUNTS * 0)
    assert lda.score(COUNTS) == score
    for each in restored, lda:
        each.exp_dirichlet_component_ = lda.exp_dirichlet_component_[::-1]
        each.components_, each.doc_topic_prior_ = lda.components_[::-1], 0.1
        np.testing.assert_allclose(each.transform(COUNTS), shares[:, ::-1], atol=1e-3)


def test_it_stops_when_perplexity_has_settled(capsys):
    lda = LatentDirichletAllocation(5, max_iter=50, evaluate_every=2, verbose=1, random_state=0)
    assert 4 <= lda.fit(COUNTS).n_iter_ < 50
    assert "iteration: 2 of max_iter: 50, perplexity: " in capsys.readouterr().out


def test_a_grid_search_finds_the_number_of_themes():
    lda = LatentDirichletAllocation(max_iter=3, random_state=0)
    grid = {"latentdirichletallocation__n_components": [2, 5, 30]}
    search = GridSearchCV(make_pipeline(CountVectorizer(), lda), grid, cv=2)
    best = search.fit(planted_texts(600)).best_estimator_
    assert best[-1].n_components == 5
    assert best.transform(["astroaa astroab"]).max() > 0.8
    assert best.get_feature_names_out()[0] == "latentdirichletallocation0"


@pytest.mark.parametrize("with_documents", [False, True])
def test_pyldavis_shows_each_topic_under_its_own_id(with_documents):
    docs = [[w.replace("astroaa", "</script>") for w in doc] for doc in planted_tokens(1500)]
    model = OnlineLDA(8).fit(docs).model
    shown = pyLDAvis.prepare(**model.to_pyldavis(docs if with_documents else None), n_jobs=1)
    for k, ((word, _),) in enumerate(model.top_words(1)):
        terms = shown.topic_info[shown.topic_info.Category == f"Topic{k}"]
        assert terms.Term[terms.logprob.idxmax()] == word.replace("<", "＜")
    sizes = shown.topic_coordinates.sort_values("topics").Freq / 100
    np.testing.assert_allclose(sizes, model.transform(docs).mean(axis=0), atol=0.05)
    assert "</script>" not in shown.to_json()


@pytest.mark.filterwarnings("ignore:the topics predict")
def test_pyldavis_makes_a_page_of_a_model_with_many_empty_topics(tmp_path):
    model = fit_batch(planted_texts(30), 50)
    assert len(np.unique(model.beta, axis=0)) < 45  # so there are identical topics
    arguments = model.to_pyldavis()
    np.testing.assert_allclose(arguments["topic_term_dists"], model.beta, rtol=0.06)
    assert "mds" not in arguments  # callers pass their own
    shown = pyLDAvis.prepare(**arguments, n_jobs=1, lambda_step=0.5)
    pyLDAvis.save_html(shown, str(tmp_path / "page.html"))
    assert "astroaa" in (tmp_path / "page.html").read_text()
