"""The latest documents, and the subjects in them that the model did not know before."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Flags, Floats, Ints
from online_lda._compiler import kernel
from online_lda._inference.counts import Counts
from online_lda._inference.topics import Topics

WINDOW_DOCS = 1024
_WINDOW_ENTRIES = 400_000  # long documents fill it sooner

_RISING_RATIO = 3.0  # of a word's frequency in the window to the one that the model had for it
_RISING_DOCS, _SEED_DOCS = 3, 8  # that must have a word for it to be rising, and to seed a subject
_MOST_PER_DOCUMENT = 10.0  # of a word's tokens count towards its rise
_MEMBER_ABOVE = 0.1  # of a document's tokens in a subject's rising words
_ROUNDS, _MOST_SUBJECTS = 4, 3
_LEAST_EVIDENCE = 20.0  # nats, of the best seed. A steady stream mostly stays under it.


@dataclass(slots=True)
class Window:
    """Documents by slot, which have been learned and not yet reviewed, or a sample of the next."""

    parts: list[Counts] = field(default_factory=list)
    kept: Doubles | float = 1.0  # (K,) how much of each topic is older than they are
    support: Doubles | float = 0.0  # (K,) summed over their batches, each by its weight in `kept`
    stands_for: int = 0  # the documents of a step that is yet to be taken, if this is its sample
    _n_docs: int = field(init=False)
    _n_entries: int = field(init=False)

    def __post_init__(self) -> None:
        self._n_docs = sum(part.n_docs for part in self.parts)
        self._n_entries = sum(len(part.rows) for part in self.parts)

    @property
    def is_full(self) -> bool:
        return self._n_docs >= WINDOW_DOCS or self._n_entries >= _WINDOW_ENTRIES

    @property
    def n_windows(self) -> int:
        return max(self.stands_for // WINDOW_DOCS, 1)

    def add(self, batch: Counts, rho: Doubles, support: Doubles) -> None:
        """Of a very large batch, it takes the first documents."""
        self.parts.append(part := batch.first(WINDOW_DOCS, _WINDOW_ENTRIES))
        self._n_docs += part.n_docs
        self._n_entries += len(part.rows)
        self.kept = self.kept * (1 - rho)
        self.support = self.support + rho * (support - self.support)

    def forget(self, slots: Ints) -> None:
        """Their words have left the topics."""
        self.parts = [p.with_counts(p.counts * ~np.isin(p.rows, slots)) for p in self.parts]
        self.__post_init__()


class Subject(NamedTuple):
    documents: Counts
    words: Ints  # the slots of rising words that are mostly in these documents
    novelty: float  # the window's mean, over documents, of the fraction in its rising words


@kernel
def _tally(rows: Ints, counts: Floats, n_slots: int) -> tuple[Floats, Ints]:
    """For each word, its documents, its tokens, and those that count towards a rise.

    Other slots are left unset. Also returns the words that are in enough documents to be rising.
    """
    out, frequent, n_frequent = np.empty((n_slots, 3), np.float32), np.empty_like(rows), 0
    for e in range(len(rows)):
        row = np.uint64(rows[e])
        out[row, 0] = out[row, 1] = out[row, 2] = 0
    for e in range(len(rows)):
        row = np.uint64(rows[e])
        out[row, 0] += 1
        out[row, 1] += counts[e]
        out[row, 2] += min(counts[e], np.float32(_MOST_PER_DOCUMENT))
        frequent[n_frequent] = row
        n_frequent += out[row, 0] == _RISING_DOCS
    return out, frequent[:n_frequent]


class Review:
    """A full window beside the model that has just learned it."""

    def __init__(self, window: Window, topics: Topics, grown_up: Flags) -> None:
        self.documents = docs = Counts.stacked(window.parts)
        learned = 1.0 if window.stands_for else np.maximum(1 - window.kept, 1e-30)
        self._topics, self.support = topics, window.support / np.asarray(learned)
        self.mass, self.n_tokens = float(topics.scales @ topics.totals), docs.n_tokens
        # What a young topic has learned from the window counts as known: it needs no help.
        kept = np.where(grown_up, np.maximum(window.kept, 1e-30), 1)
        self._renewed = -kept * np.log(kept)  # at least: as if by the window's oldest documents
        self.weights = self._renewed * (self.mass / self.n_tokens)  # (K,) in N, of one token
        tally, self._frequent = _tally(docs.rows, docs.counts, topics.n_rows)
        self._n_docs_with, self._tokens, self._capped = tally.T

    def counts_before(self, slots: Ints) -> Floats:
        """(slots, K) N, with each word's row shrunk by what the window added to it."""
        before, now = self._totals(slots)
        return self._topics.counts(slots) * (before / now).astype(np.float32)[:, None]

    def new_subjects(self, smoothing: float) -> Iterator[Subject]:
        """Groups of documents that share rising words. `smoothing` is η summed over the topics."""
        if self._rising(_SEED_DOCS, smoothing)[1].max(initial=0) < _LEAST_EVIDENCE:
            return  # which spares most windows the rest
        docs, (slots, evidence) = self.documents, self._rising(_RISING_DOCS, smoothing)
        places = np.empty(len(self._tokens), np.int64)
        places[docs.rows] = -1
        places[slots] = np.arange(len(slots))
        rising, tokens = docs.renumbered(places), self._tokens[slots]
        owners, lengths = rising.document_numbers(), docs.document_sums(docs.counts) + 1
        free = np.ones(docs.n_docs, bool)
        for _ in range(_MOST_SUBJECTS):
            seed, members = evidence.argmax(), np.zeros_like(free)
            members[owners[rising.rows == seed]] = True
            for _ in range(_ROUNDS):
                inside = rising.word_sums(rising.counts * (members & free)[owners], len(slots))
                inside /= tokens
                novelty = rising.document_sums(rising.counts * inside[rising.rows]) / lengths
                members = (novelty > _MEMBER_ABOVE) & free
            own = inside > 0.5
            evidence[own] = evidence[seed] = 0
            if np.count_nonzero(members) >= _SEED_DOCS:
                free &= ~members
                yield Subject(docs.selected(members), slots[own], float(np.mean(novelty * members)))

    def surprise(self, subject: Subject, eta: float, n_words: int) -> float:
        """Nats a token by which its rising words are more frequent in it than in any topic."""
        beta = self.counts_before(subject.words) + np.float32(eta)
        beta /= self._topics.lambda_sums(eta, n_words).astype(np.float32)
        tokens = self._tokens[subject.words].astype(np.float64)
        ratios = tokens / subject.documents.n_tokens / beta.max(axis=1)
        return float(tokens @ np.log(ratios) / (tokens.sum() + 1e-30))

    def _totals(self, slots: Ints) -> tuple[Doubles, Doubles]:
        """These words' row sums in N, before the window and now."""
        now = self._topics.word_totals(slots) + 1e-30
        renewed = self._topics.word_totals(slots, self._renewed) / now
        added = renewed * self._tokens[slots] * (self.mass / self.n_tokens)
        return np.maximum(now - added, 0) / (1 - renewed), now

    def _rising(self, least_docs: int, smoothing: float) -> tuple[Ints, Doubles]:
        """Words, and the log likelihood ratio, in documents, that their Poisson rate has risen."""
        slots = self._frequent[self._n_docs_with[self._frequent] >= least_docs]
        before = self._totals(slots)[0] + smoothing
        ratios = self._capped[slots] / before * (self.mass / self.n_tokens)
        slots, ratios = slots[ratios > _RISING_RATIO], ratios[ratios > _RISING_RATIO]
        return slots, self._n_docs_with[slots] * (np.log(ratios) - 1 + 1 / ratios)
