import signal

import numba
import pytest

from online_lda import OnlineLDA
from online_lda._text.phrases import counter, kernels
from online_lda_workers.train import compile_ahead


@pytest.fixture
def helpers(monkeypatch):
    """The processes that have been started, on a machine with two cores."""
    started, start = [], compile_ahead._start_helper

    def start_and_note():
        started.append(start())
        return started[-1]

    monkeypatch.setattr(compile_ahead, "_n_cores", lambda: 2)
    monkeypatch.setattr(compile_ahead, "_start_helper", start_and_note)
    return started


def compile_something():
    assert numba.njit(lambda: 1)() == 1


def test_one_helper_starts_at_the_first_compilation_and_does_its_work(helpers):
    with compile_ahead.compiling_ahead():
        assert not helpers
        compile_something()
        compile_something()
        assert [helper.wait() for helper in helpers] == [0]


def test_the_helper_compiles_the_phrase_kernel_for_the_types_that_a_learner_gives_it(monkeypatch):
    types = set()
    monkeypatch.setattr(kernels, "add", lambda *arguments: types.add(numba.typeof(arguments)))
    OnlineLDA(2).partial_fit(["crude oil prices", "interest rates"])
    of_learner = types.copy()
    types.clear()
    counter.compile_phrase_kernel()
    assert len(types) == 1
    assert types == of_learner


def test_the_helper_ends_with_the_trainer(helpers):
    with compile_ahead.compiling_ahead():
        compile_something()
        helpers[0].send_signal(signal.SIGSTOP)  # so that it cannot finish by itself
    assert helpers[0].returncode == -signal.SIGKILL


def test_one_core_gets_no_helper(helpers, monkeypatch):
    monkeypatch.setattr(compile_ahead, "_n_cores", lambda: 1)
    with compile_ahead.compiling_ahead():
        compile_something()
    assert not helpers


@pytest.mark.parametrize(
    ("files", "n_cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "100000 100000"}, 1),
        ({"cpu.max": "50000 100000"}, 1),
        ({"cpu.max": "250000 100000"}, 2),
        ({"cpu.max": "1600000 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "100000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_a_containers_quota_limits_the_cores(files, n_cores, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(compile_ahead, "_CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(8)), raising=False)
    assert compile_ahead._n_cores() == n_cores
