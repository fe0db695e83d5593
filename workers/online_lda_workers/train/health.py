"""Updates the metrics of the model's health, within a small share of the trainer's time."""

import time
from collections.abc import Callable
from functools import partial

from online_lda import TopicModel
from online_lda._internal.training import (
    EncodedBatch,
    Faults,
    Learner,
    StreamHealth,
)
from online_lda_workers.train.metrics import TrainerMetrics

# Fractions of the trainer's time. Larger ones give fresher metrics and slower training.
_SCORING_SHARE = 0.01
_TOPICS_SHARE = 0.005  # for measuring the topics, and as much again for diagnosing faults
_DIAGNOSE_FROM_DOCS = 10_000  # every model starts badly, so earlier faults would be false alarms
_LONGEST_PAUSE_SECONDS = 10.0  # otherwise compiling a kernel would cause a pause of minutes


class _Budget:
    """Keeps a recurring job within a share of the time, by pausing in proportion to its cost."""

    def __init__(self, share: float) -> None:
        self._share, self._paused_until = share, 0.0

    def run_if_due(self, work: Callable[[], None]) -> None:
        if time.monotonic() >= self._paused_until:
            start = time.thread_time()
            work()
            pause = (time.thread_time() - start) / self._share
            self._paused_until = time.monotonic() + min(pause, _LONGEST_PAUSE_SECONDS)


class HealthMonitor:
    """Measures perplexity, coherence and faults during training. It never changes the model.

    Unless the metrics are served, it looks only for faults, which are logged too.
    """

    def __init__(
        self,
        learner: Learner,
        metrics: TrainerMetrics,
        warn: Callable[[Faults], None],
        is_served: bool = True,
    ) -> None:
        self._learner, self._metrics, self._warn = learner, metrics, warn
        self._is_served = is_served
        self._health = StreamHealth(learner)
        self._scoring_budget = _Budget(_SCORING_SHARE)
        self._topics_budget = _Budget(_TOPICS_SHARE)
        self._diagnosis_budget = _Budget(_TOPICS_SHARE)
        self._needs_diagnosis = learner.is_ready  # whether one is owed, since a snapshot
        if learner.is_ready and is_served:
            self._measure_topics()
        self.diagnose_if_due()

    def before_learning(self, batch: EncodedBatch) -> None:
        """Measure the model on a minibatch that is still held-out data."""
        if not self._is_served:
            return
        health = self._health
        health.observe(batch.known, batch.unknown_in_sample)
        if self._learner.updates:
            self._scoring_budget.run_if_due(partial(health.score, batch.known))
            self._topics_budget.run_if_due(self._measure_topics)
        self._metrics.set_fit(*health.perplexities, health.unknown_ratio)

    def on_snapshot(self, model: TopicModel) -> None:
        if not model.words:
            return
        if self._is_served:
            self._metrics.set_movement(self._health.movement(model))
            self._measure_topics()
        self._needs_diagnosis = True
        self.diagnose_if_due()

    def diagnose_if_due(self) -> None:
        """Look for faults. An empty poll calls this too, since no later snapshot may come."""
        if self._needs_diagnosis and self._learner.documents_stepped >= _DIAGNOSE_FROM_DOCS:
            self._diagnosis_budget.run_if_due(self._diagnose)

    def _diagnose(self) -> None:
        self._needs_diagnosis = False
        faults = self._health.faults()
        self._metrics.set_faults(faults)
        self._warn(faults)

    def _measure_topics(self) -> None:
        self._metrics.set_topic_health(self._health.topic_health())
