"""Puts a trainer together from what the command line says, and runs it."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry

from online_lda._errors import InputError, NotReadyError, SettingError
from online_lda._input.messages import Decoder
from online_lda._learner import Learner
from online_lda._settings import Settings
from online_lda._snapshots import store
from online_lda._text.stop_words import resolve_stop_words
from online_lda_workers import console, monitoring
from online_lda_workers.endpoints import Endpoints, overlap
from online_lda_workers.kafka.address import is_address
from online_lda_workers.kafka.reading import Reading
from online_lda_workers.metrics import Metrics
from online_lda_workers.reporting import Reporter
from online_lda_workers.streams import Source
from online_lda_workers.trainer import Trainer

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Job:
    sources: Sequence[str]
    model: Path
    settings: Mapping[str, Any]  # only those that the user gave
    decoder: Decoder = field(default_factory=Decoder)
    encoding: str = "utf-8"
    reading: Reading = field(default_factory=Reading)
    kafka_config: Path | None = None
    threads: int = 1
    passes: int = 1
    overwrite: bool = False
    snapshot_every: float | None = None
    keep_snapshots: int | None = None
    dead_letters: str | None = None
    host: str = "127.0.0.1"
    metrics_port: int | None = None


def train(job: Job, should_stop: Callable[[], bool]) -> None:
    dead_letters = job.dead_letters or str(job.model / "dead-letters.jsonl")
    if overlap(job.sources, dead_letters):
        raise SettingError(f"{dead_letters} is a source. Give --dead-letters another place.")
    given = dict(job.settings)
    if "stop_words" in given:
        given["stop_words"] = resolve_stop_words(given["stop_words"])  # files are read only once
    fresh = Settings.create(given)  # a wrong option fails before anything opens
    registry, ready = CollectorRegistry(), threading.Event()
    metrics = Metrics(registry)
    with ExitStack() as stack:
        endpoints = Endpoints(stack, job.kafka_config)
        if job.metrics_port is not None:
            stack.enter_context(
                monitoring.serving(registry, job.host, job.metrics_port, ready.is_set)
            )
        sources = _sources(job, endpoints)
        folder = stack.enter_context(store.writing(job.model, job.keep_snapshots or store.KEEP))
        sink = endpoints.sink(dead_letters)
        learner, changed = _learner(job, given, fresh, metrics)
        learner.threads = job.threads
        with console.progress() as show, console.announcing_compilation():
            reporter = Reporter(learner, metrics, show)
            trainer = Trainer(
                learner, sources, job.decoder, folder, sink, reporter, job.snapshot_every
            )
            trainer.unsaved = changed
            ready.set()
            trainer.run(job.passes, should_stop)
        sink.confirm()
    if trainer.misreading and not should_stop():
        raise InputError(f"no record could be learned. {reporter.first_reject}.")
    reporter.finished(dead_letters)


def _sources(job: Job, endpoints: Endpoints) -> list[Source]:
    """Files come first, since a topic may never end."""
    files = endpoints.files(job.sources, job.decoder.format, job.encoding)
    if job.passes > 1:
        if not all(source.replayable for source in files):
            raise SettingError("--passes needs input that can be read again, and a pipe cannot.")
        has_end = job.reading.until_end and job.reading.start != "latest"
        if any(map(is_address, job.sources)) and not has_end:
            raise SettingError("--passes on Kafka needs --until-end, and not --start latest.")
    return files + endpoints.topics(job.sources, job.reading)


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
    learner = snapshot.learner()
    learner.amend(settings)
    metrics.saved(header)
    total = f"{header.progress.documents.total:,}"
    log.info("resuming %s from snapshot %d, after %s records", job.model, header.snapshot, total)
    return learner, settings != header.settings
