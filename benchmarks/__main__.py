"""`python -m benchmarks`: online-lda's speed and quality, compared with other libraries."""

from functools import partial
from pathlib import Path

import click

from benchmarks.harness import options
from benchmarks.harness.corpus import Corpus
from benchmarks.harness.runner import Part, open_runner
from benchmarks.parts import (
    batch_algorithms,
    file_formats,
    footprint,
    kafka_pipeline,
    large_models,
    library_speed,
    neighbours,
    object_store,
    one_pass,
    quality,
    race,
    scaling,
    schema_formats,
    serving,
    stability,
    stages,
    young_models,
)
from benchmarks.peers.tuned import PEERS
from online_lda import OnlineLDA
from online_lda_workers.compile_kernels import run_every_kernel

_MATRIX_PARTS: dict[str, Part] = {
    "pass": one_pass.speed_and_perplexity,
    "race": race.race,
    "gibbs": quality.twenty_passes,
    "vocabulary": scaling.larger_vocabulary,
}
_TEXT_PARTS: dict[str, Part] = {
    "text": quality.raw_text,
    "kafka": kafka_pipeline.throughput,
    "overlap": kafka_pipeline.two_threads,
    "schemas": schema_formats.throughput,
    "store": object_store.training_speed,
    "threads": scaling.two_threads,
    "library_threads": library_speed.two_threads,
    "transform": scaling.transform_latency,
    "memory": footprint.peak_ram,
    "start": footprint.start_up_time,
    "stages": stages.time_by_stage,
    "serving": serving.http_load,
}
_OPTIONAL_PARTS: dict[str, Part] = {
    "algorithms": batch_algorithms.all_algorithms,
    "sampler": batch_algorithms.algorithms_for_many_topics,
    "similar": neighbours.speed_and_agreement,
    "formats": file_formats.time_and_ram,
    "text_speed": library_speed.raw_text,
    "many": large_models.lists_and_table,
    "compact": large_models.compact_snapshots,
    "large": large_models.peak_ram,
    "young": young_models.by_age,
    "drop_in": batch_algorithms.scikit_learn_estimator,
    "stability": stability.against_labels,
}
_PARTS = _MATRIX_PARTS | _TEXT_PARTS | _OPTIONAL_PARTS


@options.command
@options.corpus
@options.n_topics
@options.seeds
@options.sweeps
@options.parts(_PARTS)
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    help="Save a chart of the race part's first seed to this image file.",
)
@click.option(
    "--budget",
    type=click.FloatRange(min=0, min_open=True),
    default=25,
    help="The CPU seconds that each library gets in the race part.",
)
@click.option(
    "--peer",
    "peers",
    type=click.Choice(list(PEERS), case_sensitive=False),
    multiple=True,
    default=list(PEERS),
    show_default="all",
    help="Race only this library. Repeat the option for several. pip installs bigartm and "
    "rustmallet into an environment of their own, which --keep keeps.",
)
@options.keep
def main(
    path: Path,
    n_topics: int,
    seeds: int,
    sweeps: int,
    parts: tuple[str, ...],
    plot: Path | None,
    budget: float,
    peers: tuple[str, ...],
    keep: Path | None,
) -> None:
    """Compare online-lda's speed and quality with other libraries.

    CORPUS is JSON Lines with a "text" field, or word counts in LDA-C format if its name has
    ".ldac". It may be compressed.

    \b
    Parts for any corpus:
      pass        the speed and perplexity of one pass, in each online library
      race        the CPU time that each library needs to reach a given perplexity
      gibbs *     the quality of the topics after 20 passes
      vocabulary  the time of a step with ten times the vocabulary

    \b
    Parts that need text:
      text        perplexity from raw text and from the count matrix
      kafka       throughput from Kafka to a snapshot (needs Java and Maven)
      overlap     the same on two threads, on one, and in two processes
      schemas     throughput on Avro and Protobuf, and on JSON (needs Java and Maven)
      store       training to an S3 server and to a folder (needs SeaweedFS)
      threads     throughput of `online-lda train` on two threads and on one
      library_threads  the same in Python, and in two processes
      transform   the time to score one text
      memory      peak RAM on a short stream and on a long one
      start       the start-up time of `online-lda train`
      stages      the time in each stage of learning
      serving     throughput and latency of `online-lda serve`

    \b
    Parts that run only if --part names them:
      algorithms  every algorithm of `fit_batch`
      sampler     only its "online" and "gibbs" algorithms, for a large K
      similar     the speed, RAM and neighbours of `online-lda similar`
      formats     the time and peak RAM to read each file format, at two sizes
      text_speed  learning raw text in Python, beside an earlier release
      many        for a large K, speed beside an earlier release, and quality beside a dense table
      compact     the size and perplexity of a compact snapshot
      large       the peak RAM to train, resume and serve 10,000 topics
      young       what a model knows after its first documents
      drop_in     the estimator in online_lda.sklearn and scikit-learn's own
      stability   whether stable topics agree with the documents' "label"
    """
    corpus = Corpus.read(path)
    names = parts or list(_MATRIX_PARTS | _TEXT_PARTS if corpus.texts else _MATRIX_PARTS)
    for name in names:
        if (
            name in (*_TEXT_PARTS, "similar", "formats", "young", "text_speed", "large")
            and not corpus.texts
        ):
            raise click.UsageError(
                f"the {name} part needs text, but {path.name} has only word counts. "
                "Pass a JSON Lines corpus."
            )
    if "stability" in names and not corpus.labels:
        raise click.UsageError('the stability part needs a "label" in every record.')
    _load_kernels(corpus)
    available = _PARTS | {"race": partial(race.race, peers=peers, budget=budget, plot=plot)}
    with open_runner(n_topics, seeds, sweeps, keep) as runner:
        for name in names:
            runner.run(name, available[name], corpus)


def _load_kernels(corpus: Corpus) -> None:
    """Use the compiled kernels once, so that no timing includes loading them."""
    run_every_kernel()
    OnlineLDA().partial_fit(corpus.train[:100])
    OnlineLDA().partial_fit(corpus.texts[:100] or ["load the kernels"])


if __name__ == "__main__":
    main()
