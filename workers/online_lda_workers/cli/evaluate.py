import dataclasses
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from online_lda_workers import console
from online_lda_workers.cli import options
from online_lda_workers.kafka.reading import Start


@click.command(short_help="Measure a model's perplexity, coherence and diversity.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.json_option
@options.archive_options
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
    from online_lda._descriptions import describe_topics
    from online_lda._inference.top_words import TOP_WORDS
    from online_lda._snapshots import locations
    from online_lda_workers import evaluating
    from online_lda_workers.endpoints import Endpoints

    snapshot, decoder = locations.read(model), input.decoder()
    topics = snapshot.model()
    with ExitStack() as stack, console.progress() as show:
        opened = Endpoints(stack, kafka_config).archive(sources, input.layout, start)
        with console.announcing_compilation():
            found, n_rejected = evaluating.evaluate_sources(topics, opened, decoder, show)
    result = {"snapshot": snapshot.header.snapshot, **dataclasses.asdict(found)}
    result |= {"generations": snapshot.generations, "rejected": n_rejected}
    click.echo(
        json.dumps(result)
        if as_json
        else _report(result, describe_topics(snapshot, topics, TOP_WORDS))
    )


def _report(result: dict[str, Any], rows: list[Any]) -> str:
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
