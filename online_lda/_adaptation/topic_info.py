"""Each topic's identity and age, and what the stream has lately made of it."""

from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints
from online_lda._inference.top_words import TOP_WORDS

_UNUSED_BELOW = 0.1  # of an equal share


def unused(shares: Doubles) -> Flags:
    return shares < _UNUSED_BELOW / len(shares)


@dataclass(slots=True)
class TopicInfo:
    """By topic."""

    generations: Ints  # a new one each time that the topic's id takes another meaning
    highest_generations: Ints  # the same, unless the model was rolled back
    born: Ints  # documents that the model had learned by then
    ages: Ints  # in documents: the clock of the topic's step size
    shares: Doubles  # of the recent tokens
    first_words: Ints  # (K, TOP_WORDS) the slots by which this generation was first known, or -1
    first_beta: Doubles  # their probabilities then, or zeros before the first review

    @classmethod
    def new(cls, n_topics: int) -> "TopicInfo":
        return cls(
            generations=np.zeros(n_topics, np.int64),
            highest_generations=np.zeros(n_topics, np.int64),
            born=np.zeros(n_topics, np.int64),
            ages=np.zeros(n_topics, np.int64),
            shares=np.full(n_topics, 1 / n_topics),
            first_words=np.full((n_topics, TOP_WORDS), -1),
            first_beta=np.zeros((n_topics, TOP_WORDS)),
        )

    @property
    def unused(self) -> Flags:
        return unused(self.shares)

    @property
    def first_mass(self) -> Doubles:
        return np.asarray(self.first_beta.sum(axis=1))

    def next_generation(self, topics: Ints) -> None:
        self.highest_generations[topics] += 1
        self.generations[topics] = self.highest_generations[topics]

    def forget(self, slots: Ints) -> None:
        """Their words have left the vocabulary, so the topics that were known by them lose them."""
        self.first_words[np.isin(self.first_words, slots)] = -1
