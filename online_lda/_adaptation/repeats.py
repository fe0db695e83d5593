"""Limits the weight of copies and near-copies. See docs/explanation/drift.md#repeats."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Doubles, Flags, Floats, Ints
from online_lda._corpus.counts import NO_DOCUMENTS, Counts
from online_lda._kernels.compiler import inline, kernel

u64 = np.uint64

_REPEAT_WINDOW_DOCS = 2048  # a group of near-copies is tracked for this many documents
# A group of near-copies is learned up to this many times the size of the average group. So a small
# corpus that is read again and again is not limited. A lower bound would cut into popular queries.
_GROUP_BOUND = 8.0
# This many repeats advance the window as one document does, so that a stream of nothing but repeats
# is still learned.
_REPEATS_PER_DOCUMENT = 16
_BINS, _MAX_DIFFERING = 32, 10  # bins of a sketch: long documents match if they share two thirds
_LOOKUPS, _BUCKETS = 4, 2**14  # words that a group is looked up by, and the size of their index

_Shorts = NDArray[np.uint16]


@dataclass(slots=True)
class RepeatLimiter:
    """Groups the latest documents by one-permutation MinHash sketches (Li, Owen and Zhang 2012).

    A group is represented by the sketch of its first document. It is looked up through the four
    words of a document that have the lowest hashes.
    """

    sketches: _Shorts = field(
        default_factory=lambda: np.zeros((_REPEAT_WINDOW_DOCS, _BINS), np.uint16)
    )
    # By group, the number of its documents that were learned.
    sizes: _Shorts = field(default_factory=lambda: np.zeros(_REPEAT_WINDOW_DOCS, np.uint16))
    # By a word's hash bucket, the largest group that was found through that word.
    groups: _Shorts = field(default_factory=lambda: np.zeros(_BUCKETS, np.uint16))
    # The window's clock, and decaying counts of the learned documents and of their groups.
    tallies: Doubles = field(default_factory=lambda: np.zeros(3))

    def split(self, counts: Counts, by_key: Counts) -> tuple[Counts, Counts]:
        """Divide `counts` into the documents to learn, and the repeats: those over a group's limit.

        `by_key` is the same documents by word key. Those to learn are added to their groups.
        """
        state = self.sketches, self.sizes, self.groups, self.tallies
        is_repeat = _find_repeats(by_key.starts, by_key.rows, by_key.counts, *state)
        if not is_repeat.any():
            return counts, NO_DOCUMENTS
        return counts.selected(~is_repeat), counts.selected(is_repeat)


@inline
def _sketch(keys: Ints, counts: Floats, sketch: _Shorts, lowest: NDArray[u64]) -> None:
    """Hash a document's (word, count) pairs into `sketch`, and keep the `lowest` few hashes.

    A bin of the sketch identifies the lowest hash that fell in it, or is 0 if none did.
    """
    for b in range(_BINS):
        sketch[b] = 0
    h0 = h1 = h2 = h3 = ~u64(0)  # the lowest hashes, in order. Registers need no branch to sort.
    for e in range(len(keys)):
        mixed = (u64(keys[e]) + (u64(np.int64(counts[e])) << u64(32))) * u64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> u64(32)) * u64(0xBF58476D1CE4E5B9)
        bin_ = (mixed >> u64(32)) % u64(_BINS)
        sketch[bin_] = max(sketch[bin_], np.uint16(~mixed >> u64(48) | u64(1)))
        h3, h2 = min(h3, max(h2, mixed)), min(h2, max(h1, mixed))
        h1, h0 = min(h1, max(h0, mixed)), min(h0, mixed)
    lowest[0], lowest[1], lowest[2], lowest[3] = h0, h1, h2, h3


@inline
def _is_near(sketch: _Shorts, other: _Shorts) -> bool:
    """Whether two sketches are equal, or close enough to be near-copies.

    The shared bins must outnumber the differing ones by two, which is strict for short documents.
    """
    shared = differing = np.int16(0)  # as narrow as the bins, so that the loop vectorises well
    for b in range(len(sketch)):
        differing = np.int16(differing + (sketch[b] != other[b]))
        shared = np.int16(shared + ((sketch[b] == other[b]) & (sketch[b] != 0)))
    return bool(differing == 0 or differing <= min(int(shared) - 2, _MAX_DIFFERING))


@kernel
def _find_repeats(
    starts: Ints,
    keys: Ints,
    counts: Floats,
    sketches: _Shorts,
    sizes: _Shorts,
    groups: _Shorts,
    tallies: Doubles,
) -> Flags:
    is_repeat = np.zeros(len(starts) - 1, np.bool_)
    sketch, lowest = np.empty(_BINS, np.uint16), np.empty(_LOOKUPS, u64)
    buckets = np.empty(_LOOKUPS, np.int64)
    clock, n_learned, n_groups = tallies[0], tallies[1], tallies[2]
    for d in range(len(is_repeat)):
        first, end = starts[d], starts[d + 1]
        if first == end:
            continue
        _sketch(keys[first:end], counts[first:end], sketch, lowest)
        group, size, n_lookups = -1, 0, min(end - first, _LOOKUPS)
        for i in range(n_lookups):
            buckets[i] = (lowest[i] >> u64(16)) % u64(_BUCKETS)
            found = np.int64(groups[buckets[i]] % _REPEAT_WINDOW_DOCS)
            if sizes[found] > size and _is_near(sketch, sketches[found]):
                group, size = int(found), int(sizes[found])
        is_repeat[d] = size * n_groups > _GROUP_BOUND * n_learned
        before, clock = clock, clock + (1 / _REPEATS_PER_DOCUMENT if is_repeat[d] else 1)
        place = int(clock) % _REPEAT_WINDOW_DOCS
        if int(clock) > int(before):
            sizes[place] = 0  # the oldest group leaves the window
        if is_repeat[d]:
            continue
        n_learned = n_learned * (1 - 1 / _REPEAT_WINDOW_DOCS) + 1
        n_groups = n_groups * (1 - 1 / _REPEAT_WINDOW_DOCS) + (group < 0)
        if group < 0:
            group = place
            for b in range(_BINS):
                sketches[group, b] = sketch[b]
        sizes[group] += 1
        for i in range(n_lookups):  # a word points to the largest of its groups
            if sizes[groups[buckets[i]] % _REPEAT_WINDOW_DOCS] <= sizes[group]:
                groups[buckets[i]] = group
    tallies[0], tallies[1], tallies[2] = clock, n_learned, n_groups
    return is_repeat
