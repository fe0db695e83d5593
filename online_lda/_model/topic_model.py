"""A trained model: topics to read, and documents to score against them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from online_lda._arrays import Doubles, Floats, top_columns
from online_lda._corpus.matrix import Documents
from online_lda._errors import InputError
from online_lda._inference.scoring import topic_counts
from online_lda._input.documents import Document
from online_lda._input.iterables import checked_item
from online_lda._input.messages import ParsedRecord
from online_lda._model.labels import distinctive_words
from online_lda._model.result_builder import ResultBuilder
from online_lda._model.results import Result
from online_lda._model.scorer import Scorer
from online_lda._settings import MIN_WEIGHT, check_number

_NOMINAL_TOKENS, _LEAST_SHARE = 1e6, 1e-9


class Inference(NamedTuple):
    """One document's posterior."""

    gamma: Doubles  # (K,) alpha plus its expected tokens in each topic
    phi: dict[str, Doubles]  # for each of its known words, (K,) probabilities of each topic


class Provenance(NamedTuple):
    model_id: str = ""
    snapshot: int | None = None
    user_labels: Mapping[int, str] = {}


class TopicModel:
    """Immutable, and safe to share between threads. It comes from `load` or `OnlineLDA.model`."""

    def __init__(
        self,
        beta: Floats,
        alpha: Floats,
        words: Sequence[str],
        stop_words: Iterable[str],
        shares: Doubles,
        generations: Sequence[int] = (),
        origin: Provenance = Provenance(),  # noqa: B008
    ) -> None:
        self._beta, self._alpha, self._shares = beta, alpha, shares
        self._words, self._generations = tuple(words), tuple(generations) or (0,) * len(alpha)
        self._stop_words, self._origin = frozenset(stop_words), origin
        self._scorer = Scorer(beta, alpha, self._words, self._stop_words)

    def __reduce__(self) -> tuple[object, ...]:
        parts = self._beta, self._alpha, self._words, self._stop_words, self._shares
        return TopicModel, (*parts, self._generations, self._origin)

    def __repr__(self) -> str:
        return f"<TopicModel: {len(self._alpha)} topics, {len(self._words):,} words>"

    @property
    def beta(self) -> Floats:
        """(K, V) each topic's probability of each word. Rows sum to 1."""
        return _read_only(self._beta)

    @property
    def alpha(self) -> Floats:
        """(K,) the Dirichlet prior on a document's topic shares."""
        return _read_only(self._alpha)

    @property
    def words(self) -> tuple[str, ...]:
        """The V words, in the order of beta's columns."""
        return self._words

    @property
    def generations(self) -> tuple[int, ...]:
        """A number for each topic, which changes when its id takes another meaning."""
        return self._generations

    @property
    def labels(self) -> tuple[str, ...]:
        """For each topic, the user's own label or else three distinctive words."""
        return self._labels

    @property
    def model_id(self) -> str:
        """Drawn once, when the model was created."""
        return self._origin.model_id

    @property
    def snapshot(self) -> int | None:
        """The number of the snapshot that this was read from, if it was."""
        return self._origin.snapshot

    def top_words(self, n: int = 10) -> list[list[tuple[str, float]]]:
        """For each topic, its `n` most probable words with their probabilities."""
        n = check_number("n", n)
        return [
            [(self._words[w], float(topic[w])) for w in top_columns(topic, n)]
            for topic in self._beta
        ]

    def transform(self, docs: Documents, *, words: Iterable[str] | None = None) -> Doubles:
        """(documents, K) the posterior mean of each document's topic shares.

        A document with no known word gets normalised alpha. A matrix has the model's columns,
        unless `words` names them.
        """
        parts = [self._scorer.weights(known) for known, _ in self._scorer.batches(docs, words)]
        return np.concatenate(parts or [np.empty((0, len(self._alpha)))])

    def score(
        self, docs: Documents, *, words: Iterable[str] | None = None, min_weight: float = MIN_WEIGHT
    ) -> list[dict[str, Any]]:
        """One result for each document, the same as a JSON line of `online-lda score`.

        `docs` is as for `transform`, and may also hold records such as {"id": "a1", "text": "..."}.
        A bad document does not raise: its result has the status "rejected".
        """
        builder = self._result_builder(check_number("min_weight", min_weight))
        batches = self._scorer.scored_records(docs, words)
        return [row for batch in batches for row in msgspec.to_builtins(builder.results(*batch))]

    def infer(self, doc: Document) -> Inference:
        """One document's gamma, and phi for each of its words that the model knows."""
        counts, _ = self._scorer.encode([checked_item(doc)])
        shares, by_entry = topic_counts(counts, self._scorer.beta, self._alpha)
        rows = zip(counts.rows, by_entry.astype(np.float64), strict=True)
        phi = {self._words[w]: row / row.sum() for w, row in rows}
        return Inference(shares[0].astype(np.float64) + self._alpha, phi)

    def to_pyldavis(
        self, docs: Documents | None = None, *, words: Iterable[str] | None = None
    ) -> dict[str, Any]:
        """The arguments of `pyLDAvis.prepare`, with each topic under its own id.

        The topics' sizes are those in `docs`, or else those in the model's recent stream.
        """
        tokens = self._shares * _NOMINAL_TOKENS
        if docs is not None:
            tokens = np.zeros(len(self._alpha))
            for counts, _ in self._scorer.batches(docs, words):
                tokens += counts.document_sums(counts.counts) @ self._scorer.weights(counts)
            if not tokens.any():
                raise InputError("no document has a word that the model knows.")
        tokens += _LEAST_SHARE * tokens.sum()  # pyLDAvis divides by each topic's size
        beta = self._beta / self._beta.sum(axis=1, keepdims=True, dtype=np.float64)
        return {
            "topic_term_dists": beta,
            # It only adds the documents up, so one stands for all.
            "doc_topic_dists": tokens[None] / tokens.sum(),
            "doc_lengths": tokens.sum(keepdims=True),
            # It writes the words into a script as they are, where "</script>" would end that.
            "vocab": [word.replace("<", "＜") for word in self._words],
            "term_frequency": tokens @ beta,
            "sort_topics": False,
            "start_index": 0,
        }

    def _result_builder(self, min_weight: float) -> ResultBuilder:
        return ResultBuilder(
            self.model_id, self.snapshot, self.generations, self.labels, min_weight
        )

    def _warm_up(self, earlier: "TopicModel | None") -> None:
        """Do the work now that the first caller would otherwise wait for."""
        self._scorer.warm_up(earlier._scorer if earlier else None)
        _ = self._labels

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        own, overall = self._origin.user_labels, self._word_frequencies
        return tuple(
            own.get(k) or distinctive_words(topic, overall, self._words)
            for k, topic in enumerate(self._beta)
        )

    @cached_property
    def _word_frequencies(self) -> Floats:
        """(V,) each word's probability in the stream as a whole."""
        return np.asarray(np.einsum("k,kw->w", self._shares.astype(np.float32), self._beta))


def score_records(
    model: TopicModel, records: Sequence[ParsedRecord], min_weight: float
) -> list[Result]:
    """Like `TopicModel.score` for one batch, without the cost of turning results into dicts."""
    if not records:
        return []
    scores = model._scorer.scores(model._scorer.encode([record.document for record in records]))
    return model._result_builder(min_weight).results(records, scores)


def require_model(model: object) -> None:
    if not isinstance(model, TopicModel):
        raise InputError(
            f"model is {type(model).__name__}, not a TopicModel. Pass lda.model or load(path)."
        )


def _read_only(array: Floats) -> Floats:
    return np.asarray(array.data.toreadonly())
