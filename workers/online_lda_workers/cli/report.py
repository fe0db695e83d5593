"""`online-lda report`: writes the HTML report of a model."""

import logging
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import click

from online_lda._internal.records import InputOptions
from online_lda_workers.cli import options, shares, source_options, values
from online_lda_workers.io.kafka.read_options import Start

log = logging.getLogger(__name__)


@click.command(short_help="Write an HTML report of a model's topics.")
@click.argument("model")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@options.option(
    "-o",
    "--output",
    type=values.path,
    default="report.html",
    metavar="FILE",
    help="The HTML file to write, or - for standard output.",
)
@shares.field_option(
    "--group-by",
    help="Show each topic's share in each group of this field, as `compare` gives it.",
)
@options.by_option
@options.time_format_option
@options.snapshot_option
@source_options.archive_options
def report(
    model: str,
    sources: tuple[str, ...],
    output: Path,
    group_by: str | None,
    by: str | None,
    time_format: str | None,
    snapshot: int | None,
    input_options: InputOptions,
    kafka_config: Path | None,
    start: Start,
) -> None:
    """Write a report of MODEL's topics, as one HTML file that needs no network.

    If you give a SOURCE, the report also quotes each topic's best documents, and shows trends over
    the documents' dates. In the page you can rename topics, and download the names as labels.csv.

    MODEL is a model folder, s3://bucket/prefix, a snapshot file or the URL of `online-lda serve`. A
    SOURCE is a file, a folder, - for standard input, or kafka://host:port/topic. A Kafka topic is
    read up to its current end.
    """
    from online_lda._internal.models import open_source, read_snapshot
    from online_lda._internal.report import Dates
    from online_lda_workers.io.endpoints import Endpoints, require_no_overlap
    from online_lda_workers.score.report import Corpus, write_report

    if group_by is not None and not sources:
        raise click.UsageError(
            f"--group-by {group_by} names a field of documents, so give a SOURCE."
        )
    require_no_overlap(sources, str(output), "--output", model)
    chosen_snapshot = read_snapshot(model, snapshot)
    dates: Dates = "required" if by or time_format or input_options.time_field else "optional"
    input_options = replace(input_options, keep=(group_by,) if group_by else ())
    with ExitStack() as stack:
        opened = Endpoints(stack, kafka_config).archive(sources, input_options, start)
        parser = input_options.parser(dated=True)
        corpus = Corpus(opened, parser, dates, by, time_format, group_by)
        path = None if output == Path("-") else output
        write_report(open_source(model).short_name, chosen_snapshot, corpus, path)
    log.info("wrote %s", output)
