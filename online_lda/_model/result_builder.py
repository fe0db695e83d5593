"""Builds a `Result` for each record from its topic weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from online_lda._arrays import Doubles, Flags
from online_lda._input.messages import ParsedRecord
from online_lda._model.results import Result, Status, TopicWeight, WideResult
from online_lda._model.scorer import Scores


class ResultBuilder(NamedTuple):
    """Combines scores with the model's id, snapshot number, generations and labels."""

    model_id: str
    snapshot: int | None
    generations: Sequence[int]
    labels: Sequence[str]
    active: Flags
    min_weight: float  # lighter topics are left out

    def results(self, records: Sequence[ParsedRecord], scores: Scores) -> list[Result]:
        results = []
        columns = self._topics(scores.weights), scores.known.tolist(), scores.unknown.tolist()
        for item, topics, n_known, n_unknown in zip(records, *columns, strict=True):
            status: Status = "rejected" if item.error else "ok" if n_known else "no_evidence"
            result = Result(
                id=item.id,
                status=status,
                model_id=self.model_id,
                snapshot=self.snapshot,
                source=item.record.place,
                topics=topics if n_known else [],
                known_tokens=round(n_known),
                unknown_tokens=round(n_unknown),
                error=item.error,
                fields=item.message.kept or None,
            )
            results.append(result)
        return results

    def wide_results(self, records: Sequence[ParsedRecord], scores: Scores) -> list[WideResult]:
        results = self._replace(min_weight=np.inf).results(records, scores)
        all_weights = scores.weights[:, self.active].tolist()
        return [
            WideResult(**asdict(result), weights=weights if result.status == "ok" else None)
            for result, weights in zip(results, all_weights, strict=True)
        ]

    def _topics(self, weights: Doubles) -> list[list[TopicWeight]]:
        """List each document's topics that reach `min_weight`, heaviest first."""
        # The flat search is several times as fast as `np.nonzero` on a table.
        documents, topics = np.divmod(np.flatnonzero(weights >= self.min_weight), weights.shape[1])
        in_use = self.active[topics]
        documents, topics = documents[in_use], topics[in_use]
        chosen = weights[documents, topics]
        order = np.argsort(-chosen, kind="stable")
        generations, labels = self.generations, self.labels
        found: list[list[TopicWeight]] = [[] for _ in range(len(weights))]
        columns = documents[order].tolist(), topics[order].tolist(), chosen[order].round(6).tolist()
        for document, topic, weight in zip(*columns, strict=True):
            found[document].append(TopicWeight(topic, generations[topic], labels[topic], weight))
        return found
