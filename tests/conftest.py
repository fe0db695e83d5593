import os
from importlib import import_module

import pytest
from filelock import FileLock
from hypothesis import settings

from scripts.free_port import free_port
from tests import brokers, object_stores, programs, registries

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith(("OLDA_", "AWS_"))]:
    del os.environ[name]
# A client that a test has not pointed at its own store finds a closed port of this machine.
os.environ.update(object_stores.client_env(1))


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the fault suite at full length")


def pytest_configure(config):
    config.addinivalue_line("markers", "long: runs only with --long, as in `make faults`")


def pytest_collection_modifyitems(config, items):
    """Leave out the tests that are marked `long`. A skip would fail CI."""
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("skipped", [])
    if lines := programs.advice([(r.nodeid.partition("::")[0], r.longrepr[2]) for r in reports]):
        terminalreporter.section("skipped for lack of a program", yellow=True, bold=True)
        terminalreporter.write_line("\n".join(lines))


@pytest.fixture(scope="session")
def long(request):
    return request.config.getoption("--long")


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """Shared. A test that stops a broker starts its own."""
    with brokers.running(tmp_path_factory.mktemp("kafka"), free_port()) as broker:
        broker.start_group_coordinator()
        yield broker


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    """Shared. A test that needs an outage puts a `registries.Proxy` in front of it."""
    with registries.running(tmp_path_factory.mktemp("registry"), free_port()) as registry:
        yield registry


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """Shared. A test that needs a fault puts an `object_stores.Proxy` in front of it."""
    with object_stores.running(tmp_path_factory.mktemp("s3"), free_port()) as store:
        yield store


@pytest.fixture
def s3_model(s3, monkeypatch):
    """A new s3:// address, with this process and those that it starts pointed at the store."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.env["AWS_ENDPOINT_URL"])
    return s3.location()


@pytest.fixture(scope="session", autouse=True)
def _compiled_kernels(tmp_path_factory):
    """One test process fills the kernels' cache, so that no other waits for the compiler."""
    with FileLock(tmp_path_factory.getbasetemp().parent / "compiling"):
        import_module("tests.warm")


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model"
