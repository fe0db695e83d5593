import signal

import numba
import pytest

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
