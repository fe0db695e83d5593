"""Names for reading, writing and describing saved models, and for scoring with them."""

from online_lda._model.topic_model import score_records
from online_lda._quality.diagnosis import worse_than_word_frequencies
from online_lda._snapshots.descriptions import Info, Topic, describe_model, describe_topics
from online_lda._snapshots.follower import LoadedSnapshot, SnapshotFollower
from online_lda._snapshots.snapshot import Header, Published, Snapshot
from online_lda._snapshots.stores import open_source, open_store, read_snapshot
from online_lda._snapshots.stores.base import KEEP, SnapshotWriter

__all__ = [
    "KEEP",
    "Header",
    "Info",
    "LoadedSnapshot",
    "Published",
    "Snapshot",
    "SnapshotFollower",
    "SnapshotWriter",
    "Topic",
    "describe_model",
    "describe_topics",
    "open_source",
    "open_store",
    "read_snapshot",
    "score_records",
    "worse_than_word_frequencies",
]
