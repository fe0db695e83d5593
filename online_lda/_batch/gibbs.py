"""Collapsed Gibbs sampling (Griffiths and Steyvers 2004), on the nonzero counts alone.

With c_k = (n_dk + alpha_k) / (n_k + V eta), a token's topic is drawn in proportion to
c_k n_wk + c_k eta. The first term is zero for most topics. The second is small, and its sum is
kept up to date, so it is searched seldom (after Yao, Mimno and McCallum 2009). The draw is exact.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._batch.estimates import Estimate, InitialEstimate
from online_lda._corpus.counts import Counts
from online_lda._inference.priors import alpha_statistics, update_alpha, update_eta
from online_lda._kernels.compiler import inline, kernel, prefetch

_Short = NDArray[np.int32]
_TOPIC, _COUNT = 0, 1  # the columns of a cell
_unsigned = np.uint64  # numba does not check an unsigned index for counting from the end
_AHEAD = 4  # the cells of the word this many tokens ahead are prefetched
_LOG_BELOW = 1e-200  # a running product moves into a sum of logs here, before it can underflow


class _Tokens(NamedTuple):
    """The tokens of some documents, each with its word and its current topic."""

    starts: Ints  # (documents + 1,)
    words: _Short  # (tokens,)
    topics: _Short


class _WordTopics(NamedTuple):
    """The nonzero counts n_wk: for each word, cells of (topic, count), roughly largest first."""

    firsts: Ints  # (V + 1,) where each word's cells start
    ends: Ints  # (V,) and where those in use end. The others have a count of zero.
    cells: _Short  # (cells, 2)


class Chain:
    """The state of the Markov chain: a topic for each token, and the priors."""

    def __init__(self, start: InitialEstimate, rng: np.random.Generator) -> None:
        (n_words, n_topics), self._rng = start.beta.shape, rng
        self.alpha, self.eta = start.alpha, start.eta
        self.tokens = [_tokens(piece, rng) for piece in start.pieces]
        frequencies = sum(np.bincount(part.words, minlength=n_words) for part in self.tokens)
        firsts = np.concatenate(([0], np.cumsum(np.minimum(frequencies, n_topics))))
        self._word_topics = _WordTopics(
            firsts, firsts[:-1].copy(), np.zeros((firsts[-1], 2), np.int32)
        )
        self._totals = np.zeros(n_topics)
        for part, posterior in zip(self.tokens, start.posteriors(), strict=True):
            draws = rng.random(len(part.words))
            _draw_first_topics(
                *part, draws, *self._word_topics, self._totals, start.beta, posterior.weights
            )

    def sweep(self, learns_alpha: bool = False, learns_eta: bool = False) -> float:
        """Resample every token's topic, and then update the priors that are being learned.

        Returns the sum of each token's log probability, given all the other tokens.
        """
        objective, statistics = 0.0, np.zeros(len(self.alpha) + 1)
        n_words = len(self._word_topics.ends)
        for part in self.tokens:
            doc_tokens = np.zeros((len(part.starts) - 1, len(self.alpha)), np.float32)
            draws, priors = self._rng.random(len(part.words)), (self.alpha, self.eta)
            objective += _sweep(*part, draws, *self._word_topics, self._totals, *priors, doc_tokens)
            statistics += alpha_statistics(self.alpha, doc_tokens) if learns_alpha else 0
        if learns_alpha:
            self.alpha = update_alpha(self.alpha, statistics, np.ones(1))
        if learns_eta:
            counts = self._word_topics.cells[:, _COUNT]
            filled = counts[counts > 0].astype(np.float32)
            self.eta = update_eta(self.eta, filled, self._totals, n_words, 1.0, n_rows=n_words)
        return objective

    def add_to(self, counts: Floats) -> Floats:
        """Add the current sample's counts to `counts`, (V, K), and return that array."""
        firsts, _, cells = self._word_topics
        used = np.flatnonzero(cells[:, _COUNT])
        counts[firsts.searchsorted(used, "right") - 1, cells[used, _TOPIC]] += cells[used, _COUNT]
        return counts


def gibbs(
    start: InitialEstimate, burn_in: int, thin: int, rng: np.random.Generator
) -> Iterator[Estimate]:
    """Yield an estimate after each Gibbs sweep, without end.

    The priors are learned during the burn-in. After it, N is the mean of every `thin`th sample.
    """
    chain, sums, n_samples = Chain(start, rng), np.zeros_like(start.beta), 0

    def counts() -> Floats:
        return sums / np.float32(n_samples) if n_samples else chain.add_to(np.zeros_like(sums))

    for _ in range(burn_in):
        objective = chain.sweep(start.learns_alpha, start.learns_eta)
        yield Estimate(counts, chain.alpha, chain.eta, objective)
    while True:
        for n in range(1, thin + 1):
            objective = chain.sweep()
            if n == thin:
                chain.add_to(sums)
                n_samples += 1
            yield Estimate(counts, chain.alpha, chain.eta, objective)


def _tokens(piece: Counts, rng: np.random.Generator) -> _Tokens:
    """Expand counts into tokens. A fractional part is the probability of one more token."""
    fractions, whole = np.modf(piece.counts)
    counts = whole.astype(np.int64) + (rng.random(len(whole)) < fractions)
    words = np.repeat(piece.rows.astype(np.int32), counts)
    starts = np.concatenate(([0], np.cumsum(counts)))[piece.starts]
    return _Tokens(starts, words, np.empty_like(words))


@inline
def _find(cells: _Short, first: int, end: int, topic: int) -> int:
    """The index of `topic`'s cell among `first:end`, or `end` if it has none."""
    while first < end and cells[_unsigned(first), _TOPIC] != topic:
        first += 1
    return first


@inline
def _mass(cells: _Short, i: int, c: Doubles) -> float:
    return float(c[np.uint32(cells[_unsigned(i), _TOPIC])] * cells[_unsigned(i), _COUNT])


@inline
def _swap(cells: _Short, i: int, j: int) -> None:
    for field in range(2):
        cells[i, field], cells[j, field] = cells[j, field], cells[i, field]


@inline
def _add(firsts: Ints, ends: Ints, cells: _Short, w: int, i: int, topic: int) -> None:
    """Add a token of word w and `topic` to cell i, which may be the word's first free cell."""
    ends[w] = max(ends[w], i + 1)
    cells[i, _TOPIC] = topic
    cells[i, _COUNT] += 1
    if i > firsts[w] and cells[i, _COUNT] > cells[i - 1, _COUNT]:
        _swap(cells, i, i - 1)


@inline
def _remove(firsts: Ints, ends: Ints, cells: _Short, w: int, topic: int) -> None:
    i = _find(cells, firsts[w], ends[w], topic)
    cells[i, _COUNT] -= 1
    if cells[i, _COUNT] == 0:
        ends[w] -= 1
        _swap(cells, i, ends[w])


@inline
def _pick(weights: Doubles, point: float) -> int:
    """The first index at which the running sum of `weights` passes `point`."""
    k, point = 0, point - weights[0]
    while point >= 0 and k < len(weights) - 1:
        k += 1
        point -= weights[k]
    return k


@kernel
def _draw_first_topics(
    starts: Ints,
    words: _Short,
    topics: _Short,
    draws: Doubles,
    firsts: Ints,
    ends: Ints,
    cells: _Short,
    totals: Doubles,
    beta: Floats,
    weights: Floats,
) -> None:
    """Draw each token's first topic from its phi, which is in proportion to beta * weights."""
    phi = np.empty(len(totals))
    for d in range(len(starts) - 1):
        for t in range(starts[d], starts[d + 1]):
            w, norm = words[t], 0.0
            for k in range(len(phi)):
                phi[k] = beta[w, k] * weights[d, k]
                norm += phi[k]
            topics[t] = topic = _pick(phi, draws[t] * norm)
            totals[topic] += 1
            _add(firsts, ends, cells, w, _find(cells, firsts[w], ends[w], topic), topic)


@kernel
def _sweep(
    starts: Ints,
    words: _Short,
    topics: _Short,
    draws: Doubles,
    firsts: Ints,
    ends: Ints,
    cells: _Short,
    totals: Doubles,
    alpha: Doubles,
    eta: float,
    doc_tokens: Floats,
) -> float:
    """Resample each token's topic. `doc_tokens` starts at zero and ends as the counts."""
    c, eta_sum, alpha_sum = np.empty(len(alpha)), eta * len(ends), 0.0
    for k in range(len(alpha)):
        alpha_sum += alpha[k]
    objective, product = 0.0, 1.0
    for d in range(len(doc_tokens)):
        share, c_sum = doc_tokens[d], 0.0
        for t in range(starts[d], starts[d + 1]):
            share[topics[t]] += 1
        for k in range(len(c)):
            c[k] = (share[k] + alpha[k]) / (totals[k] + eta_sum)
            c_sum += c[k]
        per_token = 1 / (starts[d + 1] - starts[d] - 1 + alpha_sum)

        for t in range(starts[d], starts[d + 1]):
            prefetch(cells, firsts[words[min(t + _AHEAD, len(words) - 1)]], 0)
            w, k = words[t], topics[t]
            _remove(firsts, ends, cells, w, k)
            c_sum += _count(k, -1, share, totals, alpha, eta_sum, c)
            first, end, mass = firsts[w], ends[w], 0.0
            for i in range(first, end):
                mass += _mass(cells, i, c)
            point = draws[t] * (mass + eta * c_sum)
            if point < mass:
                for i in range(first, end):
                    point -= _mass(cells, i, c)
                    if point < 0:
                        break
                k = cells[i, _TOPIC]
            else:
                k = _pick(c, (point - mass) / eta)
                i = _find(cells, first, end, k)
            product *= (mass + eta * c_sum) * per_token
            if product < _LOG_BELOW:
                objective, product = objective + math.log(product), 1.0
            topics[t] = k
            _add(firsts, ends, cells, w, i, k)
            c_sum += _count(k, 1, share, totals, alpha, eta_sum, c)
    return objective + math.log(product)


@inline
def _count(
    k: int, change: int, share: Floats, totals: Doubles, alpha: Doubles, eta_sum: float, c: Doubles
) -> float:
    """Add `change` tokens of the current document to topic k. Returns the change in c[k]."""
    share[k] += change
    totals[k] += change
    before, c[k] = c[k], (share[k] + alpha[k]) / (totals[k] + eta_sum)
    return float(c[k] - before)
