"""Distributed training on a Kafka backlog: its speed, its quality, and the cost of a round."""

import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.processes import ONLINE_LDA
from benchmarks.harness.table import Measurement
from online_lda import load
from online_lda._snapshots.stores import open_store
from scripts.free_port import free_port

_SAMPLE_SECONDS = 1.0  # sampling more often would take CPU time from the processes being measured
# The "stage" labels of the workers' and the trainer's metrics, and their names in the table.
_WORKER_STAGES = {"read": "fetching and tokenising", "e_step": "the E-step"}
_TRAINER_STAGES = {
    "vocabulary": "the vocabulary update",
    "health": "health metrics",
    "lesson": "trials and copying the model",
    "global_step": "the global step",
    "checkpoint": "saving snapshots",
}


class _Counters(NamedTuple):
    """A trainer's clocks and metrics at one moment, or their increase between two moments."""

    wall_seconds: float
    trainer_cpu_seconds: float  # includes the scheduler, which runs in the trainer's process
    workers_cpu_seconds: float
    metrics: dict[str, float]  # by "name" or "name stage", without the prefix "online_lda_"

    @property
    def n_docs(self) -> float:
        return self.metrics.get("documents_total", 0)

    def since(self, earlier: "_Counters") -> "_Counters":
        return _Counters(
            self.wall_seconds - earlier.wall_seconds,
            self.trainer_cpu_seconds - earlier.trainer_cpu_seconds,
            self.workers_cpu_seconds - earlier.workers_cpu_seconds,
            {name: value - earlier.metrics.get(name, 0) for name, value in self.metrics.items()},
        )


class _Run(NamedTuple):
    """The result of running `online-lda train` on the whole backlog."""

    n_docs: int
    wall_seconds: float  # from the command's start to its exit
    samples: list[_Counters]  # each was taken within about a second after a step
    second_half_rate: float  # documents a second, according to the model's own history
    perplexity: float

    def second_half(self) -> _Counters:
        """The time and work that the second half of the documents took."""
        last = self.samples[-1]
        return last.since(next(each for each in self.samples if each.n_docs >= last.n_docs / 2))


def speed(experiment: Experiment, source: str) -> Iterator[Measurement]:
    """Compare the throughput and CPU time of one process, one worker and two workers."""
    one_process = _train(experiment, source)
    one_worker = _train(experiment, source, "--workers", 1)
    two_workers = _train(experiment, source, "--workers", 2)
    alone = one_process.second_half()
    for name, run, baseline, baseline_run in [
        ("One worker", one_worker, "one process", one_process),
        ("Two workers", two_workers, "one worker", one_worker),
    ]:
        yield Measurement(
            f"{name}: documents a second, from start to exit",
            one_process.n_docs / run.wall_seconds,
            baseline,
            one_process.n_docs / baseline_run.wall_seconds,
        )
        yield Measurement(
            f"{name}: documents a second, in the second half of the backlog",
            run.second_half_rate,
            baseline,
            baseline_run.second_half_rate,
        )
        half = run.second_half()
        used = {"workers": half.workers_cpu_seconds, "trainer": half.trainer_cpu_seconds}
        for process, seconds in used.items():
            yield Measurement(
                f"{name}: CPU µs a document in the {process}",
                1e6 * seconds / half.n_docs,
                "one process that does all the work",
                1e6 * alone.trainer_cpu_seconds / alone.n_docs,
            )
    yield _compare_perplexity(2, two_workers, one_process)
    yield from _cost_of_a_round(two_workers, experiment.n_topics)


def quality_with_many_shards(experiment: Experiment, source: str) -> Iterator[Measurement]:
    """Compare the perplexity of one process with that of rounds of 8 and 32 shards.

    Each thread of a worker takes its own shard, so two processes can simulate many workers.
    """
    one_process = _train(experiment, source)
    for n_shards in 8, 32:
        with _dask_cluster(n_threads=n_shards) as address:
            run = _train(experiment, source, "--cluster", address)
        yield _compare_perplexity(n_shards, run, one_process)


def round_with_many_topics(experiment: Experiment, source: str) -> Iterator[Measurement]:
    """Measure the cost of a round with ten times the topics."""
    n_topics = 10 * experiment.n_topics
    run = _train(replace(experiment, n_topics=n_topics), source, "--workers", 2)
    yield from _cost_of_a_round(run, n_topics)


def _compare_perplexity(n_shards: int, run: _Run, one_process: _Run) -> Measurement:
    measure = f"Perplexity with {n_shards} shards a round"
    return Measurement(measure, run.perplexity, "one process", one_process.perplexity)


def _cost_of_a_round(run: _Run, n_topics: int) -> Iterator[Measurement]:
    """Measure the mean round in the second half of a run, and the largest model that was sent."""
    half = run.second_half()
    n_rounds = half.metrics["cluster_rounds_total"]
    title = f"Two workers, K={n_topics:,}"

    def per_round(measure: str, seconds: float) -> Measurement:
        return Measurement(
            f"{title}: {measure}",
            1000 * seconds / n_rounds,
            "elapsed ms of a whole round",
            1000 * half.wall_seconds / n_rounds,
        )

    yield Measurement(f"{title}: documents a round", half.n_docs / n_rounds)
    megabytes = max(sample.metrics["cluster_model_bytes"] for sample in run.samples) / 1e6
    yield Measurement(f"{title}: most MB of the model sent to each worker in a round", megabytes)
    for stage, name in _WORKER_STAGES.items():
        seconds = half.metrics[f"cluster_worker_cpu_seconds_total {stage}"]
        yield per_round(f"workers' CPU ms a round for {name}", seconds)
    for stage, name in _TRAINER_STAGES.items():
        seconds = half.metrics.get(f"stage_seconds_sum {stage}", 0)
        yield per_round(f"trainer's elapsed ms a round for {name}", seconds)
    yield per_round("trainer's total CPU ms a round", half.trainer_cpu_seconds)
    yield per_round("workers' total CPU ms a round", half.workers_cpu_seconds)


def _train(experiment: Experiment, source: str, *options: object) -> _Run:
    """Run `online-lda train` to the end of the backlog, and measure it."""
    port = free_port()
    model = tempfile.mkdtemp(dir=experiment.scratch)
    settings = *experiment.train_options(model), "--metrics-port", port, *options
    command = [*ONLINE_LDA, "train", source, "--until-end", "--no-refine", *map(str, settings)]
    start = time.perf_counter()
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as trainer:
        samples = _sample_until_exit(trainer, port)
    if trainer.returncode:
        raise SystemExit(f"`{' '.join(command)}` exited with status {trainer.returncode}.")
    wall_seconds = time.perf_counter() - start

    history = open_store(model).read_newest().history()
    middle = history.ends.searchsorted(history.ends[-1] / 2)
    rate = (history.ends[-1] - history.ends[middle]) / (history.times[-1] - history.times[middle])
    perplexity = experiment.corpus.perplexity(experiment.corpus.topics_of(load(model)))
    return _Run(int(history.ends[-1]), wall_seconds, samples, rate, perplexity)


def _sample_until_exit(trainer: psutil.Popen, metrics_port: int) -> list[_Counters]:
    """Read the trainer's counters regularly, and keep each sample that shows more documents."""
    samples: list[_Counters] = []
    while trainer.poll() is None:
        with suppress(OSError, psutil.Error):
            sample = _read_counters(trainer, metrics_port)
            if sample.n_docs > (samples[-1].n_docs if samples else 0):
                samples.append(sample)
        time.sleep(_SAMPLE_SECONDS)
    if len(samples) > 2:
        samples.pop()  # the workers may have exited before the last sample
    return samples


def _read_counters(trainer: psutil.Process, metrics_port: int) -> _Counters:
    trainer_cpu, *workers_cpu = (sum(p.cpu_times()[:2]) for p in (trainer, *trainer.children()))
    with urllib.request.urlopen(f"http://127.0.0.1:{metrics_port}/metrics") as page:
        lines = [line for line in page.read().decode().splitlines() if "_bucket" not in line]
    metrics: dict[str, float] = {}
    for family in text_string_to_metric_families("\n".join(lines)):
        for name, labels, value, *_ in family.samples:
            key = f"{name} {labels.get('stage', '')}".strip().removeprefix("online_lda_")
            metrics[key] = metrics.get(key, 0) + value
    return _Counters(time.perf_counter(), trainer_cpu, sum(workers_cpu), metrics)


@contextmanager
def _dask_cluster(n_threads: int) -> Iterator[str]:
    """Run a scheduler and two workers with `n_threads` between them, and yield its address."""
    address = f"tcp://127.0.0.1:{free_port()}"
    dask = sys.executable, "-m", "dask"
    no_dashboard = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    worker_options = "--no-nanny", "--nthreads", str(n_threads // 2), *no_dashboard
    scheduler = *dask, "scheduler", *no_dashboard, "--host", address
    worker = *dask, "worker", address, *worker_options, "--host", "127.0.0.1"
    with ExitStack() as stack:
        for command in scheduler, worker, worker:
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        yield address
