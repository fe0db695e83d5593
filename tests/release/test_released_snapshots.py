"""Snapshots that releases have written. Never write one again: add a file for each new format."""

import json
import shutil

import numpy as np
from safetensors.numpy import load_file

from online_lda import OnlineLDA, load
from online_lda._kernels import reference
from tests.corpus import planted_texts, recovery
from tests.processes import ROOT, run

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1.safetensors"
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
