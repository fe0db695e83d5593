"""Builds a scorer from the command line's options, and runs it."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from online_lda._internal.errors import NotReadyError, SettingError, StoreDownError
from online_lda._internal.models import LoadedSnapshot, SnapshotFollower
from online_lda._internal.records import InputOptions, MessageParser
from online_lda_workers.errors import StoppedError, UnreachableError
from online_lda_workers.io.endpoints import Endpoints, require_no_overlap
from online_lda_workers.io.kafka.address import Address, is_address
from online_lda_workers.io.kafka.read_options import ReadOptions
from online_lda_workers.io.reading import begin_from_start
from online_lda_workers.io.reject_guard import RejectGuard
from online_lda_workers.io.schemas.decoder import use_registry
from online_lda_workers.io.schemas.registry import Waiting
from online_lda_workers.io.source import Source
from online_lda_workers.runtime import console, metrics_server
from online_lda_workers.runtime.retries import retry
from online_lda_workers.score.metrics import ScorerMetrics
from online_lda_workers.score.scorer import Scorer
from online_lda_workers.score.sinks import result_format
from online_lda_workers.score.sinks.base import Destination

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1.0  # between checks for the first snapshot


@dataclass(frozen=True, slots=True)
class Job:
    """The options of `online-lda score`."""

    model: str
    sources: Sequence[str]
    to: str
    output_format: str | None
    keep: Sequence[str]
    min_weight: float
    wide: bool
    snapshot: int | None
    parser: MessageParser
    input_options: InputOptions
    read_options: ReadOptions  # its group is empty unless the user gave one
    stops_on_rejects: bool
    forwards_tombstones: bool
    kafka_config: Path | None
    host: str
    metrics_port: int | None


def run_scorer(job: Job, should_stop: Callable[[], bool]) -> bool:
    """Score the job's sources. Returns whether all were read to their end."""
    require_no_overlap(job.sources, job.to, "--to", job.model)
    format = result_format(job.output_format, job.to, bool(job.input_options.schemas), job.wide)
    job = replace(job, wide=job.wide or format.is_whole_file)
    read_options = _with_default_group(job)
    if job.wide and read_options.group:
        raise SettingError(
            "--wide and Parquet keep to one snapshot, so a consumer group cannot add to them "
            "later. Leave out --group."
        )
    registry = metrics_server.process_registry()
    ready = threading.Event()
    metrics = ScorerMetrics(registry)
    schemas = use_registry(job.input_options, Waiting(should_stop, metrics.kafka.record_registry))
    mark_broker_down = partial(metrics.kafka.record_poll, reachable=False, lags={})
    with suppress(StoppedError), ExitStack() as stack:
        endpoints = Endpoints(stack, job.kafka_config, should_stop)
        if job.metrics_port is not None:
            stack.enter_context(
                metrics_server.serving(
                    registry,
                    job.host,
                    job.metrics_port,
                    lambda: ready.is_set() and metrics.kafka.is_reachable,
                )
            )
        stack.enter_context(console.announcing_compilation())
        sources = endpoints.files(job.sources, job.input_options)
        if any(map(is_address, job.sources)):
            from online_lda_workers.io.kafka.group import GroupSource
            from online_lda_workers.io.kafka.source import KafkaSource

            source_class = GroupSource if read_options.group else KafkaSource
            open_topics = partial(endpoints.topics, job.sources, read_options, source_class)
            # Before the wait for a snapshot, so that --start latest means the command's start.
            sources.append(retry(open_topics, UnreachableError, should_stop, mark_broker_down))
        follower = SnapshotFollower(job.model, job.snapshot, refuses_tiny=True)
        metrics.watch_store(follower)
        current = _snapshot_getter(job, follower.current, sources, should_stop)
        # A group resumes from its offsets, so its results are appended to the file.
        open_lines = partial(endpoints.sink, job.to, None, appends=bool(read_options.group))
        topics = current().model.active.nonzero()[0].tolist() if job.wide else []
        digit_fields = job.input_options.digit_fields
        destination = Destination(job.to, job.keep, open_lines, schemas, topics, digit_fields)
        open_sink = partial((job.wide and format.open_wide) or format.open, destination)
        sink = retry(open_sink, UnreachableError, should_stop, mark_broker_down)
        stack.enter_context(closing(sink))
        guard = RejectGuard(sources, {}, job.stops_on_rejects)
        scorer = Scorer(
            current,
            job.parser,
            job.min_weight,
            sink,
            guard,
            metrics,
            job.forwards_tombstones,
            read_options.until_end,
            job.wide,
        )
        with suppress(StoppedError), console.progress(beside_output=job.to == "-") as show:
            for source in sources:
                retry(
                    partial(begin_from_start, source),
                    UnreachableError,
                    should_stop,
                    mark_broker_down,
                )
                ready.set()
                scorer.consume(source, show, should_stop)
                if not source.finished:
                    break
        sink.finish()
        _summarise(scorer)
        return all(source.finished for source in sources)
    return False


def _with_default_group(job: Job) -> ReadOptions:
    """Return the read options with the consumer group decided.

    By default only scorers that write to the same Kafka topic share a group, so that no other
    scorer takes records away from them.
    """
    if not any(map(is_address, job.sources)):
        return replace(job.read_options, group="")
    if not is_address(job.to):
        return job.read_options
    topic = Address.parse(job.to).topics[0]
    group = job.read_options.group or f"online-lda-scorer-{topic}"
    return replace(job.read_options, group=group, results_topic=topic)


def _snapshot_getter(
    job: Job,
    current: Callable[[], LoadedSnapshot],
    sources: Sequence[Source],
    should_stop: Callable[[], bool],
) -> Callable[[], LoadedSnapshot]:
    """Return a function that gives the snapshot to score with.

    A stream uses the newest snapshot. Files keep the first one, so that their rows are comparable,
    and so does a wide table, so that its columns keep their meaning.
    """
    has_topics = any(map(is_address, job.sources))
    if has_topics and not job.read_options.until_end:
        retry(current, (NotReadyError, StoreDownError), should_stop, longest_wait=_RETRY_SECONDS)
    first = current()
    is_stream = has_topics or not all(source.replayable for source in sources)
    return current if is_stream and not job.wide else lambda: first


def _summarise(scorer: Scorer) -> None:
    counts = scorer.counts
    log.info(
        f"{counts.total():,} records: {counts['ok']:,} scored, "
        f"{counts['no_evidence']:,} without evidence, {counts['rejected']:,} rejected"
        + (f", {counts['filtered']:,} filtered out" if counts["filtered"] else "")
        + (f", {counts['deleted']:,} forwarded as tombstones" if counts["deleted"] else "")
    )
    for name in scorer.parser.unseen_fields if counts.total() else ():
        log.warning('no record had the field "%s"', name)
