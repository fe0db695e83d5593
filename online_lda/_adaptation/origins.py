"""Where each of a candidate's topics came from, and what a person has asked of it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints

# A topic's *role* is one of these, or else the number of its seed in the settings. The learner
# splits, merges and removes only free topics.
FREE = -1
PINNED = -2  # a person merged or split it
DROPPED = -3  # it is not published. It keeps its documents, so that its subject is not born again.
BACKGROUND = -4

NO_TOPIC = -1


class Origin(NamedTuple):
    """A candidate's topic, in terms of the columns of the learner's own topics."""

    heir_of: int = NO_TOPIC  # the topic whose id it keeps
    parts: Mapping[int, float] = {}  # the fraction of each topic's tokens that it has taken over
    born_from: int = NO_TOPIC  # if it has no parts, the topic that lost most words to it

    def scaled(self, fraction: float) -> "Origin":
        return self._replace(parts={k: fraction * part for k, part in self.parts.items()})

    def joined(self, other: "Origin") -> "Origin":
        topics = self.parts.keys() | other.parts.keys()
        parts = {k: self.parts.get(k, 0) + other.parts.get(k, 0) for k in sorted(topics)}
        heir_of = other.heir_of if self.heir_of == NO_TOPIC else self.heir_of
        return self._replace(heir_of=heir_of, parts=parts)


def is_named(roles: Ints) -> Flags:
    """(K,) whether each topic is seeded or the background, so that its meaning is given."""
    return np.asarray((roles >= 0) | (roles == BACKGROUND))


def unchanged(n_topics: int) -> list[Origin]:
    return list(_unchanged(n_topics))


@lru_cache(maxsize=1)  # every review asks for them
def _unchanged(n_topics: int) -> tuple[Origin, ...]:
    return tuple(Origin(topic, {topic: 1.0}) for topic in range(n_topics))


def carried_over(amounts: Doubles, origins: Sequence[Origin]) -> Doubles:
    """Convert `amounts` (..., K), such as shares, from the learner's topics to the candidate's."""
    result = np.zeros((*amounts.shape[:-1], len(origins)))
    for topic, origin in enumerate(origins):
        for source, fraction in origin.parts.items():
            result[..., topic] += fraction * amounts[..., source]
    return result
