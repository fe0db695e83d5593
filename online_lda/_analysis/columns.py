"""The columns that the rows of a comparison and of trends have in common."""

from typing import Any, Protocol

from online_lda._arrays import Doubles
from online_lda._model.topic_model import TopicModel


class Shares(Protocol):
    """The topics' shares of a group or a period, and the ends of their intervals. Each is (K,)."""

    @property
    def shares(self) -> Doubles: ...
    @property
    def low(self) -> Doubles: ...
    @property
    def high(self) -> Doubles: ...


def topic_columns(model: TopicModel) -> dict[int, dict[str, Any]]:
    """By id, the columns that name each topic in use."""
    generations, labels = model.generations, model.labels
    return {
        k: {"topic": k, "generation": generations[k], "label": labels[k]}
        for k in model.active.nonzero()[0].tolist()
    }


def share_columns(of: Shares, k: int) -> dict[str, float]:
    return {"share": float(of.shares[k]), "low": float(of.low[k]), "high": float(of.high[k])}
