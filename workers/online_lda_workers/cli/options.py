"""Options that several commands share, and the kinds of value that they take."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from online_lda._input.entries import Layout
from online_lda._input.messages import FORMATS, Decoder
from online_lda_workers.kafka.reading import Reading, Start

Decorator = Callable[[Any], Any]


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
    return Path(text)


def start_option(help: str) -> Decorator:
    return option(
        "--start",
        type=start,
        default=Reading().start,
        metavar="earliest|latest|TIME",
        help=f"{help} TIME is ISO 8601, UTC by default.",
    )


class _Lines(click.types.StringParamType):
    envvar_list_splitter = "\n"  # in a variable, several values stand on lines of their own


@dataclass(frozen=True, slots=True)
class Input:
    layout: Layout
    decoder: Decoder


def input_options(command: Callable[..., None]) -> Any:
    """The options of every command that takes a SOURCE. They reach it as `input`."""

    @functools.wraps(command)
    def gathered(
        format: str,
        encoding: str,
        text_field: tuple[str, ...],
        id_field: str,
        strip: tuple[str, ...],
        vocabulary: Path | None,
        **rest: Any,
    ) -> None:
        names = (name.strip() for given in text_field for name in given.split(","))
        if not (fields := tuple(dict.fromkeys(filter(None, names)))):
            raise click.UsageError("--text-field is empty.")
        decoder = Decoder(format, fields, id_field, strip)
        command(input=Input(Layout(format, encoding, fields, vocabulary), decoder), **rest)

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
        type=_Lines(),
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
        "--strip",
        type=_Lines(),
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
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
