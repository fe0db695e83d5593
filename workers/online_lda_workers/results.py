"""One result for each record. docs/scoring.md describes them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct

from online_lda._arrays import Doubles
from online_lda._documents import Checked, check_document
from online_lda._errors import InputError
from online_lda._input.entries import Message
from online_lda._input.messages import Decoder
from online_lda._model import TopicModel
from online_lda_workers.rejects import RejectGuard
from online_lda_workers.streams import Record

Status = Literal["ok", "no_evidence", "rejected"]


class TopicWeight(Struct, gc=False):
    topic: int
    generation: int
    label: str
    weight: float


class Result(Struct, omit_defaults=True):
    """A document's topics, by falling weight. Only a result that is ok has any."""

    id: str
    status: Status
    model_id: str
    snapshot: int | None
    source: str
    topics: list[TopicWeight]
    known_tokens: int
    unknown_tokens: int
    error: str | None = None
    fields: dict[str, Any] | None = None


class Decoded(NamedTuple):
    record: Record
    message: Message
    document: Checked  # empty if it was rejected
    error: str | None

    @property
    def id(self) -> str:
        key = self.record.key and self.record.key.decode(errors="backslashreplace")
        return self.message.id or key or self.record.place


def decoded(record: Record, decoder: Decoder) -> Decoded:
    try:
        message = record.decoded(decoder)
        return Decoded(record, message, check_document(message.document), None)
    except InputError as error:
        return Decoded(record, record.message or decoder.envelope(record.value), "", str(error))


def note_outcomes(guard: RejectGuard, batch: Sequence[Decoded]) -> None:
    """Raises `InputError` when nearly every record is being rejected."""
    guard.note(
        [item.record.stream for item in batch if item.document],
        [
            (item.record.stream, f"{item.record.place}: {item.error}")
            for item in batch
            if item.error
        ],
    )


def results(model: TopicModel, batch: Sequence[Decoded], min_weight: float) -> list[Result]:
    if not batch:
        return []
    weights, known, unknown = model._score([item.document for item in batch])
    found = []
    rows = zip(
        batch, _topics(model, weights, min_weight), known.tolist(), unknown.tolist(), strict=True
    )
    for item, topics, n_known, n_unknown in rows:
        status: Status = "rejected" if item.error else "ok" if n_known else "no_evidence"
        origin = model.model_id, model.snapshot, item.record.place
        evidence = topics if n_known else [], round(n_known), round(n_unknown)
        found.append(
            Result(item.id, status, *origin, *evidence, item.error, item.message.kept or None)
        )
    return found


def _topics(model: TopicModel, weights: Doubles, min_weight: float) -> list[list[TopicWeight]]:
    documents, topics = np.nonzero(weights >= min_weight)
    chosen = weights[documents, topics]
    order = np.argsort(-chosen, kind="stable")
    generations, labels = model.generations, model.labels
    found: list[list[TopicWeight]] = [[] for _ in range(len(weights))]
    columns = documents[order].tolist(), topics[order].tolist(), chosen[order].round(6).tolist()
    for document, topic, weight in zip(*columns, strict=True):
        found[document].append(TopicWeight(topic, generations[topic], labels[topic], weight))
    return found
