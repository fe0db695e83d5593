"""The loops of `Vocabulary` over all the words of a batch. Slot -1 is a candidate's."""

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints
from online_lda._kernels.compiler import kernel

u64 = np.uint64


@kernel
def count_words(
    numbers: Ints,
    doc_counts: Ints,
    unit: float,
    slot_of: Ints,
    frequency: Doubles,
    candidate_frequency: Doubles,
) -> Ints:
    """Add `doc_counts * unit` to the words' frequencies, and return the candidates' numbers."""
    # Listing the two kinds apart takes no branch, so the waits for memory overlap.
    known, unknown = np.empty_like(numbers), np.empty_like(numbers)
    n_known = n_unknown = 0
    for i in range(len(numbers)):
        known[u64(n_known)] = unknown[u64(n_unknown)] = i
        n_known += slot_of[u64(numbers[i])] >= 0
        n_unknown = i + 1 - n_known
    for j in range(n_known):
        i = known[j]
        frequency[u64(slot_of[u64(numbers[u64(i)])])] += doc_counts[u64(i)] * unit
    for j in range(n_unknown):
        i, unknown[j] = unknown[j], numbers[u64(unknown[j])]
        candidate_frequency[u64(unknown[j])] += doc_counts[u64(i)] * unit
    return unknown[:n_unknown]


@kernel
def review_rare_words(
    numbers: Ints, slot_of: Ints, frequency: Doubles, bar: float, rare: Flags
) -> Ints:
    """Return the words' slots. A word whose frequency has reached `bar` is no longer `rare`."""
    slots = np.empty_like(numbers)
    for i in range(len(numbers)):
        slots[i] = slot_of[u64(numbers[i])]
        slot = u64(max(slots[i], 0))
        if rare[slot] & (slots[i] >= 0):
            rare[slot] = frequency[slot] < bar
    return slots


@kernel
def at_least(frequency: Doubles, least: float, slots: Ints) -> Ints:
    """The indices of those `slots` whose frequency is at least `least`."""
    found, n = np.empty_like(slots), 0
    for i in range(len(slots)):
        found[u64(n)] = i
        n += (frequency[u64(max(slots[i], 0))] >= least) & (slots[i] >= 0)
    return found[:n]


@kernel
def without_muted(slots: Ints, muted: Flags, is_common: Flags) -> tuple[Ints, Ints]:
    """The slots, with -1 for a muted word, and the indices at which muted is not `is_common`."""
    active, changed, n = np.empty_like(slots), np.empty_like(slots), 0
    for i in range(len(slots)):
        is_muted = muted[u64(max(slots[i], 0))] & (slots[i] >= 0)
        active[i], changed[u64(n)] = slots[i] | -np.int64(is_muted), i
        n += is_muted != is_common[i]
    return active, changed[:n]
