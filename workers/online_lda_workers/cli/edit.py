"""`online-lda edit`: resizes a model, merges, splits, drops and seeds topics, and bans words."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from online_lda._internal.settings import AUTO
from online_lda_workers.cli import options, values
from online_lda_workers.errors import StoppedError
from online_lda_workers.runtime.console import printable
from online_lda_workers.runtime.signals import stop_requests

log = logging.getLogger(__name__)


class _Interrupted(click.ClickException):
    exit_code = 130


def _ids(text: str) -> tuple[int, ...]:
    parts = text.replace(",", " ").split()
    if not (parts and all(part.isdecimal() and len(part) < 10 for part in parts)):
        raise ValueError(f"{text!r} is not topic ids such as 3 or 3,7. `topics` lists them")
    return tuple(map(int, parts))


def _number_of_topics(text: str) -> int | str:
    if text.lower() != AUTO and not text.isdecimal():
        raise ValueError(f"{text!r} is not a whole number, or auto")
    return int(text) if text.isdecimal() else AUTO


# These options have no environment variables. OLDA_N_TOPICS is meant for the trainer beside the
# command, and must not turn a merge into a resize.
@click.command(short_help="Resize a model, merge, split, drop or seed topics, or ban a word.")
@click.argument("model", type=values.model_place)
@click.option(
    "-k",
    "--n-topics",
    type=_number_of_topics,
    metavar="N|auto",
    help="The number of topics to have, after the other changes. With auto the model learns its "
    "number as training goes on, and with a number it stops doing so.",
)
@click.option(
    "--merge",
    type=_ids,
    metavar="A,B",
    multiple=True,
    help="Merge two or more topics. The first keeps its id. Repeatable.",
)
@click.option(
    "--split",
    type=_ids,
    metavar="A",
    multiple=True,
    help="Split a topic in two. The larger part keeps its id. Repeatable.",
)
@click.option(
    "--drop",
    type=_ids,
    metavar="A",
    multiple=True,
    help="Hide a topic for good, so that it gets no weight. Repeatable.",
)
@click.option(
    "--seed-words",
    type=values.path,
    metavar="FILE",
    help='Add named topics, from a file with a line such as "Space: nasa, orbit" for each.',
)
@click.option(
    "--ban",
    metavar="WORD",
    multiple=True,
    help="Remove a word or name, and never learn it again. Repeatable.",
)
@click.option("--dry-run", is_flag=True, help="Only show what the edit would do.")
@options.json_option
def edit(
    model: str,
    n_topics: int | str | None,
    merge: tuple[tuple[int, ...], ...],
    split: tuple[tuple[int, ...], ...],
    drop: tuple[tuple[int, ...], ...],
    seed_words: Path | None,
    ban: tuple[str, ...],
    dry_run: bool,
    as_json: bool,
) -> None:
    """Change the topics of MODEL, and show the effect on held-out documents.

    MODEL is a model folder or s3://bucket/prefix. The result is a new snapshot, which `snapshots
    rollback` can undo. If a trainer is running, the edit is handed to it. The options that say
    what to change are not read from environment variables.
    """
    from online_lda_workers.edit.job import run_edit

    arguments = {
        "n_topics": n_topics,
        "merge": merge,
        "split": [topic for ids in split for topic in ids],
        "drop": [topic for ids in drop for topic in ids],
        "seed_words": seed_words,
        "ban": ban,
    }
    try:
        with stop_requests() as should_stop:
            report = run_edit(model, arguments, dry_run, should_stop)
    except StoppedError as error:
        raise _Interrupted(str(error)) from None
    for warning in report.get("warnings", ()):
        log.warning("%s", warning)
    lines = [json.dumps(report)] if as_json else map(printable, _lines(report, n_topics))
    click.echo("\n".join(lines))


def _lines(report: dict[str, Any], n_asked: int | str | None) -> Iterator[str]:
    if "topics" not in report:
        yield (
            f"The edit is in snapshot {report['snapshot']}. Its report was lost when the trainer "
            "ended: see `online-lda snapshots diff`."
        )
        return
    changes = [_change(row) for row in report["topics"]]
    width = max(map(len, ["change", *changes]))
    if changes:
        yield f"topic  gen  {'change':{width}}  top words"
    for row, change in zip(report["topics"], changes, strict=True):
        words = " ".join(row["words"]) or "(none yet)"
        yield f"{row['topic']:5} {row['generation']:4}  {change:{width}}  {words}"
    for number, was_found in enumerate(report["banned"], 1):
        outcome = "removed" if was_found else "not in the model"
        yield f"Banned word {number}: {outcome}, and blocked from now on."
    old, new = report["old_n_topics"], report["n_topics"]
    mode = "The number is learned." if report["learns_n_topics"] else "The number is fixed."
    size = f"{old:,}, as before" if old == new else f"{old:,} before, {new:,} after"
    yield f"Topics: {size}." + f" {mode}" * (n_asked is not None)
    if changes:
        yield _effect(report["held_out"], bool(report["banned"]))
    if report["dry_run"]:
        yield "This was a dry run: nothing has changed."
    else:
        number = report["snapshot"]
        yield f"Snapshot {number} is published. To undo the edit, roll back to {number - 1}."
        if report["by_trainer"]:
            yield f"The trainer will soon delete {number - 1}, unless `snapshots keep` keeps it."


def _change(row: dict[str, Any]) -> str:
    if row["change"] == "named":
        return f'already this subject, now "{row["name"]}"'
    if row["change"] == "seeded":
        return f'new, seeded as "{row["name"]}"'
    return f"{row['change']} {', '.join(map(str, row['others']))}".strip()


def _effect(held_out: dict[str, Any] | None, has_bans: bool) -> str:
    if not held_out:
        return "The effect on held-out documents is unknown: the model remembers too few."
    old, new = held_out["old_perplexity"], held_out["perplexity"]
    percent = f"{abs(new / old - 1):.1%}"
    verdict = f"{percent} {'worse' if new > old else 'better'}"
    return (
        f"Perplexity of {held_out['documents']:,} held-out documents"
        f"{', without the banned words' * has_bans}: {old:,.1f} before, {new:,.1f} after "
        f"({'no change' if percent == '0.0%' else verdict})."
    )
