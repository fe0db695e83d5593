from pathlib import Path
from typing import Any

import click

from online_lda._internal.settings import BATCH_ALGORITHMS, FitPlan
from online_lda_workers.cli import options, settings
from online_lda_workers.cli.options import choice, option
from online_lda_workers.io.kafka.read_options import Start


@click.command(short_help="Find the best topics for a fixed archive.")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.model_option
@settings.n_topics_option
@settings.stop_words_option
@option(
    "--algorithm",
    type=choice(*BATCH_ALGORITHMS),
    help="How to fit.  [default: online; gibbs for up to 500,000 tokens, without --passes]",
)
@option(
    "--passes",
    type=int,
    help="Over the archive. em, vb and cvb0 stop once they converge.  "
    "[default: by the archive's size for online; 100 for those three; 150 for gibbs]",
)
@option("--burn-in", type=int, help="Passes of gibbs before its samples.  [default: half]")
@option("--thin", type=int, help="Passes of gibbs for each sample.  [default: 5]")
@options.threads_option
@option("--overwrite", is_flag=True, help="Replace the model in DIR.")
@options.dead_letters_option
@options.on_rejects_option
@options.archive_options
@settings.alpha_option
@option(
    "--eta",
    type=settings.prior,
    metavar="N|auto",
    help="The prior on a topic's words; auto needs vb or gibbs.  [default: 0.01; auto for gibbs]",
)
@settings.max_words_option
@settings.seed_option
def fit(
    sources: tuple[str, ...],
    model: Path,
    threads: int,
    overwrite: bool,
    dead_letters: str | None,
    on_rejects: str,
    input: options.Input,
    kafka_config: Path | None,
    start: Start,
    **given: Any,
) -> None:
    """Fit a new model to the documents of each SOURCE, whatever their order, and save it in DIR.

    A SOURCE is as for train, and a Kafka topic is read up to the end that it has now. The word
    counts are held in memory. train can go on from the model, and from where the sources ended.
    """
    plan = FitPlan.create({name: value for name, value in given.items() if value is not None})
    from online_lda_workers.fit.archive_reader import ArchiveReader
    from online_lda_workers.fit.job import fit_archive

    how = input.parser(), input.file_options, kafka_config, start, on_rejects == "stop"
    fit_archive(ArchiveReader(sources, *how), plan, model, dead_letters, overwrite, threads)
