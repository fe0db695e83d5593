"""The trainer's loop: read, parse, learn, and periodically save a snapshot."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from online_lda import LDAError
from online_lda._internal.editing import Handover, answer
from online_lda._internal.models import Published, SnapshotWriter, StandIn
from online_lda._internal.records import MessageParser, Position, Progress
from online_lda._internal.training import (
    BackgroundJobs,
    Learner,
    Round,
    RoundParameters,
    Statistics,
    StreamBatch,
    step,
)
from online_lda_workers.errors import StoppedError, UnreachableError
from online_lda_workers.io.dead_letters import DeadLetters
from online_lda_workers.io.outcomes import Outcomes
from online_lda_workers.io.reject_guard import RejectGuard
from online_lda_workers.io.snapshots import StoreWait
from online_lda_workers.io.source import LINGER_SECONDS, InputPass, PendingRound, Poll, Source
from online_lda_workers.runtime.retries import retry
from online_lda_workers.train.edit_inbox import EditInbox
from online_lda_workers.train.monitor import TrainerMonitor
from online_lda_workers.train.parsed_documents import ParsedDocuments
from online_lda_workers.train.pending import PendingBatch
from online_lda_workers.train.refiner import Refiner

# Without --snapshot-every, the first snapshot comes soon, and the interval then doubles.
_FIRST_INTERVAL_SECONDS = 2.0
_LONGEST_INTERVAL_SECONDS = 30.0
_BURST_RECORDS = 256  # a poll with this many records means that the trainer is not idle

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class TrainerOptions:
    snapshot_every: float | None = None
    stops_on_rejects: bool = True
    refines: bool = True


class Trainer:
    """Learns from sources, and saves the model and its input positions together in snapshots."""

    def __init__(
        self,
        learner: Learner,
        sources: Sequence[Source],
        parser: MessageParser,
        writer: SnapshotWriter,
        dead_letters: DeadLetters,
        monitor: TrainerMonitor,
        options: TrainerOptions,
    ) -> None:
        self._learner, self._sources, self._parser = learner, sources, parser
        self._writer, self._dead_letters, self._monitor = writer, dead_letters, monitor
        self._pending = PendingBatch(learner.settings.text_rules)
        self._guard = RejectGuard(sources, learner.progress.positions, options.stops_on_rejects)
        # Steps may run on another thread, so wait for them before reading the learner.
        self._steps = BackgroundJobs(learner.threads)
        self._refiner = Refiner(learner, monitor)
        self._refines = options.refines
        self._snapshot_every = every = options.snapshot_every
        self._snapshot_interval = _FIRST_INTERVAL_SECONDS if every is None else every
        self._saved_at, self._saved_updates = time.monotonic(), learner.updates
        self._has_unreplayable = False  # whether unsaved documents came from a pipe
        self.unsaved = False  # whether the learner is ahead of the newest snapshot
        self.stand_in: StandIn | None = None  # for scorers to use while this model is young
        self._saving: Future[Published] | None = None  # on its way to the store
        self._store_wait = StoreWait(writer, lambda: False, monitor.on_store)
        self._should_stop: Callable[[], bool] = lambda: False
        self.inbox: EditInbox | None = None  # through which edits arrive
        self._unsaved_edit: Handover | None = None  # the answer to send once it is in a snapshot

    def run(self, passes: int, should_stop: Callable[[], bool]) -> None:
        """Learn until the sources end or `should_stop` returns true, and then save the model."""
        self._store_wait = StoreWait(self._writer, should_stop, self._monitor.on_store)
        self._should_stop = should_stop
        try:
            self._run(passes, should_stop)
        finally:
            self._steps.wait()

    def _run(self, passes: int, should_stop: Callable[[], bool]) -> None:
        for source in self._sources:
            points = self._retry_with_positions(source.starting_points, should_stop)
            self._learner.progress.positions.update(points)
            if points and source.starts_at_latest:
                self.checkpoint()
                self._finish_saving()
        for number in range(1, passes + 1):
            for source in self._sources:
                self._consume(source, InputPass(number, is_last=number == passes), should_stop)
                if not source.finished:
                    return self._save_progress()
                with self._saving_on_error():
                    self._guard.source_ended()
                if not source.replayable:
                    self._save_progress()  # save a pipe's documents before the next source can fail
            self._learn_pending()
        if self.stand_in:  # the model will learn no more, so scorers have nothing to wait for
            self.stand_in, self.unsaved = None, True
        if self.inbox:
            self.inbox.look_now()
            self._edit_if_asked()
        if self._refines:
            with self._tracking_refinement():
                self._refiner.run_to_completion(should_stop, self._checkpoint_if_due)
        return self._save_progress()

    def checkpoint(self) -> None:
        """Begin a snapshot, in the order that makes each record count once.

        The steps in progress finish, the dead letters are confirmed, the snapshot is published, and
        only then are the offsets committed to Kafka. Learning goes on during an upload.
        """
        self._steps.wait()
        if self.stand_in and self._learner.progress.documents.learned >= self.stand_in.until:
            self.stand_in = None
        with self._monitor.stage("checkpoint"):
            self._dead_letters.sink.confirm()
            self._saving = self._writer.submit(self._learner, self.stand_in)
        self.unsaved = self._has_unreplayable = False
        self._saved_updates = self._learner.updates
        self._commit_if_stored()
        self._saved_at = time.monotonic()
        if self._snapshot_every is None:
            self._snapshot_interval = min(2 * self._snapshot_interval, _LONGEST_INTERVAL_SECONDS)

    def _commit_if_stored(self) -> None:
        """Once the snapshot on its way is stored, report its positions. Raises if it has failed."""
        self._monitor.on_store(self._writer.outage)
        if self._saving and self._saving.done():
            stored, self._saving = self._saving, None
            published = stored.result()
            for source in self._sources:  # safe to lose: a restart seeks from the snapshot
                source.report_progress(published.header.progress.positions, self._learner.model_id)
            self._steps.wait()
            self._monitor.on_snapshot(published)
            edit, header = self._unsaved_edit, published.header
            if self.inbox and edit and edit.id == header.last_request:
                self.inbox.send(edit.published_in(header.snapshot))
                self._unsaved_edit = None

    def _finish_saving(self) -> None:
        if self._saving:
            self._store_wait.until_stored(self._saving)
            self._commit_if_stored()

    def _consume(
        self, source: Source, this_pass: InputPass, should_stop: Callable[[], bool]
    ) -> None:
        """Learn one pass over a source, until it ends or a stop is requested."""
        self._steps.wait()
        self._learner.pass_number = this_pass.number
        with self._saving_on_error():
            self._retry_with_positions(partial(source.begin, this_pass=this_pass), should_stop)
        stopping = is_idle = False
        while not (source.finished or stopping):
            stopping = should_stop()
            if stopping and source.replayable:
                break  # a pipe gets one more poll, for the lines that it has read ahead
            with self._saving_on_error(), self._monitor.stage("read"):
                poll = self._poll_and_refine(source) if is_idle and self._refines else source.poll()
            # `caught_up` can be a second out of date, so a large poll also means busy.
            is_idle = source.caught_up and len(poll.records) < _BURST_RECORDS
            with self._steps.in_groups():
                self._add_poll(poll)
            if poll.round:
                self._learn_round(poll.round, partial(self._monitor.on_poll, source, this_pass))
            waited = time.monotonic() - self._pending.since
            # With no documents pending, this only advances the counts and positions.
            if not self._pending.n_docs or (source.caught_up and waited >= LINGER_SECONDS):
                self._learn_pending()
            self._checkpoint_if_due(source.caught_up)
            self._monitor.on_poll(source, this_pass)
            if (source.caught_up or not source.reachable) and not (poll.records or poll.round):
                self._steps.wait()
                self._monitor.on_empty_poll()

    def _poll_and_refine(self, source: Source) -> Poll:
        with self._tracking_refinement(), self._refiner.in_background():
            return source.poll()

    @contextmanager
    def _tracking_refinement(self) -> Iterator[None]:
        """Mark the learner as unsaved if it adopts a refinement during the block."""
        self._steps.wait()
        refined_at = self._learner.refined_at
        try:
            yield
        finally:
            self.unsaved |= self._learner.refined_at != refined_at

    def _retry_with_positions(
        self, call: Callable[[Mapping[str, Position]], _Result], should_stop: Callable[[], bool]
    ) -> _Result:
        """Call a source's method with the learner's positions, retrying while Kafka is down."""
        attempt = partial(call, self._learner.progress.positions)
        return retry(attempt, UnreachableError, should_stop, self._monitor.on_broker_down)

    def _add_poll(self, poll: Poll) -> None:
        """Parse a poll's records into the pending minibatch, and learn it each time it is full."""
        pending = self._pending
        size = self._learner.settings.batch_size
        # Gaps come first, so that no snapshot is past a gap that it has not counted.
        pending.progress.advance(Progress(gaps=len(poll.gaps), skipped_offsets=sum(poll.gaps)))
        taken = 0
        learned_to: dict[str, Position] = {}
        while records := poll.records[taken : taken + pending.room(size)]:
            taken += len(records)
            with self._saving_on_error(), self._monitor.stage("analyse"):
                parsed = ParsedDocuments.of(records, self._parser, self._dead_letters.with_payload)
                self._handle_rejects(parsed.outcomes)
                pending.add(parsed, poll.position_after)
            if pending.n_docs >= size:
                learned_to |= pending.progress.positions
                self._learn_pending()
                self._checkpoint_if_due()
        # A position that the learner already has would cause a second snapshot of the same model.
        reached = {name: at for name, at in poll.reached.items() if at != learned_to.get(name)}
        pending.progress.advance(Progress(positions=reached))

    def _handle_rejects(self, outcomes: Outcomes) -> None:
        """Send the dead letters, and raise `MisreadingError` if nearly every record is rejected."""
        for reject in outcomes.rejects:
            reject.letter.send(self._dead_letters.sink)
            self._monitor.on_reject(reject)
        self._guard.check(outcomes)

    def _learn_round(self, pending: PendingRound, on_wait: Callable[[], None]) -> None:
        """Learn a round that the workers have read.

        If the step fails, nothing is saved, because the vocabulary is then ahead of the topics.
        """
        self._learn_pending()  # what is left of the files that were read before the Kafka topics
        self._steps.wait()
        with self._saving_on_error():
            for outcomes in pending.outcomes:
                self._handle_rejects(outcomes)
        progress = Progress()  # known only when the workers have answered

        def e_step(parameters: RoundParameters | None) -> Statistics | None:
            statistics, consumed = pending.e_step(parameters, on_wait)
            progress.advance(consumed)
            return statistics

        if not pending.summary:
            e_step(None)  # there is nothing to learn, but the records still count
        self._step(Round(pending.summary, e_step) if pending.summary else None, progress)
        self.unsaved = True

    def _learn_pending(self) -> None:
        """Move the pending documents, counts and positions into the learner, all together."""
        self._has_unreplayable |= not self._pending.replayable and self._pending.n_docs > 0
        batch, progress = self._pending.take()
        if progress.documents.total or progress.positions or progress.gaps:
            self._steps.start(partial(self._step, StreamBatch(batch) if batch else None, progress))
            self.unsaved = True

    def _step(self, batch: StreamBatch | Round | None, progress: Progress) -> None:
        learner, monitor = self._learner, self._monitor
        if batch:
            with_elbo = monitor.wants_elbo
            monitor.on_step(
                step(learner, batch, time.time(), with_elbo=with_elbo, observer=monitor)
            )
        learner.progress.advance(progress)
        monitor.on_progress(progress)

    def _checkpoint_if_due(self, caught_up: bool = False) -> None:
        self._writer.require_lock()
        self._commit_if_stored()
        self._edit_if_asked()
        is_due = time.monotonic() - self._saved_at >= self._snapshot_interval
        if (is_due or self._unsaved_edit) and not self._saving and self._should_save(caught_up):
            self.checkpoint()

    def _edit_if_asked(self) -> None:
        """Make an edit that has arrived. A stop leaves it in the store, for the next writer."""
        if not (self.inbox and (taken := self.inbox.take())):
            return

        def on_batch() -> None:
            self._monitor.on_edit_batch()
            if self._should_stop():
                raise StoppedError("stopped while editing.")

        with suppress(StoppedError):
            self._save_progress()  # so that the edit is all that a rollback by one snapshot undoes
            answered = answer(self._learner, taken, time.time(), on_batch)
            self._monitor.on_edit(answered)
            if answered.refusal:
                self.inbox.send(answered)
            else:
                self._unsaved_edit, self.unsaved = answered, True

    def _should_save(self, caught_up: bool = False) -> bool:
        self._steps.wait()
        if self._guard.suspects_misreading and not self._has_unreplayable:
            # Saving would make a corrected run skip the rejects. But on a live stream the suspicion
            # can last, so save anyway once the trainer has caught up and has learned something.
            has_learned = self._learner.updates > self._saved_updates
            return caught_up and (has_learned or bool(self._unsaved_edit))
        return self.unsaved and self._learner.updates > 0

    def _save_progress(self) -> None:
        # A partial minibatch is left for the restart, so that the minibatches are the same as in an
        # uninterrupted run. A pipe's records cannot be read again, so they are learned here.
        if not self._pending.replayable:
            self._learn_pending()
        self._finish_saving()
        if self._should_save():
            self.checkpoint()
            self._finish_saving()

    @contextmanager
    def _saving_on_error(self) -> Iterator[None]:
        """Save what has been learned if a source or sink fails during the block, and re-raise."""
        try:
            yield
        except LDAError:
            self._save_progress()
            raise
