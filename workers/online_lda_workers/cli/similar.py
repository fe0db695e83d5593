"""`online-lda similar`: lists the documents nearest to a text or to one of the documents."""

import json
import logging
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from rich.cells import cell_len, set_cell_size

import online_lda
from online_lda._internal.records import InputOptions, split_names
from online_lda_workers.cli import options, source_options
from online_lda_workers.cli.documents import open_documents
from online_lda_workers.cli.options import option
from online_lda_workers.io import spreadsheet
from online_lda_workers.io.kafka.read_options import Start
from online_lda_workers.runtime import console

log = logging.getLogger(__name__)

_NOT_IN_THE_TABLE = ("topic", "excerpt", "source")
_FIELD_WIDTH, _LEAST_EXCERPT_WIDTH = 32, 30


@click.command(short_help="List the documents most like a text or a document.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@option("--text", help="The text that the documents should be like.")
@option("--id", help="The id of the document in SOURCE that the others should be like.")
@option("-n", "--top", type=click.IntRange(1), default=10, help="How many documents to list.")
@options.keep_option
@options.json_option
@options.csv_option
@options.snapshot_option
@source_options.archive_options
def similar(
    model: str,
    sources: tuple[str, ...],
    text: str | None,
    id: str | None,
    top: int,
    keep: tuple[str, ...],
    as_json: bool,
    as_csv: bool,
    snapshot: int | None,
    input_options: InputOptions,
    kafka_config: Path | None,
    start: Start,
) -> None:
    """List the documents whose topics are most like those of --text or --id, nearest first.

    The similarity goes from 0 to 1, which means the same weight for every topic. The input is read
    once. With --id, the documents before that one wait in a temporary file.

    MODEL is a model folder, s3://bucket/prefix, a snapshot file or the URL of `online-lda serve`. A
    SOURCE is a file, a folder, - for standard input, or kafka://host:port/topic. A Kafka topic is
    read up to its current end.
    """
    if (text is None) == (id is None):
        raise click.UsageError("Give either --text or --id.")
    from online_lda._internal.models import read_snapshot

    topic_model = read_snapshot(model, snapshot).model()
    input_options = replace(input_options, keep=split_names(keep))
    parser = input_options.parser()
    with open_documents(sources, input_options, parser, kafka_config, start) as docs:
        rows = online_lda.similar(topic_model, docs, text=text, id=id, n=top)
    for name in parser.unseen_fields:
        log.warning('no record had the field "%s"', name)
    if not rows:
        log.warning("no other document has a word that the model knows")
    if as_json:
        click.echo(json.dumps(rows))
    elif rows:
        click.echo(_csv(rows) if as_csv else _table(rows))


def _csv(rows: list[dict[str, Any]]) -> str:
    return "\n".join(map(spreadsheet.row, [rows[0], *(row.values() for row in rows)]))


def _table(rows: list[dict[str, Any]]) -> str:
    """Format a line for each document, whose excerpt takes what is left of the terminal's width."""
    lines = [""] * (1 + len(rows))
    for name in (name for name in rows[0] if name not in _NOT_IN_THE_TABLE):
        values = (f"{row[name]:.3f}" if name == "similarity" else row[name] for row in rows)
        cells = [_one_line("" if value is None else value) for value in (name, *values)]
        width = max(map(cell_len, cells))
        width = width if name == "id" else min(width, _FIELD_WIDTH)  # an id may be typed again
        lines = [f"{a}{set_cell_size(b, width)}  " for a, b in zip(lines, cells, strict=True)]
    room = shutil.get_terminal_size((160, 0)).columns - cell_len(lines[0])
    excerpts = ["excerpt", *(_one_line(row["excerpt"]) for row in rows)]
    return "\n".join(
        (line + set_cell_size(excerpt, max(room, _LEAST_EXCERPT_WIDTH))).rstrip()
        for line, excerpt in zip(lines, excerpts, strict=True)
    )


def _one_line(value: object) -> str:
    return console.printable(" ".join(str(value).split()))
