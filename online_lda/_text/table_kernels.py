"""The compiled hash table behind `WordTable`. Finding a short word reads one cache line."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from online_lda._arrays import Bytes, Ints, Keys
from online_lda._kernels.compiler import inline, kernel, prefetch

u64 = np.uint64
# Open addressing. A cell has a word's first eight bytes, then its tag and its number plus one.
Cells = NDArray[u64]
# The cells; the words' bytes and spans; how many spans and bytes are in use; and the hash's seed.
Table = tuple[Cells, Bytes, Ints, Ints, int]

WINDOW = 256  # words whose cells are fetched together, so that the waits for memory overlap
WORK_SPACE = 4, WINDOW  # the shape of the array that `look_up` needs

_FIRST_BYTES = np.tri(9, 8, -1, np.uint8).view(u64).ravel() * u64(0xFF)  # [n] masks n bytes
_ODD = u64(0x9E3779B97F4A7C15)  # the hash's multiplier
_IN_CELL = 11  # bytes. Only a longer word has to be compared with the table's copy.
# [n] masks those bytes of a word of size n that its cell holds, in each of the cell's halves.
_HEAD_BYTES = _FIRST_BYTES[np.minimum(np.arange(256), 8)]
_TAG_BYTES = _FIRST_BYTES[np.clip(np.arange(256) - 8, 0, _IN_CELL - 8)]
_HOME, _HEAD, _TAG, _UNSURE = range(4)  # the rows of the work space


@intrinsic  # type: ignore[untyped-decorator]
def _load_eight(_: Any, data: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.gep(
            context.make_array(data)(context, builder, values[0]).data, values[1:]
        )
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(data, types.int64), generate


@inline
def eight_bytes(data: Bytes, first: int, end: int) -> u64:
    """The first eight bytes of `data[first:end]` as one integer, padded with zeros."""
    return u64(_load_eight(data, first) & _FIRST_BYTES[u64(min(end - first, 8))])


@inline
def _describe(text: Bytes, first: int, end: int, seed: int) -> tuple[u64, u64, u64]:
    """A word's hash; its first eight bytes; and its tag: three more, and its size up to 255."""
    size = u64(min(end - first, 255))
    head = _load_eight(text, first) & _HEAD_BYTES[size]
    tag = (_load_eight(text, min(first + 8, end)) & _TAG_BYTES[size]) << u64(8) | size
    mixed = (u64(seed) ^ head) * _ODD
    mixed = (mixed ^ mixed >> u64(32) ^ tag) * _ODD
    place = first + _IN_CELL
    while place < end:
        mixed = (mixed ^ mixed >> u64(32) ^ eight_bytes(text, place, end)) * _ODD
        place += 8
    return mixed >> u64(32), head, tag


@inline
def _number_in(label: u64) -> int:
    return int(np.int64(label & u64(0xFFFFFFFF)) - 1)


@inline
def _same_tail(text: Bytes, first: int, end: int, data: Bytes, other: int, other_end: int) -> bool:
    """Whether two words have the same length, and the same bytes beyond those in a cell."""
    if end - first != other_end - other:
        return False
    difference = u64(0)
    for i in range(_IN_CELL, end - first, 8):
        difference |= eight_bytes(text, first + i, end) ^ eight_bytes(data, other + i, other_end)
    return not difference


@inline
def _probe(text: Bytes, first: int, end: int, cell: u64, head: u64, tag: u64, table: Table) -> u64:
    """Search from `cell` on for the cell that holds the word, or else the first free cell."""
    cells, data, spans, _, _ = table
    while cells[cell, 1]:
        if cells[cell, 0] == head and cells[cell, 1] >> u64(32) == tag:
            n = u64(_number_in(cells[cell, 1]))
            if end - first <= _IN_CELL or _same_tail(
                text, first, end, data, spans[n, 0], spans[n, 1]
            ):
                break
        cell = (cell + u64(1)) & u64(len(cells) - 1)
    return cell


@inline
def _append(text: Bytes, first: int, end: int, table: Table) -> u64:
    """Copy a word to the end of the table's list, and return the new number of words."""
    _, data, spans, used, _ = table
    number, place = u64(used[0]), used[1]
    for j in range(end - first):
        data[u64(place + j)] = text[u64(first + j)]
    spans[number, 0], spans[number, 1] = place, place + end - first
    used[0], used[1] = used[0] + 1, place + end - first
    return number + u64(1)


@inline
def look_up(
    text: Bytes,
    wanted: Ints,
    start: int,
    n: int,
    table: Table,
    adds: bool,
    numbers: Ints,
    work: NDArray[u64],
) -> None:
    """Fill in the `numbers` of `n` words from `start` on, at most WINDOW of them.

    A missing word gets -1, unless it `adds` them. Most words are short and in the cell that they
    hash to. Those are found without a branch.
    """
    cells, seed = table[0], table[4]
    for i in range(n):
        w = u64(start + i)
        mixed, work[_HEAD, i], work[_TAG, i] = _describe(text, wanted[w, 0], wanted[w, 1], seed)
        work[_HOME, i] = home = mixed & u64(len(cells) - 1)
        prefetch(cells, home, 0)
    n_unsure = u64(0)
    for i in range(n):
        home, tag = work[_HOME, i], work[_TAG, i]
        label = cells[home, 1]
        difference = (cells[home, 0] ^ work[_HEAD, i]) | (label >> u64(32) ^ tag)
        numbers[u64(start + i)], work[_UNSURE, n_unsure] = _number_in(label), i
        n_unsure += u64((difference != 0) | ((tag & u64(255)) - u64(1) >= u64(_IN_CELL)))
    for j in range(n_unsure):
        place = work[_UNSURE, j]
        w, head, tag = u64(start) + place, work[_HEAD, place], work[_TAG, place]
        cell = _probe(text, wanted[w, 0], wanted[w, 1], work[_HOME, place], head, tag, table)
        if adds and not cells[cell, 1]:
            n_words = _append(text, wanted[w, 0], wanted[w, 1], table)
            cells[cell, 0], cells[cell, 1] = head, tag << u64(32) | n_words
        numbers[w] = _number_in(cells[cell, 1])


@kernel
def find(text: Bytes, wanted: Ints, table: Table, adds: bool) -> Ints:
    """Each wanted word's number. If it `adds` the missing ones, the table has room for all."""
    numbers, work = np.empty(len(wanted), np.int64), np.empty(WORK_SPACE, u64)
    for start in range(0, len(wanted), WINDOW):
        look_up(text, wanted, start, min(WINDOW, len(wanted) - start), table, adds, numbers, work)
    return numbers


@kernel
def index(cells: Cells, data: Bytes, spans: Ints, seed: int) -> None:
    """Insert all the words of `spans`, which are distinct, into an empty table of `cells`."""
    last = u64(len(cells) - 1)
    for number in range(len(spans)):
        later = min(number + 16, len(spans) - 1)
        prefetch(cells, _describe(data, spans[later, 0], spans[later, 1], seed)[0] & last, 0)
        cell, head, tag = _describe(data, spans[number, 0], spans[number, 1], seed)
        while cells[cell & last, 1]:
            cell += u64(1)
        cells[cell & last, 0], cells[cell & last, 1] = head, tag << u64(32) | u64(number + 1)


@kernel
def keys(data: Bytes, spans: Ints) -> Keys:
    """See `Words.keys`."""
    found = np.empty(len(spans), np.uint32)
    for i in range(len(spans)):
        first, end = spans[i, 0], spans[i, 1]
        mixed = eight_bytes(data, first, end) * _ODD
        mixed = (mixed ^ mixed >> u64(32) ^ eight_bytes(data, min(first + 8, end), end)) * _ODD
        for place in range(first + 16, end, 8):
            mixed = (mixed ^ mixed >> u64(32) ^ eight_bytes(data, place, end)) * _ODD
        found[i] = max((mixed + u64(end - first) * _ODD) >> u64(32), u64(1))
    return found
