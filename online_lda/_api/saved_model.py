"""`SavedModel`: what the commands `info`, `topics`, `snapshots` and `report` do."""

import os
from pathlib import Path
from typing import Any

from online_lda._corpus.matrix import Documents
from online_lda._errors import LDAError, SnapshotError
from online_lda._quality.comparison import topic_cosines
from online_lda._settings import check_number
from online_lda._snapshots.descriptions import describe_model, describe_topics
from online_lda._snapshots.rollback import roll_back
from online_lda._snapshots.snapshot import Snapshot
from online_lda._snapshots.stores import open_source, open_store, read_snapshot
from online_lda._snapshots.stores.base import Location, SnapshotStore


class SavedModel:
    """A model folder, snapshot file or service's URL. Each call reads it anew."""

    def __init__(
        self, path: Location, *, snapshot: int | None = None, token: str | None = None
    ) -> None:
        self._path, self._number, self._token = path, snapshot, token

    def info(self) -> dict[str, Any]:
        """What `online-lda info --json` prints."""
        return dict(describe_model(self._read()))

    def topics(self, n_words: int = 10) -> list[dict[str, Any]]:
        """What `online-lda topics --json` prints."""
        n_words, snapshot = check_number("n_words", n_words), self._read()
        return [dict(topic) for topic in describe_topics(snapshot, snapshot.model(), n_words)]

    def snapshots(self) -> list[dict[str, Any]]:
        """What `online-lda snapshots list --json` prints."""
        store = open_store(self._path)
        return [_summary(store, number, place) for number, place in store.retained().items()]

    def diff(self, old: int | None = None, new: int | None = None) -> dict[str, Any]:
        """What `online-lda snapshots diff --json` prints."""
        store = open_store(self._path)
        numbers = list(store.retained())
        if old is None and len(numbers) < 2:
            raise SnapshotError(
                f"{self._path} has only snapshot {numbers[0]}, so there is none to compare."
            )
        before = store.read_numbered(numbers[-2] if old is None else old)
        after = store.read_numbered(numbers[-1] if new is None else new)
        old, new = before.header.snapshot, after.header.snapshot
        if before.model_id != after.model_id:
            raise SnapshotError(
                f"snapshots {old} and {new} are of different models, whose topics have nothing in "
                "common but their ids."
            )
        return {"old": old, "new": new, "topics": _changes(before, after)}

    def roll_back(self, number: int, *, replay: bool = False) -> dict[str, int]:
        """Publish snapshot `number` again, as `online-lda snapshots rollback` does."""
        header = roll_back(open_store(self._path), number, replay)
        return {"snapshot": header.snapshot, "records": header.progress.documents.total}

    def write_report(
        self,
        path: str | os.PathLike[str],
        docs: Documents | None = None,
        *,
        by: str | None = None,
        time_format: str | None = None,
    ) -> None:
        """Write the HTML file that `online-lda report` writes."""
        from online_lda._report.corpus import summarise_corpus  # the report is slow to import
        from online_lda._report.report import Report

        snapshot, corpus = self._read(), None
        model = snapshot.model()
        if docs is not None:
            corpus = summarise_corpus(
                model, docs, "required" if by or time_format else "optional", by, time_format
            )
        report = Report(open_source(self._path).short_name)
        Path(path).write_bytes(report.page(snapshot, model, corpus))

    def _read(self) -> Snapshot:
        return read_snapshot(self._path, self._number, self._token)


def _summary(store: SnapshotStore, number: int, place: str) -> dict[str, Any]:
    row = {"snapshot": number, "path": place, "error": None}
    try:
        snapshot = store.read_retained(place)
    except LDAError as error:
        return row | {"error": str(error)}
    return row | {
        "created": f"{snapshot.header.created:%Y-%m-%dT%H:%M:%S.%fZ}",
        "model_id": snapshot.model_id,
        "records": snapshot.header.progress.documents.total,
        "n_topics": snapshot.header.settings.n_topics,
        "n_words": len(snapshot.words),
        "births": sum(snapshot.generations),
    }


def _changes(before: Snapshot, after: Snapshot) -> list[dict[str, Any]]:
    old, new = before.model(), after.model()
    tops = ([[word for word, _ in top] for top in model.top_words()] for model in (old, new))
    return [
        {
            "topic": topic,
            "cosine": float(cosine),
            "old_generation": old.generations[topic],
            "generation": new.generations[topic],
            "old_share": float(before.shares[topic]),
            "share": float(after.shares[topic]),
            "words_in": [word for word in top if word not in old_top],
            "words_out": [word for word in old_top if word not in top],
        }
        for topic, (cosine, old_top, top) in enumerate(
            zip(topic_cosines(old, new), *tops, strict=True)
        )
    ]
