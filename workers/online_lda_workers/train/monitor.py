"""Reports what the trainer does: in the log, the progress line and the metrics."""

import logging
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from math import isnan

from online_lda._internal.editing import Handover
from online_lda._internal.models import Published
from online_lda._internal.records import DocumentCounts, Progress
from online_lda._internal.training import (
    Diagnostics,
    EncodedBatch,
    Learner,
    Observer,
    Refinement,
    TrainingLog,
)
from online_lda_workers.io.outcomes import Reject
from online_lda_workers.io.snapshots import OutageLog
from online_lda_workers.io.source import InputPass, Source
from online_lda_workers.runtime.console import ShowProgress
from online_lda_workers.train.advice import Advice
from online_lda_workers.train.health import HealthMonitor
from online_lda_workers.train.metrics import TrainerMetrics

log = logging.getLogger(__name__)

_RATE_WINDOW_SECONDS = 1.0
_ELBO_SECONDS = 0.25  # between measurements of the ELBO, which adds a twentieth to a step
_BAR_WIDTH = 30


class TrainerMonitor(Observer):
    """Receives the trainer's events, and turns them into log lines, progress and metrics."""

    def __init__(
        self,
        learner: Learner,
        metrics: TrainerMetrics,
        show: ShowProgress,
        has_workers: bool = False,
        serves_metrics: bool = True,
    ) -> None:
        self._learner, self._metrics, self._show = learner, metrics, show
        self._has_workers, self._serves_metrics = has_workers, serves_metrics
        self.documents = DocumentCounts()  # only those read by this process
        self._advice, self._outages = Advice(), OutageLog()
        self._elbo: float | None = None
        self._elbo_due = 0.0
        self._rate = 0.0  # records a second
        self._window_start = time.monotonic(), 0  # the time, and the record count then
        self._health = self._new_health_monitor()
        self._log = TrainingLog(learner)
        self._n_repeats = 0
        self._changed_at = learner.subject_changed_at
        metrics.set_model_size(learner)

    @property
    def wants_elbo(self) -> bool:
        """Whether the next step should measure the ELBO. That does not change what it learns."""
        return time.monotonic() >= self._elbo_due

    def stage(self, name: str) -> AbstractContextManager[object]:
        if name == "prepare":  # only a round spends time here; its metric label is "lesson"
            return self._metrics.stage("lesson") if self._has_workers else nullcontext()
        return self._metrics.stage(name)

    def on_reject(self, reject: Reject) -> None:
        self._advice.warn_of_reject(reject)

    def before_learning(self, batch: EncodedBatch) -> None:
        with self.stage("health"):
            self._health.before_learning(batch)

    def on_step(self, diagnostics: Diagnostics) -> None:
        learner = self._learner
        self._log.after_step(diagnostics)
        self._metrics.record_step(diagnostics)
        self._metrics.set_model_size(learner)
        if learner.subject_changed_at != self._changed_at:
            self._changed_at = learner.subject_changed_at
            self._advice.warn_of_subject_change(learner.documents_since_change)
        self._n_repeats += diagnostics.n_repeats
        if diagnostics.n_docs and not isnan(diagnostics.elbo):
            self._elbo = diagnostics.elbo_per_token
            self._elbo_due = time.monotonic() + _ELBO_SECONDS

    def on_refinement_batch(self, refinement: Refinement, cpu_seconds: float) -> None:
        self._log.after_refining(refinement)
        self._metrics.record_refinement(cpu_seconds, refinement.was_adopted, len(refinement.births))
        if refinement.was_adopted:
            self._metrics.set_model_size(self._learner)
            log.info("refined the topics")

    def show_refinement(self, fraction_done: float) -> None:
        self._metrics.kafka.record_heartbeat()
        n_filled = int(fraction_done * _BAR_WIDTH)
        self._show(lambda: f"refining [{'#' * n_filled:-<{_BAR_WIDTH}}] {fraction_done:.0%}")

    def on_edit_batch(self) -> None:
        self._metrics.kafka.record_heartbeat()
        self._show(lambda: "editing")

    def on_edit(self, answered: Handover) -> None:
        if answered.refusal:
            log.warning("refused an edit: %s", answered.refusal)
        elif report := answered.report:
            log.info(
                "made an edit, from %d to %d topics", report["old_n_topics"], report["n_topics"]
            )
            # A ban renumbers the words of the documents that these hold.
            self._health = self._new_health_monitor()
            self._log = TrainingLog(self._learner)
            self._metrics.set_model_size(self._learner)

    def on_broker_down(self) -> None:
        self._metrics.kafka.record_poll(reachable=False, lags={})

    def on_store(self, outage: str | None) -> None:
        """Note why the model's store cannot be reached, or that it can."""
        self._outages.note(outage)
        self._metrics.is_store_up = not outage

    def on_progress(self, progress: Progress) -> None:
        self._metrics.record_progress(progress)
        self.documents.add(progress.documents)

    def on_poll(self, source: Source, this_pass: InputPass) -> None:
        lags = source.lag()
        self._metrics.kafka.record_poll(source.reachable, lags)
        unread = sum(lag.records for lag in lags.values()) if lags else None
        self._show(lambda: self._progress_line(unread, this_pass))

    def on_empty_poll(self) -> None:
        with self.stage("health"):
            self._health.diagnose_if_due()

    def on_snapshot(self, published: Published) -> None:
        header = published.header
        with self.stage("health"):
            self._health.on_snapshot(published.model)
        self._metrics.record_snapshot(header)
        self._metrics.set_model_size(self._learner)
        total = header.progress.documents.total
        log.info("saved snapshot %d, after %s records", header.snapshot, f"{total:,}")
        self._advice.suggest_language(self._learner)

    def on_finish(self, dead_letters: str, unseen_fields: Iterable[str], is_archive: bool) -> None:
        """Log the run's summary and the model's faults.

        `is_archive` means that only files were read, each to its end. Only then is sorted input a
        fault, because a stream may change its subject.
        """
        self._advice.summarise(self._learner, self.documents, dead_letters, unseen_fields)
        self._advice.report_repeats(self._n_repeats)
        if self.documents.learned:
            faults = (
                self._log.faults_after_archive("online-lda fit")
                if is_archive
                else self._log.faults()
            )
            self._metrics.set_faults(faults)
            self._advice.warn_of_faults(faults)

    def _new_health_monitor(self) -> HealthMonitor:
        warn = self._advice.warn_of_faults
        return HealthMonitor(self._learner, self._metrics, warn, self._serves_metrics)

    def _progress_line(self, lag: int | None, this_pass: InputPass) -> str:
        now, total = time.monotonic(), self.documents.total
        then, total_then = self._window_start
        if now - then >= _RATE_WINDOW_SECONDS:
            self._rate = (total - total_then) / (now - then)
            self._window_start = now, total
        parts = [
            f"pass {this_pass.number}" if this_pass != InputPass() else "",
            f"{total:,} records",
            f"{self._rate:,.0f}/s",
            f"{self.documents.rejected:,} rejected" if self.documents.rejected else "",
            f"{self._learner.n_topics:,} topics" if self._learner.settings.learns_n_topics else "",
            f"{self._learner.n_words:,} words",
            f"ELBO {self._elbo:.3f}" if self._elbo is not None else "",
            "" if lag is None else f"{lag:,} to read" if lag else "waiting for more",
        ]
        return ", ".join(filter(None, parts))
