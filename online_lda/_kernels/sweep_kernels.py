"""Approximates a document's posterior mean: a look at all topics, then sweeps over a few.

The NumPy version is `reference.scoring_sweeps`. See docs/explanation/algorithms.md#scoring.
As in `row_kernels.py`, t is a word's stored values, and b = (t + offsets) * factors.
"""

from typing import NamedTuple

import numpy as np

from online_lda._arrays import Floats, Ints, Topics
from online_lda._kernels.bit_masks import trailing_zeros, without_lowest
from online_lda._kernels.compiler import inline
from online_lda._kernels.e_step_kernels import MAX_GROWTH, clear
from online_lda._kernels.row_kernels import (
    GROUP,
    ROW_START,
    Document,
    Rows,
    add_group,
    add_group_and_squares,
    dot_group,
    prefetch_rows,
    scale_weights,
    splat_group,
)
from online_lda._kernels.simd import (
    LANES,
    Vector,
    lanes_above,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    totals,
)

f32 = np.float32
u64 = np.uint64

LOOKS = 2  # passes over all topics. With fewer, more topics stay candidates.
SWEEPS = 4  # over the candidates. More come no closer to the mean, and predict a little worse.
# Part of the other tokens' count in a topic is only feedback from this token's own phi. So that phi
# is subtracted FEEDBACK times, but at least the fraction MIN_KEPT of the count remains.
FEEDBACK, MIN_KEPT = 2.0, 0.3
LOOK_DISCOUNT = 2.0  # a look subtracts this multiple of its tokens' mean phi from a topic's count
# A candidate is forecast to get more than CANDIDATE_TOKENS, a limit which is kept between these
# fractions of the document. Lower limits are slower, and a little closer to the mean.
CANDIDATE_TOKENS, CANDIDATE_FRACTIONS = 0.15, (1 / 1000, 1 / 64)

_TINY = f32(1e-30)
_ALMOST_ONE = 1 - 1e-6  # keeps a count less a token's own phi above zero, in spite of rounding

_WIDE = 256  # topics. Above it, only one group's rows fit in the first-level cache.


class ByTopic(NamedTuple):
    """Work space with an element for each topic."""

    tokens: Floats  # the document's expected tokens, or after `look` a forecast of them
    weight: Floats  # phi is in proportion to b * weight
    scaled: Floats
    sums: Floats
    squares: Floats


class ByCandidate(NamedTuple):
    """Work space with an element for each candidate, and zeros up to the block's width."""

    alpha: Floats
    offsets: Floats
    factors: Floats
    weight: Floats  # from the last look
    tokens: Floats
    full: Floats  # the weight before a token's own phi is subtracted
    least: Floats  # likewise, with only MIN_KEPT of the tokens


class ByWord(NamedTuple):
    """Work space with an element for each of a document's words."""

    rest: Floats  # b @ alpha: at first over all topics, and then over those that are no candidates
    norm: Floats
    ratio: Floats  # the word's count over the sum of its mass
    own: Floats  # likewise for one token


@inline
def _sum(by_word: Floats, size: int) -> Vector:
    result = f32(0)
    for i in range(size):
        result += by_word[i]
    return splat(result)


@inline
def _row_to_prefetch(b: Rows, upcoming: Ints, n: int) -> int:
    return upcoming[u64(n)] if n < len(upcoming) and upcoming[u64(n)] < len(b.table) else 0


@inline
def look(
    b: Rows, document: Document, upcoming: Ints, alpha: Floats, by_topic: ByTopic, by_word: ByWord
) -> None:
    """Forecast every topic's `tokens`, and set its `weight` and each word's `rest`.

    A look corrects for tokens' influence on themselves once for each topic, so it stores no phi.
    Meanwhile the first `size // 2` of the `upcoming` words' rows are brought into the cache.
    """
    words, counts, _, size = document
    tokens, weight, scaled, sums, squares = by_topic
    ratio, square_ratio = by_word.ratio, by_word.own
    stretch, n_fetched = GROUP if len(alpha) > _WIDE else LANES, 0
    for step in range(LOOKS):
        norm = by_word.norm if step else by_word.rest
        floor = scale_weights(b, weight if step else alpha, scaled)
        clear(sums)
        clear(squares)
        pace = min(step, 1)  # the first look waits for its own rows
        for first in range(0, size, stretch):
            end = min(first + stretch, size)
            if not step:
                prefetch_rows(b, words[end : min(end + stretch, size)], ROW_START)
            for i in range(first, end, GROUP):
                dot_group(
                    b, words, i, scaled, floor, norm, _row_to_prefetch(b, upcoming, n_fetched)
                )
                n_fetched += pace
            count, inverse = load(counts, first), splat(1.0) / load(norm, first)
            store(count * inverse, ratio, first)
            store(count * inverse * (minimum(count, splat(1.0)) * inverse), square_ratio, first)
            for i in range(first, end, GROUP):
                row = _row_to_prefetch(b, upcoming, n_fetched)
                add_group_and_squares(b, words, i, ratio, square_ratio, sums, squares, row)
                n_fetched += pace
        all_ratios, all_square_ratios = _sum(ratio, size), _sum(square_ratio, size)
        for k in range(0, len(alpha), LANES):
            offset, scale = load(b.offsets, k), load(scaled, k)
            s = load(sums, k) + offset * all_ratios
            q = load(squares, k) + offset * offset * all_square_ratios
            share, own = scale * s, scale * q / (s + splat(_TINY))
            left = maximum(share - splat(LOOK_DISCOUNT) * own, splat(MIN_KEPT) * (share - own))
            if step:  # go on as if the topic grew, or shrank, at this rate for a few more sweeps
                growth = minimum(s * load(b.factors, k), splat(MAX_GROWTH))  # share / weight
                share, left = share * growth * growth, left * growth * growth * growth
            store(load(alpha, k) + maximum(left, splat(0.0)), weight, k)
            store(share, tokens, k)


@inline
def choose_candidates(tokens: Floats, length: float, candidates: Topics) -> int:
    """List the topics that have enough `tokens` in `candidates`, and return their number."""
    least, most = CANDIDATE_FRACTIONS
    threshold, n = f32(min(max(CANDIDATE_TOKENS, least * length), most * length)), 0
    for first in range(0, len(tokens), LANES):
        lanes = lanes_above(load(tokens, first), splat(threshold))
        while lanes:
            candidates[u64(n)] = first + trailing_zeros(lanes)
            lanes, n = without_lowest(lanes), n + 1
    return n


@inline
def block_width(n_candidates: int) -> int:
    """The candidates and at least one more column, in whole vectors."""
    return (n_candidates // LANES + 1) * LANES


@inline
def _load_group(block: Floats, at: int, width: int) -> tuple[Vector, Vector, Vector, Vector]:
    return (
        load(block, at),
        load(block, at + width),
        load(block, at + 2 * width),
        load(block, at + 3 * width),
    )


@inline
def _store_group(
    group: tuple[Vector, Vector, Vector, Vector], block: Floats, at: int, width: int
) -> None:
    store(group[0], block, at)
    store(group[1], block, at + width)
    store(group[2], block, at + 2 * width)
    store(group[3], block, at + 3 * width)


@inline
def _start_sweeps(
    size: int, width: int, by_candidate: ByCandidate, by_word: ByWord, block: Floats, mass: Floats
) -> None:
    """Turn `block` from t into b, set mass = b * weight, and take the candidates out of `rest`."""
    in_candidates = by_word.ratio
    for i in range(0, size, GROUP):
        a0 = a1 = a2 = a3 = z0 = z1 = z2 = z3 = splat(0.0)
        for j in range(0, width, LANES):
            o, f = load(by_candidate.offsets, j), load(by_candidate.factors, j)
            a, w = load(by_candidate.alpha, j), load(by_candidate.weight, j)
            t0, t1, t2, t3 = _load_group(block, i * width + j, width)
            b0, b1, b2, b3 = (t0 + o) * f, (t1 + o) * f, (t2 + o) * f, (t3 + o) * f
            _store_group((b0, b1, b2, b3), block, i * width + j, width)
            _store_group((b0 * w, b1 * w, b2 * w, b3 * w), mass, i * width + j, width)
            a0, a1, a2, a3 = a0 + b0 * a, a1 + b1 * a, a2 + b2 * a, a3 + b3 * a
            z0, z1, z2, z3 = z0 + b0 * w, z1 + b1 * w, z2 + b2 * w, z3 + b3 * w
        store(totals(a0, a1, a2, a3), in_candidates, i)
        store(totals(z0, z1, z2, z3), by_word.norm, i)
    for i in range(0, size, LANES):
        store(maximum(load(by_word.rest, i) - load(in_candidates, i), splat(0.0)), by_word.rest, i)


@inline
def _weight(phi: Vector, full: Vector, least: Vector) -> Vector:
    """alpha + the other tokens' count, corrected for feedback."""
    return maximum(full - splat(1 + FEEDBACK) * phi, least - splat(MIN_KEPT * _ALMOST_ONE) * phi)


@inline
def _sweep(
    b: Rows,
    upcoming: Ints,
    columns: tuple[int, int],
    size: int,
    width: int,
    by_candidate: ByCandidate,
    by_word: ByWord,
    block: Floats,
    mass: Floats,
) -> None:
    """Update each word's `mass`, which is its phi before normalising, and sum it in `norm`.

    Meanwhile these `columns` of the `upcoming` words' rows are brought into the cache.
    """
    for i in range(0, size, GROUP):
        prefetch_rows(b, upcoming[i : i + GROUP], columns)
        own0, own1, own2, own3 = splat_group(by_word.own, i)
        z0 = z1 = z2 = z3 = splat(0.0)
        for j in range(0, width, LANES):
            full, least = load(by_candidate.full, j), load(by_candidate.least, j)
            b0, b1, b2, b3 = _load_group(block, i * width + j, width)
            m0, m1, m2, m3 = _load_group(mass, i * width + j, width)
            m0, m1 = b0 * _weight(m0 * own0, full, least), b1 * _weight(m1 * own1, full, least)
            m2, m3 = b2 * _weight(m2 * own2, full, least), b3 * _weight(m3 * own3, full, least)
            _store_group((m0, m1, m2, m3), mass, i * width + j, width)
            z0, z1, z2, z3 = z0 + m0, z1 + m1, z2 + m2, z3 + m3
        store(totals(z0, z1, z2, z3), by_word.norm, i)


@inline
def _add_up(
    document: Document,
    width: int,
    by_candidate: ByCandidate,
    by_word: ByWord,
    mass: Floats,
    extrapolates: bool,
) -> None:
    """Count the candidates' tokens, and set the weights for the next sweep."""
    rest, norm, ratio, own = by_word
    for i in range(0, document.size, LANES):
        count, inverse = load(document.counts, i), splat(1.0) / (load(norm, i) + load(rest, i))
        store(count * inverse, ratio, i)
        store(minimum(count, splat(1.0)) * inverse, own, i)
    for j in range(0, width, LANES):
        s0 = s1 = s2 = s3 = splat(0.0)
        for i in range(0, document.size, GROUP):
            r0, r1, r2, r3 = splat_group(ratio, i)
            m0, m1, m2, m3 = _load_group(mass, i * width + j, width)
            s0, s1, s2, s3 = s0 + m0 * r0, s1 + m1 * r1, s2 + m2 * r2, s3 + m3 * r3
        alpha, tokens = load(by_candidate.alpha, j), s0 + s1 + s2 + s3
        growth = (alpha + tokens) / (alpha + load(by_candidate.tokens, j) + splat(_TINY))
        ahead = tokens * sqrt(minimum(growth, splat(MAX_GROWTH))) if extrapolates else tokens
        store(tokens, by_candidate.tokens, j)
        store(alpha + ahead, by_candidate.full, j)
        store(alpha + splat(MIN_KEPT) * tokens, by_candidate.least, j)


@inline
def narrow(
    b: Rows, candidates: Topics, alpha: Floats, by_topic: ByTopic, by_candidate: ByCandidate
) -> None:
    """Copy what the sweeps need to know of the candidates."""
    for vector in by_candidate:
        store(splat(0.0), vector, block_width(len(candidates)) - LANES)
    for j in range(len(candidates)):
        k = u64(candidates[j])
        by_candidate.alpha[j], by_candidate.weight[j] = alpha[k], by_topic.weight[k]
        by_candidate.offsets[j], by_candidate.factors[j] = b.offsets[k], b.factors[k]


@inline
def sweep(
    b: Rows,
    upcoming: Ints,
    document: Document,
    width: int,
    by_candidate: ByCandidate,
    by_word: ByWord,
    block: Floats,
    mass: Floats,
) -> None:
    """Find the candidates' `tokens`, from their columns of t in `block`, (words * width,).

    The other topics keep the weight alpha, so together they add a fixed `rest` to each word's norm.
    Meanwhile rows of the `upcoming` words are brought into the cache.
    """
    _start_sweeps(document.size, width, by_candidate, by_word, block, mass)
    part = (len(b.factors) // LANES + SWEEPS - 1) // SWEEPS * LANES
    for step in range(1 + SWEEPS):
        if step:
            columns = (step - 1) * part, step * part
            _sweep(b, upcoming, columns, document.size, width, by_candidate, by_word, block, mass)
        _add_up(document, width, by_candidate, by_word, mass, step > 0)


@inline
def count_all_topics(
    b: Rows,
    document: Document,
    candidates: Topics,
    alpha: Floats,
    by_topic: ByTopic,
    by_candidate: ByCandidate,
    ratio: Floats,
) -> None:
    """Set every topic's `tokens`. Outside the candidates a word's mass is b * alpha."""
    clear(by_topic.sums)
    for i in range(0, document.size, GROUP):
        add_group(b, document.words, i, ratio, by_topic.sums)
    all_ratios = _sum(ratio, document.size)
    for k in range(0, len(alpha), LANES):
        s = load(by_topic.sums, k) + load(b.offsets, k) * all_ratios
        store(s * load(b.factors, k) * load(alpha, k), by_topic.tokens, k)
    for j in range(len(candidates)):
        by_topic.tokens[u64(candidates[j])] = by_candidate.tokens[j]
