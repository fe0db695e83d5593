"""Streams of documents about one theme each, whose mixture of themes can change."""

import numpy as np
import scipy.sparse as sp

from online_lda import OnlineLDA

SIZE, N_THEMES = 30, 24
_ZIPF = 1 / np.arange(3, SIZE + 3)
THEMES = np.kron(np.eye(N_THEMES), _ZIPF / _ZIPF.sum())
WORDS = [f"t{theme}w{word}" for theme in range(N_THEMES) for word in range(SIZE)]


def stream(n_docs, weights, seed=0):
    """Each document's theme is drawn by `weights`, a dict."""
    rng, p = np.random.default_rng(seed), np.array([*weights.values()], float)
    return sp.csr_array(rng.multinomial(30, THEMES[rng.choice([*weights], n_docs, p=p / p.sum())]))


def equally(themes):
    return dict.fromkeys(themes, 1)


def nearest(model, theme):
    """The topic that is most like a theme, and their cosine."""
    row = dict(zip(WORDS, THEMES[theme], strict=True))
    weights = [row.get(word, 0) for word in model.words]
    found = model.beta @ weights / np.linalg.norm(model.beta, axis=1)
    return found.argmax(), found.max() / np.linalg.norm(THEMES[theme])


def grown(n_topics=10, age=20_000, **settings):
    """A learner of the first eight themes, with an open vocabulary."""
    lda = OnlineLDA(n_topics, **settings).fit([{WORDS[0]: 1}])
    return lda.partial_fit(stream(age, equally(range(8))), words=WORDS)


def changed_topics(before, after):
    return np.flatnonzero(np.not_equal(before.generations, after.generations)).tolist()
