"""Whether scores and topics are right, with default settings: `python -m benchmarks.answers`."""

import logging
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import click
import numpy as np
from sklearn.metrics import normalized_mutual_info_score
from threadpoolctl import threadpool_limits

from benchmarks import command, release, table
from benchmarks.corpus import Corpus, dropped_by_any
from benchmarks.gibbs import sampled
from benchmarks.posterior import posterior
from benchmarks.trial import Figure, Pick, Trial, timed
from online_lda import OnlineLDA, load


def train(trial: Trial) -> Iterator[Figure]:
    """The command on raw text. The sampler gets the count matrix."""
    corpus, folder = trial.corpus, trial.folder / f"model-{trial.seed}"
    path = command.write_records(trial.folder / "texts.jsonl", corpus.texts)
    command.run("train", path, "--model", folder, "-k", trial.n_topics, "--seed", trial.seed)
    model, has_words = load(folder), np.diff(corpus.train.indptr) > 0
    gibbs = sampled(corpus, trial.n_topics, trial.sweeps, trial.seed, trial.keep)
    against = f"tomotopy, {trial.sweeps:,} sweeps"

    leaders = model.transform(corpus.texts).argmax(axis=1)[has_words], gibbs.top_topics
    ours, theirs = (100 * np.bincount(each).max() / len(each) for each in leaders)
    yield Figure("Percent of documents that one topic leads", ours, against, theirs, Pick.HIGHEST)
    ours, theirs = map(corpus.perplexity, (corpus.aligned(model.beta, [*model.words]), gibbs.beta))
    yield Figure("Perplexity after `train`", ours, against, theirs, Pick.HIGHEST)
    if corpus.labels:
        labels = np.array(corpus.labels)[has_words]
        ours, theirs = (normalized_mutual_info_score(labels, each) for each in leaders)
        yield Figure("NMI of top topics and labels", ours, against, theirs, Pick.LOWEST)


def refine(trial: Trial) -> Iterator[Figure]:
    """One reading of the count matrix, and then `refine()`."""
    corpus, lda = trial.corpus, trial.learner()
    seconds = timed(lambda: lda.partial_fit(corpus.train).refine())
    gibbs = sampled(corpus, trial.n_topics, trial.sweeps, trial.seed, trial.keep)
    ours, theirs = corpus.score(lda.model.beta), corpus.score(gibbs.beta)
    against = f"tomotopy, {trial.sweeps:,} sweeps"
    yield Figure("Perplexity", ours.perplexity, against, theirs.perplexity, Pick.HIGHEST)
    yield Figure("NPMI", ours.npmi, against, theirs.npmi, Pick.LOWEST)
    yield Figure("CPU seconds", seconds, against, gibbs.seconds, Pick.HIGHEST)


_PARTS = {p.__name__: p for p in (posterior, release.scoring, train, refine, release.backlog)}
_POSITIVE = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="CORPUS", type=click.Path(True, dir_okay=False, path_type=Path))
@click.option("-k", "--n-topics", type=_POSITIVE, default=100, help="The number of topics.")
@click.option("--seeds", type=_POSITIVE, default=3, help="Each figure is the worst of this many.")
@click.option("--sweeps", type=_POSITIVE, default=1000, help="Of the Gibbs sampler.")
@click.option("--passage-words", type=_POSITIVE, help="Cut texts into documents of this length.")
@click.option("--part", "parts", type=click.Choice(_PARTS), multiple=True, help="Run only these.")
@click.option("--keep", type=click.Path(path_type=Path), help="Reuse the Gibbs sampler's topics.")
def main(
    path: Path,
    n_topics: int,
    seeds: int,
    sweeps: int,
    passage_words: int | None,
    parts: tuple[str, ...],
    keep: Path | None,
) -> None:
    """CORPUS is JSON Lines with a "text" field, and maybe a "label". It may be compressed."""
    logging.disable(logging.CRITICAL)
    OnlineLDA().partial_fit(["load the kernels"] * 100).refine()  # so that no timing includes that

    @cache
    def read(for_raw_text: bool) -> Corpus:
        """A model of raw text lacks our stop words, so the sampler must lack them too."""
        stop_words = dropped_by_any() if for_raw_text else "english"
        return Corpus.read(path, passage_words or 0, stop_words)

    click.echo(table.HEADER)
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        for part in parts or _PARTS:
            corpus = read(for_raw_text=part == "train")
            trials = [
                Trial(corpus, n_topics, s, sweeps, folder, keep or folder) for s in range(seeds)
            ]
            table.print_rows(part, _PARTS[part], trials)


if __name__ == "__main__":
    main()
