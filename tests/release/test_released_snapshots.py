"""Snapshots that releases have written. Never write one again: add a file for each new format."""

import json
import runpy
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.sparse import csr_array

from online_lda import LDAError, OnlineLDA, load
from online_lda._kernels import reference
from tests.changes import change
from tests.corpus import planted_texts, recovery
from tests.processes import ROOT, run

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1.safetensors"
FORMAT_2, FORMAT_3 = FORMAT_1.with_stem("format-2"), FORMAT_1.with_stem("format-3")
MODEL_ID = "b4a010208fec4bd68b6355b63e494c16"


def test_format_1_is_scored_by_its_own_beta_and_alpha():
    model, written = load(FORMAT_1), load_file(FORMAT_1)
    np.testing.assert_array_equal(model.beta, written["beta"])
    np.testing.assert_array_equal(model.alpha, written["alpha"])
    assert [word for ((word, _),) in model.top_words(1)] == [
        "bakeaa",
        "cargoaa",
        "eagleaa",
        "danceaa",
        "astroaa",
    ]
    shares = model.transform(["astroaa astroab the bakeaa"])
    b = written["beta"].T[[model.words.index(w) for w in ("astroaa", "astroab", "bakeaa")]]
    gamma = model.alpha + reference.posterior_mean(np.ones(3), b, model.alpha).sum(axis=0)
    np.testing.assert_allclose(shares, [gamma / gamma.sum()], atol=1e-4)


def test_format_1_is_resumed_whole(model):
    model.mkdir()
    shutil.copy(FORMAT_1, model / "latest.safetensors")
    OnlineLDA.resume(model).save(model)
    written, again = load_file(FORMAT_1), load_file(model / "latest.safetensors")
    unused = "resume.window.", "resume.lives.usual_support", "resume.lives.support"
    for name in written.keys() - {"resume.state"}:
        if not name.startswith(unused):
            np.testing.assert_allclose(again[name], written[name], rtol=1e-6, err_msg=name)
    facts = json.loads(run("info", model, "--json").stdout)
    assert (facts["model_id"], facts["snapshot"], facts["updates"]) == (MODEL_ID, 2, 5)
    assert facts["positions"] == {"docs/0": 1101}
    assert facts["documents"] == {"learned": 1100, "empty": 1, "rejected": 0}
    assert (facts["settings"]["seed"], facts["settings"]["half_life_docs"]) == (7, 30_000)
    assert recovery(OnlineLDA.resume(model).partial_fit(planted_texts(2000, 1)).model).min() > 0.95


def test_format_1_goes_on_with_its_own_text_rules_and_stays_in_format_1(model):
    text = "北京大学 C++ IŞIK 🔥 _x000D_"
    model.mkdir()
    shutil.copy(FORMAT_1, model / "latest.safetensors")
    OnlineLDA.resume(model).partial_fit([text] * 3).save(model)
    assert list(load(model).infer(text).phi) == ["北京", "京大", "大学", "işik", "x000d"]
    assert json.loads(run("info", model, "--json").stdout)["format_version"] == 1


@pytest.mark.filterwarnings("ignore:the model's words were made with")
def test_format_2_keeps_its_text_rules_its_phrases_and_its_common_words(model):
    saved = load(FORMAT_2)
    np.testing.assert_array_equal(saved.beta, load_file(FORMAT_2)["beta"])
    labels = sorted(label.split(", ")[0] for label in saved.labels)
    assert labels == ["Bank of Japan", "C++", "Los Angeles", "prices", "掲示板"]
    text = "The price of the BANK OF JAPAN, c++と掲示板"
    assert list(saved.infer(text).phi) == ["price", "bank of japan", "c++", "掲示板"]
    model.mkdir()
    shutil.copy(FORMAT_2, model / "latest.safetensors")
    OnlineLDA.resume(model).save(model)
    written, again = load_file(FORMAT_2), load_file(model / "latest.safetensors")
    private = load_file(model / "memory" / "00000002.safetensors")
    again |= {name: t for name, t in private.items() if name.startswith("resume.phrases.")}
    again["resume.phrases.seen"] = again["resume.phrases.seen"][:2]  # the file lacks the third
    for name in written.keys() - {"resume.state"}:
        np.testing.assert_allclose(again[name], written[name], rtol=1e-6, err_msg=name)
    (dropped,) = json.loads(run("info", model, "--json").stdout)["common_words"]
    assert dropped["word"] == "footer"


@pytest.mark.filterwarnings("ignore:the model's words were made with")
def test_format_3_is_read_as_its_page_says_and_is_resumed_whole(model):
    written, saved = load_file(FORMAT_3), load(FORMAT_3)
    lists = csr_array(tuple(written[f"beta.{name}"] for name in ("values", "topics", "starts")))
    beta = written["beta.floors"] + written["beta.scales"] * lists.toarray()
    np.testing.assert_allclose(saved.beta, beta.T, rtol=1e-6)
    assert saved.beta.shape == (800, 200)
    model.mkdir()
    shutil.copy(FORMAT_3, model / "latest.safetensors")
    OnlineLDA.resume(model).save(model)
    again = load_file(model / "latest.safetensors")
    for name in written.keys() - {"resume.state"}:
        if not name.startswith(("resume.phrases.", "companions.")):  # those need the memory file
            np.testing.assert_allclose(again[name], written[name], rtol=1e-6, err_msg=name)


@pytest.mark.parametrize("how", [{"merge": (1, 0)}, {"drop": 1}, {"remove": 4}])
def test_the_first_release_refuses_a_model_of_its_own_once_a_topic_is_retired(model, how):
    # That release opens every snapshot with this module. The file is an unchanged copy of it.
    read = runpy.run_path(str(FORMAT_1.with_name("container-4209623.py.txt")))["read"]
    model.mkdir()
    shutil.copy(FORMAT_1, latest := model / "latest.safetensors")
    (lda := OnlineLDA.resume(model)).save(model)
    assert read(latest)[0]["alpha"].all()
    change(lda, **how).save(model)
    with pytest.raises(LDAError, match=r"has format version 2.* Upgrade online-lda"):
        read(latest)
    written = load_file(latest)
    assert (written["active"].sum(), written["alpha"][~written["active"]].tolist()) == (4, [0])
