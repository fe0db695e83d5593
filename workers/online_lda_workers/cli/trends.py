import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich.cells import cell_len, set_cell_size

from online_lda_workers import console, spreadsheet
from online_lda_workers.cli import options
from online_lda_workers.kafka.reading import Start

if TYPE_CHECKING:
    from online_lda._model import TopicModel
    from online_lda._trends import Trends

_PROOF = 5000  # documents, which are enough to show that the dates are not being found
_LABEL_WIDTH = 40


@click.command(short_help="Show each topic's share in each period.")
@click.argument("model")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.by_option
@options.time_format_option
@options.json_option
@options.csv_option
@options.snapshot_option
@options.archive_options
def trends(
    model: str,
    sources: tuple[str, ...],
    by: str | None,
    time_format: str | None,
    as_json: bool,
    as_csv: bool,
    snapshot: int | None,
    input: options.Input,
    kafka_config: Path | None,
    start: Start,
) -> None:
    """Show the share of each topic of MODEL by the dates of the documents of each SOURCE.

    The documents may come in any order. A Kafka topic is read up to the end that it has now.
    """
    from online_lda._snapshots import locations
    from online_lda_workers.endpoints import Endpoints
    from online_lda_workers.surveying import Calendar, survey

    topics, decoder = locations.read(model, snapshot).model(), input.decoder(dated=True)
    calendar = Calendar(decoder, time_format)
    with ExitStack() as stack, console.progress() as show, console.announcing_compilation():
        opened = Endpoints(stack, kafka_config).archive(sources, input.layout, start)
        for batch, scores in survey(topics, opened, decoder, show):
            calendar.add(batch, scores)
            if not calendar.n_dated and calendar.n_missing + calendar.n_unreadable >= _PROOF:
                calendar.require_dates()
    form = _json if as_json else _csv if as_csv else _table
    click.echo(form(calendar.trends(by), topics))


def _json(trends: "Trends", model: "TopicModel") -> str:
    names = enumerate(zip(model.generations, model.labels, strict=True))
    topics = [{"topic": k, "generation": g, "label": label} for k, (g, label) in names]
    periods = [
        {"period": name, "start": str(start), "documents": n, "shares": shares.round(6).tolist()}
        for name, start, n, shares in trends.periods
    ]
    origin = {"model_id": model.model_id, "snapshot": model.snapshot}
    return json.dumps({**origin, "by": trends.by, "topics": topics, "periods": periods})


def _csv(trends: "Trends", model: "TopicModel") -> str:
    rows: list[Any] = [("period", "start", "documents", "topic", "generation", "label", "share")]
    for name, start, n, shares in trends.periods:
        topics = enumerate(zip(model.generations, model.labels, shares, strict=True))
        rows += [(name, start, n, k, g, label, f"{share:.6f}") for k, (g, label, share) in topics]
    return "\n".join(map(spreadsheet.row, rows))


def _table(trends: "Trends", model: "TopicModel") -> str:
    """Topics down and periods across, in as many blocks as the terminal needs."""
    overall = sum(period.documents * period.shares for period in trends.periods)
    order = sorted(range(len(model.labels)), key=lambda k: -overall[k])  # type: ignore[index]
    starts = ["topic  label", *(f"{k:5}  {console.printable(model.labels[k])}" for k in order)]
    width = min(max(map(cell_len, starts)), _LABEL_WIDTH)
    starts = [set_cell_size(start, width) for start in (*starts, "       documents")]
    columns = [
        [name, *(f"{shares[k]:.1%}" for k in order), f"{n:,}"]
        for name, _, n, shares in trends.periods
    ]
    size = 2 + max(len(cell) for column in columns for cell in column)
    across = max((shutil.get_terminal_size((120, 0)).columns - width) // size, 1)
    blocks = (columns[first : first + across] for first in range(0, len(columns), across))
    return "\n\n".join(
        "\n".join(
            start + "".join(cell.rjust(size) for cell in cells)
            for start, *cells in zip(starts, *block, strict=True)
        )
        for block in blocks
    )
