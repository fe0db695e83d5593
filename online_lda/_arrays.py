"""Aliases for the NumPy array types, and two array operations that several folders use."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Topics = NDArray[np.integer]  # topic numbers, of a narrow type
Lists = tuple[Ints, Ints, Topics, Floats]  # a `WordLists`, as kernels take it
Bytes = NDArray[np.uint8]
Keys = NDArray[np.uint32]  # 32-bit hashes of words: see `Words.keys`

_Array = TypeVar("_Array", bound=NDArray[Any])


def with_room(array: _Array, size: int) -> _Array:
    """Return the array if it has `size` rows, or else a copy padded with zeros to twice `size`."""
    if size <= len(array):
        return array
    larger = np.zeros((2 * size, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return cast(_Array, larger)


def top_columns(scores: Floats | Doubles, n: int) -> Ints:
    """The indices of the `n` highest scores, highest first. Ties go to the earlier index."""
    if not 0 < n < len(scores):
        return np.argsort(-scores, kind="stable")[:n]
    best = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    return best[np.argsort(-scores[best], kind="stable")[:n]]
