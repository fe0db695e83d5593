"""One step of online learning: vocabulary, E-step, global step."""

import uuid
from dataclasses import dataclass, field

import numpy as np
import psutil

from online_lda._arrays import Floats, Ints
from online_lda._batches import Batch, capped
from online_lda._errors import SettingError
from online_lda._inference.counts import Counts, ExpectedCounts
from online_lda._inference.e_step import (
    COLLAPSED_SWEEPS,
    LEARNING,
    MEAN_FIELD,
    collapsed_e_step,
    e_step,
)
from online_lda._inference.opening import with_clusters
from online_lda._inference.schedule import step_size
from online_lda._inference.topics import Topics, counts_per_word
from online_lda._model import TopicModel
from online_lda._progress import Progress
from online_lda._settings import Settings
from online_lda._vocabulary import Vocabulary

_COPIES_OF_TOPICS = 4  # the counts and beta, in memory and again on their way to or from disk
_EXPORT_ROWS = 1024


@dataclass(frozen=True, slots=True)
class Statistics:
    """What a batch teaches."""

    slots: Ints  # (U,) of the batch's distinct known words
    counts: ExpectedCounts  # valid until the model changes
    n_docs: int  # with a known word
    n_tokens: float  # known ones
    elbo: float  # of the batch, before it is learned; NaN if it was not asked for
    n_capped: int  # documents whose weight was limited

    @property
    def elbo_per_token(self) -> float:
        return self.elbo / self.n_tokens


@dataclass(slots=True)
class Learner:
    """The whole state of a model in training. A step is `encode`, `e_step`, `global_step`."""

    settings: Settings
    vocabulary: Vocabulary
    topics: Topics
    model_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    updates: int = 0
    documents_stepped: int = 0  # the clock of the step size
    tokens_stepped: float = 0.0
    progress: Progress = field(default_factory=Progress)
    threads: int = 1

    @classmethod
    def create(cls, settings: Settings) -> "Learner":
        """A new model with an open vocabulary."""
        check_memory(settings.n_topics, settings.max_words)
        topics = Topics.empty(settings.max_words, settings.n_topics)
        return cls(settings, Vocabulary.open(settings.max_words), topics)

    def fix_vocabulary(self, words: list[str]) -> None:
        """Give a model that has no words yet exactly these, for good."""
        check_memory(self.settings.n_topics, len(words))
        self.vocabulary = Vocabulary.of(words)
        self.topics = Topics.empty(len(words), self.settings.n_topics)
        self.topics.admit(np.arange(len(words)), words, self.settings)

    @property
    def alpha(self) -> Floats:
        return np.array(self.settings.alpha, np.float32)

    def amend(self, settings: Settings) -> None:
        """Go on with changed settings. Words that have become stop words leave the topics."""
        added = set(settings.stop_words).difference(self.settings.stop_words)
        if added and not self.vocabulary.fixed:
            self.topics.evict(np.array(self.vocabulary.ban(added), np.int64))
        self.settings = settings

    def encode(self, batch: Batch) -> Counts:
        """Let the vocabulary follow the batch. Returns the batch's known words, by slot."""
        vocabulary, counts = self.vocabulary, batch.counts
        sightings = np.bincount(counts.rows, minlength=len(batch.words))
        slots, changes = vocabulary.observe(batch.words, sightings, counts.n_docs, batch.from_text)
        self.topics.evict(np.array(changes.left, np.int64))
        entered = [vocabulary.words[slot] for slot in changes.entered]
        self.topics.admit(np.array(changes.entered, np.int64), entered, self.settings)
        return counts.renumbered(slots)

    def e_step(self, by_slot: Counts, with_elbo: bool = True) -> Statistics:
        """Changes nothing."""
        counts, n_capped = capped(by_slot)
        algorithm, alpha, n_threads = self.settings.algorithm, self.alpha, self.threads
        smoothing = self.settings.eta, self.vocabulary.n_active
        beta = self.topics.beta(*smoothing)
        if algorithm == "em" or with_elbo:
            posterior = e_step(counts, beta, alpha, LEARNING, n_threads)
        elbo = posterior.elbo() if with_elbo else np.nan
        if algorithm == "vb":
            slots, compact = counts.compacted()
            b = self.topics.geometric_beta(slots, *smoothing)
            expected = e_step(compact, b, alpha, MEAN_FIELD, n_threads).expected_counts()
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
            n_capped=n_capped,
        )

    def global_step(self, statistics: Statistics) -> float:
        """Returns the step size, which is zero if the batch had no known word."""
        if statistics.n_docs == 0:
            return 0.0
        self.updates += 1
        self.documents_stepped += statistics.n_docs
        self.tokens_stepped += statistics.n_tokens
        rho = step_size(self.documents_stepped, statistics.n_docs, self.settings)
        weight = self._corpus_size() / statistics.n_docs
        self.topics.blend(statistics.slots, statistics.counts, rho, weight, self.threads)
        return rho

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
        by_slot = self.topics.beta(settings.eta, len(slots))
        for first in range(0, len(slots), _EXPORT_ROWS):
            part = slice(first, first + _EXPORT_ROWS)
            beta[:, part] = by_slot.rows(slots[part]).T
        beta /= beta.sum(axis=1, keepdims=True)  # the running totals carry rounding error
        return TopicModel(beta, self.alpha, words, settings.stop_words, self.topics.shares())


def check_memory(n_topics: int, n_words: int) -> None:
    needed, present = _COPIES_OF_TOPICS * 4 * n_topics * n_words, psutil.virtual_memory().total
    if needed > present:
        raise SettingError(
            f"{n_topics:,} topics of {n_words:,} words need about {needed / 2**30:,.1f} GiB, and "
            f"this machine has {present / 2**30:,.1f} GiB. Lower n_topics or max_words."
        )
