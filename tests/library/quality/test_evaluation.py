from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp

from online_lda import LDAError, OnlineLDA, evaluate
from online_lda._corpus.matrix import Matrix
from online_lda._inference.completion import TokenSplitter, completion_log_likelihoods
from online_lda._model import scorer
from online_lda._model.topic_model import TopicModel
from tests.corpus import BETA, WORDS, planted_matrix, planted_texts, planted_tokens


def model_of(beta, words=WORDS):
    beta = np.array(beta) + 1e-9
    beta, even = beta / beta.sum(axis=1, keepdims=True), np.full(len(beta), 1 / len(beta))
    return TopicModel(beta.astype("f"), even.astype("f"), words, (), even)


def test_a_uniform_model_has_the_perplexity_of_its_vocabulary():
    found = evaluate(model_of(np.ones((3, 100)), WORDS[:100]), planted_tokens(50))
    assert found.perplexity == pytest.approx(100, rel=1e-5)
    assert found.unigram_perplexity == pytest.approx(100, rel=1e-5)
    assert found.known_tokens + found.unknown_tokens == 50 * 30
    assert found.known_tokens == planted_matrix(50)[:, :100].sum()
    assert (found.diversity, found.duplicates) == (pytest.approx(1 / 3), 2)


def test_true_topics_beat_shuffled_ones_and_a_learner_comes_close():
    docs = planted_texts(1000, seed=1)
    true = evaluate(model_of(BETA), docs)
    shuffled = evaluate(model_of(np.random.default_rng(0).permuted(BETA, axis=1)), docs)
    learned = evaluate(OnlineLDA(5).fit(planted_texts(2000), passes=3).model, docs)
    assert true.perplexity < true.unigram_perplexity / 2 < shuffled.perplexity
    assert true.npmi > 0.3 > 0.1 > shuffled.npmi
    assert learned.perplexity == pytest.approx(true.perplexity, rel=0.05)
    assert learned.unigram_perplexity == pytest.approx(true.unigram_perplexity, rel=0.02)
    assert (true.diversity, true.duplicates, true.documents) == (1, 0, 1000)


def test_completion_uses_the_scores_of_transform_and_hides_what_it_predicts():
    matrix, model = planted_matrix(40), model_of(BETA + 0.001)
    shown, hidden = TokenSplitter().split(next(Matrix.of(matrix).rows(40, skip_empty=False)))
    halves = np.zeros((2, *matrix.shape))
    for dense, half in zip(halves, (shown, hidden), strict=True):
        dense[half.document_numbers(), half.rows] = half.counts
    np.testing.assert_array_equal(halves.sum(axis=0), matrix.toarray())
    assert shown.n_tokens == pytest.approx(hidden.n_tokens, rel=0.2)

    theta = model.transform(sp.csr_array(halves[0]))
    plain = (halves[1] * np.log(theta @ model.beta)).sum(axis=1)
    found = completion_log_likelihoods(model._scorer.beta, model.alpha, shown, hidden)
    np.testing.assert_allclose(found, plain, rtol=1e-5)


def test_npmi_matches_a_reference_implementation():
    docs, model = [set(doc) for doc in planted_tokens(700)], model_of(BETA + np.roll(BETA, 40, 1))

    def p(*words):
        return np.mean([doc.issuperset(words) for doc in docs])

    plain = [
        np.mean([np.log(p(a, b) / p(a) / p(b)) / -np.log(p(a, b)) for a, b in combinations(top, 2)])
        for top in ([word for word, _ in row] for row in model.top_words(10))
    ]
    assert evaluate(model, planted_tokens(700)).topic_npmi == pytest.approx(plain)


def test_npmi_is_at_its_limits_for_words_that_never_or_always_co_occur():
    model = model_of([[1, 1]], ["oil", "gas"])
    assert evaluate(model, [["oil"] * 9] * 5).npmi == -1
    assert evaluate(model, [["oil", "gas"] * 9] * 5).npmi == 1
    assert evaluate(model_of([[1]], ["oil"]), [["oil"] * 9]).npmi == 0


def test_the_form_and_batching_of_documents_do_not_matter(monkeypatch):
    model = model_of(BETA)
    expected = evaluate(model, planted_texts(600))
    assert evaluate(model, planted_matrix(600), words=WORDS) == expected
    monkeypatch.setattr(scorer, "_BATCH_DOCS", 7)
    found = evaluate(model, (each for doc in planted_tokens(600) for each in (doc, "", None)))
    assert found.perplexity == pytest.approx(expected.perplexity, rel=1e-6)
    assert (found.topic_npmi, found.documents) == (expected.topic_npmi, 600)


@pytest.mark.parametrize(
    ("docs", "message"),
    [([], "too little"), (["unheard words"], "knows 0 of"), ("text", "Pass a list")],
)
def test_unusable_documents_give_a_clear_error(docs, message):
    with pytest.raises(LDAError, match=message):
        evaluate(model_of(BETA), docs)


@pytest.mark.parametrize("model", [OnlineLDA(2), "models/news"])
def test_what_is_not_a_model_is_refused(model):
    with pytest.raises(LDAError, match="not a TopicModel"):
        evaluate(model, ["oil prices"])
