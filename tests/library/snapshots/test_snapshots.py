import errno
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from online_lda import LDAError, OnlineLDA, load
from online_lda._settings import ALGORITHMS
from online_lda._snapshots import container
from online_lda._snapshots.stores import open_store
from tests.corpus import WORDS, assert_same_model, planted_matrix, planted_texts

LATEST = "latest.safetensors"


@pytest.fixture
def lda():
    return OnlineLDA(3).fit(planted_texts(50))


def number(folder):
    return open_store(folder).read_newest().header.snapshot


def test_safetensors_alone_can_read_a_snapshot(lda, tmp_path):
    lda.save(tmp_path / "new" / "model")
    with safe_open(tmp_path / "new" / "model" / LATEST, "numpy") as file:
        np.testing.assert_array_equal(file.get_tensor("beta"), lda.model.beta)
        np.testing.assert_array_equal(file.get_tensor("alpha"), lda.model.alpha)
        assert json.loads(file.metadata()["words"]) == list(lda.model.words)
        assert file.metadata()["format_version"] == "2"
        assert len(file.metadata()["model_id"]) == 32


def test_a_snapshot_is_as_readable_as_any_new_file(lda, tmp_path):
    lda.save(tmp_path)
    (tmp_path / "other").touch()
    assert (tmp_path / LATEST).stat().st_mode == (tmp_path / "other").stat().st_mode


def test_a_loaded_model_scores_the_same_with_no_options(tmp_path):
    docs = [f"the {text} and the" for text in planted_texts(50)]
    lda = OnlineLDA(2, alpha=np.array([0.7, 2]), eta=0.5, stop_words=np.array(WORDS[:5])).fit(docs)
    lda.save(tmp_path)
    for place in (tmp_path, str(tmp_path / LATEST)):
        np.testing.assert_array_equal(load(place).transform(docs), lda.model.transform(docs))


def test_numpy_tokens_can_be_saved(tmp_path):
    OnlineLDA(2, max_words=2).fit([np.array(["oil", "gas", "coal"])]).save(tmp_path)
    assert load(tmp_path).words == ("oil", "gas")


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("make", [planted_texts, planted_matrix])
@pytest.mark.usefixtures("shares_small_batches")
def test_resuming_goes_on_bit_for_bit(algorithm, make, tmp_path):
    """Few slots and a short half-life make the learner evict words and rescale its counts."""
    settings = {"algorithm": algorithm, "max_words": 120, "batch_size": 16, "half_life_docs": 20}
    straight, stopped = OnlineLDA(4, **settings), OnlineLDA(4, **settings)
    for seed in range(6):
        straight.partial_fit(make(200, seed))
        stopped.partial_fit(make(200, seed)).save(tmp_path)
        stopped = OnlineLDA.resume(tmp_path, threads=2)
    assert_same_model(stopped.model, straight.model)
    assert stopped._learner.progress.documents.learned == 1200


def test_only_the_newest_snapshots_are_retained(lda, tmp_path):
    for _ in range(8):
        lda.save(tmp_path)
    assert sorted(int(file.stem) for file in (tmp_path / "snapshots").iterdir()) == [4, 5, 6, 7, 8]
    assert number(tmp_path) == 8


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:-1] + b"\x07"])
def test_a_damaged_snapshot_falls_back_to_the_one_before(lda, tmp_path, damage):
    before = lda.model
    lda.save(tmp_path)
    lda.partial_fit(planted_texts(50, seed=1)).save(tmp_path)
    (tmp_path / LATEST).write_bytes(damage((tmp_path / LATEST).read_bytes()))
    with pytest.raises(LDAError, match="damaged"):
        load(tmp_path / LATEST)
    with pytest.warns(RuntimeWarning, match="Using snapshot 1"):
        assert_same_model(load(tmp_path), before)
    lda.save(tmp_path)
    assert number(tmp_path) == 3


def test_any_flipped_byte_is_detected(tmp_path):
    OnlineLDA(2, stop_words=None).fit([["oil", "gas"]]).save(tmp_path)
    whole, file = (tmp_path / LATEST).read_bytes(), tmp_path / "flipped"
    for at in range(len(whole)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :])
        with pytest.raises(LDAError):
            load(file)


def test_a_newer_format_is_refused_and_not_skipped(lda, tmp_path):
    lda.save(tmp_path)
    lda.save(tmp_path)
    save_file(load_file(tmp_path / LATEST), tmp_path / LATEST, {"format_version": "7"})
    with pytest.raises(LDAError, match=r"version 7.*version 3"):
        load(tmp_path)


def test_a_tensor_of_the_wrong_shape_never_reaches_a_kernel(lda, tmp_path):
    lda.save(tmp_path)
    tensors, metadata = container.read(tmp_path / LATEST)
    container.write(tmp_path / "odd", {**tensors, "alpha": np.ones(9, "f")}, metadata)
    with pytest.raises(LDAError, match="alpha"):
        load(tmp_path / "odd")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    OnlineLDA(2, max_words=20, stop_words=None).fit(planted_texts(30)).save(folder)
    return folder, *container.read(folder / LATEST)


def changed_json(text, data):
    """Replace one value somewhere inside the JSON text."""
    node = root = [json.loads(text)]
    key = 0
    while isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 9)):
        node = node[key]
        key = data.draw(st.sampled_from([*(node if isinstance(node, dict) else range(len(node)))]))
    odd = [None, -1, 0, 10**30, 1e308, "", "astroaa", "\0", [], [0.5], {}, True]
    node[key] = data.draw(st.sampled_from(odd))
    return json.dumps(root[0])


@settings(max_examples=400)
@given(st.data())
def test_any_contents_with_a_right_checksum_give_a_model_or_an_error(small, data):
    folder, tensors, metadata = small[0], dict(small[1]), dict(small[2])
    name = data.draw(st.sampled_from([*tensors]) | st.sampled_from(["header", "words", "state"]))
    if name in metadata:
        metadata[name] = changed_json(metadata[name], data)
    elif name == "state":
        text = changed_json(tensors["resume.state"].tobytes(), data)
        tensors["resume.state"] = np.frombuffer(text.encode(), np.uint8)
    else:
        old, raw = tensors[name], bytearray(tensors[name].tobytes())
        at, junk = data.draw(st.integers(0, len(raw))), data.draw(st.binary(max_size=8))
        raw[at : at + len(junk)] = junk[: len(raw) - at]
        noisy = np.frombuffer(raw, old.dtype).reshape(old.shape)
        tensors[name] = data.draw(st.sampled_from([noisy, old[1:], old[None], old.astype("f2")]))
    container.write(folder / "odd", tensors, metadata)
    with suppress(LDAError):
        assert load(folder / "odd").beta.shape[0] == 2
        assert "2 topics" in repr(OnlineLDA.resume(folder / "odd"))


@given(st.integers(0, 5000), st.integers(0, 50), st.binary(min_size=1, max_size=20))
def test_any_other_bytes_give_an_error(small, at, n_removed, junk):
    whole, file = (small[0] / LATEST).read_bytes(), small[0] / "cut"
    file.write_bytes(whole[:at] + junk + whole[at + n_removed : -1 - len(junk)])
    with pytest.raises(LDAError):
        load(file)


def test_no_snapshot_is_a_clear_error(tmp_path):
    with pytest.raises(LDAError, match=r"not ready.*no snapshot yet"):
        load(tmp_path)
    with pytest.raises(LDAError, match="does not exist"):
        OnlineLDA.resume(tmp_path / "missing")


def test_a_model_that_is_not_finite_is_not_published(lda, tmp_path):
    lda.save(tmp_path)
    lda._learner.topics.stored[0, 0] = np.nan
    with pytest.raises(LDAError, match="finite"):
        lda.save(tmp_path)
    assert np.isfinite(load(tmp_path).beta).all()


@pytest.mark.parametrize("failing_sync", range(6))
def test_a_failure_at_any_point_leaves_a_whole_snapshot(lda, tmp_path, monkeypatch, failing_sync):
    lda.save(tmp_path)
    calls = iter(range(6))  # a file and its folder: the memory, the snapshot, and the latest

    def fsync(descriptor):
        if next(calls) == failing_sync:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(LDAError, match="No space left"):
            lda.save(tmp_path)
    assert number(tmp_path / LATEST) == (2 if failing_sync == 5 else 1)
    lda.save(tmp_path)
    assert number(tmp_path) == (2 if failing_sync <= 2 else 3)


def test_a_file_system_without_hard_links_works(lda, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    lda.save(tmp_path)
    assert_same_model(load(tmp_path / LATEST), lda.model)


def test_numbers_go_on_from_a_copied_snapshot(lda, tmp_path):
    lda.save(tmp_path)
    lda.save(tmp_path)
    shutil.rmtree(tmp_path / "snapshots")
    lda.save(tmp_path)
    assert number(tmp_path) == 3


def test_a_folder_has_one_writer(lda, tmp_path):
    with open_store(tmp_path).writing(), pytest.raises(LDAError, match=f"process {os.getpid()}"):
        lda.save(tmp_path)
    lda.save(tmp_path)
