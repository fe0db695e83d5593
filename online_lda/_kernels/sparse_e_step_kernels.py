"""The E-step for many topics: only a document's candidate topics are swept.

The other topics are lumped into the last column of the document's block. The NumPy version, given
the candidates, is `reference.among_candidates`. See docs/explanation/algorithms.md#many-topics.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Floats, Ints, Lists, Topics
from online_lda._kernels.bit_masks import BLOCK, trailing_zeros, without_lowest
from online_lda._kernels.candidate_kernels import first_look, highest
from online_lda._kernels.compiler import inline, kernel
from online_lda._kernels.e_step_kernels import (
    GROUP,
    STRETCH,
    add_sums,
    add_sums_and_squares,
    aligned_rows,
    clear,
    extrapolated_gamma,
    group_ratios,
    longest_document,
    mean_field_weights,
)
from online_lda._kernels.list_kernels import mask_above, prefetch_after
from online_lda._kernels.simd import LANES, load, maximum, scatter, splat, sqrt, store, total

f32 = np.float32
u64 = np.uint64
Columns = NDArray[np.uint16]  # each topic's column in a document's block

SWEEPS_AMONG_CANDIDATES = 3  # of warm-up, after the first look
# The lump's gamma is its mean topic's prior, plus this fraction of its mean topic's tokens.
LUMP_TOKENS = 0.5
NOISE_STARTS = 2**16  # the noise has this many places for a document to start at
_ENTRY_STRIDE = 97  # between the places in the noise at which a document's entries start
_NEGLIGIBLE_TOKENS = f32(1e-4)  # a document's list leaves out a topic with fewer


class ListedWeights(NamedTuple):
    """b = (lists + offsets) * factors, for the words of one batch."""

    lists: Lists
    offsets: Floats  # (K,) padded to whole vectors, like the next
    factors: Floats
    leading: Lists  # these two are from `leading_topics`
    word_totals: Floats


class SweepPlan(NamedTuple):
    """How each document is swept."""

    widths: Ints  # (documents,) the columns of its block, in whole vectors
    n_candidates: Ints  # (documents,) at most. It is under the width.
    discounts: Floats  # (documents,) as in `extrapolated_gamma`
    noise_starts: Ints  # (documents,)


@inline
def _read_list(lists: Lists, word: int, column_of: Columns, row: Floats) -> None:
    """row[column_of[k]] = lists[word, k], for each topic k that the word lists."""
    starts, ends, topics, values = lists
    first, end = u64(starts[u64(word)]), u64(ends[u64(word)])
    if end - first < LANES:
        for e in range(first, end):
            row[u64(column_of[u64(topics[e])])] = values[e]
        return
    for e in range(first, end - u64(LANES), u64(LANES)):
        scatter(load(values, e), row, column_of, topics, e)
    scatter(load(values, end - u64(LANES)), row, column_of, topics, end - u64(LANES))


@inline
def _fill_block(
    b: ListedWeights,
    words: Ints,
    n_words: int,
    column_of: Columns,
    offset: Floats,
    factor: Floats,
    block: Floats,
) -> None:
    """Read b for the first `n_words` of `words`. The last of them also fills the other rows."""
    for i in range(len(block)):
        prefetch_after(b.lists, words, i)
        clear(block[i])
        _read_list(b.lists, words[min(i, n_words - 1)], column_of, block[i])
    for i in range(len(block)):
        in_candidates = splat(0.0)
        for j in range(0, len(factor), LANES):
            weights = (load(block, i, j) + load(offset, j)) * load(factor, j)
            store(weights, block, i, j)
            in_candidates += weights
        in_lump = b.word_totals[words[min(i, n_words - 1)]] - total(in_candidates)
        block[i, len(factor) - 1] = max(in_lump, f32(0))


@inline
def _warm_up_sums(
    block: Floats, gamma: Floats, root: Floats, ratio: Floats, sums: Floats, squares: Floats
) -> None:
    for stretch in range(0, len(block), STRETCH):
        end = min(stretch + STRETCH, len(block))
        for i in range(stretch, end, GROUP):
            group_ratios(block, i, gamma, root, ratio)
        for i in range(stretch, end, GROUP):
            add_sums_and_squares(block, i, ratio, root, sums, squares)


@inline
def _append_rounded(
    row: Floats,
    weight: Floats,
    ratio: f32,
    least: f32,
    noise: Floats,
    chosen: Topics,
    work: Floats,
    out: Lists,
    n: u64,
) -> u64:
    """Append row * weight * ratio to `out`, from place `n`, and return the next place.

    A value under `least` becomes `least` or nothing, at random and without bias. `noise` is the
    inverse of uniform draws.
    """
    for j in range(0, len(weight), LANES):
        values = load(row, j) * load(weight, j) * splat(ratio)
        store(maximum(values, splat(least)), work, 0, j)
        store(values * load(noise, j), work, 1, j)
    for first in range(0, len(weight), BLOCK):
        kept = mask_above(work[1], first, len(weight), least)
        while kept:
            at, kept = u64(first + trailing_zeros(kept)), without_lowest(kept)
            out[2][n], out[3][n], n = chosen[at], work[0, at], n + u64(1)
    return n


@kernel
def infer_candidates(
    documents: tuple[Ints, Ints, Floats],
    b: ListedWeights,
    prior: Floats,
    plan: SweepPlan,
    noise: Floats,
    least_phi: f32,
    by_entry: Lists,
    by_document: Lists,
    weights: Floats,
    ratios: Floats,
) -> None:
    """Run the E-step on documents in CSR form, whose words are rows of `b`.

    `noise` has a row of exponential draws, and one of inverse uniform draws. Fills the lists of
    each entry's count * phi and of each document's tokens. Writing begins at the starts that the
    first entry and the first document have been given. `weights` lies beside the documents' values,
    and it and `ratios` are as in `infer_documents`.
    """
    starts, words, counts = documents
    longest, widest, lump_prior = longest_document(starts), LANES, f32(0)
    for width in plan.widths:
        widest = max(widest, width)
    for k in range(len(prior)):
        lump_prior += prior[k] / f32(len(prior))
    space, work = aligned_rows(longest + GROUP, widest).reshape(-1), aligned_rows(7, widest)
    by_topic, column_of = aligned_rows(2, len(b.factors)), np.zeros(len(b.factors), np.uint16)
    by_word, rounded = np.zeros((3, longest + 2 * LANES), f32), np.zeros((2, widest + BLOCK), f32)
    tokens, floors, count, root, ratio = (
        by_topic[0],
        by_topic[1],
        by_word[0],
        by_word[1],
        by_word[2],
    )
    for k in range(len(floors)):
        floors[k] = b.offsets[k] * b.factors[k]
    chosen, lump = np.zeros(widest + 1, np.int32), 0
    n_by_entry, n_by_document = u64(by_entry[0][starts[0]]), u64(by_document[0][0])

    for d in range(len(starts) - 1):
        first, n_words, width = starts[d], starts[d + 1] - starts[d], plan.widths[d]
        size, at = (n_words + GROUP - 1) // GROUP * GROUP, plan.noise_starts[d]
        block = space[: size * width].reshape(size, width)
        alpha, offset, factor = work[0, :width], work[1, :width], work[2, :width]
        gamma, weight = work[3, :width], work[4, :width]
        sums, squares = work[5, :width], work[6, :width]
        length = f32(0)
        for i in range(size):
            count[i] = counts[first + i] if i < n_words else f32(0)
            length += count[i]
        even_share = length / f32(len(prior))

        own_words = words[first:]  # the later ones are there to be prefetched
        first_look(
            own_words, count[:n_words], b.leading, b.word_totals, floors, noise[0, at:], tokens
        )
        n_chosen = highest(tokens, plan.n_candidates[d], chosen) if n_words else 0
        for j in range(width):
            k, is_used = chosen[j if j < n_chosen else 0], f32(j < n_chosen)
            alpha[j], offset[j], factor[j] = prior[k], b.offsets[k], b.factors[k] * is_used
            gamma[j] = prior[k] + even_share + tokens[k] * is_used

        # All other topics write to the lump's column, which saves a branch for each listed entry.
        # `_fill_block` then overwrites that column with their true sum.
        if lump != width - 1:
            lump = width - 1
            for k in range(len(column_of)):
                column_of[k] = lump
        for j in range(n_chosen):
            column_of[chosen[j]] = j
        _fill_block(b, own_words, n_words, column_of, offset, factor, block)
        for j in range(n_chosen):
            column_of[chosen[j]] = lump

        for i in range(0, size, LANES):
            store(sqrt(load(count, i)), root, i)
        clear(sums)
        clear(squares)
        gamma[lump] = lump_prior + even_share
        for _ in range(SWEEPS_AMONG_CANDIDATES):
            _warm_up_sums(block, gamma, root, ratio, sums, squares)
            lump_share = gamma[lump] * sums[lump] / f32(len(prior))
            extrapolated_gamma(alpha, sums, squares, plan.discounts[d], gamma)
            gamma[lump] = lump_prior + f32(LUMP_TOKENS) * lump_share
        for j in range(n_chosen, width):
            gamma[j] = gamma[0]  # so that only the candidates set the scale of the weights
        mean_field_weights(gamma, weight)
        weight[lump] = 0
        for i in range(0, size, GROUP):
            group_ratios(block, i, weight, count, ratio)
        for i in range(0, size, GROUP):
            add_sums(block, i, ratio, sums)

        by_document[0][d] = n_by_document
        for j in range(n_chosen):
            share = sums[j] * weight[j]
            by_document[2][n_by_document], by_document[3][n_by_document] = chosen[j], share
            weights[n_by_document] = weight[j]
            n_by_document += u64(share > _NEGLIGIBLE_TOKENS * min(length, f32(1)))
        by_document[1][d] = n_by_document
        for i in range(n_words):
            least, draws = least_phi * count[i], noise[1, (at + _ENTRY_STRIDE * i) % NOISE_STARTS :]
            by_entry[0][first + i], ratios[first + i] = n_by_entry, ratio[i]
            by_entry[1][first + i] = n_by_entry = _append_rounded(
                block[i], weight, ratio[i], least, draws, chosen, rounded, by_entry, n_by_entry
            )
