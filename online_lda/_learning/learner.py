"""The state of a model in training. `step.py` updates it."""

import uuid
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from msgspec import structs

from online_lda._adaptation.candidates import CandidateFitter, CandidateModel, Winner
from online_lda._adaptation.document_memory import DocumentMemory
from online_lda._adaptation.generations import Birth, detect_new_meanings
from online_lda._adaptation.lineage import Event, latest_events
from online_lda._adaptation.origins import BACKGROUND, unchanged
from online_lda._adaptation.repeats import RepeatLimiter
from online_lda._adaptation.seeds import guidance_for, initial_roles
from online_lda._adaptation.succession import succeed
from online_lda._adaptation.topic_info import TopicInfo
from online_lda._adaptation.trial_scheduler import Timing, TrialScheduler
from online_lda._arrays import Doubles, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.count_forms import converted, empty_counts, form_for
from online_lda._inference.guidance import Guidance
from online_lda._inference.priors import MIN_PRIOR
from online_lda._inference.statistics import EStepParameters
from online_lda._inference.topic_counts import TopicCounts, counts_per_word
from online_lda._inference.word_weights import WordWeights
from online_lda._input.progress import Progress
from online_lda._learning.common_words import CommonWord, CommonWords
from online_lda._learning.fit_record import FitRecord
from online_lda._learning.history import ShareHistory
from online_lda._learning.published_beta import published_beta
from online_lda._model.topic_model import Provenance, TopicModel
from online_lda._model.wording import FEWEST_USES, Wording
from online_lda._ram import require_ram_for_dense_snapshots
from online_lda._settings import AUTO, BACKGROUND_LABEL, Settings
from online_lda._text.blocklist import Blocklist
from online_lda._text.key_index import KeyIndex
from online_lda._text.phrases.counter import PhraseCounter
from online_lda._text.rules.folding import search_key
from online_lda._text.vocabulary import Vocabulary
from online_lda._text.words import Words

ALPHA_EVERY = 3  # steps between updates of alpha. Updating it at every step costs 3% of the time.
# The first topics are still forming until the model has learned this many documents, or has been
# refined on this many. Until then, drift starts no new generation.
_SETTLED_AT, _SETTLED_IF_REFINED = 16_384, 4096
_CURVE_EVERY = 16  # steps between points of the learning curve. Powers of two are points too.


@dataclass(slots=True)
class Learner:
    """The whole state of online training, which a snapshot saves and restores."""

    settings: Settings
    vocabulary: Vocabulary
    topics: TopicCounts
    alpha: Doubles  # (K,)
    eta: float
    topic_info: TopicInfo
    history: ShareHistory
    limiter: RepeatLimiter = field(default_factory=RepeatLimiter)
    memory: DocumentMemory = field(default_factory=DocumentMemory)
    scheduler: TrialScheduler = field(default_factory=TrialScheduler)
    common_words: CommonWords = field(default_factory=CommonWords)
    phrases: PhraseCounter = field(default_factory=PhraseCounter)
    lineage: list[Event] = field(default_factory=list)
    # Default labels, by id, that an edit of other topics would have changed. Learning ends them.
    kept_labels: dict[int, str] = field(default_factory=dict)
    last_request: str = ""  # the id of the last edit that was handed to a trainer and made
    fit: FitRecord | None = None  # the batch fit that the model began with
    refined_at: int = 0  # the stream position at which the last finished refinement began
    model_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    updates: int = 0  # global steps taken
    documents_stepped: int = 0  # documents that those steps have learned from
    documents_repeated: int = 0  # repeats, which were counted but not learned
    mean_length: float = 0.0  # of the recent documents, in known tokens
    progress: Progress = field(default_factory=Progress)
    threads: int = 1
    # Above 1 while the same documents are being read again. The step size then keeps its slow
    # decay, and a word does not become less rare.
    pass_number: int = 1
    has_seen_tokens: bool = False  # whether this run had documents that were not raw text

    @classmethod
    def create(cls, settings: Settings) -> "Learner":
        """An untrained learner, whose vocabulary will follow the stream."""
        n_topics = settings.initial_n_topics
        topics = empty_counts(settings, settings.max_words, n_topics)
        topic_info = TopicInfo.new(n_topics)
        topic_info.roles = initial_roles(settings)
        learner = cls(
            settings,
            Vocabulary.open(settings.max_words),
            topics,
            np.array(settings.initial_alpha(n_topics)),
            settings.initial_eta,
            topic_info,
            ShareHistory.new(n_topics),
        )
        learner.topics.start_weights[topic_info.roles >= 0] = 0  # a seeded topic starts empty
        learner.require_ram_for_snapshots()
        return learner

    def require_ram_for_snapshots(self, n_words: int | None = None) -> None:
        """Refuse dense snapshots that cannot fit. None stands for a full vocabulary."""
        if not self.settings.compact_snapshots:
            n_words = len(self.vocabulary.frequency) if n_words is None else n_words
            require_ram_for_dense_snapshots(self.topic_info.n_ids, n_words)

    def fix_vocabulary(self, words: list[str]) -> None:
        """Give a learner that has no words yet a fixed vocabulary of exactly `words`."""
        topics = empty_counts(self.settings, len(words), len(self.alpha))
        self.require_ram_for_snapshots(len(words))
        self.vocabulary, self.has_seen_tokens = Vocabulary.of(words), True
        topics.start_weights, self.topics = self.topics.start_weights, topics
        self.topics.admit(np.arange(len(words)), words, self.settings)
        if self.settings.forgotten:
            blocklist = Blocklist(self.settings.forgotten)
            self.blank_out(np.flatnonzero([word in blocklist for word in words]))

    def choose_form(self) -> None:
        """Convert the counts, if they lack the form that suits the settings and the topics."""
        topics = converted(self.topics, form_for(self.settings, len(self.alpha)))
        if topics is not self.topics:
            self.topics, self.scheduler.trial = topics, None

    def blank_out(self, slots: Ints) -> None:
        """Remove words from a fixed vocabulary. Their columns stay, unnamed and never learned."""
        words, blank = list(self.vocabulary.words), sorted(self.vocabulary.blank + slots.tolist())
        for slot in blank:
            words[slot] = f"(forgotten {slot})"
        self.vocabulary = Vocabulary.of(words)
        self.vocabulary.blank = blank
        self._evict(slots.tolist())

    def take_words_of(self, other: "Learner") -> None:
        """Take the other's vocabulary, with its counts and phrases, and all that names a slot."""
        self.vocabulary, self.topics, self.phrases = other.vocabulary, other.topics, other.phrases
        self.topic_info, self.common_words = other.topic_info, other.common_words

    def change_settings(self, settings: Settings) -> None:
        """Continue with changed settings. Words that have become stop words leave the topics."""
        added = set(settings.stop_words).difference(self.settings.stop_words)
        if added and not self.vocabulary.fixed:
            if settings.text_version > 1:  # these rules stop every spelling of a word
                keys = set(map(search_key, added))
                added.update(word for word in self.vocabulary.words if search_key(word) in keys)
            self._evict(self.vocabulary.mute_stop_words(added))
        self.settings = settings
        self.memory.trim(settings.memory_docs)

    def observe(self, words: Words, doc_counts: Ints, n_docs: int, texts: Counts | None) -> Ints:
        """Count a batch's words in the vocabulary, and update N for words that enter or leave.

        `texts` has some or all of the documents, if they were raw text. Returns each word's slot,
        or -1 if it is unknown or muted.
        """
        vocabulary, settings = self.vocabulary, self.settings
        self.has_seen_tokens |= texts is None
        n_batches = -(-n_docs // settings.batch_size)
        are_too_common = partial(
            self.common_words.judge, vocabulary, sample=texts, limit=settings.max_doc_share
        )
        half_life = settings.half_life_docs
        slots, changes = vocabulary.observe(
            words, doc_counts, n_docs, are_too_common, half_life, n_batches, self.pass_number
        )
        self._evict(changes.left)
        entered = [vocabulary.words[slot] for slot in changes.entered]
        self.topics.admit(np.array(changes.entered, np.int64), entered, settings)
        # As after resuming, this counts a word that was muted as soon as it got its slot.
        self.topics.n_rows = len(vocabulary.words)
        return slots

    def dropped_words(self) -> list[CommonWord]:
        """The words that are left out of the topics as too common."""
        return self.common_words.dropped(self.vocabulary)

    def _evict(self, slots: list[int]) -> None:
        if slots:
            left = np.array(slots, np.int64)
            self.topics.evict(left)
            self.topic_info.forget(left)

    def beta(self) -> WordWeights:
        """Beta by slot. The result is a view, valid until the model changes."""
        return self.guidance().beta(self.topics, self.eta, self.vocabulary.n_active)

    def parameters(self, with_elbo: bool = True, is_large: bool = False) -> EStepParameters:
        """The parameters of the next E-step. They are a view, valid until the model changes.

        `is_large` marks a large round, which always measures the fit and, if alpha is learned,
        updates it.
        """
        updates, learns_alpha = self.updates, self.settings.alpha == AUTO
        on_curve = is_large or updates % _CURVE_EVERY == 0 or updates.bit_count() == 1
        return EStepParameters(
            algorithm=self.settings.algorithm,
            topics=self.topics,
            alpha=self.alpha,
            eta=self.eta,
            n_words=self.vocabulary.n_active,
            shares=self.topic_info.shares,
            learns_alpha=learns_alpha,
            is_first=updates == 0,
            with_elbo=with_elbo or on_curve,
            with_baseline=on_curve,
            with_alpha_statistics=learns_alpha and (is_large or updates % ALPHA_EVERY == 0),
            guidance=self.guidance(),
        )

    def guidance(self) -> Guidance:
        return guidance_for(self.topic_info.roles, self.settings, self.vocabulary)

    def start_remembering(self) -> None:
        """Start an empty document memory at the current position, and reset the trials.

        This is for a model that has learned documents without remembering them.
        """
        clock = self.documents_stepped
        self.memory = DocumentMemory(clock)
        self.scheduler = TrialScheduler(Timing(reviewed_at=clock))

    def as_candidate(self) -> CandidateModel:
        """The current topics as a candidate. It is a view, valid until the model changes."""
        info, keys = self.topic_info, self.vocabulary.active_keys()
        origins = unchanged(len(self.alpha))
        return CandidateModel(self.topics, self.alpha, info.ages, keys, info.roles, origins)

    def fitter(self) -> CandidateFitter:
        return CandidateFitter(
            self.settings, self.vocabulary, self.memory, self.eta, self.corpus_size(), self.threads
        )

    def install(self, winner: Winner | None, now: float | None = None) -> list[Birth]:
        """Adopt the winner's topics, if there is a winner, and then check all topics for drift.

        Returns the births from both. The lineage is dated `now`, or else by the latest step.
        """
        is_young = self.documents_stepped <= _SETTLED_AT and self.refined_at < _SETTLED_IF_REFINED
        is_young &= not self.scheduler.is_changing
        births: list[Birth] = []
        events: list[Event] = []
        if winner:
            candidate = winner.candidate
            moved = [self.topic_info.ids[candidate.origins[k].heir_of] for k in winner.retired]
            self.topic_info, births, events = succeed(
                self.topic_info, self.topics, winner, is_young
            )
            self.topics, self.alpha = candidate.topics, candidate.alpha
            self.history.carry_over(candidate.origins, np.searchsorted(self.topic_info.ids, moved))
            self.scheduler.trial, self.kept_labels = None, {}
        info = self.topic_info
        before = dict(zip(info.ids.tolist(), info.generations.tolist(), strict=True))
        is_edit = winner and winner.is_edit  # which leaves the other topics' generations alone
        for birth in [] if is_edit else detect_new_meanings(self.topics, info, is_young):
            births.append(birth)
            events.append(Event("drifted", *birth[:2], 0, 0.0, (birth.topic, before[birth.topic])))
        if self.scheduler.trial:  # drift may have freed a topic
            self.scheduler.trial.champion.roles = info.roles.copy()
        info.born[np.searchsorted(info.ids, [birth.topic for birth in births])] = (
            self.documents_counted
        )
        if events:
            time = float(self.history.times[-1]) if now is None else now
            dated = (
                structs.replace(e, documents=self.documents_counted, time=time) for e in events
            )
            self.lineage = latest_events([*self.lineage, *dated])
        return births

    @property
    def n_topics(self) -> int:
        """The number of topics in use."""
        return int(self.topic_info.is_published.sum())

    def given_labels(self) -> dict[int, str]:
        """The names of the seeded topics and of the background, by id."""
        names = dict(enumerate(self.settings.seed_words)) | {BACKGROUND: BACKGROUND_LABEL}
        roles = zip(self.topic_info.ids.tolist(), self.topic_info.roles.tolist(), strict=True)
        return {topic: names[role] for topic, role in roles if role in names}

    @property
    def is_ready(self) -> bool:
        """Whether the model has learned a document, and has a word in its topics."""
        return self.updates > 0 and self.vocabulary.n_active > 0

    @property
    def n_words(self) -> int:
        """The number of words in the published model."""
        return len(self.vocabulary.published_slots())

    @property
    def n_remembered(self) -> int:
        return len(self.memory)

    @property
    def subject_changed_at(self) -> int:
        """The stream's position at its last lasting change of subject, or 0."""
        return self.scheduler.timing.changed_at

    @property
    def documents_since_change(self) -> int:
        return self.memory.clock - self.subject_changed_at

    @property
    def documents_counted(self) -> int:
        """Documents learned, plus repeats. The history and the births are dated by this count."""
        return self.documents_stepped + self.documents_repeated

    @property
    def recent_since(self) -> int:
        """The stream position of the first recent document."""
        return self.scheduler.recent_since(self.memory, self.settings.half_life_docs)

    def corpus_size(self) -> float:
        """The corpus size D that the global step scales a minibatch up to.

        A stream has no size. Unless `total_documents` is set, D is proportional to the
        vocabulary's.
        """
        n_tokens = counts_per_word(len(self.alpha)) * self.vocabulary.n_active
        return self.settings.total_documents or n_tokens / self.mean_length

    def published_phrases(self) -> PhraseCounter:
        """The spellings and phrases that readers may see: the frequent ones, of published words."""
        vocabulary, frequent = self.vocabulary, self.phrases.frequent(FEWEST_USES)
        terms, keys = frequent.terms, vocabulary.keys[vocabulary.published_slots()]
        is_known = KeyIndex(keys).find(terms.astype(np.int64).ravel()).reshape(-1, 2) >= 0
        # Two common words can make a rare name.
        is_pair = is_known[:, 1] & (frequent.is_widespread | (not vocabulary.withholds_rare_words))
        return self.phrases.only(frequent.cells[is_known[:, 0] & (is_pair | (terms[:, 1] == 0))])

    def model(self) -> TopicModel:
        """A copy of the current topics, over the words that are published."""
        slots, settings = self.vocabulary.published_slots(), self.settings
        words = [self.vocabulary.words[slot] for slot in slots.tolist()]
        info, blank = self.topic_info, np.array(self.vocabulary.blank, np.int64)
        beta, sums = published_beta(
            self.beta(), slots, blank, info, self.eta, settings.compact_snapshots
        )
        # A seeded topic that has learned little has a low sum, and so gets little weight in scores.
        support = np.where(info.roles >= 0, np.maximum(sums, MIN_PRIOR / self.alpha), 1)
        alpha = info.by_id(self.alpha * support * info.is_published).astype(np.float32)
        shares, generations = info.published_shares, info.published_generations.tolist()
        seeded = tuple(info.ids[info.roles >= 0].tolist())
        fit, labels = self.fit, self.kept_labels | self.given_labels()
        quality = fit.topics if fit and fit.history_end == self.documents_counted else {}
        origin = Provenance(self.model_id, None, labels, seeded, quality)
        frequent = self.published_phrases().frequent(FEWEST_USES)
        wording = Wording.of(frequent, self.vocabulary.keys[slots])
        rules = settings.text_rules
        return TopicModel(beta, alpha, words, rules, shares, generations, origin, wording)
