"""What the learner tracks about each topic besides its counts: generation, age and share."""

from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints
from online_lda._inference.top_words import TOP_WORDS

_UNUSED_BELOW = 0.1  # a topic is unused if it has under this fraction of an equal share


def unused(shares: Doubles) -> Flags:
    return shares < _UNUSED_BELOW / len(shares)


@dataclass(slots=True)
class TopicInfo:
    """Arrays with one element or row for each topic."""

    generations: Ints  # rises each time that the topic's id takes a new meaning
    highest_generations: Ints  # the same as `generations`, unless the model was rolled back
    born: Ints  # the documents that the model had counted when this generation began
    ages: Ints  # in documents. A topic's age decides its step size.
    shares: Doubles  # each topic's fraction of the recent tokens
    first_words: Ints  # (K, TOP_WORDS) the slots of this generation's original top words, or -1
    first_beta: Doubles  # their original probabilities, or zeros before the first review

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
        """(K,) the total original probability of each topic's original top words."""
        return np.asarray(self.first_beta.sum(axis=1))

    def next_generation(self, topics: Ints) -> None:
        self.highest_generations[topics] += 1
        self.generations[topics] = self.highest_generations[topics]

    def forget(self, slots: Ints) -> None:
        """Remove words that have left the topics from every topic's original top words."""
        self.first_words[np.isin(self.first_words, slots)] = -1
