"""Compact snapshots, of a learner with a dense table and of one with lists."""

import pickle
import runpy
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from online_lda import LDAError, OnlineLDA, SavedModel, _ram, evaluate, fit_batch, load
from online_lda._errors import DamagedSnapshotError, LockedError
from online_lda._inference.word_lists import WordLists
from online_lda._model.beta import ListedBeta
from online_lda._snapshots import container
from online_lda._snapshots.stores import open_store
from tests.changes import change
from tests.corpus import WORDS, assert_same_model, phrase_texts, planted_matrix, planted_texts
from tests.processes import ROOT

LATEST = "latest.safetensors"
FEW, MANY = 5, 800
both_learners = pytest.mark.parametrize("n_topics", [FEW, MANY])
TEXTS = phrase_texts(600, ["Los Angeles", "New York", "crude oil", "Red Sea", "ice cream"])


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A compact model that has forgotten its random start, and so lists few of its counts."""
    lda = OnlineLDA(FEW, compact_snapshots=True, batch_size=16, half_life_docs=100)
    lda.partial_fit(TEXTS * 3).save(folder := tmp_path_factory.mktemp("compact"))
    return folder


@pytest.fixture
def saved(template, model):
    return shutil.copytree(template, model)


def layouts(folder):
    return [row["compact"] for row in SavedModel(folder).snapshots()]


def test_the_two_sizes_reach_both_kinds_of_learner():
    tables = (OnlineLDA(k).partial_fit(TEXTS)._learner.beta().table for k in (FEW, MANY))
    assert [isinstance(table, WordLists) for table in tables] == [False, True]


@both_learners
@pytest.mark.parametrize("make", [planted_texts, planted_matrix])
def test_resuming_goes_on_bit_for_bit_in_either_layout(n_topics, make, model):
    """Few slots and a short half-life make the learner evict words and rescale its counts."""
    settings = {"max_words": 120, "batch_size": 16, "half_life_docs": 20}
    straight = OnlineLDA(n_topics, **settings)
    stopped = OnlineLDA(n_topics, **settings, compact_snapshots=True)
    for seed, layout in enumerate(["compact", "dense", "compact", "dense"]):
        straight.partial_fit(make(200, seed))
        stopped.partial_fit(make(200, seed)).save(model)
        assert_same_model(load(model), stopped.model)
        SavedModel(model).convert(layout)
        stopped = OnlineLDA.resume(model)
    assert_same_model(stopped.model, straight.model)
    assert layouts(model)[-4:] == [False, True, True, False]


def test_levelling_keeps_the_top_words_and_the_quality(saved):
    compact = load(saved)
    SavedModel(saved).convert("dense")
    dense = load(saved)
    assert len(compact._beta.lists.values) < 0.5 * dense.beta.size
    np.testing.assert_allclose(compact.beta.sum(axis=1), 1, rtol=1e-5)
    assert compact.labels == dense.labels
    for ours, theirs in zip(compact.top_words(40), dense.top_words(40), strict=True):
        assert dict(ours) == pytest.approx(dict(theirs), rel=1e-5)
    ours, theirs = (evaluate(each, TEXTS).perplexity for each in (compact, dense))
    assert ours == pytest.approx(theirs, rel=0.005)


def test_a_learner_with_lists_stores_them_once_and_loses_nothing(model):
    OnlineLDA(MANY, compact_snapshots=True).partial_fit(TEXTS).save(model)
    compact, memory = load(model), load_file(model / "memory" / "00000001.safetensors")
    assert not [name for name in load_file(model / LATEST) if name.startswith("resume.counts")]
    assert len(memory["resume.withheld"]) < 10
    SavedModel(model).convert("dense")
    np.testing.assert_array_equal(load_file(model / LATEST)["beta"], compact.beta)


@both_learners
def test_nothing_that_reads_a_model_builds_its_table(n_topics, model, tmp_path, monkeypatch):
    monkeypatch.delattr(ListedBeta, "table")
    seeds = {"Stars": ["astroab"]} if n_topics == FEW else None  # which need a dense table
    fit_batch(TEXTS, n_topics, passes=1, seed_words=seeds, compact_snapshots=True, save_to=model)
    loaded, saved = pickle.loads(pickle.dumps(load(model))), SavedModel(model)
    assert (loaded.labels[0] == "Stars") == bool(seeds)
    assert all(topic["coherence"] is not None for topic in loaded.topic_quality())
    assert loaded.score(TEXTS[:1])[0]["status"] == "ok"
    assert list(loaded.infer("bakeab").phi) == ["bakeab"]
    assert evaluate(loaded, TEXTS[:50]).perplexity < len(WORDS)
    assert any("Los Angeles" in topic["phrases"] for topic in saved.topics())
    assert sum(len(theme["topics"]) for theme in saved.themes()) == n_topics
    OnlineLDA.resume(model).save(model)
    assert all(topic["cosine"] > 0.9999 for topic in saved.diff()["topics"])
    if n_topics == FEW:  # the map of many topics takes seconds
        saved.write_report(tmp_path / "report.html", TEXTS[:50])
    assert saved.forget(["bakeab"])["found"] == [True]
    assert "bakeab" not in load(model).words
    assert layouts(model) == [True]


@both_learners
def test_retired_ids_and_forgotten_columns_are_as_in_a_dense_snapshot(n_topics, model):
    lda = OnlineLDA(n_topics, compact_snapshots=True).partial_fit(planted_matrix(300), words=WORDS)
    change(lda, merge=(1, 0), drop=2).save(model)
    SavedModel(model).forget([WORDS[0]])
    compact, documents = load(model), planted_matrix(20, seed=1)
    SavedModel(model).convert("dense")
    dense = load(model)
    np.testing.assert_allclose(compact.beta[1:3, 1:], 1 / (len(WORDS) - 1), rtol=1e-6)
    assert np.all(compact.beta[:, 0] == np.float32(1e-12))
    np.testing.assert_allclose(compact.beta, dense.beta, atol=1e-4)
    assert not compact.transform(documents)[:, 1:3].any()
    only_forgotten = documents[:1].multiply(0).tolil()
    only_forgotten[0, 0] = 1
    prior = compact.alpha / compact.alpha.sum()
    np.testing.assert_allclose(compact.transform(only_forgotten.tocsr())[0], prior, rtol=1e-3)


@both_learners
def test_without_its_memory_file_it_resumes_from_the_same_topics(n_topics, model):
    lda = OnlineLDA(n_topics, compact_snapshots=True, batch_size=16, half_life_docs=100)
    change(lda.partial_fit(TEXTS), merge=(1, 0)).save(model)
    shutil.rmtree(model / "memory")
    np.testing.assert_allclose(OnlineLDA.resume(model).model.beta, load(model).beta, rtol=1e-3)


def test_converting_deletes_nothing_and_a_rollback_keeps_the_layout(saved):
    model = SavedModel(saved)
    assert model.convert("Compact") == {"snapshot": 1, "converted": False}
    for layout in ["dense", "compact"] * 3:
        assert model.convert(layout)["converted"]
    model.roll_back(2)
    assert layouts(saved) == [True, False, True, False, True, False, True, True]
    np.testing.assert_array_equal(
        load(saved).beta, load(saved / "snapshots/00000001.safetensors").beta
    )


def test_a_conversion_that_is_refused_changes_nothing(saved, tmp_path, monkeypatch):
    model, before = SavedModel(saved), (saved / LATEST).read_bytes()
    with open_store(saved).writing(), pytest.raises(LockedError):
        model.convert("dense")
    with pytest.raises(LDAError, match='"compact" or "dense", not \'sparse\''):
        model.convert("sparse")
    with pytest.raises(LDAError, match="is not a model folder"):
        SavedModel(saved / LATEST).convert("dense")
    with pytest.raises(LDAError):
        SavedModel(tmp_path / "absent").convert("dense")
    assert not (tmp_path / "absent").exists()

    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(container, "save_file", fill_disk)
    with pytest.raises(LDAError, match="No space left"):
        model.convert("dense")
    assert (layouts(saved), (saved / LATEST).read_bytes()) == ([True], before)


def test_dense_snapshots_that_cannot_fit_are_refused_at_the_start(model, monkeypatch):
    monkeypatch.setattr(_ram, "cgroup_limits", lambda *_: (4 * 10**9,))
    with pytest.raises(LDAError, match=r"10,000 topics of 100,000 words.*--compact-snapshots"):
        OnlineLDA(10_000, max_words=100_000)
    lda = OnlineLDA(10_000, max_words=100_000, compact_snapshots=True)
    lda.partial_fit(TEXTS[:5]).save(model)
    with pytest.raises(LDAError, match="--compact-snapshots"):
        SavedModel(model).convert("dense")
    assert layouts(model) == [True]


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [
        ("starts", 0, 1),
        ("starts", 1, 10**9),
        ("starts", -1, 10**9),
        ("topics", -1, FEW),
        ("topics", slice(None), 0),
        ("values", 0, -1),
        ("values", 0, np.nan),
        ("floors", 0, 0),
        ("scales", 0, -1),
    ],
)
def test_lists_that_are_out_of_order_are_refused(saved, name, place, value):
    tensors, metadata = container.read(saved / LATEST)
    tensors[f"beta.{name}"][place] = value
    container.write(saved / "changed", tensors, metadata)
    with pytest.raises(DamagedSnapshotError):
        load(saved / "changed")


def test_the_first_release_refuses_it_by_its_version(saved):
    read = runpy.run_path(str(ROOT / "tests/fixtures/container-4209623.py.txt"))["read"]
    with pytest.raises(LDAError, match=r"has format version 3.* Upgrade online-lda"):
        read(saved / LATEST)


def test_the_setting_is_true_or_false():
    with pytest.raises(LDAError, match="compact_snapshots must be True or False, not 'no'"):
        OnlineLDA(compact_snapshots="no")
