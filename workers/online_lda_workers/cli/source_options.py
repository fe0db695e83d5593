"""The options that say how to read a SOURCE."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from online_lda._internal.records import (
    FORMATS,
    TIME_FIELDS,
    InputOptions,
    PathPattern,
    SchemaDecoder,
    parse_delimiter,
    parse_quote_char,
    split_names,
)
from online_lda_workers.cli import values
from online_lda_workers.cli.options import (
    LINES,
    choice,
    kafka_config_option,
    option,
    start_option,
    together,
)
from online_lda_workers.io.dead_letters import original_record


def input_options(command: Callable[..., None]) -> Any:
    """Add the options for reading a SOURCE, and pass them to `command` as one `InputOptions`."""

    @functools.wraps(command)
    def with_input_options(
        format: str,
        encoding: str,
        text_field: tuple[str, ...],
        id_field: str,
        time_field: str | None,
        strip: tuple[str, ...],
        vocabulary: Path | None,
        delimiter: str | None,
        quote_char: str | None,
        records: str | None,
        path_pattern: str | None,
        where: tuple[str, ...],
        from_dead_letters: bool,
        schema_registry: str | None,
        **rest: Any,
    ) -> None:
        if not (fields := split_names(text_field)):
            raise click.UsageError("--text-field is empty.")
        context = click.get_current_context()
        given = InputOptions(
            format,
            encoding,
            fields,
            vocabulary,
            id_field,
            time_field,
            strip,
            delimiter,
            quote_char,
            records,
            where=where,
            expects_fields=context.get_parameter_source("text_field") != ParameterSource.DEFAULT,
            unwrap=original_record if from_dead_letters else None,
            schemas=_schema_decoder(schema_registry, rest["kafka_config"]),
            path_pattern=None if path_pattern is None else PathPattern(path_pattern),
        )
        command(input_options=given, **rest)

    return _declare_input_options(with_input_options)


def _schema_decoder(url: str | None, kafka_config: Path | None) -> SchemaDecoder | None:
    if url is None:
        return None
    from online_lda_workers.io.schemas.decoder import RegistryDecoder

    return RegistryDecoder.open(url, kafka_config)


_declare_input_options = together(
    option(
        "--format",
        type=choice(*FORMATS),
        default="auto",
        help="The format of the input. With auto, a file's format is detected from its name and "
        "first line, and a record that starts with { is JSON.",
    ),
    option(
        "--encoding",
        type=values.encoding,
        default="utf-8",
        metavar="NAME",
        help="The character encoding of input files, such as cp1252 or utf-16.",
    ),
    option(
        "--delimiter",
        type=parse_delimiter,
        metavar="CHAR",
        help="The character between the cells of a CSV file, or tab.  [default: whichever of "
        "comma, semicolon, tab and bar fits the file]",
    ),
    option(
        "--quote-char",
        type=parse_quote_char,
        metavar="CHAR",
        help='The character around the quoted cells of a CSV file, or none.  [default: "]',
    ),
    option(
        "--records",
        metavar="PATH",
        help="Where a file keeps its records: the JSON path of a list, such as data.tickets, or "
        "the name of an Excel sheet. The other paths then start at each record.",
    ),
    option(
        "--text-field",
        type=LINES,
        multiple=True,
        default=["text"],
        metavar="NAME,...",
        help="The columns or JSON paths that hold a document's text, such as "
        "subject,comments[].body. Their texts are joined.",
    ),
    option(
        "--id-field",
        default="id",
        metavar="NAME",
        help="The column or JSON path that holds a document's id.",
    ),
    option(
        "--time-field",
        metavar="NAME",
        help="The column or JSON path that holds a document's date. Only trends, report and feed "
        f"use it.  [default: one of {', '.join(TIME_FIELDS)}]",
    ),
    option(
        "--path-pattern",
        metavar="PATTERN",
        help="Take fields from the end of each file's path, as in '{country}_{year}.txt' or "
        "'{party}/*.txt'. They serve wherever a column does, and results carry them.",
    ),
    option(
        "--strip",
        type=LINES,
        multiple=True,
        metavar="REGEX",
        help="Remove the matches of this regular expression from each text. ^ and $ match at "
        "each line. Repeat the option for more patterns.",
    ),
    option(
        "--where",
        type=LINES,
        multiple=True,
        metavar="PATH=VALUE",
        help="Use only the records whose column, JSON path or part of --path-pattern has this "
        "value. Repeat the option to allow more values of one path, or to require more paths.",
    ),
    option(
        "--schema-registry",
        metavar="URL",
        help="The schema registry of Avro, Protobuf and JSON Schema records in Confluent's wire "
        "format. Its credentials and certificates go in --kafka-config, or in the environment.",
    ),
    option(
        "--from-dead-letters",
        is_flag=True,
        help="The input is dead letters: read the record that each one holds.",
    ),
    option(
        "--vocabulary",
        type=values.path,
        metavar="FILE",
        help="The vocabulary of an LDA-C, UCI or Matrix Market file, with one word on each line.  "
        "[default: a vocabulary file beside that file]",
    ),
)
# For a command that reads its sources once, to their present end.
archive_options = together(
    input_options, kafka_config_option, start_option("Where to start reading a Kafka topic.")
)
