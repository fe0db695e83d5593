"""The rows of `SavedModel.snapshots` and `SavedModel.diff`."""

from math import isnan
from typing import Any

from online_lda._errors import LDAError
from online_lda._model.topic_model import TopicModel
from online_lda._quality.comparison import topic_cosines
from online_lda._snapshots.snapshot import Snapshot
from online_lda._snapshots.stores.store import SnapshotStore


def snapshot_row(store: SnapshotStore, number: int, name: str) -> dict[str, Any]:
    """One row of `SavedModel.snapshots`."""
    row = {"snapshot": number, "path": store.files.place(name), "error": None}
    try:
        snapshot = store.read_retained(name)
    except LDAError as error:
        return row | {"error": str(error)}
    return row | {
        "created": f"{snapshot.header.created:%Y-%m-%dT%H:%M:%S.%fZ}",
        "model_id": snapshot.model_id,
        "records": snapshot.header.progress.documents.total,
        "n_topics": snapshot.n_topics,
        "n_words": len(snapshot.words),
        "compact": snapshot.is_compact,
        "births": sum(snapshot.generations),
    }


def topic_changes(before: Snapshot, after: Snapshot) -> list[dict[str, Any]]:
    """The `topics` of `SavedModel.diff`."""
    old, new = before.model(), after.model()
    sides, absent = (_topics_by_id(old), _topics_by_id(new)), (None, 0.0, list[str]())
    cosines, changes = topic_cosines(old, new).tolist(), []
    for topic in sorted(sides[0].keys() | sides[1].keys()):
        old_generation, old_share, old_top = sides[0].get(topic, absent)
        generation, share, top = sides[1].get(topic, absent)
        change = {
            "topic": topic,
            "cosine": None if isnan(cosines[topic]) else cosines[topic],
            "old_generation": old_generation,
            "generation": generation,
            "old_share": old_share,
            "share": share,
            "words_in": [word for word in top if word not in old_top],
            "words_out": [word for word in old_top if word not in top],
        }
        changes.append(change)
    return changes


def _topics_by_id(model: TopicModel) -> dict[int, tuple[int, float, list[str]]]:
    """The generation, the share and the top words of each topic in use."""
    tops = model.top_words()
    return {
        k: (model.generations[k], float(model._shares[k]), [word for word, _ in tops[k]])
        for k in model.active.nonzero()[0].tolist()
    }
