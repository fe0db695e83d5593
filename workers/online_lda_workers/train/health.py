"""Keeps the metrics of the model's health current, within a small share of the trainer's time."""

import time
from collections.abc import Callable
from functools import partial

from online_lda import TopicModel
from online_lda._internal.training import (
    EncodedBatch,
    Faults,
    Learner,
    StreamHealth,
    diagnose_stream,
)
from online_lda_workers.train.metrics import TrainerMetrics

_SCORING_SHARE, _TOPICS_SHARE = 0.01, 0.005  # of the time
_JUDGED_FROM_DOCS = 10_000  # while the stream goes on, since every model starts badly
_LONGEST_REST_SECONDS = 10.0  # or else compiling a kernel would be followed by minutes of rest


class _Budget:
    """Runs work only when it has rested long enough to keep within a share of the time."""

    def __init__(self, share: float) -> None:
        self._share, self._rests_until = share, 0.0

    def maybe(self, work: Callable[[], None]) -> None:
        if time.monotonic() >= self._rests_until:
            start = time.thread_time()
            work()
            rest = (time.thread_time() - start) / self._share
            self._rests_until = time.monotonic() + min(rest, _LONGEST_REST_SECONDS)


class HealthMonitor:
    def __init__(
        self, learner: Learner, metrics: TrainerMetrics, warn: Callable[[Faults], None]
    ) -> None:
        self._warn, self._diagnosis = warn, _Budget(_TOPICS_SHARE)
        self._learner, self._metrics, self._health = learner, metrics, StreamHealth(learner)
        self._scoring, self._topics = _Budget(_SCORING_SHARE), _Budget(_TOPICS_SHARE)
        if learner.is_ready:
            self._look_at_topics()
            self._diagnosis.maybe(self._diagnose)

    def before_learning(self, batch: EncodedBatch) -> None:
        health = self._health
        health.observe(batch.known, batch.unknown_in_sample)
        if self._learner.updates:
            self._scoring.maybe(partial(health.score, batch.known))
            self._topics.maybe(self._look_at_topics)
        self._metrics.fitting(*health.perplexities, health.unknown_ratio)

    def saved(self, model: TopicModel) -> None:
        if not model.words:
            return
        self._metrics.moved(self._health.movement(model))
        self._look_at_topics()
        self._diagnosis.maybe(self._diagnose)

    def _diagnose(self) -> None:
        if self._learner.documents_stepped >= _JUDGED_FROM_DOCS:
            faults = diagnose_stream(self._learner)
            self._metrics.diagnosed(faults)
            self._warn(faults)

    def _look_at_topics(self) -> None:
        self._metrics.topics(self._health.of_topics())
