import logging
import shlex
import shutil
import sys
from pathlib import Path

import click

from online_lda_workers import console, docstrings, signals
from online_lda_workers.cli import options, topics
from online_lda_workers.errors import ServiceError

log = logging.getLogger(__name__)

_PASSES = 8


@click.command(short_help="Learn topics from text that is already on this machine.")
@options.option(
    "--dir",
    "folder",
    type=options.path,
    default="online-lda-demo",
    metavar="DIR",
    help="Where the documents and the model go. An earlier demo there is replaced.",
)
def demo(folder: Path) -> None:
    """Learn topics from the docstrings of the standard library, NumPy and SciPy. No broker."""
    from online_lda._snapshots.store import read_newest
    from online_lda_workers import training

    corpus, model = folder / "docstrings.jsonl", folder / "model"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with corpus.open("wb") as file, console.progress() as show:
            log.info("reading the docstrings of the standard library, NumPy and SciPy")
            file.writelines(message.encode() + b"\n" for message in docstrings.collect(show))
    except OSError as error:
        raise ServiceError(f"cannot write {corpus}: {error.strerror}. Pass --dir.") from None
    with signals.stop_requests() as should_stop:
        job = training.Job([str(corpus)], model, {}, passes=_PASSES, overwrite=True)
        training.train(job, should_stop)
    if should_stop():
        raise click.Abort

    click.echo(f"\n{topics.table(topics.describe(read_newest(model), 8))}")
    run = "online-lda" if shutil.which("online-lda") else shlex.quote(sys.argv[0])
    click.echo(f"""
What to try next:

  See what the snapshot holds
    {run} info {shlex.quote(str(model))}

  Learn from your own documents, one on each line, as text or as JSON with a "text" field
    {run} train FILE --model models/mine -k 20 --passes 5
    {run} topics models/mine

  Learn from Kafka (in a checkout, scripts/dev-kafka starts a broker)
    {run} feed {shlex.quote(str(corpus))} --to kafka://127.0.0.1:9092/docs
    {run} train kafka://127.0.0.1:9092/docs --model models/live --metrics-port 9464""")
