"""`online-lda feed`: sends the documents of files to a Kafka topic."""

import logging
from contextlib import ExitStack
from pathlib import Path

import click

from online_lda._internal.errors import InputError
from online_lda._internal.records import InputOptions
from online_lda_workers.cli import options, source_options
from online_lda_workers.cli.options import option
from online_lda_workers.io.feed import feed_records
from online_lda_workers.io.kafka.address import Address, is_address
from online_lda_workers.runtime import console, signals

log = logging.getLogger(__name__)


@click.command(short_help="Send the documents of files to a Kafka topic.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@option(
    "--to",
    required=True,
    metavar="ADDRESS",
    help="The Kafka topic to write to, as kafka://host:port/topic.",
)
@option(
    "--partitions",
    type=click.IntRange(1, 2**31 - 1),
    help="The number of partitions, if the Kafka topic has to be created.  [default: the "
    "broker's setting]",
)
@source_options.input_options
@options.kafka_config_option
def feed(
    files: tuple[str, ...],
    to: str,
    partitions: int | None,
    input_options: InputOptions,
    kafka_config: Path | None,
) -> None:
    """Send the documents of each FILE to a Kafka topic, which is created if it is missing.

    A FILE is a file, a folder, or - for standard input. Each record is keyed by its id. Exit status
    0 means that the broker confirmed every record. With --from-dead-letters, a FILE may also be a
    Kafka topic.
    """
    from online_lda_workers.io.endpoints import Endpoints, require_no_overlap
    from online_lda_workers.io.schemas.decoder import use_registry
    from online_lda_workers.io.schemas.registry import Waiting

    topic = Address.parse(to).topics[0]
    parser = input_options.parser(dated=True)
    if any(map(is_address, files)) and not input_options.unwrap:
        raise click.UsageError("feed reads files. The Kafka address goes after --to.")
    require_no_overlap(files, to, "--to")
    with ExitStack() as stack:
        endpoints = Endpoints(stack, kafka_config)
        sources = endpoints.archive(files, input_options, "earliest")
        sink = endpoints.sink(to, partitions)
        with console.progress() as show, signals.stop_requests() as should_stop:
            use_registry(input_options, Waiting(should_stop))
            counts = feed_records(sources, parser, sink, show, should_stop)
    filtered = f", and filtered out {counts.filtered:,}" if counts.filtered else ""
    log.info(f"sent {counts.sent:,} records to topic {topic}{filtered}")
    if counts.malformed:
        log.warning(
            f"{counts.malformed:,} malformed records were sent unchanged; train rejects them"
        )
    if counts.left_out:
        raise InputError(f"{counts.left_out:,} records were not sent; the first are named above.")
    if should_stop():
        raise click.Abort
