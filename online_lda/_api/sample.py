"""Draws documents by LDA's generative process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from online_lda._arrays import Doubles
from online_lda._errors import SettingError
from online_lda._ram import require_memory
from online_lda._settings import check_alpha, check_number

_BYTES_PER_TOKEN, _BYTES_PER_CELL = 48, 24


@dataclass(frozen=True, slots=True)
class Sample:
    """What `sample` drew."""

    counts: Any  # (documents, V) a SciPy CSR array
    theta: Doubles  # (documents, K) each document's topic shares
    beta: Doubles  # (K, V)


def sample(
    n_docs: int,
    *,
    length: int = 100,
    alpha: float | Sequence[float] | ArrayLike = 0.1,
    beta: ArrayLike | None = None,
    n_topics: int = 20,
    n_words: int = 1000,
    eta: float = 0.01,
    seed: int = 0,
) -> Sample:
    """Documents of `length` tokens each, from the topics in `beta`, such as a model's.

    Without `beta`, `n_topics` of `n_words` are first drawn from the prior `eta`.
    """
    n_docs, length = check_number("n_docs", n_docs), check_number("length", length)
    rng = np.random.default_rng(check_number("seed", seed))
    topics = None if beta is None else _topics(beta)
    if topics is not None:
        n_topics, n_words = topics.shape
    n_topics, n_words = check_number("n_topics", n_topics), check_number("n_words", n_words)
    n_bytes = _BYTES_PER_TOKEN * n_docs * length + _BYTES_PER_CELL * n_topics * (n_docs + n_words)
    require_memory(n_bytes, f"{n_docs:,} documents of {length:,} tokens", "Draw fewer at a time")
    if topics is None:
        topics = rng.dirichlet(np.full(n_words, check_number("eta", eta)), n_topics)
    theta = rng.dirichlet(check_alpha(alpha, n_topics), n_docs)
    tokens = rng.multinomial(length, theta).T  # (K, documents)
    documents = np.repeat(np.tile(np.arange(n_docs), n_topics), tokens.ravel())
    words = [
        rng.choice(n_words, n, p=topic) for topic, n in zip(topics, tokens.sum(1), strict=True)
    ]
    entries = np.ones_like(documents), (documents, np.concatenate(words))
    return Sample(sp.csr_array(entries, shape=(n_docs, n_words)), theta, topics)


def _topics(beta: ArrayLike) -> Doubles:
    topics = np.asarray(beta)
    is_table = topics.ndim == 2 and topics.size and topics.dtype.kind in "iuf"
    if not (is_table and topics.min() >= 0 and np.allclose(topics.sum(axis=1), 1, atol=1e-3)):
        raise SettingError(
            "beta must have a row of probabilities, with a sum of 1, for each topic."
        )
    return np.asarray(topics / topics.sum(axis=1, keepdims=True, dtype=np.float64))
