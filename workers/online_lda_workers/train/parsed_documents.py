"""Parses records for learning, which needs their documents, but not their ids or other fields."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

from online_lda._internal.records import CheckedDocument, MessageParser, Record
from online_lda_workers.io.outcomes import Outcomes


class ParsedDocuments(NamedTuple):
    documents: Sequence[CheckedDocument]  # in order, without the rejected and the filtered
    outcomes: Outcomes
    last_records: Mapping[str, Record]  # of each stream

    @classmethod
    def of(
        cls, records: Sequence[Record], parser: MessageParser, with_payload: bool = True
    ) -> "ParsedDocuments":
        """Parse the records. Without `with_payload`, errors and dead letters omit their content."""
        texts = parser.plain_texts(records)
        others = {i: parser.parse(records[i]) for i, text in enumerate(texts) if not text}
        documents: Sequence[CheckedDocument] = texts
        if others:
            left_out = {i for i, item in others.items() if item.error or item.is_filtered}
            documents = [t or others[i].document for i, t in enumerate(texts) if i not in left_out]
        outcomes = Outcomes.of(list(others.values()), with_payload)
        streams = [record.stream for record in records]
        accepted = Counter(compress(streams, texts)) + Counter(outcomes.accepted)
        last_records = dict(zip(streams, records, strict=True))
        return cls(documents, outcomes._replace(accepted=accepted), last_records)
