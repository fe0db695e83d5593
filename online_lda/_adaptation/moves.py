"""Moves that change a candidate's topics (after Hughes, Kim and Sudderth 2015).

A removal or a merge empties a topic, and a birth or a split fills an empty one. `gains.py` has the
test that decides whether a move is kept.
"""

import numpy as np

from online_lda._adaptation.candidates import BATCH_DOCS, CandidateFitter, CandidateModel
from online_lda._adaptation.divisions import TopicParts
from online_lda._adaptation.origins import FREE, NO_TOPIC, Origin
from online_lda._adaptation.topic_info import unused
from online_lda._arrays import Doubles, Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.priors import MIN_PRIOR, rescale_to_mean
from online_lda._inference.schedule import (
    age_for_effective_documents,
    effective_documents,
    step_sizes,
)
from online_lda._settings import AUTO, mean_alpha

SAME_ABOVE = 0.7  # the cosine from which two topics count as having the same meaning
_BIRTH_SWEEPS = 3  # E-steps that fit a new topic
# A document stays in those E-steps only while the new topic has this fraction of its tokens.
_MEMBER_ABOVE = 0.1
_SMOOTHING_TOKENS = 2.0  # so that a word which was seen once or twice stays in the other topics too
# A fit from scratch takes this many passes, or fewer if they would exceed this many steps.
_FRESH_PASSES, _MAX_FRESH_STEPS = 5, 200


def remove(candidate: CandidateModel, topic: int) -> None:
    candidate.topics.set_column(topic, np.zeros(candidate.topics.n_rows, np.float32))
    candidate.origins[topic], candidate.roles[topic] = Origin(), FREE


def merge(candidate: CandidateModel, topic: int, into: int, weight: float = 1.0) -> None:
    """Add `weight` times the counts of `topic` to `into`, and remove `topic`."""
    topics, origins = candidate.topics, candidate.origins
    topics.set_column(into, topics.column(into) + np.float32(weight) * topics.column(topic))
    origins[into] = origins[into].joined(origins[topic])
    remove(candidate, topic)


def merge_or_remove(candidate: CandidateModel, topic: int, into: int, shares: Doubles) -> None:
    """Merge `topic`, with no more counts than its recent share warrants, or remove it if unused."""
    if unused(shares)[topic]:
        remove(candidate, topic)
    else:
        merge(candidate, topic, into, min(shares[topic] / candidate.topics.masses()[topic], 1))


def split(
    candidate: CandidateModel, topic: int, empty: int, parts: TopicParts, fitter: CandidateFitter
) -> None:
    """Move the smaller of a topic's two `parts` to an `empty` topic."""
    topics, origin = candidate.topics, candidate.origins[topic]
    whole = topics.column(topic)
    smaller = whole * parts.smaller_fractions(topic, topics.n_rows)
    fraction = float(smaller.sum() / (whole.sum() + 1e-30))
    topics.set_column(empty, smaller)
    topics.set_column(topic, np.maximum(whole - smaller, 0))
    candidate.origins[topic] = origin.scaled(1 - fraction)
    candidate.origins[empty] = origin.scaled(fraction)._replace(heir_of=NO_TOPIC)
    both, alpha = [topic, empty], candidate.alpha[topic]
    learns_alpha = fitter.settings.alpha == AUTO
    candidate.alpha[both] = (
        alpha * np.sqrt([1 - fraction, fraction]) + MIN_PRIOR if learns_alpha else alpha
    )
    age = age_for_effective_documents(len(parts.doc_tokens), fitter.settings)
    candidate.ages[both] = min(candidate.ages[topic], age)


def close_gaps(candidate: CandidateModel, fitter: CandidateFitter) -> None:
    """Take out the topics that moves have left empty, and give alpha the mean for the rest."""
    is_blank = np.array([origin == Origin() for origin in candidate.origins])
    is_gap = is_blank & (candidate.topics.totals == 0) & (candidate.roles == FREE)
    if is_gap.any():
        candidate.take(np.flatnonzero(~is_gap))
    if fitter.settings.alpha == AUTO:
        candidate.alpha = rescale_to_mean(candidate.alpha, mean_alpha(len(candidate.alpha)))


def give_birth(
    candidate: CandidateModel, topic: int, group: Counts, sample: Counts, fitter: CandidateFitter
) -> None:
    """Fit an empty `topic` to a `sample` of the stream, starting from the `group` documents' words.

    The other topics stay fixed during the fit. They have already absorbed some of the new subject,
    so afterwards they lose the fraction of each word that the new topic has taken.
    """
    topics, members = candidate.topics, sample
    weight = fitter.corpus_size / sample.n_docs
    if fitter.settings.alpha == AUTO:
        candidate.alpha[topic] = candidate.alpha.mean()
        candidate.alpha = rescale_to_mean(candidate.alpha, mean_alpha(len(candidate.alpha)))

    def start_from(slots: Ints, counts: Floats | Doubles) -> None:
        topics.replace(np.array([topic]), slots, (weight * counts[:, None]).astype(np.float32))

    slots, compact = group.compacted()
    start_from(slots, compact.word_sums(compact.counts, len(slots)))
    for _ in range(_BIRTH_SWEEPS):
        posterior = fitter.posterior(candidate, members)
        slots, counts = posterior.counts_of(topic)
        is_member = posterior.doc_tokens[:, topic] > _MEMBER_ABOVE * posterior.doc_tokens.sum(
            axis=1
        )
        members = members.selected(is_member)
        start_from(slots, counts)
    in_sample = sample.word_sums(sample.counts, topics.n_rows)[slots]
    taken = counts / (in_sample + _SMOOTHING_TOKENS)
    losses = taken @ topics.counts(slots) * (np.arange(len(candidate.alpha)) != topic)
    if not candidate.origins[topic].parts and losses.any():
        candidate.origins[topic] = Origin(born_from=candidate.origins[losses.argmax()].heir_of)
    topics.shrink(slots, taken)
    start_from(slots, counts)
    candidate.ages[topic] = age_for_effective_documents(sample.n_docs, fitter.settings)


def fit_from_scratch(
    current: CandidateModel, positions: Ints, fitter: CandidateFitter, seed: int
) -> CandidateModel:
    """Fit topics to the remembered documents at `positions`, from a random start.

    Each free topic takes the id of a similar one in `current`, by a one-to-one matching of cosines.
    The others, which a person has asked for, start from their present words.
    """
    from scipy.optimize import linear_sum_assignment

    n_topics, is_free = len(current.alpha), current.roles == FREE
    fresh = _random_start(current, n_topics, fitter, seed)
    for topic in np.flatnonzero(~is_free).tolist():
        fresh.topics.set_column(topic, current.topics.column(topic))
    fresh.roles, fresh.origins = current.roles.copy(), list(current.origins)
    _fit(fresh, positions, fitter, seed)
    order, (free,) = np.arange(n_topics), np.nonzero(is_free)
    similarity = current.topics.cosines(fresh.topics)[np.ix_(free, free)]
    order[free] = free[linear_sum_assignment(similarity, maximize=True)[1]]
    fresh.topics.take(order)
    fresh.alpha = fresh.alpha[order] if fitter.settings.alpha == AUTO else current.alpha.copy()
    return fresh


def fit_new_topics(
    current: CandidateModel, n_topics: int, positions: Ints, fitter: CandidateFitter, seed: int
) -> CandidateModel:
    """The same for any number of topics, none of which takes the id of one in `current`."""
    fresh = _random_start(current, n_topics, fitter, seed)
    _fit(fresh, positions, fitter, seed)
    return fresh


def _random_start(
    current: CandidateModel, n_topics: int, fitter: CandidateFitter, seed: int
) -> CandidateModel:
    topics = current.topics.emptied(n_topics)
    fitter.start_randomly(topics, seed)
    alpha, ages = np.array(fitter.settings.initial_alpha(n_topics)), np.zeros(n_topics, np.int64)
    roles, origins = np.full(n_topics, FREE), [Origin()] * n_topics
    return CandidateModel(topics, alpha, ages, current.keys, roles, origins)


def _fit(fresh: CandidateModel, positions: Ints, fitter: CandidateFitter, seed: int) -> None:
    settings, rng, age = fitter.pass_settings, np.random.default_rng(seed), 0
    for _ in range(min(_FRESH_PASSES, max(_MAX_FRESH_STEPS * BATCH_DOCS // len(positions), 1))):
        for batch in fitter.batches(rng.permutation(positions)):
            is_first, age = age == 0 and bool(np.all(fresh.roles == FREE)), age + batch.n_docs
            rho = step_sizes(np.full(len(fresh.alpha), age), BATCH_DOCS, settings)
            fitter.update(fresh, batch, rho, is_first)
    n_effective = min(effective_documents(age, settings), len(positions))
    fresh.ages[:] = age_for_effective_documents(n_effective, fitter.settings)
