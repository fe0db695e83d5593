"""Each topic's share of the stream over time, and the model's fit, in bounded space."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints

_PERIOD_DOCS = 512
_MOST_PERIODS, _MERGED_AT_ONCE = 256, 32
_LATELY_DOCS, _BEFORE_DOCS = 1024, 20_000
_FEWEST_BEFORE = 8  # periods
# A rising topic has grown by this factor, and by this many standard errors.
_RISING_FACTOR, _RISING_ERRORS = 1.4, 3.0
_LEAST_VARIANCE = 0.6  # of that of a count of whole documents


class Trend(NamedTuple):
    """All are (K,)."""

    lately: Doubles  # the share of about the last thousand documents
    before: Doubles  # and of up to twenty thousand before them
    rising: Flags


@dataclass(slots=True)
class History:
    """Periods, oldest first. The last is still filling, and old ones are merged to make room."""

    ends: Ints  # (periods,) documents that the model had learned by the end of each
    times: Doubles  # (periods,) when that was, in seconds since 1970
    tokens: Doubles  # (periods,)
    shares: Doubles  # (periods, K) of those tokens; zero before a topic last started afresh
    fit: Doubles  # (periods, 3) sampled tokens, their ELBO, and their log likelihood without topics

    @classmethod
    def new(cls, n_topics: int) -> "History":
        by_period = np.zeros(0, np.int64), np.zeros(0), np.zeros(0)
        return cls(*by_period, np.zeros((0, n_topics)), np.zeros((0, 3)))

    def add(self, documents: int, time: float, tokens: float, shares: Doubles) -> None:
        """Take in a batch, with which the model has learned this many `documents`."""
        start = self.ends[-2] if len(self.ends) > 1 else 0
        if not len(self.ends) or self.ends[-1] - start >= _PERIOD_DOCS:
            self._open_period()
        self.ends[-1], self.times[-1] = documents, time
        self.tokens[-1] += tokens
        self.shares[-1] += tokens / self.tokens[-1] * (shares - self.shares[-1])

    def add_fit(self, tokens: float, elbo: float, baseline: float) -> None:
        self.fit[-1] += tokens, elbo, baseline

    def forget(self, topics: list[int]) -> None:
        self.shares[:, topics] = 0

    def trend(self) -> Trend:
        ages = (self.ends[-1] if len(self.ends) else 0) - self.ends
        is_late, sizes = ages < _LATELY_DOCS, np.diff(self.ends, prepend=0)
        is_recent = np.arange(len(ages))[::-1] <= _FEWEST_BEFORE  # a round is one long period
        is_before = ~is_late & (is_recent | (ages < _LATELY_DOCS + _BEFORE_DOCS))
        lately, before = self._mean(is_late), self._mean(is_before)
        if not is_before.any():
            return Trend(lately, lately, np.zeros(len(lately), bool))
        # From absolute deviations, so that one earlier burst does not hide the next.
        deviation = np.sqrt(sizes[is_before]) @ abs(self.shares[is_before] - before)
        variance = np.pi / 2 * (deviation / is_before.sum()) ** 2  # of one document
        error = np.sqrt(np.maximum(variance, _LEAST_VARIANCE * lately) / sizes[is_late].sum())
        rising = (lately > _RISING_FACTOR * before) & (lately - before > _RISING_ERRORS * error)
        return Trend(lately, before, rising)

    def _mean(self, periods: Flags) -> Doubles:
        tokens = self.tokens[periods]
        return np.asarray((tokens[:, None] * self.shares[periods]).sum(0) / (tokens.sum() + 1e-30))

    def _open_period(self) -> None:
        if len(self.ends) == _MOST_PERIODS:
            self._merge()
        self.ends, self.times = np.append(self.ends, 0), np.append(self.times, 0)
        self.tokens = np.append(self.tokens, 0)
        self.shares = np.concatenate([self.shares, np.zeros((1, self.shares.shape[1]))])
        self.fit = np.concatenate([self.fit, np.zeros((1, 3))])

    def _merge(self) -> None:
        """Join the pairs that are shortest for their age, so that detail fades with distance."""
        starts, ends = np.append(0, self.ends[1:-1:2]), self.ends[1::2]
        shortness = (ends - starts) / np.sqrt(self.ends[-1] - ends + 1)
        first = 2 * np.argsort(shortness, kind="stable")[:_MERGED_AT_ONCE]
        self.tokens[first + 1] += self.tokens[first]
        weights = (self.tokens[first] / self.tokens[first + 1])[:, None]
        self.shares[first + 1] += weights * (self.shares[first] - self.shares[first + 1])
        self.fit[first + 1] += self.fit[first]
        self.fit = np.delete(self.fit, first, 0)
        self.ends, self.times = np.delete(self.ends, first), np.delete(self.times, first)
        self.tokens, self.shares = np.delete(self.tokens, first), np.delete(self.shares, first, 0)
