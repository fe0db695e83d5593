"""Puts a scorer together from what the command line says, and runs it."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from online_lda._internal.errors import NotReadyError
from online_lda._internal.models import LoadedSnapshot, SnapshotFollower
from online_lda._internal.records import FileOptions, MessageParser
from online_lda_workers.errors import StoppedError, UnreachableError
from online_lda_workers.io.endpoints import Endpoints, require_no_overlap
from online_lda_workers.io.kafka.address import Address, is_address
from online_lda_workers.io.kafka.group import GroupSource
from online_lda_workers.io.kafka.read_options import ReadOptions
from online_lda_workers.io.kafka.source import KafkaSource
from online_lda_workers.io.reading import begin_from_start
from online_lda_workers.io.reject_guard import RejectGuard
from online_lda_workers.io.source import Source
from online_lda_workers.runtime import console, metrics_server
from online_lda_workers.runtime.retries import retry
from online_lda_workers.score.metrics import ScorerMetrics
from online_lda_workers.score.scorer import Scorer
from online_lda_workers.score.sinks import result_format
from online_lda_workers.score.sinks.base import Destination

log = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 1.0  # for a first snapshot


@dataclass(frozen=True, slots=True)
class Job:
    model: str
    sources: Sequence[str]
    to: str
    output_format: str | None
    keep: Sequence[str]
    min_weight: float
    snapshot: int | None
    parser: MessageParser
    file_options: FileOptions
    reading: ReadOptions  # its group is empty unless the user gave one
    stops_on_rejects: bool
    kafka_config: Path | None
    host: str
    metrics_port: int | None


def run_scorer(job: Job, should_stop: Callable[[], bool]) -> bool:
    """Returns whether the sources have ended."""
    require_no_overlap(job.sources, job.to, "--to", job.model)
    format, reading = result_format(job.output_format, job.to), _reading(job)
    registry, ready = metrics_server.process_registry(), threading.Event()
    metrics, guard = ScorerMetrics(registry), RejectGuard({}, job.stops_on_rejects)
    waiting = partial(metrics.kafka.polled, False, {})
    with suppress(StoppedError), ExitStack() as stack:
        endpoints = Endpoints(stack, job.kafka_config)
        if job.metrics_port is not None:
            stack.enter_context(
                metrics_server.serving(registry, job.host, job.metrics_port, ready.is_set)
            )
        stack.enter_context(console.announcing_compilation())
        sources = endpoints.files(job.sources, job.file_options)
        kind = GroupSource if reading.group else KafkaSource
        topics = partial(endpoints.topics, job.sources, reading, kind)
        sources += retry(topics, UnreachableError, should_stop, waiting)  # "latest" is now
        current = _models(job, sources, should_stop)
        # A group goes on where it was, so its file of results must too.
        open_lines = partial(endpoints.sink, job.to, None, appends=bool(reading.group))
        sink = stack.enter_context(closing(format.open(Destination(job.to, job.keep, open_lines))))
        scorer = Scorer(current, job.parser, job.min_weight, sink, guard, metrics)
        with console.progress(beside_output=job.to == "-") as show:
            for source in sources:
                retry(partial(begin_from_start, source), UnreachableError, should_stop, waiting)
                ready.set()
                scorer.consume(source, show, should_stop)
                if not source.finished:
                    break
        _summarise(scorer)
        return all(source.finished for source in sources)
    return False


def _reading(job: Job) -> ReadOptions:
    """By default only scorers with the same destination share records, so none can steal them."""
    if not any(map(is_address, job.sources)):
        return replace(job.reading, group="")
    if job.reading.group or not is_address(job.to):
        return job.reading
    return replace(job.reading, group=f"online-lda-scorer-{Address.parse(job.to).topics[0]}")


def _models(
    job: Job, sources: Sequence[Source], should_stop: Callable[[], bool]
) -> Callable[[], LoadedSnapshot]:
    """A stream follows the trainer. Files are scored with one snapshot, so that rows compare."""
    current = SnapshotFollower(job.model, job.snapshot).current
    has_topics = any(map(is_address, job.sources))
    if has_topics and not job.reading.until_end:
        retry(current, NotReadyError, should_stop, longest_wait=_LOOK_EVERY_SECONDS)
    first = current()
    is_stream = has_topics or not all(source.replayable for source in sources)
    return current if is_stream else lambda: first


def _summarise(scorer: Scorer) -> None:
    counts = scorer.counts
    log.info(
        f"{counts.total():,} records: {counts['ok']:,} scored, "
        f"{counts['no_evidence']:,} without evidence, {counts['rejected']:,} rejected"
    )
    for name in scorer.parser.unseen if counts else ():
        log.warning('no record had the field "%s"', name)
