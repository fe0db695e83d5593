"""`online-lda choose-k`: compares numbers of topics on a sample of documents."""

import json
from pathlib import Path
from typing import Any

import click

from online_lda._internal.records import InputOptions
from online_lda._internal.settings import K_CHOICES, SAMPLE_DOCS, FitPlan, read_word_lists
from online_lda_workers.cli import options, settings, source_options
from online_lda_workers.cli.options import option
from online_lda_workers.io.kafka.read_options import Start

_HEADER = "topics  perplexity    NPMI  diversity  unused  duplicates"
_ROW = "{n_topics:6} {perplexity:11,.0f} {npmi:7.3f} {diversity:10.2f} {unused:7} {duplicates:11}"
_ADVICE = """
Perplexity (lower is better) usually goes on falling. Take the most topics that keep NPMI near its
highest, with few unused or duplicates, and then read them."""


def _parse_numbers(text: str) -> list[int]:
    parts = text.replace(",", " ").replace(";", " ").split()
    if not parts or not all(part.isdecimal() for part in parts):
        raise ValueError(f"{text!r} is not a list of whole numbers, such as 10,20,50")
    return sorted(set(map(int, parts)))


@click.command("choose-k", short_help="Compare numbers of topics on a sample of documents.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@option(
    "-k",
    "--n-topics",
    type=_parse_numbers,
    multiple=True,
    default=[",".join(map(str, K_CHOICES))],
    metavar="N,...",
    help="The numbers of topics to compare, separated by commas.",
)
@option(
    "--sample",
    type=click.IntRange(50),
    default=SAMPLE_DOCS,
    help="The number of documents to sample at random from the sources.",
)
@settings.text_options
@options.json_option
@options.threads_option
@options.on_rejects_option
@source_options.archive_options
@settings.max_words_option
@settings.seed_option
def choose_k(
    sources: tuple[str, ...],
    n_topics: tuple[list[int], ...],
    sample: int,
    as_json: bool,
    threads: int,
    on_rejects: str,
    input_options: InputOptions,
    kafka_config: Path | None,
    start: Start,
    **given: Any,
) -> None:
    """Fit a model for each number of topics to one sample of documents, and compare their quality.

    A SOURCE is a file, a folder, - for standard input, or kafka://host:port/topic. A Kafka topic is
    read up to its current end. A tenth of the sample is held out to measure perplexity. No model is
    saved.
    """
    given = read_word_lists({name: value for name, value in given.items() if value is not None})
    numbers = sorted({k for listed in n_topics for k in listed})
    plans = [FitPlan.create(given | {"n_topics": k}) for k in numbers]
    from online_lda_workers.fit.archive_reader import ArchiveReader
    from online_lda_workers.fit.choose_k import compare

    reader = ArchiveReader(
        names=sources,
        parser=input_options.parser(),
        input_options=input_options,
        kafka_config=kafka_config,
        start=start,
        stops_on_rejects=on_rejects == "stop",
    )
    rows = compare(reader, plans, sample, threads)
    lines = [_HEADER, *map(_ROW.format_map, rows), _ADVICE]
    click.echo(json.dumps(rows) if as_json else "\n".join(lines))
