import json
from pathlib import Path
from typing import Any

import click

import online_lda
from online_lda_workers.cli import options
from online_lda_workers.runtime.console import printable

_model = click.argument("model", type=options.path)


@click.group(short_help="List, compare and roll back to retained snapshots.")
def snapshots() -> None:
    """Work with the snapshots that the model folder MODEL has retained."""


@snapshots.command("list")
@_model
@options.json_option
def list_(model: Path, as_json: bool) -> None:
    """Show each retained snapshot of MODEL, oldest first."""
    rows = online_lda.SavedModel(model).snapshots()
    lines = ["snapshot  created (UTC)           records  topics    words  births"]
    for row in rows:
        line = "{snapshot:8}  {error}"
        if not row["error"]:
            line = (
                "{snapshot:8}  {created:.19} {records:11,} {n_topics:7,} {n_words:8,} {births:7,}"
            )
        lines.append(printable(line.format(**row)))
    click.echo(json.dumps(rows) if as_json else "\n".join(lines))


@snapshots.command()
@_model
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
@options.json_option
def diff(model: Path, old: int | None, new: int | None, as_json: bool) -> None:
    """Show how each topic changed from snapshot OLD to NEW, the most changed first.

    NEW is the newest unless it is given, and OLD the one before that.
    """
    found = online_lda.SavedModel(model).diff(old, new)
    click.echo(
        json.dumps(found) if as_json else _table(found["topics"], found["old"], found["new"])
    )


@snapshots.command()
@_model
@click.argument("number", type=int)
@options.option(
    "--replay", is_flag=True, help="Also go back to that snapshot's place in the input."
)
def rollback(model: Path, number: int, replay: bool) -> None:
    """Publish the topics of snapshot NUMBER again, under a new number. Stop the trainer first.

    The trainer then goes on from where it is now in its sources, so what it has read since that
    snapshot is left out of the model. With --replay it reads that again.
    """
    new = online_lda.SavedModel(model).roll_back(number, replay=replay)
    click.echo(
        f"Snapshot {new['snapshot']} has the topics of snapshot {number}. "
        f"Training goes on after {new['records']:,} records."
    )


def _table(rows: list[dict[str, Any]], old: int, new: int) -> str:
    lines = [f"From snapshot {old} to {new}", "topic  cosine  gen       share            top words"]
    for row in sorted(rows, key=lambda row: row["cosine"]):
        generations = " > ".join(
            map(str, dict.fromkeys((row["old_generation"], row["generation"])))
        )
        words = [f"+{word}" for word in row["words_in"]] + [f"-{word}" for word in row["words_out"]]
        line = "{topic:5}  {cosine:6.3f}  {0:8} {old_share:6.1%} > {share:6.1%}   {1}"
        lines.append(line.format(generations, printable(" ".join(words)), **row).rstrip())
    return "\n".join(lines)
