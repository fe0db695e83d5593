"""Decides, after each window of documents, which topics to recycle and what they start from."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Flags, Floats, Ints
from online_lda._inference.clusters import clustered_counts
from online_lda._inference.counts import Counts, WordWeights
from online_lda._inference.e_step import LEARNING, e_step
from online_lda._inference.lives import Lives
from online_lda._inference.top_words import repeats
from online_lda._inference.topics import Topics
from online_lda._inference.window import WINDOW_DOCS, Review, Subject, Window

_GROWN_UP = 8 * WINDOW_DOCS  # a younger topic adapts quickly by itself, and is left alone
_BACKGROUND = 0.5  # of a newborn's counts follow the stream's words, so that it is open to them all

# The stream is moving when this much of the model has lost its support. A steady one stays at 0.03.
_MOVING_ABOVE, _LEFT_BEHIND_BELOW = 0.12, 0.6
_STALE_BELOW = 0.5
_TURNED_BELOW = 0.2  # of the probability that a topic's first words had
_MIN_DOCS_PER_CLUSTER = 4

# A token of a rising word gains about this many times what one loses when its topic goes.
_WORTH_OF_NOVELTY = 3.0
_STRONG, _WORTH_A_FREE_TOPIC = 0.012, 0.005  # a subject's novelty

_FIRST_WAIT, _LONGEST_WAIT = 16, 128  # windows between auditions
_BADLY_EXPLAINED, _MOST_AUDITIONING = 0.25, 16
_LEAST_GAIN = 0.002  # nats a token


class Reason(StrEnum):
    MOVED = "the stream has moved on"
    DISPLACED = "it was the least used, and a new subject has come"
    UNUSED = "it was unused"
    STALE = "its subject has faded"
    DUPLICATE = "it repeated another topic"
    TURNED = "it has turned to other words"  # by itself, so it is not started afresh


class Priors(NamedTuple):
    alpha: Floats  # (K,)
    newborn_alpha: float
    eta: float
    n_words: int


class Birth(NamedTuple):
    topic: int
    generation: int
    reason: Reason  # why the last generation was retired
    retired_slots: list[int]  # its top words
    slots: list[int]


@dataclass(frozen=True, slots=True)
class _Plan:
    topics: Ints  # (B,) that are recycled
    reasons: list[Reason]
    slots: Ints  # (U,)
    beta: Floats  # (U, B) where they start
    shares: Doubles  # (B,) of the stream
    # A new subject has been learned into other topics by the time that it is noticed.
    subjects: list[Subject] = field(default_factory=list)


@dataclass(slots=True)
class Rebirth:
    window: Window = field(default_factory=Window)
    wait: int = _FIRST_WAIT
    waited: int = 0
    moving: bool = False

    def review(self, topics: Topics, lives: Lives, priors: Priors, forgets: bool) -> list[Birth]:
        """Empty the window, and recycle topics if it calls for that."""
        window, self.window = self.window, Window()
        self.waited += 1
        grown_up = lives.ages >= _GROWN_UP
        births = []
        if grown_up.any() and any(len(part.rows) for part in window.parts):
            review = Review(window, topics)
            if plan := self._plan(review, topics, lives, priors, grown_up, forgets):
                births = _carry_out(plan, review, topics, lives, priors)
        return births + _follow_meanings(topics, lives)

    def _plan(
        self,
        review: Review,
        topics: Topics,
        lives: Lives,
        priors: Priors,
        grown_up: Flags,
        forgets: bool,
    ) -> _Plan | None:
        plan = None
        was_moving, self.moving = self.moving, forgets and _is_moving(topics, lives, grown_up)
        if was_moving and self.moving:  # the first window of a move still has the old subjects
            plan = _after_a_move(review, topics, lives, grown_up)
        if forgets and plan is None:
            plan = _for_new_subjects(review, lives, priors, grown_up)
        if plan is None and self.waited >= self.wait:
            plan = _by_audition(review, topics, _free(topics, lives, grown_up), priors)
            self.waited, self.wait = 0, _FIRST_WAIT if plan else min(2 * self.wait, _LONGEST_WAIT)
        return plan


def _carry_out(
    plan: _Plan, review: Review, topics: Topics, lives: Lives, priors: Priors
) -> list[Birth]:
    retired = topics.top_slots()
    for subject in plan.subjects:
        beta = topics.beta(priors.eta, priors.n_words)
        learned = e_step(subject.documents, beta, priors.alpha, LEARNING).expected_counts()
        topics.subtract(learned.words, np.float32(review.weight) * learned.dense())
        topics.evict(subject.words)
    if Reason.MOVED in plan.reasons:
        lives.ages[:] = 0  # the topics that stay have much to learn too
    counts = plan.beta * (review.mass * plan.shares).astype(np.float32)
    topics.replace(plan.topics, plan.slots, counts)
    lives.restart(plan.topics, plan.shares)
    lives.next_generation(plan.topics)
    top = topics.top_slots()
    if plan.subjects:  # the other newborns are still vague
        _note_first_words(plan.topics, top, topics, lives)
    return [
        Birth(k, int(lives.generations[k]), reason, retired[k].tolist(), top[k].tolist())
        for k, reason in zip(plan.topics.tolist(), plan.reasons, strict=True)
    ]


def _follow_meanings(topics: Topics, lives: Lives) -> list[Birth]:
    """A topic can also come to mean something else gradually, and readers must know that too."""
    turned = np.flatnonzero(topics.mass_of(lives.first_words) < _TURNED_BELOW * lives.first_mass)
    lives.next_generation(turned)
    unnamed = np.flatnonzero((lives.first_mass == 0) & (lives.ages >= _GROWN_UP))
    if not len(turned) + len(unnamed):
        return []
    top, first = topics.top_slots(), lives.first_words.tolist()
    _note_first_words(unnamed, top, topics, lives)
    return [
        Birth(k, int(lives.generations[k]), Reason.TURNED, first[k], top[k].tolist())
        for k in turned.tolist()
    ]


def _note_first_words(which: Ints, top: Ints, topics: Topics, lives: Lives) -> None:
    lives.first_words[which, : top.shape[1]] = top[which]
    lives.first_mass[which] = topics.mass_of(lives.first_words)[which]


def _is_moving(topics: Topics, lives: Lives, grown_up: Flags) -> bool:
    return bool(topics.masses() @ (grown_up * np.maximum(1 - lives.relevance, 0)) > _MOVING_ABOVE)


def _free(topics: Topics, lives: Lives, grown_up: Flags) -> dict[int, Reason]:
    """Topics that nothing would miss, the least used first."""
    by_use = np.argsort(-lives.shares, kind="stable")
    repeating = np.zeros_like(grown_up)
    repeating[by_use] = repeats(topics.top_slots()[by_use])
    tests = {
        Reason.DUPLICATE: repeating,
        Reason.STALE: lives.relevance < _STALE_BELOW,
        Reason.UNUSED: lives.unused,
    }
    order = by_use[grown_up[by_use]][::-1].tolist()
    return {k: reason for k in order for reason, holds in tests.items() if holds[k]}


def _after_a_move(review: Review, topics: Topics, lives: Lives, grown_up: Flags) -> _Plan | None:
    """Topics that were left behind start from clusters of the window, as a new model's would."""
    relevance = review.support / (lives.usual_support + 1e-30)
    left = np.flatnonzero(grown_up & (relevance < _LEFT_BEHIND_BELOW))
    if topics.masses()[left].sum() < _MOVING_ABOVE:
        return None  # new subjects have come, and the old ones have stayed
    slots, docs = review.documents.compacted()
    left = left[np.argsort(relevance[left], kind="stable")]
    left = left[: max(1, docs.n_docs // _MIN_DOCS_PER_CLUSTER)]
    beta = _with_background(clustered_counts(docs, len(slots), len(left)), docs)
    shares = np.full(len(left), 1 / len(grown_up))
    return _Plan(left, [Reason.MOVED] * len(left), slots, beta, shares)


def _for_new_subjects(
    review: Review, lives: Lives, priors: Priors, grown_up: Flags
) -> _Plan | None:
    usefulness = lives.shares * np.minimum(lives.relevance, 1)
    queue = [k for k in np.argsort(usefulness, kind="stable").tolist() if grown_up[k]]
    chosen: dict[int, Reason] = {}
    subjects = []
    for subject in review.new_subjects(priors.eta * len(grown_up)):
        if len(chosen) == len(queue):
            break
        topic = queue[len(chosen)]
        least = _WORTH_A_FREE_TOPIC if lives.unused[topic] else _STRONG
        is_worth_it = subject.novelty > max(least, usefulness[topic] / _WORTH_OF_NOVELTY)
        if is_worth_it and not lives.knows(subject.documents):
            chosen[topic] = Reason.UNUSED if lives.unused[topic] else Reason.DISPLACED
            subjects.append(subject)
    if not subjects:
        return None
    n_slots = int(review.documents.rows.max()) + 1
    counts = np.array([s.documents.word_sums(s.documents.counts, n_slots) for s in subjects])
    slots = np.flatnonzero(counts.any(axis=0))
    tokens = counts.sum(axis=1)
    beta = (counts[:, slots].T / tokens).astype(np.float32)
    reasons, shares = list(chosen.values()), tokens / review.n_tokens
    return _Plan(np.array(list(chosen)), reasons, slots, beta, shares, subjects)


def _by_audition(
    review: Review, topics: Topics, free: dict[int, Reason], priors: Priors
) -> _Plan | None:
    """Clusters of one half's worst documents are born if they raise the other half's ELBO."""
    slots, docs = review.documents.compacted()
    odd = np.arange(docs.n_docs) % 2 == 1
    taught, tested = docs.selected(~odd), docs.selected(odd)
    if not (free and taught.n_docs and tested.n_docs):
        return None
    beta = review.counts_before(slots) + np.float32(priors.eta)
    beta /= topics.lambda_sums(priors.eta, priors.n_words).astype(np.float32)

    fit = e_step(taught, WordWeights.of(beta), priors.alpha, LEARNING).elbos()
    fit /= taught.document_sums(taught.counts)
    worst = taught.selected(fit <= np.quantile(fit, _BADLY_EXPLAINED))
    n_candidates = min(len(free) + 1, _MOST_AUDITIONING)
    candidates = _with_background(clustered_counts(worst, len(slots), n_candidates), docs)

    newborn_alpha = np.full(n_candidates, priors.newborn_alpha, np.float32)
    both = WordWeights.of(np.hstack([beta, candidates])), np.append(priors.alpha, newborn_alpha)
    after = e_step(tested, *both, LEARNING)
    change = after.elbos() - e_step(tested, WordWeights.of(beta), priors.alpha, LEARNING).elbos()
    taken = after.shares[:, -n_candidates:].astype(np.float64)
    credit = taken / (taken.sum(axis=1, keepdims=True) + 1) * change[:, None]
    gains = (credit.sum(axis=0) - credit.max(axis=0)) / tested.n_tokens  # one document is no proof
    best = np.argsort(-gains, kind="stable")[: min(len(free), np.sum(gains > _LEAST_GAIN))]
    if not len(best):
        return None
    recycled, shares = list(free)[: len(best)], taken[:, best].sum(axis=0) / tested.n_tokens
    reasons = [free[k] for k in recycled]
    return _Plan(np.array(recycled), reasons, slots, candidates[:, best], shares)


def _with_background(counts: Floats, docs: Counts) -> Floats:
    """(U, clusters) distributions over the words of `docs`."""
    background = docs.word_sums(docs.counts, len(counts)) / docs.n_tokens
    beta = (1 - _BACKGROUND) * counts / (counts.sum(axis=0) + np.float32(1e-30))
    beta += (_BACKGROUND * background[:, None]).astype(np.float32)
    return np.asarray(beta / beta.sum(axis=0), np.float32)
