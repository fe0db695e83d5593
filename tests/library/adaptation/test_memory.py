"""Remembered documents, and their file beside a snapshot."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from online_lda import OnlineLDA, load
from online_lda._adaptation.document_memory import DocumentMemory
from online_lda._corpus.counts import Counts
from online_lda._text.key_index import KeyIndex
from tests.corpus import assert_same_model, planted_texts, recovery

KEYS = st.integers(1, 2**32 - 1)


@given(st.lists(st.lists(st.lists(KEYS, max_size=4), min_size=1, max_size=9)), st.integers(0, 20))
def test_the_memory_is_the_latest_documents(batches, most_docs):
    memory, plain = DocumentMemory(), []
    for docs in batches:
        keys = np.array([key for doc in docs for key in doc], np.int64)
        memory.add(
            Counts(np.cumsum([0, *map(len, docs)]), keys, np.ones(len(keys), "f")), most_docs
        )
        plain += docs
    first, held = max(len(plain) - most_docs, 0), memory.documents(np.arange(len(plain)))
    assert memory.positions().tolist() == list(range(first, len(plain)))
    assert [part.tolist() for part in np.split(held.rows, held.starts[1:])[:-1]] == plain[first:]


def test_long_documents_do_not_make_the_memory_larger():
    memory, n_words = DocumentMemory(), 50_000
    document = Counts(np.array([0, n_words]), np.arange(1, n_words + 1), np.ones(n_words, "f"))
    for _ in range(100):
        memory.add(document, 1000)
    assert len(memory) == 20


@given(st.lists(KEYS, unique=True), st.lists(KEYS))
def test_keys_are_found_as_in_a_dict(keys, others):
    index, asked = KeyIndex(np.array(keys, np.uint32)), keys + others
    plain = {key: place for place, key in enumerate(keys)}
    assert index.find(np.array(asked, np.int64)).tolist() == [plain.get(k, -1) for k in asked]


def test_the_memory_survives_a_restart(model):
    (lda := OnlineLDA(5).fit(planted_texts(2000))).save(model)
    assert_same_model(OnlineLDA.resume(model).refine().model, lda.refine().model)
    assert not np.array_equal(lda.model.beta, load(model).beta)


def test_the_memory_makes_no_snapshot_larger(tmp_path):
    for name, size in {"some": 100, "many": 900}.items():
        OnlineLDA(5, memory_docs=size).fit(planted_texts(1000)).save(tmp_path / name)
    sizes = [(tmp_path / name / "latest.safetensors").stat().st_size for name in ("some", "many")]
    assert sizes[0] == sizes[1]


def test_a_memory_goes_with_its_snapshot(model):
    lda = OnlineLDA(5).fit(planted_texts(300))
    for _ in range(7):
        lda.save(model)
    kept = [{file.name for file in (model / part).iterdir()} for part in ("memory", "snapshots")]
    assert kept[0] == kept[1]
    assert len(kept[0]) == 5


@pytest.mark.parametrize("harm", ["cut", "of another snapshot"])
def test_a_damaged_memory_costs_a_warning_and_no_topic(model, harm):
    lda = OnlineLDA(5).fit(planted_texts(2000))
    lda.save(model)
    lda.save(model)
    older, newest = sorted((model / "memory").iterdir())
    newest.write_bytes(newest.read_bytes()[:-9] if harm == "cut" else older.read_bytes())
    with pytest.warns(RuntimeWarning, match="without the remembered documents"):
        resumed = OnlineLDA.resume(model)
    assert_same_model(resumed.model, lda.model)


def test_a_users_own_file_among_the_memory_files_is_kept(model):
    (lda := OnlineLDA(5).fit(planted_texts(100))).save(model)
    (own := model / "memory" / "mine.safetensors").touch()
    lda.save(model)
    assert own.exists()


def test_the_memory_may_be_deleted(model):
    OnlineLDA(5).fit(planted_texts(20_000)).save(model)
    shutil.rmtree(model / "memory")
    lda = OnlineLDA.resume(model).partial_fit(planted_texts(100, 1))
    before = lda.model
    with pytest.warns(RuntimeWarning, match="not refined.* 100 recent documents"):
        assert_same_model(lda.refine().model, before)
    assert recovery(lda.partial_fit(planted_texts(5000, 2)).model).min() > 0.95


def test_counts_are_rounded_as_numpy_rounds_them():
    halves = np.arange(0x0400, 0x6000, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties, others = (halves[1:] + halves[:-1]) / 2, np.random.default_rng(0).random(1000) * 500
    counts = np.concatenate((halves, ties, others, [1e-6]), dtype=np.float32)
    memory = DocumentMemory()
    memory.add(Counts(np.array([0, len(counts)]), np.arange(len(counts)), counts), 10)
    expected = np.maximum(counts, np.finfo(np.float16).tiny).astype(np.float16)
    assert np.array_equal(memory.contents().counts, expected)
