"""How the scorer reads a document's rows of b, whether they are dense or lists.

b = (t + offsets) * factors, where t is a row of a dense table or a word's list. A word's number is
a row of the table if there is such a row, and otherwise counts on through the lists.
`scoring.readable` numbers the words in this way.

The sums here are over t alone, so a list costs its length and not K. Callers add the offsets.
"""

from typing import NamedTuple

import numpy as np

from online_lda._arrays import Floats, Ints, Topics
from online_lda._kernels.compiler import inline, prefetch
from online_lda._kernels.simd import (
    LANES,
    Vector,
    load,
    load_within,
    splat,
    store,
    store_first_four,
    total,
    totals,
)

f32 = np.float32
u64 = np.uint64

GROUP = 4  # words that share the loads of a pass
# The columns that are worth prefetching just before use. The processor follows on by itself.
ROW_START = 0, 128


class Rows(NamedTuple):
    """b for a batch's words."""

    table: Floats
    starts: Ints  # this and the next three are the arrays of `WordLists`
    ends: Ints
    topics: Topics
    values: Floats
    offsets: Floats
    factors: Floats


class Document(NamedTuple):
    """A document's words in whole groups, as `arrange` leaves them."""

    words: Ints
    counts: Floats
    n_dense: int  # these come first
    size: int


@inline
def places_needed(starts: Ints) -> int:
    """The length of an array by word that serves every document, with its padding."""
    longest = 0
    for d in range(len(starts) - 1):
        longest = max(longest, starts[d + 1] - starts[d])
    return ((longest + 2 * GROUP) // LANES + 2) * LANES


@inline
def arrange(
    b: Rows, rows: Ints, counts: Floats, span: tuple[int, int], words: Ints, count: Floats
) -> tuple[int, int]:
    """Copy the entries in `span` to `words` and `count`: first the dense ones, then the listed.

    Each kind is padded to whole groups with its last word again, at a count of zero. Returns the
    last two parts of a `Document`.
    """
    size = n_dense = 0
    for is_dense in True, False:
        n_dense = size
        for e in range(u64(span[0]), u64(span[1])):
            words[u64(size)], count[u64(size)] = rows[e], counts[e]
            size += (rows[e] < len(b.table)) == is_dense
        while size % GROUP:
            words[size], count[size] = words[size - 1], 0
            size += 1
    return n_dense, size


@inline
def _list_of(b: Rows, word: int) -> tuple[u64, u64]:
    return u64(b.starts[word - len(b.table)]), u64(b.ends[word - len(b.table)])


@inline
def read_row(b: Rows, word: int, out: Floats) -> None:
    """out = b[word]."""
    table, _, _, topics, values, offsets, factors = b
    if word < len(table):
        for k in range(0, len(factors), LANES):
            store((load_within(table, word, k) + load(offsets, k)) * load(factors, k), out, k)
        return
    for k in range(0, len(factors), LANES):
        store(load(offsets, k) * load(factors, k), out, k)
    first, end = _list_of(b, word)
    for e in range(first, end):
        topic = u64(topics[e])
        out[topic] = (values[e] + offsets[topic]) * factors[topic]


@inline
def prefetch_rows(b: Rows, words: Ints, columns: tuple[int, int]) -> None:
    """Start to bring these `columns` of the dense rows of `words` into the cache."""
    for n in range(len(words)):
        if words[n] < len(b.table):
            for k in range(columns[0], min(columns[1], b.table.shape[1]), LANES):
                prefetch(b.table, words[n], k)


@inline
def scale_weights(b: Rows, weight: Floats, scaled: Floats) -> f32:
    """Set `scaled` and return a `floor`, such that b @ weight = t @ scaled + floor."""
    offsets, factors = b.offsets, b.factors
    floor = splat(0.0)
    for k in range(0, len(factors), LANES):
        product = load_within(weight, k) * load(factors, k)
        store(product, scaled, k)
        floor += product * load(offsets, k)
    return f32(total(floor))


@inline
def dot_group(
    b: Rows, words: Ints, i: int, scaled: Floats, floor: f32, out: Floats, wanted_next: int
) -> None:
    """out = t @ scaled + floor, for the group of words at i.

    Meanwhile the table's row `wanted_next` is brought into the cache.
    """
    table, topics, values = b.table, b.topics, b.values
    w0, w1, w2, w3 = words[u64(i)], words[u64(i + 1)], words[u64(i + 2)], words[u64(i + 3)]
    if w0 < len(table):
        z0 = z1 = z2 = z3 = splat(0.0)
        for k in range(0, table.shape[1], LANES):
            prefetch(table, wanted_next, k)
            weight = load(scaled, k)
            z0 += load_within(table, w0, k) * weight
            z1 += load_within(table, w1, k) * weight
            z2 += load_within(table, w2, k) * weight
            z3 += load_within(table, w3, k) * weight
        store_first_four(totals(z0, z1, z2, z3) + splat(floor), out, i)
        return
    for j in range(i, i + GROUP):
        z, (first, end) = floor, _list_of(b, words[j])
        for e in range(first, end):
            z += values[e] * scaled[u64(topics[e])]
        out[j] = z


@inline
def add_group(b: Rows, words: Ints, i: int, ratio: Floats, sums: Floats) -> None:
    """sums += ratio @ t, for one group."""
    table, topics, values = b.table, b.topics, b.values
    w0, w1, w2, w3 = words[u64(i)], words[u64(i + 1)], words[u64(i + 2)], words[u64(i + 3)]
    if w0 < len(table):
        r0, r1, r2, r3 = splat_group(ratio, i)
        for k in range(0, table.shape[1], LANES):
            s = load(sums, k) + load_within(table, w0, k) * r0 + load_within(table, w1, k) * r1
            store(s + load_within(table, w2, k) * r2 + load_within(table, w3, k) * r3, sums, k)
        return
    for j in range(i, i + GROUP):
        r, (first, end) = ratio[j], _list_of(b, words[j])
        for e in range(first, end):
            sums[u64(topics[e])] += values[e] * r


@inline
def add_group_and_squares(
    b: Rows,
    words: Ints,
    i: int,
    ratio: Floats,
    square_ratio: Floats,
    sums: Floats,
    squares: Floats,
    wanted_next: int,
) -> None:
    """As `add_group`, and squares += square_ratio @ ((t + offsets) ** 2 - offsets ** 2)."""
    table, topics, values, offsets = b.table, b.topics, b.values, b.offsets
    w0, w1, w2, w3 = words[u64(i)], words[u64(i + 1)], words[u64(i + 2)], words[u64(i + 3)]
    if w0 < len(table):
        r0, r1, r2, r3 = splat_group(ratio, i)
        q0, q1, q2, q3 = splat_group(square_ratio, i)
        for k in range(0, table.shape[1], LANES):
            prefetch(table, wanted_next, k)
            t0, t1 = load_within(table, w0, k), load_within(table, w1, k)
            t2, t3 = load_within(table, w2, k), load_within(table, w3, k)
            store(load(sums, k) + t0 * r0 + t1 * r1 + t2 * r2 + t3 * r3, sums, k)
            twice = load(offsets, k) + load(offsets, k)
            s = load(squares, k) + t0 * q0 * (t0 + twice) + t1 * q1 * (t1 + twice)
            store(s + t2 * q2 * (t2 + twice) + t3 * q3 * (t3 + twice), squares, k)
        return
    for j in range(i, i + GROUP):
        r, q, (first, end) = ratio[j], square_ratio[j], _list_of(b, words[j])
        for e in range(first, end):
            topic, t = u64(topics[e]), values[e]
            sums[topic] += t * r
            squares[topic] += t * q * (t + f32(2) * offsets[topic])


@inline
def pick_columns(
    b: Rows, document: Document, chosen: Topics, width: int, places: Topics, out: Floats
) -> None:
    """out[i * width + j] = t[i, chosen[j]]. The rest of each row of `out` is arbitrary, but finite.

    There must be fewer than `width` chosen. `places` is work space, (K,).
    """
    table, topics, values = b.table, b.topics, b.values
    words, _, n_dense, size = document
    for i in range(size):
        store(splat(0.0), out, (i + 1) * width - LANES)
    for i in range(0, n_dense, GROUP):
        w0, w1, w2, w3 = u64(words[i]), u64(words[i + 1]), u64(words[i + 2]), u64(words[i + 3])
        for j in range(len(chosen)):
            topic, at = u64(chosen[j]), i * width + j
            out[u64(at)], out[u64(at + width)] = table[w0, topic], table[w1, topic]
            out[u64(at + 2 * width)], out[u64(at + 3 * width)] = table[w2, topic], table[w3, topic]
    if n_dense == size:
        return
    for k in range(len(places)):
        places[k] = width - 1  # a column that nobody reads, which saves a branch for each entry
    for j in range(len(chosen)):
        places[chosen[j]] = j
    for i in range(n_dense, size):
        for j in range(0, width, LANES):
            store(splat(0.0), out, i * width + j)
        first, end = _list_of(b, words[i])
        for e in range(first, end):
            out[u64(i * width + places[u64(topics[e])])] = values[e]


@inline
def splat_group(by_word: Floats, i: int) -> tuple[Vector, Vector, Vector, Vector]:
    """A vector for each of a group's four values."""
    a, b, c, d = by_word[u64(i)], by_word[u64(i + 1)], by_word[u64(i + 2)], by_word[u64(i + 3)]
    return splat(a), splat(b), splat(c), splat(d)
