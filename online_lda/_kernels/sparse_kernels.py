"""Compiled operations on the index arrays of sparse matrices."""

import numpy as np

from online_lda._arrays import Floats, Ints
from online_lda._kernels.compiler import kernel

u64 = np.uint64


@kernel
def distinct(values: Ints) -> tuple[Ints, Ints]:
    """Like `np.unique(values, return_inverse=True)`, in order of appearance and without a sort."""
    highest = 0
    for i in range(len(values)):
        highest = max(highest, values[i])
    after = np.empty(highest + 1, np.uint32)  # only the cells of these values are touched
    for i in range(len(values)):
        after[u64(values[i])] = 0  # and then its place plus one
    found, inverse, n_found = np.empty_like(values), np.empty_like(values), u64(0)
    for i in range(len(values)):
        end, found[n_found] = u64(after[u64(values[i])]), values[i]
        is_new = u64(end == 0)
        n_found += is_new
        end += n_found * is_new  # without a branch, which could not be predicted
        after[u64(values[i])], inverse[i] = end, end - u64(1)
    return found[:n_found], inverse


@kernel
def largest(starts: Ints, counts: Floats) -> tuple[float, float]:
    """The largest element of a CSR matrix, and its largest row sum."""
    highest, longest = np.int32(0), np.float32(0)
    bits = counts.view(np.int32)  # which sort as positive numbers do, and vectorise
    for e in range(len(bits)):
        highest = max(highest, bits[e])
    for d in range(len(starts) - 1):
        length = np.float32(0)
        for e in range(u64(starts[d]), u64(starts[d + 1])):
            length += counts[e]
        longest = max(longest, length)
    return float(np.int32(highest).view(np.float32)), float(longest)


@kernel
def renumber(starts: Ints, rows: Ints, counts: Floats, new_rows: Ints) -> tuple[Ints, Ints, Floats]:
    """A CSR matrix with `new_rows[rows]` for `rows`, and without the entries where that is < 0."""
    kept_starts, kept_rows = np.zeros_like(starts), np.empty_like(rows)
    kept_counts, n_kept = np.empty_like(counts), u64(0)
    for d in range(len(starts) - 1):
        for e in range(u64(starts[d]), u64(starts[d + 1])):
            row = new_rows[rows[e]]
            kept_rows[n_kept], kept_counts[n_kept] = row, counts[e]
            n_kept += u64(row >= 0)
        kept_starts[d + 1] = n_kept
    return kept_starts, kept_rows[:n_kept], kept_counts[:n_kept]


@kernel
def group_by_word(
    starts: Ints, words: Ints, values: Floats, n_words: int
) -> tuple[Ints, Ints, Floats]:
    """Transpose a CSR matrix, like SciPy's `tocsc`.

    Returns where each word's entries start, and each entry's original row (its owner) and value.
    """
    ends = np.zeros(n_words + 2, np.int64)
    for e in range(len(words)):
        ends[u64(words[e] + 2)] += 1
    for word in range(n_words):
        ends[word + 2] += ends[word + 1]
    owners, grouped = np.empty_like(words), np.empty_like(values)
    for owner in range(len(starts) - 1):
        for e in range(u64(starts[owner]), u64(starts[owner + 1])):
            cell = u64(words[e] + 1)  # an unsigned index is not tested for counting from the end
            place = u64(ends[cell])
            owners[place], grouped[place], ends[cell] = owner, values[e], place + u64(1)
    return ends[:-1], owners, grouped
