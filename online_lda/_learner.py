"""One step of online learning: vocabulary, E-step, global step."""

import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import psutil

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._batches import Batch, capped
from online_lda._errors import SettingError
from online_lda._history import History
from online_lda._inference.counts import Counts, ExpectedCounts, WordWeights
from online_lda._inference.e_step import (
    COLLAPSED_SWEEPS,
    LEARNING,
    MEAN_FIELD,
    collapsed_e_step,
    e_step,
)
from online_lda._inference.lives import Lives
from online_lda._inference.opening import with_clusters
from online_lda._inference.plans import Priors, Reason
from online_lda._inference.priors import stepped_alpha, stepped_eta
from online_lda._inference.rebirth import Birth, Rebirth
from online_lda._inference.schedule import step_sizes
from online_lda._inference.topics import Topics, counts_per_word
from online_lda._model import Origin, TopicModel
from online_lda._progress import Progress
from online_lda._settings import AUTO, Settings
from online_lda._vocabulary import Vocabulary

_COPIES_OF_TOPICS = 4  # the counts and beta, in memory and again on their way to or from disk
_EXPORT_ROWS = 1024
_ALPHA_EVERY = 3  # steps; at each it would cost 3% of the time
_ETA_SAMPLE = 256  # words
_CURVE_EVERY = 16  # steps, for the learning curve; the first are also at powers of two


@dataclass(frozen=True, slots=True)
class Statistics:
    """What a batch teaches."""

    slots: Ints  # (U,) of the batch's distinct known words
    counts: ExpectedCounts  # valid until the model changes
    n_docs: int  # with a known word
    n_tokens: float  # known ones
    elbo: float  # of the batch, before it is learned; NaN if it was not asked for
    baseline: float  # its log likelihood without topics, at the steps of the learning curve
    n_capped: int  # documents whose weight was limited
    batch: Counts  # by slot
    shares: Floats  # (documents, K) expected tokens of each topic

    @property
    def elbo_per_token(self) -> float:
        return self.elbo / self.n_tokens


class Step(NamedTuple):
    size: float  # of the oldest topic's step; zero if the batch had no known word
    births: list[Birth]


@dataclass(slots=True)
class Learner:
    """The whole state of a model in training. A step is `encode`, `e_step`, `global_step`."""

    settings: Settings
    vocabulary: Vocabulary
    topics: Topics
    alpha: Doubles  # (K,)
    eta: float
    lives: Lives
    history: History
    rebirth: Rebirth = field(default_factory=Rebirth)
    model_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    updates: int = 0
    documents_stepped: int = 0
    tokens_stepped: float = 0.0
    progress: Progress = field(default_factory=Progress)
    threads: int = 1

    @classmethod
    def create(cls, settings: Settings) -> "Learner":
        """A new model with an open vocabulary."""
        check_memory(settings.n_topics, settings.max_words)
        return cls(
            settings,
            Vocabulary.open(settings.max_words),
            Topics.empty(settings.max_words, settings.n_topics),
            np.array(settings.first_alpha),
            settings.first_eta,
            Lives.new(settings.n_topics),
            History.new(settings.n_topics),
        )

    def fix_vocabulary(self, words: list[str]) -> None:
        """Give a model that has no words yet exactly these, for good."""
        check_memory(self.settings.n_topics, len(words))
        self.vocabulary = Vocabulary.of(words)
        self.topics = Topics.empty(len(words), self.settings.n_topics)
        self.topics.admit(np.arange(len(words)), words, self.settings)

    def amend(self, settings: Settings) -> None:
        """Go on with changed settings. Words that have become stop words leave the topics."""
        added = set(settings.stop_words).difference(self.settings.stop_words)
        if added and not self.vocabulary.fixed:
            self._evict(self.vocabulary.ban(added))
        self.settings = settings

    def encode(self, batch: Batch) -> Counts:
        """Let the vocabulary follow the batch. Returns the batch's known words, by slot."""
        vocabulary, counts = self.vocabulary, batch.counts
        sightings = np.bincount(counts.rows, minlength=len(batch.words))
        slots, changes = vocabulary.observe(
            batch.words, sightings, counts.n_docs, batch.from_text, self.settings.half_life_docs
        )
        self._evict(changes.left)
        entered = [vocabulary.words[slot] for slot in changes.entered]
        self.topics.admit(np.array(changes.entered, np.int64), entered, self.settings)
        return counts.renumbered(slots)

    def _evict(self, slots: list[int]) -> None:
        if slots:
            left = np.array(slots, np.int64)
            self.topics.evict(left)
            self.lives.forget(left)
            self.rebirth.window.forget(left)

    def beta(self) -> WordWeights:
        """By slot. It is a view, which holds until the model changes."""
        return self.topics.beta(self.eta, self.vocabulary.n_active)

    def e_step(self, by_slot: Counts, with_elbo: bool = True) -> Statistics:
        """Changes nothing."""
        counts, n_capped = capped(by_slot)
        on_curve = self.updates % _CURVE_EVERY == 0 or self.updates.bit_count() == 1
        with_elbo |= on_curve
        algorithm, n_threads = self.settings.algorithm, self.threads
        beta, alpha = self.beta(), self.alpha.astype(np.float32)
        if algorithm == "em" or with_elbo:
            posterior = e_step(counts, beta, alpha, LEARNING, n_threads)
        elbo = float(posterior.elbos().sum()) if with_elbo else np.nan
        if algorithm == "vb":
            slots, compact = counts.compacted()
            b = self.topics.geometric_beta(slots, self.eta, self.vocabulary.n_active)
            posterior = e_step(compact, b, alpha, MEAN_FIELD, n_threads)
            expected = posterior.expected_counts()
        else:
            if algorithm == "cvb0":
                posterior = collapsed_e_step(counts, beta, alpha, COLLAPSED_SWEEPS, n_threads)
            expected = posterior.expected_counts()
            slots = expected.words
        if self.updates == 0:
            expected = with_clusters(expected, counts)
        return Statistics(
            slots,
            expected,
            n_docs=int(np.count_nonzero(np.diff(counts.starts))),
            n_tokens=counts.n_tokens,
            elbo=elbo,
            baseline=self.unigram_log_likelihood(counts) if on_curve else np.nan,
            n_capped=n_capped,
            batch=counts,
            shares=posterior.shares,
        )

    def unigram_log_likelihood(self, by_slot: Counts) -> float:
        slots, counts = by_slot.compacted()
        shares = self.lives.shares.astype(np.float32)
        frequencies = np.einsum("wk,k->w", self.beta().rows(slots), shares)
        return float(np.sum(counts.word_sums(counts.counts, len(slots)) * np.log(frequencies)))

    def global_step(self, statistics: Statistics, now: float = 0.0) -> Step:
        """`now`, in seconds since 1970, only dates the history."""
        n_docs, lives, settings = statistics.n_docs, self.lives, self.settings
        if n_docs == 0:
            return Step(0.0, [])
        self.updates += 1
        self.documents_stepped += n_docs
        self.tokens_stepped += statistics.n_tokens
        lives.ages += n_docs
        rho, weight = step_sizes(lives.ages, n_docs, settings), self._corpus_size() / n_docs
        support = self.topics.blend(statistics.slots, statistics.counts, rho, weight, self.threads)
        support /= statistics.n_tokens
        self.rebirth.window.add(statistics.batch, rho, support)
        self._learn_priors(statistics.shares, rho)

        shares = statistics.shares.sum(axis=0).astype(np.float64)
        shares /= shares.sum()
        half_lives = n_docs / (settings.half_life_docs or np.inf)
        lives.observe(shares, support, rho, half_lives)
        self.history.add(self.documents_stepped, now, statistics.n_tokens, shares)
        if np.isfinite(statistics.elbo + statistics.baseline):
            self.history.add_fit(statistics.n_tokens, statistics.elbo, statistics.baseline)
        return Step(float(rho.min()), self._recycle() if self.rebirth.window.is_full else [])

    def _learn_priors(self, shares: Floats, rho: Doubles) -> None:
        if self.settings.alpha == AUTO and self.updates % _ALPHA_EVERY == 1:
            longer = 1 - (1 - rho) ** _ALPHA_EVERY
            self.alpha = stepped_alpha(self.alpha, shares, longer, self.settings.usual_alpha)
        if self.settings.eta == AUTO:
            slots, topics = self.vocabulary.active_slots(), self.topics
            stride = -(-len(slots) // _ETA_SAMPLE)
            sample = topics.counts(slots[self.updates % stride :: stride])
            totals = topics.scales * topics.totals
            self.eta = stepped_eta(self.eta, sample, totals, len(slots), float(rho.min()))

    def _recycle(self) -> list[Birth]:
        settings, alpha = self.settings, self.alpha.astype(np.float32)
        priors = Priors(alpha, float(self.alpha.mean()), self.eta, self.vocabulary.n_active)
        births = self.rebirth.review(self.topics, self.lives, priors, settings)
        for birth in births:
            self.lives.born[birth.topic] = self.documents_stepped
            if birth.reason != Reason.TURNED:
                self.history.forget(birth.topic)
                if settings.alpha == AUTO:
                    self.alpha[birth.topic] = priors.newborn_alpha
        return births

    def _corpus_size(self) -> float:
        """D. A stream has no size, so it gets one in proportion to its vocabulary."""
        mean_length = self.tokens_stepped / self.documents_stepped
        n_tokens = counts_per_word(self.settings.n_topics) * self.vocabulary.n_active
        return self.settings.total_documents or n_tokens / mean_length

    def model(self) -> TopicModel:
        """The topics as they are now, over the words that are in them."""
        slots, settings = self.vocabulary.active_slots(), self.settings
        words = [self.vocabulary.words[slot] for slot in slots.tolist()]
        beta = np.empty((settings.n_topics, len(slots)), np.float32)
        by_slot = self.beta()
        for first in range(0, len(slots), _EXPORT_ROWS):
            part = slice(first, first + _EXPORT_ROWS)
            beta[:, part] = by_slot.rows(slots[part]).T
        beta /= beta.sum(axis=1, keepdims=True)  # the running totals carry rounding error
        alpha, generations = self.alpha.astype(np.float32), self.lives.generations.tolist()
        shares, origin = self.lives.shares.copy(), Origin(self.model_id)
        return TopicModel(beta, alpha, words, settings.stop_words, shares, generations, origin)


def check_memory(n_topics: int, n_words: int) -> None:
    needed, present = _COPIES_OF_TOPICS * 4 * n_topics * n_words, psutil.virtual_memory().total
    if needed > present:
        raise SettingError(
            f"{n_topics:,} topics of {n_words:,} words need about {needed / 2**30:,.1f} GiB, and "
            f"this machine has {present / 2**30:,.1f} GiB. Lower n_topics or max_words."
        )
