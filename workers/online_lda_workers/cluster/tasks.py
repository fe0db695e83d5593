"""What runs on the workers. A task's result depends only on its arguments and on Kafka's log."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import NamedTuple

from kafka import TopicPartition

from online_lda._batches import Batch
from online_lda._input.messages import Decoder
from online_lda._progress import DocumentCounts
from online_lda._rounds import Lesson, Survey
from online_lda._statistics import Statistics, summed
from online_lda_workers.batching import Pending, sift
from online_lda_workers.errors import MissingTopicError, ServiceError, UnreachableError
from online_lda_workers.interpreter import tune_interpreter
from online_lda_workers.kafka.clients import Cluster
from online_lda_workers.kafka.fetching import Fetch
from online_lda_workers.kafka.logs import Logs
from online_lda_workers.kafka.spans import Span
from online_lda_workers.streams import Sifting

VERSION = version("online-lda")

_this_thread = threading.local()


@dataclass(frozen=True, slots=True)
class Brief:
    """How to read. Tasks carry it, so that a worker can join at any time."""

    id: str
    cluster: Cluster
    topics: tuple[str, ...]
    decoder: Decoder
    stop_words: tuple[str, ...] = field(repr=False)
    with_payload: bool
    version: str = VERSION


@dataclass(slots=True)
class Account:
    """Of the very records that were read. Those of different parcels add."""

    documents: DocumentCounts = field(default_factory=DocumentCounts)
    losses: list[tuple[str, int | None]] = field(default_factory=list)
    timestamps: dict[TopicPartition, float] = field(default_factory=dict)
    seen_fields: set[str] = field(default_factory=set)
    read_seconds: float = 0.0  # of CPU time
    e_step_seconds: float = 0.0

    @classmethod
    def joined(cls, parts: Sequence["Account"]) -> "Account":
        whole = cls()
        for part in parts:
            whole.documents.add(part.documents)
            whole.losses += part.losses
            whole.timestamps |= part.timestamps
            whole.seen_fields |= part.seen_fields
            whole.read_seconds += part.read_seconds
            whole.e_step_seconds += part.e_step_seconds
        return whole


class Findings(NamedTuple):
    survey: Survey | None  # if there is a document with a word
    siftings: list[Sifting]
    has_losses: bool


class Parcel(NamedTuple):
    """It stays on its worker."""

    batch: Batch | None
    findings: Findings
    account: Account


class Outcome(NamedTuple):
    statistics: Statistics | None
    account: Account


class _Tools:
    """Kept between a thread's tasks only because they are slow to make."""

    def __init__(self, brief: Brief) -> None:
        if brief.version != VERSION:
            raise ServiceError(f"a worker has online-lda {VERSION}, and we have {brief.version}.")
        tune_interpreter()
        try:
            self.logs = Logs(brief.cluster, brief.topics)
        except MissingTopicError as error:  # the trainer has seen it, so it is being made again
            raise UnreachableError(str(error)) from None
        self.id, self.pending = brief.id, Pending(brief.stop_words)


def read(brief: Brief, spans: list[Span], n_parcels: int) -> Parcel:
    start, tools = time.thread_time(), vars(_this_thread).pop("tools", None)
    if tools and tools.id != brief.id:
        tools.logs.close()
    tools = tools if tools and tools.id == brief.id else _Tools(brief)
    fetch, siftings, unseen = Fetch(tools.logs), [], {*brief.decoder.unseen}
    try:
        for records in fetch.records(spans):
            documents, sifting = sift(records, brief.decoder, brief.with_payload)
            tools.pending.add(records, documents)
            siftings.append(sifting)
    except BaseException:
        tools.logs.close()  # a consumer that has raised may never return again
        raise
    batch, progress = tools.pending.take()
    _this_thread.tools = tools
    findings = Findings(
        Survey.of(batch, n_parcels) if batch else None, siftings, bool(fetch.losses)
    )
    seen, seconds = unseen - {*brief.decoder.unseen}, time.thread_time() - start
    account = Account(progress.documents, fetch.losses, fetch.timestamps, seen, seconds)
    return Parcel(batch, findings, account)


def findings_of(parcel: Parcel) -> Findings:
    return parcel.findings


def joined_findings(*parts: Findings) -> Findings:
    surveys = [part.survey for part in parts if part.survey]
    siftings = [sifting for part in parts for sifting in part.siftings]
    return Findings(
        Survey.joined(surveys) if surveys else None, siftings, any(p.has_losses for p in parts)
    )


def teach(parcel: Parcel, lesson: Lesson | None) -> Outcome:
    start = time.thread_time()
    statistics = lesson.statistics(parcel.batch) if lesson and parcel.batch else None
    spent = Account(e_step_seconds=time.thread_time() - start)
    return Outcome(statistics, Account.joined([parcel.account, spent]))


def joined_outcomes(*parts: Outcome) -> Outcome:
    found = [part.statistics for part in parts if part.statistics]
    statistics = summed(found) if len(found) > 1 else next(iter(found), None)
    return Outcome(statistics, Account.joined([part.account for part in parts]))
