"""Puts a scorer together from what the command line says, and runs it."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from online_lda._errors import NotReadyError
from online_lda._input.entries import Layout
from online_lda._input.messages import Decoder
from online_lda._reader import Loaded, SnapshotReader
from online_lda_workers import console, monitoring, outputs
from online_lda_workers.endpoints import Endpoints, require_apart
from online_lda_workers.errors import StoppedError, UnreachableError
from online_lda_workers.kafka.address import Address, is_address
from online_lda_workers.kafka.group import GroupSource
from online_lda_workers.kafka.reading import Reading
from online_lda_workers.kafka.source import KafkaSource
from online_lda_workers.metrics.scorer import ScorerMetrics
from online_lda_workers.patience import patiently
from online_lda_workers.rejects import RejectGuard
from online_lda_workers.scorer import Scorer
from online_lda_workers.streams import Source, begin_afresh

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
    decoder: Decoder
    layout: Layout
    reading: Reading  # its group is empty unless the user gave one
    stops_on_rejects: bool
    kafka_config: Path | None
    host: str
    metrics_port: int | None


def score(job: Job, should_stop: Callable[[], bool]) -> bool:
    """Returns whether the sources have ended."""
    require_apart(job.sources, job.to, "--to", job.model)
    form, reading = outputs.form(job.output_format, job.to, job.keep), _reading(job)
    registry, ready = monitoring.process_registry(), threading.Event()
    metrics, guard = ScorerMetrics(registry), RejectGuard({}, job.stops_on_rejects)
    waiting = partial(metrics.kafka.polled, False, {})
    with suppress(StoppedError), ExitStack() as stack:
        endpoints = Endpoints(stack, job.kafka_config)
        if job.metrics_port is not None:
            stack.enter_context(
                monitoring.serving(registry, job.host, job.metrics_port, ready.is_set)
            )
        stack.enter_context(console.announcing_compilation())
        sources = endpoints.files(job.sources, job.layout)
        kind = GroupSource if reading.group else KafkaSource
        topics = partial(endpoints.topics, job.sources, reading, kind)
        sources += patiently(topics, UnreachableError, should_stop, waiting)  # "latest" is now
        current = _models(job, sources, should_stop)
        # A group goes on where it was, so its file of results must too.
        sink = endpoints.sink(job.to, header=form.header, appends=bool(reading.group))
        scorer = Scorer(current, job.decoder, job.min_weight, form, sink, guard, metrics)
        with console.progress(beside_output=job.to == "-") as show:
            for source in sources:
                patiently(partial(begin_afresh, source), UnreachableError, should_stop, waiting)
                ready.set()
                scorer.consume(source, show, should_stop)
                if not source.finished:
                    break
        _summarise(scorer)
        return all(source.finished for source in sources)
    return False


def _reading(job: Job) -> Reading:
    """By default only scorers with the same destination share records, so none can steal them."""
    if not any(map(is_address, job.sources)):
        return replace(job.reading, group="")
    if job.reading.group or not is_address(job.to):
        return job.reading
    return replace(job.reading, group=f"online-lda-scorer-{Address.parse(job.to).topics[0]}")


def _models(
    job: Job, sources: Sequence[Source], should_stop: Callable[[], bool]
) -> Callable[[], Loaded]:
    """A stream follows the trainer. Files are scored with one snapshot, so that rows compare."""
    current = SnapshotReader(job.model, snapshot=job.snapshot)._current
    has_topics = any(map(is_address, job.sources))
    if has_topics and not job.reading.until_end:
        patiently(current, NotReadyError, should_stop, longest_wait=_LOOK_EVERY_SECONDS)
    first = current()
    is_stream = has_topics or not all(source.replayable for source in sources)
    return current if is_stream else lambda: first


def _summarise(scorer: Scorer) -> None:
    counts = scorer.counts
    log.info(
        f"{counts.total():,} records: {counts['ok']:,} scored, "
        f"{counts['no_evidence']:,} without evidence, {counts['rejected']:,} rejected"
    )
    for name in scorer.decoder.unseen if counts else ():
        log.warning('no record had the field "%s"', name)
