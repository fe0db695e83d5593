"""Writes the report of a model, and of a corpus seen through it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from online_lda._errors import InputError
from online_lda._input.messages import Decoder
from online_lda._model import TopicModel
from online_lda._report.content import Corpus, content
from online_lda._report.examples import Examples
from online_lda._report.layout import topic_map
from online_lda._report.page import page
from online_lda._snapshots.snapshot import Snapshot
from online_lda_workers import console
from online_lda_workers.files import FileSink
from online_lda_workers.streams import Source
from online_lda_workers.surveying import Calendar, survey

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Documents:
    sources: Sequence[Source]
    decoder: Decoder
    by: str | None = None
    time_format: str | None = None
    wants_dates: bool | None = None  # None if it takes them or leaves them


def write_report(title: str, snapshot: Snapshot, documents: Documents, path: Path | None) -> None:
    """To standard output if there is no path."""
    sink, topics = FileSink(path, appends=False), snapshot.model()
    corpus = _corpus(topics, documents) if documents.sources else None
    layout = topic_map(topics, snapshot.shares)
    try:
        sink.send(page(content(title, snapshot, topics, layout, corpus)))
    finally:
        sink.close()


def _corpus(model: TopicModel, documents: Documents) -> Corpus:
    calendar = Calendar(documents.decoder, documents.time_format)
    examples, n_documents = Examples(len(model.alpha)), 0
    with console.progress() as show, console.announcing_compilation():
        for batch, scores in survey(model, documents.sources, documents.decoder, show):
            calendar.add(batch, scores)
            ids = [
                item.id if item.id != item.record.place else Path(item.id).name for item in batch
            ]
            examples.add(ids, [item.document for item in batch], scores)
            n_documents += len(batch)
    try:
        trends = None if documents.wants_dates is False else calendar.trends(documents.by)
        return Corpus(n_documents, examples, trends)
    except InputError as error:
        if documents.wants_dates:
            raise
        level = logging.INFO if calendar.n_missing == n_documents else logging.WARNING
        log.log(level, "the report has no trends by date: %s", error)
        return Corpus(n_documents, examples, None)
