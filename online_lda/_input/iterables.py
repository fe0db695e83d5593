"""Validates the iterables of documents that Python callers pass as `docs`."""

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
    """Yield the good documents, and note each bad one's reason in `rejected` under its index."""
    for index, doc in enumerate(docs):
        try:
            yield checked_item(doc)
        except InputError as error:
            rejected[index] = str(error)


def all_documents(docs: _Docs) -> Iterator[CheckedDocument]:
    """Yield every document, checked. Raises `InputError` at the first bad one."""
    for index, doc in enumerate(docs):
        try:
            yield checked_item(doc)
        except InputError as error:
            raise InputError(f"document {index}: {error}.") from None


def checked_item(doc: Document | ParsedRecord) -> CheckedDocument:
    """Return the checked document of one item of `docs`. Raises `InputError`."""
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
    """Wrap one item of `docs` as a record. A dict of fields is parsed as its JSON would be."""
    if isinstance(doc, ParsedRecord):
        return doc
    value, message = None, None
    if isinstance(doc, Mapping) and _has_document_field(doc):
        try:
            value = msgspec.json.encode(dict(doc), enc_hook=_to_json_value)
        except (TypeError, ValueError, RecursionError) as error:
            problem = f"the record cannot be written as JSON ({error})"
    else:
        message = Message(doc)
    record = Record(
        value=value,
        key=None,
        stream="documents",
        number=index,
        after=None,
        separator="/",
        message=message,
        problem=problem,
    )
    return _PARSER.parse(record)


def _has_document_field(doc: Mapping[str, object]) -> bool:
    """Whether a mapping is a record like {"text": "..."}. In word counts, "text" has a number."""
    return any(
        isinstance(name, str)
        and fold_name(name) in ("text", "tokens", "counts")
        and not (isinstance(value, Real) and isfinite(value))
        for name, value in doc.items()
    )


def _to_json_value(value: object) -> object:
    """Convert a NumPy or pandas value, which JSON cannot encode, to a plain one."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return None if is_missing(value) else str(value)
