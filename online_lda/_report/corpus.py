"""Scores a corpus to find its trends by date, its groups and each topic's best documents."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict

import numpy as np

from online_lda._analysis.comparison import Comparison, ComparisonBuilder
from online_lda._analysis.corpus import scored_batches
from online_lda._analysis.grouping import Grouping
from online_lda._analysis.periods import period_title
from online_lda._analysis.trend_builder import TrendBuilder
from online_lda._analysis.trends import Trends
from online_lda._corpus.matrix import Documents
from online_lda._errors import InputError
from online_lda._input.dates import read_date
from online_lda._input.messages import ParsedRecord
from online_lda._model.topic_model import TopicModel
from online_lda._report.examples import Example, Examples
from online_lda._report.quotations import Span, quote

log = logging.getLogger("online_lda")

Dates = Literal["required", "optional", "ignored"]  # how a report treats the documents' dates

_GROUP_OPTION = "--group-by"
_ID_LENGTH = 200  # characters
_GROUPS_NAMED = 3  # of a document that is in several


class Quotation(TypedDict):
    """One of a topic's best documents, as the page shows it."""

    id: str
    weight: float
    details: list[str]  # its date and groups
    text: str
    marks: list[Span]


@dataclass(frozen=True, slots=True)
class CorpusSummary:
    """What the report shows of the user's documents."""

    n_documents: int
    quotations: dict[int, list[Quotation]]  # by topic
    trends: Trends | None
    comparison: Comparison | None


def summarise_corpus(
    model: TopicModel,
    docs: Documents,
    dates: Dates,
    by: str | None = None,
    time_format: str | None = None,
    group_by: str | None = None,
) -> CorpusSummary:
    """Read the documents once. Bad dates raise `InputError` only if they are "required"."""
    periods, examples = TrendBuilder(by, time_format), Examples(len(model.alpha))
    groups = None if group_by is None else ComparisonBuilder(model, group_by, _GROUP_OPTION)
    n_documents = 0
    for records, scores in scored_batches(model, docs):
        periods.add(records, scores)
        examples.add(records, scores)
        if groups:
            groups.add(records, scores)
        n_documents += len(records)
    trends = _trends(periods, dates, n_documents)

    def quotation(topic: int, example: Example) -> Quotation:
        item = example.item
        day = _date(item, time_format) if trends else ()
        weights = np.zeros(len(model.alpha))
        weights[example.topics] = example.weights
        text, marks = quote(model, topic, item.document, weights)
        return Quotation(
            id=_short_id(item),
            weight=round(float(example.weight), 3),
            details=[*day, *_groups(item, group_by)],
            text=text,
            marks=marks,
        )

    topics = np.flatnonzero(model._n_own_words).tolist()
    quotations = {k: [quotation(k, example) for example in examples.of(k)] for k in topics}
    return CorpusSummary(n_documents, quotations, trends, groups.comparison() if groups else None)


def _trends(builder: TrendBuilder, dates: Dates, n_documents: int) -> Trends | None:
    try:
        return None if dates == "ignored" else builder.trends()
    except InputError as error:
        if dates == "required":
            raise
        level = logging.INFO if builder.n_missing == n_documents else logging.WARNING
        log.log(level, "the report has no trends by date: %s", error)
        return None


def _date(item: ParsedRecord, time_format: str | None) -> Iterator[str]:
    """Yield the record's date if it has a readable one. One such as 3/4/2020 stays as written."""
    try:
        parsed = read_date(item.message.time, time_format)
    except InputError:
        return
    day, *others = {*filter(None, (parsed.day_first, parsed.month_first))}
    yield str(item.message.time) if others else period_title(day, parsed.precision)


def _groups(item: ParsedRecord, field: str | None) -> list[str]:
    if field is None:
        return []
    grouping = Grouping(field, _GROUP_OPTION)
    grouping.keys(item)
    return [*grouping.names().values()][:_GROUPS_NAMED]


def _short_id(item: ParsedRecord) -> str:
    """The id to show. A report may be shared, so the folders in a file's path are left out."""
    return (item.id if item.id != item.record.place else Path(item.id).name)[:_ID_LENGTH]
