"""Scores documents against fixed topics."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count, islice
from operator import length_hint
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Flags, Floats, with_room
from online_lda._corpus.batches import Batcher, passages_of
from online_lda._corpus.counts import Counts
from online_lda._corpus.matrix import Documents, Matrix, column_names, is_matrix
from online_lda._errors import InputError
from online_lda._inference.scoring import topic_weights, write_topic_weights
from online_lda._inference.word_weights import WordWeights, padded
from online_lda._input.documents import CheckedDocument
from online_lda._input.iterables import all_documents, as_record
from online_lda._input.messages import ParsedRecord
from online_lda._model.known_words import KnownWordsCheck
from online_lda._text.passages import split_passages
from online_lda._text.rules.text_rules import TextRules
from online_lda._text.words import Words, WordTable

_BATCH_DOCS = 512
_HALF_MERIT_TOKENS = 20  # a text with this many known tokens counts half as an example


class Encoded(NamedTuple):
    """A batch's word counts in two forms: without and with the words that the model lacks."""

    known: Counts  # indexed by the model's columns
    whole: Counts  # indexed by the batch's own words


class Scores(NamedTuple):
    """The topic weights of a batch of documents, and how many tokens they are based on."""

    weights: Doubles  # (documents, K) the posterior mean of the topic proportions
    known: Doubles  # (documents,) tokens whose word the model has
    unknown: Doubles  # (documents,) the other tokens


def example_merits(scores: Scores) -> Doubles:
    """(documents, K) how well each text illustrates each topic. A few words prove little."""
    return scores.weights * (scores.known / (scores.known + _HALF_MERIT_TOKENS))[:, None]


class Scorer:
    """Turns documents into topic weights. Threads may share it: each gets its own text analyser."""

    def __init__(
        self,
        beta: Floats | WordWeights,
        alpha: Floats,
        words: Sequence[str],
        rules: TextRules,
        has_words: Flags,
        ignored: Sequence[int] = (),
    ) -> None:
        self._given_beta = beta  # a plain array is (K, V)
        self._has_words = has_words  # (K,) the other topics take no tokens
        self._ignored = ignored  # columns that must favour no topic, which lists cannot express
        self.alpha = alpha
        self._words = words
        self.rules = rules
        self._known_words = KnownWordsCheck()
        self._per_thread = threading.local()

    @cached_property
    def beta(self) -> WordWeights:
        """The topics by word, (V, K), which is how the kernels read them."""
        beta, n_topics = self._given_beta, len(self.alpha)
        if not isinstance(beta, WordWeights):
            beta = WordWeights.of(np.ascontiguousarray(beta.T))
        factors = beta.factors[:n_topics] * self._has_words
        return beta._replace(factors=padded(factors, n_topics, 0))

    @cached_property
    def columns(self) -> WordTable:
        """The table that maps each word to its column in the model."""
        table = WordTable()
        table.add(Words.of(self._words))
        return table

    def warm_up(self, earlier: "Scorer | None") -> None:
        """Build the lookup tables in advance, and reuse the `earlier` model's text analysers."""
        if earlier and earlier.rules == self.rules:
            self._per_thread = earlier._per_thread  # their caches hold the stream's words
            self._known_words = earlier._known_words
        _ = self.beta, self.columns, self.rules.tokeniser()

    def weights(self, known: Counts) -> Doubles:
        """(documents, K) the posterior mean of each document's topic proportions."""
        if self._ignored:
            known = known.with_counts(known.counts * ~np.isin(known.rows, self._ignored))
        return topic_weights(known, self.beta, self.alpha)

    def scores(self, batch: Encoded) -> Scores:
        n_known = batch.known.document_sums(batch.known.counts)
        n_unknown = np.maximum(batch.whole.document_sums(batch.whole.counts) - n_known, 0)
        return Scores(self.weights(batch.known), n_known, n_unknown)

    def score(self, documents: Sequence[CheckedDocument]) -> Scores:
        """Score one batch, which must have at least one document.

        If the model learned passages, a document's weights are the mean of its passages' weights,
        each in proportion to its known tokens.
        """
        if not (n_words := self.rules.passage_words):
            return self.scores(self.encode(documents))
        tokens = np.zeros((len(documents), len(self.alpha)))  # (documents, K)
        known, unknown = np.zeros((2, len(documents)))
        passages = ((n, p) for n, d in enumerate(documents) for p in passages_of(d, n_words))
        while part := list(islice(passages, _BATCH_DOCS)):
            scores = self.scores(self.encode([passage for _, passage in part]))
            owners = np.array([n for n, _ in part])
            np.add.at(tokens, owners, scores.weights * scores.known[:, None])
            np.add.at(known, owners, scores.known)
            np.add.at(unknown, owners, scores.unknown)
        tokens[known == 0] = self.alpha
        return Scores(tokens / tokens.sum(axis=1, keepdims=True), known, unknown)

    def best_passage(self, text: str, topic: int, n_words: int) -> str:
        """The passage with the highest weight of the topic, less a discount for few known words."""
        passages = split_passages(text, n_words)
        merits: list[float] = []
        for first in range(0, len(passages), _BATCH_DOCS):
            # One text says too little about the corpus for a warning of unknown words.
            scores = self.scores(self._count(passages[first : first + _BATCH_DOCS]))
            merits.extend(example_merits(scores)[:, topic])
        return passages[int(np.argmax(merits))].strip()

    def all_weights(self, docs: Documents, words: Iterable[str] | None) -> Doubles:
        """(documents, K) the weights of `docs`. Raises `InputError` at a bad document."""
        in_matrix, end = is_matrix(docs, words), 0
        if self.rules.passage_words and not in_matrix:
            documents, parts = all_documents(docs), [np.empty((0, len(self.alpha)))]
            while part := list(islice(documents, _BATCH_DOCS)):
                parts.append(self.score(part).weights)
            return np.concatenate(parts)
        # With many topics, joining the batches' results would take as long as scoring short texts.
        n_expected = docs.shape[0] if in_matrix else length_hint(docs)  # type: ignore[union-attr]
        weights = np.empty((n_expected, len(self.alpha)))
        for known, _ in self.batches(docs, words):
            first, end = end, end + known.n_docs
            weights = with_room(weights, end)
            write_topic_weights(known, self.beta, self.alpha, weights[first:end])
        return weights if end == len(weights) else weights[:end].copy()

    def encode(self, documents: Sequence[CheckedDocument]) -> Encoded:
        """Count the words of one batch, which must have at least one document."""
        batch = self._count(documents)
        self._known_words.add(batch.known.n_tokens, batch.whole.n_tokens)
        return batch

    def _count(self, documents: Sequence[CheckedDocument]) -> Encoded:
        if not hasattr(self._per_thread, "batcher"):
            self._per_thread.batcher = Batcher(self.rules, keep_empty=True)
        batcher: Batcher = self._per_thread.batcher
        batcher.clear()  # an interrupted call may have left documents behind
        batcher.add(documents)
        batch = batcher.take()
        known = batch.counts.renumbered(self.columns.find(batch.words))
        return Encoded(known, batch.counts)

    def batches(self, docs: Documents, words: Iterable[str] | None) -> Iterator[Encoded]:
        """Encode all of `docs`, a batch at a time. Raises `InputError` at a bad document."""
        if is_matrix(docs, words):
            matrix = Matrix.of(docs)
            for index, reason in matrix.rejected.items():
                raise InputError(f"document {index}: {reason}.")
            yield from self._matrix_batches(matrix, words)
            return
        documents = all_documents(docs)
        while part := list(islice(documents, _BATCH_DOCS)):
            yield self.encode(part)

    def scored_records(
        self, docs: Documents, words: Iterable[str] | None = None
    ) -> Iterator[tuple[list[ParsedRecord], Scores]]:
        """Yield each batch's records and scores. A bad document is scored as an empty one."""
        if is_matrix(docs, words):
            matrix = Matrix.of(docs)
            row_numbers = count()
            for batch in self._matrix_batches(matrix, words):
                rows = islice(row_numbers, batch.known.n_docs)
                yield [as_record(i, None, matrix.rejected.get(i)) for i in rows], self.scores(batch)
            return
        records = (as_record(index, doc) for index, doc in enumerate(docs))
        while part := list(islice(records, _BATCH_DOCS)):
            yield part, self.score([record.document for record in part])

    def _matrix_batches(self, matrix: Matrix, words: Iterable[str] | None) -> Iterator[Encoded]:
        if words is None:
            matrix.require_columns(len(self._words))
        else:
            columns = self.columns.find(Words.of(column_names(words, matrix.n_columns)))
        for counts in matrix.rows(_BATCH_DOCS, skip_empty=False):
            yield Encoded(counts if words is None else counts.renumbered(columns), counts)
