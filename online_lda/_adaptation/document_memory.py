"""The word counts of the latest documents."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Ints, Keys, with_room
from online_lda._corpus.counts import Counts
from online_lda._kernels.compiler import kernel

# Long documents fill the memory sooner: it holds this many distinct words for each document.
_ENTRIES_PER_DOCUMENT, _FEWEST_ENTRIES = 128, 1_000_000
_SMALLEST_COUNT = np.finfo(np.float16).tiny


class Remembered(NamedTuple):
    """Documents in CSR form, oldest first."""

    positions: Ints  # (documents,) in the stream
    starts: Ints  # (documents + 1,)
    keys: Keys  # (entries,)
    counts: NDArray[np.float16]  # (entries,)

    @classmethod
    def nothing(cls) -> "Remembered":
        by_entry = np.zeros(0, np.uint32), np.zeros(0, np.float16)
        return cls(np.zeros(0, np.int64), np.zeros(1, np.int64), *by_entry)

    def part(self, first: int, end: int) -> "Remembered":
        """A view of these documents."""
        starts = self.starts[first : end + 1]
        entries = slice(starts[0], starts[-1])
        return Remembered(
            self.positions[first:end], starts - starts[0], self.keys[entries], self.counts[entries]
        )


@dataclass(slots=True)
class DocumentMemory:
    """A sliding window. A document is known by its position: the number of those before it.

    Words are held by key and not by slot, so a word that enters the vocabulary later is there too.
    """

    clock: int = 0  # the next document's position
    _held: Remembered = field(default_factory=Remembered.nothing)  # with room at both ends
    _first: int = 0
    _end: int = 0

    @classmethod
    def of(cls, documents: Remembered, clock: int) -> "DocumentMemory":
        return cls(clock, documents, 0, len(documents.positions))

    def __len__(self) -> int:
        return self._end - self._first

    def contents(self) -> Remembered:
        return self._held.part(self._first, self._end)

    def is_long(self, most_docs: int) -> bool:
        """Whether its documents take over half of the room that there is for their words."""
        starts = self._held.starts
        return bool(2 * (starts[self._end] - starts[self._first]) > _most_entries(most_docs))

    def add(self, by_key: Counts, most_docs: int) -> None:
        """Takes the documents, whose counts are capped, and drops the oldest to make room."""
        n_docs, n_entries = by_key.n_docs, len(by_key.rows)
        self._make_room(n_docs, n_entries)
        held, end, first_entry = self._held, self._end, self._held.starts[self._end]
        held.positions[end : end + n_docs] = np.arange(self.clock, self.clock + n_docs)
        held.starts[end : end + n_docs + 1] = first_entry + by_key.starts
        entries = slice(first_entry, first_entry + n_entries)
        held.keys[entries] = by_key.rows
        held.counts[entries] = np.maximum(by_key.counts, _SMALLEST_COUNT)
        self._end, self.clock = end + n_docs, self.clock + n_docs
        self.trim(most_docs)

    def trim(self, most_docs: int) -> None:
        starts = self._held.starts[: self._end + 1]
        by_entries = int(starts.searchsorted(starts[-1] - _most_entries(most_docs)))
        self._first = max(self._first, self._end - most_docs, by_entries)

    def positions(self, since: int = 0) -> Ints:
        """Of the documents that it holds, from position `since` on."""
        held = self._held.positions[self._first : self._end]
        return held[held.searchsorted(since) :].copy()

    def n_since(self, position: int) -> int:
        return len(self) - int(self._held.positions[self._first : self._end].searchsorted(position))

    def keys(self, first: int, end: int) -> Keys:
        """A view of the words of a run of documents, which are counted back from the newest."""
        starts, oldest = self._held.starts, self._first
        ends = (starts[max(self._end - back, oldest)] for back in (first, end))
        return self._held.keys[slice(*ends)]

    def documents(self, positions: Ints) -> Counts:
        """By key, in this order. Those that it has dropped are left out."""
        held = self._held.positions[self._first : self._end]
        numbers = self._first + held.searchsorted(positions[positions >= held[:1].sum()])
        starts, entries = _entries(self._held.starts, numbers[numbers < self._end])
        keys, counts = self._held.keys[entries], self._held.counts[entries]
        return Counts(starts, keys.astype(np.int64), counts.astype(np.float32))

    def fingerprints(self, positions: Ints) -> Ints:
        """A number for each of these documents, which its copies share."""
        held = self._held.positions[self._first : self._end]
        numbers = self._first + held.searchsorted(positions)
        return _key_sums(self._held.starts, self._held.keys, numbers)

    def _make_room(self, n_docs: int, n_entries: int) -> None:
        """The arrays are at most twice as long as what they hold, so moving it is seldom needed."""
        held, end = self._held, self._end
        if end + n_docs <= len(held.positions) and held.starts[end] + n_entries <= len(held.keys):
            return
        kept = self.contents()
        n_docs, n_entries = n_docs + len(kept.positions), n_entries + len(kept.keys)
        positions = with_room(kept.positions, n_docs + 1)
        starts = np.zeros(len(positions) + 1, np.int64)
        starts[: len(kept.starts)] = kept.starts
        by_entry = with_room(kept.keys, n_entries + 1), with_room(kept.counts, n_entries + 1)
        self._held = Remembered(positions, starts, *by_entry)
        self._first, self._end = 0, len(kept.positions)


def _most_entries(most_docs: int) -> int:
    return max(_ENTRIES_PER_DOCUMENT * most_docs, _FEWEST_ENTRIES)


@kernel
def _entries(starts: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    """Where these documents start when they follow one another, and the places of their entries."""
    new_starts = np.zeros(len(numbers) + 1, np.int64)
    for i, d in enumerate(numbers):
        new_starts[i + 1] = new_starts[i] + starts[d + 1] - starts[d]
    entries = np.empty(new_starts[-1], np.int64)
    for i, d in enumerate(numbers):
        for e in range(new_starts[i], new_starts[i + 1]):
            entries[e] = starts[d] + e - new_starts[i]
    return new_starts, entries


@kernel
def _key_sums(starts: Ints, keys: Keys, numbers: Ints) -> Ints:
    sums = np.zeros(len(numbers), np.int64)
    for i, d in enumerate(numbers):
        for e in range(starts[d], starts[d + 1]):
            sums[i] += keys[e]
    return sums
