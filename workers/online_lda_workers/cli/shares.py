"""What `compare` and `trends` share: their model and figure, and their tables and CSV."""

import logging
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from rich.cells import cell_len, set_cell_size

from online_lda_workers.cli import options, values
from online_lda_workers.io import spreadsheet
from online_lda_workers.runtime import console

if TYPE_CHECKING:
    from online_lda import TopicModel

log = logging.getLogger(__name__)

_LABEL_WIDTH = 40
_DECIMALS = dict.fromkeys(["share", "low", "high", "others"], ".6f") | {"p_value": ".3g"}


def field_option(name: str, help: str, required: bool = False) -> options.Decorator:
    """Declare an option that names one field. A second is refused, where click takes the last."""
    return options.option(
        name,
        type=options.LINES,
        multiple=True,
        callback=_one_field,
        required=required,
        metavar="FIELD",
        help=help,
    )


def _one_field(context: click.Context, option: click.Parameter, given: Sequence[str]) -> str | None:
    names = [*dict.fromkeys(map(str.strip, given))]
    if "" in names:
        raise click.BadParameter("the field's name is empty")
    if len(names) > 1:
        raise click.BadParameter(
            f"it takes one field, not both {names[0]!r} and {names[1]!r}. "
            "Name one, and choose a value of the other with --where."
        )
    return names[0] if names else None


def _topic_ids(text: str) -> list[int]:
    ids = re.findall(r"[^\s,;]+", text)
    if not (ids and all(part.isdecimal() for part in ids)):
        raise ValueError(f"{text!r} is not a list of topics' ids, such as 3,12,7")
    return [*map(int, ids)]


plot_options = options.together(
    options.option(
        "--plot",
        type=values.path,
        metavar="FILE",
        help="Also draw a figure, in a file whose name ends in .svg, .png or .pdf. It needs the "
        "plot extra.",
    ),
    options.option(
        "--plot-topics",
        type=_topic_ids,
        metavar="ID,...",
        help="The topics of the figure, in this order.  [default: 12, first those that differ "
        "between the groups of compare, and then those whose shares vary most]",
    ),
)


def read_model(
    address: str, snapshot: int | None, plot: Path | None, plot_topics: list[int] | None
) -> "TopicModel":
    """Read the model, and refuse a figure that cannot be drawn, before any document is read."""
    from online_lda._internal.analysis import chosen_topics, figure_format, require_matplotlib
    from online_lda._internal.models import read_snapshot

    model = read_snapshot(address, snapshot).model()
    if plot_topics and not plot:
        raise click.UsageError("--plot-topics needs --plot FILE.")
    if plot:
        figure_format(plot)
        require_matplotlib()
    if plot_topics:
        chosen_topics(plot_topics, model.active.nonzero()[0].tolist())
    return model


def write_plot(rows: list[dict[str, Any]], path: Path, topics: list[int] | None) -> None:
    from online_lda import plot

    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it remarks on fonts and its cache
    plot(rows, path, topics=topics)
    log.info("wrote %s", path)


def json_head(model: "TopicModel", by: str) -> dict[str, Any]:
    names = enumerate(zip(model.generations, model.labels, strict=True))
    active = model.active
    topics = [{"topic": k, "generation": g, "label": label} for k, (g, label) in names if active[k]]
    return {"model_id": model.model_id, "snapshot": model.snapshot, "by": by, "topics": topics}


def csv(rows: list[dict[str, Any]]) -> str:
    cells = (
        (format(value, _DECIMALS[key]) if key in _DECIMALS else value for key, value in row.items())
        for row in rows
    )
    return "\n".join([spreadsheet.row(rows[0]), *map(spreadsheet.row, cells)])


def with_interval(share: float, low: float, high: float) -> str:
    return f"{share:.1%} " + f"({100 * low:.1f}-{100 * high:.1f})".ljust(len("(10.0-20.0)"))


def largest_first(model: "TopicModel", sets: Sequence[Any]) -> list[int]:
    """The topics in use, by their weight in all the periods or groups."""
    overall: Any = sum(each.documents * each.shares for each in sets)
    return sorted(model.active.nonzero()[0].tolist(), key=lambda k: -overall[k])


def _fitted(text: str, width: int) -> str:
    """Pad a text to the width, or cut it and end it with dots."""
    is_long = cell_len(text) > width
    return set_cell_size(text, width - 3) + "..." if is_long else set_cell_size(text, width)


def table(model: "TopicModel", topics: list[int], columns: list[list[str]]) -> str:
    """Format topics as rows, in as many blocks of columns as the terminal needs.

    A column has a heading, a cell for each of the topics, and its number of documents.
    """
    row_names = ["topic  label", *(f"{k:5}  {console.printable(model.labels[k])}" for k in topics)]
    row_names.append("       documents")
    width = min(max(map(cell_len, row_names)), _LABEL_WIDTH)
    row_names = [_fitted(row_name, width) for row_name in row_names]
    room = shutil.get_terminal_size((120, 0)).columns - width
    blocks: list[list[list[str]]] = []
    used = room
    for column in columns:
        cell_width = 2 + max(map(cell_len, column))
        if not blocks or (used := used + cell_width) > room:
            blocks.append([])
            used = cell_width
        blocks[-1].append([" " * (cell_width - cell_len(cell)) + cell for cell in column])
    return "\n\n".join(
        "\n".join("".join(cells).rstrip() for cells in zip(row_names, *block, strict=True))
        for block in blocks
    )
