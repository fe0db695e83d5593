"""What the GET routes answer, worked out once for each snapshot and only when asked for."""

import hashlib
import threading
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from online_lda._descriptions import describe_model, describe_topics
from online_lda._reader import Loaded
from online_lda._report.content import content
from online_lda._report.layout import TopicMap, topic_map

TOP_WORDS = 10


class View(NamedTuple):
    body: bytes
    etag: str


def etag_of(loaded: Loaded) -> str:
    """The same on every server of that model, and known without building the body."""
    snapshot = loaded.snapshot
    made = snapshot.model_id, snapshot.header.snapshot, snapshot.header.created, snapshot.own_labels
    return f'W/"{hashlib.sha256(msgspec.json.encode(made)).hexdigest()[:32]}"'


class _Cached:
    def __init__(self, build: Callable[[Loaded], bytes]) -> None:
        self._build, self._lock, self._view = build, threading.Lock(), View(b"", "")

    def __call__(self, loaded: Loaded) -> bytes:
        with self._lock:
            if (etag := etag_of(loaded)) != self._view.etag:
                self._view = View(self._build(loaded), etag)
            return self._view.body


class Views:
    """Each may take seconds, so they are for a worker thread."""

    def __init__(self, title: str) -> None:
        encode = msgspec.json.encode
        self._title = title
        self._map: TopicMap | None = None
        self.snapshot = _Cached(lambda loaded: loaded.snapshot.as_bytes())
        self.model = _Cached(lambda loaded: encode(describe_model(loaded.snapshot)))
        self.topics = _Cached(lambda loaded: encode(describe_topics(*loaded, TOP_WORDS)))
        self.report = _Cached(self._report)

    def _report(self, loaded: Loaded) -> bytes:
        self._map = topic_map(loaded.model, loaded.snapshot.shares, self._map)
        return content(self._title, *loaded, self._map, None)
