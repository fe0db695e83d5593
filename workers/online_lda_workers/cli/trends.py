"""`online-lda trends`: shows each topic's share in each period."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from online_lda._internal.records import InputOptions
from online_lda_workers.cli import options, shares, source_options
from online_lda_workers.cli.documents import open_documents
from online_lda_workers.io.kafka.read_options import Start
from online_lda_workers.runtime import console

if TYPE_CHECKING:
    from online_lda import TopicModel
    from online_lda._internal.analysis import Trends


@click.command(short_help="Show each topic's share over time.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.by_option
@shares.field_option(
    "--group-by",
    help="Show the trends of each value of this column, JSON path or part of --path-pattern.",
)
@options.time_format_option
@options.option(
    "--intervals",
    is_flag=True,
    help="Show 95% intervals in the table. CSV, JSON and figures always have them.",
)
@options.json_option
@options.csv_option
@shares.plot_options
@options.snapshot_option
@source_options.archive_options
def trends(
    model: str,
    sources: tuple[str, ...],
    by: str | None,
    group_by: str | None,
    time_format: str | None,
    intervals: bool,
    as_json: bool,
    as_csv: bool,
    plot: Path | None,
    plot_topics: list[int] | None,
    snapshot: int | None,
    input_options: InputOptions,
    kafka_config: Path | None,
    start: Start,
) -> None:
    """Show each topic's share of the documents in each day, week, month, quarter, year or decade.

    The documents need dates, and may come in any order. A few dates that are far from the rest,
    such as 1970 or 9999, are left out with a warning, unless --by is given.

    MODEL is a model folder, s3://bucket/prefix, a snapshot file or the URL of `online-lda serve`. A
    SOURCE is a file, a folder, - for standard input, or kafka://host:port/topic. A Kafka topic is
    read up to its current end.
    """
    from online_lda._internal.analysis import corpus_trends

    topic_model = shares.read_model(model, snapshot, plot, plot_topics)
    input_options = replace(input_options, keep=(group_by,) if group_by else ())
    parser = input_options.parser(dated=True)
    with open_documents(sources, input_options, parser, kafka_config, start) as docs:
        result = corpus_trends(topic_model, docs, by, time_format, group_by)
    if plot:
        shares.write_plot(result.rows(topic_model), plot, plot_topics)
    if as_json:
        click.echo(_json(result, topic_model, group_by))
    elif as_csv:
        click.echo(shares.csv(result.rows(topic_model)))
    else:
        click.echo(_tables(result, topic_model, intervals))


def _json(trends: "Trends", model: "TopicModel", group_by: str | None) -> str:
    periods = [
        {
            "period": period.name,
            "start": str(period.start),
            "documents": period.documents,
            "shares": period.shares.round(6).tolist(),
            "low": period.low.round(6).tolist(),
            "high": (period.high * model.active).round(6).tolist(),
            **({"group": period.group} if group_by else {}),
        }
        for period in trends.periods
    ]
    head = shares.json_head(model, trends.by) | ({"group_by": group_by} if group_by else {})
    return json.dumps(head | {"periods": periods})


def _tables(trends: "Trends", model: "TopicModel", intervals: bool) -> str:
    """Format a table for each group, with topics as rows and periods as columns."""
    topics = shares.largest_first(model, trends.periods)
    columns: dict[str, list[list[str]]] = {group: [] for group in trends.groups}
    for period in trends.periods:
        cells = (
            shares.with_interval(period.shares[k], period.low[k], period.high[k])
            if intervals
            else f"{period.shares[k]:.1%}"
            for k in topics
        )
        columns[period.group].append([period.title, *cells, f"{period.documents:,}"])
    parts = [
        f"{console.printable(group)}\n" * bool(group) + shares.table(model, topics, its_columns)
        for group, its_columns in columns.items()
        if its_columns
    ]
    if trends.by == "week":
        parts.append("Each column is the week that begins on that Monday.")
    return "\n\n".join(parts)
