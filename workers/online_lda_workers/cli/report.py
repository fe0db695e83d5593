import logging
from contextlib import ExitStack
from pathlib import Path

import click

from online_lda_workers.cli import options
from online_lda_workers.kafka.reading import Start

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
    from online_lda._snapshots import locations
    from online_lda_workers.endpoints import Endpoints, require_apart
    from online_lda_workers.publishing import Documents, write_report

    require_apart(sources, str(output), "--output", model)
    found = locations.read(model, snapshot)
    with ExitStack() as stack:
        opened = Endpoints(stack, kafka_config).archive(sources, input.layout, start)
        wants_dates = True if by or time_format or input.time_field else None
        documents = Documents(opened, input.decoder(dated=True), by, time_format, wants_dates)
        path = None if output == Path("-") else output
        write_report(locations.short_name(model), found, documents, path)
    log.info("wrote %s", output)
