"""Gathers checked documents into batches of counts."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby
from typing import Any

import numpy as np
from msgspec import Struct

from online_lda._corpus.counts import Counts
from online_lda._input.documents import CheckedDocument
from online_lda._kernels import sparse_kernels
from online_lda._text.analyzer import Analyzer
from online_lda._text.passages import split_passages
from online_lda._text.phrases.running_text import RunningText
from online_lda._text.rules.text_rules import TextRules
from online_lda._text.words import Words

# Limits on one document's weight in learning, so that no single record takes over a topic.
MAX_WORD_COUNT = 500.0
MAX_DOCUMENT_TOKENS = 10_000.0


class Batch(Struct, frozen=True):
    """Documents as counts over their own distinct words, independent of any vocabulary."""

    words: Words  # (U,)
    counts: Counts
    from_text: bool  # whether most of the documents were raw text
    running_texts: Sequence[RunningText] = ()  # the raw texts, to learn phrases from
    n_split: int = 0  # if the rows are passages, how many documents they came from


class Batcher:
    """Accumulates documents as counts, until `take` makes them a batch. Not thread-safe.

    If the rules ask for passages, each passage becomes a row, and `n_docs` counts those. With
    `keep_empty`, each document is one row whatever the rules.
    """

    def __init__(self, rules: TextRules, keep_empty: bool = False) -> None:
        self._analyzer, self._keep_empty = Analyzer(rules), keep_empty
        self._parts: list[Counts] = []
        self._running_texts: list[RunningText] = []
        self._passage_words = None if keep_empty else rules.passage_words
        self._n_texts = self._n_split = 0
        self.n_docs = 0

    def add(self, documents: Iterable[CheckedDocument]) -> int:
        """Add documents, and return how many were kept. Only raw text is analysed."""
        if not self._passage_words:
            return self._add_rows(documents)
        n_kept = sum(self._add_rows(passages_of(d, self._passage_words)) > 0 for d in documents)
        self._n_split += n_kept
        return n_kept

    def room(self, size: int) -> int:
        """How many documents to add next, for a batch that ends as soon as it has `size` rows.

        A document's passages stay in one batch, so that a snapshot has all of them or none.
        """
        return 1 if self._passage_words else size - self.n_docs

    def _add_rows(self, documents: Iterable[CheckedDocument]) -> int:
        n_before = self.n_docs
        if self._analyzer.is_full:
            self._make_room()
        for is_text, alike in _runs_of_one_kind(list(documents)):
            part = self._analysed(alike) if is_text else self._numbered(alike)
            part = part if self._keep_empty else part.without_empty()
            if part.n_docs:
                self._parts.append(part)
                self._n_texts += is_text * part.n_docs
                self.n_docs += part.n_docs
        return self.n_docs - n_before

    def take(self) -> Batch:
        """Remove all the documents, and return them as one batch. There must be at least one."""
        terms, counts = Counts.stacked(self._parts).compacted()
        from_text = 2 * self._n_texts > self.n_docs
        words = self._analyzer.terms.numbered(terms)
        batch = Batch(words, counts, from_text, self._running_texts, self._n_split)
        self.clear()
        return batch

    def clear(self) -> None:
        self._parts, self._running_texts, self._n_texts, self.n_docs = [], [], 0, 0
        self._n_split = 0

    def _make_room(self) -> None:
        """Empty the analyzer's table, except for the terms of the documents that are held."""
        terms, held = Counts.stacked(self._parts).compacted()
        numbers = self._analyzer.forget(keep=self._analyzer.terms.words[terms])
        self._parts = [held.renumbered(numbers)]

    def _analysed(self, texts: Sequence[str]) -> Counts:
        counts, running_texts = self._analyzer.count(texts)
        self._running_texts += (running for running in running_texts if running.terms.any())
        return Counts(*counts)

    def _numbered(self, bags: Sequence[Mapping[str, float]]) -> Counts:
        """Convert {word: count} mappings to counts over the analyzer's term numbers."""
        return Counts(
            np.cumsum([0, *map(len, bags)]),
            self._analyzer.terms.add(Words.of(chain.from_iterable(bags))),
            np.fromiter(chain.from_iterable(bag.values() for bag in bags), np.float32),
        )


def _runs_of_one_kind(documents: list[CheckedDocument]) -> Iterable[tuple[bool, list[Any]]]:
    """Runs of texts and runs of word counts, and whether each is of texts."""
    if set(map(type, documents)) == {str}:  # this only saves time
        return [(True, documents)]
    runs = groupby(documents, lambda document: isinstance(document, str))
    return ((is_text, list(run)) for is_text, run in runs)


def passages_of(document: CheckedDocument, n_words: int) -> Sequence[CheckedDocument]:
    """A text's passages. Word counts have no order, so they stay whole."""
    return split_passages(document, n_words) if isinstance(document, str) else [document]


def cap_counts(batch: Counts) -> tuple[Counts, int]:
    """The batch with each document's weight limited, and the number of documents that changed."""
    count, length = sparse_kernels.largest(batch.starts, batch.counts)
    if count <= MAX_WORD_COUNT and length <= MAX_DOCUMENT_TOKENS:
        return batch, 0
    counts = np.minimum(batch.counts, np.float32(MAX_WORD_COUNT))
    excess = np.maximum(batch.document_sums(counts) / MAX_DOCUMENT_TOKENS, 1)
    counts /= np.repeat(excess, np.diff(batch.starts)).astype(np.float32)
    n_changed = int(np.count_nonzero(batch.document_sums(counts < batch.counts)))
    return Counts(batch.starts, batch.rows, counts), n_changed
