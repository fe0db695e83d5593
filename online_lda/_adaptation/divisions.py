"""Measures every topic's best split and its likeliest merges at once, on held-out documents.

A *division* is a whole and its two parts. For a split the whole is a topic, and for a merge the
parts are two topics. Either way the parts' words are estimated from one sample of documents, and
tested on others. So a split and the merge that would undo it get the same score.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from online_lda._adaptation.candidates import CandidateFitter, CandidateModel, HeldOut
from online_lda._adaptation.gains import Gains
from online_lda._arrays import Doubles, Flags, Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.e_step import Posterior
from online_lda._kernels import division_kernels, sparse_kernels

_LEAST_FRACTION = 1e-4  # of a whole in either part, so that neither is divided by zero


class Divisions(NamedTuple):
    """Some splits, or some merges."""

    pairs: Ints  # (divisions, 2) the two topics of a merge, or the topic of a split twice
    fractions: Doubles  # the fraction of the whole's tokens that is in the first part
    smaller_shares: Doubles  # the fraction of all tokens that is in the smaller part
    overlaps: Doubles  # the cosine between the parts
    gains: Gains  # of having the two parts instead of the whole


@dataclass(frozen=True, slots=True)
class TopicParts:
    """A sample's expected counts in each topic, divided into a larger and a smaller part."""

    slots: Ints  # (U,) the sample's words
    larger: Floats  # (U + 1, K). The last row is zero, for any other word.
    smaller: Floats
    doc_tokens: Floats  # (documents, K)

    @classmethod
    def fit(cls, posterior: Posterior, seed: int) -> "TopicParts":
        batch, n_topics = posterior.batch, len(posterior.alpha)
        topics, entries, tokens = division_kernels.tokens_by_topic(
            batch.starts,
            batch.rows,
            batch.counts,
            *posterior.b.dense,
            posterior.doc_tokens,
            posterior.weights,
            posterior.ratios,
        )
        edges = np.searchsorted(entries, np.arange(len(batch.rows) + 1))
        topic_starts, entries, tokens = sparse_kernels.group_by_word(
            edges, topics, tokens, n_topics
        )
        slots, compact = batch.compacted()
        documents, rows = batch.document_numbers()[entries], compact.rows[entries]
        larger, smaller = np.zeros((2, len(slots) + 1, n_topics), np.float32)
        for topic in np.flatnonzero(np.diff(topic_starts)):
            own = slice(topic_starts[topic], topic_starts[topic + 1])
            starts = np.flatnonzero(np.diff(documents[own], prepend=-1, append=-1))
            words, places = sparse_kernels.distinct(rows[own])
            vector = division_kernels.main_direction(starts, places, tokens[own], len(words), seed)
            counts = division_kernels.divide(starts, places, tokens[own], vector)
            smaller[words, topic], larger[words, topic] = counts.T[counts.sum(axis=0).argsort()]
        return cls(slots, larger, smaller, posterior.doc_tokens)

    @property
    def shares(self) -> Doubles:
        """(K,) each topic's fraction of the sample's tokens."""
        tokens = self.doc_tokens.sum(axis=0, dtype=np.float64) + 1e-30
        return np.asarray(tokens / tokens.sum())

    def smaller_fractions(self, topic: int, n_slots: int) -> Floats:
        """(slots,) the fraction of each word's count in `topic` that goes to its smaller part."""
        small, large = self.smaller[:-1, topic], self.larger[:-1, topic]
        usual, prior = (
            small.sum() / (small.sum() + large.sum() + 1e-30),
            division_kernels.WORD_PRIOR,
        )
        fractions = np.full(n_slots, usual, np.float32)
        fractions[self.slots] = (small + prior * usual) / (small + large + prior)
        return fractions


class DivisionTest:
    """Divides a candidate's topics on a `sample`, and measures divisions on `held_out`."""

    def __init__(
        self,
        candidate: CandidateModel,
        sample: Counts,
        held_out: HeldOut,
        fitter: CandidateFitter,
        seed: int,
    ) -> None:
        self.parts = TopicParts.fit(fitter.dense_posterior(candidate, sample), seed)
        self._beta, self._held_out = fitter.beta(candidate), held_out
        self._shown = fitter.dense_posterior(candidate, held_out.shown)
        self._places = np.full(candidate.topics.n_rows, len(self.parts.slots))
        self._places[self.parts.slots] = np.arange(len(self.parts.slots))

    def splits(self) -> Divisions:
        """Each topic's split, in order. Its first part is the larger."""
        parts, topics = self.parts, np.arange(len(self._shown.alpha))
        norms = np.sqrt([np.einsum("wk,wk->k", t, t) for t in (parts.larger, parts.smaller)])
        overlaps = np.einsum("wk,wk->k", parts.larger, parts.smaller) / (norms.prod(axis=0) + 1e-30)
        pairs = np.stack([topics, topics], axis=1)
        return self._measure(parts.larger, parts.smaller, pairs, overlaps)

    def merges(self, allowed: Flags) -> Divisions:
        """The merges of each topic with the most similar one, and with its most usual companion.

        `allowed`, (K,), says which topics may take part.
        """
        counts, topics = self.parts.larger + self.parts.smaller, np.flatnonzero(allowed)
        overlaps = _cosines(counts)
        found = [np.zeros((0, 2), np.int64)]
        for nearness in (overlaps, _cosines(self.parts.doc_tokens)) if len(topics) > 1 else ():
            among = nearness[np.ix_(topics, topics)] - 2 * np.eye(len(topics))
            found.append(np.stack([topics, topics[among.argmax(axis=1)]], axis=1))
        pairs = np.unique(np.sort(np.concatenate(found), axis=1), axis=0)
        return self._measure(counts, counts, pairs, overlaps[pairs[:, 0], pairs[:, 1]])

    def _measure(self, first: Floats, second: Floats, pairs: Ints, overlaps: Floats) -> Divisions:
        x, y = pairs.T
        sizes = first.sum(axis=0, dtype=np.float64)[x], second.sum(axis=0, dtype=np.float64)[y]
        fractions = np.clip(sizes[0] / (sum(sizes) + 1e-30), _LEAST_FRACTION, 1 - _LEAST_FRACTION)
        whole, shown, shares = self._held_out.whole, self._held_out.shown_counts, self.parts.shares
        by_prior = division_kernels.division_gains(
            whole.starts,
            whole.rows,
            shown,
            whole.counts - shown,
            *self._beta.dense,
            self._shown.doc_tokens,
            self._shown.alpha,
            self._places,
            first,
            second,
            pairs,
            fractions.astype(np.float32),
        )
        # Each division takes the prior under which it gains most. That is a slight bias.
        total, squares, scaled, scaled_squares = by_prior[
            by_prior[:, 0].argmax(axis=0), :, np.arange(len(pairs))
        ].T
        hidden = self._held_out.hidden
        gains = Gains(total, squares, scaled, scaled_squares, hidden.n_docs, hidden.n_tokens)
        smaller = np.minimum(fractions, 1 - fractions) * (shares[x] + shares[y] * (x != y))
        return Divisions(pairs, fractions, smaller, overlaps.astype(np.float64), gains)


def _cosines(table: Floats) -> Floats:
    """(K, K) the cosines between a table's columns."""
    products = table.T @ table
    norms = np.sqrt(products.diagonal()) + 1e-15
    return np.asarray(products / norms / norms[:, None])
