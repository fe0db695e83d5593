"""The E-step and the ELBO, compiled. `reference.py` has the plain twins.

Documents come in CSR form: those of document d are entries `starts[d]:starts[d + 1]` of `rows`
(a row of `b` for each distinct word) and `counts`.
"""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference.compiler import kernel
from online_lda._inference.simd import (
    LANES,
    Vector,
    load,
    maximum,
    prefetch,
    splat,
    store,
    total,
    transpose,
)

f32 = np.float32

# Weights stop at exp(-30) of the largest, which keeps products clear of slow subnormal numbers.
_LOWEST_EXPONENT = f32(-30.0)


@kernel
def distinct(values: Ints) -> tuple[Ints, Ints]:
    """Like `np.unique(values, return_inverse=True)`, in order of appearance and without a sort."""
    bits = 4
    while 1 << bits < 2 * len(values):
        bits += 1
    places = np.full(1 << bits, -1, np.int32)  # a hash table with linear probing
    found, inverse, n_found = np.empty_like(values), np.empty_like(values), 0
    for i, value in enumerate(values):
        cell = (value * 0x9E3779B1 & 0xFFFFFFFF) >> (32 - bits)
        while places[cell] >= 0 and found[places[cell]] != value:
            cell = (cell + 1) & (len(places) - 1)
        if places[cell] < 0:
            places[cell], found[n_found] = n_found, value
            n_found += 1
        inverse[i] = places[cell]
    return found[:n_found], inverse


@kernel
def _exp(x: Vector) -> Vector:
    """exp(x) to 1e-5 for -30 <= x <= 0, as the 64th power of a Taylor series."""
    r = x * splat(1 / 64)
    series = splat(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * r + splat(coefficient)
    for _ in range(6):
        series = series * series
    return series


@kernel
def _exp_digamma(x: Vector, largest: Vector) -> Vector:
    """exp(digamma(x) + 1 / largest), for 0 < x <= largest.

    The second term is a common factor that cancels in phi. Without it every weight underflows
    when all x are small. The recurrence digamma(x) = digamma(x + 1) - 1/x moves x up by 3, where
    three terms of the asymptotic series of exp(digamma) are enough.
    """
    y = x + splat(2.5)
    inverse = splat(1.0) / y
    series = y + inverse * (splat(1 / 24) - splat(37 / 5760) * inverse * inverse)
    first_step = (x - largest) / (x * largest)
    next_steps = (x + x + splat(3.0)) / ((x + splat(1.0)) * (x + splat(2.0)))
    return series * _exp(maximum(first_step - next_steps, splat(_LOWEST_EXPONENT)))


@kernel
def exp_digamma_rows(table: Floats, factors: Floats) -> None:
    """Replace each row x by exp(digamma(x)) * factors, up to a multiple that cancels in phi."""
    for u in range(len(table)):
        largest = f32(0)
        for k in range(len(factors)):
            largest = max(largest, table[u, k])
        for k in range(0, len(factors), LANES):
            store(_exp_digamma(load(table, u, k), splat(largest)) * load(factors, k), table, u, k)


@kernel
def _aligned(size: int) -> Floats:
    """Work space that starts on a cache line."""
    space = np.empty(size + LANES, np.float32)
    first = -(space.ctypes.data // 4) % LANES
    return space[first : first + size]


@kernel
def _whole_vectors(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@kernel
def _prefetch_rows(table: Floats, rows: Ints, first: int, n: int) -> None:
    for i in range(first, min(first + n, len(rows))):
        for k in range(0, table.shape[1], LANES):
            prefetch(table, rows[i], k)


@kernel
def _topic_weights(alpha: Floats, share: Floats, n_active: int, weight: Floats) -> None:
    """weight ∝ exp(digamma(gamma)), where gamma = alpha + share."""
    largest = f32(0)
    for j in range(n_active):
        largest = max(largest, alpha[j] + share[j])
    for j in range(0, n_active, LANES):
        store(_exp_digamma(load(alpha, j) + load(share, j), splat(largest)), weight, j)


@kernel
def _mean_field_ratios(
    block: Floats, n_active: int, weight: Floats, counts: Floats, ratio: Floats
) -> None:
    """Make count[i] * phi[j, i] = weight[j] * block[j, i] * ratio[i]. phi is never stored."""
    for i in range(0, block.shape[1], LANES):
        even = odd = splat(0.0)  # two sums, so that one need not wait for the other
        for j in range(1, n_active, 2):
            even += splat(weight[j - 1]) * load(block, j - 1, i)
            odd += splat(weight[j]) * load(block, j, i)
        if n_active % 2:
            even += splat(weight[n_active - 1]) * load(block, n_active - 1, i)
        store(load(counts, i) / (even + odd), ratio, i)


@kernel
def _collapsed_ratios(
    block: Floats,
    n_topics: int,
    alpha: Floats,
    share: Floats,
    counts: Floats,
    inverse: Floats,
    mass: Floats,
    ratio: Floats,
) -> None:
    """Make phi[j, i] = mass[j, i] * inverse[i], with the token's own last phi out of gamma."""
    for i in range(0, block.shape[1], LANES):
        norm, last_inverse = splat(0.0), load(inverse, i)
        for j in range(n_topics):
            others = splat(alpha[j] + share[j]) - load(mass, j, i) * last_inverse
            new_mass = load(block, j, i) * maximum(others, splat(alpha[j]))
            store(new_mass, mass, j, i)
            norm += new_mass
        store(splat(1.0) / norm, inverse, i)
        store(load(counts, i) / norm, ratio, i)


@kernel
def _dot(matrix: Floats, row: int, vector: Floats) -> f32:
    products = splat(0.0)
    for i in range(0, matrix.shape[1], LANES):
        products += load(matrix, row, i) * load(vector, i)
    return f32(total(products))


@kernel
def _update_shares(
    mass: Floats, n_active: int, weight: Floats, ratio: Floats, share: Floats
) -> f32:
    """share[j] = the sum of count * phi over the words. Returns how far the shares moved."""
    moved = f32(0)
    for j in range(n_active):
        new_share = weight[j] * _dot(mass, j, ratio)
        moved += abs(new_share - share[j])
        share[j] = new_share
    return moved


@kernel
def _prune(
    block: Floats, n_active: int, least: f32, topics: Ints, alpha: Floats, share: Floats
) -> int:
    """Drop the topics whose share is under `least`. Returns how many remain."""
    for j in range(n_active - 1, -1, -1):
        if share[j] < least:
            n_active -= 1
            topics[j], alpha[j], share[j] = topics[n_active], alpha[n_active], share[n_active]
            for i in range(0, block.shape[1], LANES):
                store(load(block, n_active, i), block, j, i)
    return n_active


@kernel
def _with_room(buffer: Floats, needed: int) -> Floats:
    if needed <= len(buffer):
        return buffer
    larger = np.empty(2 * needed, np.float32)
    for i in range(len(buffer)):
        larger[i] = buffer[i]
    return larger


@kernel
def infer_documents(
    starts: Ints,
    rows: Ints,
    counts: Floats,
    b: Floats,
    prior: Floats,
    collapsed: bool,
    max_sweeps: int,
    tolerance: float,
    prune_below: float,
    shares: Floats,
) -> Floats:
    """Coordinate ascent on each document. Twin: `reference.infer`.

    Fills `shares` (documents, K), which is gamma - alpha. Returns count * phi, packed: for each
    document, for each topic with a share above zero, for each of the document's words.
    """
    n_topics, height, widest = len(prior), _whole_vectors(len(prior)), 0
    for d in range(len(shares)):
        widest = max(widest, _whole_vectors(starts[d + 1] - starts[d]))
    block_space = _aligned(height * widest)
    mass_space = _aligned(height * widest) if collapsed else block_space
    doc_rows, doc_counts = np.empty(widest, np.int64), _aligned(widest)
    ratio, inverse = _aligned(widest), _aligned(widest)
    alpha, share, weight = _aligned(height), _aligned(height), _aligned(height)
    alpha[:], share[:] = 1, 0
    topics, place = np.empty(n_topics, np.int64), np.empty(n_topics, np.int64)
    packed, n_packed = np.empty(16 * (starts[-1] - starts[0]), np.float32), 0

    for d in range(len(shares)):
        shares[d] = 0
        first, n_words = starts[d], starts[d + 1] - starts[d]
        if n_words == 0:
            continue
        # The document is padded to whole vectors with its last word, at a count of zero.
        width, length = _whole_vectors(n_words), 0.0
        for i in range(width):
            doc_rows[i] = rows[first + min(i, n_words - 1)]
            doc_counts[i] = counts[first + i] if i < n_words else f32(0)
            length += doc_counts[i]
        # block[k, i] = b[word i, k]. With a topic in each row, dropping a topic moves one row.
        block = block_space[: height * width].reshape(height, width)
        mass = mass_space[: height * width].reshape(height, width)
        for i in range(0, width, LANES):
            _prefetch_rows(b, rows, first + i + LANES, LANES)
            for k in range(0, height, LANES):
                transpose(b, doc_rows, k, block, i)
        if collapsed:
            mass[:], inverse[:width] = 0, 0
        for k in range(n_topics):
            topics[k], alpha[k], share[k], weight[k] = k, prior[k], length / n_topics, 1

        # A short document has small shares everywhere, and must keep some of its topics.
        least = f32(min(prune_below, 0.1 * length / n_topics))
        n_active = n_topics
        for _ in range(max_sweeps):
            if collapsed:
                _collapsed_ratios(block, n_topics, alpha, share, doc_counts, inverse, mass, ratio)
            else:
                n_active = _prune(block, n_active, least, topics, alpha, share)
                _topic_weights(alpha, share, n_active, weight)
                _mean_field_ratios(block, n_active, weight, doc_counts, ratio)
            if _update_shares(mass, n_active, weight, ratio, share) < tolerance * length:
                break

        packed = _with_room(packed, n_packed + n_active * n_words + LANES)
        for j in range(n_active):
            shares[d, topics[j]], place[topics[j]] = share[j], j
        for k in range(n_topics):
            if shares[d, k] > 0:
                j = place[k]
                for i in range(0, width, LANES):  # the next topic overwrites the padding
                    store(
                        splat(weight[j]) * load(mass, j, i) * load(ratio, i), packed, n_packed + i
                    )
                n_packed += n_words
    return packed[:n_packed]


@kernel
def add_expected_counts(
    starts: Ints,
    rows: Ints,
    shares: Floats,
    packed: Floats,
    first_row: int,
    end_row: int,
    expected: Floats,
) -> None:
    """Add what `infer_documents` packed to rows `first_row:end_row` of `expected` (U, K).

    Threads own rows, not documents, so each sum runs in document order however many there are.
    """
    topics = np.empty(shares.shape[1], np.uint64)
    offset = 0
    for d in range(len(shares)):
        n_active = 0
        for k in range(shares.shape[1]):
            topics[n_active] = k
            n_active += shares[d, k] > 0
        n_words = starts[d + 1] - starts[d]
        mass = packed[offset : offset + n_active * n_words].reshape(n_active, n_words)
        for i in range(n_words):
            row = rows[starts[d] + i]
            if first_row <= row < end_row:
                for j in range(n_active):
                    expected[row, topics[j]] += mass[j, i]
        offset += mass.size


@kernel
def _digamma(x: float) -> float:
    y = x + 6.0
    s = 1.0 / (y * y)
    steps = 1 / x + 1 / (x + 1) + 1 / (x + 2) + 1 / (x + 3) + 1 / (x + 4) + 1 / (x + 5)
    return math.log(y) - 0.5 / y - s * (1 / 12 - s * (1 / 120 - s / 252)) - steps


@kernel
def bound_documents(
    starts: Ints,
    rows: Ints,
    counts: Floats,
    beta: Floats,
    alpha: Floats,
    shares: Floats,
    bounds: Doubles,
) -> None:
    """Each document's ELBO, at gamma = alpha + shares and the best phi. Twin: `reference.elbo`.

    The shares add up to the document's length, so the terms in digamma(sum(gamma)) cancel.
    """
    n_topics = len(alpha)
    alpha_sum, log_gamma_alpha = 0.0, np.empty(n_topics)
    for k in range(n_topics):
        alpha_sum += alpha[k]
        log_gamma_alpha[k] = math.lgamma(float(alpha[k]))
    weight = _aligned(n_topics)
    for d in range(len(shares)):
        share = shares[d]
        _topic_weights(alpha, share, n_topics, weight)
        bound, length, largest = 0.0, 0.0, 0.0
        for k in range(n_topics):
            gamma = np.float64(alpha[k]) + share[k]
            largest = max(largest, gamma)
            if share[k] > 0:
                bound += math.lgamma(gamma) - log_gamma_alpha[k] - share[k] * _digamma(gamma)
        for i in range(starts[d], starts[d + 1]):
            _prefetch_rows(beta, rows, i + 8, 1)
            bound += counts[i] * math.log(_dot(beta, rows[i], weight))
            length += counts[i]
        bound -= length / largest  # the common factor in the weights
        bounds[d] = bound + math.lgamma(alpha_sum) - math.lgamma(alpha_sum + length)
