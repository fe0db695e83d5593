"""`online-lda evaluate`: measures a model's quality on held-out documents."""

import dataclasses
import json
from contextlib import ExitStack
from math import isnan
from pathlib import Path
from typing import Any

import click

from online_lda._internal.records import InputOptions
from online_lda_workers.cli import options, source_options
from online_lda_workers.io.kafka.read_options import Start
from online_lda_workers.runtime import console


@click.command(short_help="Measure a model's perplexity, coherence and diversity.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.json_option
@source_options.archive_options
def evaluate(
    model: str,
    sources: tuple[str, ...],
    as_json: bool,
    input_options: InputOptions,
    kafka_config: Path | None,
    start: Start,
) -> None:
    """Measure MODEL's perplexity, coherence (NPMI) and diversity on the documents of each SOURCE.

    Use documents that the model has not learned. The model is not changed, and no Kafka offsets are
    committed.

    MODEL is a model folder, s3://bucket/prefix, a snapshot file or the URL of `online-lda serve`. A
    SOURCE is a file, a folder, - for standard input, or kafka://host:port/topic. A Kafka topic is
    read up to its current end.
    """
    from online_lda._internal.models import describe_topics, read_snapshot
    from online_lda_workers.io.endpoints import Endpoints
    from online_lda_workers.score.evaluate import evaluate_sources

    snapshot = read_snapshot(model)
    parser = input_options.parser()
    topic_model = snapshot.model()
    with ExitStack() as stack, console.progress() as show:
        opened = Endpoints(stack, kafka_config).archive(sources, input_options, start)
        with console.announcing_compilation():
            evaluation, n_rejected = evaluate_sources(topic_model, opened, parser, show)
    result = {"snapshot": snapshot.header.snapshot, **dataclasses.asdict(evaluation)}
    result |= {"generations": snapshot.generations, "rejected": n_rejected}
    result["topic_npmi"] = [None if isnan(npmi) else npmi for npmi in evaluation.topic_npmi]
    click.echo(
        json.dumps(result) if as_json else _as_text(result, describe_topics(snapshot, topic_model))
    )


def _as_text(result: dict[str, Any], rows: list[Any]) -> str:
    """Format the topics and then the summary, so a long table cannot push it off the screen."""
    lines = ["topic  gen    NPMI  share  top words"]
    pairs = [(result["topic_npmi"][row["topic"]], row) for row in rows]
    for npmi, row in sorted(pairs, key=lambda pair: 2 if pair[0] is None else -pair[0]):
        figure = "" if npmi is None else f"{npmi:.3f}"
        words = console.printable(" ".join(entry["word"] for entry in row["words"]))
        numbers = "{topic:5} {generation:4} {0:>7} {share:6.1%}  ".format(figure, **row)
        lines.append(numbers + (words or "(no support)"))
    unknown = result["unknown_tokens"] / (result["known_tokens"] + result["unknown_tokens"])
    summary = """
documents   {documents:,}, in which {unknown:.1%} of the tokens are unknown and left out
perplexity  {perplexity:,.0f}, against {unigram_perplexity:,.0f} without topics (lower is better)
NPMI        {npmi:.3f} (from -1 to 1; higher is better)
diversity   {diversity:.2f} (up to 1); {duplicates} of the topics duplicate another"""
    return "\n".join([*lines, summary.format(unknown=unknown, **result)])
