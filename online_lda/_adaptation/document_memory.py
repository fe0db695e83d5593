"""The document memory: a sliding window of the latest documents' word counts."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Floats, Ints, Keys, with_room
from online_lda._corpus.counts import Counts
from online_lda._kernels.compiler import kernel

# An entry is one distinct word of one document. The number of entries is limited too, so the memory
# holds fewer documents if they are long.
_ENTRIES_PER_DOCUMENT, _MIN_ENTRIES = 128, 1_000_000
_SMALLEST_COUNT = np.float32(np.finfo(np.float16).tiny)


class Remembered(NamedTuple):
    """Documents in CSR form, oldest first."""

    positions: Ints  # (documents,) in the stream
    starts: Ints  # (documents + 1,)
    keys: Keys  # (entries,)
    counts: NDArray[np.float16]  # (entries,)

    @classmethod
    def empty(cls) -> "Remembered":
        return cls(
            positions=np.zeros(0, np.int64),
            starts=np.zeros(1, np.int64),
            keys=np.zeros(0, np.uint32),
            counts=np.zeros(0, np.float16),
        )

    def part(self, first: int, end: int) -> "Remembered":
        """Documents `first` to `end`, exclusive, without copying their words."""
        starts = self.starts[first : end + 1]
        entries = slice(starts[0], starts[-1])
        return Remembered(
            self.positions[first:end], starts - starts[0], self.keys[entries], self.counts[entries]
        )


@dataclass(slots=True)
class DocumentMemory:
    """The latest documents, each identified by its position: the number of documents before it.

    Words are stored by key and not by slot, so a word that enters the vocabulary later is found in
    the earlier documents too.
    """

    clock: int = 0  # the next document's position
    _held: Remembered = field(default_factory=Remembered.empty)  # only _first:_end is in use
    _first: int = 0
    _end: int = 0

    @classmethod
    def of(cls, documents: Remembered, clock: int) -> "DocumentMemory":
        return cls(clock, documents, 0, len(documents.positions))

    def __len__(self) -> int:
        return self._end - self._first

    @property
    def mean_entries(self) -> float:
        """The mean number of distinct words in a document, or 1 if that is more."""
        starts = self._held.starts
        return max(float(starts[self._end] - starts[self._first]) / max(len(self), 1), 1.0)

    def contents(self) -> Remembered:
        return self._held.part(self._first, self._end)

    def is_over_half_full(self, max_docs: int) -> bool:
        """Whether the documents use over half of the entries that a memory of `max_docs` has."""
        starts = self._held.starts
        return bool(2 * (starts[self._end] - starts[self._first]) > _max_entries(max_docs))

    def add(self, by_key: Counts, max_docs: int) -> None:
        """Append documents whose counts are already capped, and drop the oldest if it is full."""
        n_docs, n_entries = by_key.n_docs, len(by_key.rows)
        self._make_room(n_docs, n_entries)
        held, end = self._held, self._end
        first_entry = held.starts[end]
        held.positions[end : end + n_docs] = np.arange(self.clock, self.clock + n_docs)
        held.starts[end : end + n_docs + 1] = first_entry + by_key.starts
        entries = slice(first_entry, first_entry + n_entries)
        held.keys[entries] = by_key.rows
        _store_halves(by_key.counts, held.counts[entries].view(np.uint16))
        self._end, self.clock = end + n_docs, self.clock + n_docs
        self.trim(max_docs)

    def trim(self, max_docs: int) -> None:
        """Drop the oldest documents, until the rest are within the limits that `max_docs` sets."""
        starts = self._held.starts[: self._end + 1]
        by_entries = int(starts.searchsorted(starts[-1] - _max_entries(max_docs)))
        self._first = max(self._first, self._end - max_docs, by_entries)

    def remove_words(self, keys: Keys) -> int:
        """Remove the words with these keys, and return the number of documents that had one."""
        held = self.contents()
        is_kept = ~np.isin(held.keys, keys)
        starts = np.concatenate(([0], np.cumsum(is_kept)))[held.starts]
        self._held = Remembered(held.positions, starts, held.keys[is_kept], held.counts[is_kept])
        self._first, self._end = 0, len(held.positions)
        return int(np.count_nonzero(np.diff(starts) < np.diff(held.starts)))

    def positions(self, since: int = 0) -> Ints:
        """The positions of the remembered documents, from position `since` on."""
        held = self._held.positions[self._first : self._end]
        return held[held.searchsorted(since) :].copy()

    def n_since(self, position: int) -> int:
        """The number of remembered documents at or after `position`."""
        return len(self) - int(self._held.positions[self._first : self._end].searchsorted(position))

    def keys(self, first: int, end: int) -> Keys:
        """A view of the word keys of the documents from `first` documents ago to `end` ago."""
        starts, oldest = self._held.starts, self._first
        first_entry = starts[max(self._end - first, oldest)]
        end_entry = starts[max(self._end - end, oldest)]
        return self._held.keys[first_entry:end_entry]

    def documents(self, positions: Ints) -> Counts:
        """The documents at `positions`, by key and in that order, without any that were dropped."""
        held = self._held.positions[self._first : self._end]
        oldest = held[0] if len(held) else 0
        numbers = self._first + held.searchsorted(positions[positions >= oldest])
        starts, entries = _select_rows(self._held.starts, numbers[numbers < self._end])
        keys, counts = self._held.keys[entries], self._held.counts[entries]
        return Counts(starts, keys.astype(np.int64), counts.astype(np.float32))

    def fingerprints(self, positions: Ints) -> Ints:
        """A hash of each document at `positions`. Copies of a document have the same hash."""
        held = self._held.positions[self._first : self._end]
        numbers = self._first + held.searchsorted(positions)
        return _key_sums(self._held.starts, self._held.keys, numbers)

    def _make_room(self, n_docs: int, n_entries: int) -> None:
        """Move the documents to fresh arrays, if this many more would not fit after them.

        The fresh arrays are up to twice as long as needed, so moves are rare.
        """
        held, end = self._held, self._end
        if end + n_docs <= len(held.positions) and held.starts[end] + n_entries <= len(held.keys):
            return
        kept = self.contents()
        n_docs, n_entries = n_docs + len(kept.positions), n_entries + len(kept.keys)
        positions = with_room(kept.positions, n_docs + 1)
        starts = np.zeros(len(positions) + 1, np.int64)
        starts[: len(kept.starts)] = kept.starts
        keys, counts = with_room(kept.keys, n_entries + 1), with_room(kept.counts, n_entries + 1)
        self._held = Remembered(positions, starts, keys, counts)
        self._first, self._end = 0, len(kept.positions)


def _max_entries(max_docs: int) -> int:
    return max(_ENTRIES_PER_DOCUMENT * max_docs, _MIN_ENTRIES)


@kernel
def _store_halves(counts: Floats, halves: NDArray[np.uint16]) -> None:
    """Round capped counts to float16, and store their bits. NumPy does it ten times as slowly."""
    for e in range(len(counts)):
        bits = np.float32(max(counts[e], _SMALLEST_COUNT)).view(np.int32) - ((127 - 15) << 23)
        halves[e] = (bits + 0xFFF + (bits >> 13 & 1)) >> 13  # to the nearest, and a tie to even


@kernel
def _select_rows(starts: Ints, numbers: Ints) -> tuple[Ints, Ints]:
    """Select rows of a CSR matrix. Returns their new starts, and the indices of their entries."""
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
