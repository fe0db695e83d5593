"""Kafka topics as a source of rounds, which workers read ahead of the trainer."""

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count

from online_lda._internal.records import Position, Progress
from online_lda._internal.training import RoundParameters, Statistics
from online_lda_workers.errors import ServiceError, UnreachableError
from online_lda_workers.io.kafka.spans import Span, SpanSource, split_spans
from online_lda_workers.io.source import (
    LINGER_SECONDS,
    POLL_SECONDS,
    InputPass,
    Lag,
    PendingRound,
    Poll,
    Source,
)
from online_lda_workers.train.cluster import tasks
from online_lda_workers.train.cluster.connection import Connection
from online_lda_workers.train.cluster.dispatch import Dispatch
from online_lda_workers.train.cluster.metrics import ClusterMetrics
from online_lda_workers.train.cluster.supervision import Supervisor

log = logging.getLogger(__name__)

_ROUNDS_AHEAD = 2  # so that a worker has one to read while the trainer takes its step
_SMALLEST_PARCEL, _LARGEST_PARCEL = 256, 16_384  # documents
_LONGEST_STRIDE = 16.0  # offsets to a document, which bounds a round where a sparse log turns dense
_LAST_ROUND_SECONDS = 15.0  # that a round under way is given after a signal


@dataclass(slots=True)
class _Plan:
    number: int
    spans: list[Span]
    after: Poll
    dispatch: Dispatch | None = None

    @property
    def n_offsets(self) -> int:
        return sum(span.stop - span.start for span in self.spans)


class _Plans(deque[_Plan]):
    def workers(self) -> set[str]:
        return {worker for plan in self if plan.dispatch for worker in plan.dispatch.workers}

    def slow_workers(self) -> set[str]:
        return self[0].dispatch.slow_workers() if self and self[0].dispatch else set()

    def forget(self) -> None:
        for plan in self:
            plan.dispatch = None  # Dask drops tasks whose futures are gone


class Rounds(Source):
    """A round's spans are fixed once it is planned, however often it is dispatched."""

    def __init__(
        self,
        source: SpanSource,
        connection: Connection,
        spec: tasks.ReadSpec,
        size: Callable[[], int],
        metrics: ClusterMetrics,
        should_stop: Callable[[], bool],
    ) -> None:
        self._source, self._connection, self._spec, self._size = source, connection, spec, size
        self._metrics, self._should_stop = metrics, should_stop
        self._plans, self._numbers = _Plans(), count()
        self._supervisor = Supervisor(connection, metrics, self._plans)
        self._must_rewind = False
        self._planned_at, self._stride = 0.0, 1.0
        self.starts_at_latest = source.starts_at_latest

    @property
    def reachable(self) -> bool:
        return self._source.reachable

    def starting_points(self, positions: Mapping[str, Position]) -> Mapping[str, Position]:
        return self._source.starting_points(positions)

    def begin(self, positions: Mapping[str, Position], this_pass: InputPass) -> None:
        """`positions` are the learner's own, and so stay current."""
        self._begin = partial(self._source.begin, positions, this_pass)
        self._begin()
        self.finished = False

    def poll(self) -> Poll:
        if not self._must_rewind:
            self._keep_up(n_rounds=_ROUNDS_AHEAD)
        if self._must_rewind:
            return self._rewind()
        self.caught_up = self._source.caught_up and len(self._plans) <= 1
        if not self._plans:
            after = self._source.claim(0)[1]
            self.finished = self._source.finished
            time.sleep(0 if self.finished else POLL_SECONDS)
            return after
        found = self._supervisor.attempt(lambda: self._dispatched(self._plans[0]).summaries())
        if found is None:
            return Poll([])
        summary, outcomes, self._must_rewind = tasks.join_summaries(*found)
        return Poll(
            [], round=None if self._must_rewind else PendingRound(summary, outcomes, self._e_step)
        )

    def lag(self) -> Mapping[tuple[str, int], Lag]:
        return self._source.lag_before(span for plan in self._plans for span in plan.spans)

    def report_progress(self, positions: Mapping[str, Position]) -> None:
        self._source.report_progress(positions)

    def _e_step(
        self, parameters: RoundParameters | None, waiting: Callable[[], None]
    ) -> tuple[Statistics | None, Progress]:
        plan, give_up_at, found = self._plans[0], float("inf"), None
        while found is None:
            if self._should_stop():
                give_up_at = min(give_up_at, time.monotonic() + _LAST_ROUND_SECONDS)
            if time.monotonic() > give_up_at:
                raise ServiceError(
                    "the workers did not finish the round, so nothing more was saved. A restart "
                    "reads again what came after the last snapshot."
                )
            self._keep_up(n_rounds=1 + _ROUNDS_AHEAD)
            found = self._supervisor.attempt(lambda: self._dispatched(plan).results(parameters))
            waiting()
        self._plans.popleft()
        statistics, totals = tasks.join_results(*found)
        seconds = totals.read_seconds, totals.e_step_seconds
        self._metrics.learned(
            totals.documents.total, *seconds, parameters.n_bytes if parameters else 0
        )
        return statistics, self._progress(plan, totals)

    def _progress(self, plan: _Plan, totals: tasks.ShardTotals) -> Progress:
        """Raises `ServiceError` if records were lost, unless it may skip them."""
        for what, _ in totals.losses:
            self._source.pass_gap(what)
        self._source.note_fetched(totals.timestamps)
        for name in totals.seen_fields:
            self._spec.parser.unseen.pop(name, None)
        self._stride = min(plan.n_offsets / max(totals.documents.learned, 1), _LONGEST_STRIDE)
        gaps = [*plan.after.gaps, *(size for _, size in totals.losses if size is not None)]
        return Progress(totals.documents, {**plan.after.reached}, len(gaps), sum(gaps))

    def _rewind(self) -> Poll:
        """Records are missing. From where the model stands, the source can tell how many."""
        self._supervisor.give_up()
        self._plans.clear()
        time.sleep(POLL_SECONDS)
        with suppress(UnreachableError):
            if self._source.look_again():
                self._begin()
                self._must_rewind = False
        return Poll([])

    def _keep_up(self, n_rounds: int) -> None:
        self._supervisor.refresh_workers()
        try:
            self._source.refresh()
        except ServiceError:
            if not self._plans:
                raise
            self._must_rewind = True  # which raises it again, when the model can be saved
        while self._supervisor.threads and len(self._plans) < n_rounds and (plan := self._plan()):
            self._plans.append(plan)
        for plan in self._plans if self._supervisor.threads else ():
            self._dispatched(plan)

    def _plan(self) -> _Plan | None:
        """A short round waits for the others to be learned, and on a live stream for a second."""
        n_docs = min(self._size(), _LARGEST_PARCEL * len(self._supervisor.threads))
        n_offsets, n_waiting = int(n_docs * self._stride), self._source.n_unclaimed()
        is_due = not self._plans and time.monotonic() >= self._planned_at + LINGER_SECONDS
        if not (n_waiting and self.reachable) or not (
            n_waiting >= n_offsets or is_due or self._source.has_an_end
        ):
            return None
        self._planned_at = time.monotonic()
        return _Plan(next(self._numbers), *self._source.claim(n_offsets))

    def _dispatched(self, plan: _Plan) -> Dispatch:
        if plan.dispatch is None:
            threads = self._supervisor.threads
            n_shards = max(min(len(threads), plan.n_offsets // _SMALLEST_PARCEL), 1)
            parts, first = split_spans(plan.spans, n_shards), plan.number * n_shards % len(threads)
            in_turn = [*threads[first:], *threads[:first]]
            plan.dispatch = Dispatch(
                self._connection.client, self._spec, parts, in_turn, plan.number
            )
        return plan.dispatch
