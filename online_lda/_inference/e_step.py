"""The E-step on a batch: each document's posterior, and the expected counts that follow."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.guidance import Guidance
from online_lda._inference.priors import alpha_statistics, mean_field_prior
from online_lda._inference.sparse_e_step import SparsePosterior, sparse_e_step
from online_lda._inference.word_lists import WordLists
from online_lda._inference.word_weights import ExpectedCounts, WordWeights, padded
from online_lda._kernels import e_step_kernels, sparse_kernels, threads


class SweepLimits(Struct, frozen=True):
    """How far to take one document's coordinate ascent."""

    warm_up_sweeps: int
    max_sweeps: int  # of mean field, after the warm-up sweeps
    tolerance: float = 0.0  # stop once a sweep moves less than this fraction of the tokens
    discount: float = 0.0  # how many times a warm-up sweep subtracts a token's own share
    extrapolates: bool = False  # whether a warm-up sweep applies each topic's growth twice


# While learning, more sweeps than these cost time and do not improve the topics. Without
# extrapolation, topics as good take twice the warm-up sweeps.
LEARNING = SweepLimits(warm_up_sweeps=4, max_sweeps=1, discount=1.5, extrapolates=True)
MEAN_FIELD = SweepLimits(warm_up_sweeps=0, max_sweeps=12, tolerance=5e-3)
COLLAPSED_SWEEPS = 6


class Posterior(Struct, frozen=True):
    """The variational posterior of a batch, with phi in factored form.

    An entry is one distinct word of one document. Its count * phi is b[its word] * weights[its
    owner] * its ratio. The owner is its document, or under the collapsed update the entry itself.
    """

    batch: Counts
    b: WordWeights
    alpha: Floats  # (K,)
    doc_tokens: Floats  # (documents, K) gamma - alpha: the expected tokens in each topic
    weights: Floats  # (owners, K padded to whole SIMD vectors)
    ratios: Floats  # (entries,)
    owner_starts: Ints  # (owners + 1,) where each owner's entries start

    def topic_tokens(self, power: int = 1) -> Doubles:
        """(K,) the sum over the documents of a power of their expected tokens in each topic."""
        tokens = self.doc_tokens if power == 1 else self.doc_tokens**power
        return np.asarray(tokens.sum(axis=0), np.float64)

    def alpha_statistics(self, alpha: Doubles) -> Doubles:
        return alpha_statistics(alpha, self.doc_tokens)

    def expected_counts(self) -> ExpectedCounts:
        words, places = sparse_kernels.distinct(self.batch.rows)
        by_word = sparse_kernels.group_by_word(self.owner_starts, places, self.ratios, len(words))
        return ExpectedCounts(self.b, words, *by_word, self.weights)

    def limit_guided(self, by_slot: Counts, guidance: Guidance) -> None:
        """Scale down, in place, what the seeded topics and the background learn."""
        if len(topics := guidance.topics) and by_slot.n_docs:
            self.weights[:, topics] *= guidance.weights(by_slot, self.doc_tokens)

    def add_to(self, counts: Floats, n_threads: int) -> None:
        """Add the expected counts to a table whose rows are those of b."""
        expected = self.expected_counts()
        expected.add_to(counts, expected.words, 1.0, n_threads)

    def counts_of(self, topic: int) -> tuple[Ints, Doubles]:
        """The batch's words, as rows of b, and the expected count of each in one topic."""
        words, compact = self.batch.compacted()
        weights = np.repeat(self.weights[:, topic], np.diff(self.owner_starts))
        table, offsets, factors = self.b.dense
        b = (table[words, topic] + offsets[topic]) * factors[topic]
        return words, b * compact.word_sums(self.ratios * weights, len(words))

    def phi(self) -> Floats:
        """(entries, K) each entry's distribution over the topics."""
        phi = self.b.rows(self.batch.rows)
        phi *= np.repeat(self.weights[:, : phi.shape[1]], np.diff(self.owner_starts), axis=0)
        phi *= (self.ratios / self.batch.counts)[:, None]
        return phi

    def elbos(self) -> Doubles:
        """Each document's bound on log p(words | alpha, beta), under mean field with b = beta."""
        counts = self.batch.counts
        log_norms = np.log(counts / self.ratios)
        log_norms *= counts
        topic_terms = e_step_kernels.elbo_topic_terms(self.alpha, self.doc_tokens, self.weights)
        return self.batch.document_sums(log_norms) + topic_terms


def e_step(
    batch: Counts,
    b: WordWeights,
    alpha: Floats,
    limits: SweepLimits,
    n_threads: int = 1,
    start_tokens: Floats | None = None,
    guidance: Guidance = Guidance(),  # noqa: B008
) -> Posterior:
    """Run coordinate ascent on each document, with `b` as the words' weights in the topics.

    The ascent starts from equal shares, or from `start_tokens`, which it then overwrites.
    """
    posterior, prior = _allocate(batch, b, alpha, batch.starts)
    if start_tokens is not None:
        posterior = replace(posterior, doc_tokens=start_tokens)
    favoured = guidance.topics
    extra = guidance.extra_priors(batch) if len(favoured) else np.zeros((0, 0), np.float32)

    def infer(docs: slice) -> None:
        e_step_kernels.infer_documents(
            batch.starts[docs.start : docs.stop + 1],
            batch.rows,
            batch.counts,
            *b.dense,
            prior,
            favoured,
            extra[docs],
            limits.warm_up_sweeps,
            np.float32(limits.discount),
            limits.extrapolates,
            limits.max_sweeps,
            limits.tolerance,
            start_tokens is not None,
            posterior.doc_tokens[docs],
            posterior.weights[docs],
            posterior.ratios,
        )

    n_threads = threads.useful_threads(n_threads, len(batch.rows), len(alpha))
    threads.run_in_parallel(infer, batch.n_docs, n_threads)
    return posterior


def learning_e_step(
    batch: Counts,
    b: WordWeights,
    alpha: Doubles,
    learns_alpha: bool,
    limits: SweepLimits = LEARNING,
    n_threads: int = 1,
    guidance: Guidance = Guidance(),  # noqa: B008
) -> Posterior | SparsePosterior:
    """The E-step for training. If it `learns_alpha`, the sweeps use `mean_field_prior(alpha)`.

    The result's ELBO is still the bound under `alpha` itself. Lists have their own `limits`.
    """
    prior = (mean_field_prior(alpha) if learns_alpha else alpha).astype(np.float32)
    posterior = (
        sparse_e_step(batch, b, prior, n_threads)
        if isinstance(b.table, WordLists)
        else e_step(batch, b, prior, limits, n_threads, guidance=guidance)
    )
    return replace(posterior, alpha=alpha.astype(np.float32))


def collapsed_e_step(
    batch: Counts, b: WordWeights, alpha: Floats, sweeps: int, n_threads: int = 1
) -> Posterior:
    """The CVB0 E-step: a fixed number of collapsed sweeps over each document."""
    posterior, prior = _allocate(batch, b, alpha, np.arange(len(batch.rows) + 1))

    def infer(docs: slice) -> None:
        e_step_kernels.infer_collapsed(
            batch.starts[docs.start : docs.stop + 1],
            batch.rows,
            batch.counts,
            *b.dense,
            prior,
            sweeps,
            posterior.doc_tokens[docs],
            posterior.weights,
            posterior.ratios,
        )

    n_threads = threads.useful_threads(n_threads, len(batch.rows), len(alpha))
    threads.run_in_parallel(infer, batch.n_docs, n_threads)
    return posterior


def _allocate(
    batch: Counts, b: WordWeights, alpha: Floats, owner_starts: Ints
) -> tuple[Posterior, Floats]:
    """Allocate an unfilled posterior. Also returns alpha, padded to whole SIMD vectors."""
    prior = padded(alpha, len(alpha), alpha[0])
    doc_tokens = np.empty((batch.n_docs, len(alpha)), np.float32)
    weights = e_step_kernels.aligned_rows(len(owner_starts) - 1, len(prior))
    return Posterior(
        batch, b, alpha, doc_tokens, weights, np.empty_like(batch.counts), owner_starts
    ), prior
