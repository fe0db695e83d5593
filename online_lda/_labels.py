"""Short names for topics."""

import numpy as np

from online_lda._model import TopicModel, top_columns

_LABEL_WORDS = 3
_CHOSEN_FROM = 20


def labels(model: TopicModel) -> list[str]:
    """For each topic, the top words that add most to its divergence from the whole stream."""
    overall = model._word_frequencies
    names = []
    for topic in model.beta:
        top = top_columns(topic, _CHOSEN_FROM)
        distinctive = top[top_columns(topic[top] * np.log(topic[top] / overall[top]), _LABEL_WORDS)]
        names.append(" ".join(model.words[w] for w in distinctive))
    return names
