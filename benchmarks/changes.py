"""Streams whose subjects change, which a model must follow."""

import copy
import re
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from math import inf

import click
import numpy as np

from benchmarks.corpus import Corpus, dropped_by_any
from benchmarks.trial import Figure, Pick, Trial
from online_lda import OnlineLDA
from online_lda._quality.comparison import topic_cosines

_AGES = 2000, 5000, 20_000, 50_000, 100_000, 300_000, 500_000  # documents before the change
_NEW_DOCS, _RAMP_DOCS, _PART_NEW = 25_000, 25_000, 0.7
_SUBJECT_DOCS, _SUBJECT_EVERY, _LOOK_DOCS = 10_000, 20, 500
_CRASH = "Stock prices collapsed on Wall Street, and the Dow Jones index plunged in heavy trading."


def change(old: Sequence[str], new: Corpus, trial: Trial) -> Iterator[Figure]:
    """Each figure is that of the worst age. The fresh model gets only the last documents."""
    rng, whole = np.random.default_rng(trial.seed), np.ones(_NEW_DOCS)
    streams = {
        "an abrupt change": _mixed(old, new.texts, whole, rng),
        "a gradual change": _mixed(old, new.texts, [*np.linspace(0, 1, _RAMP_DOCS), *whole], rng),
        f"a change that is {_PART_NEW:.0%} new": _mixed(old, new.texts, _PART_NEW * whole, rng),
    }

    def score(lda: OnlineLDA, texts: list[str]) -> tuple[float, float]:
        model = lda.partial_fit(texts).model
        return new.score(new.aligned(model.beta, list(model.words)))[:2]

    scores: dict[str, list[tuple[float, float]]] = {name: [] for name in streams}
    for age, lda in _growing(old, trial):
        for name, texts in streams.items():
            scores[name].append(score(copy.deepcopy(lda), texts))
            click.echo(f"  {name} at {age:,}: {np.round(scores[name][-1], 3)}", err=True)
    for name, texts in streams.items():
        ours, fresh = np.array(scores[name]).T, score(trial.learner(), texts[-_NEW_DOCS:])
        case, against = f"on {new.name} after {name}", "a fresh model"
        yield Figure(f"Perplexity {case}", ours[0].max(), against, fresh[0], Pick.HIGHEST)
        yield Figure(f"NPMI {case}", ours[1].min(), against, fresh[1], Pick.LOWEST)


def newcomer(old: Sequence[str], subject: Sequence[str], trial: Trial) -> Iterator[Figure]:
    """The subject's words get a suffix, so that the model has seen none of them."""
    dropped, n_posts = set(dropped_by_any()), _SUBJECT_DOCS // _SUBJECT_EVERY
    posts = [
        " ".join(f"{w}qz" for w in re.findall("[a-z]{2,}", post.lower()) if w not in dropped)
        for post in subject
    ]
    rng, waits, shares, likeness = np.random.default_rng(trial.seed), [], [], []
    for age, grown in _growing(old, trial):
        stream = list(islice(cycle(old), age, age + _SUBJECT_DOCS))
        for place, post in zip(rng.choice(len(stream), n_posts, False), posts, strict=False):
            stream[place] = post
        lda, before, wait = copy.deepcopy(grown), grown.model, inf
        for first in range(0, _SUBJECT_DOCS, _LOOK_DOCS):
            after = lda.partial_fit(stream[first : first + _LOOK_DOCS]).model
            is_own = [all(word.endswith("qz") for word, _ in top) for top in after.top_words()]
            wait = min(wait, first + _LOOK_DOCS) if any(is_own) else inf
        waits.append(wait)
        shares.append(after.transform(posts[n_posts:]).mean(axis=0)[is_own].sum())
        click.echo(f"  at {age:,}: {wait:,} posts, share {shares[-1]:.2f}", err=True)
        kept = np.equal(before.generations, after.generations)
        if age >= 20_000:  # a younger model is still finding its topics
            likeness.append(topic_cosines(before, after)[kept].min())
    measure = "Posts until a new subject has its topic"
    yield Figure(measure, max(waits), "the limit", _SUBJECT_DOCS, Pick.HIGHEST)
    yield Figure("Share of its held-out posts that it gets", min(shares), "all", 1, Pick.LOWEST)
    measure = "Lowest cosine of a topic that kept its generation"
    yield Figure(measure, min(likeness), "the same", 1, Pick.LOWEST)


def crash(news: Sequence[str], trial: Trial) -> Iterator[Figure]:
    lda = trial.learner().partial_fit(news)
    trend, topic = lda._learner.history.trend(), lda.model.transform([_CRASH])[0].argmax()
    click.echo(f"  {' '.join(word for word, _ in lda.model.top_words()[topic])}", err=True)
    measure = "Percent of the last stories in the stock market's topic"
    yield Figure(
        measure, 100 * trend.lately[topic], "before", 100 * trend.before[topic], Pick.LOWEST
    )
    yield Figure("That topic is rising", float(trend.rising[topic]), "yes", 1, Pick.LOWEST)


def _growing(texts: Sequence[str], trial: Trial) -> Iterator[tuple[int, OnlineLDA]]:
    """One learner, at each age. It goes through the texts again and again."""
    lda, stream, age = trial.learner(), cycle(texts), 0
    for next_age in _AGES:
        yield next_age, lda.partial_fit(islice(stream, next_age - age))
        age = next_age


def _mixed(
    old: Sequence[str], new: Sequence[str], chances: Sequence[float], rng: np.random.Generator
) -> list[str]:
    """A text for each of the `chances` that it is a new one."""
    old_texts, new_texts = (old[i] for i in cycle(rng.permutation(len(old)))), cycle(new)
    return [next(new_texts if rng.random() < chance else old_texts) for chance in chances]
