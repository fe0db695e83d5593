"""The E-step for many topics: a first look chooses each document's candidates, and only they are swept.

On its candidates a document gets `reference.warm_up` and one sweep of `reference.mean_field`. See
docs/explanation/algorithms.md#many-topics.
"""

import math

import numpy as np

from online_lda._arrays import Floats, Ints, Lists, Topics
from online_lda._kernels.bit_masks import count_ones, trailing_zeros, without_lowest
from online_lda._kernels.compiler import inline, kernel
from online_lda._kernels.e_step_kernels import (
    GROUP,
    STRETCH,
    add_sums,
    add_sums_and_squares,
    aligned_rows,
    clear,
    group_ratios,
    longest_document,
    mean_field_weights,
    warm_up_gamma,
)
from online_lda._kernels.list_kernels import prefetch_list
from online_lda._kernels.simd import (
    LANES,
    lanes_above,
    largest,
    load,
    maximum,
    splat,
    sqrt,
    store,
    total,
)

f32 = np.float32
u64 = np.uint64

_AHEAD = 4  # lists are prefetched this many words before their turn
_SEARCH_STEPS = 24  # for the score that enough topics exceed
_NEGLIGIBLE_TOKENS = f32(1e-4)  # a document's list leaves out a topic with fewer


@kernel
def leading_topics(table: Lists, words: Ints, unlisted: f32, least: f32, out: Lists) -> Floats:
    """List in `out` the topics that have over the fraction `least` of each word's counts.

    Their values are those fractions. Every word has `unlisted` counts beyond its list. Returns
    one over each word's total.
    """
    starts, ends, topics, values = table
    out_starts, out_ends, out_topics, fractions = out
    inverses, n = np.empty(len(words), f32), u64(0)
    for u, word in enumerate(words):
        prefetch_list(table, words[min(u + _AHEAD, len(words) - 1)])
        first, end, word_total = u64(starts[word]), u64(ends[word]), unlisted
        whole, sums = end - (end - first) % u64(LANES), splat(0.0)
        for e in range(first, whole, u64(LANES)):
            sums += load(values, e)
        word_total += total(sums)
        for e in range(whole, end):
            word_total += values[e]
        inverse, limit, out_starts[u] = f32(1) / word_total, least * word_total, n
        for start in range(first, whole, u64(LANES)):
            lanes = lanes_above(load(values, start), splat(limit))
            while lanes:
                e, lanes = start + u64(trailing_zeros(lanes)), without_lowest(lanes)
                out_topics[n], fractions[n], n = topics[e], values[e] * inverse, n + u64(1)
        for e in range(whole, end):
            out_topics[n], fractions[n] = topics[e], values[e] * inverse
            n += u64(values[e] > limit)
        out_ends[u], inverses[u] = n, inverse
    return inverses


@inline
def _highest(scores: Floats, n_wanted: int, chosen: Topics) -> int:
    """List the topics with the highest positive scores: at most `n_wanted`, and nearly as many."""
    peaks = splat(0.0)
    for k in range(0, len(scores), LANES):
        peaks = maximum(peaks, load(scores, k))
    too_low, high_enough, n_above = f32(0), f32(total(largest(peaks)) / LANES), 0
    for _ in range(_SEARCH_STEPS):
        limit = math.sqrt(too_low) * math.sqrt(high_enough) if too_low else high_enough * f32(0.1)
        n = 0
        for k in range(0, len(scores), LANES):
            n += count_ones(lanes_above(load(scores, k), splat(limit)))
        if n > n_wanted:
            too_low = limit
        else:
            high_enough, n_above = limit, n
            if n >= n_wanted - n_wanted // 8:
                too_low = limit
                break
    n, n_tied = 0, n_wanted - n_above  # if the search has failed, the first of the ties fill up
    for first in range(0, len(scores), LANES):
        lanes = lanes_above(load(scores, first), splat(too_low))
        while lanes:
            k, lanes = first + trailing_zeros(lanes), without_lowest(lanes)
            is_tied = scores[u64(k)] <= high_enough
            chosen[u64(n)], n_tied = k, n_tied - is_tied
            n += not is_tied or n_tied >= 0
    return n


@inline
def _append_above(
    values: Floats, first: int, lanes: u64, chosen: Topics, out: Lists, n: u64
) -> u64:
    """Append to `out`, from place `n`, the `lanes` of the vector at `first`."""
    while lanes:
        j, lanes = u64(first + trailing_zeros(lanes)), without_lowest(lanes)
        out[2][n], out[3][n], n = chosen[j], values[j], n + u64(1)
    return n


@kernel
def infer_candidates(
    documents: tuple[Ints, Ints, Floats],
    words: Ints,
    table: Lists,
    leading: Lists,
    inverse_totals: Floats,
    by_topic: tuple[Floats, Floats, Floats],
    noise: Floats,
    noise_starts: Ints,
    widths: Ints,
    n_topics: int,
    sweeps: int,
    discount: f32,
    least_phi: f32,
    by_entry: Lists,
    by_document: Lists,
    weights: Floats,
    ratios: Floats,
) -> None:
    """Run the E-step on each document, over up to `widths[d]` candidate topics.

    The documents' words index `words` (their rows of `table`), `leading` and `inverse_totals`.
    `by_topic` is b's offsets and factors, and alpha. Fills the lists of each entry's count * phi
    and of each document's tokens, from the starts that the first of each already has. `weights`
    lies beside the latter's values, and it and `ratios` are as in `infer_documents`.
    """
    starts, rows, counts = documents
    offsets, factors, shared_alpha = by_topic
    longest, widest = longest_document(starts), LANES
    for width in widths:
        widest = max(widest, width)
    # A topic that is no candidate is written to the start of the next row, before that is cleared.
    space = aligned_rows(longest + GROUP + 1, widest).reshape(-1)
    scores, lane_of = aligned_rows(1, len(factors))[0], np.zeros(len(factors), np.uint16)
    work, by_word = aligned_rows(7, widest), np.zeros((3, longest + 2 * LANES), f32)
    count, root, ratio = by_word[0], by_word[1], by_word[2]
    chosen, width = np.zeros(widest + 1, np.int32), 0
    n_by_entry, n_by_document = u64(by_entry[0][starts[0]]), u64(by_document[0][0])

    for d in range(len(widths)):
        if width != widths[d]:
            width = widths[d]
            lane_of[:] = width
        first, n_words = starts[d], starts[d + 1] - starts[d]
        size = (n_words + GROUP - 1) // GROUP * GROUP
        block = space[: size * width].reshape(size, width)
        alpha, offset, factor = work[0, :width], work[1, :width], work[2, :width]
        gamma, weight, sums, squares = (
            work[3, :width],
            work[4, :width],
            work[5, :width],
            work[6, :width],
        )

        # The first look: one sweep from equal weights, over each word's leading topics alone.
        clear(scores)
        length = unlisted = f32(0)
        for i in range(size):
            count[i] = counts[first + i] if i < n_words else f32(0)
        for i in range(n_words):
            u, c = u64(rows[first + i]), count[i]
            length, unlisted = length + c, unlisted + c * inverse_totals[u]
            for e in range(u64(leading[0][u]), u64(leading[1][u])):
                scores[u64(leading[2][e])] += c * leading[3][e]
        for k in range(0, len(scores), LANES):
            floor = splat(unlisted) * load(offsets, k) * load(noise, noise_starts[d] + k)
            store((load(scores, k) + floor) * load(factors, k), scores, k)
        n_chosen = _highest(scores, min(width, n_topics), chosen) if n_words else 0

        for j in range(width):
            k, is_used = chosen[j if j < n_chosen else 0], f32(j < n_chosen)
            alpha[j], offset[j], factor[j] = shared_alpha[k], offsets[k], factors[k] * is_used
            gamma[j] = shared_alpha[k] + length / f32(n_topics)
        for j in range(n_chosen):
            lane_of[chosen[j]] = j
        for i in range(size):  # the padding is the last word again, at a count of zero
            prefetch_list(table, words[rows[first + min(i + _AHEAD, n_words - 1)]])
            word, at = u64(words[rows[first + min(i, n_words - 1)]]), u64(i * width)
            for k in range(0, width, LANES):
                store(splat(0.0), block, i, k)
            for e in range(u64(table[0][word]), u64(table[1][word])):
                space[at + u64(lane_of[u64(table[2][e])])] = table[3][e]
        for i in range(size):
            for k in range(0, width, LANES):
                store((load(block, i, k) + load(offset, k)) * load(factor, k), block, i, k)
        for j in range(n_chosen):
            lane_of[chosen[j]] = width

        for i in range(0, size, LANES):
            store(sqrt(load(count, i)), root, i)
        clear(sums)
        clear(squares)
        for _ in range(sweeps):
            for stretch in range(0, size, STRETCH):
                end = min(stretch + STRETCH, size)
                for i in range(stretch, end, GROUP):
                    group_ratios(block, i, gamma, root, ratio)
                for i in range(stretch, end, GROUP):
                    add_sums_and_squares(block, i, ratio, root, sums, squares)
            warm_up_gamma(alpha, sums, squares, discount, gamma)
        mean_field_weights(gamma, weight)
        for i in range(0, size, GROUP):
            group_ratios(block, i, weight, count, ratio)
        for i in range(0, size, GROUP):
            add_sums(block, i, ratio, sums)

        by_document[0][d] = n_by_document
        for j in range(n_chosen):
            tokens = sums[j] * weight[j]
            by_document[2][n_by_document], by_document[3][n_by_document] = chosen[j], tokens
            weights[n_by_document] = weight[j]
            n_by_document += u64(tokens > _NEGLIGIBLE_TOKENS * min(length, f32(1)))
        by_document[1][d] = n_by_document
        for i in range(n_words):
            by_entry[0][first + i], least = n_by_entry, splat(least_phi * count[i])
            for k in range(0, width, LANES):
                mass = load(block, i, k) * load(weight, k) * splat(ratio[i])
                store(mass, sums, k)
                lanes = lanes_above(mass, least)
                n_by_entry = _append_above(sums, k, lanes, chosen, by_entry, n_by_entry)
            by_entry[1][first + i], ratios[first + i] = n_by_entry, ratio[i]
