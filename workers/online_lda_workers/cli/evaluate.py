import dataclasses
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from online_lda_workers import console
from online_lda_workers.cli import options, topics
from online_lda_workers.kafka.reading import Reading, Start


@click.command(short_help="Measure a model's perplexity, coherence and diversity.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.json_option
@options.input_options
@options.kafka_config_option
@options.start_option("Where to begin in a topic.")
def evaluate(
    model: str,
    sources: tuple[str, ...],
    as_json: bool,
    input: options.Input,
    kafka_config: Path | None,
    start: Start,
) -> None:
    """Score MODEL on the documents of each SOURCE, which it should not have learned.

    A SOURCE is as for train. A Kafka topic is read up to the end that it has now. Nothing is
    changed, in the model or on the broker.
    """
    from online_lda._inference.top_words import TOP_WORDS
    from online_lda._snapshots.store import read_newest
    from online_lda_workers import evaluating
    from online_lda_workers.endpoints import Endpoints

    snapshot = read_newest(model)
    with ExitStack() as stack, console.progress() as show:
        endpoints = Endpoints(stack, kafka_config)
        opened = endpoints.files(sources, input.layout)
        opened += endpoints.topics(sources, Reading(start=start, until_end=True))
        decoder = input.decoder
        with console.announcing_compilation():
            found, n_rejected = evaluating.evaluate_sources(snapshot.model(), opened, decoder, show)
    result = {"snapshot": snapshot.header.snapshot, **dataclasses.asdict(found)}
    result |= {"generations": snapshot.generations, "rejected": n_rejected}
    click.echo(
        json.dumps(result) if as_json else _report(result, topics.describe(snapshot, TOP_WORDS))
    )


def _report(result: dict[str, Any], rows: list[dict[str, Any]]) -> str:
    """The summary comes last, where a long table does not push it off the screen."""
    lines = ["topic  gen    NPMI  share  top words"]
    for npmi, row in sorted(zip(result["topic_npmi"], rows, strict=True), key=lambda p: -p[0]):
        words = console.printable(" ".join(entry["word"] for entry in row["words"]))
        lines.append("{topic:5} {generation:4} {0:7.3f} {share:6.1%}  ".format(npmi, **row) + words)
    unknown = result["unknown_tokens"] / (result["known_tokens"] + result["unknown_tokens"])
    summary = """
documents   {documents:,}, in which {unknown:.1%} of the tokens are unknown and left out
perplexity  {perplexity:,.0f}, against {unigram_perplexity:,.0f} without topics (lower is better)
NPMI        {npmi:.3f} (from -1 to 1; higher is better)
diversity   {diversity:.2f} (up to 1); {duplicates} of the topics repeat another"""
    return "\n".join([*lines, summary.format(unknown=unknown, **result)])
