"""The benchmark command: `python -m benchmarks CORPUS`."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks import batch, footprint, quality, scaling, stages, stream, table
from benchmarks.corpus import Corpus
from benchmarks.race import race
from benchmarks.serving import serving
from benchmarks.trial import Figure, Trial
from online_lda import OnlineLDA, fit_batch

_Part = Callable[[Trial], Iterator[Figure]]
_ON_COUNTS: list[_Part] = [race, quality.gibbs, scaling.vocabulary]
_ON_REQUEST: list[_Part] = [batch.algorithms, batch.sampler, batch.drop_in]
_ON_TEXT: list[_Part] = [
    quality.text,
    stream.kafka,
    scaling.threads,
    scaling.transform,
    footprint.memory,
    footprint.start,
    stages.stages,
    serving,
]
_PARTS = {part.__name__: part for part in _ON_COUNTS + _ON_TEXT + _ON_REQUEST}
_POSITIVE = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="CORPUS", type=click.Path(True, dir_okay=False, path_type=Path))
@click.option("-k", "--n-topics", type=_POSITIVE, default=100, help="The number of topics.")
@click.option("--seeds", type=_POSITIVE, default=3, help="Each figure is the median of this many.")
@click.option("--sweeps", type=_POSITIVE, default=1000, help="Of the sampler in the gibbs part.")
@click.option("--part", "parts", type=click.Choice(_PARTS), multiple=True, help="Run only these.")
@click.option("--plot", type=click.Path(path_type=Path), help="Draw the first seed's race here.")
@click.option("--keep", type=click.Path(path_type=Path), help="Reuse the gibbs part's samples.")
def main(
    path: Path,
    n_topics: int,
    seeds: int,
    sweeps: int,
    parts: tuple[str, ...],
    plot: Path | None,
    keep: Path | None,
) -> None:
    """Run online-lda beside its peers, and print a table. Run nothing else meanwhile.

    CORPUS is JSON Lines with a "text" field, or counts in LDA-C format if its name has ".ldac".
    It may be compressed.
    """
    logging.disable(logging.CRITICAL)  # gensim's advice, and kafka-python's waiting for the broker
    corpus = Corpus.read(path)
    possible = _ON_COUNTS + _ON_TEXT if corpus.texts else _ON_COUNTS
    if lacking := [name for name in parts if _PARTS[name] not in possible + _ON_REQUEST]:
        raise click.UsageError(f"the {lacking[0]} part needs text, and {path.name} has counts.")
    for docs in (corpus.train[:100], corpus.texts[:100] or ["load the kernels"]):
        OnlineLDA().partial_fit(docs)  # so that no timing includes loading the kernels
    for algorithm in "cvb0", "gibbs":
        fit_batch(corpus.train[:100], 2, algorithm=algorithm, passes=2)

    click.echo(table.HEADER)
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        trials = [Trial(corpus, n_topics, s, sweeps, folder, keep or folder) for s in range(seeds)]
        for part in [_PARTS[name] for name in parts] or possible:
            table.print_rows(
                part.__name__, partial(race, plot=plot) if part is race else part, trials
            )


if __name__ == "__main__":
    main()
