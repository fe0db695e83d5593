"""The forms that a document may take, and their validation."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from math import inf, isnan
from numbers import Real
from typing import Any, cast

from online_lda._errors import InputError

Document = str | Iterable[str] | Mapping[str, float] | None
CheckedDocument = str | Mapping[str, float]  # text, or words that each have a positive count

MAX_TOKEN_LENGTH = 1024
# The kernels work in float32. A smaller count is taken as zero, and a larger one as the limit.
MIN_COUNT, MAX_COUNT = 1e-6, 1e12
_COUNT_RULE = "counts are finite and not negative"


def check_document(document: Document) -> CheckedDocument:
    """Validate a document, and return it as text or as word counts. Raises `InputError`."""
    if document is None or isinstance(document, str):
        return document or ""
    if isinstance(document, Mapping):
        check_words(list(document))
        for word, count in document.items():
            if not (isinstance(count, float | int | Real) and 0 <= cast(float, count) < inf):
                raise InputError(bad_count(word, count), redacted=_COUNT_RULE)
        return {word: min(n, MAX_COUNT) for word, n in document.items() if n >= MIN_COUNT}
    if isinstance(document, bytes | bytearray) or not isinstance(document, Iterable):
        if is_missing(document):
            return ""
        raise InputError(
            "a document is a string, a list of tokens or a {word: count} mapping, "
            f"not {type(document).__name__}"
        )
    tokens = list(document)
    check_words(tokens)
    return Counter(tokens)


def is_missing(value: object) -> bool:
    """Whether the value is NaN or pandas' NA or NaT, which exist only once pandas is imported."""
    if pandas := sys.modules.get("pandas"):
        return pandas.isna(value) is True
    return isinstance(value, float) and isnan(value)


def bad_count(word: str, count: object) -> str:
    """The error message for a count that is negative, not finite or not a number."""
    return f"the count of {word[:40]!r} is {count!r:.40}; {_COUNT_RULE}"


def check_words(words: list[Any]) -> None:
    """Raise `InputError` unless every token is a valid Unicode string within the length limit."""
    try:
        "".join(words).encode()
    except (TypeError, UnicodeEncodeError):
        raise InputError("every token must be a string of valid Unicode") from None
    if max(map(len, words), default=0) > MAX_TOKEN_LENGTH:
        raise InputError(f"a token is longer than {MAX_TOKEN_LENGTH} characters")
