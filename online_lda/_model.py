"""A trained model: topics to read, and documents to score against them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._documents import Bag, Batch, Document, to_bag
from online_lda._errors import InputError
from online_lda._inference.e_step import SCORING, Counts, e_step
from online_lda._matrix import Documents, Matrix, column_names, is_matrix
from online_lda._settings import checked
from online_lda._text.analysis import Analyzer

_SCORING_BATCH = 512


class Inference(NamedTuple):
    """One document's variational posterior."""

    gamma: Doubles  # (K,) the Dirichlet over its topic shares
    phi: dict[str, Doubles]  # for each of its known words, (K,) probabilities of each topic


class TopicModel:
    """Immutable, and safe to share between threads. It comes from `load` or `OnlineLDA.model`."""

    def __init__(
        self, beta: Floats, alpha: Floats, words: Sequence[str], stop_words: Sequence[str]
    ) -> None:
        self._beta, self._alpha = beta, alpha
        self._words = tuple(words)
        self._analyzer = Analyzer(stop_words)

    def __repr__(self) -> str:
        return f"<TopicModel: {len(self._alpha)} topics, {len(self._words):,} words>"

    @property
    def beta(self) -> Floats:
        """(K, V) each topic's probability of each word. Rows sum to 1."""
        return _read_only(self._beta)

    @property
    def alpha(self) -> Floats:
        """(K,) the Dirichlet prior on a document's topic shares."""
        return _read_only(self._alpha)

    @property
    def words(self) -> tuple[str, ...]:
        """The V words, in the order of beta's columns."""
        return self._words

    def top_words(self, n: int = 10) -> list[list[tuple[str, float]]]:
        """For each topic, its `n` most probable words with their probabilities."""
        n = checked("n", n)
        return [
            [(self._words[w], float(topic[w])) for w in top_columns(topic, n)]
            for topic in self._beta
        ]

    def transform(self, docs: Documents, *, words: Iterable[str] | None = None) -> Doubles:
        """(documents, K) topic shares. A document with no known word gets normalised alpha.

        A matrix has the model's columns, unless `words` names them.
        """
        batches = self._matrix_rows(docs, words) if is_matrix(docs, words) else self._rows(docs)
        shares = [e_step(counts, self._by_word, self._alpha, SCORING).shares for counts in batches]
        gamma = np.vstack([np.empty((0, len(self._alpha))), *shares]) + self._alpha
        return np.asarray(gamma / gamma.sum(axis=1, keepdims=True))

    def infer(self, doc: Document) -> Inference:
        """One document's gamma, and phi for each of its words that the model knows."""
        columns, counts = self._encode([to_bag(doc, self._analyzer)]).compacted()
        b = self._by_word[columns]
        posterior = e_step(counts, b, self._alpha, SCORING)
        expected = posterior.expected_counts(out=b).astype(np.float64)
        phi = {self._words[w]: row / row.sum() for w, row in zip(columns, expected, strict=True)}
        return Inference(posterior.shares[0].astype(np.float64) + self._alpha, phi)

    @cached_property
    def _by_word(self) -> Floats:
        return np.ascontiguousarray(self._beta.T)

    @cached_property
    def _column_of(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self._words)}

    def _columns(self, words: Sequence[str]) -> Ints:
        return np.fromiter(map(self._column_of.get, words, repeat(-1)), np.int64, len(words))

    def _encode(self, bags: Sequence[Bag]) -> Counts:
        batch = Batch.of(bags)
        return batch.counts.renumbered(self._columns(batch.words))

    def _rows(self, docs: Iterable[Document]) -> Iterator[Counts]:
        bags = (self._bag(index, doc) for index, doc in enumerate(docs))
        while part := list(islice(bags, _SCORING_BATCH)):
            yield self._encode(part)

    def _bag(self, index: int, doc: Document) -> Bag:
        try:
            return to_bag(doc, self._analyzer)
        except InputError as error:
            raise InputError(f"document {index}: {error}.") from None

    def _matrix_rows(self, docs: Documents, words: Iterable[str] | None) -> Iterator[Counts]:
        matrix = Matrix.of(docs)
        for index, reason in matrix.rejected.items():
            raise InputError(f"document {index}: {reason}.")
        rows = matrix.rows(_SCORING_BATCH, skip_empty=False)
        if words is None:
            matrix.require_columns(len(self._words))
            return rows
        columns = self._columns(column_names(words, matrix.n_columns))
        return (counts.renumbered(columns) for counts in rows)


def top_columns(scores: Floats | Doubles, n: int) -> Ints:
    """The places of the `n` highest scores, highest first; among equals, the earlier first."""
    if not 0 < n < len(scores):
        return np.argsort(-scores, kind="stable")[:n]
    best = np.flatnonzero(scores >= np.partition(scores, -n)[-n])
    return best[np.argsort(-scores[best], kind="stable")[:n]]


def _read_only(array: Floats) -> Floats:
    return np.asarray(array.data.toreadonly())
