"""Each topic's share of the stream over time, and the model's fit, in bounded space."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints

_PERIOD_DOCS = 512
_MOST_PERIODS, _MERGED_AT_ONCE = 256, 32
_LATELY_DOCS, _BEFORE_DOCS = 1024, 20_000
_FEWEST_BEFORE = 8  # periods
LATE_PERIODS = 3  # at most so many end within the latest documents
_RISING_FACTOR = 1.4  # a smaller rise is not worth a reader's time, however sure
_FALSE_LOOKS = 0.01  # the chance that any topic of a steady stream is rising, at one look


class Trend(NamedTuple):
    """All are (K,)."""

    lately: Doubles  # the share of about the last thousand documents
    before: Doubles  # and of up to twenty thousand before them
    rising: Flags


@dataclass(slots=True)
class ShareHistory:
    """Periods, oldest first. The last is still filling, and old ones are merged to make room."""

    ends: Ints  # (periods,) documents that the model had learned by the end of each
    times: Doubles  # (periods,) when that was, in seconds since 1970
    tokens: Doubles  # (periods,)
    shares: Doubles  # (periods, K) of those tokens; zero before a topic last started afresh
    fit: Doubles  # (periods, 3) sampled tokens, their ELBO, and their log likelihood without topics
    squares: Doubles  # (LATE_PERIODS, K) of the last periods: sums of documents' squared tokens

    @classmethod
    def new(cls, n_topics: int) -> "ShareHistory":
        by_period = np.zeros(0, np.int64), np.zeros(0), np.zeros(0)
        squares = np.zeros((LATE_PERIODS, n_topics))
        return cls(*by_period, np.zeros((0, n_topics)), np.zeros((0, 3)), squares)

    def add(self, documents: int, time: float, tokens: Doubles, squares: Doubles) -> None:
        """Take in a batch's (K,) sums. With it the model has counted this many `documents`."""
        start = self.ends[-2] if len(self.ends) > 1 else 0
        if not len(self.ends) or self.ends[-1] - start >= _PERIOD_DOCS:
            self._open_period()
        self.ends[-1], self.times[-1] = documents, time
        self.tokens[-1] += tokens.sum()
        self.shares[-1] += (tokens - tokens.sum() * self.shares[-1]) / self.tokens[-1]
        self.squares[-1] += squares

    def guess_squares(self) -> None:
        """Where they were not recorded: as if documents had one topic each, and varied lengths."""
        lengths = self.tokens / np.maximum(np.diff(self.ends, prepend=0), 1)
        guessed = ((2 * lengths * self.tokens)[:, None] * self.shares)[-LATE_PERIODS:]
        self.squares[LATE_PERIODS - len(guessed) :] = guessed

    def add_fit(self, tokens: float, elbo: float, baseline: float) -> None:
        self.fit[-1] += tokens, elbo, baseline

    def forget(self, topics: list[int]) -> None:
        self.shares[:, topics] = 0

    def trend(self) -> Trend:
        ages = (self.ends[-1] if len(self.ends) else 0) - self.ends
        is_late = ages < _LATELY_DOCS
        is_recent = np.arange(len(ages))[::-1] <= _FEWEST_BEFORE  # a round is one long period
        is_before = ~is_late & (is_recent | (ages < _LATELY_DOCS + _BEFORE_DOCS))
        lately, before = self._mean(is_late), self._mean(is_before)
        if not is_before.any():
            return Trend(lately, lately, np.zeros(len(lately), bool))
        squares = self.squares[-is_late.sum() :].sum(axis=0)
        sizes = self.tokens[is_late].sum(), self.tokens[is_before].sum()
        # Bonferroni's bound over the topics. Only rises count, so it is one tail.
        least = NormalDist().inv_cdf(1 - _FALSE_LOOKS / len(lately)) ** 2
        is_sure = _deviance(lately, before, *sizes, squares) > least
        return Trend(lately, before, is_sure & (lately > _RISING_FACTOR * before))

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
        self.squares = np.concatenate([self.squares[1:], np.zeros_like(self.squares[:1])])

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


def _deviance(
    lately: Doubles, before: Doubles, n_lately: float, n_before: float, squares: Doubles
) -> Doubles:
    """(K,) a quasi-Poisson test of two shares of tokens: chi-squared if they are the same.

    Tokens come a document at a time, and the dispersion says so: a single document is one
    observation, however long.
    """
    x, y = lately * n_lately + 1e-30, before * n_before + 1e-30
    pooled = (x + y) / (n_lately + n_before)
    deviance = 2 * (x * np.log(x / (pooled * n_lately)) + y * np.log(y / (pooled * n_before)))
    return np.asarray(deviance / np.maximum(squares / x, 1))
