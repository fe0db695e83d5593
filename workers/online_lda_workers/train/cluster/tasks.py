"""What runs on the workers. A task's result depends only on its arguments and on Kafka's log."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import NamedTuple

from kafka import TopicPartition

from online_lda._internal.records import DocumentCounts, MessageParser
from online_lda._internal.training import Batch, RoundParameters, Statistics, WordSummary
from online_lda_workers.errors import MissingTopicError, ServiceError, UnreachableError
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.fetching import Fetch
from online_lda_workers.io.kafka.spans import Span
from online_lda_workers.io.kafka.topic_logs import TopicLogs
from online_lda_workers.io.outcomes import Outcomes
from online_lda_workers.runtime.interpreter import tune_interpreter
from online_lda_workers.train.pending import PendingBatch

VERSION = version("online-lda")

_this_thread = threading.local()


@dataclass(frozen=True, slots=True)
class ReadSpec:
    """How to read. Tasks carry it, so that a worker can join at any time."""

    id: str
    cluster: Cluster
    topics: tuple[str, ...]
    parser: MessageParser
    stop_words: tuple[str, ...] = field(repr=False)
    with_payload: bool
    version: str = VERSION


@dataclass(slots=True)
class ShardTotals:
    """Of the very records that were read. Those of different parcels add."""

    documents: DocumentCounts = field(default_factory=DocumentCounts)
    losses: list[tuple[str, int | None]] = field(default_factory=list)
    timestamps: dict[TopicPartition, float] = field(default_factory=dict)
    seen_fields: set[str] = field(default_factory=set)
    read_seconds: float = 0.0  # of CPU time
    e_step_seconds: float = 0.0

    @classmethod
    def joined(cls, parts: Sequence["ShardTotals"]) -> "ShardTotals":
        whole = cls()
        for part in parts:
            whole.documents.add(part.documents)
            whole.losses += part.losses
            whole.timestamps |= part.timestamps
            whole.seen_fields |= part.seen_fields
            whole.read_seconds += part.read_seconds
            whole.e_step_seconds += part.e_step_seconds
        return whole


class ShardSummary(NamedTuple):
    words: WordSummary | None  # if there is a document with a word
    outcomes: list[Outcomes]
    has_losses: bool


class Shard(NamedTuple):
    """It stays on its worker."""

    batch: Batch | None
    summary: ShardSummary
    totals: ShardTotals


class ShardResult(NamedTuple):
    statistics: Statistics | None
    totals: ShardTotals


class _Tools:
    """Kept between a thread's tasks only because they are slow to make."""

    def __init__(self, spec: ReadSpec) -> None:
        if spec.version != VERSION:
            raise ServiceError(f"a worker has online-lda {VERSION}, and we have {spec.version}.")
        tune_interpreter()
        try:
            self.logs = TopicLogs(spec.cluster, spec.topics)
        except MissingTopicError as error:  # the trainer has seen it, so it is being made again
            raise UnreachableError(str(error)) from None
        self.id, self.pending = spec.id, PendingBatch(spec.stop_words)


def read(spec: ReadSpec, spans: list[Span], n_shards: int) -> Shard:
    start, tools = time.thread_time(), vars(_this_thread).pop("tools", None)
    if tools and tools.id != spec.id:
        tools.logs.close()
    tools = tools if tools and tools.id == spec.id else _Tools(spec)
    fetch, outcomes, unseen = Fetch(tools.logs), [], {*spec.parser.unseen}
    try:
        for records in fetch.records(spans):
            parsed = [spec.parser.parse(record) for record in records]
            tools.pending.add(parsed)
            outcomes.append(Outcomes.of(parsed, spec.with_payload))
    except BaseException:
        tools.logs.close()  # a consumer that has raised may never return again
        raise
    batch, progress = tools.pending.take()
    _this_thread.tools = tools
    summary = ShardSummary(
        WordSummary.of(batch, n_shards) if batch else None, outcomes, bool(fetch.losses)
    )
    seen, seconds = unseen - {*spec.parser.unseen}, time.thread_time() - start
    totals = ShardTotals(progress.documents, fetch.losses, fetch.timestamps, seen, seconds)
    return Shard(batch, summary, totals)


def summary_of(shard: Shard) -> ShardSummary:
    return shard.summary


def join_summaries(*parts: ShardSummary) -> ShardSummary:
    summaries = [part.words for part in parts if part.words]
    outcomes = [outcome for part in parts for outcome in part.outcomes]
    return ShardSummary(
        WordSummary.joined(summaries) if summaries else None,
        outcomes,
        any(p.has_losses for p in parts),
    )


def e_step(shard: Shard, parameters: RoundParameters | None) -> ShardResult:
    start = time.thread_time()
    statistics = parameters.statistics(shard.batch) if parameters and shard.batch else None
    spent = ShardTotals(e_step_seconds=time.thread_time() - start)
    return ShardResult(statistics, ShardTotals.joined([shard.totals, spent]))


def join_results(*parts: ShardResult) -> ShardResult:
    found = [part.statistics for part in parts if part.statistics]
    statistics = Statistics.total(found) if len(found) > 1 else next(iter(found), None)
    return ShardResult(statistics, ShardTotals.joined([part.totals for part in parts]))
