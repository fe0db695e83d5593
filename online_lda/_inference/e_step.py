"""The E-step on a batch: each document's posterior, and what they teach together."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.priors import mean_field_prior
from online_lda._inference.word_weights import ExpectedCounts, WordWeights, padded
from online_lda._kernels import e_step_kernels, sparse_kernels, threads


class SweepLimits(Struct, frozen=True):
    """How far to take one document's coordinate ascent."""

    warm_up_sweeps: int
    max_sweeps: int  # of mean field, after the opening
    tolerance: float = 0.0  # stop once a sweep moves less than this fraction of the tokens
    discount: float = 0.0  # in the opening, how many times a token's own share is left out


# While learning, more sweeps than these cost time and do not improve the topics.
LEARNING = SweepLimits(warm_up_sweeps=8, max_sweeps=1, discount=1.5)
MEAN_FIELD = SweepLimits(warm_up_sweeps=0, max_sweeps=12, tolerance=5e-3)
COLLAPSED_SWEEPS = 6


class Posterior(Struct, frozen=True):
    """count * phi of an entry is b[its word] * weights[its owner] * its ratio.

    An entry's owner is its document, or under the collapsed update the entry itself.
    """

    batch: Counts
    b: WordWeights
    alpha: Floats  # (K,)
    shares: Floats  # (documents, K) gamma - alpha
    weights: Floats  # (owners, K in whole vectors)
    ratios: Floats  # (entries,)
    owned: Ints  # (owners + 1,) where each owner's entries start

    def expected_counts(self) -> ExpectedCounts:
        words, places = sparse_kernels.distinct(self.batch.rows)
        by_word = sparse_kernels.group_by_word(self.owned, places, self.ratios, len(words))
        return ExpectedCounts(self.b, words, *by_word, self.weights)

    def add_to(self, counts: Floats, n_threads: int) -> None:
        """Add the expected counts to a table whose rows are those of b."""
        expected = self.expected_counts()
        expected.add_to(counts, expected.words, 1.0, n_threads)

    def counts_of(self, topic: int) -> tuple[Ints, Doubles]:
        """The batch's words, as rows of b, and the expected count of each in one topic."""
        words, compact = self.batch.compacted()
        weights = np.repeat(self.weights[:, topic], np.diff(self.owned))
        b = (self.b.table[words, topic] + self.b.offsets[topic]) * self.b.factors[topic]
        return words, b * compact.word_sums(self.ratios * weights, len(words))

    def phi(self) -> Floats:
        """(entries, K)."""
        phi = self.b.rows(self.batch.rows)
        phi *= np.repeat(self.weights[:, : phi.shape[1]], np.diff(self.owned), axis=0)
        phi *= (self.ratios / self.batch.counts)[:, None]
        return phi

    def elbos(self) -> Doubles:
        """Each document's bound on log p(words | alpha, beta), under mean field with b = beta."""
        counts = self.batch.counts
        log_norms = np.log(counts / self.ratios)
        log_norms *= counts
        topic_terms = e_step_kernels.bound_topics(self.alpha, self.shares, self.weights)
        return self.batch.document_sums(log_norms) + topic_terms


def e_step(
    batch: Counts,
    b: WordWeights,
    alpha: Floats,
    step: SweepLimits,
    n_threads: int = 1,
    start_shares: Floats | None = None,
) -> Posterior:
    """The ascent starts from equal shares, or from those in `start_shares`, which it overwrites."""
    posterior, prior = _blank(batch, b, alpha, batch.starts)
    if start_shares is not None:
        posterior = replace(posterior, shares=start_shares)

    def infer(docs: slice) -> None:
        e_step_kernels.infer_documents(
            batch.starts[docs.start : docs.stop + 1],
            batch.rows,
            batch.counts,
            *b,
            prior,
            step.warm_up_sweeps,
            np.float32(step.discount),
            step.max_sweeps,
            step.tolerance,
            start_shares is not None,
            posterior.shares[docs],
            posterior.weights[docs],
            posterior.ratios,
        )

    threads.run_in_parallel(infer, batch.n_docs, n_threads)
    return posterior


def learning_e_step(
    batch: Counts,
    b: WordWeights,
    alpha: Doubles,
    learns_alpha: bool,
    step: SweepLimits = LEARNING,
    n_threads: int = 1,
) -> Posterior:
    """An E-step that is safe to learn alpha from. Its ELBO is the bound under `alpha` itself."""
    prior = mean_field_prior(alpha) if learns_alpha else alpha
    posterior = e_step(batch, b, prior.astype(np.float32), step, n_threads)
    return replace(posterior, alpha=alpha.astype(np.float32))


def collapsed_e_step(
    batch: Counts, b: WordWeights, alpha: Floats, sweeps: int, n_threads: int = 1
) -> Posterior:
    posterior, prior = _blank(batch, b, alpha, np.arange(len(batch.rows) + 1))

    def infer(docs: slice) -> None:
        e_step_kernels.infer_collapsed(
            batch.starts[docs.start : docs.stop + 1],
            batch.rows,
            batch.counts,
            *b,
            prior,
            sweeps,
            posterior.shares[docs],
            posterior.weights,
            posterior.ratios,
        )

    threads.run_in_parallel(infer, batch.n_docs, n_threads)
    return posterior


def _blank(batch: Counts, b: WordWeights, alpha: Floats, owned: Ints) -> tuple[Posterior, Floats]:
    """Room for the results, and alpha in whole vectors."""
    prior = padded(alpha, len(alpha), alpha[0])
    shares = np.empty((batch.n_docs, len(alpha)), np.float32)
    weights = e_step_kernels.aligned_rows(len(owned) - 1, len(prior))
    return Posterior(batch, b, alpha, shares, weights, np.empty_like(batch.counts), owned), prior
