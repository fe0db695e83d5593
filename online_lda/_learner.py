"""One step of online learning: vocabulary, E-step, global step."""

import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Ints
from online_lda._batches import Batch
from online_lda._history import History
from online_lda._inference.counts import Counts, WordWeights
from online_lda._inference.lives import Lives
from online_lda._inference.plans import Priors, Reason
from online_lda._inference.priors import stepped_alpha, stepped_eta, with_mean
from online_lda._inference.rebirth import Birth, Rebirth
from online_lda._inference.schedule import step_sizes
from online_lda._inference.topics import Topics, counts_per_word
from online_lda._inference.window import Window
from online_lda._memory import check_memory
from online_lda._model import Origin, TopicModel
from online_lda._progress import Progress
from online_lda._settings import AUTO, Settings
from online_lda._statistics import Parameters, Statistics
from online_lda._text.words import Words
from online_lda._vocabulary import Vocabulary

_EXPORT_ROWS = 1024
_ALPHA_EVERY = 3  # steps; at each it would cost 3% of the time
_ETA_SAMPLE = 256  # words
_SAMPLE_WEIGHT = 0.3  # about what one window has, so that its noise is not taken for a move
_LARGEST_ROUND_STEP = 0.8  # so that a word which one round lacks is not forgotten
_CURVE_EVERY = 16  # steps, for the learning curve; the first are also at powers of two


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
        counts = batch.counts
        sightings = np.bincount(counts.rows, minlength=len(batch.words))
        slots = self.observe(batch.words, sightings, counts.n_docs, batch.from_text)
        return counts.renumbered(slots)

    def observe(self, words: Words, sightings: Ints, n_docs: int, from_text: bool) -> Ints:
        """Returns each word's slot, or -1."""
        vocabulary, settings = self.vocabulary, self.settings
        n_batches = -(-n_docs // settings.batch_size)
        slots, changes = vocabulary.observe(
            words, sightings, n_docs, from_text, settings.half_life_docs, n_batches
        )
        self._evict(changes.left)
        entered = [vocabulary.words[slot] for slot in changes.entered]
        self.topics.admit(np.array(changes.entered, np.int64), entered, settings)
        return slots

    def _evict(self, slots: list[int]) -> None:
        if slots:
            left = np.array(slots, np.int64)
            self.topics.evict(left)
            self.lives.forget(left)
            self.rebirth.window.forget(left)

    def beta(self) -> WordWeights:
        """By slot. It is a view, which holds until the model changes."""
        return self.topics.beta(self.eta, self.vocabulary.n_active)

    def parameters(self, with_elbo: bool = True, is_large: bool = False) -> Parameters:
        """For the next step. It is a view, which holds until the model changes."""
        updates = self.updates
        on_curve = is_large or updates % _CURVE_EVERY == 0 or updates.bit_count() == 1
        return Parameters(
            self.settings.algorithm,
            self.topics,
            self.alpha,
            self.eta,
            self.vocabulary.n_active,
            self.lives.shares,
            learns_alpha=self.settings.alpha == AUTO,
            is_first=updates == 0,
            with_elbo=with_elbo or on_curve,
            with_baseline=on_curve,
            with_evidence=self.settings.alpha == AUTO and (is_large or updates % _ALPHA_EVERY == 0),
        )

    def e_step(self, by_slot: Counts, with_elbo: bool = True) -> Statistics:
        """Changes nothing."""
        return self.parameters(with_elbo).statistics(by_slot, self.threads)

    def preview(self, sample: Counts, n_docs: int) -> Step:
        """Let rebirth review a sample of the `n_docs` that the next step will learn."""
        statistics = self.e_step(sample, with_elbo=False)
        if statistics.n_docs == 0 or statistics.batch is None:
            return Step(0.0, [])
        support = self.topics.support(statistics.slots, statistics.counts) / statistics.n_tokens
        self.lives.support += _SAMPLE_WEIGHT * (support - self.lives.support)
        self.rebirth.window = Window([statistics.batch], support=support, stands_for=n_docs)
        return Step(0.0, self._recycle())

    def global_step(self, statistics: Statistics, now: float = 0.0) -> Step:
        """`now`, in seconds since 1970, only dates the history."""
        n_docs, lives, settings = statistics.n_docs, self.lives, self.settings
        if n_docs == 0:
            return Step(0.0, [])
        self.updates += 1
        self.documents_stepped += n_docs
        self.tokens_stepped += statistics.n_tokens
        lives.ages += n_docs
        rho, weight = step_sizes(lives.ages, n_docs, settings), self.corpus_size() / n_docs
        if statistics.batch is None:
            rho = np.minimum(rho, _LARGEST_ROUND_STEP)
        support = self.topics.blend(statistics.slots, statistics.counts, rho, weight, self.threads)
        support /= statistics.n_tokens
        if statistics.batch is not None:
            self.rebirth.window.add(statistics.batch, rho, support)
        self._learn_priors(statistics, rho)

        shares = statistics.topic_tokens / statistics.topic_tokens.sum()
        half_lives = n_docs / (settings.half_life_docs or np.inf)
        lives.observe(shares, support, rho, half_lives)
        self.history.add(self.documents_stepped, now, statistics.n_tokens, shares)
        if np.isfinite(statistics.elbo + statistics.baseline):
            self.history.add_fit(statistics.n_tokens, statistics.elbo, statistics.baseline)
        return Step(float(rho.min()), self._recycle() if self.rebirth.window.is_full else [])

    def _learn_priors(self, statistics: Statistics, rho: Doubles) -> None:
        if isinstance(evidence := statistics.evidence, np.ndarray):
            longer = rho if statistics.batch is None else 1 - (1 - rho) ** _ALPHA_EVERY
            self.alpha = with_mean(
                stepped_alpha(self.alpha, evidence, longer), self.settings.usual_alpha
            )
        if self.settings.eta == AUTO:
            slots, topics = self.vocabulary.active_slots(), self.topics
            stride = -(-len(slots) // _ETA_SAMPLE)
            sample = topics.counts(slots[self.updates % stride :: stride])
            totals = topics.scales * topics.totals
            self.eta = stepped_eta(self.eta, sample, totals, len(slots), float(rho.min()))
        else:
            self.eta = self.settings.eta  # a fit to an archive leaves its own until now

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

    def corpus_size(self) -> float:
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
