"""`python -m benchmarks.answers`: how good the topics and scores are with default settings."""

import warnings
from functools import cache
from pathlib import Path

import click

from benchmarks.harness import options
from benchmarks.harness.corpus import Corpus, combined_stop_words
from benchmarks.harness.runner import Part, open_runner
from benchmarks.parts import earlier_release, posterior, quality
from online_lda import OnlineLDA

_PARTS: dict[str, Part] = {
    "posterior": posterior.distance_from_posterior,
    "scoring": earlier_release.scoring,
    "train": quality.train_command,
    "refine": quality.refinement,
    "backlog": earlier_release.training_speed,
}


@options.command
@options.corpus
@options.n_topics
@options.seeds
@options.sweeps
@click.option(
    "--passage-words",
    type=options.POSITIVE,
    help="Cut each text into documents of this many words.",
)
@options.parts(_PARTS)
@options.keep
def main(
    path: Path,
    n_topics: int,
    seeds: int,
    sweeps: int,
    passage_words: int | None,
    parts: tuple[str, ...],
    keep: Path | None,
) -> None:
    """Measure how good online-lda's topics and scores are with default settings.

    CORPUS is JSON Lines with a "text" field, and optionally a "label". It may be compressed.

    \b
    Parts:
      posterior  the distance of documents' scores from the posterior mean
      scoring    the quality and speed of scoring, against an earlier release
      train *    the topics that `online-lda train` learns from raw text
      refine *   the topics after one pass over the count matrix and `refine()`
      backlog    the speed of `online-lda train`, against an earlier release
    """
    _load_kernels()

    @cache
    def read_corpus(for_raw_text: bool) -> Corpus:
        # A model of raw text drops online-lda's stop words, so the sampler must not see them.
        stop_words = combined_stop_words() if for_raw_text else "english"
        return Corpus.read(path, passage_words or 0, stop_words)

    with open_runner(n_topics, seeds, sweeps, keep) as runner:
        for name in parts or _PARTS:
            runner.run(name, _PARTS[name], read_corpus(for_raw_text=name == "train"))


def _load_kernels() -> None:
    """Use the compiled kernels once, so that no timing includes loading them."""
    # `refine` warns that one topic leads all of these identical documents.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        OnlineLDA().partial_fit(["load the kernels"] * 100).refine()


if __name__ == "__main__":
    main()
