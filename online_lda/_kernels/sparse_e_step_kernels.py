"""The E-step for many topics: a first look chooses a document's candidates, and they are swept.

The other topics are lumped into one more column, which keeps its prior weight. The NumPy version,
given the candidates, is `reference.among_candidates`. See
docs/explanation/algorithms.md#many-topics.
"""

import math

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Floats, Ints, Lists, Topics
from online_lda._kernels.bit_masks import BLOCK, count_ones, trailing_zeros, without_lowest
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
from online_lda._kernels.list_kernels import mask_above, prefetch_after
from online_lda._kernels.simd import (
    LANES,
    lanes_above,
    largest,
    load,
    maximum,
    scatter,
    splat,
    sqrt,
    store,
    total,
)

f32 = np.float32
u64 = np.uint64
Lanes = NDArray[np.uint16]  # for each topic, its place among the candidates

_SEARCH_STEPS = 24  # for the score that enough topics exceed
_NEGLIGIBLE_TOKENS = f32(1e-4)  # a document's list leaves out a topic with fewer


@kernel
def leading_topics(
    table: Lists, words: Ints, factors: Floats, floors: f32, least: f32, out: Lists
) -> Floats:
    """List in `out` the topics that have over the fraction `least` of each word's b.

    Their values are those fractions. `floors` is the sum of b for a word that lists nothing.
    Returns the sum of b for each word.
    """
    starts, ends, topics, values = table
    out_starts, out_ends, out_topics, fractions = out
    word_totals, b, n = np.empty(len(words), f32), np.zeros(len(factors) + BLOCK, f32), u64(0)
    for u, word in enumerate(words):
        prefetch_after(table, words, u)
        first, length, word_total = u64(starts[word]), ends[word] - starts[word], floors
        for i in range(u64(length)):
            b[i] = values[first + i] * factors[u64(topics[first + i])]
            word_total += b[i]
        inverse, out_starts[u] = f32(1) / word_total, n
        for start in range(0, length, BLOCK):
            lanes = mask_above(b, start, length, least * word_total)
            while lanes:
                at, lanes = u64(start + trailing_zeros(lanes)), without_lowest(lanes)
                out_topics[n], fractions[n], n = topics[first + at], b[at] * inverse, n + u64(1)
        out_ends[u], word_totals[u] = n, word_total
    return word_totals


@inline
def _highest(scores: Floats, n_wanted: int, chosen: Topics) -> int:
    """List the topics with the highest positive scores: at most `n_wanted`, and nearly as many."""
    peaks = splat(0.0)
    for k in range(0, len(scores), LANES):
        peaks = maximum(peaks, load(scores, k))
    too_low, high_enough, n_above = f32(0), f32(total(largest(peaks)) / LANES), 0
    for _ in range(_SEARCH_STEPS):
        limit = f32(math.sqrt(too_low) * math.sqrt(high_enough) if too_low else high_enough / 10)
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
def _read_list(table: Lists, word: int, lane_of: Lanes, row: Floats) -> None:
    """row[lane_of[k]] = table[word, k], for each topic k that the word lists."""
    starts, ends, topics, values = table
    first, end = u64(starts[u64(word)]), u64(ends[u64(word)])
    if end - first < LANES:
        for e in range(first, end):
            row[u64(lane_of[u64(topics[e])])] = values[e]
        return
    for e in range(first, end - u64(LANES), u64(LANES)):
        scatter(load(values, e), row, lane_of, topics, e)
    scatter(load(values, end - u64(LANES)), row, lane_of, topics, end - u64(LANES))


@kernel
def infer_candidates(
    documents: tuple[Ints, Ints, Floats],
    words: Ints,
    table: Lists,
    leading: Lists,
    word_totals: Floats,
    by_topic: tuple[Floats, Floats, Floats],
    rest_alpha: f32,
    rest_fraction: f32,
    noise: Floats,
    noise_starts: Ints,
    widths: Ints,
    n_topics: int,
    most: int,
    sweeps: int,
    discounts: Floats,
    least_phi: f32,
    by_entry: Lists,
    by_document: Lists,
    weights: Floats,
    ratios: Floats,
) -> None:
    """Run the E-step on each document, over fewer than `widths[d]` candidate topics.

    The documents' words index `words` (their rows of `table`), `leading` and `word_totals`.
    `by_topic` is b's offsets and factors, and alpha. `rest_alpha` is that of the topics that are
    no candidates. Fills the lists of each entry's count * phi
    and of each document's tokens, from the starts that the first of each already has. `weights`
    lies beside the latter's values, and it and `ratios` are as in `infer_documents`.
    """
    starts, rows, counts = documents
    offsets, factors, shared_alpha = by_topic
    longest, widest = longest_document(starts), LANES
    for width in widths:
        widest = max(widest, width)
    space = aligned_rows(longest + GROUP, widest).reshape(-1)
    scores, lane_of = aligned_rows(1, len(factors))[0], np.zeros(len(factors), np.uint16)
    work, by_word = aligned_rows(7, widest), np.zeros((3, longest + 2 * LANES), f32)
    count, root, ratio = by_word[0], by_word[1], by_word[2]
    mass, lifted = np.zeros(widest + BLOCK, f32), np.zeros(widest + BLOCK, f32)
    chosen, width = np.zeros(widest + 1, np.int32), 0
    n_by_entry, n_by_document = u64(by_entry[0][starts[0]]), u64(by_document[0][0])

    for d in range(len(widths)):
        if width != widths[d]:
            width = widths[d]
            for k in range(len(lane_of)):  # which saves a branch for each entry of a list
                lane_of[k] = width - 1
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
            prefetch_after(leading, rows, first + i)
            u, c = u64(rows[first + i]), count[i]
            length, unlisted = length + c, unlisted + c / word_totals[u]
            for e in range(u64(leading[0][u]), u64(leading[1][u])):
                scores[u64(leading[2][e])] += c * leading[3][e]
        for k in range(0, len(scores), LANES):
            floor = splat(unlisted) * load(offsets, k) * load(noise[0], noise_starts[d] + k)
            store(load(scores, k) + floor * load(factors, k), scores, k)
        n_chosen = _highest(scores, min(width - 1, most), chosen) if n_words else 0

        for j in range(width):
            k, is_used = chosen[j if j < n_chosen else 0], f32(j < n_chosen)
            alpha[j], offset[j], factor[j] = shared_alpha[k], offsets[k], factors[k] * is_used
            gamma[j] = shared_alpha[k] + length / f32(n_topics)
        gamma[width - 1] = rest_alpha + length / f32(n_topics)
        for j in range(n_chosen):
            lane_of[chosen[j]] = j
        for i in range(size):  # the padding is the last word again, at a count of zero
            prefetch_after(table, rows, first + i)
            for k in range(0, width, LANES):
                store(splat(0.0), block, i, k)
            _read_list(table, rows[first + min(i, n_words - 1)], lane_of, block[i])
        for i in range(size):
            in_candidates = splat(0.0)
            for k in range(0, width, LANES):
                b = (load(block, i, k) + load(offset, k)) * load(factor, k)
                store(b, block, i, k)
                in_candidates += b
            left = word_totals[rows[first + min(i, n_words - 1)]] - total(in_candidates)
            block[i, width - 1] = max(left, f32(0))
        for j in range(n_chosen):
            lane_of[chosen[j]] = width - 1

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
            in_rest = gamma[width - 1] * sums[width - 1]
            warm_up_gamma(alpha, sums, squares, discounts[d], gamma)
            gamma[width - 1] = rest_alpha + min(in_rest * rest_fraction, length / f32(n_topics))
        for j in range(n_chosen, width):
            gamma[j] = gamma[0]  # so that only the candidates set the scale of the weights
        mean_field_weights(gamma, weight)
        weight[width - 1] = 0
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
            by_entry[0][first + i], least = n_by_entry, least_phi * count[i]
            at = (noise_starts[d] + 97 * i) & 65535
            for k in range(0, width, LANES):
                m = load(block, i, k) * load(weight, k) * splat(ratio[i])
                store(maximum(m, splat(least)), mass, k)
                store(m * load(noise[1], at + k), lifted, k)
            for k in range(0, width, BLOCK):
                lanes = mask_above(lifted, k, width, least)
                while lanes:
                    j, lanes = u64(k + trailing_zeros(lanes)), without_lowest(lanes)
                    by_entry[2][n_by_entry], by_entry[3][n_by_entry] = chosen[j], mass[j]
                    n_by_entry += u64(1)
            by_entry[1][first + i], ratios[first + i] = n_by_entry, ratio[i]
