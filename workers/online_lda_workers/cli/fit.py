"""`online-lda fit`: fits a model to a fixed corpus."""

from pathlib import Path
from typing import Any

import click

import online_lda
from online_lda._internal.records import InputOptions
from online_lda._internal.settings import BATCH_ALGORITHMS, FitPlan
from online_lda_workers.cli import options, settings, source_options, topics
from online_lda_workers.cli.options import choice, option
from online_lda_workers.io.kafka.read_options import Start


@click.command(short_help="Fit a model to a fixed corpus, held in RAM.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.model_option
@settings.topic_options
@settings.text_options
@option(
    "--algorithm",
    type=choice(*BATCH_ALGORITHMS),
    help="The fitting algorithm: online (passes of minibatches), em (variational EM), vb "
    "(variational Bayes), cvb0 (collapsed variational Bayes) or gibbs (collapsed Gibbs "
    "sampling).  [default: gibbs for up to 500,000 tokens unless --passes is given; "
    "otherwise online]",
)
@option(
    "--passes",
    type=int,
    help="The number of passes over the corpus. em, vb and cvb0 stop earlier if they "
    "converge.  [default: 2 to 50 for online, by the corpus's size; 100 for em, vb and "
    "cvb0; 150 for gibbs]",
)
@option(
    "--burn-in",
    type=int,
    help="The number of Gibbs passes to discard before sampling begins. Implies --algorithm "
    "gibbs.  [default: half of the passes]",
)
@option(
    "--thin",
    type=int,
    help="The number of Gibbs passes from one sample to the next. Implies --algorithm gibbs.  "
    "[default: 5]",
)
@option(
    "--refits",
    type=int,
    metavar="N",
    help="Fit N more times, with the seeds that follow --seed, and print each topic's stability: "
    "the fraction of its ten top words that come back. Each refit takes as long as the fit. The "
    "saved topics are the same as without them.  [default: 0]",
)
@options.threads_option
@option("--overwrite", is_flag=True, help="Replace the model in DIR, if there is one.")
@settings.compact_option
@options.dead_letters_option
@options.on_rejects_option
@source_options.archive_options
@settings.alpha_option
@option(
    "--eta",
    type=settings.prior,
    metavar="N|auto",
    help="The Dirichlet prior on a topic's words: a number, or auto to learn it. auto needs "
    "--algorithm vb or gibbs, and implies gibbs if neither is given.  [default: 0.01; "
    "auto for gibbs]",
)
@settings.max_words_option
@settings.seed_option
def fit(
    sources: tuple[str, ...],
    model: str,
    threads: int,
    overwrite: bool,
    dead_letters: str | None,
    on_rejects: str,
    input_options: InputOptions,
    kafka_config: Path | None,
    start: Start,
    **given: Any,
) -> None:
    """Fit a new model to the documents of each SOURCE, and save it in DIR.

    All the word counts are held in RAM, so the documents may be in any order. `online-lda train`
    can continue from the saved model, and from where the sources ended.

    A SOURCE is a file, a folder, - for standard input, or kafka://host:port/topic. A Kafka topic is
    read up to its current end.
    """
    plan = FitPlan.create({name: value for name, value in given.items() if value is not None})
    from online_lda_workers.fit.archive_reader import ArchiveReader
    from online_lda_workers.fit.job import fit_archive

    reader = ArchiveReader(
        names=sources,
        parser=input_options.parser(),
        input_options=input_options,
        kafka_config=kafka_config,
        start=start,
        stops_on_rejects=on_rejects == "stop",
    )
    number = fit_archive(reader, plan, model, dead_letters, overwrite, threads)
    if plan.refits:
        click.echo(topics.table(online_lda.SavedModel(model, snapshot=number).topics()))
