"""Short names for topics."""

from collections.abc import Sequence

import numpy as np

from online_lda._arrays import Floats, top_columns

_LABEL_WORDS = 3
_CHOSEN_FROM = 20


def distinctive_words(topic: Floats, overall: Floats, words: Sequence[str]) -> str:
    """The top words that add most to a topic's divergence from the whole stream."""
    top = top_columns(topic, _CHOSEN_FROM)
    gains = topic[top] * np.log(topic[top] / overall[top])
    return " ".join(words[w] for w in top[top_columns(gains, _LABEL_WORDS)])
