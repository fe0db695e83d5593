"""The latest documents, and the subjects in them that the model did not know before."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Flags, Floats, Ints
from online_lda._inference.counts import Counts
from online_lda._inference.topics import Topics

WINDOW_DOCS = 1024
_WINDOW_ENTRIES = 400_000  # long documents fill it sooner

_RISING_RATIO = 3.0  # of a word's frequency in the window to the one that the model had for it
_RISING_DOCS, _SEED_DOCS = 3, 8  # that must have a word for it to be rising, and to seed a subject
_MOST_PER_DOCUMENT = 10.0  # of a word's tokens count towards its rise
_MEMBER_ABOVE = 0.1  # of a document's tokens in a subject's rising words
_ROUNDS, _MOST_SUBJECTS = 4, 3
_LEAST_EVIDENCE = 200.0  # nats, of all seeds together. A steady stream stays under it.


@dataclass(slots=True)
class Window:
    """Documents by slot, which have been learned and not yet reviewed."""

    parts: list[Counts] = field(default_factory=list)
    kept: float = 1.0  # how much of the model is older than they are
    support: Doubles | float = 0.0  # (K,) summed over their batches, each by its weight in `kept`
    _n_docs: int = field(init=False)
    _n_entries: int = field(init=False)

    def __post_init__(self) -> None:
        self._n_docs = sum(part.n_docs for part in self.parts)
        self._n_entries = sum(len(part.rows) for part in self.parts)

    @property
    def is_full(self) -> bool:
        return self._n_docs >= WINDOW_DOCS or self._n_entries >= _WINDOW_ENTRIES

    def add(self, batch: Counts, step_size: float, support: Doubles) -> None:
        """Of a very large batch, it takes the first documents."""
        self.parts.append(part := batch.first(WINDOW_DOCS, _WINDOW_ENTRIES))
        self._n_docs += part.n_docs
        self._n_entries += len(part.rows)
        self.kept *= 1 - step_size
        self.support += step_size * (support - self.support)

    def forget(self, slots: Ints) -> None:
        """Their words have left the topics."""
        self.parts = [p.with_counts(p.counts * ~np.isin(p.rows, slots)) for p in self.parts]
        self.__post_init__()


class Subject(NamedTuple):
    documents: Counts
    words: Ints  # the slots of rising words that are mostly in these documents
    novelty: float  # the window's mean, over documents, of the fraction in its rising words


class Review:
    """A full window beside the model that has just learned it."""

    def __init__(self, window: Window, topics: Topics) -> None:
        self.documents, self._topics, self._kept = Counts.stacked(window.parts), topics, window.kept
        self.support = window.support / max(1 - window.kept, 1e-30)
        self.mass = float(topics.scales @ topics.totals)
        self._n_docs_with = np.bincount(self.documents.rows)
        self._tokens = np.bincount(self.documents.rows, self.documents.counts)
        self.n_tokens = float(self._tokens.sum())
        self.weight = (1 - window.kept) * self.mass / self.n_tokens  # in N, of one of its tokens

    def counts_before(self, slots: Ints) -> Floats:
        """(slots, K) N, with each word's row shrunk by what the window added to it."""
        counts = self._topics.counts(slots)
        now = counts.sum(axis=1) + 1e-30
        before = np.maximum(now - self.weight * self._tokens[slots], 0) / max(self._kept, 1e-30)
        counts *= (before / now).astype(np.float32)[:, None]
        return counts

    def new_subjects(self, smoothing: float) -> Iterator[Subject]:
        """Groups of documents that share rising words. `smoothing` is η summed over the topics."""
        seeds = np.flatnonzero(self._n_docs_with >= _SEED_DOCS)
        if self._evidence(seeds, self._tokens[seeds], smoothing).sum() < _LEAST_EVIDENCE:
            return  # which spares most windows the rest
        docs, slots = self.documents, np.flatnonzero(self._n_docs_with >= _RISING_DOCS)
        capped = np.bincount(docs.rows, np.minimum(docs.counts, _MOST_PER_DOCUMENT))
        evidence = np.zeros(len(capped))
        evidence[slots] = self._evidence(slots, capped[slots], smoothing)
        rising = docs.with_counts(docs.counts * (evidence[docs.rows] > 0))
        owners, lengths = rising.document_numbers(), docs.document_sums(docs.counts) + 1
        free = np.ones(docs.n_docs, bool)
        for _ in range(_MOST_SUBJECTS):
            seed = evidence.argmax()
            members = np.isin(np.arange(docs.n_docs), owners[rising.rows == seed]) & free
            for _ in range(_ROUNDS):
                inside = np.bincount(rising.rows, rising.counts * members[owners], len(evidence))
                inside /= self._tokens + 1e-30
                novelty = rising.document_sums(rising.counts * inside[rising.rows]) / lengths
                members = (novelty > _MEMBER_ABOVE) & free
            words = np.flatnonzero(inside > 0.5)
            evidence[words] = evidence[seed] = 0
            if np.count_nonzero(members) >= _SEED_DOCS:
                free &= ~members
                yield Subject(docs.selected(members), words, float(np.mean(novelty * members)))

    def _evidence(self, slots: Ints, tokens: Doubles, smoothing: float) -> Doubles:
        """The log likelihood ratio of a Poisson rate that has risen, counted in documents."""
        expected = (self.counts_before(slots).sum(axis=1) + smoothing) * (self.n_tokens / self.mass)
        ratios = tokens / expected
        rising: Flags = ratios > _RISING_RATIO
        return np.asarray(rising * self._n_docs_with[slots] * (np.log(ratios) - 1 + 1 / ratios))
