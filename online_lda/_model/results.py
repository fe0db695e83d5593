"""The result of scoring one record: the same for the library, `score` and the HTTP API."""

from typing import Any, Literal

from msgspec import Struct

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
