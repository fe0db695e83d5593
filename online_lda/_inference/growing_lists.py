"""Lists of topics that change in place, for the learner's counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from online_lda._arrays import Floats, Ints
from online_lda._inference.word_lists import WordLists
from online_lda._kernels import list_update_kernels

_FREE_FRACTION = 1.0  # free space after repacking, as a fraction of the lists' own


@dataclass(slots=True)
class GrowingLists(WordLists):
    """Each list has room to grow. Where it lies in the arrays affects no result."""

    limits: Ints  # (words,) where each list's room ends
    free: int  # where the space that no list has begins

    @classmethod
    def over(cls, lists: WordLists) -> Self:
        """Take over these lists' arrays, which have no room to spare."""
        return cls(*lists.arrays, lists.n_topics, lists.ends.copy(), len(lists.values))

    def add(self, words: Ints, added: WordLists, gains: Floats, thresholds: Floats) -> None:
        """self[words] += gains * added, but with new entries of no less than the `thresholds`."""
        needed = list_update_kernels.room_needed(self.arrays, words, added.arrays)
        if self.free + needed > len(self.values):
            self._repack(needed)
        self.free = list_update_kernels.add_lists(
            self.arrays, self.limits, self.free, words, added.arrays, gains, thresholds
        )

    def clear(self, words: Ints) -> None:
        self.ends[words] = self.starts[words]

    def _repack(self, n_free: int) -> None:
        """Move the lists to new arrays, without the gaps that earlier moves have left."""
        nothing = WordLists.empty(len(self), self.n_topics).arrays
        size = list_update_kernels.room_needed(self.arrays, np.arange(len(self)), nothing)
        new = WordLists.empty(len(self), self.n_topics, int(size * (1 + _FREE_FRACTION)) + n_free)
        self.free = list_update_kernels.repack(self.arrays, new.arrays, self.limits)
        self.starts, self.ends, self.topics, self.values = new.arrays
