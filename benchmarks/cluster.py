"""Workers on a Kafka backlog, beside one process: `python -m benchmarks.cluster`."""

import logging
import random
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import command, table
from benchmarks.corpus import Corpus
from benchmarks.stream import broker
from benchmarks.trial import Figure, Trial
from online_lda import load
from online_lda._snapshots.stores import open_store

_PARTITIONS = 4
_SAMPLE_SECONDS = 1.0  # more often would take from the cores that are being measured


class _Sample(NamedTuple):
    seconds: float
    trainer_cpu: float  # with the scheduler, which is in its process
    workers_cpu: float
    metrics: dict[str, float]

    @property
    def documents(self) -> float:
        return self.metrics.get("documents_total", 0)


class _Run(NamedTuple):
    documents: int
    seconds: float  # from the command's start to its end
    samples: list[_Sample]  # each within a second of a step
    late_rate: float  # documents a second in the second half, by the model's own history
    perplexity: float

    def late(self) -> _Sample:
        """What the second half of the documents took."""
        last = self.samples[-1]
        middle = next(s for s in self.samples if s.documents >= last.documents / 2)
        metrics = {
            name: value - middle.metrics.get(name, 0) for name, value in last.metrics.items()
        }
        return _Sample(*(b - a for a, b in zip(middle[:3], last[:3], strict=True)), metrics)


def speed(trial: Trial, source: str) -> Iterator[Figure]:
    alone = _train(trial, source)
    one, two = (_train(trial, source, "--workers", n) for n in (1, 2))
    n_docs, late = alone.documents, alone.late()
    alone_us = 1e6 * late.trainer_cpu / late.documents
    for name, ours, against, other in [
        ("One worker", one, "one process", alone),
        ("Two workers", two, "one worker", one),
    ]:
        whole = n_docs / ours.seconds, against, n_docs / other.seconds
        yield Figure(f"{name}: documents a second, from start to exit", *whole)
        yield Figure(f"{name}: in the second half", ours.late_rate, against, other.late_rate)
        late = ours.late()
        for who, cpu in ("workers", late.workers_cpu), ("trainer", late.trainer_cpu):
            measure = f"{name}: CPU µs a document in the {who}"
            yield Figure(measure, 1e6 * cpu / late.documents, "one process", alone_us)
    yield Figure("Perplexity with 2 tasks a round", two.perplexity, "one process", alone.perplexity)
    yield from _round(two)


def quality(trial: Trial, source: str) -> Iterator[Figure]:
    """A worker's thread takes a parcel as a worker would, so two processes can stand for many."""
    alone = _train(trial, source)
    for n_tasks in 8, 32:
        with _scheduler(n_tasks) as address:
            run = _train(trial, source, "--cluster", address)
        measure = f"Perplexity with {n_tasks} tasks a round"
        yield Figure(measure, run.perplexity, "one process", alone.perplexity)


def large(trial: Trial, source: str) -> Iterator[Figure]:
    """A round with ten times the topics."""
    run = _train(replace(trial, n_topics=10 * trial.n_topics), source, "--workers", 2)
    yield from (f._replace(measure=f"With ten times the topics. {f.measure}") for f in _round(run))


def _round(run: _Run) -> Iterator[Figure]:
    """The mean of the second half's rounds, and the bytes of the largest."""
    late = run.late()
    n_rounds = late.metrics["cluster_rounds_total"]
    whole = "the round's", 1000 * late.seconds / n_rounds
    yield Figure("A round: documents", late.documents / n_rounds, "", 0)
    megabytes = max(sample.metrics["cluster_model_bytes"] for sample in run.samples) / 1e6
    yield Figure("A round: MB of the model to each worker", megabytes, "", 0)
    for stage in "read", "e_step":
        seconds = late.metrics[f"cluster_worker_cpu_seconds_total {stage}"]
        yield Figure(f"A round: CPU ms in the workers' {stage}", 1000 * seconds / n_rounds, *whole)
    for stage in "vocabulary", "health", "lesson", "global_step", "checkpoint":
        seconds = late.metrics.get(f"stage_seconds_sum {stage}", 0)
        yield Figure(f"A round: ms in the trainer's {stage}", 1000 * seconds / n_rounds, *whole)
    yield Figure(
        "A round: CPU ms in the trainer, in all", 1000 * late.trainer_cpu / n_rounds, *whole
    )
    yield Figure(
        "A round: CPU ms in the workers, in all", 1000 * late.workers_cpu / n_rounds, *whole
    )


def _train(trial: Trial, source: str, *options: object) -> _Run:
    port, model = command.free_port(), tempfile.mkdtemp(dir=trial.folder)
    settings = "--model", model, "-k", trial.n_topics, "--seed", trial.seed, "--metrics-port", port
    arguments = map(str, ("train", source, "--until-end", "--no-refine", *settings, *options))
    start, samples = time.perf_counter(), list[_Sample]()
    with psutil.Popen([*command.COMMAND, *arguments], stderr=subprocess.DEVNULL) as trainer:
        while trainer.poll() is None:
            with suppress(OSError, psutil.Error):
                sample = _sample(trainer, port)
                if sample.documents > (samples[-1].documents if samples else 0):
                    samples.append(sample)
            time.sleep(_SAMPLE_SECONDS)
    if trainer.returncode:
        raise SystemExit(f"{trainer.args} has failed.")
    seconds, topics, corpus = time.perf_counter() - start, load(model), trial.corpus
    if len(samples) > 2:
        samples.pop()  # the workers may have gone by then
    history = open_store(model).read_newest().history()
    middle = history.ends.searchsorted(history.ends[-1] / 2)
    rate = (history.ends[-1] - history.ends[middle]) / (history.times[-1] - history.times[middle])
    perplexity = corpus.perplexity(corpus.aligned(topics.beta, [*topics.words]))
    return _Run(int(history.ends[-1]), seconds, samples, rate, perplexity)


def _sample(trainer: psutil.Process, port: int) -> _Sample:
    own, *workers = (sum(p.cpu_times()[:2]) for p in (trainer, *trainer.children()))
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        lines = [line for line in page.read().decode().splitlines() if "_bucket" not in line]
    metrics: dict[str, float] = {}
    for family in text_string_to_metric_families("\n".join(lines)):
        for name, labels, value, *_ in family.samples:
            key = f"{name} {labels.get('stage', '')}".strip().removeprefix("online_lda_")
            metrics[key] = metrics.get(key, 0) + value
    return _Sample(time.perf_counter(), own, sum(workers), metrics)


@contextmanager
def _scheduler(n_threads: int) -> Iterator[str]:
    address, quiet = f"tcp://127.0.0.1:{command.free_port()}", {"stderr": subprocess.DEVNULL}
    dask = sys.executable, "-m", "dask"
    local = "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--host"
    worker = *dask, "worker", address, "--no-nanny", "--nthreads", str(n_threads // 2)
    with ExitStack() as stack:
        for arguments in (
            (*dask, "scheduler", *local, address),
            *[(*worker, *local, "127.0.0.1")] * 2,
        ):
            stack.callback(stack.enter_context(subprocess.Popen(arguments, **quiet)).kill)
        yield address


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="CORPUS", type=click.Path(True, dir_okay=False, path_type=Path))
@click.option("-k", "--n-topics", default=100, help="The number of topics.")
@click.option("--documents", default=500_000, help="The corpus is repeated, in new orders.")
@click.option("--seeds", default=3, help="Of the speed part, whose figures are their medians.")
@click.option("--part", "parts", type=click.Choice(["speed", "quality", "large"]), multiple=True)
def main(path: Path, n_topics: int, documents: int, seeds: int, parts: tuple[str, ...]) -> None:
    """CORPUS is JSON Lines with a "text" field. Run nothing else meanwhile."""
    logging.disable(logging.CRITICAL)
    corpus, rng = Corpus.read(path), random.Random(0)
    passes = range(-(-documents // len(corpus.texts)))
    texts = [text for _ in passes for text in rng.sample(corpus.texts, len(corpus.texts))]
    with tempfile.TemporaryDirectory() as name, broker(Path(name, "kafka")) as address:
        folder, source = Path(name), f"kafka://{address}/docs"
        file = command.write_records(folder / "docs.jsonl", texts[:documents])
        command.run("feed", file, "--to", source, "--partitions", _PARTITIONS)
        click.echo(table.HEADER)
        trials = [Trial(corpus, n_topics, seed, 0, folder, folder) for seed in range(seeds)]
        for part in (p for p in (speed, quality, large) if p.__name__ in parts or not parts):
            own = trials if part is speed else trials[:1]
            table.print_rows(part.__name__, partial(part, source=source), own)


if __name__ == "__main__":
    main()
