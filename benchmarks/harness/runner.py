"""Runs parts of the benchmark once for each seed, and prints their rows of the table."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.harness import table
from benchmarks.harness.corpus import Corpus
from benchmarks.harness.experiment import Experiment

Part = Callable[[Experiment], Iterable[table.Measurement]]


@dataclass(frozen=True)
class Runner:
    """Runs parts with one command's settings. `Experiment` describes the fields."""

    n_topics: int
    n_seeds: int
    gibbs_sweeps: int
    scratch: Path
    cache: Path

    def run(self, name: str, part: Part, corpus: Corpus) -> None:
        """Run a part with each seed, and then print its rows on standard output."""
        measurements = []
        for seed in range(self.n_seeds):
            click.echo(f"Running the {name} part with seed {seed}", err=True)
            experiment = Experiment(
                corpus, self.n_topics, seed, self.gibbs_sweeps, self.scratch, self.cache
            )
            for measurement in part(experiment):
                print_progress(str(measurement))
                measurements.append(measurement)
        for row in table.rows(measurements):
            click.echo(row)


@contextmanager
def open_runner(
    n_topics: int, n_seeds: int, gibbs_sweeps: int = 0, cache: Path | None = None
) -> Iterator[Runner]:
    """Print the table's header, make a scratch folder, and limit BLAS and OpenMP to one thread."""
    click.echo(table.HEADER)
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        scratch = Path(name)
        yield Runner(n_topics, n_seeds, gibbs_sweeps, scratch, cache or scratch)


def print_progress(line: str) -> None:
    """Show an intermediate result on standard error, so that it stays out of the table."""
    click.echo(f"  {line}", err=True)
