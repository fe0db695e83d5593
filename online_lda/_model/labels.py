"""Makes a topic's default label from its most distinctive words."""

from collections.abc import Sequence

import numpy as np

from online_lda._arrays import Floats, top_columns

_LABEL_WORDS = 3
_TOP_WORDS_CONSIDERED = 20  # top words: more would let rare words into a label


def distinctive_words(topic: Floats, overall: Floats, words: Sequence[str]) -> str:
    """Join the top words that add most to the topic's KL divergence from `overall`, both (V,)."""
    top = top_columns(topic, _TOP_WORDS_CONSIDERED)
    gains = topic[top] * np.log(topic[top] / overall[top])
    return " ".join(words[w] for w in top[top_columns(gains, _LABEL_WORDS)])
