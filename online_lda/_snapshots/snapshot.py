"""Writes a learner to a snapshot file, and reads a model or a learner back from one."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from online_lda._adaptation.lineage import Event
from online_lda._adaptation.origins import FREE
from online_lda._arrays import Doubles, Flags, Ints
from online_lda._errors import (
    ONLY_RARE_WORDS,
    DamagedSnapshotError,
    LDAError,
    NotReadyError,
    SettingError,
    SnapshotError,
)
from online_lda._input.progress import Progress
from online_lda._learning.common_words import CommonWord
from online_lda._learning.cooccurrence import recent_companions
from online_lda._learning.fit_record import FitRecord
from online_lda._learning.history import LATEST_PERIODS, ShareHistory
from online_lda._learning.learner import Learner
from online_lda._model.beta import Beta
from online_lda._model.companions import Companions
from online_lda._model.topic_model import Provenance, TopicModel
from online_lda._model.wording import Wording
from online_lda._settings import Settings
from online_lda._snapshots import container
from online_lda._snapshots.beta_tensors import COMPACT_VERSION, beta_tensors, read_beta
from online_lda._snapshots.resume import public_tensors, restore_learner
from online_lda._text.rules.text_rules import warn_of_other_libraries
from online_lda._text.words import Words


class StandIn(msgspec.Struct, frozen=True):
    """The replaced model's snapshot that scorers use while the new model is too young."""

    snapshot: int
    until: int  # the number of documents that the new model must learn


class Header(msgspec.Struct, frozen=True):
    """The JSON under the metadata key "header"."""

    snapshot: int
    created: datetime
    updates: int
    settings: Settings
    progress: Progress
    common_words: tuple[CommonWord, ...] = ()
    stand_in: StandIn | None = None
    lineage: tuple[Event, ...] = ()
    given_labels: dict[int, str] = {}  # of the seeded topics and the background, by id
    kept_labels: dict[int, str] = {}  # default labels from before an edit of other topics
    last_request: str = ""  # the id of the last edit that was handed to a trainer and made
    fit: FitRecord | None = None  # the batch fit that the model began with


class Published(NamedTuple):
    """The header and the model of a snapshot that has just been written."""

    header: Header
    model: TopicModel


def write_snapshot(
    path: Path, learner: Learner, number: int, stand_in: StandIn | None = None
) -> Published:
    """Write the learner to `path` as snapshot `number`. The learner is not changed."""
    learner.require_ram_for_snapshots(learner.n_words)
    model, history, info = learner.model(), learner.history, learner.topic_info
    header = Header(
        number,
        datetime.now(UTC),
        learner.updates,
        learner.settings,
        deepcopy(learner.progress),  # the learner may go on while the snapshot is being stored
        tuple(learner.dropped_words()),
        stand_in,
        tuple(learner.lineage),
        learner.given_labels(),
        learner.kept_labels,
        learner.last_request,
        learner.fit and msgspec.structs.replace(learner.fit, topics=model._quality),
    )
    companions = recent_companions(learner)
    tensors: container.Tensors = {
        **beta_tensors(model._beta, learner.settings.compact_snapshots),
        "alpha": model.alpha,
        "active": info.active,
        "shares": info.published_shares,
        "generations": info.published_generations,
        "born": info.by_id(info.born),
        "history.documents": history.ends,
        "history.times": history.times,
        "history.tokens": history.tokens,
        "history.shares": info.by_id(history.shares),
        "history.fit": history.fit,
        "history.squares": info.by_id(history.squares),
        "companions.topics": companions.topics,
        "companions.correlations": companions.correlations,
        "wording.columns": model._wording.columns,
        "wording.shares": model._wording.shares,
        "wording.spellings": model._wording.spellings.pack(),
        **public_tensors(learner),
    }
    if not all(map(container.is_finite, tensors.values())):
        raise SnapshotError("the model is no longer finite, so it was not saved.")
    metadata = _metadata(_format_version(learner), learner.model_id, model.words, header)
    container.write(path, tensors, metadata)
    return Published(header, model)


def _format_version(learner: Learner) -> int:
    """1, which every release can read, if a release that knows only that would do right by it."""
    settings, info = learner.settings, learner.topic_info
    if settings.compact_snapshots:
        return COMPACT_VERSION
    has_first_topics = settings.n_topics == len(info.ids) == len(info.highest_generations)
    return (
        1 if settings.text_version == 1 and has_first_topics and np.all(info.roles == FREE) else 2
    )


def _metadata(version: int, model_id: str, words: Sequence[str], header: Header) -> dict[str, str]:
    return {
        "format_version": str(version),
        "model_id": model_id,
        "words": container.to_json(words).decode(),
        "header": container.to_json(header).decode(),
    }


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The contents of a snapshot file that has been read and verified."""

    path: Path | str  # or a URL
    format_version: int
    model_id: str
    header: Header
    words: list[str]
    tensors: container.Tensors
    beta: Beta  # which shares its arrays with `tensors` where it can
    user_labels: dict[int, str]

    @classmethod
    def read(cls, file: Path, name: str | None = None) -> "Snapshot":
        """Read and verify a file. `name`, such as a URL, replaces its path in messages."""
        path = name or file
        tensors, metadata = container.read(file, path)
        try:
            header = msgspec.json.decode(metadata["header"], type=Header)
            words = msgspec.json.decode(metadata["words"], type=list[str])
            version, model_id = int(metadata["format_version"]), metadata["model_id"]
            labels = msgspec.json.decode(metadata.get("labels", "{}"), type=dict[int, str])
            header.settings.check()
        except (KeyError, msgspec.DecodeError, RecursionError, SettingError) as error:
            raise DamagedSnapshotError(f"{path} has bad or missing metadata: {error}.") from None
        try:
            require = partial(container.required, tensors, path)
            beta = read_beta(require, len(words), version == COMPACT_VERSION)
        except LDAError:
            raise
        except ValueError as error:
            raise DamagedSnapshotError(f"{path} is damaged: {error}.") from None
        snapshot = cls(path, version, model_id, header, words, tensors, beta, labels)
        k = beta.shape[0]
        snapshot._require("alpha", np.float32, k)
        if not snapshot.active.any():
            raise DamagedSnapshotError(f"{path} has no topic.")
        snapshot._require("shares", np.float64, k)
        snapshot._require("generations", np.int64, k)
        names = [name for event in header.lineage for name in (event.name, event.other) if name]
        measured = header.fit.topics if header.fit else {}
        if not all(0 <= topic < k for topic in [*header.given_labels, *dict(names), *measured]):
            raise DamagedSnapshotError(f"{path} names a topic that it lacks.")
        if len(set(words)) < len(words):
            raise DamagedSnapshotError(f"{path} has a word twice.")
        return snapshot

    @property
    def is_compact(self) -> bool:
        return self.format_version == COMPACT_VERSION

    @property
    def active(self) -> Flags:
        """(K,) whether each id is in use. The tensor of that name tells other readers."""
        return np.asarray(self.tensors["alpha"] > 0)

    @property
    def n_topics(self) -> int:
        """The number of topics in use."""
        return int(self.active.sum())

    @property
    def shares(self) -> Doubles:
        """(K,) the fraction of recent tokens that went to each topic."""
        return self.tensors["shares"]

    @property
    def generations(self) -> list[int]:
        return list(self.tensors["generations"].tolist())

    @property
    def seeded(self) -> tuple[int, ...]:
        """The ids of the seeded topics."""
        seeds = self.header.settings.seed_words
        return tuple(topic for topic, label in self.header.given_labels.items() if label in seeds)

    @property
    def is_archive(self) -> bool:
        """Whether it is a batch fit, perhaps edited, that has learned no document since.

        Its shares are then those of the whole archive, and its history says nothing.
        """
        return self.header.fit is not None and not self.documents_since_fit

    @property
    def documents_since_fit(self) -> int:
        """The documents that the model has counted since its batch fit, or else since it began."""
        ends, fit = self._require("history.documents", np.int64, None), self.header.fit
        return int(ends.max(initial=0)) - (fit.history_end if fit else 0)

    def model(self) -> TopicModel:
        if not self.words:
            cause = ONLY_RARE_WORDS if self.header.updates else "it has no words yet."
            raise NotReadyError(f"the model in {self.path} is not ready: {cause}")
        beta, alpha = self.beta, self.tensors["alpha"]
        self._check_libraries()
        rules, wording = self.header.settings.text_rules, self._wording()
        labels = self.header.kept_labels | self.header.given_labels | self.user_labels
        quality = self.header.fit.topics if self.header.fit else {}
        origin = Provenance(self.model_id, self.header.snapshot, labels, self.seeded, quality)
        return TopicModel(
            beta, alpha, self.words, rules, self.shares, self.generations, origin, wording
        )

    def for_readers(self, user_labels: dict[int, str]) -> "Snapshot":
        """A copy with these labels and no resume state, which only a trainer needs."""
        tensors = {name: t for name, t in self.tensors.items() if not name.startswith("resume.")}
        return replace(self, tensors=tensors, user_labels=user_labels)

    def continued_as(self, is_compact: bool) -> "Snapshot":
        """A copy whose learner will write compact snapshots, or dense ones."""
        settings = replace(self.header.settings, compact_snapshots=is_compact)
        return replace(self, header=msgspec.structs.replace(self.header, settings=settings))

    def as_bytes(self) -> bytes:
        """Encode the snapshot, with its user labels, as the file that the HTTP API serves."""
        metadata = _metadata(self.format_version, self.model_id, self.words, self.header)
        labels = container.to_json(self.user_labels).decode()
        return container.as_bytes(self.tensors, metadata | {"labels": labels})

    def born(self) -> Ints:
        """(K,) the documents that had been learned when each topic's generation began."""
        return self._require("born", np.int64, len(self.active))

    def companions(self) -> Companions:
        n_ids = len(self.active)
        if "companions.topics" not in self.tensors:
            return Companions.none(n_ids)
        topics = self._require("companions.topics", np.int64, n_ids, None)
        if np.any((topics < -1) | (topics >= n_ids)):
            raise DamagedSnapshotError(f"{self.path} names a topic that it lacks.")
        return Companions(
            topics, self._require("companions.correlations", np.float32, *topics.shape)
        )

    def history(self) -> ShareHistory:
        ends = self._require("history.documents", np.int64, None)
        n_periods, n_topics = len(ends), len(self.active)
        history = ShareHistory(
            ends.copy(),
            self._require("history.times", np.float64, n_periods).copy(),
            self._require("history.tokens", np.float64, n_periods).copy(),
            self._require("history.shares", np.float64, n_periods, n_topics).copy(),
            self._require("history.fit", np.float64, n_periods, 3).copy(),
            np.zeros((LATEST_PERIODS, n_topics)),
        )
        if "history.squares" in self.tensors:
            history.squares[:] = self._require(
                "history.squares", np.float64, LATEST_PERIODS, n_topics
            )
        else:
            history.estimate_squares()
        return history

    def learner(self) -> Learner:
        """Rebuild the learner without what its memory file has: see `SnapshotStore.resume`."""
        if "resume.state" not in self.tensors:
            raise SnapshotError(f"{self.path} has no resume state. Use the trainer's own folder.")
        header = self.header
        self._check_libraries()
        try:
            learner = restore_learner(
                self._require,
                header.settings,
                self.history(),
                model_id=self.model_id,
                updates=header.updates,
                progress=header.progress,
                lineage=list(header.lineage),
            )
        except LDAError:
            raise
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise SnapshotError(f"{self.path} has no usable resume state: {error}.") from None
        learner.kept_labels, learner.last_request = header.kept_labels, header.last_request
        learner.fit = header.fit
        learner.require_ram_for_snapshots()
        return learner

    def _wording(self) -> Wording:
        if "wording.columns" not in self.tensors:
            return Wording.none()
        spellings = Words.unpack(self._require("wording.spellings", np.uint8, None).tobytes())
        columns = self._require("wording.columns", np.int32, len(spellings), 2)
        if np.any(columns >= len(self.words)) or np.any(columns < [0, -1]):
            raise DamagedSnapshotError(f"{self.path} has a phrase of words that it lacks.")
        return Wording(
            columns, self._require("wording.shares", np.float32, *columns.shape), spellings
        )

    def _check_libraries(self) -> None:
        settings = self.header.settings
        warn_of_other_libraries(settings.text_libraries, settings.language, self.words)

    def _require(self, name: str, dtype: type, *shape: int | None) -> NDArray[Any]:
        return container.required(self.tensors, self.path, name, dtype, *shape)
