"""`python -m benchmarks.cluster`: training with Dask workers, compared with one process."""

import math
import random
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from benchmarks.harness import options
from benchmarks.harness.broker import feed, kafka_broker
from benchmarks.harness.corpus import Corpus
from benchmarks.harness.runner import open_runner
from benchmarks.parts import workers

_PARTITIONS = 4
_PARTS = {
    "speed": workers.speed,
    "quality": workers.quality_with_many_shards,
    "large": workers.round_with_many_topics,
}


@options.command
@options.corpus
@options.n_topics
@click.option(
    "--documents",
    type=options.POSITIVE,
    default=500_000,
    help="The size of the backlog. The corpus is reshuffled and repeated to fill it.",
)
@options.seeds
@options.parts(_PARTS)
def main(path: Path, n_topics: int, documents: int, seeds: int, parts: tuple[str, ...]) -> None:
    """Train on a Kafka backlog with Dask workers, and compare that with one process.

    CORPUS is JSON Lines with a "text" field. The Kafka broker needs Java and Maven.

    \b
    Parts:
      speed    throughput with one and two workers, and where a round's time goes
      quality  perplexity with 8 and 32 shards a round (always one seed)
      large    where a round's time goes with ten times the topics (always one seed)
    """
    corpus = Corpus.read(path)
    with open_runner(n_topics, seeds) as runner, kafka_broker(runner.scratch / "kafka") as address:
        source = f"kafka://{address}/docs"
        feed(source, _backlog(corpus.texts, documents), _PARTITIONS, runner.scratch)
        for name, part in _PARTS.items():
            if name in parts or not parts:
                n_seeds = seeds if name == "speed" else 1
                replace(runner, n_seeds=n_seeds).run(name, partial(part, source=source), corpus)


def _backlog(texts: list[str], n_docs: int) -> list[str]:
    """Repeat the texts, in another random order each time, until there are `n_docs`."""
    rng = random.Random(0)
    n_passes = math.ceil(n_docs / len(texts))
    return [text for _ in range(n_passes) for text in rng.sample(texts, len(texts))][:n_docs]


if __name__ == "__main__":
    main()
