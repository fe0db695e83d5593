"""Reads a corpus, holds some of it out, and scores any library's topics on it in the same way."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer
from xopen import xopen

from online_lda._arrays import Doubles, Floats
from online_lda._corpus.counts import Counts
from online_lda._inference.completion import log_likelihoods
from online_lda._inference.e_step import SweepLimits, e_step
from online_lda._inference.word_weights import WordWeights
from online_lda._quality import evaluation
from online_lda._text.stop_words import resolve_stop_words

_HELD_OUT = 2000  # documents, and at most a fifth
_MISSING_WORD = 1e-6  # the probability of a word that a model lacks
_FOLD_IN_ALPHA, _FOLD_IN = 0.1, SweepLimits(warm_up_sweeps=50, max_sweeps=0)

_StopWords = str | list[str]


class Score(NamedTuple):
    perplexity: float
    npmi: float
    diversity: float
    duplicates: int


@dataclass(frozen=True)
class Corpus:
    """Shuffled training documents, and held-out ones dealt into a shown and a hidden half."""

    name: str
    words: list[str]
    train: sp.csr_matrix
    shown: Counts
    hidden: Counts
    texts: list[str]  # of the training documents; none if the corpus came as counts
    labels: list[str]  # of the training documents, if every record has one

    @classmethod
    def read(
        cls, path: Path, passage_words: int = 0, stop_words: _StopWords = "english"
    ) -> "Corpus":
        """JSON Lines with a "text" field, or counts in LDA-C format if the name has ".ldac".

        With `passage_words`, each text is cut into documents of that many words.
        """
        name = path.name.split(".")[0]
        if ".ldac" in path.suffixes:
            rng = np.random.default_rng(0)
            test, train = _split(_lines(path), rng)
            counts = _from_lda_c(test + train)
            words = list(map(str, range(counts.shape[1])))
            return cls(name, words, counts[len(test) :], *_halves(counts[: len(test)], rng), [], [])
        records = read_records(path)
        texts, labels = ([record.get(key) for record in records] for key in ("text", "label"))
        if passage_words:
            return cls.of_texts(name, _passages(texts, passage_words), stop_words)
        return cls.of_texts(name, texts, stop_words, labels if all(labels) else ())

    @classmethod
    def of_texts(
        cls,
        name: str,
        texts: list[str],
        stop_words: _StopWords = "english",
        labels: Sequence[str] = (),
    ) -> "Corpus":
        rng, counter = np.random.default_rng(0), word_counter(stop_words)
        test, train = _split(texts, rng)
        counts = counter.fit_transform(train).sorted_indices()
        words = counter.get_feature_names_out().tolist()
        _, labels = _split(list(labels), np.random.default_rng(0))
        return cls(name, words, counts, *_halves(counter.transform(test), rng), train, labels)

    def perplexity(self, beta: Floats | Doubles) -> float:
        """By plain EM with one fixed prior, so that it speaks of any library's topics alone."""
        by_word = (beta / beta.sum(axis=1, keepdims=True, dtype=np.float64)).T
        weights = WordWeights.of(np.ascontiguousarray(by_word, np.float32))
        prior = np.full(len(beta), _FOLD_IN_ALPHA, np.float32)
        gamma = e_step(self.shown, weights, prior, _FOLD_IN).weights[:, : len(beta)]
        theta = gamma / gamma.sum(axis=1, keepdims=True)
        likelihood = log_likelihoods(weights, theta, self.hidden).sum()
        return float(np.exp(-likelihood / self.hidden.n_tokens))

    def score(self, beta: Floats | Doubles) -> Score:
        """As `online_lda.evaluate` does, but with co-occurrence from the training documents."""
        top = evaluation.top_words(beta)
        together = evaluation.Cooccurrence(top, len(self.words))
        together.add(_as_counts(self.train))
        return Score(
            self.perplexity(beta),
            float(together.npmi().mean()),
            evaluation.diversity(top),
            evaluation.duplicates(top),
        )

    def aligned(self, beta: Floats | Doubles, words: list[str]) -> Doubles:
        """Topics over other words, moved to this corpus's columns."""
        place = {word: i for i, word in enumerate(words)}
        columns = np.array([place.get(word, -1) for word in self.words])
        moved = np.where(columns >= 0, beta[:, columns], 0).astype(np.float64)
        return np.where(columns >= 0, moved / moved.sum(axis=1, keepdims=True), _MISSING_WORD)


def word_counter(stop_words: _StopWords = "english") -> CountVectorizer:
    return CountVectorizer(
        token_pattern=r"\b[^\W\d_]{3,30}\b",
        stop_words=stop_words,
        min_df=5,
        max_df=0.5,
        max_features=30_000,
    )


def dropped_by_any() -> list[str]:
    """Stop words that hold a learner which reads text to the same words as one that gets counts."""
    ours = {piece for word in resolve_stop_words("en") for piece in word.split("'")}
    return sorted(ours | word_counter().get_stop_words() | {"amp"})  # of "&amp;"


def read_records(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in _lines(path)]


def _lines(path: Path) -> list[str]:
    with xopen(path, encoding="utf-8", threads=0) as file:
        return [line for line in file if line.strip()]


def _passages(texts: list[str], size: int) -> list[str]:
    cut = (text.split() for text in texts)
    return [" ".join(words[i : i + size]) for words in cut for i in range(0, len(words), size)]


def _split(lines: list[str], rng: np.random.Generator) -> tuple[list[str], list[str]]:
    """Shuffled: those that are held out, and the rest."""
    lines, n = [lines[i] for i in rng.permutation(len(lines))], min(_HELD_OUT, len(lines) // 5)
    return lines[:n], lines[n:]


def _halves(test: sp.csr_matrix, rng: np.random.Generator) -> tuple[Counts, Counts]:
    whole, shown = _as_counts(test), rng.binomial(test.data, 0.5).astype(np.float32)
    return whole.with_counts(shown), whole.with_counts(whole.counts - shown)


def _from_lda_c(lines: list[str]) -> sp.csr_matrix:
    entries = [line.replace(":", " ").split()[1:] for line in lines]
    columns, counts = np.array([n for row in entries for n in row], np.int64).reshape(-1, 2).T
    starts = np.cumsum([0, *(len(row) // 2 for row in entries)])
    return sp.csr_matrix((counts, columns, starts)).sorted_indices()


def _as_counts(matrix: sp.csr_matrix) -> Counts:
    starts, rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return Counts(starts, rows, matrix.data.astype(np.float32))
