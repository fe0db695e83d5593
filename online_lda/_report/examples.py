"""The documents that show each topic best."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from online_lda._input.documents import CheckedDocument
from online_lda._model.scorer import Scores

_PER_TOPIC = 5
_LEAST_WEIGHT = 0.1
_EVIDENCE = 20  # known tokens, at which a document counts half: a few words prove little
_EXCERPT, _ID = 600, 200  # characters
_WORDS_SHOWN = 40


class Example(NamedTuple):
    merit: float
    id: str
    weight: float
    text: str


class Examples:
    def __init__(self, n_topics: int) -> None:
        self.by_topic: list[list[Example]] = [[] for _ in range(n_topics)]  # the best first
        self._to_beat = np.zeros(n_topics)

    def add(self, ids: Sequence[str], documents: Sequence[CheckedDocument], scores: Scores) -> None:
        merits = scores.weights * (scores.known / (scores.known + _EVIDENCE))[:, None]
        contenders = (merits > self._to_beat) & (scores.weights >= _LEAST_WEIGHT)
        for row, topic in zip(*np.nonzero(contenders), strict=True):
            best, text = self.by_topic[topic], _excerpt(documents[row])
            if all(text != example.text for example in best):
                weight = round(float(scores.weights[row, topic]), 3)
                best.append(Example(float(merits[row, topic]), ids[row][:_ID], weight, text))
                best[:] = nlargest(_PER_TOPIC, best)
                self._to_beat[topic] = best[-1].merit if len(best) == _PER_TOPIC else 0


def _excerpt(document: CheckedDocument) -> str:
    if isinstance(document, Mapping):
        document = ", ".join(nlargest(_WORDS_SHOWN, document, document.__getitem__))
    text = " ".join(document[: 4 * _EXCERPT].split())
    return text if len(text) <= _EXCERPT else f"{text[:_EXCERPT]}…"
