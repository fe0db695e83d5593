"""A topic's measures from a batch fit, and the test of whether they still describe it."""

import zlib
from collections.abc import Sequence
from math import isclose

import numpy as np
from msgspec import Struct

from online_lda._inference.top_words import TOP_WORDS
from online_lda._model.beta import Beta

# Removing a rare word, or editing another topic, moves the norm by less than this fraction.
_SAME_NORM_WITHIN = 1e-3


class Signature(Struct, frozen=True, array_like=True):
    """Recognises a topic, whatever may have changed it, without spelling its words."""

    generation: int
    top_words: int  # a CRC-32 of them, in alphabetical order
    norm: float  # Euclidean, of its word probabilities

    @classmethod
    def of(cls, beta: Beta, topic: int, words: Sequence[str], generation: int) -> "Signature":
        top = sorted(words[column] for column in beta.top_columns(topic, TOP_WORDS).tolist())
        checksum = zlib.crc32("\n".join(top).encode(errors="replace"))
        return cls(generation, checksum, float(np.linalg.norm(beta.row(topic))))

    def matches(self, other: "Signature") -> bool:
        is_same = (self.generation, self.top_words) == (other.generation, other.top_words)
        return is_same and isclose(self.norm, other.norm, rel_tol=_SAME_NORM_WITHIN)


class TopicQuality(Struct, frozen=True):
    """docs/guides/trusting-topics.md defines the measures."""

    signature: Signature  # of the topic that was measured
    stability: float | None  # None without refits
    coherence: float
    exclusivity: float


def measures(quality: TopicQuality | None) -> dict[str, float | None]:
    """The measures by name, which are all None for a topic that has none."""
    names = "stability", "coherence", "exclusivity"
    return {name: getattr(quality, name) if quality else None for name in names}
