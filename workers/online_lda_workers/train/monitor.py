"""Tells people and Prometheus what the trainer is doing."""

import logging
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from online_lda._internal.models import Published
from online_lda._internal.records import DocumentCounts, Progress
from online_lda._internal.training import (
    Birth,
    Diagnostics,
    EncodedBatch,
    Learner,
    Observer,
    SortedInputCheck,
    diagnose_stream,
    log_births,
)
from online_lda_workers.io.outcomes import Reject
from online_lda_workers.io.source import InputPass, Source
from online_lda_workers.runtime.console import ShowProgress
from online_lda_workers.train.advice import Advice
from online_lda_workers.train.health import HealthMonitor
from online_lda_workers.train.metrics import TrainerMetrics

log = logging.getLogger(__name__)

_RATE_WINDOW_SECONDS = 1.0
_BAR_WIDTH = 30


class TrainerMonitor(Observer):
    def __init__(
        self,
        learner: Learner,
        metrics: TrainerMetrics,
        show: ShowProgress,
        has_workers: bool = False,
    ) -> None:
        self._learner, self._metrics, self._show = learner, metrics, show
        self._has_workers = has_workers
        self.documents = DocumentCounts()  # of this process alone
        self._advice = Advice()
        self._elbo: float | None = None
        self._rate, self._rate_from = 0.0, (time.monotonic(), 0)
        self._health = HealthMonitor(learner, metrics, self._advice.on_faults)
        self._order_check, self._n_repeats = SortedInputCheck(learner), 0
        self._changed_at = learner.subject_changed_at
        metrics.sized(learner)

    def stage(self, name: str) -> AbstractContextManager[object]:
        if name == "prepare":  # it takes time only in a round, and its metric's label is "lesson"
            return self._metrics.stage("lesson") if self._has_workers else nullcontext()
        return self._metrics.stage(name)

    def rejected(self, reject: Reject) -> None:
        self._advice.rejected(reject)

    def before_learning(self, batch: EncodedBatch) -> None:
        with self.stage("health"):
            self._health.before_learning(batch)

    def stepped(self, done: Diagnostics) -> None:
        learner = self._learner
        log_births(done.births, learner)
        self._metrics.stepped(done)
        self._metrics.sized(learner)
        self._order_check.update()
        if learner.subject_changed_at != self._changed_at:
            self._changed_at = learner.subject_changed_at
            self._advice.on_change(learner.documents_since_change)
        self._n_repeats += done.n_repeats
        if done.n_docs:
            self._elbo = done.elbo_per_token

    def refined(self, cpu_seconds: float, is_taken: bool, births: list[Birth]) -> None:
        """After one batch of a refinement. With the last, the learner takes the result."""
        log_births(births, self._learner)
        self._metrics.refined(cpu_seconds, is_taken, len(births))
        if is_taken:
            log.info("refined the topics")

    def refining(self, fraction_done: float) -> None:
        self._metrics.kafka.alive()
        n_filled = int(fraction_done * _BAR_WIDTH)
        self._show(lambda: f"refining [{'#' * n_filled:-<{_BAR_WIDTH}}] {fraction_done:.0%}")

    def waiting_for_broker(self) -> None:
        self._metrics.kafka.polled(False, {})

    def consumed(self, progress: Progress) -> None:
        self._metrics.consumed(progress)
        self.documents.add(progress.documents)

    def polled(self, source: Source, this_pass: InputPass) -> None:
        lags = source.lag()
        self._metrics.kafka.polled(source.reachable, lags)
        unread = sum(lag.records for lag in lags.values()) if lags else None
        self._show(lambda: self._progress(unread, this_pass))

    def saved(self, published: Published) -> None:
        header = published.header
        with self.stage("health"):
            self._health.saved(published.model)
        self._metrics.saved(header)
        total = header.progress.documents.total
        log.info("saved snapshot %d, after %s records", header.snapshot, f"{total:,}")
        self._advice.on_stop_words(self._learner)

    def finished(self, dead_letters: str, unseen_fields: Iterable[str], is_archive: bool) -> None:
        """`is_archive` tells that it has read files to their end. A stream may change subject."""
        self._advice.finished(self._learner, self.documents, dead_letters, unseen_fields)
        self._advice.on_repeats(self._n_repeats)
        if self.documents.learned:
            order = self._order_check.diagnose("online-lda fit") if is_archive else {}
            faults = {**diagnose_stream(self._learner), **order}
            self._metrics.diagnosed(faults)
            self._advice.on_faults(faults)

    def _progress(self, lag: int | None, this_pass: InputPass) -> str:
        now, total = time.monotonic(), self.documents.total
        then, total_then = self._rate_from
        if now - then >= _RATE_WINDOW_SECONDS:
            self._rate, self._rate_from = (total - total_then) / (now - then), (now, total)
        parts = [
            f"pass {this_pass.number}" if this_pass != InputPass() else "",
            f"{total:,} records",
            f"{self._rate:,.0f}/s",
            f"{self.documents.rejected:,} rejected" if self.documents.rejected else "",
            f"{self._learner.n_words:,} words",
            f"ELBO {self._elbo:.3f}" if self._elbo is not None else "",
            "" if lag is None else f"{lag:,} to read" if lag else "waiting for more",
        ]
        return ", ".join(filter(None, parts))
