"""Whether a learner is doing well, judged on the documents that pass through it."""

from collections import deque
from math import exp, nan
from typing import NamedTuple

import numpy as np

from online_lda._corpus.batches import cap_counts
from online_lda._corpus.counts import Counts
from online_lda._inference.completion import TokenSplitter, completion_log_likelihoods
from online_lda._inference.top_words import duplicate_topics
from online_lda._learning.learner import Learner
from online_lda._model.topic_model import TopicModel
from online_lda._quality.comparison import topic_cosines
from online_lda._quality.evaluation import Cooccurrence

_SAMPLE_DOCS, _SAMPLE_ENTRIES = 32, 4000  # of a batch, at most
_SAMPLE_HALF_LIFE, _UNKNOWN_HALF_LIFE = 200, 2000  # documents
_RECENT_DOCS, _RECENT_ENTRIES = 4096, 800_000


class TopicHealth(NamedTuple):
    npmi: float  # the mean over topics, on the recent documents
    unused: int
    duplicates: int
    shares: list[float]  # by topic, of the recent tokens
    generations: list[int]


class StreamHealth:
    """It only reads the learner, so how often it is asked has no effect on the model."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._splitter = learner, TokenSplitter()
        self._held_out = np.zeros(3)  # fading sums: tokens, and their two log likelihoods
        self._tokens = np.zeros(2)  # likewise: unknown ones, and all
        self._recent: deque[Counts] = deque()
        self._n_docs = self._n_entries = 0
        self._last_saved = learner.model() if learner.is_ready else None

    @property
    def perplexities(self) -> tuple[float, float]:
        """The model's, and the unigram baseline's, on the latest samples."""
        n_tokens, model, unigram = self._held_out.tolist()
        return (exp(-model / n_tokens), exp(-unigram / n_tokens)) if n_tokens else (nan, nan)

    @property
    def unknown_ratio(self) -> float:
        unknown, total = self._tokens.tolist()
        return unknown / total if total else nan

    def observe(self, known: Counts, n_unknown: float) -> None:
        """Take in a batch's known words, by slot, and the number of its other tokens."""
        self._tokens *= 2 ** (-known.n_docs / _UNKNOWN_HALF_LIFE)
        self._tokens += n_unknown, n_unknown + known.n_tokens
        self._recent.append(part := known.first(_RECENT_DOCS, _RECENT_ENTRIES))
        self._n_docs, self._n_entries = self._n_docs + part.n_docs, self._n_entries + len(part.rows)
        while len(self._recent) > 1 and (
            self._n_docs > _RECENT_DOCS or self._n_entries > _RECENT_ENTRIES
        ):
            oldest = self._recent.popleft()
            self._n_docs -= oldest.n_docs
            self._n_entries -= len(oldest.rows)

    def score(self, known: Counts) -> None:
        """Score the first documents of a batch that has not been learned yet, like `evaluate`."""
        known = cap_counts(known)[0]
        shown, hidden = self._splitter.split(known.first(_SAMPLE_DOCS, _SAMPLE_ENTRIES))
        if not len(hidden.rows):
            return
        model = completion_log_likelihoods(
            self._learner.beta(), self._learner.alpha, shown, hidden
        ).sum()
        unigram = self._learner.parameters().unigram_log_likelihood(hidden)
        self._held_out *= 2 ** (-hidden.n_docs / _SAMPLE_HALF_LIFE)
        self._held_out += hidden.n_tokens, model, unigram

    def of_topics(self) -> TopicHealth:
        top, documents = self._learner.topics.top_slots(), Counts.stacked(self._recent)
        npmi = nan
        if len(documents.rows):
            together = Cooccurrence(top, len(self._learner.vocabulary.words))
            together.add(documents.without_empty())
            npmi = float(together.npmi().mean())
        info, n_duplicates = self._learner.topic_info, int(duplicate_topics(top).sum())
        by_topic = info.shares.tolist(), info.generations.tolist()
        return TopicHealth(npmi, int(info.unused.sum()), n_duplicates, *by_topic)

    def movement(self, saved: TopicModel) -> float:
        """1 - the topics' mean cosine with the model of the last call. At first it is NaN."""
        earlier, self._last_saved = self._last_saved, saved
        return float(1 - topic_cosines(earlier, saved).mean()) if earlier else nan
