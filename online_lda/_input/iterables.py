"""The collections of documents that programs pass as `docs`."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from math import isfinite
from numbers import Real

import msgspec
import numpy as np

from online_lda._errors import InputError
from online_lda._input.documents import CheckedDocument, Document, check_document, is_missing
from online_lda._input.fields import fold_name
from online_lda._input.messages import TIME_FIELDS, MessageParser, ParsedRecord
from online_lda._input.records import Message, Record

_Docs = Iterable[Document | ParsedRecord]

_PARSER = MessageParser(time_fields=TIME_FIELDS)


def valid_documents(docs: _Docs, rejected: dict[int, str]) -> Iterator[CheckedDocument]:
    """Skips each bad document, and notes the reason in `rejected` under its index."""
    for index, doc in enumerate(docs):
        try:
            yield checked_item(doc)
        except InputError as error:
            rejected[index] = str(error)


def all_documents(docs: _Docs) -> Iterator[CheckedDocument]:
    """Raises `InputError` at the first bad document."""
    for index, doc in enumerate(docs):
        try:
            yield checked_item(doc)
        except InputError as error:
            raise InputError(f"document {index}: {error}.") from None


def checked_item(doc: Document | ParsedRecord) -> CheckedDocument:
    """The document of one item of `docs`. Raises `InputError`."""
    if not isinstance(doc, ParsedRecord):
        return check_document(doc)
    if doc.error:
        raise InputError(f"{doc.record.place}: {doc.error}")
    return doc.document


def warn_of_rejected(rejected: Mapping[int, str], stacklevel: int) -> None:
    if rejected:
        index, reason = next(iter(rejected.items()))
        message = f"{len(rejected)} rejected and not learned; document {index}: {reason}."
        warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)


def as_record(index: int, doc: Document | ParsedRecord, problem: str | None = None) -> ParsedRecord:
    """One item of `docs` as a record. A dict of fields is parsed as its JSON would be."""
    if isinstance(doc, ParsedRecord):
        return doc
    value, message = None, None
    if isinstance(doc, Mapping) and _has_document_field(doc):
        try:
            value = msgspec.json.encode(dict(doc), enc_hook=_plain)
        except (TypeError, ValueError, RecursionError) as error:
            problem = f"the record cannot be written as JSON ({error})"
    else:
        message = Message(doc)
    return _PARSER.parse(Record(value, None, "documents", index, None, "/", message, problem))


def _has_document_field(doc: Mapping[str, object]) -> bool:
    """Tells {"text": "..."} from word counts, in which "text" could only have a number."""
    return any(
        isinstance(name, str)
        and fold_name(name) in ("text", "tokens", "counts")
        and not (isinstance(value, Real) and isfinite(value))
        for name, value in doc.items()
    )


def _plain(value: object) -> object:
    """For the values of NumPy and pandas, which JSON lacks."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return None if is_missing(value) else str(value)
