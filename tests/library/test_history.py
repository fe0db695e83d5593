"""The topics' shares over time, and which are rising."""

import numpy as np
import pytest

from online_lda._history import History
from tests.themes import WORDS, equally, grown, nearest, stream


def test_a_theme_that_grows_is_rising():
    old = grown().partial_fit(stream(1500, equally(range(8)) | {3: 3}, 1), words=WORDS)
    trend, (topic, _) = old._learner.history.trend(), nearest(old.model, 3)
    assert np.flatnonzero(trend.rising).tolist() == [topic]
    assert trend.lately[topic] == pytest.approx(0.3, abs=0.05)


def test_the_history_is_bounded_and_keeps_its_totals_and_its_recent_detail():
    history, rng, total = History.new(3), np.random.default_rng(0), np.zeros(3)
    for step in range(1, 5001):
        tokens, shares = rng.uniform(1, 100), rng.dirichlet(np.ones(3))
        history.add(256 * step, float(step), tokens, shares)
        total += tokens * shares
    sizes = np.diff(history.ends, prepend=0)
    assert len(sizes) <= 256
    assert sizes[0] > sizes[-10:].max() == 512
    np.testing.assert_allclose(history.tokens @ history.shares, total)
    np.testing.assert_array_equal(history.ends, 256 * history.times)
