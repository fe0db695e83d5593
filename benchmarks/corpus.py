"""Reads a corpus, and scores any library's topics on it in the same way."""

import json
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer
from xopen import xopen


def read_records(path):
    with xopen(path, threads=0) as file:
        return [json.loads(line) for line in file if line.strip()]


@dataclass(frozen=True)
class Split:
    """Training counts, and test documents whose tokens are dealt into a shown and a hidden half."""

    train: sp.csr_matrix
    shown: sp.csr_matrix
    hidden: sp.csr_matrix

    @classmethod
    def of(cls, path):
        rng = np.random.default_rng(0)
        texts = rng.permutation(np.array([r["text"] for r in read_records(path)], dtype=object))
        test_texts, train_texts = np.split(texts, [min(2000, len(texts) // 5)])
        counter = CountVectorizer(
            token_pattern=r"\b[^\W\d_]{3,30}\b",
            stop_words="english",
            min_df=5,
            max_df=0.5,
            max_features=30_000,
        )
        train, test = (
            counter.fit_transform(train_texts).sorted_indices(),
            counter.transform(test_texts),
        )
        shown = sp.csr_matrix((rng.binomial(test.data, 0.5), test.indices, test.indptr), test.shape)
        return cls(train, shown, test - shown)

    def perplexity(self, beta):
        """Of the hidden halves, after 50 EM steps on the shown halves with alpha 0.1."""
        beta = beta / beta.sum(axis=1, keepdims=True, dtype=np.float64)
        shown, hidden = self.shown.tocoo(), self.hidden.tocoo()

        def probabilities(theta, half):
            return np.einsum("ik,ki->i", theta[half.row], beta[:, half.col])

        theta = np.ones((shown.shape[0], len(beta)))
        for _ in range(50):
            ratios = shown.data / probabilities(theta, shown)
            theta = 0.1 + theta * (sp.coo_matrix((ratios, shown.coords), shown.shape) @ beta.T)
        theta /= theta.sum(axis=1, keepdims=True)
        return np.exp(-np.average(np.log(probabilities(theta, hidden)), weights=hidden.data))
