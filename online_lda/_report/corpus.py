"""Scores a corpus to find its trends by date and each topic's best documents."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from online_lda._corpus.matrix import Documents
from online_lda._errors import InputError
from online_lda._input.messages import ParsedRecord
from online_lda._model.scorer import Scores
from online_lda._model.topic_model import TopicModel
from online_lda._report.content import CorpusSummary
from online_lda._report.examples import Examples
from online_lda._report.trend_builder import TrendBuilder
from online_lda._report.trends import Trends

log = logging.getLogger("online_lda")

Dates = Literal["required", "optional", "ignored"]  # how a report treats the documents' dates

# After this many documents without one usable date, fail at once instead of reading the rest.
_ENOUGH_UNDATED = 5000


def corpus_trends(
    model: TopicModel, docs: Documents, by: str | None, time_format: str | None
) -> Trends:
    """Compute each topic's share in each period. Raises `InputError` if the dates are unusable."""
    builder = TrendBuilder(by, time_format)
    for records, scores in _scored_batches(model, docs):
        builder.add(records, scores)
        if not builder.n_dated and builder.n_missing + builder.n_unreadable >= _ENOUGH_UNDATED:
            builder.require_dates()
    return builder.trends()


def summarise_corpus(
    model: TopicModel,
    docs: Documents,
    dates: Dates,
    by: str | None = None,
    time_format: str | None = None,
) -> CorpusSummary:
    """Find each topic's best documents, and the trends. Bad dates raise only if "required"."""
    builder = TrendBuilder(by, time_format)
    examples = Examples(len(model.alpha))
    n_documents = 0
    for records, scores in _scored_batches(model, docs):
        builder.add(records, scores)
        examples.add([*map(_short_id, records)], [item.document for item in records], scores)
        n_documents += len(records)
    try:
        return CorpusSummary(
            n_documents, examples, None if dates == "ignored" else builder.trends()
        )
    except InputError as error:
        if dates == "required":
            raise
        level = logging.INFO if builder.n_missing == n_documents else logging.WARNING
        log.log(level, "the report has no trends by date: %s", error)
        return CorpusSummary(n_documents, examples, None)


def _short_id(item: ParsedRecord) -> str:
    """The id to show. A report may be shared, so the folders in a file's path are left out."""
    return item.id if item.id != item.record.place else Path(item.id).name


def _scored_batches(
    model: TopicModel, docs: Documents
) -> Iterator[tuple[list[ParsedRecord], Scores]]:
    """Yield the documents with a known word, in scored batches. Raises `InputError` if none has."""
    n_read = n_used = n_rejected = 0
    first_reject = ""
    for records, scores in model._scorer.scored_records(docs):
        for item in (item for item in records if item.error):
            first_reject = first_reject or f"{item.record.place}: {item.error}"
            n_rejected += 1
        (rows,) = scores.known.nonzero()
        n_read += len(records)
        n_used += len(rows)
        yield [records[row] for row in rows], Scores(*(part[rows] for part in scores))
    if not n_used:
        cause = f" {n_rejected:,} were rejected, such as {first_reject}." if n_rejected else ""
        raise InputError(f"none of the {n_read:,} records has a word that the model knows.{cause}")
    if n_rejected:
        log.warning(f"left out {n_rejected:,} of {n_read:,} records, such as %s", first_reject)
    if n_blank := n_read - n_used - n_rejected:
        log.info(f"left out {n_blank:,} of {n_read:,} records, which have no known word")
