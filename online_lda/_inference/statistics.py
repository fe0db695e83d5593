"""Computes a minibatch's sufficient statistics. The trainer and the workers both use it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from online_lda._arrays import Doubles, Ints
from online_lda._corpus.batches import cap_counts
from online_lda._corpus.counts import NO_DOCUMENTS, Counts
from online_lda._inference.dense_counts import DenseCounts
from online_lda._inference.e_step import (
    COLLAPSED_SWEEPS,
    LEARNING,
    MEAN_FIELD,
    collapsed_e_step,
    learning_e_step,
)
from online_lda._inference.guidance import Guidance
from online_lda._inference.initialisation import initial_counts
from online_lda._inference.sparse_e_step import ExpectedLists
from online_lda._inference.topic_counts import TopicCounts
from online_lda._inference.word_weights import ExpectedCounts, WordWeights
from online_lda._kernels import sparse_kernels


@dataclass(frozen=True, slots=True)
class Statistics:
    """Sufficient statistics of a minibatch. They can be summed across workers."""

    slots: Ints  # (U,) the slots of the distinct known words
    # (U, K). Dense ones are valid only until the model changes, unless made by `total`.
    counts: ExpectedCounts | ExpectedLists
    n_docs: int  # documents that have a known word
    n_tokens: float  # tokens of known words
    n_capped: int  # documents whose weight was limited
    topic_tokens: Doubles  # (K,) the expected tokens in each topic
    # The next three are NaN unless `EStepParameters` asked for them.
    elbo: float  # of the documents, before they are learned
    baseline: float  # their log likelihood under a unigram model
    alpha_statistics: Doubles | float  # (K + 1,) see `priors.alpha_statistics`
    # Repeats are not learned, so none of the fields above includes them.
    n_repeats: int
    repeated_tokens: Doubles  # (K,) the repeats' expected tokens in each topic
    # (K,) the sum over all documents, repeats too, of their squared expected tokens in each topic.
    squared_tokens: Doubles

    @staticmethod
    def total(parts: Sequence["Statistics"]) -> "Statistics":
        """Sum `parts` in the given order, so that rounding does not depend on workers' timing."""
        slots, rows = sparse_kernels.distinct(np.concatenate([part.slots for part in parts]))
        counts: list[Any] = [part.counts for part in parts]
        # Every field after `slots` and `counts` is a plain sum.
        names = (field.name for field in fields(Statistics)[2:])
        sums: dict[str, Any] = {name: sum(getattr(part, name) for part in parts) for name in names}
        return Statistics(slots.copy(), counts[0].total(counts, rows, len(slots)), **sums)


@dataclass(frozen=True, slots=True)
class EStepParameters:
    """The parts of the model that the E-step reads, and which optional statistics to compute."""

    algorithm: str
    topics: TopicCounts
    alpha: Doubles  # (K,)
    eta: float
    n_words: int  # V, even if `topics` has only some of the rows
    shares: Doubles  # (K,) each topic's fraction of the recent tokens
    learns_alpha: bool
    is_first: bool  # whether this is the model's first batch, which also initialises the topics
    with_elbo: bool
    with_baseline: bool
    with_alpha_statistics: bool
    guidance: Guidance

    def of_slots(self, slots: Ints) -> "EStepParameters":
        """A copy that has only the rows `slots` of N, renumbered from 0."""
        topics, guidance = self.topics.of_slots(slots), self.guidance.of_slots(slots)
        return replace(self, topics=topics, shares=self.shares.copy(), guidance=guidance)

    def statistics(
        self, by_slot: Counts, n_threads: int = 1, repeats: Counts = NO_DOCUMENTS
    ) -> Statistics:
        """Run the E-step on the documents `by_slot`. `repeats` count only towards the trends."""
        counts, n_capped = cap_counts(by_slot)
        guidance, learns_alpha = self.guidance, self.learns_alpha
        beta = guidance.beta(self.topics, self.eta, self.n_words)
        # The ELBO always comes from the "em" E-step, whichever algorithm is learning.
        if self.algorithm == "em" or self.with_elbo:
            posterior = learning_e_step(
                counts, beta, self.alpha, learns_alpha, LEARNING, n_threads, guidance
            )
        elbo = float(posterior.elbos().sum()) if self.with_elbo else np.nan
        if self.algorithm == "vb":
            assert isinstance(self.topics, DenseCounts)
            slots, compact = counts.compacted()
            b = self.topics.geometric_beta(slots, self.eta, self.n_words)
            posterior = learning_e_step(compact, b, self.alpha, learns_alpha, MEAN_FIELD, n_threads)
        elif self.algorithm == "cvb0":
            alpha = self.alpha.astype(np.float32)
            posterior = collapsed_e_step(counts, beta, alpha, COLLAPSED_SWEEPS, n_threads)
        posterior.limit_guided(counts, guidance)
        expected = posterior.expected_counts()
        if self.algorithm != "vb":
            slots = expected.words
        if self.is_first and isinstance(expected, ExpectedCounts) and not len(guidance.topics):
            expected = initial_counts(expected, counts)
        repeated_tokens, repeated_squares = self._tokens_and_squares(repeats, beta)
        return Statistics(
            slots,
            expected,
            n_docs=int(np.count_nonzero(np.diff(counts.starts))),
            n_tokens=counts.n_tokens,
            n_capped=n_capped,
            topic_tokens=posterior.topic_tokens(),
            elbo=elbo,
            baseline=self.unigram_log_likelihood(counts) if self.with_baseline else np.nan,
            alpha_statistics=posterior.alpha_statistics(self.alpha)
            if self.with_alpha_statistics
            else np.nan,
            n_repeats=repeats.n_docs,
            repeated_tokens=repeated_tokens,
            squared_tokens=posterior.topic_tokens(power=2) + repeated_squares,
        )

    def _tokens_and_squares(self, by_slot: Counts, beta: WordWeights) -> tuple[Doubles, Doubles]:
        """(K,) the sums of the documents' expected tokens in each topic, and of their squares."""
        if not by_slot.n_docs:
            return np.zeros(len(self.alpha)), np.zeros(len(self.alpha))
        posterior = learning_e_step(cap_counts(by_slot)[0], beta, self.alpha, self.learns_alpha)
        return posterior.topic_tokens(), posterior.topic_tokens(power=2)

    def unigram_log_likelihood(self, by_slot: Counts) -> float:
        """The documents' log likelihood under a unigram model: the topics mixed by `shares`."""
        slots, counts = by_slot.compacted()
        weights = self.shares / self.topics.lambda_sums(self.eta, self.n_words)
        floor = self.topics.floors(self.eta, self.n_words) @ weights
        frequencies = self.topics.word_totals(slots, weights) + floor
        return float(np.sum(counts.word_sums(counts.counts, len(slots)) * np.log(frequencies)))
