"""`trends`: the topics' shares by the dates of documents."""

from typing import Any

from online_lda._corpus.matrix import Documents
from online_lda._model.topic_model import TopicModel, require_model
from online_lda._report.corpus import corpus_trends


def trends(
    model: TopicModel, docs: Documents, *, by: str | None = None, time_format: str | None = None
) -> list[dict[str, Any]]:
    """Each topic's share in each period: the rows of `online-lda trends --csv`, as dicts."""
    require_model(model)
    return corpus_trends(model, docs, by, time_format).rows(model.generations, model.labels)
