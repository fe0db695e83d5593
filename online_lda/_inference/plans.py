"""The three ways to choose topics for recycling, and what they will start from."""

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
from online_lda._inference.window import Review, Subject

_BACKGROUND = 0.5  # of a newborn's counts follow the stream's words, so that it is open to them all

# The stream is moving when this much of the model has lost its support. A steady one stays at 0.03.
MOVING_ABOVE, _LEFT_BEHIND_BELOW = 0.12, 0.6
_FLOOD_BELOW = 2.0  # nats under the entropy of the model's words: a seventh of their variety
# In nats a token. After a real move, raw clusters do about as well as the topics they replace.
_CLUSTERS_MAY_LOSE = 0.15
_STALE_BELOW = 0.5
_MIN_DOCS_PER_CLUSTER = 4

# A token of a rising word gains about this many times what one loses when its topic goes.
_WORTH_OF_NOVELTY = 3.0
_STRONG, _WORTH_A_FREE_TOPIC = 0.012, 0.005  # a subject's novelty
_LEAST_SURPRISE = 1.0  # nats a token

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


@dataclass(frozen=True, slots=True)
class Plan:
    topics: Ints  # (B,) that are recycled
    reasons: list[Reason]
    slots: Ints  # (U,)
    beta: Floats  # (U, B) where they start
    shares: Doubles  # (B,) of the stream
    # A new subject has been learned into other topics by the time that it is noticed.
    subjects: list[Subject] = field(default_factory=list)


def free_topics(topics: Topics, lives: Lives, grown_up: Flags) -> dict[int, Reason]:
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


class _Stage:
    """Candidates are made from one half of a window, and judged on the other."""

    def __init__(self, review: Review, topics: Topics, priors: Priors) -> None:
        self.slots, self.docs = review.documents.compacted()
        odd = np.arange(self.docs.n_docs) % 2 == 1
        self.taught, self.tested = self.docs.selected(~odd), self.docs.selected(odd)
        self._priors, self._beta = priors, review.counts_before(self.slots) + np.float32(priors.eta)
        self._beta /= topics.lambda_sums(priors.eta, priors.n_words).astype(np.float32)

    @property
    def is_empty(self) -> bool:
        return not (self.taught.n_docs and self.tested.n_docs)

    def clusters(self, docs: Counts, n_clusters: int) -> Floats:
        """(U, clusters) distributions over the window's words."""
        counts, whole = clustered_counts(docs, len(self.slots), n_clusters), self.docs
        background = whole.word_sums(whole.counts, len(counts)) / whole.n_tokens
        beta = (1 - _BACKGROUND) * counts / (counts.sum(axis=0) + np.float32(1e-30))
        beta += (_BACKGROUND * background[:, None]).astype(np.float32)
        return np.asarray(beta / beta.sum(axis=0), np.float32)

    def elbos(self, docs: Counts) -> Doubles:
        return e_step(docs, WordWeights.of(self._beta), self._priors.alpha, LEARNING).elbos()

    def tried(self, candidates: Floats, instead_of: Ints) -> tuple[Doubles, Floats]:
        """For each tested document, the change in its ELBO, and its tokens in each candidate."""
        n_candidates, priors = candidates.shape[1], self._priors
        beta = np.hstack([np.delete(self._beta, instead_of, axis=1), candidates])
        alpha = np.append(
            np.delete(priors.alpha, instead_of), [priors.newborn_alpha] * n_candidates
        )
        weights = WordWeights.of(np.ascontiguousarray(beta))
        after = e_step(self.tested, weights, alpha.astype(np.float32), LEARNING)
        return after.elbos() - self.elbos(self.tested), after.shares[:, -n_candidates:]


def after_a_move(
    review: Review, topics: Topics, lives: Lives, priors: Priors, grown_up: Flags
) -> Plan | None:
    """Topics that were left behind start from clusters of the window, as a new model's would."""
    relevance = review.support / (lives.usual_support + 1e-30)
    left = np.flatnonzero(grown_up & (relevance < _LEFT_BEHIND_BELOW))
    if topics.masses()[left].sum() < MOVING_ABOVE:
        return None  # new subjects have come, and the old ones have stayed
    stage, n_slots = _Stage(review, topics, priors), topics.n_rows
    variety = _entropy(review.documents.word_sums(review.documents.counts, n_slots))
    if stage.is_empty or variety < _entropy(topics.word_totals(np.arange(n_slots))) - _FLOOD_BELOW:
        return None  # a few messages flood the stream, and a few topics will do for them
    left = left[np.argsort(relevance[left], kind="stable")]
    left = left[: max(1, stage.docs.n_docs // _MIN_DOCS_PER_CLUSTER)]
    change, _ = stage.tried(stage.clusters(stage.taught, len(left)), instead_of=left)
    if change.sum() / stage.tested.n_tokens < -_CLUSTERS_MAY_LOSE:
        return None  # the topics are only less used, and still fit their documents
    beta, shares = stage.clusters(stage.docs, len(left)), np.full(len(left), 1 / len(grown_up))
    return Plan(left, [Reason.MOVED] * len(left), stage.slots, beta, shares)


def is_known(subject: Subject, review: Review, priors: Priors) -> bool:
    """Whether it is only a surge of topics that the model has."""
    return review.surprise(subject, priors.eta, priors.n_words) < _LEAST_SURPRISE


def for_new_subjects(
    found: list[Subject], review: Review, lives: Lives, grown_up: Flags
) -> Plan | None:
    usefulness = lives.shares * np.minimum(lives.relevance, 1)
    queue = [k for k in np.argsort(usefulness, kind="stable").tolist() if grown_up[k]]
    chosen: dict[int, Reason] = {}
    subjects = []
    for subject in found:
        if len(chosen) == len(queue):
            break
        topic = queue[len(chosen)]
        least = _WORTH_A_FREE_TOPIC if lives.unused[topic] else _STRONG
        if subject.novelty > max(least, usefulness[topic] / _WORTH_OF_NOVELTY):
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
    return Plan(np.array(list(chosen)), reasons, slots, beta, shares, subjects)


def by_audition(
    review: Review, topics: Topics, free: dict[int, Reason], priors: Priors
) -> Plan | None:
    """Clusters of one half's worst documents are born if they raise the other half's ELBO."""
    if (stage := _Stage(review, topics, priors)).is_empty:
        return None
    taught, n_tokens = stage.taught, stage.tested.n_tokens
    fit = stage.elbos(taught) / taught.document_sums(taught.counts)
    worst = taught.selected(fit <= np.quantile(fit, _BADLY_EXPLAINED))
    candidates = stage.clusters(worst, min(len(free) + 1, _MOST_AUDITIONING))
    change, taken = stage.tried(candidates, instead_of=np.zeros(0, np.int64))
    credit = taken / (taken.sum(axis=1, keepdims=True) + 1) * change[:, None]
    gains = (credit.sum(axis=0) - credit.max(axis=0)) / n_tokens  # one document is no proof
    best = np.argsort(-gains, kind="stable")[: min(len(free), np.sum(gains > _LEAST_GAIN))]
    if not len(best):
        return None
    recycled = list(free)[: len(best)]
    shares = taken[:, best].sum(axis=0, dtype=np.float64) / n_tokens
    reasons = [free[k] for k in recycled]
    return Plan(np.array(recycled), reasons, stage.slots, candidates[:, best], shares)


def _entropy(counts: Doubles) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))
