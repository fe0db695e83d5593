"""Builds a trainer from the command line's options, and runs it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from prometheus_client import CollectorRegistry

from online_lda._internal.editing import EditSlot
from online_lda._internal.errors import (
    NOTHING_TO_LEARN,
    InputError,
    SettingError,
)
from online_lda._internal.models import KEEP, LEASE_SECONDS, Retention, WriterOptions, open_store
from online_lda._internal.records import InputOptions, MessageParser
from online_lda._internal.settings import Settings, read_word_lists
from online_lda._internal.training import Learner, Round
from online_lda_workers.errors import StoppedError, UnreachableError
from online_lda_workers.io.dead_letters import DeadLetters
from online_lda_workers.io.endpoints import Endpoints, require_no_overlap
from online_lda_workers.io.kafka.address import is_address
from online_lda_workers.io.kafka.read_options import ReadOptions
from online_lda_workers.io.schemas.decoder import use_registry
from online_lda_workers.io.schemas.registry import Waiting
from online_lda_workers.io.source import Source
from online_lda_workers.runtime import console, metrics_server
from online_lda_workers.runtime.retries import retry
from online_lda_workers.train.cluster.metrics import ClusterMetrics
from online_lda_workers.train.compile_ahead import compiling_ahead
from online_lda_workers.train.edit_inbox import EditInbox
from online_lda_workers.train.metrics import TrainerMetrics
from online_lda_workers.train.model_opener import ModelOpener
from online_lda_workers.train.monitor import TrainerMonitor
from online_lda_workers.train.trainer import Trainer, TrainerOptions

if TYPE_CHECKING:
    from online_lda_workers.io.kafka.spans import SpanSource


@dataclass(frozen=True, slots=True)
class Job:
    """The options of `online-lda train`."""

    sources: Sequence[str]
    model: str
    settings: Mapping[str, Any]  # only those that the user gave
    parser: MessageParser = field(default_factory=MessageParser)
    input_options: InputOptions = field(default_factory=InputOptions)
    trainer_options: TrainerOptions = field(default_factory=TrainerOptions)
    read_options: ReadOptions = field(default_factory=ReadOptions)
    kafka_config: Path | None = None
    threads: int = 1
    workers: int | None = None
    cluster: str | None = None
    dashboard_port: int | None = None
    passes: int = 1
    overwrite: bool = False
    standby: bool = False
    lease_seconds: float | None = None
    keep_snapshots: int | None = None
    keep_snapshots_for: float | None = None
    dead_letters: str | None = None
    dead_letter_payload: bool = True
    host: str = "127.0.0.1"
    metrics_port: int | None = None


def run_trainer(job: Job, should_stop: Callable[[], bool]) -> None:
    """Open the sources and the model, and train until the input ends or a stop is requested."""
    store = open_store(job.model)
    dead_letters = job.dead_letters or store.dead_letters
    require_no_overlap(job.sources, job.model, "--model")
    require_no_overlap(job.sources, dead_letters, "--dead-letters")
    given = read_word_lists(job.settings)
    new_settings = Settings.create(given)  # first, so that a wrong option fails at once
    registry = metrics_server.process_registry()
    ready = threading.Event()
    metrics = TrainerMetrics(registry)
    waiting = Waiting(should_stop, metrics.kafka.record_registry)
    use_registry(job.input_options, waiting)
    with suppress(StoppedError), ExitStack() as stack:
        stack.enter_context(console.announcing_compilation())
        stack.enter_context(compiling_ahead())
        endpoints = Endpoints(stack, job.kafka_config, should_stop)
        if job.metrics_port is not None:
            stack.enter_context(
                metrics_server.serving(
                    registry,
                    job.host,
                    job.metrics_port,
                    lambda: ready.is_set() and metrics.kafka.is_reachable,
                    lambda: metrics.is_standby,
                )
            )
        sources = _open_files(job, endpoints)  # first, since a Kafka topic may never end
        retention = Retention(job.keep_snapshots or KEEP, job.keep_snapshots_for or 0)
        options = WriterOptions(retention, job.lease_seconds or LEASE_SECONDS, should_stop)
        opener = ModelOpener(store, metrics, should_stop)
        writer = opener.lock(stack, options, job.standby)
        learner, settings_changed, stand_in = opener.start(given, new_settings, job.overwrite)
        learner.threads = job.threads
        mark_broker_down = partial(metrics.kafka.record_poll, reachable=False, lags={})
        reads_kafka = any(map(is_address, job.sources))
        has_workers = bool(job.workers or job.cluster)
        if reads_kafka:
            from online_lda_workers.io.kafka.source import KafkaSource
            from online_lda_workers.io.kafka.spans import SpanSource

            source_class = SpanSource if has_workers else KafkaSource
            open_topics = partial(endpoints.topics, job.sources, job.read_options, source_class)
            source = retry(open_topics, UnreachableError, should_stop, mark_broker_down)
            if isinstance(source, SpanSource):
                sources.append(_open_rounds(job, source, learner, registry, stack, waiting))
            else:
                sources.append(source)
        open_letters = partial(endpoints.sink, job.dead_letters or str(writer.dead_letters))
        letters = DeadLetters(
            retry(open_letters, UnreachableError, should_stop, mark_broker_down),
            job.dead_letter_payload,
        )
        metrics.kafka.record_poll(reachable=True, lags={})
        with console.progress() as show:
            monitor = TrainerMonitor(
                learner,
                metrics,
                show,
                has_workers=has_workers,
                serves_metrics=job.metrics_port is not None,
            )
            trainer = Trainer(
                learner, sources, job.parser, writer, letters, monitor, job.trainer_options
            )
            trainer.unsaved, trainer.stand_in = settings_changed, stand_in
            trainer.inbox = EditInbox(EditSlot(store.files))
            ready.set()
            with trainer.inbox.watching():
                trainer.run(job.passes, should_stop)
        letters.sink.confirm()
        is_finished = all(source.finished for source in sources)
        monitor.on_finish(dead_letters, job.parser.unseen_fields, is_finished and not reads_kafka)
        # To find nothing new is no failure, for a model that exists or a topic that may yet fill.
        n_selected = monitor.documents.total - (monitor.documents.filtered * learner.is_ready)
        was_expected = n_selected or not (reads_kafka or learner.is_ready)
        if is_finished and was_expected and not monitor.documents.learned:
            raise InputError(NOTHING_TO_LEARN)


def _open_files(job: Job, endpoints: Endpoints) -> list[Source]:
    """Open the file sources, and refuse --passes if any source cannot be read again."""
    files = endpoints.files(job.sources, job.input_options)
    if job.passes > 1:
        if not all(source.replayable for source in files):
            raise SettingError("--passes needs input that can be read again, and a pipe cannot.")
        has_end = job.read_options.until_end and job.read_options.start != "latest"
        if any(map(is_address, job.sources)) and not has_end:
            raise SettingError("--passes on Kafka needs --until-end, and not --start latest.")
    return files


def _open_rounds(
    job: Job,
    source: "SpanSource",
    learner: Learner,
    registry: CollectorRegistry,
    stack: ExitStack,
    waiting: Waiting,
) -> Source:
    """Connect to the workers, and return a source of the rounds that they read from Kafka."""
    from online_lda_workers.train.cluster.connection import ClusterOptions, Connection
    from online_lda_workers.train.cluster.rounds import Rounds
    from online_lda_workers.train.cluster.tasks import ReadSpec

    connection = Connection(ClusterOptions(job.workers, job.cluster, job.dashboard_port), stack)
    spec = ReadSpec(
        id=uuid4().hex,
        cluster=source.cluster,
        topics=source.topics,
        parser=job.parser,
        text_rules=learner.settings.text_rules,
        with_payload=job.dead_letter_payload,
    )
    max_docs = partial(Round.largest_size, learner)
    return Rounds(source, connection, spec, max_docs, ClusterMetrics(registry), waiting)
