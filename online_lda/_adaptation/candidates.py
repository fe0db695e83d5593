"""Candidate models: alternative topics that are fitted to remembered documents.

Trials and refinement both work on candidates, so the learner's own topics stay usable meanwhile.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from online_lda._adaptation.document_memory import DocumentMemory
from online_lda._adaptation.generations import Reason
from online_lda._adaptation.origins import DROPPED, FREE, Origin
from online_lda._adaptation.seeds import guidance_for
from online_lda._arrays import Doubles, Floats, Ints, Keys
from online_lda._corpus.counts import Counts
from online_lda._inference.completion import TokenSplitter, log_likelihoods
from online_lda._inference.e_step import Posterior, learning_e_step
from online_lda._inference.global_step import global_step
from online_lda._inference.guidance import Guidance
from online_lda._inference.schedule import step_sizes
from online_lda._inference.sparse_e_step import SparsePosterior
from online_lda._inference.statistics import EStepParameters
from online_lda._inference.topic_counts import TopicCounts
from online_lda._inference.word_weights import WordWeights
from online_lda._settings import AUTO, DEFAULTS, Settings
from online_lda._text.vocabulary import Vocabulary

BATCH_DOCS = DEFAULTS["batch_size"]


@dataclass(slots=True)
class CandidateModel:
    """A set of topics with its alpha and ages, over the slots of the learner's vocabulary."""

    topics: TopicCounts
    alpha: Doubles  # (K,)
    ages: Ints  # (K,) in documents. A topic's age decides its step size.
    keys: Keys  # the key of the word that each row of `topics` was learned for
    roles: Ints  # (K,) see `origins.py`
    origins: list[Origin]

    @property
    def n_active(self) -> int:
        return int(np.count_nonzero(self.roles != DROPPED))

    def copy(self, n_empty: int = 0) -> "CandidateModel":
        """A copy, with `n_empty` more topics for moves to fill."""
        return CandidateModel(
            self.topics.copy(n_empty),
            np.append(self.alpha, np.full(n_empty, self.alpha.mean())),
            np.append(self.ages, np.zeros(n_empty, np.int64)),
            self.keys.copy(),
            np.append(self.roles, np.full(n_empty, FREE)),
            self.origins + [Origin()] * n_empty,
        )

    def take(self, order: Ints) -> None:
        """Topic k becomes what topic `order[k]` was. Topics that it does not list are lost."""
        self.topics.take(order)
        self.alpha, self.ages, self.roles = self.alpha[order], self.ages[order], self.roles[order]
        self.origins = [self.origins[topic] for topic in order.tolist()]

    def sync_words(self, vocabulary: Vocabulary) -> None:
        """Clear the rows whose words have left the topics since this was last called."""
        keys, n_rows = vocabulary.active_keys(), len(self.keys)
        self.topics.evict(np.flatnonzero(keys[:n_rows] != self.keys))
        self.topics.n_rows, self.keys = len(keys), keys


class Winner(NamedTuple):
    """Topics that are to replace the learner's own."""

    candidate: CandidateModel
    retired: Mapping[int, Reason] = {}  # its topics that keep an id but not its meaning, and why
    is_edit: bool = False  # whether a person asked for them


@dataclass(frozen=True, slots=True)
class HeldOut:
    """Test documents by slot, each split into a shown and a hidden half of its tokens."""

    whole: Counts
    shown_counts: Floats  # for the entries of `whole`
    shown: Counts
    hidden: Counts

    @classmethod
    def of(cls, whole: Counts) -> "HeldOut":
        shown = TokenSplitter().shown_counts(whole)
        return cls(whole, shown, whole.with_counts(shown), whole.with_counts(whole.counts - shown))


@dataclass(frozen=True, slots=True)
class CandidateFitter:
    """Trains and evaluates the candidates of one learner, always with the default algorithm."""

    settings: Settings
    vocabulary: Vocabulary
    memory: DocumentMemory
    eta: float
    corpus_size: float
    threads: int

    @property
    def pass_settings(self) -> Settings:
        """Settings for passes over the document memory: the default step sizes, no forgetting.

        The stream's own step sizes need not suit such passes.
        """
        defaults = {name: DEFAULTS[name] for name in ("algorithm", "batch_size", "kappa", "tau0")}
        return replace(self.settings, half_life_docs=None, **defaults)

    def documents(self, positions: Ints) -> Counts:
        """The remembered documents at `positions`, by slot and without their unknown words."""
        by_key = self.memory.documents(positions)
        slots = self.vocabulary.slots_of(by_key.rows)
        return Counts(by_key.starts, slots, by_key.counts).known()

    def batches(self, positions: Ints) -> Iterator[Counts]:
        """The same documents as `documents`, in minibatches of about the default size."""
        for part in np.array_split(positions, max(round(len(positions) / BATCH_DOCS), 1)):
            if (batch := self.documents(part)).n_docs:
                yield batch

    def start_randomly(self, topics: TopicCounts, seed: int) -> None:
        """Give empty `topics` random counts of every word, scaled by each topic's start weight."""
        slots, words = self.vocabulary.active_slots(), self.vocabulary.words
        topics.admit(
            slots, [words[s] for s in slots.tolist()], replace(self.pass_settings, seed=seed)
        )
        topics.n_rows = len(words)

    def beta(self, candidate: CandidateModel) -> WordWeights:
        return self.guidance(candidate).beta(candidate.topics, self.eta, self.vocabulary.n_active)

    def guidance(self, candidate: CandidateModel) -> Guidance:
        return guidance_for(candidate.roles, self.settings, self.vocabulary)

    def posterior(self, candidate: CandidateModel, batch: Counts) -> Posterior | SparsePosterior:
        beta, learns_alpha = self.beta(candidate), self.settings.alpha == AUTO
        guidance = self.guidance(candidate)
        return learning_e_step(
            batch, beta, candidate.alpha, learns_alpha, n_threads=self.threads, guidance=guidance
        )

    def dense_posterior(self, candidate: CandidateModel, batch: Counts) -> Posterior:
        """The same, for work that is done only on a candidate with a dense table."""
        posterior = self.posterior(candidate, batch)
        assert isinstance(posterior, Posterior)
        return posterior

    def add_counts(
        self, counted: TopicCounts, candidate: CandidateModel, batch: Counts, n_docs: int
    ) -> None:
        """Add a batch's expected counts under the candidate, as a part of `n_docs` documents."""
        posterior = self.posterior(candidate, batch)
        posterior.limit_guided(batch, self.guidance(candidate))
        expected = posterior.expected_counts()
        counted.add(expected.words, expected, self.corpus_size / n_docs, self.threads)

    def predictions(self, candidate: CandidateModel, held_out: HeldOut) -> Doubles:
        """(documents,) the log likelihood of each document's hidden half, given its shown half.

        It uses the learning E-step, which ranks models as the scorer does, four times as fast.
        """
        gamma = self.posterior(candidate, held_out.shown).doc_tokens + candidate.alpha
        theta = gamma / gamma.sum(axis=1, keepdims=True)
        return log_likelihoods(self.beta(candidate), theta, held_out.hidden)

    def catch_up(self, candidate: CandidateModel, positions: Ints) -> None:
        """Train a candidate on remembered documents, with the stream's own step sizes."""
        for batch in self.batches(positions):
            candidate.ages += batch.n_docs
            self.update(candidate, batch, step_sizes(candidate.ages, batch.n_docs, self.settings))

    def update(
        self, candidate: CandidateModel, batch: Counts, rho: Doubles, is_first: bool = False
    ) -> None:
        """Run an E-step on `batch` and a global step of size `rho` (K,) on the candidate."""
        learns_alpha, topics = self.settings.alpha == AUTO, candidate.topics
        parameters = EStepParameters(
            algorithm=DEFAULTS["algorithm"],
            topics=topics,
            alpha=candidate.alpha,
            eta=self.eta,
            n_words=self.vocabulary.n_active,
            shares=topics.masses(),
            learns_alpha=learns_alpha,
            is_first=is_first,
            with_elbo=False,
            with_baseline=False,
            with_alpha_statistics=learns_alpha,
            guidance=self.guidance(candidate),
        )
        candidate.alpha = global_step(
            topics,
            candidate.alpha,
            parameters.statistics(batch, self.threads),
            rho=rho,
            alpha_rho=rho,
            corpus_size=self.corpus_size,
            guidance=parameters.guidance,
            n_threads=self.threads,
        )
