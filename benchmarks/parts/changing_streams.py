"""How well a model follows a stream whose subjects change."""

import copy
import re
from collections.abc import Iterator, Sequence
from itertools import cycle, islice, pairwise
from math import inf

import numpy as np

from benchmarks.harness.corpus import Corpus, Quality, combined_stop_words
from benchmarks.harness.experiment import Experiment
from benchmarks.harness.runner import print_progress
from benchmarks.harness.table import UPPER_LIMIT, Measurement, Summary
from online_lda import OnlineLDA
from online_lda._arrays import Doubles
from online_lda._quality.comparison import topic_cosines

# A model's age is the number of documents that it has learned before the change.
_AGES = 2000, 5000, 20_000, 50_000, 100_000, 300_000, 500_000
_SETTLED_AGE = 20_000  # a younger model is still finding its topics

_DOCS_AFTER_CHANGE = 25_000
_GRADUAL_CHANGE_DOCS = 25_000  # over these, the share of new documents rises from none to all
_PARTIAL_CHANGE_SHARE = 0.7

_NEW_SUBJECT_STREAM_DOCS = 10_000
_NEW_SUBJECT_ONE_IN = 20  # posts
_CHECK_EVERY_DOCS = 500
_SUFFIX = "qz"  # makes every word of the new subject one that the model has not seen

_CRASH = "Stock prices collapsed on Wall Street, and the Dow Jones index plunged in heavy trading."


def change_of_subjects(
    old: Sequence[str], new: Corpus, experiment: Experiment
) -> Iterator[Measurement]:
    """Switch the stream from `old` to `new` at each age, and report the worst age.

    The baseline is a fresh model that learns only the stream's last documents.
    """
    rng = np.random.default_rng(experiment.seed)
    all_new = np.ones(_DOCS_AFTER_CHANGE)
    chances_of_new = {
        "an abrupt change": all_new,
        "a gradual change": np.concatenate([np.linspace(0, 1, _GRADUAL_CHANGE_DOCS), all_new]),
        f"a change of {_PARTIAL_CHANGE_SHARE:.0%} of the stream": _PARTIAL_CHANGE_SHARE * all_new,
    }
    streams = {name: _mix(old, new.texts, chances, rng) for name, chances in chances_of_new.items()}

    def learn_and_evaluate(lda: OnlineLDA, texts: list[str]) -> Quality:
        return new.quality(new.topics_of(lda.partial_fit(texts).model))

    by_age: dict[str, list[Quality]] = {name: [] for name in streams}
    for age, lda in _at_each_age(old, experiment):
        for name, texts in streams.items():
            quality = learn_and_evaluate(copy.deepcopy(lda), texts)
            by_age[name].append(quality)
            print_progress(
                f"After {name} at {age:,} documents: "
                f"perplexity {quality.perplexity:,.1f}, NPMI {quality.npmi:.3f}"
            )
    baseline = f"a fresh model of the last {_DOCS_AFTER_CHANGE:,} documents"
    for name, texts in streams.items():
        fresh = learn_and_evaluate(experiment.new_lda(), texts[-_DOCS_AFTER_CHANGE:])
        case = f"after {name} to {new.name}, at the worst model age"
        perplexity = np.max([quality.perplexity for quality in by_age[name]])
        npmi = np.min([quality.npmi for quality in by_age[name]])
        yield Measurement(
            f"Perplexity {case}", perplexity, baseline, fresh.perplexity, Summary.HIGHEST
        )
        yield Measurement(f"NPMI {case}", npmi, baseline, fresh.npmi, Summary.LOWEST)


def new_subject(
    old: Sequence[str], subject: Sequence[str], experiment: Experiment
) -> Iterator[Measurement]:
    """Mix a new subject into the stream at each age, and report the worst age.

    A topic belongs to the subject if all its top words do, and counts only if it lasts to the end.
    """
    posts = _with_unseen_words(subject)
    n_mixed_in = _NEW_SUBJECT_STREAM_DOCS // _NEW_SUBJECT_ONE_IN
    rng = np.random.default_rng(experiment.seed)
    delays, shares, lowest_cosines = [], [], []
    for age, aged in _at_each_age(old, experiment):
        stream = list(islice(cycle(old), age, age + _NEW_SUBJECT_STREAM_DOCS))
        places = rng.choice(len(stream), n_mixed_in, replace=False)
        for place, post in zip(places, posts, strict=False):
            stream[place] = post
        lda = copy.deepcopy(aged)
        before = aged.model
        delay = inf
        for first in range(0, _NEW_SUBJECT_STREAM_DOCS, _CHECK_EVERY_DOCS):
            end = first + _CHECK_EVERY_DOCS
            after = lda.partial_fit(stream[first:end]).model
            is_new = [all(word.endswith(_SUFFIX) for word, _ in top) for top in after.top_words()]
            delay = min(delay, end) if any(is_new) else inf
        delays.append(delay)
        shares.append(after.transform(posts[n_mixed_in:]).mean(axis=0)[is_new].sum())
        print_progress(
            f"New subject at {age:,} documents: it has a topic after {delay:,} posts, "
            f"which gets {shares[-1]:.2f} of its held-out posts' weight"
        )
        if age >= _SETTLED_AGE:
            same_generation = np.equal(before.generations, after.generations)
            lowest_cosines.append(topic_cosines(before, after)[same_generation].min())
    yield Measurement(
        "Posts until a new subject has its own topic, at the worst model age",
        max(delays),
        UPPER_LIMIT,
        _NEW_SUBJECT_STREAM_DOCS,
        Summary.HIGHEST,
    )
    yield Measurement(
        "Weight of a new subject's held-out posts on its own topics, at the worst model age",
        min(shares),
        "all their weight",
        1,
        Summary.LOWEST,
    )
    yield Measurement(
        "Lowest cosine of a topic before and after a new subject, if it kept its generation",
        min(lowest_cosines),
        "an unchanged topic",
        1,
        Summary.LOWEST,
    )


def stock_market_crash(stories: Sequence[str], experiment: Experiment) -> Iterator[Measurement]:
    """Learn Reuters-21578, which ends just after a crash, and check that its topic is rising."""
    lda = experiment.new_lda().partial_fit(stories)
    trend = lda._learner.history.trend()
    topic = lda.model.transform([_CRASH])[0].argmax()
    top_words = " ".join(word for word, _ in lda.model.top_words()[topic])
    print_progress(f"The stock market's topic: {top_words}")
    yield Measurement(
        "Percent of the latest stories' tokens in the stock market's topic",
        100 * trend.lately[topic],
        "the stories before them",
        100 * trend.before[topic],
        Summary.LOWEST,
    )
    yield Measurement(
        "The stock market's topic is marked as rising (1 is yes, 0 is no)",
        float(trend.rising[topic]),
        "the right answer",
        1,
        Summary.LOWEST,
    )


def _at_each_age(texts: Sequence[str], experiment: Experiment) -> Iterator[tuple[int, OnlineLDA]]:
    """Train one model on the texts, repeating them as needed, and yield it at each of `_AGES`."""
    lda = experiment.new_lda()
    stream = cycle(texts)
    for previous_age, age in pairwise([0, *_AGES]):
        yield age, lda.partial_fit(islice(stream, age - previous_age))


def _mix(
    old: Sequence[str], new: Sequence[str], chances_of_new: Doubles, rng: np.random.Generator
) -> list[str]:
    """Make a stream whose i-th text is from `new` with the i-th probability, or else from `old`."""
    old_texts = (old[i] for i in cycle(rng.permutation(len(old))))
    new_texts = cycle(new)
    return [next(new_texts if rng.random() < chance else old_texts) for chance in chances_of_new]


def _with_unseen_words(texts: Sequence[str]) -> list[str]:
    """Drop the stop words, and add `_SUFFIX` to all the other words."""
    stop_words = set(combined_stop_words())
    tokenised = (re.findall("[a-z]{2,}", text.lower()) for text in texts)
    return [" ".join(w + _SUFFIX for w in words if w not in stop_words) for words in tokenised]
