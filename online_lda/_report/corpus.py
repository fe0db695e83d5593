"""Scores a corpus with a model, for its trends by date and its best documents."""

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

Dates = Literal["required", "optional", "ignored"]

_ENOUGH_UNDATED = 5000  # documents, which show that the dates are not being found


def corpus_trends(
    model: TopicModel, docs: Documents, by: str | None, time_format: str | None
) -> Trends:
    """Each topic's share in each period. Raises `InputError` if the dates cannot be used."""
    builder = TrendBuilder(by, time_format)
    for records, scores in _scored(model, docs):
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
    """Each topic's best documents, and the trends. Bad dates are an error only if "required"."""
    builder, examples, n_documents = TrendBuilder(by, time_format), Examples(len(model.alpha)), 0
    for records, scores in _scored(model, docs):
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
    """A report may be passed on, so it does not show the folders of a file's path."""
    return item.id if item.id != item.record.place else Path(item.id).name


def _scored(model: TopicModel, docs: Documents) -> Iterator[tuple[list[ParsedRecord], Scores]]:
    """Batches of the documents that have a known word. Raises `InputError` if there is none."""
    n_read, n_used, n_rejected, first_reject = 0, 0, 0, ""
    for records, scores in model._scorer.scored_records(docs):
        for item in (item for item in records if item.error):
            first_reject = first_reject or f"{item.record.place}: {item.error}"
            n_rejected += 1
        (rows,) = scores.known.nonzero()
        n_read, n_used = n_read + len(records), n_used + len(rows)
        yield [records[row] for row in rows], Scores(*(part[rows] for part in scores))
    if not n_used:
        cause = f" {n_rejected:,} were rejected, such as {first_reject}." if n_rejected else ""
        raise InputError(f"none of the {n_read:,} records has a word that the model knows.{cause}")
    if n_rejected:
        log.warning(f"left out {n_rejected:,} of {n_read:,} records, such as %s", first_reject)
    if n_blank := n_read - n_used - n_rejected:
        log.info(f"left out {n_blank:,} of {n_read:,} records, which have no word that is known")
