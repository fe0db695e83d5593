"""How a model follows a stream that changes: `python -m benchmarks.drift`."""

import logging
import tempfile
from functools import cache, partial
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks import changes, steadiness, table
from benchmarks.corpus import Corpus, dropped_by_any, read_records
from benchmarks.trial import Trial

_N_TOPICS = 50
_OLD_GROUPS, _SUBJECT = ("comp.", "rec.", "misc."), "sci.space"
_PARTS = "steady", "flood", "health", "newcomer", "crash", "groups", "corpora"
_FILE = click.Path(True, dir_okay=False, path_type=Path)


@click.command(context_settings={"show_default": True})
@click.argument("newsgroups", type=_FILE)
@click.argument("reuters", type=_FILE)
@click.argument("wikipedia", type=_FILE)
@click.option("--seeds", type=click.IntRange(1), default=3, help="Figures are the worst of these.")
@click.option("--part", "parts", type=click.Choice(_PARTS), multiple=True, help="Run only these.")
def main(
    newsgroups: Path, reuters: Path, wikipedia: Path, seeds: int, parts: tuple[str, ...]
) -> None:
    """All are JSON Lines with a "text" field.

    NEWSGROUPS is 20 Newsgroups, shuffled, with each group as "label". REUTERS is Reuters-21578, in
    time order. WIKIPEDIA is any other corpus in English.
    """
    logging.disable(logging.CRITICAL)
    posts, stop_words = read_records(newsgroups), dropped_by_any()
    old = [post["text"] for post in posts if post["label"].startswith(_OLD_GROUPS)]
    new = [post["text"] for post in posts if not post["label"].startswith(_OLD_GROUPS)]
    subject = [post["text"] for post in posts if post["label"] == _SUBJECT]
    news = [story["text"] for story in read_records(reuters)]
    groups = Corpus.of_texts("the new groups", new, stop_words)
    articles = cache(lambda: Corpus.read(wikipedia, 0, stop_words))
    runs = {
        "steady": partial(steadiness.steady, [post["text"] for post in posts]),
        "flood": partial(steadiness.flood, [post["text"] for post in posts]),
        "health": partial(steadiness.health, old),
        "newcomer": partial(changes.newcomer, old, subject),
        "crash": partial(changes.crash, news),
        "groups": partial(changes.change, old, groups),
        "corpora": lambda trial: changes.change(news, articles(), trial),
    }
    click.echo(table.HEADER)
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        trials = [Trial(groups, _N_TOPICS, s, 0, Path(name), Path(name)) for s in range(seeds)]
        for part in parts or _PARTS:
            table.print_rows(part, runs[part], trials)


if __name__ == "__main__":
    main()
