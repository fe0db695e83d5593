"""A trained model: topics to read, and documents to score against them."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Floats, top_columns
from online_lda._batches import Batcher
from online_lda._documents import Checked, Document, check_document
from online_lda._errors import InputError
from online_lda._inference.counts import Counts, WordWeights
from online_lda._inference.scoring import topic_counts, topic_weights
from online_lda._labels import distinctive_words
from online_lda._matrix import Documents, Matrix, column_names, is_matrix
from online_lda._settings import checked
from online_lda._text.words import Words, WordTable

_SCORING_BATCH = 512
_NOMINAL_TOKENS, _LEAST_SHARE = 1e6, 1e-9


class Inference(NamedTuple):
    """One document's posterior."""

    gamma: Doubles  # (K,) alpha plus its expected tokens in each topic
    phi: dict[str, Doubles]  # for each of its known words, (K,) probabilities of each topic


class Origin(NamedTuple):
    model_id: str = ""
    snapshot: int | None = None
    own_labels: Mapping[int, str] = {}


class Scores(NamedTuple):
    weights: Doubles  # (documents, K)
    known: Doubles  # (documents,) tokens
    unknown: Doubles


class TopicModel:
    """Immutable, and safe to share between threads. It comes from `load` or `OnlineLDA.model`."""

    def __init__(
        self,
        beta: Floats,
        alpha: Floats,
        words: Sequence[str],
        stop_words: Iterable[str],
        shares: Doubles,
        generations: Sequence[int] = (),
        origin: Origin = Origin(),  # noqa: B008
    ) -> None:
        self._beta, self._alpha, self._shares = beta, alpha, shares
        self._words, self._generations = tuple(words), tuple(generations) or (0,) * len(alpha)
        self._stop_words, self._origin = frozenset(stop_words), origin
        self._per_thread = threading.local()

    def __reduce__(self) -> tuple[object, ...]:
        parts = self._beta, self._alpha, self._words, self._stop_words, self._shares
        return TopicModel, (*parts, self._generations, self._origin)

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

    @property
    def generations(self) -> tuple[int, ...]:
        """A number for each topic, which changes when its id takes another meaning."""
        return self._generations

    @property
    def labels(self) -> tuple[str, ...]:
        """For each topic, the user's own label or else three distinctive words."""
        return self._labels

    @property
    def model_id(self) -> str:
        """Drawn once, when the model was created."""
        return self._origin.model_id

    @property
    def snapshot(self) -> int | None:
        """The number of the snapshot that this was read from, if it was."""
        return self._origin.snapshot

    def top_words(self, n: int = 10) -> list[list[tuple[str, float]]]:
        """For each topic, its `n` most probable words with their probabilities."""
        n = checked("n", n)
        return [
            [(self._words[w], float(topic[w])) for w in top_columns(topic, n)]
            for topic in self._beta
        ]

    def transform(self, docs: Documents, *, words: Iterable[str] | None = None) -> Doubles:
        """(documents, K) the posterior mean of each document's topic shares.

        A document with no known word gets normalised alpha. A matrix has the model's columns,
        unless `words` names them.
        """
        parts = [self._weights(counts) for counts, _ in self._known_words(docs, words)]
        return np.concatenate(parts or [np.empty((0, len(self._alpha)))])

    def infer(self, doc: Document) -> Inference:
        """One document's gamma, and phi for each of its words that the model knows."""
        counts, _ = self._encode([check_document(doc)])
        shares, by_entry = topic_counts(counts, self._by_word, self._alpha)
        rows = zip(counts.rows, by_entry.astype(np.float64), strict=True)
        phi = {self._words[w]: row / row.sum() for w, row in rows}
        return Inference(shares[0].astype(np.float64) + self._alpha, phi)

    def to_pyldavis(
        self, docs: Documents | None = None, *, words: Iterable[str] | None = None
    ) -> dict[str, Any]:
        """The arguments of `pyLDAvis.prepare`, with each topic under its own id.

        The topics' sizes are those in `docs`, or else those in the model's recent stream.
        """
        tokens = self._shares * _NOMINAL_TOKENS
        if docs is not None:
            tokens = np.zeros(len(self._alpha))
            for counts, _ in self._known_words(docs, words):
                tokens += counts.document_sums(counts.counts) @ self._weights(counts)
            if not tokens.any():
                raise InputError("no document has a word that the model knows.")
        tokens += _LEAST_SHARE * tokens.sum()  # pyLDAvis divides by each topic's size
        beta = self._beta / self._beta.sum(axis=1, keepdims=True, dtype=np.float64)
        return {
            "topic_term_dists": beta,
            # It only adds the documents up, so one stands for all.
            "doc_topic_dists": tokens[None] / tokens.sum(),
            "doc_lengths": tokens.sum(keepdims=True),
            # It writes the words into a script as they are, where "</script>" would end that.
            "vocab": [word.replace("<", "＜") for word in self._words],
            "term_frequency": tokens @ beta,
            "sort_topics": False,
            "start_index": 0,
        }

    def _score(self, documents: Sequence[Checked]) -> Scores:
        """One batch, of one document at least."""
        counts, whole = self._encode(documents)
        known = counts.document_sums(counts.counts)
        unknown = np.maximum(whole.document_sums(whole.counts) - known, 0)
        return Scores(self._weights(counts), known, unknown)

    def _weights(self, counts: Counts) -> Doubles:
        return topic_weights(counts, self._by_word, self._alpha)

    def _prepared(self, earlier: "TopicModel | None") -> "TopicModel":
        """With the work done that its first caller would otherwise wait for."""
        if earlier and earlier._stop_words == self._stop_words:
            self._per_thread = earlier._per_thread  # analysers, which know the stream by now
        _ = self._by_word, self._columns, self._labels
        return self

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        own, overall = self._origin.own_labels, self._word_frequencies
        return tuple(
            own.get(k) or distinctive_words(topic, overall, self._words)
            for k, topic in enumerate(self._beta)
        )

    @cached_property
    def _by_word(self) -> WordWeights:
        return WordWeights.of(np.ascontiguousarray(self._beta.T))

    @cached_property
    def _word_frequencies(self) -> Floats:
        """(V,) each word's probability in the stream as a whole."""
        return np.asarray(np.einsum("k,kw->w", self._shares.astype(np.float32), self._beta))

    @cached_property
    def _columns(self) -> WordTable:
        table = WordTable()
        table.add(Words.of(self._words))
        return table

    def _known_words(
        self, docs: Documents, words: Iterable[str] | None
    ) -> Iterator[tuple[Counts, Counts]]:
        """Batches by column, each beside the same batch with its unknown words too."""
        if is_matrix(docs, words):
            yield from self._matrix_rows(Matrix.of(docs), words)
            return
        documents = (_checked(index, doc) for index, doc in enumerate(docs))
        while part := list(islice(documents, _SCORING_BATCH)):
            yield self._encode(part)

    def _encode(self, documents: Sequence[Checked]) -> tuple[Counts, Counts]:
        if not hasattr(self._per_thread, "batcher"):
            self._per_thread.batcher = Batcher(self._stop_words, keep_empty=True)
        batcher: Batcher = self._per_thread.batcher
        batcher.clear()  # an interrupted call may have left documents behind
        batcher.add(documents)
        batch = batcher.take()
        return batch.counts.renumbered(self._columns.find(batch.words)), batch.counts

    def _matrix_rows(
        self, matrix: Matrix, words: Iterable[str] | None
    ) -> Iterator[tuple[Counts, Counts]]:
        for index, reason in matrix.rejected.items():
            raise InputError(f"document {index}: {reason}.")
        if words is None:
            matrix.require_columns(len(self._words))
        else:
            columns = self._columns.find(Words.of(column_names(words, matrix.n_columns)))
        for counts in matrix.rows(_SCORING_BATCH, skip_empty=False):
            yield counts if words is None else counts.renumbered(columns), counts


def _checked(index: int, doc: Document) -> Checked:
    try:
        return check_document(doc)
    except InputError as error:
        raise InputError(f"document {index}: {error}.") from None


def _read_only(array: Floats) -> Floats:
    return np.asarray(array.data.toreadonly())
