"""Streams whose subjects stay, in which a model must find no news."""

import copy
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice

import click
import numpy as np
from prometheus_client import CollectorRegistry

from benchmarks import command
from benchmarks.trial import Figure, Pick, Trial, timed
from online_lda._input.file_options import FileOptions
from online_lda._input.messages import MessageParser
from online_lda._quality.comparison import topic_cosines
from online_lda._snapshots.stores import open_store
from online_lda_workers.io.dead_letters import DeadLetters
from online_lda_workers.io.file_sink import FileSink
from online_lda_workers.io.file_source import FileSource
from online_lda_workers.train.metrics import TrainerMetrics
from online_lda_workers.train.monitor import TrainerMonitor
from online_lda_workers.train.trainer import Trainer, TrainerOptions

_STEADY_DOCS, _LOOK_DOCS = 500_000, 1024
_FLOODS, _AFTER_DOCS = (100, 300, 1000, 5000, 50_000), 1000
_SAME_ABOVE = 0.8  # cosine
_ADVERTISEMENT = (
    "Limited offer: buy cheap car insurance today and save hundreds of dollars. Click the link, "
    "claim your free quote and win a bonus prize before midnight."
)
_ALERT = "Alert: disk usage on host {} is at {} percent, above the threshold. Check the volume."


def steady(texts: Sequence[str], trial: Trial) -> Iterator[Figure]:
    """Random draws from one corpus."""
    for n_topics in trial.n_topics, 2 * trial.n_topics:
        lda, rng = replace(trial, n_topics=n_topics).learner(), np.random.default_rng(trial.seed)
        looks = []
        for _ in range(_STEADY_DOCS // _LOOK_DOCS):
            lda.partial_fit([texts[i] for i in rng.integers(len(texts), size=_LOOK_DOCS)])
            looks.append(lda._learner.history.trend().rising.any())
        measure = f"Percent of looks with a rising topic, K={n_topics}"
        yield Figure(measure, 100 * np.mean(looks), "the limit", 5, Pick.HIGHEST)
        measure = f"New generations in {_STEADY_DOCS:,} documents, K={n_topics}"
        yield Figure(measure, sum(lda.model.generations), "the limit", 1, Pick.HIGHEST)


def flood(texts: Sequence[str], trial: Trial) -> Iterator[Figure]:
    """A topic has changed if it has a new generation, or is unlike the same one without a flood."""
    rng, grown = np.random.default_rng(trial.seed), trial.learner().fit(texts, passes=3)
    after = texts[:_AFTER_DOCS]
    calm = copy.deepcopy(grown).partial_fit(after).model
    hosts = ("".join(rng.choice([*"abcdefghijklmnopqrstuvwxyz"], 6)) for _ in range(500))
    alerts = (_ALERT.format(host, rng.integers(80, 100)) for host in cycle(hosts))
    for name, records in {"copies": cycle([_ADVERTISEMENT]), "near-copies": alerts}.items():
        changed = []
        for size in _FLOODS:
            lda = copy.deepcopy(grown).partial_fit(islice(records, size))
            model = lda.partial_fit(after).model
            is_new = np.not_equal(calm.generations, model.generations)
            changed.append(np.count_nonzero(is_new | (topic_cosines(calm, model) < _SAME_ABOVE)))
            click.echo(f"  {size:,} {name}: {changed[-1]}", err=True)
        measure = f"Topics changed by {_FLOODS[0]} to {_FLOODS[-1]:,} {name}"
        yield Figure(measure, max(changed), "the limit", 1, Pick.HIGHEST)


def health(texts: Sequence[str], trial: Trial) -> Iterator[Figure]:
    path = command.write_records(trial.folder / "stream.jsonl", islice(cycle(texts), 200_000))
    learner, registry = trial.learner()._learner, CollectorRegistry()
    monitor, policy = (
        TrainerMonitor(learner, TrainerMetrics(registry), lambda line: None),
        TrainerOptions(refines=False),
    )
    with open_store(trial.folder / f"model-{trial.seed}").writing() as folder:
        sources, letters = [FileSource(path, FileOptions())], DeadLetters(FileSink(None))
        trainer = Trainer(learner, sources, MessageParser(), folder, letters, monitor, policy)
        whole = timed(lambda: trainer.run(1, lambda: False), time.perf_counter)
    part = registry.get_sample_value("online_lda_stage_seconds_sum", {"stage": "health"})
    yield Figure("Seconds on health metrics, in 200,000 posts", part, "the whole run", whole)
