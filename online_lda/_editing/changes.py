"""Describes what an edit did to each topic that it touched."""

from typing import Any

import numpy as np

from online_lda._adaptation.origins import DROPPED, NO_TOPIC, Origin
from online_lda._adaptation.succession import merged_into
from online_lda._learning.learner import Learner

_N_WORDS = 8


def describe_changes(old: Learner, new: Learner, origins: list[Origin]) -> list[dict[str, Any]]:
    """A row for each topic that changed, by id. `origins` are those of the new learner's topics."""
    was, now = old.topic_info, new.topic_info
    heirs, targets = {origin.heir_of for origin in origins}, merged_into(origins)
    rows = [
        _row(old, k, "merged into", [now.ids[targets[k]]])
        for k in np.flatnonzero(was.is_published).tolist()
        if k not in heirs
    ]
    old_seeds, seeds = (list(each.settings.seed_words.items()) for each in (old, new))
    for topic, (k, parts, _) in enumerate(origins):
        role = int(now.roles[topic])
        others = [was.ids[source] for source in parts if source != k]
        offshoots = [
            now.ids[other]
            for other, origin in enumerate(origins)
            if origin.heir_of == NO_TOPIC and k in origin.parts
        ]
        if k == NO_TOPIC:
            change = "split from" if parts else "seeded"
        elif role == DROPPED:
            change = "" if was.roles[k] == DROPPED else "dropped"
        elif others or offshoots:
            change, others = ("merged with", others) if others else ("split off", offshoots)
        elif role >= 0 and (role != was.roles[k] or seeds[role] != old_seeds[role]):
            change = "named"
        else:
            change = "reworded" if now.generations[topic] != was.generations[k] else ""
        if change:
            rows.append(_row(new, topic, change, others))
    return sorted(rows, key=lambda row: row["topic"])


def _row(learner: Learner, column: int, change: str, others: list[Any]) -> dict[str, Any]:
    topic, generation = learner.topic_info.name(column)
    slots = learner.vocabulary.published_slots()
    counts = learner.topics.column(column)[slots]
    top = np.argsort(-counts, kind="stable")[:_N_WORDS]
    return {
        "topic": topic,
        "generation": generation,
        "change": change,
        "others": [int(other) for other in others],
        "name": learner.given_labels().get(topic),
        "words": [learner.vocabulary.words[slot] for slot in slots[top[counts[top] > 0]].tolist()],
    }
