"""Measures a model on held-out documents. See docs/guides/fitting.md#evaluate-a-model."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints, top_columns
from online_lda._corpus.counts import Counts
from online_lda._corpus.matrix import Documents
from online_lda._errors import InputError
from online_lda._inference.completion import TokenSplitter, completion_log_likelihoods
from online_lda._inference.top_words import TOP_WORDS, duplicate_topics
from online_lda._model.topic_model import TopicModel, require_model

_PIECE_DOCS = 256  # whose word pairs are counted at a time. A multiple of 64.


@dataclass(frozen=True, slots=True)
class Evaluation:
    """The measures of a model's quality that `evaluate` returns.

    Attributes:
        perplexity: The perplexity of a random half of each document's tokens, given the other half
            (document completion: Wallach et al. 2009). Lower is better. Compare it only on the
            same documents and vocabulary: a model that knows fewer rare words gets a lower figure.
        unigram_perplexity: The perplexity of the same tokens under the model's overall word
            frequencies alone. Useful topics have a `perplexity` well below it.
        npmi: The mean of `topic_npmi`, without its NaNs. Read it beside `duplicates`, because
            copies of a good topic raise it.
        topic_npmi: Each topic's coherence: the normalised pointwise mutual information (Bouma 2009)
            of its ten top words, averaged over their pairs. It runs from -1 (they never share a
            document) to 1 (they always do). It is by id, with NaN for a retired id and for a seeded
            topic without support.
        diversity: The fraction of all the topics' ten top words that are distinct.
        duplicates: The number of topics that share seven or more top words with an earlier topic.
        documents: The number of documents that had a word that the model knows.
        known_tokens: The number of tokens whose word the model knows.
        unknown_tokens: The number of other tokens, which no measure includes.

    Example:
        >>> from online_lda import OnlineLDA, evaluate
        >>> model = OnlineLDA(n_topics=2).partial_fit(["oil prices rose", "the team won"]).model
        >>> result = evaluate(model, ["oil prices rose, and gas prices rose", "zebra"])
        >>> result.documents, result.known_tokens, result.unknown_tokens
        (1, 5.0, 2.0)
    """

    perplexity: float
    unigram_perplexity: float
    npmi: float
    topic_npmi: tuple[float, ...]
    diversity: float
    duplicates: int
    documents: int
    known_tokens: float
    unknown_tokens: float


def evaluate(
    model: TopicModel, docs: Documents, *, words: Iterable[str] | None = None
) -> Evaluation:
    """Measure a model's perplexity, coherence and diversity on documents that it has not learned.

    Use at least 50 documents for each topic, because few documents give too low an NPMI. For NPMI
    alone, the training documents will do. The same model and documents give the same result.

    Args:
        model: The `TopicModel` to evaluate.
        docs: The documents, in any form that `TopicModel.transform` takes. They are read once, a
            batch at a time.
        words: The names of a matrix's columns, as for `TopicModel.transform`.

    Returns:
        An `Evaluation`.

    Raises:
        LDAError: A document is bad, or the documents have too few words that the model knows.

    Example:
        >>> from online_lda import evaluate, fit_batch, sample
        >>> counts = sample(300, n_topics=3, n_words=50, length=20).counts
        >>> result = evaluate(fit_batch(counts[:150], n_topics=3), counts[150:])
        >>> result.perplexity < result.unigram_perplexity
        True
    """
    require_model(model)
    return evaluate_counts(model, model._scorer.batches(docs, words))


def evaluate_counts(model: TopicModel, batches: Iterable[tuple[Counts, Counts]]) -> Evaluation:
    """Evaluate on pairs of counts: a batch's known words by model column, and all its words."""
    has_words = model._in_scores
    top, unigram = (
        model._beta.all_top_columns(TOP_WORDS)[has_words],
        np.log(model._word_frequencies),
    )
    cooccurrence, splitter = Cooccurrence(top, len(model.words)), TokenSplitter()
    likelihood = unigram_likelihood = n_hidden = n_known = n_unknown = 0.0
    for counts, whole in batches:
        n_known += counts.n_tokens
        n_unknown += whole.n_tokens - counts.n_tokens
        cooccurrence.add(counts.without_empty())
        shown, hidden = splitter.split(counts)
        likelihood += float(
            completion_log_likelihoods(model._scorer.beta, model.alpha, shown, hidden).sum()
        )
        unigram_likelihood += float(np.sum(hidden.counts * unigram[hidden.rows]))
        n_hidden += hidden.n_tokens
    if not n_hidden:
        raise InputError(
            f"too little to evaluate on: the model knows {n_known:,.0f} of the documents' "
            f"{n_known + n_unknown:,.0f} tokens."
        )
    npmi = np.full(len(has_words), np.nan)
    npmi[has_words] = cooccurrence.npmi()
    return Evaluation(
        perplexity=float(np.exp(-likelihood / n_hidden)),
        unigram_perplexity=float(np.exp(-unigram_likelihood / n_hidden)),
        npmi=float(npmi[has_words].mean()),
        topic_npmi=tuple(npmi.tolist()),
        diversity=diversity(top),
        duplicates=duplicates(top),
        documents=cooccurrence.n_docs,
        known_tokens=n_known,
        unknown_tokens=max(n_unknown, 0.0),
    )


def top_words(beta: Floats | Doubles) -> Ints:
    """(K, TOP_WORDS) the columns of each topic's most probable words."""
    return np.array([top_columns(topic, TOP_WORDS) for topic in beta])


class Cooccurrence:
    """Counts the documents that contain each of a topic's top words, and each pair of those."""

    def __init__(self, top: Ints, n_words: int) -> None:
        watched = np.unique(top)
        self._watched_index = np.full(n_words, -1)
        self._watched_index[watched] = np.arange(len(watched))
        self._top = self._watched_index[top]
        self._n_watched = len(watched)
        self._joint = np.zeros((*top.shape, top.shape[1]), np.int64)  # (K, top words, top words)
        self.n_docs = 0

    def add(self, batch: Counts) -> None:
        for piece in batch.renumbered(self._watched_index).pieces(_PIECE_DOCS):
            present = np.zeros((self._n_watched, _PIECE_DOCS), bool)
            present[piece.rows, piece.document_numbers()] = True
            for of_64_docs in np.packbits(present, axis=1).view(np.uint64).T:
                bits = of_64_docs[self._top]
                self._joint += np.bitwise_count(bits[:, :, None] & bits[:, None])
        self.n_docs += batch.n_docs

    def npmi(self) -> Doubles:
        """(K,) each topic's normalised pointwise mutual information (Bouma 2009), over pairs."""
        i, j = np.triu_indices(self._top.shape[1], 1)
        p = self._joint / self.n_docs
        both = p[:, i, j]
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.log(both / (p[:, i, i] * p[:, j, j])) / -np.log(both)
        # The formula is undefined for a pair in no document or in all, so those take its limits.
        values = np.select([both == 0, both == 1], [-1.0, 1.0], values)
        return np.asarray(values.sum(axis=1) / max(len(i), 1))


def diversity(top: Ints) -> float:
    """The fraction of all the topics' top words that are distinct."""
    return len(np.unique(top)) / top.size


def duplicates(top: Ints) -> int:
    """The number of topics that share most of their top words with an earlier topic."""
    return int(duplicate_topics(top).sum())
