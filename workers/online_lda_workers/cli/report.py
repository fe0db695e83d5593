import logging
from contextlib import ExitStack
from pathlib import Path

import click

from online_lda_workers.cli import options
from online_lda_workers.io.kafka.read_options import Start

log = logging.getLogger(__name__)


@click.command(short_help="Write a report that any browser opens.")
@click.argument("model")
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@options.option(
    "-o", "--output", type=options.path, default="report.html", metavar="FILE", help="Or -."
)
@options.by_option
@options.time_format_option
@options.snapshot_option
@options.archive_options
def report(
    model: str,
    sources: tuple[str, ...],
    output: Path,
    by: str | None,
    time_format: str | None,
    snapshot: int | None,
    input: options.Input,
    kafka_config: Path | None,
    start: Start,
) -> None:
    """Write the topics of MODEL as one HTML file that needs no network.

    Given a SOURCE, the report also quotes each topic's best documents, and shows the trends by
    their dates.
    """
    from online_lda._internal.models import open_source, read_snapshot
    from online_lda_workers.io.endpoints import Endpoints, require_no_overlap
    from online_lda_workers.score.report import Corpus, write_report

    require_no_overlap(sources, str(output), "--output", model)
    found, wants_dates = read_snapshot(model, snapshot), by or time_format or input.time_field
    with ExitStack() as stack:
        opened = Endpoints(stack, kafka_config).archive(sources, input.file_options, start)
        parser = input.parser(dated=True)
        corpus = Corpus(opened, parser, "required" if wants_dates else "optional", by, time_format)
        path = None if output == Path("-") else output
        write_report(open_source(model).short_name, found, corpus, path)
    log.info("wrote %s", output)
