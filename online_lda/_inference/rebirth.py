"""After each window of documents, recycles topics and keeps their generations true."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Flags, Ints
from online_lda._inference.e_step import LEARNING, e_step
from online_lda._inference.lives import Lives
from online_lda._inference.plans import (
    MOVING_ABOVE,
    Plan,
    Priors,
    Reason,
    after_a_move,
    by_audition,
    for_new_subjects,
    free_topics,
    is_known,
)
from online_lda._inference.schedule import step_sizes
from online_lda._inference.topics import Topics
from online_lda._inference.window import WINDOW_DOCS, Review, Subject, Window
from online_lda._settings import Settings

# A topic that is younger, or remembers fewer documents, adapts quickly by itself and is left alone.
_GROWN_UP, _SHORTEST_MEMORY = 8 * WINDOW_DOCS, 1400
_NAMED_AT = 4 * WINDOW_DOCS  # before that, a topic is still finding its meaning
_MOVE_AFTER = 0.2  # half-lives, so that a burst is no move
_FEWEST_REVIEWS, _MOST_REVIEWS = 2, 8  # the first window of a move still has the old subjects
_TURNED_BELOW = 0.2  # of the probability that a topic's first words had
_STILL_THE_SAME = 5  # of its first words among its top words: it has only grown broader
_FIRST_WAIT, _LONGEST_WAIT = 16, 128  # windows between auditions
_SHORTEST_REST, _LONGEST_REST = 2, 5


class Birth(NamedTuple):
    topic: int
    generation: int
    reason: Reason  # why the last generation was retired
    retired_slots: list[int]  # its top words
    slots: list[int]


@dataclass(slots=True)
class Rebirth:
    window: Window = field(default_factory=Window)
    wait: int = _FIRST_WAIT
    waited: int = 0
    moving: int = 0  # for this many windows running
    rest: int = 0  # in reviews, between searches for new subjects
    resting: int = 0

    def review(
        self, topics: Topics, lives: Lives, priors: Priors, settings: Settings
    ) -> list[Birth]:
        """Empty the window, and recycle topics if it calls for that."""
        window, self.window = self.window, Window()
        self.waited += window.n_windows
        self.resting = max(self.resting - window.n_windows + 1, 0)
        grown_up, births = _grown_up(lives, settings), []
        if grown_up.any() and any(len(part.rows) for part in window.parts):
            review = cache(partial(Review, window, topics, grown_up))  # many windows need none
            if settings.half_life_docs:
                is_moving = _is_moving(topics, lives, grown_up)
                self.moving = self.moving + window.n_windows if is_moving else 0
            if plan := self._plan(review, topics, lives, priors, grown_up, settings.half_life_docs):
                births = _carry_out(plan, review(), topics, lives, priors)
        return births + _follow_meanings(topics, lives)

    def _plan(
        self,
        review: Callable[[], Review],
        topics: Topics,
        lives: Lives,
        priors: Priors,
        grown_up: Flags,
        half_life: float | None,
    ) -> Plan | None:
        plan = None
        if half_life:
            needed = round(_MOVE_AFTER * half_life / WINDOW_DOCS)
            if self.moving >= min(max(needed, _FEWEST_REVIEWS), _MOST_REVIEWS):
                plan = after_a_move(review(), topics, lives, priors, grown_up)
            if plan is None and (subjects := self._search(review, priors)):
                plan = for_new_subjects(subjects, review(), lives, grown_up)
        if plan is None and self.waited >= self.wait:
            if free := free_topics(topics, lives, grown_up):
                plan = by_audition(review(), topics, free, priors)
            self.waited, self.wait = 0, _FIRST_WAIT if plan else min(2 * self.wait, _LONGEST_WAIT)
        return plan

    def _search(self, review: Callable[[], Review], priors: Priors) -> list[Subject]:
        """It rests after finding nothing new, and longer if known subjects come in bursts."""
        if self.resting:
            self.resting -= 1
            return []
        found = list(review().new_subjects(priors.eta * len(priors.alpha)))
        new = [subject for subject in found if not is_known(subject, review(), priors)]
        rest = min(max(self.rest + 1 if found else 0, _SHORTEST_REST), _LONGEST_REST)
        self.resting = self.rest = 0 if new else rest
        return new


def _carry_out(
    plan: Plan, review: Review, topics: Topics, lives: Lives, priors: Priors
) -> list[Birth]:
    retired = topics.top_slots(plan.topics)
    for subject in plan.subjects:
        beta = topics.beta(priors.eta, priors.n_words)
        learned = e_step(subject.documents, beta, priors.alpha, LEARNING).expected_counts()
        topics.subtract(learned.words, review.weights.astype(np.float32) * learned.dense())
        topics.evict(subject.words)
    if Reason.MOVED in plan.reasons:
        lives.ages[:] = 0  # the topics that stay have much to learn too
    counts = plan.beta * (review.mass * plan.shares).astype(np.float32)
    topics.replace(plan.topics, plan.slots, counts)
    lives.restart(plan.topics, plan.shares)
    lives.next_generation(plan.topics)
    top = topics.top_slots(plan.topics)
    if plan.subjects:  # the other newborns are still vague
        _note_first_words(plan.topics, top, topics, lives)
    return list(map(partial(_birth, lives), plan.topics.tolist(), plan.reasons, retired, top))


def _follow_meanings(topics: Topics, lives: Lives) -> list[Birth]:
    """A topic can also come to mean something else gradually, and readers must know that too."""
    kept = np.minimum(topics.fractions(lives.first_words), lives.first_beta).sum(axis=1)
    fading = kept < _TURNED_BELOW * lives.first_mass
    which = np.flatnonzero(fading | (lives.first_mass == 0) & (lives.ages >= _NAMED_AT))
    if not len(which):
        return []
    top, first = topics.top_slots(which), lives.first_words[which]
    n_still_on_top = (top[:, :, None] == first[:, None, :]).sum(axis=(1, 2))
    turned = np.flatnonzero(fading[which] & (n_still_on_top < _STILL_THE_SAME))
    lives.next_generation(which[turned])
    _note_first_words(which, top, topics, lives)
    return [_birth(lives, int(which[i]), Reason.TURNED, first[i], top[i]) for i in turned]


def _birth(lives: Lives, topic: int, reason: Reason, retired: Ints, top: Ints) -> Birth:
    old = retired[retired >= 0].tolist()
    return Birth(topic, int(lives.generations[topic]), reason, old, top.tolist())


def _note_first_words(which: Ints, top: Ints, topics: Topics, lives: Lives) -> None:
    lives.first_words[which] = -1
    lives.first_words[which, : top.shape[1]] = top
    lives.first_beta[which] = topics.fractions(lives.first_words)[which]


def _grown_up(lives: Lives, settings: Settings) -> Flags:
    memory = min(_SHORTEST_MEMORY, settings.half_life_docs or np.inf)
    return (lives.ages >= _GROWN_UP) & (step_sizes(lives.ages, 1, settings) < 1 / memory)


def _is_moving(topics: Topics, lives: Lives, grown_up: Flags) -> bool:
    return bool(topics.masses() @ (grown_up * np.maximum(1 - lives.relevance, 0)) > MOVING_ABOVE)
