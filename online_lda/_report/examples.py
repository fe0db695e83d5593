"""Picks the documents that illustrate each topic best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Ints, top_columns
from online_lda._input.documents import CheckedDocument
from online_lda._input.messages import ParsedRecord
from online_lda._model.scorer import Scores, example_merits

_PER_TOPIC = 5
_WEIGHTS_KEPT = 128  # of an example. All of them would take RAM in proportion to K squared.
# A document is no example of a topic unless it has this weight or, being long, this many tokens.
_LEAST_WEIGHT, _LEAST_TOKENS = 0.1, 50
# Short texts with the same opening would be quoted alike. Long ones may only share a heading.
_OPENING_LENGTH, _SHORT_LENGTH = 400, 4000  # characters


class Example(NamedTuple):
    """A document that illustrates a topic."""

    merit: float  # the topic's weight, discounted for a short document
    item: ParsedRecord
    weight: float  # the topic's
    topics: Ints  # the document's heaviest
    weights: Doubles  # of those
    identity: CheckedDocument  # equal for documents that repeat each other


class Examples:
    """Keeps each topic's best distinct documents while a corpus is scored."""

    def __init__(self, n_topics: int) -> None:
        self._by_topic: list[list[Example]] = [[] for _ in range(n_topics)]  # highest merit first
        self._least_merit = np.zeros(n_topics)  # (K,) the merit that a new example must exceed

    def add(self, batch: Sequence[ParsedRecord], scores: Scores) -> None:
        weights, known, merits = scores.weights, scores.known[:, None], example_merits(scores)
        has_enough = (weights >= _LEAST_WEIGHT) | (weights * known >= _LEAST_TOKENS)
        for row, topic in zip(*np.nonzero(has_enough & (merits > self._least_merit)), strict=True):
            best, identity = self._by_topic[topic], _identity(batch[row].document)
            if all(identity != example.identity for example in best):
                heaviest = top_columns(weights[row], _WEIGHTS_KEPT)
                kept = weights[row, topic], heaviest, weights[row, heaviest]
                best.append(Example(merits[row, topic], batch[row], *kept, identity))
                best[:] = sorted(best, key=lambda example: -example.merit)[:_PER_TOPIC]
                self._least_merit[topic] = best[-1].merit if len(best) == _PER_TOPIC else 0

    def of(self, topic: int) -> list[Example]:
        """A topic's examples in the order of its weight, which is the figure that a reader sees."""
        return sorted(self._by_topic[topic], key=lambda example: -example.weight)


def _identity(document: CheckedDocument) -> CheckedDocument:
    if isinstance(document, str) and len(document) <= _SHORT_LENGTH:
        return " ".join(document.split())[:_OPENING_LENGTH]
    return document
