"""Reads a corpus, holds some of it out, and evaluates every library's topics in the same way."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer
from xopen import xopen

from online_lda import TopicModel
from online_lda._arrays import Doubles, Floats
from online_lda._corpus.counts import Counts
from online_lda._inference.completion import log_likelihoods
from online_lda._inference.e_step import SweepLimits, e_step
from online_lda._inference.word_weights import WordWeights
from online_lda._quality import evaluation
from online_lda._text.rules.stop_words import resolve_stop_words

_HELD_OUT_DOCS = 2000  # or a fifth of the corpus, if that is fewer
_MISSING_WORD_PROBABILITY = 1e-6  # given to a word of the corpus that a model lacks
# Held-out documents' topic proportions are estimated with these, whichever library is evaluated.
_FOLD_IN_ALPHA = 0.1
_MOST_FOLD_IN_PRIOR = 10.0  # summed over the topics. More would outweigh a document's own words
_FOLD_IN_SWEEPS = SweepLimits(warm_up_sweeps=50, max_sweeps=0)

_StopWords = str | list[str]


class Quality(NamedTuple):
    """The measures of a set of topics. `online_lda.Evaluation` defines them."""

    perplexity: float
    npmi: float
    diversity: float
    duplicates: int


@dataclass(frozen=True)
class Corpus:
    """Shuffled training documents, and held-out documents for document completion.

    Each held-out document's tokens are split at random. Its topic proportions are estimated from
    the `shown` half, and perplexity is measured on the `hidden` half.
    """

    name: str
    words: list[str]  # (V,)
    train: sp.csr_matrix  # (documents, V) word counts
    shown: Counts
    hidden: Counts
    texts: list[str]  # the training documents; empty if the file had only counts
    labels: list[str]  # the training documents' labels; empty unless every record has one

    @classmethod
    def read(
        cls, path: Path, passage_words: int = 0, stop_words: _StopWords = "english"
    ) -> "Corpus":
        """Read JSON Lines with a "text" field, or counts in LDA-C format if the name has ".ldac".

        With `passage_words`, each text is cut into documents of that many words.
        """
        name = path.name.split(".")[0]
        if ".ldac" in path.suffixes:
            return cls._from_lda_c(name, _read_lines(path))
        records = read_records(path)
        texts = [record["text"] for record in records]
        if passage_words:
            return cls.from_texts(name, _cut_into_passages(texts, passage_words), stop_words)
        labels = [record.get("label", "") for record in records]
        return cls.from_texts(name, texts, stop_words, labels if all(labels) else ())

    @classmethod
    def from_texts(
        cls,
        name: str,
        texts: list[str],
        stop_words: _StopWords = "english",
        labels: Sequence[str] = (),
    ) -> "Corpus":
        """Hold some texts out, and count the words of the rest with `count_vectorizer`."""
        rng = np.random.default_rng(0)
        held_out, train = _hold_out(texts, rng)
        # The same seed shuffles the labels into the same order as the texts.
        _, train_labels = _hold_out(list(labels), np.random.default_rng(0))
        vectorizer = count_vectorizer(stop_words)
        counts = vectorizer.fit_transform(train).sorted_indices()
        words = vectorizer.get_feature_names_out().tolist()
        shown, hidden = _split_tokens(vectorizer.transform(held_out), rng)
        return cls(name, words, counts, shown, hidden, train, train_labels)

    @classmethod
    def _from_lda_c(cls, name: str, lines: list[str]) -> "Corpus":
        rng = np.random.default_rng(0)
        held_out, train = _hold_out(lines, rng)
        counts = _parse_lda_c(held_out + train)
        words = list(map(str, range(counts.shape[1])))
        shown, hidden = _split_tokens(counts[: len(held_out)], rng)
        return cls(name, words, counts[len(held_out) :], shown, hidden, texts=[], labels=[])

    def shown_matrix(self) -> sp.csr_matrix:
        """The shown halves as a count matrix, for a model's own scorer."""
        shown, shape = self.shown, (self.shown.n_docs, len(self.words))
        return sp.csr_matrix((shown.counts, shown.rows, shown.starts), shape)

    def perplexity(self, beta: Floats | Doubles) -> float:
        """The held-out perplexity of (K, V) topics.

        Topic proportions are estimated by plain EM with one fixed prior, so the result depends
        only on the topics, and not on a library's own inference.
        """
        by_word = (beta / beta.sum(axis=1, keepdims=True, dtype=np.float64)).T
        weights = WordWeights.of(np.ascontiguousarray(by_word, np.float32))
        alpha = min(_FOLD_IN_ALPHA, _MOST_FOLD_IN_PRIOR / len(beta))
        prior = np.full(len(beta), alpha, np.float32)
        gamma = e_step(self.shown, weights, prior, _FOLD_IN_SWEEPS).weights[:, : len(beta)]
        return self.hidden_perplexity(weights, gamma / gamma.sum(axis=1, keepdims=True))

    def hidden_perplexity(self, topics: WordWeights, theta: Floats) -> float:
        """The perplexity of the hidden tokens, given (held-out documents, K) topic proportions."""
        log_likelihood = log_likelihoods(topics, theta, self.hidden).sum()
        return float(np.exp(-log_likelihood / self.hidden.n_tokens))

    def quality(self, beta: Floats | Doubles) -> Quality:
        """Evaluate (K, V) topics. NPMI counts co-occurrence in the training documents."""
        top_words = evaluation.top_words(beta)
        cooccurrence = evaluation.Cooccurrence(top_words, len(self.words))
        cooccurrence.add(_as_counts(self.train))
        return Quality(
            self.perplexity(beta),
            float(cooccurrence.npmi().mean()),
            evaluation.diversity(top_words),
            evaluation.duplicates(top_words),
        )

    def align(self, beta: Floats | Doubles, words: Sequence[str]) -> Doubles:
        """Convert topics whose columns are `words` into (K, V) topics over this corpus's words."""
        column_of = {word: i for i, word in enumerate(words)}
        columns = np.array([column_of.get(word, -1) for word in self.words])
        moved = np.where(columns >= 0, beta[:, columns], 0).astype(np.float64)
        normalised = moved / moved.sum(axis=1, keepdims=True)
        return np.where(columns >= 0, normalised, _MISSING_WORD_PROBABILITY)

    def topics_of(self, model: TopicModel) -> Doubles:
        """The topics of a model that chose its own vocabulary, over this corpus's words."""
        return self.align(model.beta, model.words)


def count_vectorizer(stop_words: _StopWords = "english") -> CountVectorizer:
    """The vectoriser that makes the count matrix which every library is given."""
    return CountVectorizer(
        token_pattern=r"\b[^\W\d_]{3,30}\b",
        stop_words=stop_words,
        min_df=5,
        max_df=0.5,
        max_features=30_000,
    )


def combined_stop_words() -> list[str]:
    """The stop words of both online-lda and scikit-learn.

    A count matrix without them does not penalise a model of raw text for the words that it drops.
    """
    ours = {piece for word in resolve_stop_words("en") for piece in word.split("'")}
    return sorted(ours | count_vectorizer().get_stop_words() | {"amp"})  # as in "&amp;"


def read_records(path: Path) -> list[dict[str, str]]:
    """Read a JSON Lines file, which may be compressed."""
    return [json.loads(line) for line in _read_lines(path)]


def write_texts(path: Path, texts: Iterable[str]) -> Path:
    """Write JSON Lines with a "text" field, and return the path."""
    with path.open("w") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    return path


def _read_lines(path: Path) -> list[str]:
    with xopen(path, encoding="utf-8", threads=0) as file:
        return [line for line in file if line.strip()]


def _cut_into_passages(texts: list[str], n_words: int) -> list[str]:
    return [
        " ".join(words[first : first + n_words])
        for words in (text.split() for text in texts)
        for first in range(0, len(words), n_words)
    ]


def _hold_out(items: list[str], rng: np.random.Generator) -> tuple[list[str], list[str]]:
    """Shuffle the items, and return the held-out ones and the rest."""
    shuffled = [items[i] for i in rng.permutation(len(items))]
    n_held_out = min(_HELD_OUT_DOCS, len(items) // 5)
    return shuffled[:n_held_out], shuffled[n_held_out:]


def _split_tokens(matrix: sp.csr_matrix, rng: np.random.Generator) -> tuple[Counts, Counts]:
    """Assign each token at random to the shown or the hidden half of its document."""
    whole = _as_counts(matrix)
    shown = rng.binomial(matrix.data, 0.5).astype(np.float32)
    return whole.with_counts(shown), whole.with_counts(whole.counts - shown)


def _parse_lda_c(lines: list[str]) -> sp.csr_matrix:
    entries = [line.replace(":", " ").split()[1:] for line in lines]
    columns, counts = np.array([n for row in entries for n in row], np.int64).reshape(-1, 2).T
    starts = np.cumsum([0, *(len(row) // 2 for row in entries)])
    return sp.csr_matrix((counts, columns, starts)).sorted_indices()


def _as_counts(matrix: sp.csr_matrix) -> Counts:
    starts, rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    return Counts(starts, rows, matrix.data.astype(np.float32))
