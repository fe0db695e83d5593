"""Groups of documents that might deserve a topic of their own."""

from collections.abc import Iterator

import numpy as np

from online_lda._adaptation.candidates import Candidate, CandidateFitter
from online_lda._adaptation.change_detection import BINS
from online_lda._arrays import Doubles, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.clusters import clusters

_FEWEST_DOCS = 4
_ROUNDS = 3
_MEMBER_ABOVE = 0.1  # of a document's tokens in the group's rising words


def with_emerging_words(
    sample: Counts, bins: Ints, evidence: Doubles, least_evidence: float, fitter: CandidateFitter
) -> Iterator[Counts]:
    """Documents that share rising words. Each group grows from the most clearly rising one left."""
    places = np.full(BINS, -1)
    places[bins] = np.arange(len(bins))
    rising = sample.renumbered(places[fitter.vocabulary.active_keys() % BINS])
    owners, lengths = rising.document_numbers(), sample.document_sums(sample.counts) + 1
    tokens = rising.word_sums(rising.counts, len(bins))
    evidence, free = evidence * (tokens > 0), np.ones(sample.n_docs, bool)
    while evidence.max(initial=0) >= least_evidence:
        first, members = evidence.argmax(), np.zeros_like(free)
        members[owners[rising.rows == first]] = True
        for _ in range(_ROUNDS):
            inside = rising.word_sums(rising.counts * (members & free)[owners], len(bins))
            inside /= tokens + 1e-30
            fractions = rising.document_sums(rising.counts * inside[rising.rows]) / lengths
            members = free & (members | (fractions > _MEMBER_ABOVE))
        evidence[inside > 0.5] = evidence[first] = 0
        if np.count_nonzero(members) >= _FEWEST_DOCS:
            free &= ~members
            yield sample.selected(members)


def halves_of_large_topics(
    sample: Counts, candidate: Candidate, fitter: CandidateFitter
) -> Iterator[Counts]:
    """Of the documents that a topic leads, the smaller of two clusters. The largest come first."""
    leaders = fitter.posterior(candidate, sample).shares.argmax(axis=1)
    sizes = np.bincount(leaders)
    for topic in np.argsort(-sizes, kind="stable")[: np.sum(sizes >= 2 * _FEWEST_DOCS)]:
        own = sample.selected(leaders == topic)
        slots, compact = own.compacted()
        cluster = clusters(compact, len(slots), 2)
        if (half := own.selected(cluster == np.bincount(cluster, minlength=2).argmin())).n_docs:
            yield half
