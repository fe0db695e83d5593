"""Tells people and Prometheus what the trainer is doing."""

import logging
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager

from online_lda._adaptation.meanings import Birth
from online_lda._births import log_births
from online_lda._diagnosis import Beginning, diagnose_stream
from online_lda._inference.counts import Counts
from online_lda._learner import Learner, Step
from online_lda._progress import DocumentCounts, Progress
from online_lda._snapshots.snapshot import Published
from online_lda._statistics import Statistics
from online_lda_workers.advice import Advice
from online_lda_workers.console import ShowProgress
from online_lda_workers.metrics.trainer import Metrics
from online_lda_workers.streams import Pass, Reject, Source
from online_lda_workers.watching import Watcher

log = logging.getLogger(__name__)

_RATE_WINDOW_SECONDS = 1.0
_BAR_WIDTH = 30


class Reporter:
    def __init__(self, learner: Learner, metrics: Metrics, show: ShowProgress) -> None:
        self._learner, self._metrics, self._show = learner, metrics, show
        self.documents = DocumentCounts()  # of this process alone
        self._advice = Advice()
        self._elbo: float | None = None
        self._rate, self._rate_from = 0.0, (time.monotonic(), 0)
        self._watcher = Watcher(learner, metrics, self._advice.on_faults)
        self._beginning, self._n_repeats = Beginning(learner), 0
        self._changed_at = learner.challenger.timing.changed_at
        metrics.sized(learner)

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._metrics.stage(name)

    def rejected(self, reject: Reject) -> None:
        self._advice.rejected(reject)

    def arriving(self, known: Counts, unknown_tokens: float) -> None:
        self._watcher.arriving(known, unknown_tokens)

    def stepped(self, statistics: Statistics, step: Step, unknown_tokens: float) -> None:
        log_births(step.births, self._learner.vocabulary.words)
        self._metrics.stepped(statistics, step, unknown_tokens)
        self._metrics.sized(self._learner)
        self._beginning.follow()
        if (changed_at := self._learner.challenger.timing.changed_at) != self._changed_at:
            self._changed_at = changed_at
            self._advice.on_change(self._learner.memory.clock - changed_at)
        self._n_repeats += statistics.n_repeats
        if statistics.n_docs:
            self._elbo = statistics.elbo_per_token

    def refined(self, cpu_seconds: float, is_taken: bool, births: list[Birth]) -> None:
        """After one batch of a refinement. With the last, the learner takes the result."""
        log_births(births, self._learner.vocabulary.words)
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

    def polled(self, source: Source, this_pass: Pass) -> None:
        lags = source.lag()
        self._metrics.kafka.polled(source.reachable, lags)
        unread = sum(lag.records for lag in lags.values()) if lags else None
        self._show(lambda: self._progress(unread, this_pass))

    def saved(self, published: Published) -> None:
        header = published.header
        with self.stage("health"):
            self._watcher.saved(published.model)
        self._metrics.saved(header)
        total = header.progress.documents.total
        log.info("saved snapshot %d, after %s records", header.snapshot, f"{total:,}")
        self._advice.on_stop_words(self._learner)

    def finished(self, dead_letters: str, unseen_fields: Iterable[str], is_archive: bool) -> None:
        """`is_archive` tells that it has read files to their end. A stream may change subject."""
        self._advice.finished(self._learner, self.documents, dead_letters, unseen_fields)
        self._advice.on_repeats(self._n_repeats)
        if self.documents.learned:
            order = self._beginning.diagnose("online-lda fit") if is_archive else {}
            faults = {**diagnose_stream(self._learner), **order}
            self._metrics.diagnosed(faults)
            self._advice.on_faults(faults)

    def _progress(self, lag: int | None, this_pass: Pass) -> str:
        now, total = time.monotonic(), self.documents.total
        then, total_then = self._rate_from
        if now - then >= _RATE_WINDOW_SECONDS:
            self._rate, self._rate_from = (total - total_then) / (now - then), (now, total)
        parts = [
            f"pass {this_pass.number}" if this_pass != Pass() else "",
            f"{total:,} records",
            f"{self._rate:,.0f}/s",
            f"{self.documents.rejected:,} rejected" if self.documents.rejected else "",
            f"{self._learner.vocabulary.n_active:,} words",
            f"ELBO {self._elbo:.3f}" if self._elbo is not None else "",
            "" if lag is None else f"{lag:,} to read" if lag else "waiting for more",
        ]
        return ", ".join(filter(None, parts))
