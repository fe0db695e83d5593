"""Gives a winner's topics their ids and generations, and records their lineage.

See docs/explanation/number-of-topics.md#ids-and-lineage.
"""

from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from msgspec import structs

from online_lda._adaptation.candidates import Winner
from online_lda._adaptation.generations import Birth, Reason, begin_generations
from online_lda._adaptation.lineage import Event, Kind, Name
from online_lda._adaptation.moves import SAME_ABOVE
from online_lda._adaptation.origins import DROPPED, NO_TOPIC, Origin, carried_over, unchanged
from online_lda._adaptation.topic_info import TopicInfo
from online_lda._arrays import Doubles, Ints
from online_lda._inference.topic_counts import TopicCounts


class Succession(NamedTuple):
    topic_info: TopicInfo
    births: list[Birth]
    events: list[Event]  # their `documents` and `time` are still to be set


def succeed(old: TopicInfo, old_topics: TopicCounts, winner: Winner, is_young: bool) -> Succession:
    """Describe the winner's topics, after sorting them by their ids.

    While the model `is_young`, a topic of generation 0 is still forming, and keeps its generation.
    """
    candidate, reasons = winner.candidate, dict(winner.retired)
    if candidate.origins == unchanged(len(old.ids)) and not (reasons or winner.is_edit):
        return Succession(replace(old, ages=candidate.ages), [], [])
    ids = _assign_ids(old, winner)
    order = np.argsort(ids)
    if np.any(np.diff(order) != 1):
        candidate.take(order)
        reasons = {int(np.flatnonzero(order == k)[0]): reason for k, reason in reasons.items()}
    origins = candidate.origins
    intact = [origin.heir_of for origin in origins if origin.parts == {origin.heir_of: 1.0}]
    touched = np.setdiff1d(np.arange(len(old.ids)), np.array(intact, np.int64))
    similarity = np.zeros((len(old.ids), len(origins)))  # only the touched topics' rows are read
    similarity[touched] = old_topics.cosines(candidate.topics, touched)
    info = old.continued(ids[order])
    info.ages, info.roles = candidate.ages, candidate.roles
    info.shares = carried_over(old.shares, origins)
    has_no_past = [k for k, origin in enumerate(origins) if k in reasons or not origin.parts]
    info.shares[has_no_past] = candidate.topics.masses()[has_no_past]
    info.shares /= info.shares.sum() + 1e-300

    targets = merged_into(origins)
    for topic, origin in enumerate(origins):
        if (heir_of := origin.heir_of) == NO_TOPIC:
            before = np.flatnonzero(old.ids == info.ids[topic]).tolist()
            ended = [Reason.MERGED if k in targets else Reason.DISPLACED for k in before]
            reasons[topic] = ended[0] if ended else Reason.NEW
        elif origin.parts != {heir_of: 1.0} and similarity[heir_of, topic] < SAME_ABOVE:
            is_forming = is_young and not (winner.is_edit or old.generations[heir_of])
            if not is_forming and info.roles[topic] != DROPPED:  # which ends under its own name
                reasons[topic] = Reason.MERGED if len(origin.parts) > 1 else Reason.SPLIT
    births = begin_generations(reasons, candidate.topics, info)
    events = _events(old, info, origins, reasons, similarity)
    return Succession(info, births, [_with_cause(event, winner.is_edit) for event in events])


def _assign_ids(old: TopicInfo, winner: Winner) -> Ints:
    """(K,) the id of each of the winner's topics.

    The learner gives a new topic a retired id, if there is one. An edit takes an id that has never
    been used, unless half of them are retired, so that no id seems to come back.
    """
    heirs = np.array([origin.heir_of for origin in winner.candidate.origins])
    ids = np.where(heirs == NO_TOPIC, NO_TOPIC, old.ids[heirs])
    is_new = heirs == NO_TOPIC
    retired = np.setdiff1d(np.arange(old.n_ids), old.ids).tolist()
    if winner.is_edit:
        free = retired if 2 * len(retired) >= old.n_ids else []
    else:
        # If new topics only take the places of others, they take their ids, as with a fixed K.
        just_freed = np.setdiff1d(old.ids, ids).tolist()
        free = just_freed if len(just_freed) == is_new.sum() else sorted(retired + just_freed)
    ids[is_new] = np.fromiter(chain(free, count(old.n_ids)), np.int64, int(is_new.sum()))
    return ids


def merged_into(origins: list[Origin]) -> dict[int, int]:
    """For each of the learner's topics that has not been removed, the one that has most of it."""
    parts = [
        (part, k, into) for into, origin in enumerate(origins) for k, part in origin.parts.items()
    ]
    return {k: into for _, k, into in sorted(parts)}


def _events(
    old: TopicInfo,
    new: TopicInfo,
    origins: list[Origin],
    reasons: dict[int, Reason],
    similarity: Doubles,
) -> list[Event]:
    """The generations that end, and then those that begin."""
    events, targets = [], merged_into(origins)
    heirs = {origin.heir_of: topic for topic, origin in enumerate(origins)}

    def add(kind: Kind, name: Name, other: Name | None, same: bool) -> None:
        events.append(Event(kind, *name, 0, 0.0, other, keeps_meaning=same))

    for k in np.flatnonzero(old.roles != DROPPED).tolist():
        if k in heirs and new.roles[heirs[k]] == DROPPED:
            add("dropped", old.name(k), None, False)
        elif k not in targets:
            add("removed", old.name(k), None, False)
        elif k not in heirs or reasons.get(heirs[k]) == Reason.MERGED:
            into = heirs.get(k, targets[k])
            add("merged", old.name(k), new.name(into), bool(similarity[k, into] >= SAME_ABOVE))
    for topic, reason in sorted(reasons.items()):
        origin = origins[topic]
        if reason == Reason.MOVED:
            add("drifted", new.name(topic), old.name(origin.heir_of), False)
        elif not origin.parts:
            parent = None if origin.born_from == NO_TOPIC else old.name(origin.born_from)
            add("born", new.name(topic), parent, False)
        elif origin.heir_of == NO_TOPIC or reason == Reason.SPLIT:
            source = max(origin.parts, key=lambda k: origin.parts[k] * old.shares[k])
            add("split", new.name(topic), old.name(source), False)
    return events


def _with_cause(event: Event, is_edit: bool) -> Event:
    return structs.replace(event, is_edit=is_edit)
