"""The topics' shares over time, and which are rising."""

import numpy as np
import pytest

from online_lda._learning.history import ShareHistory
from tests.themes import WORDS, equally, grown, nearest, stream


def test_a_theme_that_grows_is_rising():
    old = grown().partial_fit(stream(1500, equally(range(8)) | {3: 3}, 1), words=WORDS)
    trend, (topic, _) = old._learner.history.trend(), nearest(old.model, 3)
    assert np.flatnonzero(trend.rising).tolist() == [topic]
    assert trend.lately[topic] == pytest.approx(0.3, abs=0.05)


def test_the_history_is_bounded_and_keeps_its_totals_and_its_recent_detail():
    history, rng, total = ShareHistory.new(3), np.random.default_rng(0), np.zeros(3)
    for step in range(1, 5001):
        tokens, shares = rng.uniform(1, 100), rng.dirichlet(np.ones(3))
        history.add(256 * step, float(step), tokens * shares, shares)
        total += tokens * shares
    sizes = np.diff(history.ends, prepend=0)
    assert len(sizes) <= 256
    assert sizes[0] > sizes[-10:].max() == 512
    np.testing.assert_allclose(history.tokens @ history.shares, total)
    np.testing.assert_array_equal(history.ends, 256 * history.times)


def steady_history(rng, n_topics, n_batches):
    """Documents have one topic each, and a few are hundreds of times as long as most."""
    history = ShareHistory.new(n_topics)
    for step in range(1, n_batches + 1):
        topics, lengths = rng.integers(n_topics, size=256), rng.lognormal(3, 1.3, 256)
        sums = (np.bincount(topics, weights, n_topics) for weights in (lengths, lengths**2))
        history.add(256 * step, 0.0, *sums)
        yield history


@pytest.mark.parametrize("n_topics", [5, 100, 500])
def test_under_one_check_in_twenty_of_a_steady_stream_shows_a_rising_topic(n_topics):
    looks = [
        h.trend().rising.any() for h in steady_history(np.random.default_rng(0), n_topics, 800)
    ]
    assert np.mean(looks) < 0.05


def test_one_long_document_is_no_rise_and_many_short_ones_are():
    for n_docs, is_rising in (1, False), (200, True):
        *_, history = steady_history(np.random.default_rng(0), 20, 60)
        tokens = 10_000.0 * (np.arange(20) == 7)
        history.add(int(history.ends[-1]) + n_docs, 0.0, tokens, tokens**2 / n_docs)
        trend = history.trend()
        assert trend.lately[7] > 3 * trend.before[7]
        assert trend.rising[7] == is_rising
