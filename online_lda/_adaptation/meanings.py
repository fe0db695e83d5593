"""Keeps generations true: a topic gets a new one whenever it comes to mean something else."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Flags, Ints
from online_lda._inference.lives import Lives
from online_lda._inference.topics import Topics

# A topic has turned when its first top words have lost both their probability and their places.
_TURNED_BELOW, _STILL_THE_SAME = 0.2, 5


class Reason(StrEnum):
    MOVED = "the stream has moved on"
    DISPLACED = "it was the least used, and another predicts the stream better"
    MERGED = "it was merged into a topic like it"
    TURNED = "it has turned to other words"  # by itself, so it keeps its counts


class Birth(NamedTuple):
    topic: int
    generation: int
    reason: Reason  # why the last generation was retired
    retired_slots: list[int]  # the top words by which it was known
    slots: list[int]


def begin_generations(retired: Mapping[int, Reason], topics: Topics, lives: Lives) -> list[Birth]:
    if not retired:
        return []
    which = np.array(list(retired), np.int64)
    first = lives.first_words[which]
    lives.next_generation(which)
    top = _note_first_words(which, topics, lives)
    return [
        Birth(topic, int(lives.generations[topic]), reason, old[old >= 0].tolist(), new.tolist())
        for (topic, reason), old, new in zip(retired.items(), first, top, strict=True)
    ]


def follow_meanings(topics: Topics, lives: Lives, may_change: bool) -> list[Birth]:
    """While they `may_change`, the topics of generation 0 are still finding their meanings."""
    is_open: Flags = (lives.first_mass == 0) | (lives.generations == 0) & may_change
    if is_open.any():
        _note_first_words(np.flatnonzero(is_open), topics, lives)
    kept = np.minimum(topics.fractions(lives.first_words), lives.first_beta).sum(axis=1)
    fading = np.flatnonzero(kept < _TURNED_BELOW * lives.first_mass)
    if not len(fading):
        return []
    top, first = topics.top_slots(fading), lives.first_words[fading]
    n_still_on_top = (top[:, :, None] == first[:, None, :]).sum(axis=(1, 2))
    turned = fading[n_still_on_top < _STILL_THE_SAME].tolist()
    return begin_generations(dict.fromkeys(turned, Reason.TURNED), topics, lives)


def _note_first_words(which: Ints, topics: Topics, lives: Lives) -> Ints:
    top = topics.top_slots(which)
    lives.first_words[which] = -1
    lives.first_words[which, : top.shape[1]] = top
    lives.first_beta[which] = topics.fractions(lives.first_words)[which]
    return top
