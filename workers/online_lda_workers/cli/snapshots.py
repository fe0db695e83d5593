import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from online_lda import LDAError
from online_lda_workers.cli import options
from online_lda_workers.console import printable
from online_lda_workers.errors import ServiceError

if TYPE_CHECKING:
    from online_lda._snapshots.snapshot import Snapshot

_model = click.argument("model", type=options.path)


@click.group(short_help="List, compare and roll back to retained snapshots.")
def snapshots() -> None:
    """Work with the snapshots that the model folder MODEL has retained."""


@snapshots.command("list")
@_model
@options.json_option
def list_(model: Path, as_json: bool) -> None:
    """Show each retained snapshot of MODEL, oldest first."""
    from online_lda._snapshots.store import retained

    rows = [_summary(number, file) for number, file in retained(model).items()]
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
    from online_lda._snapshots.store import read_numbered, retained

    numbers = list(retained(model))
    if old is None and len(numbers) < 2:
        raise ServiceError(f"{model} has only snapshot {numbers[0]}, so there is none to compare.")
    before = read_numbered(model, numbers[-2] if old is None else old)
    after = read_numbered(model, numbers[-1] if new is None else new)
    result = {"old": before.header.snapshot, "new": after.header.snapshot}
    if before.model_id != after.model_id:
        raise ServiceError(
            "snapshots {old} and {new} are of different models, whose topics have nothing in "
            "common but their ids.".format(**result)
        )
    rows = _changes(before, after)
    click.echo(json.dumps({**result, "topics": rows}) if as_json else _table(rows, **result))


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
    from online_lda._snapshots.rollback import roll_back

    header = roll_back(model, number, replay)
    click.echo(
        f"Snapshot {header.snapshot} has the topics of snapshot {number}. "
        f"Training goes on after {header.progress.documents.total:,} records."
    )


def _summary(number: int, file: Path) -> dict[str, Any]:
    from online_lda._snapshots.snapshot import Snapshot

    row = {"snapshot": number, "path": str(file), "error": None}
    try:
        snapshot = Snapshot.read(file)
    except LDAError as error:
        return row | {"error": str(error)}
    return row | {
        "created": f"{snapshot.header.created:%Y-%m-%dT%H:%M:%S.%fZ}",
        "model_id": snapshot.model_id,
        "records": snapshot.header.progress.documents.total,
        "n_topics": snapshot.header.settings.n_topics,
        "n_words": len(snapshot.words),
        "births": sum(snapshot.generations),
    }


def _changes(before: "Snapshot", after: "Snapshot") -> list[dict[str, Any]]:
    from online_lda._comparison import cosines

    old, new = before.model(), after.model()
    tops = ([[word for word, _ in top] for top in model.top_words()] for model in (old, new))
    return [
        {
            "topic": topic,
            "cosine": float(cosine),
            "old_generation": old.generations[topic],
            "generation": new.generations[topic],
            "old_share": float(before.shares[topic]),
            "share": float(after.shares[topic]),
            "words_in": [word for word in top if word not in old_top],
            "words_out": [word for word in old_top if word not in top],
        }
        for topic, (cosine, old_top, top) in enumerate(zip(cosines(old, new), *tops, strict=True))
    ]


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
