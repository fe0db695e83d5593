"""The tasks that run on workers. A result depends only on the arguments and on Kafka's log."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import NamedTuple

from kafka import TopicPartition

from online_lda._internal.records import DocumentCounts, MessageParser
from online_lda._internal.settings import TextRules
from online_lda._internal.training import Batch, RoundParameters, Statistics, WordSummary
from online_lda_workers.errors import MissingTopicError, ServiceError, UnreachableError
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.fetching import Fetch
from online_lda_workers.io.kafka.spans import Span
from online_lda_workers.io.kafka.topic_logs import TopicLogs
from online_lda_workers.io.outcomes import Outcomes
from online_lda_workers.runtime.interpreter import tune_interpreter
from online_lda_workers.train.parsed_documents import ParsedDocuments
from online_lda_workers.train.pending import PendingBatch

VERSION = version("online-lda")

_this_thread = threading.local()


@dataclass(frozen=True, slots=True)
class ReadSpec:
    """How to read and parse the records. Tasks carry it, so a worker can join at any time."""

    id: str  # unique to the trainer's run
    cluster: Cluster
    topics: tuple[str, ...]
    parser: MessageParser
    text_rules: TextRules = field(repr=False)
    with_payload: bool
    version: str = VERSION


@dataclass(slots=True)
class ShardTotals:
    """The counts, losses and timings of the records that a shard read. They add across shards."""

    documents: DocumentCounts = field(default_factory=DocumentCounts)
    losses: list[tuple[str, int | None]] = field(default_factory=list)
    timestamps: dict[TopicPartition, float] = field(default_factory=dict)
    seen_fields: set[str] = field(default_factory=set)
    read_seconds: float = 0.0  # CPU time, as is e_step_seconds
    e_step_seconds: float = 0.0
    passages: int = 0

    @classmethod
    def joined(cls, parts: Sequence["ShardTotals"]) -> "ShardTotals":
        whole = cls()
        for part in parts:
            whole.documents.add(part.documents)
            whole.passages += part.passages
            whole.losses += part.losses
            whole.timestamps |= part.timestamps
            whole.seen_fields |= part.seen_fields
            whole.read_seconds += part.read_seconds
            whole.e_step_seconds += part.e_step_seconds
        return whole


class ShardSummary(NamedTuple):
    """What the trainer needs from one or more shards before the E-step."""

    words: WordSummary | None  # None if no document has a word
    outcomes: list[Outcomes]
    has_losses: bool


class Shard(NamedTuple):
    """One worker's part of a round. It stays on that worker, which sends only its summary."""

    batch: Batch | None
    summary: ShardSummary
    totals: ShardTotals


class ShardResult(NamedTuple):
    """What the trainer gets from one or more shards after the E-step."""

    statistics: Statistics | None
    totals: ShardTotals


class _Reader:
    """A thread's Kafka clients and tokeniser, kept between tasks as they are slow to create."""

    def __init__(self, spec: ReadSpec) -> None:
        if spec.version != VERSION:
            raise ServiceError(
                f"a worker has online-lda {VERSION}, but the trainer has {spec.version}. "
                "Install the same version on both."
            )
        tune_interpreter()
        try:
            self.logs = TopicLogs(spec.cluster, spec.topics)
        except MissingTopicError as error:  # the trainer has seen it, so it is being recreated
            raise UnreachableError(str(error)) from None
        self.id = spec.id
        self.pending = PendingBatch(spec.text_rules)


def read(spec: ReadSpec, spans: list[Span], n_shards: int) -> Shard:
    """Fetch, parse and tokenise the records of `spans`, as one of a round's `n_shards` shards."""
    start = time.thread_time()
    reader = vars(_this_thread).pop("reader", None)  # it is put back only after a success
    if reader and reader.id != spec.id:
        reader.logs.close()
    reader = reader if reader and reader.id == spec.id else _Reader(spec)
    fetch = Fetch(reader.logs)
    outcomes = []
    unseen_fields = {*spec.parser.unseen_fields}
    try:
        for records in fetch.records(spans):
            parsed = ParsedDocuments.of(records, spec.parser, spec.with_payload)
            reader.pending.add(parsed)
            outcomes.append(parsed.outcomes)
    except BaseException:
        reader.logs.close()  # a consumer that has raised may hang on its next call
        raise
    batch, progress = reader.pending.take()
    _this_thread.reader = reader
    summary = ShardSummary(
        WordSummary.of(batch, n_shards) if batch else None, outcomes, bool(fetch.losses)
    )
    seen = unseen_fields - {*spec.parser.unseen_fields}
    seconds = time.thread_time() - start
    totals = ShardTotals(
        progress.documents,
        fetch.losses,
        fetch.timestamps,
        seen,
        seconds,
        passages=progress.passages,
    )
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
    addends = [part.statistics for part in parts if part.statistics]
    statistics = Statistics.total(addends) if len(addends) > 1 else next(iter(addends), None)
    return ShardResult(statistics, ShardTotals.joined([part.totals for part in parts]))
