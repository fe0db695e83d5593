"""All that the page shows, as JSON."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from online_lda._arrays import Doubles, Floats, Ints, top_columns
from online_lda._learning.history import ShareHistory
from online_lda._model.topic_model import TopicModel
from online_lda._report.examples import Examples
from online_lda._report.topic_map import TopicMap
from online_lda._report.trends import Trends
from online_lda._snapshots.descriptions import describe_topics
from online_lda._snapshots.snapshot import Snapshot

_WORDS_SHOWN = 20
_CANDIDATES = 300  # top words that relevance reorders; rarer ones would be noise
_RELEVANCES = np.linspace(0, 1, 11)  # the positions of the page's control
_HOMES, _LEAST_PERCENT = 5, 3  # of the topics that a search gives for a word
_COLUMNS_AT_ONCE = 4096
_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_NEWBORN_DOCS = 10_000  # or half of all that were learned


@dataclass(frozen=True, slots=True)
class CorpusSummary:
    """What was found in the documents that came with the model."""

    n_documents: int
    examples: Examples
    trends: Trends | None


def report_content(
    title: str,
    snapshot: Snapshot,
    model: TopicModel,
    layout: TopicMap,
    corpus: CorpusSummary | None,
) -> bytes:
    history, header = snapshot.history(), snapshot.header
    learned = int(history.ends[-1]) if len(history.ends) else 0
    frequencies, born = model._word_frequencies, snapshot.born()
    topics = []
    for k, topic in enumerate(describe_topics(snapshot, model, 1)):
        words, age = _relevant(model.beta[k], frequencies), learned - int(born[k])
        examples = corpus.examples.by_topic[k] if corpus else []
        more = {
            "words": words.tolist(),
            "probabilities": _short(model.beta[k, words]),
            "circle": _short(np.append(layout.places[k], layout.radii[k])),
            "nearest": layout.nearest[k].tolist(),
            "age": age,
            "newborn": bool(model.generations[k]) and age < min(_NEWBORN_DOCS, learned / 2),
            "examples": [example._asdict() for example in examples],
        }
        topics.append({**topic, **more})
    page = {
        "title": title,
        "snapshot": header.snapshot,
        "created": header.created,
        "learned": header.progress.documents.learned,
        "surveyed": corpus and corpus.n_documents,
        "topics": topics,
        "words": model.words,
        "frequencies": _short(frequencies),
        "homes": _homes(model, snapshot.shares),
        "stream": {"x": history.ends.tolist(), "shares": _by_topic(history.shares)},
        "dates": corpus and corpus.trends and _dates(corpus.trends),
        "curve": _curve(history),
    }
    return msgspec.json.encode(page)


def _relevant(topic: Floats, frequencies: Floats) -> Ints:
    """The words that are among the most relevant (Sievert and Shirley 2014) at any setting."""
    top = top_columns(topic, _CANDIDATES)
    top = top[topic[top] >= min(frequencies.mean() / 2, topic[top[0]])]
    relevance = np.log(topic[top]) - np.outer(1 - _RELEVANCES, np.log(frequencies[top]))
    return np.take(top, np.unique(np.argsort(-relevance, axis=1)[:, :_WORDS_SHOWN]))


def _homes(model: TopicModel, shares: Doubles) -> list[list[int]]:
    """For each word: a topic, the percentage of the word's tokens that it has, and so on."""
    homes = []
    for first in range(0, len(model.words), _COLUMNS_AT_ONCE):
        percents = model.beta[:, first : first + _COLUMNS_AT_ONCE].T * shares.astype(np.float32)
        percents *= 100 / percents.sum(axis=1, keepdims=True)
        topics = np.argsort(-percents, axis=1)[:, :_HOMES]
        pairs = np.dstack([topics, np.take_along_axis(percents, topics, 1).round()]).astype(int)
        lengths = 2 * np.maximum((pairs[..., 1] >= _LEAST_PERCENT).sum(axis=1), 1)
        rows = zip(pairs.reshape(len(pairs), -1).tolist(), lengths.tolist(), strict=True)
        homes += [row[:length] for row, length in rows]
    return homes


def _dates(trends: Trends) -> dict[str, Any]:
    return {
        "by": trends.by,
        "step": _DAYS[trends.by],
        "x": [period.start.toordinal() for period in trends.periods],
        "names": [period.name for period in trends.periods],
        "documents": [period.documents for period in trends.periods],
        "shares": _by_topic(np.array([period.shares for period in trends.periods])),
    }


def _curve(history: ShareHistory) -> dict[str, Any]:
    measured = history.fit[:, 0] > 0
    tokens, elbo, baseline = history.fit[measured].T
    x = history.ends[measured].tolist()
    return {"x": x, "elbo": _short(elbo / tokens), "baseline": _short(baseline / tokens)}


def _by_topic(shares: Doubles) -> list[list[int]]:
    """In parts per 100,000, which keeps the page small."""
    return list((shares.T * 1e5).round().astype(int).tolist())


def _short(values: Floats | Doubles) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]
