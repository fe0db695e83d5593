"""Other topics than the model's own, and how they are fitted to remembered documents and judged."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from online_lda._adaptation.document_memory import DocumentMemory
from online_lda._arrays import Doubles, Ints, Keys
from online_lda._corpus.counts import Counts
from online_lda._inference.completion import TokenSplitter, log_likelihoods
from online_lda._inference.e_step import Posterior, learning_e_step
from online_lda._inference.global_step import global_step
from online_lda._inference.schedule import step_sizes
from online_lda._inference.statistics import EStepParameters
from online_lda._inference.topic_counts import TopicCounts
from online_lda._inference.word_weights import WordWeights
from online_lda._settings import AUTO, DEFAULTS, Settings
from online_lda._text.vocabulary import Vocabulary

BATCH_DOCS = DEFAULTS["batch_size"]


@dataclass(slots=True)
class Candidate:
    """All that learning changes in a model, over the slots of the model's vocabulary."""

    topics: TopicCounts
    alpha: Doubles  # (K,)
    ages: Ints  # (K,) the clocks of the step sizes
    keys: Keys  # by slot, the words that its rows were learned for

    def copy(self) -> "Candidate":
        return Candidate(self.topics.copy(), self.alpha.copy(), self.ages.copy(), self.keys.copy())

    def sync_words(self, vocabulary: Vocabulary) -> None:
        """Clear the rows of words that have left the vocabulary since it last followed."""
        keys, n_rows = vocabulary.active_keys(), len(self.keys)
        self.topics.evict(np.flatnonzero(keys[:n_rows] != self.keys))
        self.topics.n_rows, self.keys = len(keys), keys


@dataclass(frozen=True, slots=True)
class HeldOut:
    """Documents by slot, with the tokens of each dealt into two halves."""

    shown: Counts
    hidden: Counts

    @classmethod
    def of(cls, documents: Counts) -> "HeldOut":
        return cls(*TokenSplitter().split(documents))


@dataclass(frozen=True, slots=True)
class CandidateFitter:
    """What all candidates for one model share. They learn by the default algorithm."""

    settings: Settings
    vocabulary: Vocabulary
    memory: DocumentMemory
    eta: float
    corpus_size: float
    threads: int

    @property
    def schedule(self) -> Settings:
        """For passes over the memory, which the stream's own step sizes need not suit."""
        usual = {name: DEFAULTS[name] for name in ("algorithm", "batch_size", "kappa", "tau0")}
        return replace(self.settings, half_life_docs=None, **usual)

    def documents(self, positions: Ints) -> Counts:
        """The known words of remembered documents, by slot."""
        by_key = self.memory.documents(positions)
        slots = self.vocabulary.slots_of(by_key.rows)
        return Counts(by_key.starts, slots, by_key.counts).known()

    def batches(self, positions: Ints) -> Iterator[Counts]:
        for part in np.array_split(positions, max(round(len(positions) / BATCH_DOCS), 1)):
            if (batch := self.documents(part)).n_docs:
                yield batch

    def start_randomly(self, topics: TopicCounts, seed: int) -> None:
        """Give empty `topics` random counts of every word, in proportion to their start weights."""
        slots, words = self.vocabulary.active_slots(), self.vocabulary.words
        topics.admit(slots, [words[s] for s in slots.tolist()], replace(self.schedule, seed=seed))
        topics.n_rows = len(words)

    def beta(self, candidate: Candidate) -> WordWeights:
        return candidate.topics.beta(self.eta, self.vocabulary.n_active)

    def posterior(self, candidate: Candidate, batch: Counts) -> Posterior:
        beta, learns_alpha = self.beta(candidate), self.settings.alpha == AUTO
        return learning_e_step(batch, beta, candidate.alpha, learns_alpha, n_threads=self.threads)

    def predictions(self, candidate: Candidate, held_out: HeldOut) -> Doubles:
        """(documents,) the log likelihood of each hidden half, given the shown one.

        It uses the learning E-step, which ranks models as the scorer does, four times as fast.
        """
        gamma = self.posterior(candidate, held_out.shown).shares + candidate.alpha
        theta = gamma / gamma.sum(axis=1, keepdims=True)
        return log_likelihoods(self.beta(candidate), theta, held_out.hidden)

    def catch_up(self, candidate: Candidate, positions: Ints) -> None:
        """Learn remembered documents as the model did when they arrived."""
        for batch in self.batches(positions):
            candidate.ages += batch.n_docs
            self.update(candidate, batch, step_sizes(candidate.ages, batch.n_docs, self.settings))

    def update(
        self, candidate: Candidate, batch: Counts, rho: Doubles, is_first: bool = False
    ) -> None:
        learns_alpha, topics = self.settings.alpha == AUTO, candidate.topics
        parameters = EStepParameters(
            DEFAULTS["algorithm"],
            topics,
            candidate.alpha,
            self.eta,
            self.vocabulary.n_active,
            topics.masses(),
            learns_alpha,
            is_first,
            with_elbo=False,
            with_baseline=False,
            with_alpha_statistics=learns_alpha,
        )
        candidate.alpha = global_step(
            topics,
            candidate.alpha,
            parameters.statistics(batch, self.threads),
            rho=rho,
            alpha_rho=rho,
            corpus_size=self.corpus_size,
            mean_alpha=self.settings.mean_alpha,
            n_threads=self.threads,
        )
