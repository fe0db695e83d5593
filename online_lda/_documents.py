"""From what users call a document to counts of words, and from those to batches."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from numbers import Real
from typing import Any, cast

import numpy as np

from online_lda._arrays import Doubles, Ints
from online_lda._errors import InputError
from online_lda._inference.e_step import Counts
from online_lda._text.analysis import Analyzer

Document = str | Iterable[str] | Mapping[str, float] | None

MAX_TOKEN_LENGTH = 1024
# The kernels work in float32. A smaller count is taken as zero, and a larger one as the limit.
MIN_COUNT, MAX_COUNT = 1e-6, 1e12
# What one document can weigh in learning, so that no single record takes over a topic.
MAX_WORD_COUNT = 500.0
MAX_DOCUMENT_TOKENS = 10_000.0


@dataclass(frozen=True, slots=True)
class Bag:
    """One document's words, each with a positive count."""

    counts: Mapping[str, float]
    from_text: bool


def to_bag(document: Document, analyzer: Analyzer) -> Bag:
    """Text is analysed. Tokens and counts are taken as they are. Raises `InputError`."""
    if document is None or isinstance(document, str):
        return Bag(analyzer.count(document or ""), from_text=True)
    if isinstance(document, Mapping):
        check_words(list(document))
        for word, count in document.items():
            if not (isinstance(count, float | int | Real) and 0 <= cast(float, count) < inf):
                raise InputError(bad_count(word, count))
        counts = {word: min(n, MAX_COUNT) for word, n in document.items() if n >= MIN_COUNT}
        return Bag(counts, from_text=False)
    if isinstance(document, bytes | bytearray) or not isinstance(document, Iterable):
        raise InputError(
            "a document is a string, a list of tokens or a {word: count} mapping, "
            f"not {type(document).__name__}"
        )
    tokens = list(document)
    check_words(tokens)
    return Bag(Counter(tokens), from_text=False)


def bad_count(word: str, count: object) -> str:
    return f"the count of {word[:40]!r} is {count!r:.40}; counts are finite and not negative"


def check_words(words: list[Any]) -> None:
    try:
        "".join(words).encode()
    except (TypeError, UnicodeEncodeError):
        raise InputError("every token must be a string of valid Unicode") from None
    if max(map(len, words), default=0) > MAX_TOKEN_LENGTH:
        raise InputError(f"a token is longer than {MAX_TOKEN_LENGTH} characters")


@dataclass(frozen=True, slots=True)
class Batch:
    """Documents over their own distinct words. It is the same whatever the model knows."""

    words: Sequence[str]  # (U,)
    counts: Counts
    from_text: bool  # whether most of the documents were raw text

    @classmethod
    def of(cls, bags: Sequence[Bag]) -> "Batch":
        entries = list(chain.from_iterable(bag.counts for bag in bags))
        row_of = {word: row for row, word in enumerate(dict.fromkeys(entries))}
        counts = Counts(
            np.cumsum([0, *(len(bag.counts) for bag in bags)]),
            np.fromiter(map(row_of.__getitem__, entries), np.int64, len(entries)),
            np.fromiter(chain.from_iterable(bag.counts.values() for bag in bags), np.float32),
        )
        return cls(list(row_of), counts, 2 * sum(bag.from_text for bag in bags) > len(bags))


def capped(batch: Counts) -> tuple[Counts, int]:
    """The batch with each document's weight limited, and the number of documents that changed."""
    lengths = _document_sums(batch, batch.counts)
    if lengths.max(initial=0) <= MAX_DOCUMENT_TOKENS and not (batch.counts > MAX_WORD_COUNT).any():
        return batch, 0
    counts = np.minimum(batch.counts, np.float32(MAX_WORD_COUNT))
    excess = np.maximum(_document_sums(batch, counts) / MAX_DOCUMENT_TOKENS, 1)
    counts /= np.repeat(excess, np.diff(batch.starts)).astype(np.float32)
    n_changed = int(np.count_nonzero(_document_sums(batch, counts < batch.counts)))
    return Counts(batch.starts, batch.rows, counts), n_changed


def _document_sums(batch: Counts, values: Any) -> Doubles:
    sums = np.zeros(batch.n_docs)
    filled: Ints = np.flatnonzero(np.diff(batch.starts))
    sums[filled] = np.add.reduceat(values, batch.starts[filled], dtype=np.float64)
    return sums
