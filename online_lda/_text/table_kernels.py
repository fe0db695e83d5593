"""The compiled hash table behind `WordTable`. Finding a short word reads one cache line."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from online_lda._arrays import Bytes, Ints, Keys
from online_lda._kernels.compiler import inline, kernel, prefetch_near

u64 = np.uint64
# Open addressing. A cell is two elements, and is known by the index of the first, which has a
# word's first eight bytes. The second has the word's tag and its number plus one.
Cells = NDArray[u64]
# The cells; the words' bytes and spans; how many spans and bytes are in use; and the hash's seed.
Table = tuple[Cells, Bytes, Ints, Ints, int]

WINDOW = 256  # words whose cells are fetched together, so that the waits for memory overlap
WORK_SPACE = 4 * WINDOW  # the size of the array that `look_up` needs

_FIRST_BYTES = np.tri(9, 8, -1, np.uint8).view(u64).ravel() * u64(0xFF)  # [n] masks n bytes
_ODD = u64(0x9E3779B97F4A7C15)  # the hash's multiplier
_IN_CELL = 11  # bytes. Only a longer word has to be compared with the table's copy.
# [n] masks those bytes of a word of size n that its cell holds, in each of the cell's halves.
_HEAD_BYTES = _FIRST_BYTES[np.minimum(np.arange(256), 8)]
_TAG_BYTES = _FIRST_BYTES[np.clip(np.arange(256) - 8, 0, _IN_CELL - 8)]
_HOME, _HEAD, _TAG, _UNSURE = range(0, WORK_SPACE, WINDOW)  # the parts of the work space
_ONE = u64(1)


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


@intrinsic  # type: ignore[untyped-decorator]
def _mix(_: Any, a: Any, b: Any) -> Any:
    """The two halves of the 128-bit product, combined. Each bit depends on all of the inputs."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        wide, narrow = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), narrow)

    return types.uint64(types.uint64, types.uint64), generate


@inline
def _describe(text: Bytes, first: int, end: int, seed: int) -> tuple[u64, u64, u64]:
    """A word's hash; its first eight bytes; and its tag: three more, and its size up to 255."""
    size, mixed = u64(end - first), u64(seed)
    if size > _IN_CELL:
        for place in range(first + _IN_CELL, end, 8):
            mixed = _mix(mixed ^ eight_bytes(text, place, end), _ODD)
        size = min(size, u64(255))
    head = _load_eight(text, first) & _HEAD_BYTES[size]
    tag = (_load_eight(text, first + 8) & _TAG_BYTES[size]) << u64(8) | size
    return _mix(_mix(mixed ^ head, _ODD) ^ tag, _ODD), head, tag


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
    while cells[cell + _ONE]:
        if cells[cell] == head and cells[cell + _ONE] >> u64(32) == tag:
            n = u64(_number_in(cells[cell + _ONE]))
            if end - first <= _IN_CELL or _same_tail(
                text, first, end, data, spans[n, 0], spans[n, 1]
            ):
                break
        cell = (cell + u64(2)) & u64(len(cells) - 2)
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
    text: Bytes, edges: Ints, table: Table, adds: bool, numbers: Ints, work: NDArray[u64]
) -> None:
    """Fill in the `numbers` of up to WINDOW words. Word i is from `edges[2 * i]` to the next edge.

    A missing word gets -1, unless it `adds` them. Most words are short and in the cell that they
    hash to. Those are found without a branch.
    """
    cells, seed, n = table[0], table[4], len(numbers)
    for i in range(n):
        mixed, head, tag = _describe(text, edges[2 * i], edges[2 * i + 1], seed)
        home = mixed & u64(len(cells) - 2)
        prefetch_near(cells, home)
        work[_HOME + i], work[_HEAD + i], work[_TAG + i] = home, head, tag
    n_unsure = u64(0)
    for i in range(n):
        home, tag = work[_HOME + i], work[_TAG + i]
        label = cells[home + _ONE]
        difference = (cells[home] ^ work[_HEAD + i]) | (label >> u64(32) ^ tag)
        numbers[i], work[u64(_UNSURE) + n_unsure] = _number_in(label), i
        # A free cell looks like the empty word, so that one is unsure too.
        n_unsure += u64((difference != 0) | (np.uint8(tag - _ONE) >= _IN_CELL))
    for j in range(n_unsure):
        w = work[u64(_UNSURE) + u64(j)]
        first, end = edges[w + w], edges[w + w + _ONE]
        home, head, tag = work[u64(_HOME) + w], work[u64(_HEAD) + w], work[u64(_TAG) + w]
        cell = _probe(text, first, end, home, head, tag, table)
        if adds and not cells[cell + _ONE]:
            cells[cell] = head
            cells[cell + _ONE] = tag << u64(32) | _append(text, first, end, table)
        numbers[w] = _number_in(cells[cell + _ONE])


@kernel
def find(text: Bytes, wanted: Ints, table: Table, adds: bool) -> Ints:
    """Each wanted word's number. If it `adds` the missing ones, the table has room for all."""
    numbers, work = np.empty(len(wanted), np.int64), np.empty(WORK_SPACE, u64)
    edges = wanted.reshape(-1)
    for start in range(0, len(wanted), WINDOW):
        look_up(text, edges[2 * start :], table, adds, numbers[start : start + WINDOW], work)
    return numbers


@kernel
def index(cells: Cells, data: Bytes, spans: Ints, seed: int) -> None:
    """Insert all the words of `spans`, which are distinct, into an empty table of `cells`."""
    last = u64(len(cells) - 2)
    for number in range(len(spans)):
        later = min(number + 16, len(spans) - 1)
        prefetch_near(cells, _describe(data, spans[later, 0], spans[later, 1], seed)[0] & last)
        mixed, head, tag = _describe(data, spans[number, 0], spans[number, 1], seed)
        cell = mixed & last
        while cells[cell + _ONE]:
            cell = (cell + u64(2)) & last
        cells[cell], cells[cell + _ONE] = head, tag << u64(32) | u64(number + 1)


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
