"""`online-lda demo`: learns topics from Python's docstrings, and suggests what to try next."""

import shlex
import shutil
import sys
from pathlib import Path

import click

import online_lda
from online_lda_workers.cli import options, topics, values
from online_lda_workers.io.kafka.address import Address
from online_lda_workers.runtime import signals


@click.command(short_help="Learn topics from text that is already on this machine.")
@options.option(
    "--dir",
    "folder",
    type=values.path,
    default="online-lda-demo",
    metavar="DIR",
    help="The folder for the demo's documents, model and report. An earlier demo there is "
    "replaced.",
)
@options.option(
    "--to",
    metavar="ADDRESS",
    help="Do not train, but send the documents to kafka://host:port/topic, about 200 a "
    "second, until stopped.",
)
@options.kafka_config_option
def demo(folder: Path, to: str | None, kafka_config: Path | None) -> None:
    """Learn topics from the docstrings of Python's standard library, NumPy and SciPy.

    The demo prints the topics and writes an HTML report. It needs no network and no Kafka broker.
    """
    from online_lda_workers.demo import job

    with signals.stop_requests() as should_stop:
        if to:
            Address.parse(to)  # so that a wrong address fails before the slow part
            return job.feed_until_stopped(to, kafka_config, should_stop)
        files = job.learn_and_report(folder, should_stop)
    if not files:
        raise click.Abort
    corpus, model, report = files
    click.echo(f"\n{topics.table(online_lda.SavedModel(model).topics(8))}")
    command = "online-lda" if shutil.which("online-lda") else shlex.quote(sys.argv[0])
    click.echo(f"""
What to try next:

  Open the report in a browser
    {report.resolve().as_uri()}

  Serve it live, with the HTTP API and a box to try your own text
    {command} serve {shlex.quote(str(model))}

  Learn from your own documents, one on each line, as text or as JSON with a "text" field
    {command} train FILE --model models/mine -k 20
    {command} topics models/mine

  Learn from Kafka (in a checkout, scripts/dev-kafka starts a broker)
    {command} feed {shlex.quote(str(corpus))} --to kafka://127.0.0.1:9092/docs
    {command} train kafka://127.0.0.1:9092/docs --model models/live --metrics-port 9464""")
