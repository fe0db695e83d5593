"""The one trainer loop: read, analyse, learn, and now and then checkpoint."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from online_lda._batches import Batch
from online_lda._documents import Checked, check_document
from online_lda._errors import InputError, LDAError
from online_lda._inference.threads import Overlap
from online_lda._input.messages import Decoder
from online_lda._learner import Learner
from online_lda._progress import Progress
from online_lda._snapshots.store import Store
from online_lda_workers.batching import Pending
from online_lda_workers.dead_letters import dead_letter
from online_lda_workers.reporting import Reporter
from online_lda_workers.streams import Pass, Poll, Record, Sink, Source

_LINGER_SECONDS = 1.0  # how long a short batch waits for company on a stream that has gone quiet
# Without --snapshot-every, a first snapshot comes soon and the wait doubles.
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 2.0, 30.0
_TELLING_REJECTS = 100


class Trainer:
    def __init__(
        self,
        learner: Learner,
        sources: Sequence[Source],
        decoder: Decoder,
        store: Store,
        dead_letters: Sink,
        reporter: Reporter,
        snapshot_every: float | None,
    ) -> None:
        self._learner, self._sources, self._decoder = learner, sources, decoder
        self._store, self._dead_letters, self._reporter = store, dead_letters, reporter
        self._pending = Pending(learner.settings.stop_words)
        self._steps = Overlap(learner.threads)  # wait for it before relying on the learner
        self._snapshot_every = snapshot_every
        self._wait = _FIRST_WAIT_SECONDS if snapshot_every is None else snapshot_every
        self._saved_at = time.monotonic()
        self.unsaved = False  # whether the learner is ahead of the newest snapshot

    @property
    def misreading(self) -> bool:
        """Whether all that was read was rejected. Saving would make a corrected run skip it."""
        documents = self._reporter.documents
        enough = _TELLING_REJECTS if self._learner.updates else 1
        return documents.learned == 0 and documents.rejected >= enough

    def run(self, passes: int, should_stop: Callable[[], bool]) -> None:
        """Returns, with the model saved, when the sources have ended or `should_stop` says so."""
        try:
            self._run(passes, should_stop)
        finally:
            self._steps.wait()

    def _run(self, passes: int, should_stop: Callable[[], bool]) -> None:
        for source in self._sources:
            points = source.starting_points(self._learner.progress.positions)
            self._learner.progress.positions.update(points)
            if points and source.starts_now:
                self.checkpoint()
        for number in range(1, passes + 1):
            for source in self._sources:
                self._consume(source, Pass(number, is_last=number == passes), should_stop)
                if not source.finished:
                    return self._finish()
            self._learn()
        return self._finish()

    def checkpoint(self) -> None:
        self._steps.wait()
        with self._reporter.stage("checkpoint"):
            self._dead_letters.confirm()
            published = self._store.publish(self._learner)
            for source in self._sources:  # safe to lose: a restart seeks from the snapshot
                source.report_progress(published.header.progress.positions)
        self._reporter.saved(published)
        self.unsaved, self._saved_at = False, time.monotonic()
        if self._snapshot_every is None:
            self._wait = min(2 * self._wait, _LONGEST_WAIT_SECONDS)

    def _consume(self, source: Source, this_pass: Pass, should_stop: Callable[[], bool]) -> None:
        self._steps.wait()
        with self._saving_on_error():
            source.begin(self._learner.progress.positions, this_pass)
        stopping = False
        while not (source.finished or stopping):
            stopping = should_stop()
            if stopping and source.replayable:
                break  # a pipe gets one more poll, for the lines that it has read ahead
            with self._saving_on_error(), self._reporter.stage("read"):
                poll = source.poll()
            self._take(poll)
            waited = time.monotonic() - self._pending.since
            if not self._pending.n_docs or (source.caught_up and waited >= _LINGER_SECONDS):
                self._learn()
            self._checkpoint_if_due()
            self._reporter.polled(source, this_pass)

    def _take(self, poll: Poll) -> None:
        pending, size, taken = self._pending, self._learner.settings.batch_size, 0
        while records := poll.records[taken : taken + size - pending.n_docs]:
            taken += len(records)
            with self._saving_on_error(), self._reporter.stage("analyse"):
                pending.add(records, list(self._documents(records)))
            if pending.n_docs == size:
                self._learn()
                self._checkpoint_if_due()
        pending.progress.positions.update(poll.reached)

    def _documents(self, records: Sequence[Record]) -> Iterator[Checked]:
        for record in records:
            try:
                yield check_document(self._decoder.decode(record.value).document)
            except InputError as error:
                self._dead_letters.send(dead_letter(record, str(error)))
                self._reporter.rejected(record, str(error))

    def _learn(self) -> None:
        """Move all that is pending into the learner: documents, counts and positions together."""
        batch, progress = self._pending.take()
        if progress.documents.total or progress.positions:
            self._steps.start(partial(self._step, batch, progress))
            self.unsaved = True

    def _step(self, batch: Batch | None, progress: Progress) -> None:
        learner, stage = self._learner, self._reporter.stage
        if batch:
            with stage("vocabulary"):
                known = learner.encode(batch)
            n_unknown = max(batch.counts.n_tokens - known.n_tokens, 0)
            with stage("health"):
                self._reporter.arriving(known, n_unknown)
            with stage("e_step"):
                statistics = learner.e_step(known)
            with stage("global_step"):
                step = learner.global_step(statistics, time.time())
            self._reporter.stepped(statistics, step, n_unknown)
        learner.progress.advance(progress)
        self._reporter.consumed(progress.documents)

    def _checkpoint_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= self._wait and self._worth_saving():
            self.checkpoint()

    def _worth_saving(self) -> bool:
        self._steps.wait()
        return self.unsaved and self._learner.updates > 0 and not self.misreading

    def _finish(self) -> None:
        # A partial batch is left for the restart, which then cuts the same batches as we would.
        if not self._pending.replayable:
            self._learn()
        if self._worth_saving():
            self.checkpoint()

    @contextmanager
    def _saving_on_error(self) -> Iterator[None]:
        """A source or sink that fails takes nothing with it that was learned."""
        try:
            yield
        except LDAError:
            self._finish()
            raise
