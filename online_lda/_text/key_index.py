"""A compiled hash table from word keys to slots."""

import numpy as np

from online_lda._arrays import Ints, Keys
from online_lda._kernels.compiler import kernel


class KeyIndex:
    """Maps each key to its first index in `keys`, like a dict. The key 0 is left out."""

    def __init__(self, keys: Keys) -> None:
        self._cells = _index(keys, 4 << len(keys).bit_length())

    def find(self, keys: Ints) -> Ints:
        """The index of each key, or -1 if it is absent."""
        return _find(self._cells, keys)


@kernel
def _index(keys: Keys, size: int) -> Keys:
    """(size, 2) an open-addressing table of (key, index). Keys are hashes already."""
    cells = np.zeros((size, 2), np.uint32)
    for place in range(len(keys)):
        cell = keys[place] & (size - 1)
        while cells[cell, 0] != 0 and cells[cell, 0] != keys[place]:
            cell = (cell + 1) & (size - 1)
        if cells[cell, 0] == 0:
            cells[cell, 0], cells[cell, 1] = keys[place], place
    return cells


@kernel
def _find(cells: Keys, keys: Ints) -> Ints:
    places, mask = np.empty(len(keys), np.int64), len(cells) - 1
    for i in range(len(keys)):
        cell = keys[i] & mask
        while cells[cell, 0] != 0 and cells[cell, 0] != keys[i]:
            cell = (cell + 1) & mask
        places[i] = np.int64(cells[cell, 1]) if cells[cell, 0] else -1
    return places
