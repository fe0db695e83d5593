"""`online-lda train`: learns topics from a stream, and resumes from a snapshot."""

from importlib.util import find_spec
from typing import Any

import click

from online_lda._internal.records import InputOptions
from online_lda._internal.settings import ALGORITHMS, DEFAULTS
from online_lda_workers.cli import options, settings, source_options, values
from online_lda_workers.cli.options import choice, option
from online_lda_workers.cli.settings import setting
from online_lda_workers.errors import ServiceError
from online_lda_workers.io.kafka.address import is_address
from online_lda_workers.io.kafka.read_options import ReadOptions, Start
from online_lda_workers.runtime import signals


def _half_life(text: str) -> float | str:
    """Parse --half-life-docs. "none" stays a string, because None means that it was not given."""
    return "none" if text.lower() in ("none", "off") else float(text)


def _lease_seconds(text: str) -> float:
    if not 1 <= (value := float(text)) <= 3600:
        raise ValueError(f"{text} is not from 1 to 3600")
    return value


def _check_cluster(job_options: dict[str, Any]) -> None:
    """Refuse cluster options that conflict, or whose packages are not installed."""
    if job_options["cluster"] == "":
        raise click.UsageError("--cluster is empty.")
    if job_options["workers"] and job_options["cluster"]:
        raise click.UsageError("give --workers or --cluster, and not both.")
    if job_options["dashboard_port"] is not None and not job_options["workers"]:
        raise click.UsageError("--dashboard-port needs --workers.")
    if job_options["dashboard_port"] is not None and not find_spec("bokeh"):
        raise ServiceError("Dask's dashboard needs bokeh. Run: pip install bokeh")
    if job_options["workers"] or job_options["cluster"]:
        if not any(map(is_address, job_options["sources"])):
            raise click.UsageError(
                "workers can only read Kafka. Feed the files to a topic, or use --threads."
            )
        if not find_spec("distributed"):
            raise ServiceError(
                "workers need their extra. In the clone, run: pip install '.[cluster]'"
            )


@click.command(short_help="Learn topics from Kafka, files or standard input.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.model_option
@settings.topic_options
@settings.text_options
@options.until_end_option
@option(
    "--passes",
    type=click.IntRange(1),
    default=1,
    help="The number of passes over the sources, in total over all runs. On Kafka, more than "
    "one pass needs --until-end.",
)
@option(
    "--refine/--no-refine",
    default=True,
    help="Whether to improve the topics by extra passes over the remembered documents, while "
    "the trainer is idle and when the input ends.",
)
@setting(
    "--memory-docs",
    type=int,
    help="The number of recent documents to remember, for refinement and for finding new "
    "topics. 0 turns both off.",
)
@options.threads_option
@option(
    "--workers",
    type=click.IntRange(1, 1024),
    help="Read Kafka and run the E-step in this many local worker processes. Needs the "
    "cluster extra.  [default: no workers]",
)
@option(
    "--cluster",
    metavar="ADDRESS",
    help="Read Kafka and run the E-step on the workers of the Dask scheduler at this "
    "address, such as tcp://host:8786. Needs the cluster extra.",
)
@option(
    "--dashboard-port",
    type=options.PORT,
    help="Serve Dask's dashboard on this port of 127.0.0.1. Needs --workers and the bokeh "
    "package.  [default: no dashboard]",
)
@option("--overwrite", is_flag=True, help="Start a new model, instead of resuming the one in DIR.")
@option(
    "--snapshot-every",
    type=values.seconds,
    metavar="SECONDS",
    help="The time between snapshots, in seconds. None is saved while nothing changes.  "
    "[default: 2 at first, doubling up to 30]",
)
@option(
    "--keep-snapshots",
    type=click.IntRange(1),
    help="The number of recent snapshots to keep in DIR.  [default: 5]",
)
@option(
    "--keep-snapshots-for",
    type=values.duration,
    metavar="TIME",
    help="Also keep every snapshot that was saved within this time before the newest, such as "
    "90m, 12h or 7d.",
)
@settings.compact_option
@options.dead_letters_option
@option(
    "--dead-letter-payload/--no-dead-letter-payload",
    default=True,
    help="Whether dead letters and log lines may quote the content of a rejected record.",
)
@options.on_rejects_option
@option(
    "--standby",
    is_flag=True,
    help="If another trainer is using DIR, wait until it ends and then take over, instead of "
    "exiting.",
)
@option(
    "--lease-seconds",
    type=_lease_seconds,
    metavar="SECONDS",
    help="In an object store, how long this trainer may be silent before another takes over, "
    "from 1 to 3600.  [default: 15]",
)
@options.metrics_options
@source_options.input_options
@options.kafka_config_option
@option(
    "--group",
    default=ReadOptions().group,
    help="The Kafka consumer group to which offsets are committed, for lag monitors only. "
    "The trainer resumes from the offsets in its snapshot.",
)
@options.start_option("Where to start reading a Kafka topic that the model has not read before.")
@options.on_gap_option
@setting(
    "--algorithm",
    type=choice(*ALGORITHMS),
    help="The E-step: em (stochastic variational EM), vb (online variational Bayes) or cvb0 "
    "(collapsed variational Bayes).",
)
@settings.alpha_option
@setting(
    "--eta",
    type=settings.prior,
    metavar="N|auto",
    help="The Dirichlet prior on a topic's words: a number, or auto to learn it, which needs "
    "--algorithm vb.",
)
@setting("--batch-size", type=int, help="The number of documents in each minibatch.")
@setting(
    "--kappa",
    type=float,
    help="How fast the step size decays, from 0 to 1. Early on, step t has the size (tau0 + "
    "t)^-kappa.",
)
@setting(
    "--tau0",
    type=float,
    help="The offset in the step size (tau0 + t)^-kappa. A larger value makes the first "
    "steps smaller.",
)
@setting(
    "--half-life-docs",
    type=_half_life,
    metavar="N|none",
    help="The number of documents in which a mature model forgets half of what it has "
    "learned. With none, the step size decays for ever.",
)
@setting(
    "--total-documents",
    type=int,
    help="The number of documents in the corpus, D, by which a minibatch is scaled up. Leave "
    "it out unless you need the textbook update.  [default: derived from the "
    "vocabulary's size]",
)
@settings.max_words_option
@settings.seed_option
def train(
    input_options: InputOptions,
    snapshot_every: float | None,
    on_rejects: str,
    refine: bool,
    group: str,
    start: Start,
    until_end: bool,
    on_gap: str,
    **job_options: Any,
) -> None:
    """Learn topics from each SOURCE, resuming from DIR if it has a snapshot.

    A SOURCE is a file (JSON Lines, a JSON array, CSV, TSV, one document a line, LDA-C, UCI or
    Matrix Market; plain or compressed), a folder of text files, - for standard input, or
    kafka://host:port[,host:port]/topic[,topic]. Training ends when the files end. On Kafka it runs
    until SIGTERM or Ctrl-C, which save the model first.

    A resumed model keeps its saved settings. You can change only --half-life-docs,
    --memory-docs, --max-doc-share, --max-topics, --detail and --compact-snapshots, and add
    --stop-words. `online-lda edit` changes its topics.
    """
    _check_cluster(job_options)
    given_settings = {
        name: value for name in DEFAULTS if (value := job_options.pop(name)) is not None
    }
    if given_settings.get("half_life_docs") == "none":
        given_settings["half_life_docs"] = None
    with signals.stop_requests() as should_stop:
        from online_lda_workers.train.job import Job, run_trainer
        from online_lda_workers.train.trainer import TrainerOptions

        job = Job(
            settings=given_settings,
            parser=input_options.parser(),
            input_options=input_options,
            trainer_options=TrainerOptions(
                snapshot_every, stops_on_rejects=on_rejects == "stop", refines=refine
            ),
            read_options=ReadOptions(group, start, until_end, skip_gaps=on_gap == "skip"),
            **job_options,
        )
        run_trainer(job, should_stop)
