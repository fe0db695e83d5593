"""Tells people and Prometheus what the trainer is doing."""

import logging
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager

from online_lda._births import log_births
from online_lda._inference.counts import Counts
from online_lda._learner import Learner, Step
from online_lda._progress import DocumentCounts, Progress
from online_lda._snapshots.snapshot import Published
from online_lda._statistics import Statistics
from online_lda._text.stop_words import missing_language
from online_lda_workers.console import ShowProgress
from online_lda_workers.metrics.trainer import Metrics
from online_lda_workers.streams import Pass, Reject, Source
from online_lda_workers.watching import Watcher

log = logging.getLogger(__name__)

_REJECTS_LOGGED = 3  # then the 10th, the 100th and so on
_RATE_WINDOW_SECONDS = 1.0
_FREQUENT_WORDS = 100
_FEW_DOCUMENTS_PER_TOPIC = 5


class Reporter:
    def __init__(self, learner: Learner, metrics: Metrics, show: ShowProgress) -> None:
        self._learner, self._metrics, self._show = learner, metrics, show
        self.documents = DocumentCounts()  # of this process alone
        self._n_rejects = 0
        self._elbo: float | None = None
        self._started = time.monotonic()
        self._rate, self._rate_from = 0.0, (self._started, 0)
        self._hinted: set[str | None] = {None}
        self._watcher = Watcher(learner, metrics)
        metrics.sized(learner)

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._metrics.stage(name)

    def rejected(self, reject: Reject) -> None:
        self._n_rejects += 1
        if self._n_rejects <= _REJECTS_LOGGED or str(self._n_rejects).rstrip("0") == "1":
            log.warning("rejected %s: %s (%d so far)", reject.place, reject.reason, self._n_rejects)

    def arriving(self, known: Counts, unknown_tokens: float) -> None:
        self._watcher.arriving(known, unknown_tokens)

    def stepped(self, statistics: Statistics, step: Step, unknown_tokens: float) -> None:
        log_births(step.births, self._learner.vocabulary.words)
        self._metrics.stepped(statistics, step, unknown_tokens)
        self._metrics.sized(self._learner)
        if statistics.n_docs:
            self._elbo = statistics.elbo_per_token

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
        frequent = set(self._learner.vocabulary.most_frequent(_FREQUENT_WORDS))
        language = missing_language(frequent.difference(header.settings.stop_words))
        if language not in self._hinted:
            self._hinted.add(language)
            log.warning(
                "the topics are full of stop words of language %r. Run again with --stop-words %s",
                language,
                "en" if language == "en" else f"en,{language}",
            )

    def finished(self, dead_letters: str, unseen_fields: Iterable[str]) -> None:
        documents, learner = self.documents, self._learner
        log.info(
            f"{documents.total:,} records in {time.monotonic() - self._started:.1f} s: "
            f"{documents.learned:,} learned, {documents.empty:,} empty, "
            f"{documents.rejected:,} rejected"
        )
        if documents.rejected:
            log.warning("the rejected records are in %s, each with its reason", dead_letters)
        for name in unseen_fields if documents.learned else ():
            log.warning('no record had the field "%s"', name)
        learned, n_topics = learner.progress.documents.learned, learner.settings.n_topics
        if learned == 0:
            log.warning("no document had a word to learn from, so there is no model yet")
        elif documents.total == 0:
            log.info("nothing new was read. A higher --passes reads the input again")
        elif learned < _FEW_DOCUMENTS_PER_TOPIC * n_topics:
            log.warning("%d documents are too few for %d good topics", learned, n_topics)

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
