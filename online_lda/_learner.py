"""One step of online learning: vocabulary, E-step, global step."""

import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from online_lda._adaptation.candidates import Candidate, Fitter
from online_lda._adaptation.challenger import Challenger, Timing
from online_lda._adaptation.meanings import Birth, begin_generations, follow_meanings
from online_lda._adaptation.memory import DocumentMemory
from online_lda._adaptation.repeats import RepeatLimiter
from online_lda._adaptation.trials import Winner
from online_lda._arrays import Doubles, Ints
from online_lda._batches import Batch, capped
from online_lda._history import History
from online_lda._inference.counts import NO_DOCUMENTS, Counts, WordWeights
from online_lda._inference.lives import Lives
from online_lda._inference.priors import stepped_alpha, stepped_eta, with_mean
from online_lda._inference.schedule import step_sizes
from online_lda._inference.topics import Topics, counts_per_word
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
_RECENT = 10  # times as fast as the model forgets, the topics' shares follow the stream
_SETTLED_AT, _SETTLED_IF_REFINED = 16_384, 4096  # documents, when topics have their meanings
_LARGEST_ROUND_STEP = 0.8  # so that a word which one round lacks is not forgotten
_CURVE_EVERY = 16  # steps, for the learning curve; the first are also at powers of two


class Arrival(NamedTuple):
    """A batch that the vocabulary has followed."""

    known: Counts  # by slot, the documents to learn
    repeats: Counts  # by slot, those that are only counted
    by_key: Counts  # the documents to learn, with their unknown words too
    unknown_tokens: float


class Step(NamedTuple):
    size: float  # of the oldest topic's step; zero if the batch had no known word
    births: list[Birth]


@dataclass(slots=True)
class Learner:
    """The whole state of a model in training. A step is `encode`, `e_step`, `learn`."""

    settings: Settings
    vocabulary: Vocabulary
    topics: Topics
    alpha: Doubles  # (K,)
    eta: float
    lives: Lives
    history: History
    limiter: RepeatLimiter = field(default_factory=RepeatLimiter)
    memory: DocumentMemory = field(default_factory=DocumentMemory)
    challenger: Challenger = field(default_factory=Challenger)
    refined_at: int = 0  # the memory's clock when the last finished refinement began
    model_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    updates: int = 0
    documents_stepped: int = 0
    documents_repeated: int = 0
    mean_length: float = 0.0  # of the recent documents, in known tokens
    progress: Progress = field(default_factory=Progress)
    threads: int = 1
    is_rereading: bool = False  # a later pass over the same documents, which is for better topics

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
        self.memory.trim(settings.memory_docs)

    def encode(self, batch: Batch | Counts) -> Arrival:
        """Set repeats aside, and let the vocabulary follow the rest. Bare counts are by slot."""
        counts = batch.counts if isinstance(batch, Batch) else batch
        keys = batch.words.keys() if isinstance(batch, Batch) else self.vocabulary.keys
        by_key, repeats = counts.by_key(keys), NO_DOCUMENTS
        if not self.settings.is_textbook and (found := self.limiter.find_repeats(by_key)).any():
            counts, repeats = counts.selected(~found), counts.selected(found)
            by_key = by_key.selected(~found)
        if not isinstance(batch, Batch):
            return Arrival(counts, repeats, by_key, 0.0)
        sightings = np.bincount(counts.rows, minlength=len(batch.words))
        slots = self.observe(batch.words, sightings, counts.n_docs, batch.from_text)
        known = counts.renumbered(slots)
        repeats = repeats.renumbered(slots) if repeats.n_docs else repeats
        n_unknown = max(batch.counts.n_tokens - known.n_tokens - repeats.n_tokens, 0)
        return Arrival(known, repeats, by_key, n_unknown)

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

    def e_step(
        self, by_slot: Counts, with_elbo: bool = True, repeats: Counts = NO_DOCUMENTS
    ) -> Statistics:
        """Changes nothing."""
        return self.parameters(with_elbo).statistics(by_slot, self.threads, repeats)

    def learn(self, statistics: Statistics, by_key: Counts, now: float = 0.0) -> Step:
        """The global step of a stream, whose documents are then remembered."""
        size = self.global_step(statistics, now)
        self.remember(by_key)
        return Step(size, self.review())

    def global_step(
        self, statistics: Statistics, now: float = 0.0, is_large: bool = False
    ) -> float:
        """Returns the oldest topic's step size. `now`, in seconds since 1970, dates the history."""
        n_docs, lives, settings = statistics.n_docs, self.lives, self.settings
        self.documents_stepped += n_docs
        self.documents_repeated += statistics.n_repeats
        tokens = statistics.topic_tokens + statistics.repeated_tokens
        if tokens.sum() > 0:
            self.history.add(self.documents_counted, now, tokens, statistics.squared_tokens)
        if n_docs == 0:
            return 0.0
        if np.isfinite(statistics.elbo + statistics.baseline):
            self.history.add_fit(statistics.n_tokens, statistics.elbo, statistics.baseline)
        self.updates += 1
        lives.ages += n_docs
        rho = step_sizes(lives.ages, n_docs, settings, keeps_searching=self.is_rereading)
        if is_large:
            rho = np.minimum(rho, _LARGEST_ROUND_STEP)
        rate = max(rho.min(), 1 - 2 ** (-_RECENT * n_docs / (settings.half_life_docs or np.inf)))
        lives.shares += rate * (
            statistics.topic_tokens / statistics.topic_tokens.sum() - lives.shares
        )
        rate = max(rate, n_docs / self.documents_stepped)
        self.mean_length += float(rate) * (statistics.n_tokens / n_docs - self.mean_length)
        weight = self.corpus_size() / n_docs
        self.topics.blend(statistics.slots, statistics.counts, rho, weight, self.threads)
        self._learn_priors(statistics, rho, is_large)
        return float(rho.min())

    def _learn_priors(self, statistics: Statistics, rho: Doubles, is_large: bool) -> None:
        if isinstance(evidence := statistics.evidence, np.ndarray):
            longer = rho if is_large else 1 - (1 - rho) ** _ALPHA_EVERY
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

    def start_remembering(self) -> None:
        """For a model that has learned documents which it does not remember."""
        clock = self.documents_stepped
        self.memory, self.challenger = DocumentMemory(clock), Challenger(Timing(reviewed_at=clock))

    def remember(self, by_key: Counts) -> None:
        self.memory.add(capped(by_key)[0], self.settings.memory_docs)

    def review(self) -> list[Birth]:
        """Once in a window: try other topics, and give those that changed a new generation."""
        if not (self.challenger.is_due(self.memory) and self.updates and self.vocabulary.n_active):
            return []
        return self.install(self.challenger.review(self.as_candidate(), self.lives, self.fitter()))

    def as_candidate(self) -> Candidate:
        """It is a view, which holds until the model changes."""
        return Candidate(self.topics, self.alpha, self.lives.ages, self.vocabulary.active_keys())

    def fitter(self) -> Fitter:
        shared = self.settings, self.vocabulary, self.memory
        return Fitter(*shared, self.eta, self.corpus_size(), self.threads)

    def install(self, winner: Winner | None) -> list[Birth]:
        """Take the winner's topics, if there is one. Returns every change of meaning."""
        lives, births = self.lives, []
        if winner:
            self.topics, self.alpha = winner.candidate.topics, winner.candidate.alpha
            lives.ages, self.challenger.trial = winner.candidate.ages, None
            new = list(winner.retired)
            lives.shares[new] = self.topics.masses()[new]
            lives.shares /= lives.shares.sum()
            self.history.forget(new)
            births = begin_generations(winner.retired, self.topics, lives)
        is_young = self.documents_stepped <= _SETTLED_AT and self.refined_at < _SETTLED_IF_REFINED
        births += follow_meanings(self.topics, lives, is_young and not self.challenger.is_changing)
        lives.born[[birth.topic for birth in births]] = self.documents_counted
        return births

    @property
    def documents_counted(self) -> int:
        """The clock of the history, and of the topics' births."""
        return self.documents_stepped + self.documents_repeated

    @property
    def recent_since(self) -> int:
        return self.challenger.recent_since(self.memory, self.settings.half_life_docs)

    def corpus_size(self) -> float:
        """D. A stream has no size, so it gets one in proportion to its vocabulary."""
        n_tokens = counts_per_word(self.settings.n_topics) * self.vocabulary.n_active
        return self.settings.total_documents or n_tokens / self.mean_length

    def model(self) -> TopicModel:
        """The topics as they are now, over the words that are in them."""
        slots, settings = self.vocabulary.active_slots(), self.settings
        words = [self.vocabulary.words[slot] for slot in slots.tolist()]
        beta = np.empty((settings.n_topics, len(slots)), np.float32)
        for first in range(0, len(slots), _EXPORT_ROWS):
            part = slice(first, first + _EXPORT_ROWS)
            beta[:, part] = self.beta().rows(slots[part]).T
        beta /= beta.sum(axis=1, keepdims=True)  # the running totals carry rounding error
        alpha, generations = self.alpha.astype(np.float32), self.lives.generations.tolist()
        shares, origin = self.lives.shares.copy(), Origin(self.model_id)
        return TopicModel(beta, alpha, words, settings.stop_words, shares, generations, origin)
