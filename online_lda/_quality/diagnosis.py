"""Detects a poor model, and words the warning. See docs/guides/fitting.md#warnings."""

import warnings
from collections.abc import Mapping
from enum import StrEnum
from math import exp

import numpy as np

from online_lda._adaptation.change_detection import (
    CHANGED_ABOVE,
    WINDOW_DOCS,
    document_frequencies,
    subject_difference,
)
from online_lda._adaptation.seeds import unknown_seed_words
from online_lda._corpus.counts import NO_DOCUMENTS, Counts
from online_lda._inference.completion import (
    TokenSplitter,
    completion_log_likelihoods,
    log_likelihoods,
)
from online_lda._inference.schedule import effective_documents
from online_lda._inference.scoring import topic_weights
from online_lda._inference.word_weights import WordWeights
from online_lda._learning.learner import Learner
from online_lda._text.rules.stop_words import missing_language

SAMPLE_DOCS = 512  # the most that a check scores; more would be surer, and slower
_MOST_CELLS = 2**24  # held-out words times topics. With very many topics, it bounds the RAM.
_FREQUENT_WORDS = 100  # how many are searched for another language's stop words
_MOST_SEEDS_NAMED = 10  # topics, in one warning
_FEWEST_DOCS = 64  # with fewer, a check reports nothing
# Of the documents that the topics are based on, at most one in this many is held out.
_HELD_OUT_ONE_IN = 8
# To be a fault, the topics must lose to word frequencies by both of these margins.
_STANDARD_ERRORS = 2.0
_LEAST_LOSS = 0.005  # nats per token
# To be a fault, one topic must lead in more documents than both of these limits allow.
_MOST_LED = 0.5  # a fraction of the documents
_EQUAL_SHARES_LED = 2.5  # a multiple of 1 / K, which is the higher limit below five topics


class Fault(StrEnum):
    """The kinds of poor model. The values label the metric `model_fault`."""

    WORSE_THAN_WORD_FREQUENCIES = "worse_than_word_frequencies"
    ONE_TOPIC_LEADS = "one_topic_leads"
    SORTED_INPUT = "sorted_input"
    UNSUPPORTED_SEED = "unsupported_seed"


Faults = Mapping[Fault, str]  # the warning for each fault that was found


def diagnose_stream(learner: Learner) -> Faults:
    """Check a stream's model for faults, using its remembered documents."""
    if not learner.is_ready:
        return {}
    memory, fitter, settings = learner.memory, learner.fitter(), learner.settings
    recent = memory.positions(learner.recent_since)
    n_effective = effective_documents(int(np.median(learner.topic_info.ages)), settings)
    distinct_fraction = len(np.unique(memory.fingerprints(recent))) / max(len(recent), 1)
    n_effective = min(n_effective, distinct_fraction * learner.documents_stepped)
    latest = recent[len(recent) - min(_n_held_out(n_effective), len(recent)) :]
    spread = recent[:: len(recent) // SAMPLE_DOCS + 1]
    return {
        **_check_predictions(learner, fitter.documents(latest), n_effective),
        **_check_leaders(learner, fitter.documents(spread)),
        **_check_seeds(learner),
    }


def diagnose_archive(learner: Learner, by_slot: Counts) -> Faults:
    """Check a model for faults, using the corpus that it was fitted to."""
    order = np.random.default_rng(0).permutation(by_slot.n_docs)
    held_out = by_slot.taken(order[: _n_held_out(by_slot.n_docs)])
    return {
        **_check_predictions(learner, held_out, by_slot.n_docs),
        **_check_leaders(learner, by_slot.taken(order[:SAMPLE_DOCS])),
        **_check_seeds(learner),
    }


def missing_stop_words(learner: Learner) -> str | None:
    """The language, if any, whose stop words are among the model's most frequent words."""
    frequent = set(learner.vocabulary.most_frequent(_FREQUENT_WORDS))
    return missing_language(frequent.difference(learner.settings.stop_words))


def warn_of_faults(faults: Faults, stacklevel: int) -> None:
    for message in faults.values():
        warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)


def worse_than_word_frequencies(perplexity: float, unigram_perplexity: float) -> str:
    """The warning for topics that predict worse than a unigram model."""
    return (
        "the topics predict documents worse than word frequencies alone do (perplexity "
        f"{perplexity:,.0f} against {unigram_perplexity:,.0f}). Use fewer topics or more "
        "documents, and the default algorithm and priors."
    )


class SortedInputCheck:
    """Detects input that is sorted by subject, by comparing its first documents with its last.

    The first documents are the learner's recent ones, if it has any, followed by the next to come.
    """

    def __init__(self, learner: Learner) -> None:
        self._learner, self._first = learner, NO_DOCUMENTS
        self._start = learner.memory.clock - learner.memory.n_since(learner.recent_since)
        self.update()

    def update(self) -> None:
        """Collect the first documents before the memory drops them. Call this after each step."""
        memory = self._learner.memory
        if self._first.n_docs < min(memory.n_since(self._start), WINDOW_DOCS):
            self._first = memory.documents(memory.positions(self._start)[:WINDOW_DOCS])

    def diagnose(self, remedy: str) -> Faults:
        """Report a fault if the subjects differ. `remedy` names the batch fit to recommend."""
        memory = self._learner.memory
        n_docs = min(self._first.n_docs, (memory.clock - self._start) // 3)
        if n_docs < _FEWEST_DOCS:
            return {}
        first = self._first.rows[: self._first.starts[n_docs]].astype(np.uint32)
        last = memory.keys(n_docs, 0)
        difference = subject_difference(document_frequencies(first), document_frequencies(last))
        if difference < CHANGED_ABOVE:
            return {}
        return {
            Fault.SORTED_INPUT: "the latest documents are on other subjects than earlier ones, as "
            "in a sorted file. Learning them as a stream favours the latest, and can forget the "
            f"rest. For topics of all of them use {remedy}, which shuffles."
        }


def _n_held_out(n_effective: float) -> int:
    return int(min(n_effective // _HELD_OUT_ONE_IN, SAMPLE_DOCS))


def _first_with_words(documents: Counts, n_words: int) -> Counts:
    """The first documents, as many as have about `n_words` distinct words."""
    first_uses = np.sort(np.unique(documents.rows, return_index=True)[1])
    n_entries = first_uses[n_words] if n_words < len(first_uses) else len(documents.rows) + 1
    return documents.first(documents.n_docs, int(n_entries))


def _check_predictions(learner: Learner, learned: Counts, n_effective: float) -> Faults:
    """Test whether the topics predict worse than word frequencies, by document completion.

    The documents have been learned, so their expected counts are first subtracted from the topics.
    `n_effective` is the number of documents that the topics are based on.
    """
    if learned.n_docs * _HELD_OUT_ONE_IN < _FEWEST_DOCS or len(learner.alpha) == 1:
        return {}
    learned = _first_with_words(learned, _MOST_CELLS // len(learner.alpha))
    topics, n_words = learner.topics, learner.vocabulary.n_active
    expected = learner.fitter().posterior(learner.as_candidate(), learned).expected_counts()
    slots, held_out = learned.compacted()  # in the order of `expected`
    table, removed = topics.counts(slots), expected.dense()
    removed *= learner.corpus_size() / n_effective
    table -= np.minimum(removed, table, out=removed)
    sums = topics.lambda_sums(learner.eta, n_words) - removed.sum(axis=0)
    beta = WordWeights.of(table, learner.eta, 1 / sums)
    shown, hidden = TokenSplitter().split(held_out)
    with_topics = completion_log_likelihoods(beta, learner.alpha, shown, hidden)
    without_topics = log_likelihoods(beta, np.tile(sums / sums.sum(), (hidden.n_docs, 1)), hidden)
    gains = with_topics - without_topics
    standard_error = gains.std() * np.sqrt(len(gains))
    if -gains.sum() <= max(_STANDARD_ERRORS * standard_error, _LEAST_LOSS * hidden.n_tokens):
        return {}
    perplexity = exp(-with_topics.sum() / hidden.n_tokens)
    unigram = exp(-without_topics.sum() / hidden.n_tokens)
    return {Fault.WORSE_THAN_WORD_FREQUENCIES: worse_than_word_frequencies(perplexity, unigram)}


def _check_seeds(learner: Learner) -> Faults:
    """Report the seed words that the topics lack, and the seeded topics that have no other."""
    settings, in_use = learner.settings, set(learner.given_labels().values())
    unknown = unknown_seed_words(settings, learner.vocabulary)
    remarks = [
        f'"{label}" lacks {", ".join(words)}'
        + (", so it is empty" if words == settings.seed_words[label] else "")
        for label, words in unknown.items()
        if words and label in in_use
    ]
    if not remarks:
        return {}
    more = f"; and {n} more topics" if (n := len(remarks) - _MOST_SEEDS_NAMED) > 0 else ""
    return {
        Fault.UNSUPPORTED_SEED: "some seed words have no support in the documents so far: "
        f"{'; '.join(remarks[:_MOST_SEEDS_NAMED])}{more}. They count once documents have them. "
        "Check their spelling, and that they are not stop words or too common."
    }


def _check_leaders(learner: Learner, sample: Counts) -> Faults:
    """Test whether one topic has the largest weight in too many of the documents."""
    if sample.n_docs < _FEWEST_DOCS:
        return {}
    leaders = topic_weights(sample, learner.beta(), learner.alpha).argmax(axis=1)
    led = np.bincount(leaders) / sample.n_docs
    if led.max() <= max(_MOST_LED, _EQUAL_SHARES_LED / len(learner.alpha)):
        return {}
    top = learner.topics.top_slots(np.array([led.argmax()]))[0, :5].tolist()
    words = " ".join(learner.vocabulary.published_words(top))
    topic = learner.topic_info.ids[led.argmax()]
    return {
        Fault.ONE_TOPIC_LEADS: f"topic {topic} ({words}) leads for {led.max():.0%} of the "
        "documents, so their scores say little. If those words are filler, make them stop words. "
        "Otherwise use more topics, and the default algorithm and priors."
    }
