"""Finds the fields of the records in a decompressed Kafka batch.

The bytes come from the network and kernels do not check indices, so every read is checked here.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from online_lda._internal.kernels import inline, kernel

_Bytes: TypeAlias = NDArray[np.uint8]

N_COLUMNS = 7
MIN_RECORD_BYTES = 7  # one for each of its varints, and one for its attributes
_OUTSIDE = 2**40  # a place beyond any batch, which every later read keeps


@inline
def _varint(body: _Bytes, at: int) -> tuple[int, int]:
    """The zigzag varint at `at`, and the place after it, or `_OUTSIDE` if it has no end."""
    bits = 0
    for shift in range(0, 64, 7):
        if at >= len(body):
            break
        byte, at = np.int64(body[at]), at + 1
        bits |= int((byte & 0x7F) << shift)
        if byte < 0x80:
            return (bits >> 1 & 0x7FFFFFFFFFFFFFFF) ^ -(bits & 1), at
    return 0, _OUTSIDE


@inline
def _span(body: _Bytes, at: int) -> tuple[int, int]:
    """The start and end of the bytes that follow their length. The start is 0 if they are null."""
    length, at = _varint(body, at)
    if length < 0:
        return 0, at
    return at, (at + length if length <= len(body) - at else _OUTSIDE)


@kernel
def locate_fields(body: _Bytes, table: NDArray[np.int64]) -> bool:
    """Fill the (records, N_COLUMNS) table, and return whether the records exactly fill the body.

    A row has the deltas of the timestamp and the offset, the key's and the value's `_span`, and
    the place of the headers, or 0 if there are none.
    """
    at = 0
    for row in range(len(table)):
        length, start = _varint(body, at)
        table[row, 0], at = _varint(body, start + 1)  # after a byte of unused attributes
        table[row, 1], at = _varint(body, at)
        table[row, 2], at = _span(body, at)
        table[row, 3] = at
        table[row, 4], at = _span(body, at)
        table[row, 5] = at
        n_headers, at = _varint(body, at)
        table[row, 6] = table[row, 5] if n_headers else 0
        if not 0 <= n_headers <= len(body):
            return False
        for _ in range(n_headers):
            name_start, at = _span(body, at)
            if not name_start:
                return False
            at = _span(body, at)[1]
        if at > len(body) or at - start != length:
            return False
    return at == len(body)
