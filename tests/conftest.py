import os

import pytest
from hypothesis import settings

import online_lda
from tests import brokers
from tests.corpus import planted_texts
from tests.processes import free_port

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("OLDA_")]:
    del os.environ[name]


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault suite at full length")


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """Shared. A test that stops a broker starts its own."""
    with brokers.running(tmp_path_factory.mktemp("kafka"), free_port()) as broker:
        yield broker


@pytest.fixture(scope="session", autouse=True)
def _compiled_kernels():
    """Fills the kernels' cache once, so that no test's subprocess waits for the compiler."""
    texts = planted_texts(30)
    online_lda.evaluate(online_lda.OnlineLDA(2).fit(texts).model, texts)


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"
