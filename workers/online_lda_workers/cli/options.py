"""Options that several commands share, and the kinds of value that they take."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from online_lda._internal.records import (
    FORMATS,
    TIME_FIELDS,
    FileOptions,
    MessageParser,
    check_time_format,
    split_names,
)
from online_lda._internal.settings import MIN_WEIGHT
from online_lda_workers.io.kafka.read_options import ReadOptions, Start

Decorator = Callable[[Any], Any]

PORT = click.IntRange(0, 65535)


def option(*names: str, **attributes: Any) -> Decorator:
    """An option with its OLDA_ variable, which is the same in every command."""
    flag = next(name for name in names if name.startswith("--"))
    variable = "OLDA" + flag[1:].partition("/")[0].replace("-", "_").upper()
    return click.option(*names, envvar=variable, show_default=True, **attributes)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


def seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise ValueError(f"{text} is not a number of seconds")
    return value


def _weight(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise ValueError(f"{text} is not from 0 to 1")
    return value


def start(text: str) -> Start:
    if (word := text.lower()) in ("earliest", "latest"):
        return "earliest" if word == "earliest" else "latest"
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(
            f"{text!r} is not earliest, latest or a time such as 2026-03-01T09:30"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding; try utf-16 or cp1252") from None
    return name


def path(text: str) -> Path:
    if not text:  # an unset shell variable must not mean the current folder
        raise ValueError("the path is empty")
    if "://" in text:
        raise ValueError("it must be a path on this machine, and not an address")
    return Path(text)


def start_option(help: str) -> Decorator:
    return option(
        "--start",
        type=start,
        default=ReadOptions().start,
        metavar="earliest|latest|TIME",
        help=f"{help} TIME is ISO 8601, UTC by default.",
    )


class _Lines(click.types.StringParamType):
    envvar_list_splitter = "\n"  # in a variable, several values stand on lines of their own


LINES = _Lines()


@dataclass(frozen=True, slots=True)
class Input:
    file_options: FileOptions
    id_field: str
    time_field: str | None
    strip: tuple[str, ...]

    def parser(self, dated: bool = False, keep: Sequence[str] = ()) -> MessageParser:
        times = () if not dated else [self.time_field] if self.time_field else TIME_FIELDS
        file_options = self.file_options
        return MessageParser(
            file_options.format, file_options.columns, self.id_field, self.strip, times, keep
        )


def input_options(command: Callable[..., None]) -> Any:
    """The options of every command that takes a SOURCE. They reach it as `input`."""

    @functools.wraps(command)
    def gathered(
        format: str,
        encoding: str,
        text_field: tuple[str, ...],
        id_field: str,
        time_field: str | None,
        strip: tuple[str, ...],
        vocabulary: Path | None,
        **rest: Any,
    ) -> None:
        if not (fields := split_names(text_field)):
            raise click.UsageError("--text-field is empty.")
        file_options = FileOptions(format, encoding, fields, vocabulary)
        command(input=Input(file_options, id_field, time_field, strip), **rest)

    return _input_options(gathered)


_input_options = together(
    option(
        "--format",
        type=choice(*FORMATS),
        default="auto",
        help="With auto, a file's name and first line tell, and a record with { first is JSON.",
    ),
    option("--encoding", type=_encoding, default="utf-8", metavar="NAME", help="Of files."),
    option(
        "--text-field",
        type=LINES,
        multiple=True,
        default=["text"],
        metavar="NAME,...",
        help="The columns or JSON paths that hold the text, as in subject,comments[].body.",
    ),
    option(
        "--id-field",
        default="id",
        metavar="NAME",
        help="The column or JSON path that names the document.",
    ),
    option(
        "--time-field",
        metavar="NAME",
        help="The column or JSON path of the document's date, for trends, report and feed.  "
        f"[default: {', '.join(TIME_FIELDS)}]",
    ),
    option(
        "--strip",
        type=LINES,
        multiple=True,
        metavar="REGEX",
        help="Remove what matches from each text. ^ and $ match at each line. It can be repeated.",
    ),
    option(
        "--vocabulary",
        type=path,
        metavar="FILE",
        help="The words of an ldac, uci or mm file.  [default: the one beside it]",
    ),
)
kafka_config_option = option(
    "--kafka-config", type=path, metavar="FILE", help="TLS, SASL and other client settings."
)
model_option = option(
    "--model", type=path, required=True, metavar="DIR", help="Where the snapshots go."
)
threads_option = option(
    "--threads", type=click.IntRange(1, 1024), default=1, help="How many cores to use."
)
dead_letters_option = option(
    "--dead-letters",
    metavar="DEST",
    help="A file, - or kafka://… for bad records.  [default: DIR/dead-letters.jsonl]",
)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
csv_option = option("--csv", "as_csv", is_flag=True, help="Print CSV.")
until_end_option = option(
    "--until-end", is_flag=True, help="Stop at the end that the topics had at the start."
)
on_gap_option = option(
    "--on-gap",
    type=choice("stop", "skip"),
    default="stop",
    help="What to do when unread records have been deleted.",
)
on_rejects_option = option(
    "--on-rejects",
    type=choice("stop", "skip"),
    default="stop",
    help="What to do when nearly every record of a file or topic is rejected.",
)
host_option = option("--host", default="127.0.0.1", help="The address that the port binds.")
metrics_options = together(
    option("--metrics-port", type=PORT, help="Serve /metrics, /healthz and /readyz."), host_option
)
min_weight_option = option(
    "--min-weight",
    type=_weight,
    default=MIN_WEIGHT,
    metavar="0..1",
    help="Leave lighter topics out of a result.",
)
snapshot_option = option(
    "--snapshot", type=click.IntRange(1), metavar="N", help="Use this snapshot, not the newest."
)
time_format_option = option(
    "--time-format",
    type=check_time_format,
    metavar="FORMAT",
    help="How the dates are written, as in %d/%m/%Y.  [default: told from the dates]",
)
by_option = option(
    "--by",
    type=choice("day", "week", "month", "year"),
    help="The length of a period.  [default: what suits the dates]",
)
archive_options = together(
    input_options, kafka_config_option, start_option("Where to begin in a topic.")
)
