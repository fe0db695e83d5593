"""Picks the documents that illustrate each topic best."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from online_lda._input.documents import CheckedDocument
from online_lda._model.scorer import Scores

_PER_TOPIC = 5
_LEAST_WEIGHT = 0.1  # a document with less of a topic is no example of it
# A few words prove little, so short documents rank lower: by half at this many known tokens.
_HALF_MERIT_TOKENS = 20
_EXCERPT_LENGTH, _ID_LENGTH = 600, 200  # characters
_WORDS_SHOWN = 40  # of a document that came as tokens or counts


class Example(NamedTuple):
    """A document that illustrates a topic."""

    merit: float  # the weight, discounted for a short document; examples are ranked by it
    id: str
    weight: float
    text: str


class Examples:
    """Keeps each topic's best distinct documents while a corpus is scored."""

    def __init__(self, n_topics: int) -> None:
        self.by_topic: list[list[Example]] = [[] for _ in range(n_topics)]  # the best first
        self._least_merit = np.zeros(n_topics)  # (K,) the merit that a new example must exceed

    def add(self, ids: Sequence[str], documents: Sequence[CheckedDocument], scores: Scores) -> None:
        merits = scores.weights * (scores.known / (scores.known + _HALF_MERIT_TOKENS))[:, None]
        contenders = (merits > self._least_merit) & (scores.weights >= _LEAST_WEIGHT)
        for row, topic in zip(*np.nonzero(contenders), strict=True):
            best, text = self.by_topic[topic], _excerpt(documents[row])
            if all(text != example.text for example in best):
                weight = round(float(scores.weights[row, topic]), 3)
                merit = float(merits[row, topic])
                best.append(Example(merit, ids[row][:_ID_LENGTH], weight, text))
                best[:] = nlargest(_PER_TOPIC, best)
                self._least_merit[topic] = best[-1].merit if len(best) == _PER_TOPIC else 0


def _excerpt(document: CheckedDocument) -> str:
    """The start of a text, or the most frequent words of a bag of words."""
    if isinstance(document, Mapping):
        document = ", ".join(nlargest(_WORDS_SHOWN, document, document.__getitem__))
    text = " ".join(document[: 4 * _EXCERPT_LENGTH].split())
    text = text.encode(errors="replace").decode()  # a Python string may hold half of an emoji
    return text if len(text) <= _EXCERPT_LENGTH else f"{text[:_EXCERPT_LENGTH]}…"
