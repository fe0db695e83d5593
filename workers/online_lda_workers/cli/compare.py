"""`online-lda compare`: shows each topic's share in each group of documents."""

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
    from online_lda._internal.analysis import Comparison, Group

_MOST_DISTINCTIVE = 5  # topics that are listed for a group below the table
_NOTES = """\
A share is the mean weight in a group's documents, with its 95% interval.
+ and - mark a share above or below that in the other documents (corrected p < 0.01).
Both take the topics as given and the documents as independent, which one author's are not.
The model's prior pulls the weights of short texts together, so differences are understated."""


@click.command(short_help="Compare the topics' shares between groups of documents.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@shares.field_option(
    "--by",
    required=True,
    help="The column, JSON path or part of --path-pattern whose values name the groups.",
)
@options.json_option
@options.csv_option
@shares.plot_options
@options.snapshot_option
@source_options.archive_options
def compare(
    model: str,
    sources: tuple[str, ...],
    by: str,
    as_json: bool,
    as_csv: bool,
    plot: Path | None,
    plot_topics: list[int] | None,
    snapshot: int | None,
    input_options: InputOptions,
    kafka_config: Path | None,
    start: Start,
) -> None:
    """Show each topic's share in each group of documents, and the topics that set a group apart.

    A share is the topic's mean weight in the group's documents, and has a 95% interval. The tests
    are corrected for the number of groups and topics. Both take the topics as given, and the
    documents as independent.

    MODEL is a model folder, s3://bucket/prefix, a snapshot file or the URL of `online-lda serve`. A
    SOURCE is a file, a folder, - for standard input, or kafka://host:port/topic. A Kafka topic is
    read up to its current end.
    """
    from online_lda._internal.analysis import corpus_comparison

    topic_model = shares.read_model(model, snapshot, plot, plot_topics)
    input_options = replace(input_options, keep=(by,))
    parser = input_options.parser()
    with open_documents(sources, input_options, parser, kafka_config, start) as docs:
        result = corpus_comparison(topic_model, docs, by)
    if plot:
        shares.write_plot(result.rows(topic_model), plot, plot_topics)
    if as_csv and not as_json:
        click.echo(shares.csv(result.rows(topic_model)))
    else:
        click.echo((_json if as_json else _table)(result, topic_model))


def _json(comparison: "Comparison", model: "TopicModel") -> str:
    groups = {
        group.name: {
            "group": group.name,
            "documents": group.documents,
            "distinctive": group.distinctive_topics(),
        }
        for group in comparison.groups
    }
    topics: dict[str, list[dict[str, object]]] = {name: [] for name in groups}
    for row in comparison.rows(model):
        numbers = {key: round(row[key], 6) for key in ("topic", "share", "low", "high", "others")}
        test = {"p_value": float(f"{row['p_value']:.3g}"), "differs": row["differs"]}
        topics[row["group"]].append(numbers | test)
    listed = [group | {"topics": topics[name]} for name, group in groups.items()]
    return json.dumps(shares.json_head(model, comparison.field) | {"groups": listed})


def _table(comparison: "Comparison", model: "TopicModel") -> str:
    topics = shares.largest_first(model, comparison.groups)
    columns = [
        [console.printable(group.name), *(_cell(group, k) for k in topics), f"{group.documents:,}"]
        for group in comparison.groups
    ]
    summaries = [_summary(g, model) for g in comparison.groups if g.distinctive_topics()]
    summary = "\n".join(summaries) or "No topic is clearly more common in one group."
    return "\n\n".join([shares.table(model, topics, columns), summary, _NOTES])


def _cell(group: "Group", k: int) -> str:
    mark = " " if not group.differs[k] else "+" if group.shares[k] > group.others[k] else "-"
    return f"{shares.with_interval(group.shares[k], group.low[k], group.high[k])} {mark}"


def _summary(group: "Group", model: "TopicModel") -> str:
    topics = group.distinctive_topics()
    lines = [f"More common in {group.name}:"]
    for k in topics[:_MOST_DISTINCTIVE]:
        lines.append(
            f"{k:5}  {model.labels[k]}: {group.shares[k]:.1%} against {group.others[k]:.1%}"
        )
    if n_more := len(topics[_MOST_DISTINCTIVE:]):
        lines.append(f"       and {n_more} more")
    return "\n".join(map(console.printable, lines))
