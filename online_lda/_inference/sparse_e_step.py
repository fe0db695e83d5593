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
from online_lda._kernels import candidate_kernels, sparse_e_step_kernels, threads
from online_lda._kernels.simd import LANES
from online_lda._kernels.sparse_e_step_kernels import NOISE_STARTS, ListedWeights, SweepPlan

# A document has about this many candidates for each square root of its tokens, within this range.
# More cost time, and predict a little better.
_CANDIDATES_A_ROOT, _FEWEST_CANDIDATES, _MOST_CANDIDATES = 3, 32, 256
# Empty topics are all alike, so a first batch gives each only about this many documents. With more
# they stay alike for longer, and with fewer they take on one document's quirks.
_FIRST_DOCS_A_TOPIC, _FEWEST_FIRST_CANDIDATES = 2.5, 4
_DISCOUNT_AT_LENGTH = {10: 1.5, 50: 2.3}  # see `SweepLimits`. It is interpolated between these.
_LEADING_ABOVE = 0.03  # the first look reads the topics that have this fraction of a word's b
# A smaller phi is rounded at random. A higher limit shortens the lists, and raises the perplexity.
_LEAST_PHI = 0.01
# Small topics are favoured, or else those that a first look prefers would grow until the others
# were empty. A topic is small if its floor is this many times the mean topic's, and is then
# favoured by this power of the excess, up to this factor.
_SMALL_FROM, _FAVOUR_POWER, _MOST_FAVOUR = 1.3, 0.45, 3.0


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
    n_topics, (words, documents), favours = len(alpha), batch.compacted(), favours_of(b)
    listed = _listed_weights(b, words, favours)
    plan, noise = plan_sweeps(batch, b), _noise(len(b.factors))
    # Each document has room for all its candidates, so threads can fill the lists side by side.
    by_entry = WordLists.with_room(np.repeat(plan.widths, np.diff(batch.starts)), n_topics)
    by_document = WordLists.with_room(plan.widths, n_topics)
    weights, ratios = np.empty_like(by_document.values), np.empty_like(batch.counts)

    def infer(docs: slice) -> None:
        starts = batch.starts[docs.start : docs.stop + 1]
        if starts[0] == starts[-1]:  # there is no entry
            return
        sparse_e_step_kernels.infer_candidates(
            (starts, documents.rows, batch.counts),
            listed,
            alpha,
            SweepPlan._make(values[docs] for values in plan),
            noise,
            np.float32(_LEAST_PHI * coarseness(n_topics)),
            by_entry.arrays,
            (by_document.starts[docs], by_document.ends[docs], *by_document.arrays[2:]),
            weights,
            ratios,
        )

    n_threads = threads.useful_threads(n_threads, len(batch.rows), n_topics)
    threads.run_in_parallel(infer, batch.n_docs, n_threads)
    all_documents = np.arange(batch.n_docs)
    _, _, weights = WordLists(*by_document.arrays[:3], weights, n_topics).packed(all_documents)
    by_document = by_document.of_words(all_documents)
    weights *= favours[by_document.topics]
    return SparsePosterior(
        batch, alpha, words, documents.rows, by_entry, by_document, weights, ratios
    )


def coarseness(n_topics: int) -> float:
    """A factor on what the lists leave out. It keeps their length down as K grows."""
    return float(np.sqrt(np.clip(n_topics / 1000, 1, 4)))


def favours_of(b: WordWeights) -> Floats:
    """(K,) the factor by which the E-step favours each topic. It is 1 unless the topic is small."""
    floors = (b.offsets * b.factors)[: b.table.shape[1]]
    excess = floors * (1 / floors).mean() / _SMALL_FROM
    return np.asarray(np.clip(excess**_FAVOUR_POWER, 1, _MOST_FAVOUR), np.float32)


def plan_sweeps(batch: Counts, b: WordWeights) -> SweepPlan:
    assert isinstance(b.table, WordLists)
    lengths = batch.document_sums(batch.counts)
    wanted = np.clip(_CANDIDATES_A_ROOT * np.sqrt(lengths), _FEWEST_CANDIDATES, _MOST_CANDIDATES)
    widths = np.rint(wanted / LANES).astype(np.int64) * LANES
    most = b.table.n_topics
    if np.array_equal(b.table.starts, b.table.ends):
        fair_number = round(_FIRST_DOCS_A_TOPIC * most / max(batch.n_docs, 1))
        most = min(most, max(fair_number, _FEWEST_FIRST_CANDIDATES))
    discounts = np.interp(lengths, list(_DISCOUNT_AT_LENGTH), list(_DISCOUNT_AT_LENGTH.values()))
    # The draws depend on the model and the batch, so a resumed run gets the same ones, and the
    # shards of a round get different ones.
    seed = b.offsets.view(np.uint32).sum(dtype=np.int64), batch.starts.sum()
    draws = np.random.default_rng(seed)
    noise_starts = draws.integers(NOISE_STARTS, size=batch.n_docs)
    return SweepPlan(
        widths, np.minimum(widths - 1, most), discounts.astype(np.float32), noise_starts
    )


def _listed_weights(b: WordWeights, words: Ints, favours: Floats) -> ListedWeights:
    """The rows `words` of b, with each topic multiplied by its element of `favours`."""
    table, n_topics = b.table, len(favours)
    assert isinstance(table, WordLists)
    lists = table.starts[words], table.ends[words], table.topics, table.values
    factors = padded(b.factors[:n_topics] * favours, n_topics, 0)
    n_places = np.minimum(lists[1] - lists[0], int(1 / _LEADING_ABOVE) + 1).sum()
    leading = WordLists.empty(len(words), n_topics, int(n_places)).arrays
    word_totals = candidate_kernels.leading_topics(
        lists, factors, (b.offsets * factors).sum(), np.float32(_LEADING_ABOVE), leading
    )
    return ListedWeights(lists, b.offsets, factors, leading, word_totals)


@cache
def _noise(width: int) -> Floats:
    """Exponential draws, by which documents choose different empty topics, and their exponentials.

    The latter are inverse uniform draws, for rounding.
    """
    size = NOISE_STARTS + max(width, _MOST_CANDIDATES)
    draws = np.random.default_rng(0).standard_exponential(size, np.float32)
    return np.stack([draws + np.float32(1e-3), np.exp(draws)])
