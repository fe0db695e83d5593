"""How seed words steer learning. See docs/explanation/number-of-topics.md#seeded-topics."""

from typing import NamedTuple

import numpy as np

from online_lda._arrays import Floats, Ints
from online_lda._corpus.counts import Counts
from online_lda._inference.topic_counts import TopicCounts
from online_lda._inference.word_weights import WordWeights

# A document's prior favours a seeded topic by this many tokens for each of its seed words, but the
# seeded topics together by under this fraction of its length.
_PRIOR_A_SEED, _SEEDED_PRIOR = 10.0, 0.5
# Every document's prior favours the background topic by this fraction of its length. That topic
# learns from a document in proportion to this power of the fraction that the others have, so it
# keeps no subject of its own. With a higher prior it takes most of each short text.
_BACKGROUND_PRIOR, _BACKGROUND_POWER = 0.03, 6
# Without the next two limits, a rare seed's topic would turn to some larger subject. A document may
# give it this many tokens for each seed word, so that a long one cannot by one passing mention.
_TOKENS_A_SEED = 50.0
_UNSEEDED_TOKENS = 0.7  # from documents without its seeds, for each token from those with one
# Documents are about a seeded topic if they hold most of its seed words' tokens, and this fraction
# of them have one.
_SEEDED_DOCS = 0.2
_LEAST_SMOOTHING = 1e-6  # a fraction of eta, so that an empty topic still has a distribution
_NONE = np.zeros(0, np.int64)


class Guidance(NamedTuple):
    """The seeded topics of a model, and their known seed words."""

    seeded: Ints = _NONE  # (S,) the topics
    slots: Ints = _NONE  # (W,) the distinct seed words
    is_seed: Floats = np.zeros((0, 0), np.float32)  # (W, S) 1 where the word is the topic's
    background: Ints = _NONE  # the background topic, if there is one

    @property
    def topics(self) -> Ints:
        return np.append(self.seeded, self.background) if len(self.background) else self.seeded

    def seeds_of(self, topic: int) -> Ints:
        """The slots of a topic's seed words."""
        return self.slots[self.is_seed[:, self.seeded == topic].any(axis=1)]

    def of_slots(self, slots: Ints) -> "Guidance":
        """The same, for words that are numbered by their places in `slots`."""
        _, places, kept = np.intersect1d(slots, self.slots, return_indices=True)
        return self._replace(slots=places, is_seed=self.is_seed[kept])

    def seed_tokens(self, batch: Counts) -> Floats:
        """(documents, S) how many of each topic's seed words each document has."""
        tokens = np.zeros((batch.n_docs, len(self.seeded)), np.float32)
        (entries,) = np.nonzero(np.isin(batch.rows, self.slots))
        order = np.argsort(self.slots)
        words = order[np.searchsorted(self.slots, batch.rows[entries], sorter=order)]
        documents = np.searchsorted(batch.starts, entries, "right") - 1
        np.add.at(tokens, documents, self.is_seed[words] * batch.counts[entries, None])
        return tokens

    def is_seeded_subject(self, group: Counts, sample: Counts) -> bool:
        """Whether a `group` of the `sample`'s documents is about one of the seeded topics."""
        seeds = self.seed_tokens(group)
        has_most = 2 * seeds.sum(axis=0) > self.seed_tokens(sample).sum(axis=0)
        return bool(np.any(has_most & ((seeds > 0).mean(axis=0) >= _SEEDED_DOCS)))

    def extra_priors(self, batch: Counts) -> Floats:
        """(documents, topics) what each document's prior has beyond alpha, for each of `topics`."""
        seeds, lengths = self.seed_tokens(batch), batch.document_sums(batch.counts)[:, None]
        most = _SEEDED_PRIOR * lengths / (seeds.sum(axis=1, keepdims=True) + 1)
        background = np.tile(_BACKGROUND_PRIOR * lengths, len(self.background))
        return np.hstack([seeds * np.minimum(_PRIOR_A_SEED, most), background], dtype=np.float32)

    def weights(self, batch: Counts, doc_tokens: Floats) -> Floats:
        """(documents, topics) the weight with which each of `topics` learns from each document."""
        seeds, tokens = self.seed_tokens(batch), doc_tokens[:, self.seeded].astype(float) + 1e-30
        weights = np.minimum(_TOKENS_A_SEED * seeds / tokens, 1)
        with_seed, without = (tokens * weights).sum(axis=0), (tokens * (seeds == 0)).sum(axis=0)
        limit = np.minimum(_UNSEEDED_TOKENS * with_seed / (without + 1e-30), 1)
        lengths = doc_tokens.sum(axis=1, keepdims=True) + 1e-30
        background = (
            np.maximum(1 - doc_tokens[:, self.background] / lengths, 0) ** _BACKGROUND_POWER
        )
        return np.hstack([np.where(seeds > 0, weights, limit), background], dtype=np.float32)

    def beta(self, topics: TopicCounts, eta: float, n_words: int) -> WordWeights:
        """Beta by slot, with less smoothing in the seeded topics that have learned little.

        Their smoothing would otherwise make them uniform, and they would take all the rare words.
        """
        beta = topics.beta(eta, n_words)
        if len(self.seeded):
            learned = topics.scales * topics.totals / topics.lambda_sums(eta, n_words)
            beta.offsets[self.seeded] *= np.maximum(learned[self.seeded], _LEAST_SMOOTHING)
        return beta

    def anchor(self, topics: TopicCounts) -> None:
        """Move all the counts of each seed word to its topic, or equally to its topics."""
        if len(self.slots):
            shares = self.is_seed / self.is_seed.sum(axis=1, keepdims=True)
            counts = np.zeros((len(self.slots), len(topics.totals)), np.float32)
            counts[:, self.seeded] = shares * topics.word_totals(self.slots)[:, None]
            topics.set_rows(self.slots, counts)
