"""Compiled loops that divide each topic's tokens in two, and that measure what a division gains."""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._kernels.compiler import inline, kernel
from online_lda._kernels.e_step_kernels import longest_document

f32 = np.float32
u64 = np.uint64

_MOST_TOPICS_A_WORD = 4  # of one word in one document: each must have over a fifth of its tokens
_FEWEST_TOKENS = 0.3  # a topic with fewer tokens counts as absent from a document
_POWER_STEPS, _SWEEPS = 10, 8
_RARE_BELOW = 3.0  # tokens. It keeps a few copies of one text from counting as the best division.
_DOC_PRIOR = 0.3  # while dividing, on a document's proportions of the two parts
WORD_PRIOR = 1.0  # tokens, by which a rare word is divided as the whole topic is
# A division's gain is measured under each of these priors on a document's two proportions. The
# first suits parts that seldom occur together, and the second parts that often do.
PRIORS = 0.4, 4.0
PROPORTION_STEPS = 2  # that estimate those proportions


@kernel
def tokens_by_topic(
    starts: Ints,
    rows: Ints,
    counts: Floats,
    table: Floats,
    offsets: Floats,
    factors: Floats,
    doc_tokens: Floats,
    weights: Floats,
    ratios: Floats,
) -> tuple[Ints, Ints, Floats]:
    """The large elements of a `Posterior`'s count * phi, as their topics, entries and values."""
    size, n_found = (_MOST_TOPICS_A_WORD + 1) * len(rows), 0
    topics, entries = np.empty(size, np.int64), np.empty(size, np.int64)
    tokens, present = np.empty(size, np.float32), np.empty(doc_tokens.shape[1], np.int64)
    for d in range(len(doc_tokens)):
        n_present = 0
        for k in range(len(present)):
            present[n_present] = k
            n_present += doc_tokens[d, k] > _FEWEST_TOKENS
        for e in range(starts[d], starts[d + 1]):
            row, least = table[rows[e]], counts[e] / f32(_MOST_TOPICS_A_WORD + 1)
            for i in range(n_present):
                k = present[i]
                value = ratios[e] * weights[d, k] * (row[k] + offsets[k]) * factors[k]
                topics[n_found], entries[n_found], tokens[n_found] = k, e, value
                n_found += value > least and n_found < size - 1
    return topics[:n_found], entries[:n_found], tokens[:n_found]


@kernel
def main_direction(starts: Ints, words: Ints, tokens: Floats, n_words: int, seed: int) -> Floats:
    """(words,) the leading eigenvector of the centred matrix of words that share documents.

    This is correspondence analysis, by the power method, with no word counted beside itself.
    """
    presence = np.minimum(tokens, f32(1))
    totals, sums = np.zeros(n_words, np.float32), np.zeros(n_words, np.float32)
    for e in range(len(words)):
        totals[u64(words[e])] += presence[e]
    vector, total = np.empty(n_words, np.float32), totals.sum()
    for w in range(n_words):
        vector[w] = (w * w * 2654435761 + w * 40503 * (seed % 1009 + 1)) % 1021 - 510
    for step in range(_POWER_STEPS + 1):
        vector -= (totals * vector).sum() / total
        vector /= np.abs(vector).max() + f32(1e-30)
        for d in range(len(starts) - 1 if step < _POWER_STEPS else 0):
            score, length = f32(0), f32(1)
            for e in range(starts[d], starts[d + 1]):
                score += presence[e] * vector[u64(words[e])]
                length += presence[e]
            scale = f32(1) / length
            for e in range(starts[d], starts[d + 1]):
                word = u64(words[e])
                sums[word] += presence[e] * (score - presence[e] * vector[word]) * scale
        for w in range(n_words if step < _POWER_STEPS else 0):
            vector[w], sums[w] = sums[w] / (totals[w] + f32(_RARE_BELOW)), 0
    return vector


@kernel
def divide(starts: Ints, words: Ints, tokens: Floats, vector: Floats) -> Floats:
    """Fit two topics to documents in CSR form, and return each one's counts: (words, 2).

    Documents start on their side of the `main_direction`. Collapsed sweeps do the rest.
    """
    phi, counts = np.empty_like(tokens), np.zeros((len(vector), 2), np.float32)
    for d in range(len(starts) - 1):
        score = f32(0)
        for e in range(starts[d], starts[d + 1]):
            score += tokens[e] * vector[u64(words[e])]
        for e in range(starts[d], starts[d + 1]):
            phi[e] = 0.9 if score > 0 else 0.1
            counts[u64(words[e]), 0] += tokens[e] * phi[e]
            counts[u64(words[e]), 1] += tokens[e] * (1 - phi[e])
    for _ in range(_SWEEPS):
        sizes = counts[:, 0].sum() + f32(1e-6), counts[:, 1].sum() + f32(1e-6)
        share = sizes[0] / (sizes[0] + sizes[1])
        rest = f32(1) - share
        for d in range(len(starts) - 1):
            in_first = length = f32(0)
            for e in range(starts[d], starts[d + 1]):
                in_first, length = in_first + tokens[e] * phi[e], length + tokens[e]
            for e in range(starts[d], starts[d + 1]):
                w, own = u64(words[e]), tokens[e] * phi[e]
                other = tokens[e] - own
                a = (max(counts[w, 0] - own, f32(0)) + f32(WORD_PRIOR) * share) * rest
                b = (max(counts[w, 1] - other, f32(0)) + f32(WORD_PRIOR) * rest) * share
                a *= max(in_first - own, f32(0)) + f32(_DOC_PRIOR) * share
                b *= max(length - in_first - other, f32(0)) + f32(_DOC_PRIOR) * rest
                phi[e] = a / (a + b + f32(1e-30))
                moved = tokens[e] * phi[e] - own
                counts[w, 0] += moved
                counts[w, 1] -= moved
    return np.maximum(counts, f32(0))


@inline
def _mix(b: Floats, n_words: int, theta: Floats, mixed: Floats) -> None:
    for i in range(n_words):
        probability = f32(0)
        for k in range(len(theta)):
            probability += b[i, k] * theta[k]
        mixed[i] = probability


@kernel
def division_gains(
    starts: Ints,
    rows: Ints,
    shown: Floats,
    hidden: Floats,
    table: Floats,
    offsets: Floats,
    factors: Floats,
    doc_tokens: Floats,
    alpha: Floats,
    places: Ints,
    first: Floats,
    second: Floats,
    pairs: Ints,
    fractions: Floats,
) -> Doubles:
    """How much better two parts predict hidden tokens than their whole does, other topics fixed.

    Division j's whole is the topics `pairs[j]`, or one topic if they are equal. Its parts have the
    counts `first[places[word], pairs[j, 0]]` and `second[places[word], pairs[j, 1]]`, of which
    `fractions[j]` are in the first. `doc_tokens` are from the shown tokens. Returns (PRIORS, 4,
    divisions): the arguments of `Gains`. The NumPy version is `reference.division_gain`.
    """
    n_topics, moments = len(alpha), np.zeros((len(PRIORS), 4, len(pairs)))
    longest = longest_document(starts)
    b, theta = np.empty((longest, n_topics), np.float32), np.empty(n_topics, np.float32)
    mixed, rest = np.empty(longest, np.float32), np.empty(longest, np.float32)
    one, two = np.empty(longest, np.float32), np.empty(longest, np.float32)
    for d in range(len(doc_tokens)):
        own = slice(starts[d], starts[d + 1])
        words, seen, unseen = rows[own], shown[own], hidden[own]
        for i in range(len(words)):
            for k in range(n_topics):
                b[i, k] = (table[words[i], k] + offsets[k]) * factors[k]
        for k in range(n_topics):
            theta[k] = doc_tokens[d, k] + alpha[k]
        theta /= theta.sum()
        _mix(b, len(words), theta, mixed)
        scale = 1 / math.sqrt(unseen.sum() + 1)
        for j in range(len(pairs)):
            x, y, share = pairs[j, 0], pairs[j, 1], fractions[j]
            if max(doc_tokens[d, x], doc_tokens[d, y]) < _FEWEST_TOKENS:
                continue
            theta_x, theta_y = theta[x], theta[y] * f32(x != y)
            for i in range(len(words)):
                rest[i] = max(
                    mixed[i] - theta_x * b[i, x] - theta_y * b[i, y], mixed[i] * f32(1e-6)
                )
                whole = (theta_x + theta_y) * (share * b[i, x] + (f32(1) - share) * b[i, y])
                in_first, in_second = first[places[words[i]], x], second[places[words[i]], y]
                part = (in_first + f32(WORD_PRIOR) * share) / (
                    in_first + in_second + f32(WORD_PRIOR)
                )
                one[i], two[i] = whole * part / share, whole * (f32(1) - part) / (f32(1) - share)
            for number, prior in enumerate(PRIORS):
                r = share
                for _ in range(PROPORTION_STEPS):
                    in_first = in_both = f32(0)
                    for i in range(len(words)):
                        p, q = r * one[i], (f32(1) - r) * two[i]
                        weight = seen[i] / (rest[i] + p + q)
                        in_first, in_both = in_first + weight * p, in_both + weight * (p + q)
                    r = (in_first + f32(prior) * share) / (in_both + f32(prior))
                gain = 0.0
                for i in range(len(words)):
                    before = rest[i] + share * one[i] + (f32(1) - share) * two[i]
                    change = (r - share) * (one[i] - two[i]) / before
                    if unseen[i] > 0:  # the series saves most of the logarithms
                        small = change - f32(0.5) * change * change
                        gain += unseen[i] * (small if abs(change) < 0.05 else math.log1p(change))
                moments[number, 0, j] += gain
                moments[number, 1, j] += gain * gain
                moments[number, 2, j] += gain * scale
                moments[number, 3, j] += (gain * scale) ** 2
    return moments
