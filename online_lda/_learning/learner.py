"""The state of a model in training. `step.py` updates it."""

import uuid
from dataclasses import dataclass, field

import numpy as np

from online_lda._adaptation.candidates import Candidate, CandidateFitter
from online_lda._adaptation.challenger import Challenger, Timing
from online_lda._adaptation.document_memory import DocumentMemory
from online_lda._adaptation.generations import Birth, begin_generations, detect_new_meanings
from online_lda._adaptation.repeats import RepeatLimiter
from online_lda._adaptation.topic_info import TopicInfo
from online_lda._adaptation.trials import Winner
from online_lda._arrays import Doubles, Ints
from online_lda._inference.statistics import EStepParameters
from online_lda._inference.topic_counts import TopicCounts, counts_per_word
from online_lda._inference.word_weights import WordWeights
from online_lda._input.progress import Progress
from online_lda._learning.history import ShareHistory
from online_lda._model.topic_model import Provenance, TopicModel
from online_lda._ram import require_memory_for_topics
from online_lda._settings import AUTO, Settings
from online_lda._text.vocabulary import Vocabulary
from online_lda._text.words import Words

_EXPORT_ROWS = 1024
ALPHA_EVERY = 3  # steps; at each it would cost 3% of the time
_SETTLED_AT, _SETTLED_IF_REFINED = 16_384, 4096  # documents, when topics have their meanings
_CURVE_EVERY = 16  # steps, for the learning curve; the first are also at powers of two


@dataclass(slots=True)
class Learner:
    """Everything that learning changes, and that a snapshot saves."""

    settings: Settings
    vocabulary: Vocabulary
    topics: TopicCounts
    alpha: Doubles  # (K,)
    eta: float
    topic_info: TopicInfo
    history: ShareHistory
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
    is_later_pass: bool = False  # a later pass over the same documents, which is for better topics

    @classmethod
    def create(cls, settings: Settings) -> "Learner":
        """A new model with an open vocabulary."""
        require_memory_for_topics(settings.n_topics, settings.max_words)
        return cls(
            settings,
            Vocabulary.open(settings.max_words),
            TopicCounts.empty(settings.max_words, settings.n_topics),
            np.array(settings.initial_alpha),
            settings.initial_eta,
            TopicInfo.new(settings.n_topics),
            ShareHistory.new(settings.n_topics),
        )

    def fix_vocabulary(self, words: list[str]) -> None:
        """Give a model that has no words yet exactly these, for good."""
        require_memory_for_topics(self.settings.n_topics, len(words))
        self.vocabulary = Vocabulary.of(words)
        self.topics = TopicCounts.empty(len(words), self.settings.n_topics)
        self.topics.admit(np.arange(len(words)), words, self.settings)

    def amend(self, settings: Settings) -> None:
        """Go on with changed settings. Words that have become stop words leave the topics."""
        added = set(settings.stop_words).difference(self.settings.stop_words)
        if added and not self.vocabulary.fixed:
            self._evict(self.vocabulary.ban(added))
        self.settings = settings
        self.memory.trim(settings.memory_docs)

    def observe(self, words: Words, doc_counts: Ints, n_docs: int, from_text: bool) -> Ints:
        """Returns each word's slot, or -1."""
        vocabulary, settings = self.vocabulary, self.settings
        n_batches = -(-n_docs // settings.batch_size)
        slots, changes = vocabulary.observe(
            words, doc_counts, n_docs, from_text, settings.half_life_docs, n_batches
        )
        self._evict(changes.left)
        entered = [vocabulary.words[slot] for slot in changes.entered]
        self.topics.admit(np.array(changes.entered, np.int64), entered, settings)
        return slots

    def _evict(self, slots: list[int]) -> None:
        if slots:
            left = np.array(slots, np.int64)
            self.topics.evict(left)
            self.topic_info.forget(left)

    def beta(self) -> WordWeights:
        """By slot. It is a view, which holds until the model changes."""
        return self.topics.beta(self.eta, self.vocabulary.n_active)

    def parameters(self, with_elbo: bool = True, is_large: bool = False) -> EStepParameters:
        """For the next step. It is a view, which holds until the model changes."""
        updates = self.updates
        on_curve = is_large or updates % _CURVE_EVERY == 0 or updates.bit_count() == 1
        return EStepParameters(
            self.settings.algorithm,
            self.topics,
            self.alpha,
            self.eta,
            self.vocabulary.n_active,
            self.topic_info.shares,
            learns_alpha=self.settings.alpha == AUTO,
            is_first=updates == 0,
            with_elbo=with_elbo or on_curve,
            with_baseline=on_curve,
            with_alpha_statistics=self.settings.alpha == AUTO
            and (is_large or updates % ALPHA_EVERY == 0),
        )

    def start_remembering(self) -> None:
        """For a model that has learned documents which it does not remember."""
        clock = self.documents_stepped
        self.memory, self.challenger = DocumentMemory(clock), Challenger(Timing(reviewed_at=clock))

    def as_candidate(self) -> Candidate:
        """It is a view, which holds until the model changes."""
        return Candidate(
            self.topics, self.alpha, self.topic_info.ages, self.vocabulary.active_keys()
        )

    def fitter(self) -> CandidateFitter:
        shared = self.settings, self.vocabulary, self.memory
        return CandidateFitter(*shared, self.eta, self.corpus_size(), self.threads)

    def install(self, winner: Winner | None) -> list[Birth]:
        """Take the winner's topics, if there is one. Returns every change of meaning."""
        topic_info, births = self.topic_info, []
        if winner:
            self.topics, self.alpha = winner.candidate.topics, winner.candidate.alpha
            topic_info.ages, self.challenger.trial = winner.candidate.ages, None
            new = list(winner.retired)
            topic_info.shares[new] = self.topics.masses()[new]
            topic_info.shares /= topic_info.shares.sum()
            self.history.forget(new)
            births = begin_generations(winner.retired, self.topics, topic_info)
        is_young = self.documents_stepped <= _SETTLED_AT and self.refined_at < _SETTLED_IF_REFINED
        births += detect_new_meanings(
            self.topics, topic_info, is_young and not self.challenger.is_changing
        )
        topic_info.born[[birth.topic for birth in births]] = self.documents_counted
        return births

    @property
    def is_ready(self) -> bool:
        """Whether it has learned a document, and has a word in its topics."""
        return self.updates > 0 and self.n_words > 0

    @property
    def n_words(self) -> int:
        """The number of words in the topics."""
        return self.vocabulary.n_active

    @property
    def n_remembered(self) -> int:
        return len(self.memory)

    @property
    def subject_changed_at(self) -> int:
        """The stream's position at its last lasting change of subject, or 0."""
        return self.challenger.timing.changed_at

    @property
    def documents_since_change(self) -> int:
        return self.memory.clock - self.subject_changed_at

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
        alpha, generations = self.alpha.astype(np.float32), self.topic_info.generations.tolist()
        shares, origin = self.topic_info.shares.copy(), Provenance(self.model_id)
        return TopicModel(beta, alpha, words, settings.stop_words, shares, generations, origin)
