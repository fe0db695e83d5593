"""`online-lda forget`: removes words from a model for good."""

import click

import online_lda
from online_lda_workers.cli import values
from online_lda_workers.runtime.console import printable

_SIMILAR_SHOWN = 20


@click.command(short_help="Remove words or names from a model for good.")
@click.argument("model", type=values.model_place)
@click.argument("words", metavar="WORD...", nargs=-1, required=True)
def forget(model: str, words: tuple[str, ...]) -> None:
    """Remove each WORD from a model, and never learn it again.

    MODEL is a model folder or s3://bucket/prefix. A WORD may be a name in quotes, which loses each
    of its words. Give - to read them from standard input, one on each line, which keeps them out of
    the shell's history and the list of processes.

    Stop the model's trainers first. This publishes a new snapshot and deletes all the earlier ones,
    kept ones too, so it cannot be undone.
    """
    names = [name for word in words for name in (_read_lines() if word == "-" else [word])]
    done = online_lda.SavedModel(model).forget(names)
    # The words are given by number, because the output may end up in a log.
    for number, was_found in enumerate(done["found"], 1):
        outcome = "removed" if was_found else "not in the model"
        click.echo(f"Word {number}: {outcome}, and blocked from now on.")
    if similar := done["similar"]:
        more = f" and {n:,} more" if (n := len(similar) - _SIMILAR_SHOWN) > 0 else ""
        click.echo(
            "Other words contain one of these (*), and stay unless you give them too: "
            f"{printable(', '.join(similar[:_SIMILAR_SHOWN]))}{more}."
        )
    click.echo(
        f"Snapshot {done['snapshot']} is published, and all earlier and kept snapshots and their "
        "memory files are deleted.\n"
        f"Words taken from the vocabulary: {done['n_words']:,}. "
        f"Remembered documents changed: {done['n_documents']:,}.\n"
        "Not cleaned: dead letters, labels files, reports, results, logs, a bucket's earlier "
        "versions, backups and other copies."
    )


def _read_lines() -> list[str]:
    try:
        with open(0, encoding="utf-8-sig", closefd=False) as stdin:
            return [line.strip() for line in stdin if line.strip()]
    except UnicodeDecodeError:
        raise click.UsageError("standard input is not UTF-8. Convert it with iconv.") from None
