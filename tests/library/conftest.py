import pytest


@pytest.fixture
def shares_small_batches(monkeypatch):
    """Threads share a step's work however little it is, so that a small test covers the sharing."""
    monkeypatch.setattr("online_lda._kernels.threads._LEAST_SHARED_WORK", 0)
