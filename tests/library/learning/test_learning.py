import pickle
import signal

import numpy as np
import pytest
import scipy.sparse as sp

from online_lda import LDAError, OnlineLDA, evaluate, load
from online_lda._corpus.batches import MAX_DOCUMENT_TOKENS, MAX_WORD_COUNT, cap_counts
from online_lda._corpus.counts import Counts
from online_lda._corpus.matrix import Matrix
from online_lda._inference.statistics import EStepParameters
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import ArchiveBatch
from online_lda._learning.step import step
from online_lda._settings import ALGORITHMS, Settings
from tests.corpus import (
    WORDS,
    assert_same_model,
    planted_matrix,
    planted_texts,
    planted_tokens,
    recovery,
)

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


@every_algorithm
def test_planted_themes_are_recovered(algorithm):
    for seed in range(10):
        model = OnlineLDA(5, algorithm=algorithm, seed=seed).fit(planted_texts(2000, seed)).model
        assert recovery(model).min() > 0.9


@every_algorithm
def test_the_elbo_rises_on_a_fixed_vocabulary(algorithm):
    learner = Learner.create(Settings.create({"n_topics": 5, "algorithm": algorithm}))
    learner.fix_vocabulary(WORDS)
    held_out = next(Matrix.of(planted_matrix(500, seed=1)).rows(500, skip_empty=True))
    bounds = []
    for batch in Matrix.of(planted_matrix(256 * 24)).rows(256, skip_empty=True):
        bounds.append(learner.parameters().statistics(held_out).elbo / held_out.n_tokens)
        step(learner, ArchiveBatch(batch), 0)
    assert np.all(np.diff(bounds[:10]) > 0)
    assert bounds[-1] > bounds[0] + 1


@every_algorithm
@pytest.mark.usefixtures("shares_small_batches")
def test_the_thread_count_does_not_change_the_model(algorithm):
    counts = sp.random_array((700, 6000), density=0.02, rng=0) * 3
    first, *others = (OnlineLDA(20, algorithm=algorithm, threads=n).fit(counts) for n in (1, 2, 5))
    for other in others:
        assert_same_model(first.model, other.model)


@pytest.mark.usefixtures("shares_small_batches")
def test_the_thread_count_does_not_change_a_model_of_text():
    texts = [f"{text} w{i % 700} w{i // 5}" for i, text in enumerate(planted_texts(3000))]
    settings = {"batch_size": 64, "max_words": 1100}
    first, *others = (OnlineLDA(5, threads=n, **settings).fit(texts, 2) for n in (1, 2, 5))
    for other in others:
        assert_same_model(first.model, other.model)


@pytest.mark.parametrize("threads", [1, 2])
def test_an_error_from_the_documents_keeps_the_whole_batches_before_it(threads):
    def failing():
        yield from planted_texts(600)
        raise OSError("gone")

    lda = OnlineLDA(5, threads=threads)
    with pytest.raises(OSError, match="gone"):
        lda.partial_fit(failing())
    assert_same_model(lda.model, OnlineLDA(5).fit(planted_texts(600)[:512]).model)


def test_the_documents_may_save_and_read_the_model_while_steps_overlap(tmp_path):
    texts, seen = planted_texts(2000), {1: [], 2: []}

    def watched(lda, threads):
        for index, text in enumerate(texts, 1):
            yield text
            if index % 257 == 0:
                lda.save(tmp_path)
                seen[threads] += lda.model, load(tmp_path / "latest.safetensors")

    for threads in seen:
        lda = OnlineLDA(300, threads=threads)
        seen[threads].append(lda.partial_fit(watched(lda, threads)).model)
    for one, two in zip(*seen.values(), strict=True):
        assert_same_model(one, two)


def test_ctrl_c_within_a_step_takes_effect_after_it(monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    lda, texts, e_step = OnlineLDA(5), planted_texts(600), EStepParameters.statistics

    def interrupted(*arguments, **options):
        signal.raise_signal(signal.SIGINT)
        return e_step(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(EStepParameters, "statistics", interrupted)
        with pytest.raises(KeyboardInterrupt):
            lda.partial_fit(texts)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert_same_model(lda.partial_fit(texts[256:]).model, OnlineLDA(5).fit(texts).model)


def test_the_first_batch_adds_exactly_its_tokens_and_is_left_unchanged():
    learner = Learner.create(Settings.create({"n_topics": 3}))
    learner.fix_vocabulary(WORDS)
    batch = Counts(
        np.array([0, *range(0, 81, 2)]), np.tile([9, 4], 40), np.tile([1, 3], 40).astype("f")
    )
    assert learner.parameters().statistics(batch).counts.dense().sum(axis=1) == pytest.approx(
        [40, 120]
    )
    assert batch.rows[:2].tolist() == [9, 4]


def test_the_seed_decides_the_model():
    docs = planted_texts(300)
    first, again, other = (OnlineLDA(5, seed=seed).fit(docs).model for seed in (1, 1, 2))
    assert_same_model(first, again)
    assert not np.array_equal(first.beta, other.beta)


def test_fit_starts_afresh_and_passes_repeat():
    docs = planted_texts(300)
    lda = OnlineLDA(5).partial_fit(["some other words"])
    assert lda.fit(docs, passes=2) is lda
    assert_same_model(lda.model, OnlineLDA(5).partial_fit(docs).partial_fit(iter(docs)).model)


def test_text_tokens_and_counts_give_the_same_model():
    tokens = planted_tokens(300)
    counts = [{word: doc.count(word) for word in doc} for doc in tokens]
    expected = OnlineLDA(5).fit(map(" ".join, tokens)).model
    assert_same_model(OnlineLDA(5).fit(tokens).model, expected)
    assert_same_model(OnlineLDA(5).fit(counts).model, expected)


def test_tokens_are_taken_as_they_are():
    model = OnlineLDA(2).fit([["New York", "the", "a", "42"], {"C++": 2.5, "unused": 0}]).model
    assert set(model.words) == {"New York", "the", "a", "42", "C++"}


def test_empty_documents_change_nothing():
    docs = planted_texts(600)
    mixed = [each for doc in docs for each in (doc, "", "the !!!", None, [], {})]
    assert_same_model(OnlineLDA(5).fit(mixed).model, OnlineLDA(5).fit(docs).model)


def test_a_lone_last_document_weighs_no_more_than_one_in_a_full_batch():
    def weight(n_docs):
        learner = OnlineLDA(1).fit([*planted_tokens(n_docs - 1), ["odd"] * 30])._learner
        return learner.beta().rows(np.array([learner.vocabulary.words.index("odd")])).item()

    assert weight(256 * 8 + 1) == pytest.approx(weight(256 * 8), rel=0.2)


@pytest.mark.parametrize(
    "bad",
    [{"x": np.nan}, {"x": np.inf}, {"x": -1}, {"x": "1"}, [1], ["\ud800"], ["x" * 2000], b"x", 3.5],
)
def test_a_bad_document_alone_is_rejected(bad):
    docs = planted_tokens(20)
    with pytest.warns(RuntimeWarning, match="1 rejected.*document 5"):
        lda = OnlineLDA(3).fit([*docs[:5], bad, *docs[5:]])
    assert_same_model(lda.model, OnlineLDA(3).fit(docs).model)


def test_a_bad_row_alone_is_rejected_and_the_matrix_is_left_alone():
    good = planted_matrix(20).astype(float)
    matrix = sp.vstack([good[:5], good[[0]] * -1, good[[0]] * 0, good[5:]], format="csr")
    before = matrix.data.copy()
    with pytest.warns(RuntimeWarning, match="document 5.*not negative"):
        lda = OnlineLDA(3).fit(matrix)
    assert_same_model(lda.model, OnlineLDA(3).fit(good).model)
    np.testing.assert_array_equal(matrix.data, before)


def test_one_documents_weight_is_capped():
    counts = np.array([1e6, 2, 3, *[400] * 50], np.float32)
    batch, n_capped = cap_counts(Counts(np.array([0, 2, 2, 3, 53, 53]), np.arange(53), counts))
    assert n_capped == 2
    assert batch.counts[:3].tolist() == [MAX_WORD_COUNT, 2, 3]
    assert batch.counts[3:].sum() == pytest.approx(MAX_DOCUMENT_TOKENS)


def test_a_huge_count_leaves_the_themes_intact():
    docs = planted_tokens(5000)
    assert recovery(OnlineLDA(5).fit([*docs, {WORDS[0]: 10**400}]).model).min() > 0.9
    clean, hit = (
        evaluate(OnlineLDA(5).fit([*docs[:4000], *odd, *docs[4000:]]).model, planted_tokens(500, 1))
        for odd in ([], [{WORDS[0]: 10**6}])
    )
    assert hit.perplexity == pytest.approx(clean.perplexity, rel=0.01)


@every_algorithm
def test_many_topics_and_tiny_priors_stay_finite(algorithm):
    matrix = sp.hstack([planted_matrix(600), sp.csr_array((600, 5000))])
    lda = OnlineLDA(200, algorithm=algorithm, alpha=1e-6, eta=1e-6, tau0=0).fit(matrix, passes=2)
    np.testing.assert_allclose(lda.model.beta.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(lda.model.transform(matrix).sum(axis=1), 1)


@pytest.mark.parametrize("kind", [sp.csr_matrix, sp.csc_array, sp.coo_array, sp.dok_array])
def test_a_matrix_fixes_the_vocabulary(kind):
    lda = OnlineLDA(5, max_words=10).fit(kind(planted_matrix(300)), words=np.array(WORDS))
    lda.partial_fit(["brand new words"] * 10)
    assert lda.model.words == tuple(WORDS)
    assert_same_model(lda.model, OnlineLDA(5).fit(planted_matrix(300), words=WORDS).model)


def test_words_may_map_each_name_to_its_column():
    lda = OnlineLDA(2).fit(sp.csr_array([[1, 2]]), words={"second": 1, "first": 0})
    assert lda.model.words == ("first", "second")


def test_a_named_matrix_continues_a_model_of_text():
    first, second = (OnlineLDA(5).fit(planted_texts(300)) for _ in range(2))
    first.partial_fit(planted_matrix(300, seed=1), words=WORDS)
    assert_same_model(first.model, second.partial_fit(planted_tokens(300, seed=1)).model)
    with pytest.raises(LDAError, match="words="):
        first.partial_fit(planted_matrix(3))


@pytest.mark.parametrize(
    ("docs", "options", "message"),
    [
        ("one string", {}, "Pass a list"),
        ({"oil": 1}, {}, "Pass a list"),
        (np.ones((2, 2)), {}, "csr_array"),
        (None, {}, "not a collection"),
        (iter(["a b"]), {"passes": 2}, "only once"),
        (["a b"], {"passes": 0}, "passes"),
        (["a b"], {"words": ["a"]}, "sparse matrix"),
        (planted_matrix(2), {"words": ["a"]}, "200 columns"),
        (planted_matrix(2), {"words": set(WORDS)}, "in the order"),
        (planted_matrix(2), {"words": dict.fromkeys(WORDS, 0)}, "its column"),
        (sp.csr_array(([1, 1], [1, 3], [0, 2]), shape=(1, 3)), {}, "malformed"),
    ],
)
def test_wrong_input_is_refused_before_the_model_is_forgotten(docs, options, message):
    lda = OnlineLDA(2).fit(planted_texts(5))
    before = lda.model
    with pytest.raises(LDAError, match=message):
        lda.fit(docs, **options)
    assert lda.model is before


@pytest.mark.parametrize(
    "setting",
    [
        {"n_topics": 0},
        {"n_topics": 2.5},
        {"n_topics": True},
        {"algorithm": "magic"},
        {"alpha": 0},
        {"alpha": [0.1, 0.2]},
        {"alpha": "learn"},
        {"eta": float("nan")},
        {"kappa": 2},
        {"half_life_docs": -1},
        {"batch_size": None},
        {"seed": -1},
        {"threads": 0},
    ],
)
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(LDAError, match=next(iter(setting))):
        OnlineLDA(**setting)


def test_a_model_that_cannot_fit_in_memory_is_refused_with_the_estimate():
    with pytest.raises(LDAError, match=r"need about [\d,.]+ GiB"):
        OnlineLDA(100_000, max_words=9_000_000)


def test_there_is_no_model_before_the_first_word():
    with pytest.raises(LDAError, match="not ready"):
        _ = OnlineLDA().partial_fit(["", "the"]).model


def test_a_learner_can_cross_to_another_process():
    lda = OnlineLDA(3, threads=2).fit(planted_texts(50))
    unpickled = pickle.loads(pickle.dumps(lda))
    more = planted_texts(50, seed=1)
    assert_same_model(unpickled.partial_fit(more).model, lda.partial_fit(more).model)
