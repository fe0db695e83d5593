"""How a model follows a stream that changes: `python -m benchmarks.drift NEWSGROUPS REUTERS`."""

import copy
import json
import logging
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import cycle, islice
from math import inf
from pathlib import Path
from typing import Any

import click
import numpy as np
from gensim.matutils import Sparse2Corpus
from prometheus_client import CollectorRegistry
from threadpoolctl import threadpool_limits
from xopen import xopen

from benchmarks import command, learners, table
from benchmarks.corpus import Corpus, word_counter
from benchmarks.gibbs import sampled
from benchmarks.trial import BATCH_SIZE, Figure, Trial, timed
from online_lda import OnlineLDA
from online_lda._comparison import cosines
from online_lda._input.entries import Layout
from online_lda._input.messages import Decoder
from online_lda._snapshots import store
from online_lda._text.stop_words import resolve_stop_words
from online_lda_workers.dead_letters import DeadLetters
from online_lda_workers.files import FileSink, FileSource
from online_lda_workers.metrics.trainer import Metrics
from online_lda_workers.reporting import Reporter
from online_lda_workers.trainer import Policy, Trainer

_N_TOPICS, _OLD_DOCS, _NEW_DOCS = 50, 500_000, 25_000
_OLD_GROUPS = "comp.", "rec.", "misc."
_SUBJECT, _SUBJECT_DOCS, _SUBJECT_EVERY = "sci.space", 10_000, 20
_CRASH = "Stock prices collapsed on Wall Street, and the Dow Jones index plunged in heavy trading."
_FILE = click.Path(True, dir_okay=False, path_type=Path)


class _Streams:
    def __init__(self, newsgroups: Path, reuters: Path) -> None:
        posts = _records(newsgroups)
        self.old = [post["text"] for post in posts if post["label"].startswith(_OLD_GROUPS)]
        new = [post["text"] for post in posts if not post["label"].startswith(_OLD_GROUPS)]
        self.subject = [post["text"] for post in posts if post["label"] == _SUBJECT]
        self.news = [story["text"] for story in _records(reuters)]
        # Scores leave out what any of the learners drops, so that all are held to the same words.
        ours = {piece for word in resolve_stop_words("en") for piece in word.split("'")}
        self.stop_words = sorted(ours | word_counter().get_stop_words())
        self.new = Corpus.of_texts("the new groups", new, self.stop_words)
        self.old_model = cache(self._old_model)

    def _old_model(self, seed: int) -> OnlineLDA:
        return OnlineLDA(_N_TOPICS, seed=seed).fit(_repeated(self.old, _OLD_DOCS))

    def steady(self, trial: Trial) -> Iterator[Figure]:
        births = sum(self.old_model(trial.seed).model.generations)
        yield Figure(f"Births in {_OLD_DOCS:,} posts of the old groups", births, "none", 0)

    def change(self, trial: Trial) -> Iterator[Figure]:
        texts = _repeated(self.new.texts, _NEW_DOCS)
        old, fresh = copy.deepcopy(self.old_model(trial.seed)), trial.learner()
        models = [lda.partial_fit(texts).model for lda in (old, fresh)]
        ours, *others = (self.new.aligned(model.beta, list(model.words)) for model in models)
        against = {"a fresh model": others[0]}
        against["tomotopy on the new groups"] = sampled(
            self.new, _N_TOPICS, trial.sweeps, trial.seed, trial.keep
        ).beta
        if trial.seed == 0:  # they take a quarter of an hour
            against |= self._peers(trial)
        score = self.new.score(ours)
        for name, beta in against.items():
            other = self.new.score(beta)
            yield Figure("Perplexity on the new groups", score.perplexity, name, other.perplexity)
            yield Figure("NPMI on the new groups", score.npmi, name, other.npmi)

    def _peers(self, trial: Trial) -> dict[str, Any]:
        """They have the words of both halves of the stream in advance."""
        counter = word_counter(self.stop_words).fit(self.old + self.new.texts)
        words = counter.get_feature_names_out().tolist()
        scikit_learn = learners.scikit_learn_model(trial)
        gensim = learners.gensim_model(trial, dict(enumerate(words)))
        for texts, n_docs in (self.old, _OLD_DOCS), (self.new.texts, _NEW_DOCS):
            counts = counter.transform(texts).astype(np.float64)
            for first in range(0, n_docs, 64 * BATCH_SIZE):
                part = counts[np.arange(first, min(first + 64 * BATCH_SIZE, n_docs)) % len(texts)]
                scikit_learn.partial_fit(part)
                gensim.update(list(Sparse2Corpus(part, documents_columns=False)))
        return {
            "scikit-learn on the same stream": self.new.aligned(scikit_learn.components_, words),
            "gensim on the same stream": self.new.aligned(gensim.get_topics(), words),
        }

    def newcomer(self, trial: Trial) -> Iterator[Figure]:
        """Its words get a suffix, so that the model has seen none of them."""
        dropped, n_posts = set(self.stop_words), _SUBJECT_DOCS // _SUBJECT_EVERY
        posts = [
            " ".join(f"{w}qz" for w in re.findall("[a-z]{2,}", post.lower()) if w not in dropped)
            for post in self.subject
        ]
        stream = _repeated(self.old, _OLD_DOCS + _SUBJECT_DOCS)[_OLD_DOCS:]
        places = np.random.default_rng(trial.seed).choice(len(stream), n_posts, replace=False)
        for place, post in zip(places, posts, strict=False):
            stream[place] = post
        lda = copy.deepcopy(self.old_model(trial.seed))
        before, start = lda.model, lda._learner.documents_stepped
        after = lda.partial_fit(stream).model
        kept = np.equal(before.generations, after.generations)
        shares = after.transform(posts[n_posts:]).mean(axis=0)
        own = shares.argmax()
        wait = inf if kept[own] else lda._learner.lives.born[own] - start
        yield Figure("Posts until a new subject has its topic", wait, "the limit", _SUBJECT_DOCS)
        yield Figure("That topic's share of the subject's held-out posts", shares[own], "all", 1)
        lowest = cosines(before, after)[kept].min()
        yield Figure("Lowest cosine of a topic that kept its generation", lowest, "the limit", 0.9)

    def crash(self, trial: Trial) -> Iterator[Figure]:
        lda = trial.learner().fit(self.news)
        trend, weights = lda._learner.history.trend(), lda.model.transform([_CRASH])[0]
        topic = weights.argmax()
        click.echo(f"  {' '.join(word for word, _ in lda.model.top_words()[topic])}", err=True)
        measure = "Percent of the last stories in the stock market's topic"
        yield Figure(measure, 100 * trend.lately[topic], "before", 100 * trend.before[topic])
        yield Figure("That topic is shown as rising", float(trend.rising[topic]), "yes", 1)

    def health(self, trial: Trial) -> Iterator[Figure]:
        path = command.write_records(trial.folder / "stream.jsonl", _repeated(self.old, 200_000))
        learner, registry = trial.learner()._learner, CollectorRegistry()
        reporter = Reporter(learner, Metrics(registry), lambda line: None)
        with store.writing(trial.folder / f"model-{trial.seed}") as folder:
            sources = [FileSource(path, Layout())]
            letters = DeadLetters(FileSink(None))
            trainer = Trainer(learner, sources, Decoder(), folder, letters, reporter, Policy())
            whole = timed(lambda: trainer.run(1, lambda: False), time.perf_counter)
        part = registry.get_sample_value("online_lda_stage_seconds_sum", {"stage": "health"})
        yield Figure("Seconds on health metrics, in 200,000 posts", part, "the whole run", whole)


_PARTS = "steady", "change", "newcomer", "crash", "health"


@click.command(context_settings={"show_default": True})
@click.argument("newsgroups", type=_FILE)
@click.argument("reuters", type=_FILE)
@click.option("--seeds", type=click.IntRange(1), default=3, help="Figures are medians of these.")
@click.option("--part", "parts", type=click.Choice(_PARTS), multiple=True, help="Run only these.")
@click.option("--keep", type=click.Path(path_type=Path), help="Reuse the Gibbs sampler's topics.")
def main(
    newsgroups: Path, reuters: Path, seeds: int, parts: tuple[str, ...], keep: Path | None
) -> None:
    """Both are JSON Lines with a "text" field.

    NEWSGROUPS is 20 Newsgroups, shuffled, with each group as "label". REUTERS is Reuters-21578, in
    time order.
    """
    logging.disable(logging.CRITICAL)
    streams = _Streams(newsgroups, reuters)
    click.echo(table.HEADER)
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        trials = [
            Trial(streams.new, _N_TOPICS, s, 1000, folder, keep or folder) for s in range(seeds)
        ]
        for part in parts or _PARTS:
            table.print_rows(part, getattr(streams, part), trials)


def _records(path: Path) -> list[dict[str, str]]:
    with xopen(path, encoding="utf-8", threads=0) as lines:
        return [json.loads(line) for line in lines if line.strip()]


def _repeated(texts: Sequence[str], n_docs: int) -> list[str]:
    return list(islice(cycle(texts), n_docs))


if __name__ == "__main__":
    main()
