"""`python -m benchmarks.drift`: how a model behaves on changing and on steady streams."""

from functools import cache, partial
from pathlib import Path

import click

from benchmarks.harness import options
from benchmarks.harness.corpus import Corpus, combined_stop_words, read_records
from benchmarks.harness.runner import Part, open_runner
from benchmarks.parts import changing_streams, steady_streams

_N_TOPICS = 50
_OLD_GROUPS = "comp.", "rec.", "misc."  # the newsgroups that a model learns before a change
_NEW_SUBJECT = "sci.space"
_PART_NAMES = "steady", "flood", "health", "newcomer", "crash", "groups", "corpora"


@options.command
@click.argument("newsgroups", type=options.EXISTING_FILE)
@click.argument("reuters", type=options.EXISTING_FILE)
@click.argument("wikipedia", type=options.EXISTING_FILE)
@options.seeds
@options.parts(_PART_NAMES)
def main(
    newsgroups: Path, reuters: Path, wikipedia: Path, seeds: int, parts: tuple[str, ...]
) -> None:
    """Measure how a model follows a stream that changes, and stays put on one that does not.

    All three corpora are JSON Lines with a "text" field. NEWSGROUPS is 20 Newsgroups, shuffled,
    with each post's group as its "label". REUTERS is Reuters-21578, in time order. WIKIPEDIA may
    be any other corpus in English.

    \b
    Parts:
      steady    false alarms on a stream whose subjects do not change
      flood     the topics that many copies of one text change
      health    the trainer's time on health metrics
      newcomer  how soon a new subject gets a topic of its own
      crash     whether the crash of October 1987 shows as a rising topic
      groups    quality after a change from some newsgroups to the others
      corpora   quality after a change from REUTERS to WIKIPEDIA
    """
    posts = read_records(newsgroups)
    all_posts = [post["text"] for post in posts]
    old_posts = [post["text"] for post in posts if post["label"].startswith(_OLD_GROUPS)]
    new_posts = [post["text"] for post in posts if not post["label"].startswith(_OLD_GROUPS)]
    subject_posts = [post["text"] for post in posts if post["label"] == _NEW_SUBJECT]
    stories = [story["text"] for story in read_records(reuters)]
    stop_words = combined_stop_words()
    new_groups = Corpus.from_texts("the new newsgroups", new_posts, stop_words)
    # Only one part needs the third corpus, so it is read on first use.
    articles = cache(lambda: Corpus.read(wikipedia, stop_words=stop_words))
    available: dict[str, Part] = {
        "steady": partial(steady_streams.false_alarms, all_posts),
        "flood": partial(steady_streams.floods, all_posts),
        "health": partial(steady_streams.health_metrics_cost, old_posts),
        "newcomer": partial(changing_streams.new_subject, old_posts, subject_posts),
        "crash": partial(changing_streams.stock_market_crash, stories),
        "groups": partial(changing_streams.change_of_subjects, old_posts, new_groups),
        "corpora": lambda each: changing_streams.change_of_subjects(stories, articles(), each),
    }
    with open_runner(_N_TOPICS, seeds) as runner:
        for name in parts or _PART_NAMES:
            runner.run(name, available[name], new_groups)


if __name__ == "__main__":
    main()
