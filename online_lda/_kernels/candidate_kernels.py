"""The first look of the E-step for many topics, which chooses a document's candidate topics.

It is one sweep from equal weights, over each word's leading topics and the topics' floors.
"""

import math

import numpy as np

from online_lda._arrays import Floats, Ints, Lists, Topics
from online_lda._kernels.bit_masks import BLOCK, count_ones, trailing_zeros, without_lowest
from online_lda._kernels.compiler import inline, kernel
from online_lda._kernels.e_step_kernels import clear
from online_lda._kernels.list_kernels import mask_above, prefetch_after
from online_lda._kernels.simd import (
    LANES,
    lanes_above,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
)

f32 = np.float32
u64 = np.uint64

_SEARCH_STEPS = 24  # for the score that enough topics exceed


@kernel
def leading_topics(table: Lists, factors: Floats, floors: f32, least: f32, out: Lists) -> Floats:
    """List in `out` the topics that have over the fraction `least` of each word's b.

    Their values are those fractions. `floors` is the sum of b for a word that lists nothing.
    Returns the sum of b for each word.
    """
    starts, ends, topics, values = table
    out_starts, out_ends, out_topics, fractions = out
    word_totals, b, n = np.empty(len(starts), f32), np.zeros(len(factors) + BLOCK, f32), u64(0)
    words = np.arange(len(starts))
    for word in range(len(words)):
        prefetch_after(table, words, word)
        first, length, word_total = u64(starts[word]), ends[word] - starts[word], floors
        for i in range(u64(length)):
            b[i] = values[first + i] * factors[u64(topics[first + i])]
            word_total += b[i]
        inverse, out_starts[word] = f32(1) / word_total, n
        for start in range(0, length, BLOCK):
            above = mask_above(b, start, length, least * word_total)
            while above:
                at, above = u64(start + trailing_zeros(above)), without_lowest(above)
                out_topics[n], fractions[n], n = topics[first + at], b[at] * inverse, n + u64(1)
        out_ends[word], word_totals[word] = n, word_total
    return word_totals


@inline
def first_look(
    words: Ints,
    counts: Floats,
    leading: Lists,
    word_totals: Floats,
    floors: Floats,
    noise: Floats,
    tokens: Floats,
) -> None:
    """Estimate one document's `tokens` in each topic. Its `floors` are multiplied by `noise`."""
    starts, ends, topics, fractions = leading
    clear(tokens)
    unlisted = f32(0)
    for i in range(len(counts)):
        prefetch_after(leading, words, i)
        word, count = u64(words[i]), counts[i]
        unlisted += count / word_totals[word]
        for e in range(u64(starts[word]), u64(ends[word])):
            tokens[u64(topics[e])] += count * fractions[e]
    for k in range(0, len(tokens), LANES):
        store(load(tokens, k) + splat(unlisted) * load(floors, k) * load(noise, k), tokens, k)


@inline
def highest(scores: Floats, n_wanted: int, chosen: Topics) -> int:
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
            is_tied = not scores[u64(k)] > high_enough  # even with a NaN, `chosen` cannot overflow
            chosen[u64(n)], n_tied = k, n_tied - is_tied
            n += not is_tied or n_tied >= 0
    return n
