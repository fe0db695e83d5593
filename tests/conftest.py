import os

import pytest
from hypothesis import settings

import online_lda
from tests.corpus import planted_texts

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("OLDA_")]:
    del os.environ[name]


@pytest.fixture(scope="session", autouse=True)
def _compiled_kernels():
    """Fills the kernels' cache once, so that no test's subprocess waits for the compiler."""
    texts = planted_texts(30)
    online_lda.evaluate(online_lda.OnlineLDA(2).fit(texts).model, texts)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"
