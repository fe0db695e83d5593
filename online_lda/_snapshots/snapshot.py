"""What a snapshot holds, and how a learner goes in and comes out."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Doubles
from online_lda._errors import DamagedSnapshotError, NotReadyError, SnapshotError
from online_lda._inference.topics import Topics
from online_lda._learner import Learner, check_memory
from online_lda._model import TopicModel
from online_lda._progress import Progress
from online_lda._settings import Settings
from online_lda._snapshots import container
from online_lda._text.words import Words
from online_lda._vocabulary import Vocabulary


class Header(msgspec.Struct, frozen=True):
    """The metadata under "header"."""

    snapshot: int
    created: datetime
    updates: int
    settings: Settings
    progress: Progress


class _ResumeState(msgspec.Struct, frozen=True):
    """The JSON in the tensor "resume.state". Its floats come back exactly."""

    documents_stepped: int
    tokens_stepped: float
    scale: float
    start_weight: float
    slot_words: list[str]
    fixed_vocabulary: bool
    frequency_unit: float
    frequency_of_all: float
    batches: int


def write_snapshot(path: Path, learner: Learner, number: int) -> Header:
    """Changes nothing in the learner."""
    vocabulary, topics, model = learner.vocabulary, learner.topics, learner.model()
    if not np.isfinite(model.beta).all():
        raise SnapshotError("the model is no longer finite, so it was not saved.")
    header = Header(number, datetime.now(UTC), learner.updates, learner.settings, learner.progress)
    state = _ResumeState(
        documents_stepped=learner.documents_stepped,
        tokens_stepped=learner.tokens_stepped,
        scale=topics.scale,
        start_weight=topics.start_weight,
        slot_words=vocabulary.words,
        fixed_vocabulary=vocabulary.fixed,
        frequency_unit=vocabulary.unit,
        frequency_of_all=vocabulary.documents,
        batches=vocabulary.batches,
    )
    used, (candidates, claims) = slice(len(vocabulary.words)), vocabulary.candidates()
    tensors: container.Tensors = {
        "beta": model.beta,
        "alpha": model.alpha,
        "shares": topics.shares(),
        "resume.counts": topics.stored[used],
        "resume.totals": topics.totals,
        "resume.frequency": vocabulary.frequency[used],
        "resume.muted": vocabulary.muted[used],
        "resume.candidates": candidates.pack(),
        "resume.candidate_frequency": claims,
        "resume.state": np.frombuffer(_json(state), np.uint8),
    }
    metadata = {
        "model_id": learner.model_id,
        "words": _json(model.words).decode(),
        "header": _json(header).decode(),
    }
    container.write(path, tensors, metadata)
    return header


# NumPy's strings and floats are subclasses of Python's, which msgspec does not take for granted.
_json = msgspec.json.Encoder(
    enc_hook=lambda x: x.item() if isinstance(x, np.generic) else str(x)
).encode


@dataclass(frozen=True, slots=True)
class Snapshot:
    """A file that has been read and checked."""

    path: Path
    format_version: int
    model_id: str
    header: Header
    words: list[str]
    tensors: container.Tensors

    @classmethod
    def read(cls, path: Path) -> "Snapshot":
        tensors, metadata = container.read(path)
        try:
            header = msgspec.json.decode(metadata["header"], type=Header)
            words = msgspec.json.decode(metadata["words"], type=list[str])
            version, model_id = int(metadata["format_version"]), metadata["model_id"]
        except (KeyError, msgspec.DecodeError) as error:
            raise DamagedSnapshotError(f"{path} has bad or missing metadata: {error}.") from None
        snapshot = cls(path, version, model_id, header, words, tensors)
        k = header.settings.n_topics
        snapshot._require("beta", np.float32, k, len(words))
        snapshot._require("alpha", np.float32, k)
        snapshot._require("shares", np.float64, k)
        return snapshot

    @property
    def shares(self) -> Doubles:
        """(K,) the fraction of recent tokens that went to each topic."""
        return self.tensors["shares"]

    def model(self) -> TopicModel:
        if not self.words:
            raise NotReadyError(f"the model in {self.path} is not ready: it has no words yet.")
        beta, alpha = self.tensors["beta"], self.tensors["alpha"]
        return TopicModel(beta, alpha, self.words, self.header.settings.stop_words, self.shares)

    def learner(self) -> Learner:
        """The learner exactly as it was when it was saved."""
        try:
            state = msgspec.json.decode(self.tensors["resume.state"].data, type=_ResumeState)
        except (KeyError, msgspec.DecodeError) as error:
            raise SnapshotError(f"{self.path} has no usable resume state: {error}.") from None
        settings, used = self.header.settings, len(state.slot_words)
        n_slots = used if state.fixed_vocabulary else max(used, settings.max_words)
        check_memory(settings.n_topics, n_slots)

        topics = Topics.empty(n_slots, settings.n_topics)
        topics.stored[:used] = self._require("resume.counts", np.float32, used, settings.n_topics)
        topics.totals[:] = self._require("resume.totals", np.float64, settings.n_topics)
        topics.scale, topics.start_weight = state.scale, state.start_weight
        packed = self.tensors.get("resume.candidates", np.zeros(0, np.uint8))
        candidates = Words.unpack(packed.tobytes())
        claims = self._require("resume.candidate_frequency", np.float64, len(candidates))
        spare = (0, n_slots - used)
        vocabulary = Vocabulary(
            words=state.slot_words,
            frequency=np.pad(self._require("resume.frequency", np.float64, used), spare),
            muted=np.pad(self._require("resume.muted", np.bool_, used), spare),
            fixed=state.fixed_vocabulary,
            waiting=(candidates, claims),
            unit=state.frequency_unit,
            documents=state.frequency_of_all,
            batches=state.batches,
        )
        return Learner(
            settings,
            vocabulary,
            topics,
            model_id=self.model_id,
            updates=self.header.updates,
            documents_stepped=state.documents_stepped,
            tokens_stepped=state.tokens_stepped,
            progress=self.header.progress,
        )

    def _require(self, name: str, dtype: type, *shape: int) -> NDArray[Any]:
        """The kernels do not check their indices, so no tensor reaches them in another shape."""
        tensor = self.tensors.get(name)
        if tensor is None or tensor.dtype != dtype or tensor.shape != shape:
            raise DamagedSnapshotError(f"{self.path} has no tensor {name!r} of shape {shape}.")
        return tensor
