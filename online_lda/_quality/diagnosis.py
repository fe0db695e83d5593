"""Tells when a model is bad. docs/evaluation.md#warnings states the tests."""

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
from online_lda._text.stop_words import missing_language

SAMPLE_DOCS = 512
_FREQUENT_WORDS = 100
_FEWEST_DOCS = 64  # to say anything
_HELD_OUT_ONE_IN = 8  # at most, of the documents that the topics stand on
_STANDARD_ERRORS, _LEAST_LOSS = 2.0, 0.005  # the second in nats a token
_MOST_LED, _EQUAL_SHARES_LED = 0.5, 2.5  # by one topic; the second matters below five topics


class Fault(StrEnum):
    WORSE_THAN_WORD_FREQUENCIES = "worse_than_word_frequencies"
    ONE_TOPIC_LEADS = "one_topic_leads"
    SORTED_INPUT = "sorted_input"


Faults = Mapping[Fault, str]  # what to tell the user


def diagnose_stream(learner: Learner) -> Faults:
    """From the remembered documents."""
    if not learner.is_ready:
        return {}
    memory, fitter, settings = learner.memory, learner.fitter(), learner.settings
    recent = memory.positions(learner.recent_since)
    n_weighed = effective_documents(int(np.median(learner.topic_info.ages)), settings)
    distinct = len(np.unique(memory.fingerprints(recent))) / max(len(recent), 1)
    n_weighed = min(n_weighed, distinct * learner.documents_stepped)
    latest = recent[len(recent) - min(_n_held_out(n_weighed), len(recent)) :]
    spread = recent[:: len(recent) // SAMPLE_DOCS + 1]
    return {
        **_check_predictions(learner, fitter.documents(latest), n_weighed),
        **_check_leaders(learner, fitter.documents(spread)),
    }


def diagnose_archive(learner: Learner, by_slot: Counts) -> Faults:
    """For a learner that was fitted to these documents."""
    order = np.random.default_rng(0).permutation(by_slot.n_docs)
    held_out = by_slot.taken(order[: _n_held_out(by_slot.n_docs)])
    return {
        **_check_predictions(learner, held_out, by_slot.n_docs),
        **_check_leaders(learner, by_slot.taken(order[:SAMPLE_DOCS])),
    }


def missing_stop_words(learner: Learner) -> str | None:
    """The language, if any, whose stop words are among the model's most frequent words."""
    frequent = set(learner.vocabulary.most_frequent(_FREQUENT_WORDS))
    return missing_language(frequent.difference(learner.settings.stop_words))


def warn_of_faults(faults: Faults, stacklevel: int) -> None:
    for message in faults.values():
        warnings.warn(message, RuntimeWarning, stacklevel=stacklevel + 1)


def worse_than_word_frequencies(perplexity: float, unigram_perplexity: float) -> str:
    return (
        "the topics predict documents worse than word frequencies alone do (perplexity "
        f"{perplexity:,.0f} against {unigram_perplexity:,.0f}). Use fewer topics or more "
        "documents, and the default algorithm and priors."
    )


class SortedInputCheck:
    """The first of a learner's recent and coming documents, to compare with its last."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._first = learner, NO_DOCUMENTS
        self._start = learner.memory.clock - learner.memory.n_since(learner.recent_since)
        self.update()

    def update(self) -> None:
        """Call it after each step."""
        memory = self._learner.memory
        if self._first.n_docs < min(memory.n_since(self._start), WINDOW_DOCS):
            self._first = memory.documents(memory.positions(self._start)[:WINDOW_DOCS])

    def diagnose(self, remedy: str) -> Faults:
        memory = self._learner.memory
        n_docs = min(self._first.n_docs, (memory.clock - self._start) // 3)
        if n_docs < _FEWEST_DOCS:
            return {}
        first = self._first.rows[: self._first.starts[n_docs]].astype(np.uint32)
        if (
            subject_difference(
                document_frequencies(first), document_frequencies(memory.keys(n_docs, 0))
            )
            < CHANGED_ABOVE
        ):
            return {}
        return {
            Fault.SORTED_INPUT: "the latest documents are on other subjects than earlier ones, as "
            "in a sorted file. Learning them as a stream favours the latest, and can forget the "
            f"rest. For topics of all of them use {remedy}, which shuffles."
        }


def _n_held_out(n_weighed: float) -> int:
    return int(min(n_weighed // _HELD_OUT_ONE_IN, SAMPLE_DOCS))


def _check_predictions(learner: Learner, learned: Counts, n_weighed: float) -> Faults:
    """Completes learned documents, after taking their expected counts out of the topics."""
    if learned.n_docs * _HELD_OUT_ONE_IN < _FEWEST_DOCS or learner.settings.n_topics == 1:
        return {}
    topics, n_words = learner.topics, learner.vocabulary.n_active
    own = learner.fitter().posterior(learner.as_candidate(), learned).expected_counts()
    slots, held_out = learned.compacted()  # in the order of `own`
    counts = topics.counts(slots)
    taken = np.minimum(learner.corpus_size() / n_weighed * own.dense(), counts)
    sums = topics.lambda_sums(learner.eta, n_words) - taken.sum(axis=0)
    table = (counts - taken + learner.eta).astype(np.float32)
    beta, (shown, hidden) = WordWeights.of(table, 0, 1 / sums), TokenSplitter().split(held_out)
    with_topics = completion_log_likelihoods(beta, learner.alpha, shown, hidden)
    without = log_likelihoods(beta, np.tile(sums / sums.sum(), (hidden.n_docs, 1)), hidden)
    gains = with_topics - without
    error = gains.std() * np.sqrt(len(gains))
    if -gains.sum() <= max(_STANDARD_ERRORS * error, _LEAST_LOSS * hidden.n_tokens):
        return {}
    ours, theirs = (exp(-each.sum() / hidden.n_tokens) for each in (with_topics, without))
    return {Fault.WORSE_THAN_WORD_FREQUENCIES: worse_than_word_frequencies(ours, theirs)}


def _check_leaders(learner: Learner, sample: Counts) -> Faults:
    if sample.n_docs < _FEWEST_DOCS:
        return {}
    leaders = topic_weights(sample, learner.beta(), learner.alpha).argmax(axis=1)
    led = np.bincount(leaders) / sample.n_docs
    if led.max() <= max(_MOST_LED, _EQUAL_SHARES_LED / len(learner.alpha)):
        return {}
    top = learner.topics.top_slots(np.array([led.argmax()]))[0, :5].tolist()
    words = " ".join(learner.vocabulary.words[slot] for slot in top)
    return {
        Fault.ONE_TOPIC_LEADS: f"topic {led.argmax()} ({words}) leads for {led.max():.0%} of the "
        "documents, so their scores say little. If those words are filler, make them stop words. "
        "Otherwise use more topics, and the default algorithm and priors."
    }
