"""The options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

from online_lda._internal.records import check_time_format
from online_lda._internal.settings import MIN_WEIGHT
from online_lda_workers.cli import values
from online_lda_workers.io.kafka.read_options import ReadOptions

Decorator = Callable[[Any], Any]

PORT = click.IntRange(0, 65535)


def option(*names: str, **attributes: Any) -> Decorator:
    """Declare a click option with its OLDA_ environment variable, named after the long flag."""
    flag = next(name for name in names if name.startswith("--"))
    variable = "OLDA" + flag[1:].partition("/")[0].replace("-", "_").upper()
    return click.option(*names, envvar=variable, show_default=True, **attributes)


def together(*decorators: Decorator) -> Decorator:
    """Combine option decorators into one. The options keep their order in --help."""

    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


def start_option(help: str) -> Decorator:
    return option(
        "--start",
        type=values.start,
        default=ReadOptions().start,
        metavar="earliest|latest|TIME",
        help=f"{help} TIME is in ISO 8601, such as 2026-03-01T09:30, "
        "and in UTC unless it has an offset.",
    )


class _Lines(click.types.StringParamType):
    """The type of a repeatable option, whose environment variable has one value on each line."""

    envvar_list_splitter = "\n"


LINES = _Lines()


kafka_config_option = option(
    "--kafka-config",
    type=values.path,
    metavar="FILE",
    help="A file of Kafka client settings, such as those for TLS and SASL, as name=value "
    "lines or one JSON object.",
)
model_option = option(
    "--model",
    type=values.model_place,
    required=True,
    metavar="DIR",
    help="The model folder in which snapshots are saved, or s3://bucket/prefix.",
)
threads_option = option(
    "--threads",
    type=click.IntRange(1, 1024),
    default=1,
    help="The number of threads to use. It does not change the result.",
)
dead_letters_option = option(
    "--dead-letters",
    metavar="DEST",
    help="Where to write rejected records, each with its reason: a file, - for standard "
    "output, or kafka://host:port/topic.  [default: DIR/dead-letters.jsonl, or "
    "DIR/dead-letters/ in an object store]",
)
keep_option = option(
    "--keep",
    type=LINES,
    multiple=True,
    metavar="NAME,...",
    help="Columns or JSON paths of the input to copy into each result.",
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
csv_option = option("--csv", "as_csv", is_flag=True, help="Print CSV instead of a table.")
until_end_option = option(
    "--until-end",
    is_flag=True,
    help="Stop after the records that were in the Kafka topics when the command started, "
    "instead of waiting for more.",
)
on_gap_option = option(
    "--on-gap",
    type=choice("stop", "skip"),
    default="stop",
    help="What to do when Kafka records are gone, because they expired, their log was truncated "
    "or their topic was recreated: stop with an error, or skip to the records that remain.",
)
on_rejects_option = option(
    "--on-rejects",
    type=choice("stop", "skip"),
    default="stop",
    help="What to do when over 95% of the records of a file or Kafka topic are being "
    "rejected: stop with an error, or skip them and continue.",
)
host_option = option(
    "--host",
    default="127.0.0.1",
    help="The address on which the HTTP server listens. Use 0.0.0.0 to accept other machines.",
)
metrics_options = together(
    option(
        "--metrics-port",
        type=PORT,
        help="Serve Prometheus metrics at /metrics on this port, with /healthz and /readyz. 0 "
        "picks a free port.  [default: no server]",
    ),
    host_option,
)
min_weight_option = option(
    "--min-weight",
    type=values.weight,
    default=MIN_WEIGHT,
    metavar="0..1",
    help="Leave a topic out of a document's result if its weight is below this.",
)
snapshot_option = option(
    "--snapshot",
    type=click.IntRange(1),
    metavar="N",
    help="Use the snapshot with this number.  [default: the newest]",
)
time_format_option = option(
    "--time-format",
    type=check_time_format,
    metavar="FORMAT",
    help="The format of the dates in strptime's codes, such as %d/%m/%Y.  [default: detected "
    "from the dates]",
)


class _Period(click.Choice[str]):
    """The type of --by where it is a period. On `compare` it is a field, so users confuse them."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return super().convert(value, param, ctx)
        except click.BadParameter as error:
            self.fail(f"{error.message} To split by a field, pass it to --group-by.", param, ctx)


by_option = option(
    "--by",
    type=_Period(["day", "week", "month", "quarter", "year", "decade"], case_sensitive=False),
    help="The length of the periods into which documents are grouped by date.  [default: "
    "chosen to suit the dates]",
)
