"""Puts a trainer together from what the command line says, and runs it."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from prometheus_client import CollectorRegistry

from online_lda._errors import LockedError, NotReadyError, SettingError
from online_lda._input.entries import Layout
from online_lda._input.messages import Decoder
from online_lda._learner import Learner
from online_lda._rounds import round_size
from online_lda._settings import Settings
from online_lda._snapshots import store
from online_lda._text.stop_words import resolve_stop_words
from online_lda_workers import console, monitoring
from online_lda_workers.dead_letters import DEAD_LETTERS, DeadLetters
from online_lda_workers.endpoints import Endpoints, require_apart
from online_lda_workers.errors import StoppedError, UnreachableError
from online_lda_workers.kafka.address import is_address
from online_lda_workers.kafka.reading import Reading
from online_lda_workers.kafka.source import KafkaSource
from online_lda_workers.kafka.spans import SpanSource
from online_lda_workers.metrics.cluster import ClusterMetrics
from online_lda_workers.metrics.trainer import Metrics
from online_lda_workers.patience import patiently
from online_lda_workers.reporting import Reporter
from online_lda_workers.streams import Source
from online_lda_workers.trainer import Policy, Trainer

log = logging.getLogger(__name__)

_STANDBY_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Job:
    sources: Sequence[str]
    model: Path
    settings: Mapping[str, Any]  # only those that the user gave
    decoder: Decoder = field(default_factory=Decoder)
    layout: Layout = field(default_factory=Layout)
    policy: Policy = field(default_factory=Policy)
    reading: Reading = field(default_factory=Reading)
    kafka_config: Path | None = None
    threads: int = 1
    workers: int | None = None
    cluster: str | None = None
    dashboard_port: int | None = None
    passes: int = 1
    overwrite: bool = False
    standby: bool = False
    keep_snapshots: int | None = None
    dead_letters: str | None = None
    dead_letter_payload: bool = True
    host: str = "127.0.0.1"
    metrics_port: int | None = None


def train(job: Job, should_stop: Callable[[], bool]) -> None:
    dead_letters = job.dead_letters or str(job.model / DEAD_LETTERS)
    require_apart(job.sources, str(job.model), "--model")
    require_apart(job.sources, dead_letters, "--dead-letters")
    given = dict(job.settings)
    if "stop_words" in given:
        given["stop_words"] = resolve_stop_words(given["stop_words"])  # files are read only once
    fresh = Settings.create(given)  # a wrong option fails before anything opens
    registry, ready = monitoring.process_registry(), threading.Event()
    metrics = Metrics(registry)
    with suppress(StoppedError), ExitStack() as stack:
        endpoints = Endpoints(stack, job.kafka_config)
        if job.metrics_port is not None:
            stack.enter_context(
                monitoring.serving(registry, job.host, job.metrics_port, ready.is_set)
            )
        sources = _files(job, endpoints)  # they come first, since a topic may never end
        folder = _folder(job, stack, should_stop)
        learner, changed = _learner(job, given, fresh, metrics)
        learner.threads = job.threads
        kind = SpanSource if job.workers or job.cluster else KafkaSource
        opening = partial(endpoints.topics, job.sources, job.reading, kind)
        waiting = partial(metrics.kafka.polled, False, {})
        for source in patiently(opening, UnreachableError, should_stop, waiting):
            if isinstance(source, SpanSource):
                sources.append(_rounds(job, source, learner, registry, stack, should_stop))
            else:
                sources.append(source)
        letters = DeadLetters(endpoints.sink(dead_letters), job.dead_letter_payload)
        metrics.kafka.polled(True, {})
        with console.progress() as show, console.announcing_compilation():
            reporter = Reporter(learner, metrics, show)
            trainer = Trainer(learner, sources, job.decoder, folder, letters, reporter, job.policy)
            trainer.unsaved = changed
            ready.set()
            trainer.run(job.passes, should_stop)
        letters.sink.confirm()
        reads_files = not any(map(is_address, job.sources))
        is_archive = reads_files and all(source.finished for source in sources)
        reporter.finished(dead_letters, job.decoder.unseen, is_archive)


def _files(job: Job, endpoints: Endpoints) -> list[Source]:
    files = endpoints.files(job.sources, job.layout)
    if job.passes > 1:
        if not all(source.replayable for source in files):
            raise SettingError("--passes needs input that can be read again, and a pipe cannot.")
        has_end = job.reading.until_end and job.reading.start != "latest"
        if any(map(is_address, job.sources)) and not has_end:
            raise SettingError("--passes on Kafka needs --until-end, and not --start latest.")
    return files


def _rounds(
    job: Job,
    source: SpanSource,
    learner: Learner,
    registry: CollectorRegistry,
    stack: ExitStack,
    should_stop: Callable[[], bool],
) -> Source:
    from online_lda_workers.cluster.connection import Connection, Where
    from online_lda_workers.cluster.rounds import Rounds
    from online_lda_workers.cluster.tasks import Brief

    connection = Connection(Where(job.workers, job.cluster, job.dashboard_port), stack)
    how = job.decoder, learner.settings.stop_words, job.dead_letter_payload
    brief, size = (
        Brief(uuid4().hex, source.cluster, source.topics, *how),
        partial(round_size, learner),
    )
    return Rounds(source, connection, brief, size, ClusterMetrics(registry), should_stop)


def _folder(job: Job, stack: ExitStack, should_stop: Callable[[], bool]) -> store.Store:
    def lock() -> store.Store:
        return stack.enter_context(store.writing(job.model, job.keep_snapshots or store.KEEP))

    if job.standby:
        return patiently(lock, LockedError, should_stop, longest_wait=_STANDBY_SECONDS)
    try:
        return lock()
    except LockedError as error:
        raise LockedError(
            f"{error} Stop it, or pass --standby to take over when it ends."
        ) from None


def _learner(
    job: Job, given: Mapping[str, Any], fresh: Settings, metrics: Metrics
) -> tuple[Learner, bool]:
    """The learner, and whether it already differs from the newest snapshot."""
    try:
        snapshot = None if job.overwrite else store.read_newest(job.model)
    except NotReadyError:
        snapshot = None
    if snapshot is None:
        learner = Learner.create(fresh)
        log.info("starting a model of %d topics in %s", learner.settings.n_topics, job.model)
        return learner, False
    header = snapshot.header
    try:
        settings = header.settings.amended(given)
    except SettingError as error:
        raise SettingError(
            f"{job.model}: {error} Leave the option out, or pass --overwrite to start afresh."
        ) from None
    if "stop_words" in given and settings.stop_words != fresh.stop_words:
        log.warning("stop words can be added to a model but not removed, so it keeps its own too")
    learner = store.resumed(snapshot)
    learner.amend(settings)
    metrics.saved(header)
    total = f"{header.progress.documents.total:,}"
    log.info("resuming %s from snapshot %d, after %s records", job.model, header.snapshot, total)
    return learner, settings != header.settings
