"""Each topic's identity and age, and what the stream has lately made of it."""

from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints
from online_lda._inference.top_words import TOP_WORDS

_RECENT = 10  # times as fast as the model forgets
_UNUSED_BELOW = 0.1  # of an equal share


def unused(shares: Doubles) -> Flags:
    return shares < _UNUSED_BELOW / len(shares)


@dataclass(slots=True)
class Lives:
    """By topic. A topic's support is the sum of its β over its tokens, per token of the stream.

    That falls both when the topic loses its documents and when they stop using its top words.
    """

    generations: Ints  # a new one each time that the topic's id takes another meaning
    highest_generations: Ints  # the same, unless the model was rolled back
    born: Ints  # documents that the model had learned by then
    ages: Ints  # in documents: the clock of the topic's step size
    shares: Doubles  # of the recent tokens
    support: Doubles  # recent
    usual_support: Doubles  # over the memory of the topic itself
    first_words: Ints  # (K, TOP_WORDS) the slots by which this generation was first known, or -1
    first_beta: Doubles  # their probabilities then, or zeros while the topic has not settled

    @classmethod
    def new(cls, n_topics: int) -> "Lives":
        return cls(
            generations=np.zeros(n_topics, np.int64),
            highest_generations=np.zeros(n_topics, np.int64),
            born=np.zeros(n_topics, np.int64),
            ages=np.zeros(n_topics, np.int64),
            shares=np.full(n_topics, 1 / n_topics),
            support=np.zeros(n_topics),
            usual_support=np.zeros(n_topics),
            first_words=np.full((n_topics, TOP_WORDS), -1),
            first_beta=np.zeros((n_topics, TOP_WORDS)),
        )

    @property
    def unused(self) -> Flags:
        return unused(self.shares)

    @property
    def first_mass(self) -> Doubles:
        return np.asarray(self.first_beta.sum(axis=1))

    @property
    def relevance(self) -> Doubles:
        """About 1 on a steady stream, and towards 0 once the topic's subject has left it."""
        return (self.support + 1e-30) / (self.usual_support + 1e-30)

    def observe(self, shares: Doubles, support: Doubles, rho: Doubles, half_lives: float) -> None:
        """Take in a batch, which was this many `half_lives` long."""
        rates = np.maximum(rho, 1 - 2 ** (-_RECENT * half_lives))
        self.shares += rates.min() * (shares - self.shares)
        self.support += rates * (support - self.support)
        self.usual_support += rho * (support - self.usual_support)

    def restart(self, topics: Ints, shares: Doubles) -> None:
        self.ages[topics] = 0
        self.support[topics] = self.usual_support[topics] = 0
        self.shares[topics] = shares
        self.shares /= self.shares.sum()

    def next_generation(self, topics: Ints) -> None:
        self.highest_generations[topics] += 1
        self.generations[topics] = self.highest_generations[topics]
        self.first_beta[topics] = 0

    def forget(self, slots: Ints) -> None:
        """Their words have left the vocabulary, so the topics that were known by them lose them."""
        self.first_words[np.isin(self.first_words, slots)] = -1
