"""Each topic's identity and age, and what the stream has lately made of it."""

from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints

_RECENT = 10  # times as fast as the model forgets
_UNUSED_BELOW = 0.1  # of an equal share


@dataclass(slots=True)
class Lives:
    """All are (K,). A topic's support is the sum of its β over its tokens, per token of the stream.

    That falls both when the topic loses its documents and when they stop using its top words.
    """

    generations: Ints  # how often the topic has been recycled
    born: Ints  # documents that the model had learned by then
    ages: Ints  # in documents: the clock of the topic's step size
    shares: Doubles  # of the recent tokens
    support: Doubles  # recent
    usual_support: Doubles  # over the memory of the topic itself

    @classmethod
    def new(cls, n_topics: int) -> "Lives":
        generations, born, ages = np.zeros((3, n_topics), np.int64)
        support, usual_support = np.zeros((2, n_topics))
        return cls(generations, born, ages, np.full(n_topics, 1 / n_topics), support, usual_support)

    @property
    def unused(self) -> Flags:
        return self.shares < _UNUSED_BELOW / len(self.shares)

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

    def renew(self, topics: Ints, shares: Doubles) -> None:
        self.generations[topics] += 1
        self.ages[topics] = 0
        self.support[topics] = self.usual_support[topics] = 0
        self.shares[topics] = shares
        self.shares /= self.shares.sum()
