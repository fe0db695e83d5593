"""The E-step when b has lists: each document is swept over a few candidate topics.

See docs/explanation/algorithms.md#many-topics.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from msgspec import Struct

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.guidance import Guidance
from online_lda._inference.priors import listed_alpha_statistics
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import WordWeights, padded
from online_lda._kernels import sparse_e_step_kernels, threads
from online_lda._kernels.simd import LANES

# As in `SweepLimits`. Among fewer topics a document settles sooner.
SWEEPS, DISCOUNT = 4, 2.3
# A document has about this many candidates for each square root of its tokens, within this range.
_CANDIDATES_A_ROOT, _FEWEST_CANDIDATES, _MOST_CANDIDATES = 3, 32, 256
_LEADING_ABOVE = 0.03  # the first look reads the topics that have this fraction of a word's counts
_LEAST_PHI = 0.01  # a topic learns nothing from an entry of which it has less
# Otherwise the topics that a first look prefers would grow until the others were empty. A topic is
# small if its floor is this many times the mean topic's, and is then favoured by this power of the
# excess, up to this factor.
_SMALL_FROM, _FAVOUR_POWER, _MOST_FAVOUR = 1.3, 0.45, 3.0
_NOISE_STARTS = 2**16
FIRST = 2.5
RF, SHORT = 0.5, 1.5


class ExpectedLists(Struct, frozen=True):
    """S, the expected count of each of a batch's words in each topic, as lists."""

    words: Ints  # (U,) rows of b
    lists: WordLists  # (U, K)

    def dense(self) -> Floats:
        return self.lists[np.arange(len(self.words))]

    @classmethod
    def total(cls, parts: Sequence["ExpectedLists"], rows: Ints, n_rows: int) -> "ExpectedLists":
        """Sum the `parts`, whose words, one part after another, belong in the `rows`."""
        stacked = WordLists.stacked([part.lists for part in parts])
        return cls(np.arange(n_rows), stacked.summed(rows, n_rows))


class SparsePosterior(Struct, frozen=True):
    """The variational posterior of a batch, without the topics that have almost no part in it."""

    batch: Counts
    alpha: Floats  # (K,)
    words: Ints  # (U,) the batch's distinct words, as rows of b
    places: Ints  # (entries,) each entry's word, as an index into `words`
    by_entry: WordLists  # (entries, K) count * phi
    by_document: WordLists  # (documents, K) gamma - alpha. These lists have no gaps.
    weights: Floats  # beside the values of `by_document`: count * phi = b * weight * ratio
    ratios: Floats  # (entries,)

    @property
    def doc_tokens(self) -> Floats:
        """(documents, K) the expected tokens in each topic."""
        return self.by_document[np.arange(self.batch.n_docs)]

    def topic_tokens(self, power: int = 1) -> Doubles:
        """(K,) the sum over the documents of a power of their expected tokens in each topic."""
        lists = self.by_document
        return np.bincount(lists.topics, lists.values**power, lists.n_topics).astype(np.float64)

    def alpha_statistics(self, alpha: Doubles) -> Doubles:
        return listed_alpha_statistics(alpha, self.by_document)

    def expected_counts(self) -> ExpectedLists:
        return ExpectedLists(self.words, self.by_entry.summed(self.places, len(self.words)))

    def limit_guided(self, by_slot: Counts, guidance: Guidance) -> None:
        """Do nothing: a model that has guided topics has a dense table."""

    def counts_of(self, topic: int) -> tuple[Ints, Doubles]:
        """The words that one topic has, as rows of b, and the expected count of each."""
        counts = self.expected_counts().lists.of_topics(np.array([topic]))
        return self.words[counts.ends > counts.starts], counts.values.astype(np.float64)

    def elbos(self) -> Doubles:
        """Each document's bound on log p(words | alpha, beta), as in `Posterior.elbos`."""
        from scipy.special import gammaln

        lists, counts = self.by_document, self.batch.counts
        tokens, alpha = lists.values.astype(np.float64), self.alpha.astype(np.float64)
        prior = alpha[lists.topics]
        terms = gammaln(prior + tokens) - gammaln(prior) - tokens * np.log(self.weights)
        topic_terms = np.bincount(lists.word_numbers(), terms, len(lists))
        lengths = self.batch.document_sums(counts)
        word_terms = self.batch.document_sums(counts * np.log(counts / self.ratios))
        return np.asarray(
            word_terms + topic_terms + gammaln(alpha.sum()) - gammaln(alpha.sum() + lengths)
        )


def sparse_e_step(
    batch: Counts, b: WordWeights, alpha: Floats, n_threads: int = 1
) -> SparsePosterior:
    """Run the E-step with `b`, whose table is a `WordLists`."""
    table = b.table
    assert isinstance(table, WordLists)
    n_topics, (words, documents) = len(alpha), batch.compacted()
    favours = favours_of(b)
    factors = padded(b.factors[:n_topics] * favours, n_topics, 0)

    most_leading = np.minimum(table.ends[words] - table.starts[words], int(1 / _LEADING_ABOVE) + 1)
    leading = WordLists.empty(len(words), n_topics, int(most_leading.sum()) + 1)
    word_totals = sparse_e_step_kernels.leading_topics(
        table.arrays, words, factors, (b.offsets * factors).sum(), np.float32(_LEADING_ABOVE), leading.arrays
    )

    n_words, lengths = np.diff(batch.starts), batch.document_sums(batch.counts)
    wanted = np.clip(_CANDIDATES_A_ROOT * np.sqrt(lengths), _FEWEST_CANDIDATES, _MOST_CANDIDATES)
    widths = np.rint(wanted / LANES).astype(np.int64) * LANES
    discounts = np.interp(lengths, (10, 50), (SHORT, DISCOUNT)).astype(np.float32)
    # Each document has room for all its candidates, so threads can fill the lists side by side.
    by_entry = WordLists.with_room(np.repeat(widths, n_words), n_topics)
    by_document = WordLists.with_room(widths, n_topics)
    weights, ratios = np.empty_like(by_document.values), np.empty_like(batch.counts)
    draws = np.random.default_rng(b.offsets.view(np.uint32).sum(dtype=np.int64))
    noise_starts = draws.integers(_NOISE_STARTS, size=batch.n_docs)

    def infer(docs: slice) -> None:
        starts = batch.starts[docs.start : docs.stop + 1]
        if starts[0] == starts[-1]:  # there is no entry
            return
        sparse_e_step_kernels.infer_candidates(
            (starts, documents.rows, batch.counts),
            words,
            (table.starts[words], table.ends[words], table.topics, table.values),
            leading.arrays,
            word_totals,
            (b.offsets, factors, alpha),
            alpha.mean(),
            np.float32(RF / n_topics),
            _noise(len(b.factors)),
            noise_starts[docs],
            widths[docs],
            n_topics,
            max(round(FIRST * n_topics / batch.n_docs), 4) if not most_leading.any() else 9999,
            SWEEPS,
            discounts[docs],
            np.float32(_LEAST_PHI),
            by_entry.arrays,
            (by_document.starts[docs], by_document.ends[docs], *by_document.arrays[2:]),
            weights,
            ratios,
        )

    threads.run_in_parallel(infer, batch.n_docs, n_threads)
    all_documents = np.arange(batch.n_docs)
    _, _, weights = WordLists(*by_document.arrays[:3], weights, n_topics).packed(all_documents)
    by_document = by_document.of_words(all_documents)
    weights *= favours[by_document.topics]
    return SparsePosterior(
        batch, alpha, words, documents.rows, by_entry, by_document, weights, ratios
    )


def favours_of(b: WordWeights) -> Floats:
    """(K,) the factor by which the E-step favours each topic. It is 1 unless the topic is small."""
    floors = (b.offsets * b.factors)[: b.table.shape[1]]
    excess = floors * (1 / floors).mean() / _SMALL_FROM
    return np.asarray(np.clip(excess**_FAVOUR_POWER, 1, _MOST_FAVOUR), np.float32)


@cache
def _noise(width: int) -> Floats:
    """Factors on the topics' floors in a first look. So documents choose different empty topics."""
    draws = np.random.default_rng(0).standard_exponential(_NOISE_STARTS + width, np.float32)
    return np.stack([draws + np.float32(1e-3), np.exp(draws)])
