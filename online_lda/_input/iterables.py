"""Validates the iterables of documents that Python callers pass as `docs`."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from math import isfinite
from numbers import Real
from typing import Any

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
    if type(doc) is str:  # the usual case, which needs no check
        return doc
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


def as_record(index: int, doc: Any, problem: str | None = None) -> ParsedRecord:
    """Wrap one item of `docs` as a record: a bare document, or a row or dict of fields."""
    if isinstance(doc, ParsedRecord):
        return doc
    fields = _record_fields(doc)
    record = Record(
        value=None,
        key=None,
        stream="documents",
        number=index,
        after=None,
        separator="/",
        message=None if fields else Message(doc),
        problem=problem,
        fields=fields,
    )
    return _PARSER.parse(record)


def _record_fields(doc: Any) -> dict[str, Any] | None:
    """The fields of a dict, named tuple or pandas row that has a document field, or else None."""
    if hasattr(doc, "_asdict"):
        doc = doc._asdict()
    elif hasattr(doc, "to_dict"):
        doc = doc.to_dict()
    if not (isinstance(doc, Mapping) and _has_document_field(doc)):
        return None
    return {
        name: _plain_id(value) if fold_name(name) == "id" else _plain(value)
        for name, value in doc.items()
        if isinstance(name, str)
    }


def _has_document_field(doc: Mapping[str, object]) -> bool:
    """Whether a mapping is a record like {"text": "..."}. In word counts, "text" has a number."""
    return any(
        isinstance(name, str)
        and fold_name(name) in ("text", "tokens", "counts")
        and not (isinstance(value, Real) and isfinite(value))
        for name, value in doc.items()
    )


def _plain(value: Any) -> Any:
    """A NumPy or pandas value as the built-in type that decoded JSON would have."""
    if is_missing(value):
        return None
    if isinstance(value, np.datetime64):
        return str(value)  # as a number it would lose its unit
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, tuple):
        return list(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _plain_id(value: Any) -> str | None:
    """One missing id turns a pandas column of whole numbers into floats, which this undoes."""
    value = _plain(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    return None if value is None else str(value)
