"""The compiled scorer: the posterior mean of a document's topic counts, given beta and alpha.

Mean field settles on one mode, and a short document's posterior has several. So up to
`EXACT_TOKENS` the mean is summed exactly, and above that collapsed sweeps approximate it.

Document d is entries `starts[d]:starts[d + 1]` of `words` and `counts`.
"""

import math

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints, Topics
from online_lda._kernels.compiler import inline, kernel
from online_lda._kernels.e_step_kernels import aligned_rows
from online_lda._kernels.exact_mean_kernels import (
    EXACT_TOKENS,
    N_HALF_SETS,
    N_SETS,
    Sets,
    count_tokens,
    prepare_sets,
    weigh_sets,
)
from online_lda._kernels.row_kernels import (
    GROUP,
    ROW_START,
    Document,
    Rows,
    arrange,
    dot_group,
    pick_columns,
    places_needed,
    prefetch_rows,
    read_row,
    scale_weights,
)
from online_lda._kernels.simd import LANES
from online_lda._kernels.sweep_kernels import (
    ByCandidate,
    ByTopic,
    ByWord,
    block_width,
    choose_candidates,
    count_all_topics,
    look,
    narrow,
    sweep,
)


@inline
def _write_weights(tokens: Floats, alpha: Floats, weights: Doubles) -> None:
    """weights = alpha + tokens, normalised. The exact sum leaves a retired topic a trace."""
    gamma_sum = 0.0
    for k in range(len(weights)):
        gamma_sum += np.float64(alpha[k]) + tokens[k]
    scale = 1 / gamma_sum
    for k in range(len(weights)):
        weights[k] = (np.float64(alpha[k]) + tokens[k]) * (scale if alpha[k] > 0 else 0.0)


@inline
def _write_word(
    row: Floats, alpha: Floats, candidates: Topics, mass: Floats, ratio: float, out: Floats
) -> None:
    """out = a word's expected tokens in each topic, from its `row` of b and the sweeps' result."""
    for k in range(len(out)):
        out[k] = row[k] * alpha[k] * ratio
    for j in range(len(candidates)):
        out[candidates[j]] = mass[j] * ratio


@kernel
def score_documents(
    starts: Ints,
    words: Ints,
    counts: Floats,
    b: Rows,
    alpha: Floats,
    weights: Doubles,
    by_entry: Floats,
) -> None:
    """Fill `weights`, (documents, K), with E[theta].

    Unless it has no rows, `by_entry`, (entries, K), gets each entry's expected tokens.
    """
    width, n_places = len(alpha), places_needed(starts)
    space = aligned_rows(5, width)
    by_topic = ByTopic(space[0], space[1], space[2], space[3], space[4])
    space = aligned_rows(7, width + LANES)
    by_candidate = ByCandidate(space[0], space[1], space[2], space[3], space[4], space[5], space[6])
    space = np.ones((5, n_places), np.float32)
    by_word, own_counts = ByWord(space[0], space[1], space[2], space[3]), space[4]
    own_words, topics = np.empty(n_places, np.int64), np.empty((2, width), np.int32)
    blocks, rows = aligned_rows(2, 0), aligned_rows(EXACT_TOKENS, width)
    unit = 0.0
    for k in range(width):
        unit = max(unit, alpha[k])
    low, high = aligned_rows(N_HALF_SETS, width), aligned_rows(N_HALF_SETS, width)
    by_set = np.zeros((2, N_SETS + LANES))
    sets = Sets(low, high, np.empty(N_SETS, np.float32), by_set[0], by_set[1], unit)
    prepare_sets(sets, alpha)

    for d in range(len(weights)):
        first, end = starts[d], starts[d + 1]
        upcoming = words[end : starts[min(d + 2, len(weights))]]
        length, is_whole = 0.0, True
        for e in range(first, end):
            length, is_whole = length + counts[e], is_whole and counts[e] == math.floor(counts[e])

        if is_whole and 0 < length <= EXACT_TOKENS:
            for e in range(first, end):
                read_row(b, words[e], rows[e - first])
            prefetch_rows(b, upcoming[:EXACT_TOKENS], ROW_START)
            weigh_sets(rows, counts[first:end], int(length), alpha, sets)
            token = 0
            for e in range(first - 1, end if len(by_entry) else first):
                is_all = e < first  # the whole document comes before its entries
                n_wanted = int(length if is_all else counts[e])
                out = by_topic.tokens if is_all else by_entry[e]
                count_tokens(sets, int(length), (1 << n_wanted) - 1 << token, out)
                token += 0 if is_all else n_wanted
        else:
            n_dense, size = arrange(b, words, counts, (first, end), own_words, own_counts)
            document = Document(own_words, own_counts, n_dense, size)
            look(b, document, upcoming, alpha, by_topic, by_word)
            candidates = topics[0][: choose_candidates(by_topic.tokens, length, topics[0])]
            n_columns = block_width(len(candidates))
            if size * n_columns > blocks.shape[1]:
                blocks = aligned_rows(2, 2 * size * n_columns)
            block, mass = blocks[0], blocks[1]
            narrow(b, candidates, alpha, by_topic, by_candidate)
            pick_columns(b, document, candidates, n_columns, topics[1], block)
            sweep(b, upcoming[size // 2 :], document, n_columns, by_candidate, by_word, block, mass)
            count_all_topics(b, document, candidates, alpha, by_topic, by_candidate, by_word.ratio)
            next_dense, next_listed = 0, n_dense
            for e in range(first, end if len(by_entry) else first):
                is_dense = words[e] < len(b.table)
                i = next_dense if is_dense else next_listed
                next_dense, next_listed = next_dense + is_dense, next_listed + (not is_dense)
                read_row(b, words[e], rows[0])
                own_mass = mass[i * n_columns :]
                _write_word(rows[0], alpha, candidates, own_mass, by_word.ratio[i], by_entry[e])
        _write_weights(by_topic.tokens, alpha, weights[d])


@kernel
def log_likelihoods(starts: Ints, words: Ints, counts: Floats, b: Rows, theta: Floats) -> Doubles:
    """(documents,) each document's log likelihood, given its topic proportions."""
    sums, scaled = np.zeros(len(theta)), np.empty(len(b.factors), np.float32)
    own_words = np.empty(places_needed(starts), np.int64)
    by_word = np.empty((2, len(own_words)), np.float32)
    own_counts, probabilities = by_word[0], by_word[1]
    for d in range(len(theta)):
        _, size = arrange(b, words, counts, (starts[d], starts[d + 1]), own_words, own_counts)
        floor = scale_weights(b, theta[d], scaled)
        for i in range(0, size, GROUP):
            dot_group(b, own_words, i, scaled, floor, probabilities, 0)
        for i in range(size):
            if own_counts[i]:
                sums[d] += own_counts[i] * math.log(probabilities[i])
    return sums
