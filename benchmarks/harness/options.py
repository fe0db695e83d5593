"""The command-line arguments and options that the benchmark commands share."""

import logging
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

POSITIVE = click.IntRange(min=1)
EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

corpus = click.argument("path", metavar="CORPUS", type=EXISTING_FILE)
n_topics = click.option(
    "-k", "--n-topics", type=POSITIVE, default=100, help="The number of topics."
)
seeds = click.option(
    "--seeds",
    type=POSITIVE,
    default=3,
    help="Repeat the measurements with this many seeds. Each row says whether it shows their "
    "median or the worst of them.",
)
sweeps = click.option(
    "--sweeps",
    type=POSITIVE,
    default=1000,
    help="The number of sweeps of tomotopy's Gibbs sampler, in the parts marked with *.",
)
keep = click.option(
    "--keep",
    type=click.Path(path_type=Path),
    help="Keep slow results, such as the Gibbs sampler's topics and the peers' curves, in this "
    "folder for later runs.",
)


def parts(names: Iterable[str]) -> Callable[[Any], Any]:
    """The --part option, with these choices."""
    return click.option(
        "--part",
        "parts",
        type=click.Choice(list(names)),
        metavar="NAME",
        multiple=True,
        help="Run only this part. Repeat the option to run several.",
    )


def command(main: Callable[..., None]) -> click.Command:
    """Make `main` a command that shows defaults in its help, and runs with logging turned off."""

    @wraps(main)
    def without_logging(**options: Any) -> None:
        # gensim logs advice, and kafka-python logs each attempt to reach a broker that is starting.
        logging.disable(logging.CRITICAL)
        main(**options)

    return click.command(
        context_settings={"show_default": True},
        epilog="The results go to standard output as a Markdown table, and progress to standard "
        "error. Run nothing else on the machine meanwhile.",
    )(without_logging)
