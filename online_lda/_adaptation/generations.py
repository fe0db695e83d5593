"""Keeps generations true: a topic gets a new one whenever it comes to mean something else."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from online_lda._adaptation.topic_info import TopicInfo
from online_lda._arrays import Flags, Ints
from online_lda._inference.topic_counts import TopicCounts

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


def begin_generations(
    retired: Mapping[int, Reason], topics: TopicCounts, topic_info: TopicInfo
) -> list[Birth]:
    if not retired:
        return []
    which = np.array(list(retired), np.int64)
    first = topic_info.first_words[which]
    topic_info.next_generation(which)
    top = _note_first_words(which, topics, topic_info)
    return [
        Birth(
            topic, int(topic_info.generations[topic]), reason, old[old >= 0].tolist(), new.tolist()
        )
        for (topic, reason), old, new in zip(retired.items(), first, top, strict=True)
    ]


def detect_new_meanings(
    topics: TopicCounts, topic_info: TopicInfo, may_change: bool
) -> list[Birth]:
    """While they `may_change`, the topics of generation 0 are still finding their meanings."""
    is_open: Flags = (topic_info.first_mass == 0) | (topic_info.generations == 0) & may_change
    if is_open.any():
        _note_first_words(np.flatnonzero(is_open), topics, topic_info)
    kept = np.minimum(topics.fractions(topic_info.first_words), topic_info.first_beta).sum(axis=1)
    fading = np.flatnonzero(kept < _TURNED_BELOW * topic_info.first_mass)
    if not len(fading):
        return []
    top, first = topics.top_slots(fading), topic_info.first_words[fading]
    n_still_on_top = (top[:, :, None] == first[:, None, :]).sum(axis=(1, 2))
    turned = fading[n_still_on_top < _STILL_THE_SAME].tolist()
    return begin_generations(dict.fromkeys(turned, Reason.TURNED), topics, topic_info)


def _note_first_words(which: Ints, topics: TopicCounts, topic_info: TopicInfo) -> Ints:
    top = topics.top_slots(which)
    topic_info.first_words[which] = -1
    topic_info.first_words[which, : top.shape[1]] = top
    topic_info.first_beta[which] = topics.fractions(topic_info.first_words)[which]
    return top
