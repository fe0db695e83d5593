"""How stable a model is on a stream whose subjects do not change."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from string import ascii_lowercase

import numpy as np
from prometheus_client import CollectorRegistry

from benchmarks.harness.corpus import write_texts
from benchmarks.harness.experiment import Experiment
from benchmarks.harness.runner import print_progress
from benchmarks.harness.table import UPPER_LIMIT, Measurement, Summary
from benchmarks.harness.timing import wall_seconds
from online_lda._input.messages import MessageParser
from online_lda._input.options import InputOptions
from online_lda._quality.comparison import topic_cosines
from online_lda._snapshots.stores import open_store
from online_lda_workers.io.dead_letters import DeadLetters
from online_lda_workers.io.file_sink import FileSink
from online_lda_workers.io.file_source import FileSource
from online_lda_workers.train.metrics import TrainerMetrics
from online_lda_workers.train.monitor import TrainerMonitor
from online_lda_workers.train.trainer import Trainer, TrainerOptions

_STEADY_DOCS = 500_000
_CHECK_EVERY_DOCS = 1024
_HEALTH_DOCS = 200_000

_FLOOD_SIZES = 100, 300, 1000, 5000, 50_000
_DOCS_AFTER_FLOOD = 1000
_CHANGED_BELOW_COSINE = 0.8
_ADVERTISEMENT = (
    "Limited offer: buy cheap car insurance today and save hundreds of dollars. Click the link, "
    "claim your free quote and win a bonus prize before midnight."
)
_ALERT = "Alert: disk usage on host {} is at {} percent, above the threshold. Check the volume."


def false_alarms(texts: Sequence[str], experiment: Experiment) -> Iterator[Measurement]:
    """Count rising topics and births on random draws from one corpus, where none is due."""
    for n_topics in experiment.n_topics, 2 * experiment.n_topics:
        lda = replace(experiment, n_topics=n_topics).new_lda()
        rng = np.random.default_rng(experiment.seed)
        any_rising = []
        for _ in range(_STEADY_DOCS // _CHECK_EVERY_DOCS):
            lda.partial_fit([texts[i] for i in rng.integers(len(texts), size=_CHECK_EVERY_DOCS)])
            any_rising.append(lda._learner.history.trend().rising.any())
        measure = f"Percent of checks on a steady stream that show a rising topic, K={n_topics}"
        yield Measurement(measure, 100 * np.mean(any_rising), UPPER_LIMIT, 5, Summary.HIGHEST)
        measure = f"Topic births in a steady stream of {_STEADY_DOCS:,} documents, K={n_topics}"
        yield Measurement(measure, sum(lda.model.generations), UPPER_LIMIT, 1, Summary.HIGHEST)


def floods(texts: Sequence[str], experiment: Experiment) -> Iterator[Measurement]:
    """Count the topics that a flood of repeated documents changes.

    The comparison is with the same model without the flood. A topic has changed if its generation
    differs, or if its cosine with the same topic there is low.
    """
    rng = np.random.default_rng(experiment.seed)
    trained = experiment.new_lda().fit(texts, passes=3)
    later_texts = texts[:_DOCS_AFTER_FLOOD]
    unflooded = copy.deepcopy(trained).partial_fit(later_texts).model
    hosts = ("".join(rng.choice([*ascii_lowercase], 6)) for _ in range(500))
    kinds = {
        "copies of an advertisement": cycle([_ADVERTISEMENT]),
        "templated alerts": (_ALERT.format(host, rng.integers(80, 100)) for host in cycle(hosts)),
    }
    for kind, flood in kinds.items():
        n_changed = []
        for size in _FLOOD_SIZES:
            lda = copy.deepcopy(trained).partial_fit(islice(flood, size))
            flooded = lda.partial_fit(later_texts).model
            is_reborn = np.not_equal(unflooded.generations, flooded.generations)
            has_moved = topic_cosines(unflooded, flooded) < _CHANGED_BELOW_COSINE
            n_changed.append(int(np.count_nonzero(is_reborn | has_moved)))
            print_progress(f"Topics changed by {size:,} {kind}: {n_changed[-1]}")
        measure = f"Most topics changed by {_FLOOD_SIZES[0]} to {_FLOOD_SIZES[-1]:,} {kind}"
        yield Measurement(measure, max(n_changed), UPPER_LIMIT, 1, Summary.HIGHEST)


def health_metrics_cost(texts: Sequence[str], experiment: Experiment) -> Iterator[Measurement]:
    """Measure the share of the trainer's time that goes on computing health metrics."""
    path = write_texts(experiment.scratch / "stream.jsonl", islice(cycle(texts), _HEALTH_DOCS))
    learner = experiment.new_lda()._learner
    registry = CollectorRegistry()
    monitor = TrainerMonitor(learner, TrainerMetrics(registry), lambda line: None)
    options = TrainerOptions(refines=False)
    with open_store(experiment.scratch / f"model-{experiment.seed}").writing() as writer:
        sources = [FileSource(path, InputOptions())]
        dead_letters = DeadLetters(FileSink(None))
        trainer = Trainer(learner, sources, MessageParser(), writer, dead_letters, monitor, options)
        total = wall_seconds(lambda: trainer.run(1, lambda: False))
    health = registry.get_sample_value("online_lda_stage_seconds_sum", {"stage": "health"})
    assert health is not None
    measure = f"Elapsed seconds on health metrics while learning {_HEALTH_DOCS:,} posts"
    yield Measurement(measure, health, "the whole training run", total)
