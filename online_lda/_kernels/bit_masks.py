"""Tests 64 bytes of text at a time, for use inside kernels. A result has one bit for each byte.

The tests are LLVM's generic vectors, which it maps to whatever the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from online_lda._arrays import Bytes
from online_lda._kernels.compiler import inline

u64 = np.uint64
Bitmap = NDArray[u64]  # the masks of a whole text: byte i has bit i % 64 of element i // 64

BLOCK = 64  # bytes in one test

_BYTES = ir.VectorType(ir.IntType(8), BLOCK)
_ALL = ~u64(0)


@intrinsic  # type: ignore[untyped-decorator]
def between(_: Any, text: Any, place: Any, low: Any, high: Any) -> Any:
    """Which of the bytes from `place` on are from `low` to `high`. The text must have all 64."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def repeated(byte: Any) -> Any:
            vector = builder.insert_element(_BYTES(ir.Undefined), byte, ir.IntType(32)(0))
            first_lanes = ir.VectorType(ir.IntType(32), BLOCK)(None)
            return builder.shuffle_vector(vector, vector, first_lanes)

        array, index, lowest, highest = values
        address = builder.gep(context.make_array(text)(context, builder, array).data, [index])
        block = builder.load(builder.bitcast(address, _BYTES.as_pointer()), align=1)
        above = builder.sub(block, repeated(lowest))
        is_within = builder.icmp_unsigned("<=", above, repeated(builder.sub(highest, lowest)))
        return builder.bitcast(is_within, ir.IntType(BLOCK))

    return types.uint64(text, types.int64, types.uint8, types.uint8), generate


@intrinsic  # type: ignore[untyped-decorator]
def trailing_zeros(_: Any, mask: Any) -> Any:
    """The place of the lowest bit that is set, or 64 if none is."""
    return types.int64(types.uint64), lambda _, builder, __, x: builder.cttz(*x, ir.IntType(1)(0))


@intrinsic  # type: ignore[untyped-decorator]
def leading_zeros(_: Any, mask: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, x: builder.ctlz(*x, ir.IntType(1)(0))


@intrinsic  # type: ignore[untyped-decorator]
def count_ones(_: Any, mask: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, x: builder.ctpop(*x)


@inline
def equal(text: Bytes, place: int, byte: int) -> u64:
    return u64(between(text, place, byte, byte))


@inline
def without_lowest(mask: u64) -> u64:
    return mask & (mask - u64(1))


@inline
def bits_from(place: int) -> u64:
    """The mask of byte `place` and of the later bytes of its block."""
    return _ALL << u64(place & (BLOCK - 1))


@inline
def next_one(bitmap: Bitmap, place: int) -> int:
    """The first byte at or after `place` whose bit is set. There must be one."""
    block = place >> 6
    mask = bitmap[u64(block)] & bits_from(place)
    while not mask:
        block += 1
        mask = bitmap[u64(block)]
    return int(block * BLOCK + trailing_zeros(mask))


@inline
def previous_one(bitmap: Bitmap, place: int) -> int:
    """The last byte before `place` whose bit is set. There must be one."""
    block = place >> 6
    mask = bitmap[u64(block)] & ~bits_from(place)
    while not mask:
        block -= 1
        mask = bitmap[u64(block)]
    return int(block * BLOCK + BLOCK - 1 - leading_zeros(mask))


@inline
def set_ones(bitmap: Bitmap, first: int, end: int) -> None:
    """Set the bits of the bytes from `first` to `end`, exclusive."""
    mask = bits_from(first)
    for block in range(first >> 6, end >> 6):
        bitmap[u64(block)] |= mask
        mask = _ALL
    bitmap[u64(end >> 6)] |= mask & ~bits_from(end)
