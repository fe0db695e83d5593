"""Builds the JSON from which the report's scripts draw the page."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from online_lda._adaptation.lineage import Lineage
from online_lda._analysis.comparison import Comparison
from online_lda._analysis.periods import PERIOD_DAYS
from online_lda._analysis.trends import Trends
from online_lda._arrays import Doubles, Floats, Ints
from online_lda._learning.history import ShareHistory
from online_lda._model.topic_model import TopicModel
from online_lda._report.corpus import CorpusSummary
from online_lda._report.topic_map import TopicMap
from online_lda._snapshots.descriptions import describe_themes, describe_topics
from online_lda._snapshots.lineage_descriptions import describe_events, describe_retired
from online_lda._snapshots.snapshot import Snapshot

_WORDS_SHOWN = 20
_EVENTS_SHOWN = 50  # the latest of the whole model's lineage
_WORDS_RANKED = 300  # the top words that are ranked by relevance; rarer ones would be noise
_RELEVANCES = np.linspace(0, 1, 11)  # the values of lambda on the page's slider
# A search lists a word's main topics. Listing more, or smaller ones, would enlarge the page.
_TOPICS_PER_WORD, _LEAST_PERCENT = 5, 3
_RELATED_SHOWN = 4  # topics, of each kind
_LEAST_CORRELATION = 0.05  # of two topics that are said to be often in the same documents
# A topic is newborn for this many documents, or for half of all those learned if that is fewer.
_NEWBORN_DOCS = 10_000


def report_content(
    title: str,
    snapshot: Snapshot,
    model: TopicModel,
    layout: TopicMap,
    corpus: CorpusSummary | None,
) -> bytes:
    """Encode everything that the page shows as JSON."""
    history, header = _stream_history(snapshot), snapshot.header
    fit = header.fit if snapshot.is_archive else None
    page = {
        "title": title,
        "model_id": snapshot.model_id,
        "snapshot": header.snapshot,
        "created": header.created,
        "learned": header.progress.documents.learned,
        "passes": max((at.pass_number for at in header.progress.positions.values()), default=1),
        "unit": "passage" if model._rules.passage_words else "document",  # that the history counts
        "archive": fit and {"documents": fit.documents},
        "surveyed": corpus and corpus.n_documents,
        "topics": [*_topics(snapshot, model, layout, corpus)],
        "themes": describe_themes(snapshot, model),
        "lineage": describe_events(header.lineage[-_EVENTS_SHOWN:], snapshot),
        "retired": describe_retired(snapshot),
        "words": model.words,
        "frequencies": _rounded(model._word_frequencies),
        "homes": _topics_by_word(model, snapshot.shares),
        "stream": {
            "x": history.ends.tolist(),
            "shares": _by_topic(history.without(~model.active).shares, layout.ids),
        },
        "dates": corpus and corpus.trends and _date_series(corpus.trends, layout.ids),
        "groups": corpus and corpus.comparison and _group_shares(corpus.comparison, layout.ids),
        "curve": _learning_curve(history),
    }
    return msgspec.json.encode(page)


def _stream_history(snapshot: Snapshot) -> ShareHistory:
    """The history after any batch fit, whose own periods are passes and not a stream."""
    history, fit = snapshot.history(), snapshot.header.fit
    if fit is None:
        return history
    later = history.ends > fit.history_end
    return replace(
        history,
        ends=history.ends[later] - fit.n_recounted,
        times=history.times[later],
        tokens=history.tokens[later],
        shares=history.shares[later],
        fit=history.fit[later],
    )


def _topics(
    snapshot: Snapshot,
    model: TopicModel,
    layout: TopicMap,
    corpus: CorpusSummary | None,
) -> Iterator[dict[str, Any]]:
    """Yield each topic's description, with what only the page needs."""
    history = snapshot.history()
    learned, born = int(history.ends.max(initial=0)), snapshot.born()
    lineage, companions = Lineage(snapshot.header.lineage), snapshot.companions()
    has_words, user_labels = model._n_own_words > 0, snapshot.user_labels
    unlabelled = replace(snapshot, user_labels={}).model() if user_labels else model

    def related(k: int, others: Ints) -> list[int]:
        return [n for n in others.tolist() if has_words[k] and has_words[n]][:_RELATED_SHOWN]

    for row, topic in enumerate(describe_topics(snapshot, model, _WORDS_SHOWN)):
        k = topic["topic"]
        words, age = _relevant_words(model, k), learned - int(born[k])
        is_young = age < min(_NEWBORN_DOCS, learned / 2) and not snapshot.is_archive
        is_close = companions.correlations[k] >= _LEAST_CORRELATION
        yield {
            **topic,
            "user_label": user_labels.get(k, ""),
            "default_label": (unlabelled if k in user_labels else model).labels[k],
            "words": words.tolist(),
            "spellings": [model._phrasing.spelling(word) for word in words.tolist()],
            "probabilities": _rounded(model._beta.row(k)[words]),
            "circle": _rounded(np.append(layout.places[row], layout.radii[row])),
            "nearest": related(k, layout.nearest[row]),
            "companions": related(k, companions.topics[k, is_close]),
            "compared": history.compared_documents(
                lineage.estimated_until((k, topic["generation"]))
            ),
            "age": age,
            "newborn": bool(model.generations[k] or born[k]) and is_young,
            "examples": corpus.quotations.get(k, []) if corpus else [],
        }


def _relevant_words(model: TopicModel, k: int) -> Ints:
    """The words that rank high by relevance (Sievert and Shirley 2014) at any slider position."""
    topic, frequencies = model._beta.row(k), model._word_frequencies
    if not len(top := model._top_columns(k, _WORDS_RANKED)):
        return top
    top = top[topic[top] >= min(frequencies.mean() / 2, topic[top[0]])]
    relevance = np.log(topic[top]) - np.outer(1 - _RELEVANCES, np.log(frequencies[top]))
    return np.take(top, np.unique(np.argsort(-relevance, axis=1)[:, :_WORDS_SHOWN]))


def _topics_by_word(model: TopicModel, shares: Doubles) -> list[list[int]]:
    """List each word's main topics as one flat list: [topic, percent of its tokens, ...]."""
    by_word: list[list[int]] = [[] for _ in model.words]
    columns = np.arange(len(model.words))
    for part in model._beta.blocks(len(columns)):
        tokens = model._beta.of_words(columns[part])  # (words, K)
        tokens *= shares.astype(np.float32)
        one_percent, first = tokens.sum(axis=1) / 100, tokens.argmax(axis=1)
        is_main = tokens > (_LEAST_PERCENT - 0.5) * one_percent[:, None]  # once it is rounded
        is_main[np.arange(len(first)), first] = True
        rows, topics = np.divmod(np.flatnonzero(is_main), len(shares))
        percents = tokens[rows, topics] / one_percent[rows]
        entries = np.column_stack([columns[part][rows], topics, percents.round().astype(int)])
        for column, *pair in entries[np.argsort(-percents, kind="stable")].tolist():
            if len(by_word[column]) < 2 * _TOPICS_PER_WORD:
                by_word[column] += pair
    return by_word


def _date_series(trends: Trends, ids: Ints) -> dict[str, Any]:
    """The data of the charts of shares by date."""
    periods = trends.periods
    return {
        "by": trends.by,
        "step": PERIOD_DAYS[trends.by],  # a chart's line breaks at a longer gap
        "x": [period.start.toordinal() for period in periods],
        "names": [period.title for period in periods],
        "documents": [period.documents for period in periods],
        "shares": _by_topic(np.array([period.shares[ids] for period in periods]), ids),
        "low": _by_topic(np.array([period.low[ids] for period in periods]), ids),
        "high": _by_topic(np.array([period.high[ids] for period in periods]), ids),
    }


def _group_shares(comparison: Comparison, ids: Ints) -> dict[str, Any]:
    """The data of the charts of shares by group. A difference is 1 for more, -1 for less, or 0."""
    groups = comparison.groups
    signs = np.array([np.sign(group.shares - group.others) * group.differs for group in groups])
    return {
        "field": comparison.field,
        "names": [group.name for group in groups],
        "documents": [group.documents for group in groups],
        "shares": _by_topic(np.array([group.shares[ids] for group in groups]), ids),
        "low": _by_topic(np.array([group.low[ids] for group in groups]), ids),
        "high": _by_topic(np.array([group.high[ids] for group in groups]), ids),
        "differences": {k: signs[:, k].astype(int).tolist() for k in ids.tolist()},
    }


def _learning_curve(history: ShareHistory) -> dict[str, Any]:
    """The ELBO and the unigram log likelihood per token, against the documents learned."""
    measured = history.fit[:, 0] > 0
    tokens, elbo, baseline = history.fit[measured].T
    x = history.ends[measured].tolist()
    return {"x": x, "elbo": _rounded(elbo / tokens), "baseline": _rounded(baseline / tokens)}


def _by_topic(shares: Doubles, ids: Ints) -> dict[int, list[int]]:
    """Turn (rows, ids) shares into a list for each id, in parts per 100,000 to save space."""
    return dict(zip(ids.tolist(), (shares.T * 1e5).round().astype(int).tolist(), strict=True))


def _rounded(values: Floats | Doubles) -> list[float]:
    """Round to four significant digits, which keeps the page small."""
    return [float(f"{value:.4g}") for value in values.tolist()]
