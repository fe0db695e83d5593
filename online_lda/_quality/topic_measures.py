"""Measures each topic of a batch fit. See docs/guides/trusting-topics.md."""

import numpy as np
from msgspec import structs

from online_lda._arrays import Doubles, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.top_words import TOP_WORDS
from online_lda._learning.fit_record import Refit
from online_lda._learning.learner import Learner
from online_lda._model.beta import Beta
from online_lda._model.topic_quality import Signature, TopicQuality
from online_lda._quality.evaluation import Cooccurrence
from online_lda._quality.stability import Refits

_PIECE_DOCS = 1024  # documents whose word pairs are counted at a time, which bounds the work space


def record_topic_quality(learner: Learner, by_slot: Counts, refits: Refits) -> None:
    """Add the measures to the learner's record of its fit, which was to the documents `by_slot`."""
    assert learner.fit
    if not learner.n_words:
        return
    model, stabilities = learner.model(), refits.stabilities()
    ids = np.flatnonzero(model._n_own_words)
    if not len(ids):
        return
    top = model._beta.all_top_columns(TOP_WORDS)[ids]
    slots = learner.vocabulary.published_slots()
    cooccurrence = Cooccurrence(slots[top], len(learner.vocabulary.words))
    for piece in by_slot.pieces(_PIECE_DOCS):
        cooccurrence.add(piece)
    coherences, exclusivities = cooccurrence.npmi(), exclusivity(model._beta, ids, top)
    topics = {
        topic: TopicQuality(
            Signature.of(model._beta, topic, model.words, model.generations[topic]),
            stabilities.get(topic),
            float(coherences[row]),
            float(exclusivities[row]),
        )
        for row, topic in enumerate(ids.tolist())
    }
    made = tuple(Refit(seed, len(tops)) for seed, tops in refits.finished.items())
    learner.fit = structs.replace(learner.fit, n_measured=len(topics), refits=made, topics=topics)


def exclusivity(beta: Beta, ids: Ints, top: Ints) -> Doubles:
    """For each of the topics `ids`, the mean of beta_kw / sum_j beta_jw over its `top` columns."""
    totals = beta.mixture(ids, np.ones(len(ids), np.float32)).astype(np.float64)
    own = np.array([beta.row(topic)[columns] for topic, columns in zip(ids, top, strict=True)])
    return np.asarray(np.minimum(own / totals[top], 1).mean(axis=1))
