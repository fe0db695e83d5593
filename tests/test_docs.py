"""The examples in the docs do what they say."""

import re

import numpy as np

from online_lda import OnlineLDA
from tests.corpus import planted_texts
from tests.processes import ROOT


def test_safetensors_alone_reads_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (lda := OnlineLDA(5).fit(planted_texts(300))).save("models/docs")
    page, names = (ROOT / "docs" / "snapshots.md").read_text(), {}
    code = re.search(r"```python\n(.*?)```", page, re.S)[1]
    exec(code, names)
    assert "online_lda" not in code
    np.testing.assert_array_equal(names["beta"], lda.model.beta)
    np.testing.assert_array_equal(names["alpha"], lda.model.alpha)
    assert tuple(names["words"]) == lda.model.words
