"""Starts a new generation of a topic id whenever the topic takes a new meaning.

See docs/explanation/drift.md#generations.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from online_lda._adaptation.origins import FREE, is_named
from online_lda._adaptation.topic_info import TopicInfo
from online_lda._arrays import Flags, Ints
from online_lda._inference.topic_counts import TopicCounts

# A topic has drifted when its original top words keep under this fraction of their probability, and
# fewer than this many of them are still top words.
_MIN_KEPT_MASS, _MIN_KEPT_WORDS = 0.2, 5


class Reason(StrEnum):
    """Why a topic's generation ended. The values are written to the log."""

    MOVED = "the stream has moved on"
    DISPLACED = "it was the least used, and another predicts the stream better"
    MERGED = "it was merged into a topic like it"
    SPLIT = "it was split in two"
    NEW = "its id was free"  # so no generation ends
    DRIFTED = "it has turned to other words"  # through ordinary learning, so it keeps its counts


class Birth(NamedTuple):
    """The start of a new generation of a topic id."""

    topic: int  # the id
    generation: int
    reason: Reason  # why the previous generation ended
    retired_slots: list[int]  # the previous generation's original top words
    slots: list[int]  # the top words of the generation that starts


def begin_generations(
    retired: Mapping[int, Reason], topics: TopicCounts, topic_info: TopicInfo
) -> list[Birth]:
    """Give each `retired` topic its next generation, and record its current top words."""
    if not retired:
        return []
    which = np.array(list(retired), np.int64)
    first = topic_info.first_words[which]
    topic_info.next_generation(which)
    top = _record_first_words(which, topics, topic_info)
    return [
        Birth(*topic_info.name(topic), reason, old[old >= 0].tolist(), new.tolist())
        for (topic, reason), old, new in zip(retired.items(), first, top, strict=True)
    ]


def detect_new_meanings(topics: TopicCounts, topic_info: TopicInfo, is_young: bool) -> list[Birth]:
    """Start a new generation for each topic that has drifted from its original top words.

    While the model `is_young`, topics of generation 0 are still forming. Their original top words
    are then recorded again instead.
    """
    is_forming: Flags = (topic_info.first_mass == 0) | (topic_info.generations == 0) & is_young
    if is_forming.any():
        _record_first_words(np.flatnonzero(is_forming), topics, topic_info)
    if is_forming.all():
        return []
    kept = np.minimum(topics.fractions(topic_info.first_words), topic_info.first_beta).sum(axis=1)
    is_fading = kept < _MIN_KEPT_MASS * topic_info.first_mass
    fading = np.flatnonzero(is_fading & ~is_named(topic_info.roles))
    if not len(fading):
        return []
    top, first = topics.top_slots(fading), topic_info.first_words[fading]
    n_still_on_top = (top[:, :, None] == first[:, None, :]).sum(axis=(1, 2))
    drifted = fading[n_still_on_top < _MIN_KEPT_WORDS].tolist()
    topic_info.roles[drifted] = FREE  # what a person merged, split or dropped is gone
    return begin_generations(dict.fromkeys(drifted, Reason.DRIFTED), topics, topic_info)


def _record_first_words(which: Ints, topics: TopicCounts, topic_info: TopicInfo) -> Ints:
    """Record these topics' current top words as their original ones, and return them."""
    top = topics.top_slots(which)
    topic_info.first_words[which] = -1
    topic_info.first_words[which, : top.shape[1]] = top
    topic_info.first_beta[which] = topics.fractions(topic_info.first_words)[which]
    return top
