import logging
from typing import Any

import click

from online_lda._internal.records import split_names
from online_lda_workers.cli import options
from online_lda_workers.cli.options import choice, option
from online_lda_workers.io.kafka.address import is_address
from online_lda_workers.io.kafka.read_options import ReadOptions, Start
from online_lda_workers.runtime import signals
from online_lda_workers.score.sinks import RESULT_FORMATS

log = logging.getLogger(__name__)


@click.command(short_help="Give each document its topics.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@option("--to", default="-", metavar="DEST", help="A file, - or kafka://host:port/topic.")
@option(
    "--output-format",
    type=choice(*RESULT_FORMATS),
    help="[default: by DEST's suffix, or else jsonl]",
)
@option(
    "--keep",
    type=options.LINES,
    multiple=True,
    metavar="NAME,...",
    help="Columns or JSON paths of the input to copy into each result.",
)
@options.min_weight_option
@options.snapshot_option
@options.until_end_option
@options.on_rejects_option
@options.metrics_options
@options.input_options
@options.kafka_config_option
@option(
    "--group",
    help="The consumer group that scorers share.  "
    "[default: online-lda-scorer-TOPIC if DEST is a topic, and else none]",
)
@options.start_option("Where to begin if the group has no position.")
@options.on_gap_option
def score(
    input: options.Input,
    keep: tuple[str, ...],
    group: str | None,
    start: Start,
    until_end: bool,
    on_gap: str,
    on_rejects: str,
    **given: Any,
) -> None:
    """Write one result for each record of each SOURCE, in order.

    MODEL is a model folder, a snapshot file or the URL of online-lda serve. A SOURCE is as for
    train. On Kafka and on a pipe, new snapshots are used as they appear.
    """
    with signals.stop_requests() as should_stop:
        from online_lda_workers.score.job import Job, run_scorer

        job = Job(
            keep=split_names(keep),
            parser=input.parser(keep=split_names(keep)),
            file_options=input.file_options,
            reading=ReadOptions(group or "", start, until_end, skip_gaps=on_gap == "skip"),
            stops_on_rejects=on_rejects == "stop",
            **given,
        )
        is_whole = run_scorer(job, should_stop)
    if not (is_whole or any(map(is_address, job.sources))):
        log.warning("stopped before the end, so the results are not complete")
        raise click.Abort
