import json
import shutil
import sys
from typing import TYPE_CHECKING, Any

import click
from rich.cells import cell_len, set_cell_size

from online_lda_workers.cli import options
from online_lda_workers.console import printable

if TYPE_CHECKING:
    from online_lda._snapshots.snapshot import Snapshot


@click.command(short_help="Show each topic's share and top words.")
@click.argument("model")
@options.option(
    "-n", "--words", type=click.IntRange(1), default=10, help="Top words for each topic."
)
@options.json_option
def topics(model: str, words: int, as_json: bool) -> None:
    """Show the topics of MODEL, a model folder or a snapshot file, largest first.

    A topic's share is its fraction of the recent tokens. Its generation (gen) rises whenever its id
    takes another meaning.
    """
    from online_lda._snapshots.store import read_newest

    rows = describe(read_newest(model), words)
    click.echo(json.dumps(rows) if as_json else table(rows))


def describe(snapshot: "Snapshot", n_words: int) -> list[dict[str, Any]]:
    from online_lda._inference.lives import unused
    from online_lda._labels import labels

    model, shares = snapshot.model(), snapshot.shares
    trend, is_unused = snapshot.history().trend(), unused(shares)
    return [
        {
            "topic": topic,
            "generation": model.generations[topic],
            "label": label,
            "share": float(shares[topic]),
            "share_lately": float(trend.lately[topic]),
            "share_before": float(trend.before[topic]),
            "rising": bool(trend.rising[topic]),
            "unused": bool(is_unused[topic]),
            "words": [{"word": word, "probability": p} for word, p in top],
        }
        for topic, (label, top) in enumerate(
            zip(labels(model), model.top_words(n_words), strict=True)
        )
    ]


def table(rows: list[dict[str, Any]]) -> str:
    """One line for each topic. On a narrow terminal the words go on a line of their own."""
    rows = sorted(rows, key=lambda row: -row["share"])
    trends = ["trend", *map(_trend, rows)]
    trend_width = max(map(len, trends)) + 2 if any(trends[1:]) else 0
    numbers = ["topic  gen  share  "]
    numbers += ["{topic:5} {generation:4} {share:6.1%}  ".format(**row) for row in rows]
    labels = ["label", *(printable(row["label"]) for row in rows)]
    starts = [
        number + set_cell_size(trend, trend_width) + label
        for number, trend, label in zip(numbers, trends, labels, strict=True)
    ]
    words = ["top words"]
    words += [printable(" ".join(entry["word"] for entry in row["words"])) for row in rows]
    width = max(map(cell_len, starts)) + 2
    if (
        sys.stdout.isatty()
        and width + max(map(cell_len, words)) > shutil.get_terminal_size().columns
    ):
        pairs = zip(starts[1:], words[1:], strict=True)
        return "\n".join(
            [starts[0], *(f"{click.style(a, bold=True)}\n{'':7}{b}" for a, b in pairs)]
        )
    return "\n".join(set_cell_size(a, width) + b for a, b in zip(starts, words, strict=True))


def _trend(row: dict[str, Any]) -> str:
    if row["rising"]:
        return "rising {share_before:.1%} > {share_lately:.1%}".format(**row)
    return "unused" if row["unused"] else ""
