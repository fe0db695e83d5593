"""`online-lda snapshots`: lists, compares and rolls back to retained snapshots."""

import json
from typing import Any

import click

import online_lda
from online_lda_workers.cli import options, values
from online_lda_workers.cli.topics import lineage_table
from online_lda_workers.runtime.console import printable

_model_argument = click.argument("model", type=values.model_place)


@click.group(short_help="List, compare, keep, convert and roll back to snapshots.")
def snapshots() -> None:
    """List, compare, keep, convert and roll back to the snapshots that a model has retained.

    MODEL is a model folder or s3://bucket/prefix.
    """


@snapshots.command("list", short_help="List the retained snapshots.")
@_model_argument
@options.json_option
def list_(model: str, as_json: bool) -> None:
    """List the snapshots of MODEL, oldest first."""
    rows = online_lda.SavedModel(model).snapshots()
    lines = ["snapshot  created (UTC)           records  topics    words  births"]
    for row in rows:
        line = "{snapshot:8}  {error}"
        if not row["error"]:
            line = (
                "{snapshot:8}  {created:.19} {records:11,} {n_topics:7,} {n_words:8,} {births:7,}"
            )
        marks = "".join(f"  {mark}" for mark in ("compact", "kept") if row.get(mark))
        lines.append(printable(line.format(**row)) + marks)
    click.echo(json.dumps(rows) if as_json else "\n".join(lines))


@snapshots.command(short_help="Show how each topic changed between two snapshots.")
@_model_argument
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
@options.json_option
def diff(model: str, old: int | None, new: int | None, as_json: bool) -> None:
    """Show how each topic changed from snapshot OLD to snapshot NEW, the most changed first.

    OLD and NEW are snapshot numbers. By default NEW is the newest snapshot, and OLD is the one
    before NEW. Below the table are the births, splits, merges and removals between the two.
    """
    changes = online_lda.SavedModel(model).diff(old, new)
    click.echo(json.dumps(changes) if as_json else _diff_table(changes))


@snapshots.command(short_help="Keep a snapshot from being deleted.")
@_model_argument
@click.argument("number", type=int)
@options.option("--release", is_flag=True, help="Stop keeping the snapshot.")
def keep(model: str, number: int, release: bool) -> None:
    """Keep snapshot NUMBER, with its remembered documents, until it is released.

    Do this for a snapshot that `serve --snapshot` or `score --snapshot` names, or that you may roll
    back to. The trainer can go on running.
    """
    online_lda.SavedModel(model).keep(number, release=release)
    click.echo(f"Snapshot {number} is {'no longer ' * release}kept.")


@snapshots.command(short_help="Make an earlier snapshot the newest again.")
@_model_argument
@click.argument("number", type=int)
@options.option(
    "--replay",
    is_flag=True,
    help="Also return to that snapshot's input positions, so that the trainer reads the "
    "later records again.",
)
def rollback(model: str, number: int, replay: bool) -> None:
    """Publish the topics of snapshot NUMBER again, as the newest snapshot.

    Stop the model's trainer and standby first. On a restart the trainer continues from its
    current input positions, so the records that it has read since snapshot NUMBER are left out of
    the model, unless you give --replay.
    """
    new = online_lda.SavedModel(model).roll_back(number, replay=replay)
    click.echo(
        f"Snapshot {new['snapshot']} has the topics of snapshot {number}. "
        f"Training goes on after {new['records']:,} records."
    )


@snapshots.command(short_help="Convert a model to compact snapshots, or to dense ones.")
@_model_argument
@options.option(
    "--to",
    "layout",
    type=options.choice("compact", "dense"),
    required=True,
    help="The layout of the new snapshot, and of those that training saves later.",
)
def convert(model: str, layout: str) -> None:
    """Publish the newest snapshot of MODEL again, as a compact or as a dense one.

    A compact snapshot lists only the topics that each word belongs to. A dense one has the whole
    table `beta`, which any safetensors library reads as it is.

    Stop the model's trainer and standby first. No snapshot is deleted, and converting back gives
    the same topics as before.
    """
    new = online_lda.SavedModel(model).convert(layout)
    state = "is the newest, and is" if new["converted"] else "is already"
    click.echo(f"Snapshot {new['snapshot']} {state} {layout}.")


def _diff_table(changes: dict[str, Any]) -> str:
    lines = [
        "From snapshot {old} to {new}".format(**changes),
        "topic  cosine  gen        share             top words",
    ]
    for row in sorted(changes["topics"], key=lambda row: row["cosine"] or 0):
        before, after = row["old_generation"], row["generation"]
        if row["cosine"] is None:
            cosine, generations = "", "new" if before is None else "retired"
        else:
            cosine = f"{row['cosine']:.3f}"
            generations = str(after) if before == after else f"{before} to {after}"
        words = [f"+{word}" for word in row["words_in"]] + [f"-{word}" for word in row["words_out"]]
        line = "{topic:5}  {0:>6}  {1:9} {old_share:6.1%} to {share:6.1%}   {2}"
        lines.append(line.format(cosine, generations, printable(" ".join(words)), **row).rstrip())
    if changes["lineage"]:
        lines += ["", lineage_table(changes["lineage"])]
    return "\n".join(lines)
