"""Moves that change a candidate's topics (after Hughes, Kim and Sudderth 2015).

A removal or a merge frees a topic, and a birth fills one. A split is a birth from some of the
documents of an existing topic. `trials.py` decides whether a move is kept.
"""

import numpy as np

from online_lda._adaptation.candidates import BATCH_DOCS, CandidateFitter, CandidateModel
from online_lda._arrays import Doubles, Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.priors import rescale_to_mean
from online_lda._inference.schedule import (
    age_for_effective_documents,
    effective_documents,
    step_sizes,
)
from online_lda._inference.topic_counts import TopicCounts
from online_lda._settings import AUTO

_BIRTH_SWEEPS = 3  # E-steps that fit a new topic
# A document stays in those E-steps only while the new topic has this fraction of its tokens.
_MEMBER_ABOVE = 0.1
_SMOOTHING_TOKENS = 2.0  # so that a word which was seen once or twice stays in the other topics too
# A fit from scratch takes this many passes, or fewer if they would exceed this many steps.
_FRESH_PASSES, _MAX_FRESH_STEPS = 5, 200


def cosines(first: TopicCounts, second: TopicCounts) -> Doubles:
    """(K, K) the cosines between two models' topics, over the top words of all their topics."""
    slots = np.union1d(first.top_slots(), second.top_slots())
    a, b = (topics.stored[slots].astype(np.float64) for topics in (first, second))
    a, b = (table / (np.linalg.norm(table, axis=0) + 1e-300) for table in (a, b))
    return np.asarray(a.T @ b)


def remove(candidate: CandidateModel, topic: int) -> None:
    no_slots, no_counts = np.zeros(0, np.int64), np.zeros((0, 1), np.float32)
    candidate.topics.replace(np.array([topic]), no_slots, no_counts)


def merge(candidate: CandidateModel, topic: int, into: int) -> None:
    topics, slots = candidate.topics, np.arange(candidate.topics.n_rows)
    both = topics.stored[: topics.n_rows, [topic, into]] @ topics.scales[[topic, into]]
    topics.replace(np.array([into]), slots, both[:, None].astype(np.float32))
    remove(candidate, topic)


def give_birth(
    candidate: CandidateModel, topic: int, group: Counts, sample: Counts, fitter: CandidateFitter
) -> None:
    """Fit a free `topic` to a `sample` of the stream, starting from the `group` documents' words.

    The other topics stay fixed during the fit. They have already absorbed some of the new subject,
    so afterwards they lose the fraction of each word that the new topic has taken.
    """
    topics, members = candidate.topics, sample
    weight = fitter.corpus_size / sample.n_docs
    if fitter.settings.alpha == AUTO:
        candidate.alpha[topic] = candidate.alpha.mean()
        candidate.alpha = rescale_to_mean(candidate.alpha, fitter.settings.mean_alpha)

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
    topics.shrink(slots, counts / (in_sample + _SMOOTHING_TOKENS))
    start_from(slots, counts)
    candidate.ages[topic] = age_for_effective_documents(sample.n_docs, fitter.settings)


def fit_from_scratch(
    current: CandidateModel, positions: Ints, fitter: CandidateFitter, seed: int
) -> CandidateModel:
    """Fit topics to the remembered documents at `positions`, from a random start.

    Each topic takes the id of a similar topic in `current`, by a one-to-one matching of cosines.
    """
    from scipy.optimize import linear_sum_assignment

    settings = fitter.pass_settings
    topics = TopicCounts.empty(*current.topics.stored.shape)
    fitter.start_randomly(topics, seed)
    fresh = CandidateModel(
        topics, np.array(settings.initial_alpha), current.ages.copy(), current.keys
    )
    rng, age = np.random.default_rng(seed), 0
    for _ in range(min(_FRESH_PASSES, max(_MAX_FRESH_STEPS * BATCH_DOCS // len(positions), 1))):
        for batch in fitter.batches(rng.permutation(positions)):
            is_first, age = age == 0, age + batch.n_docs
            rho = step_sizes(np.full(settings.n_topics, age), BATCH_DOCS, settings)
            fitter.update(fresh, batch, rho, is_first)
    n_effective = min(effective_documents(age, settings), len(positions))
    fresh.ages[:] = age_for_effective_documents(n_effective, fitter.settings)

    order = linear_sum_assignment(cosines(current.topics, topics), maximize=True)[1]
    topics.reorder(order)
    if settings.alpha == AUTO:
        fresh.alpha = fresh.alpha[order]
    return fresh
