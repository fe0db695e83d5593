"""`online-lda score`: writes the topic weights of each document."""

import logging
from dataclasses import replace
from typing import Any

import click

from online_lda._internal.records import InputOptions, split_names
from online_lda_workers.cli import options, source_options
from online_lda_workers.cli.options import choice, option
from online_lda_workers.io.kafka.address import is_address
from online_lda_workers.io.kafka.read_options import ReadOptions, Start
from online_lda_workers.runtime import signals
from online_lda_workers.score.sinks import RESULT_FORMATS

log = logging.getLogger(__name__)


@click.command(short_help="Write each document's topic weights.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@option(
    "--to",
    default="-",
    metavar="DEST",
    help="Where to write the results: a file, - for standard output, or "
    "kafka://host:port/topic. A file is replaced, unless the scorer is in a consumer "
    "group.",
)
@option(
    "--output-format",
    type=choice(*RESULT_FORMATS),
    help="The format of the results. Without --wide, csv and tsv have only each document's "
    "three largest topics. parquet is always wide. "
    "avro needs a Kafka topic and --schema-registry.  [default: the format that DEST's suffix "
    "names; otherwise jsonl, or csv with --wide]",
)
@option(
    "--wide",
    is_flag=True,
    help="Give every weight, whatever --min-weight, in the columns topic_0, topic_1 and so on. "
    "All rows are scored with one snapshot.",
)
@options.keep_option
@option(
    "--tombstones",
    type=choice("score", "forward"),
    default="score",
    help="What to do with a Kafka record that has a key and no value: score it as an empty text, "
    "or forward it to DEST, which must be a Kafka topic, so that the key's result is deleted.",
)
@options.min_weight_option
@options.snapshot_option
@options.until_end_option
@options.on_rejects_option
@options.metrics_options
@source_options.input_options
@options.kafka_config_option
@option(
    "--group",
    help="The Kafka consumer group in which several scorers share the partitions.  [default: "
    "online-lda-scorer-TOPIC if DEST is a Kafka topic; otherwise no group]",
)
@options.start_option("Where to start reading a Kafka topic in which the group has no offset.")
@options.on_gap_option
def score(
    input_options: InputOptions,
    keep: tuple[str, ...],
    group: str | None,
    start: Start,
    until_end: bool,
    on_gap: str,
    on_rejects: str,
    tombstones: str,
    **job_options: Any,
) -> None:
    """Score the documents of each SOURCE with MODEL, and write one result per record, in order.

    MODEL is a model folder, s3://bucket/prefix, a snapshot file or the URL of `online-lda serve`. A
    SOURCE is a file, a folder, - for standard input, or kafka://host:port/topic.

    Files are scored with one snapshot. On Kafka and on a pipe, new snapshots are used as they
    appear.
    """
    if tombstones == "forward" and not is_address(job_options["to"]):
        raise click.UsageError("--tombstones forward needs a Kafka topic in --to.")
    with signals.stop_requests() as should_stop:
        from online_lda_workers.score.job import Job, run_scorer

        input_options = replace(input_options, keep=split_names(keep))
        job = Job(
            keep=input_options.kept_fields,
            parser=input_options.parser(),
            input_options=input_options,
            read_options=ReadOptions(group or "", start, until_end, skip_gaps=on_gap == "skip"),
            stops_on_rejects=on_rejects == "stop",
            forwards_tombstones=tombstones == "forward",
            **job_options,
        )
        is_complete = run_scorer(job, should_stop)
    if not (is_complete or any(map(is_address, job.sources))):
        log.warning("stopped before the end, so the results are not complete")
        raise click.Abort
