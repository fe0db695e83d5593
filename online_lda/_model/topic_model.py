"""`TopicModel`: the immutable model that users inspect and score documents with."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import msgspec
import numpy as np

from online_lda._arrays import Doubles, Flags, Floats, Ints
from online_lda._corpus.matrix import Documents
from online_lda._errors import InputError, SettingError
from online_lda._inference.scoring import topic_counts
from online_lda._input.documents import Document
from online_lda._input.iterables import checked_item
from online_lda._input.messages import ParsedRecord
from online_lda._model.beta import BLANK_PROBABILITY, Beta, DenseBeta
from online_lda._model.columns import WideColumns
from online_lda._model.copies import without_copies
from online_lda._model.labels import make_labels
from online_lda._model.phrasing import Phrasing
from online_lda._model.result_builder import ResultBuilder
from online_lda._model.results import Result
from online_lda._model.scorer import Scorer
from online_lda._model.topic_quality import Signature, TopicQuality, measures
from online_lda._model.wording import Wording
from online_lda._settings import MIN_WEIGHT, check_number
from online_lda._text.rules.text_rules import TextRules

# For pyLDAvis: the corpus size to assume without documents, and a floor on a topic's share.
_NOMINAL_TOKENS, _LEAST_SHARE = 1e6, 1e-9
# A seeded topic has learned a word if that is this many times as probable as its least probable.
_LEARNED_ABOVE = 2.0
_QUOTED_WORDS = 100  # the length of a quoted passage, if the model learned whole documents


class Inference(NamedTuple):
    """One document's posterior, as `TopicModel.infer` returns it."""

    gamma: Doubles  # (K,) alpha plus the document's expected tokens in each topic
    phi: dict[str, Doubles]  # each known word's (K,) topic probabilities


class Provenance(NamedTuple):
    """Where a model came from, and the labels that the user gave its topics there."""

    model_id: str = ""
    snapshot: int | None = None
    user_labels: Mapping[int, str] = {}
    seeded: tuple[int, ...] = ()  # the ids of the seeded topics
    quality: Mapping[int, TopicQuality] = {}  # from a batch fit. Topics may have changed since.


class TopicModel:
    """A trained model: K topics over V words, which can score documents.

    Get one from `OnlineLDA.model`, `fit_batch`, `load` or `SnapshotReader.latest`, not from the
    constructor. It is immutable, so threads may share it.

    Example:
        >>> from online_lda import OnlineLDA
        >>> model = OnlineLDA(n_topics=2).partial_fit(["oil prices rose", "the team won"]).model
        >>> model.beta.shape
        (2, 5)
        >>> sorted(model.words)
        ['oil', 'prices', 'rose', 'team', 'won']
    """

    def __init__(
        self,
        beta: Floats | Beta,
        alpha: Floats,
        words: Sequence[str],
        stop_words: Iterable[str] | TextRules,
        shares: Doubles,
        generations: Sequence[int] = (),
        origin: Provenance = Provenance(),  # noqa: B008
        wording: Wording | None = None,
    ) -> None:
        self._beta = beta if isinstance(beta, Beta) else DenseBeta(beta)
        self._alpha, self._shares = alpha, shares
        self._words = tuple(words)
        self._generations = tuple(generations) or (0,) * len(alpha)
        if not isinstance(stop_words, TextRules):  # as in the pickle of a format-1 model
            stop_words = TextRules(frozenset(stop_words), version=1)
        self._rules = stop_words
        self._origin, self._wording = origin, wording or Wording.none()
        topics, ignored = self._beta.for_scorer()
        self._scorer = Scorer(topics, alpha, self._words, self._rules, self._in_scores, ignored)

    def __reduce__(self) -> tuple[object, ...]:
        parts = self._beta, self._alpha, self._words, self._rules, self._shares
        return TopicModel, (*parts, self._generations, self._origin, self._wording)

    def __repr__(self) -> str:
        return f"<TopicModel: {self.active.sum()} topics, {len(self._words):,} words>"

    @property
    def beta(self) -> Floats:
        """Each topic's word probabilities: a read-only (K, V) float32 array whose rows sum to 1.

        A compact model, or one of many topics, builds the array when it is first read, and raises
        `LDAError` if it cannot fit in RAM. Only `to_pyldavis` needs it too.
        """
        return _read_only(self._table)

    @property
    def alpha(self) -> Floats:
        """The Dirichlet prior on a document's topic proportions: a read-only (K,) float32 array."""
        return _read_only(self._alpha)

    @property
    def active(self) -> Flags:
        """Whether each topic id is in use: a (K,) array of booleans.

        An id is retired when its topic is merged into another, removed or dropped. Its row of
        `beta` is then uniform, its `alpha` and its weight in every document are 0, and it has no
        label and no top words. A later topic may take the id, under a higher generation.
        """
        return np.asarray(self._alpha > 0)

    @property
    def words(self) -> tuple[str, ...]:
        """The vocabulary: a tuple of V strings, in the order of the columns of `beta`."""
        return self._words

    @property
    def generations(self) -> tuple[int, ...]:
        """A tuple of K counters. A topic's counter rises when its id takes a new meaning."""
        return self._generations

    @property
    def labels(self) -> tuple[str, ...]:
        """A tuple of K names for the topics.

        A topic's name comes from `labels.csv` in the model folder or from its seed, or else is its
        three most distinctive words or phrases, as the texts write them: "Los Angeles, California,
        beach". No two such names are the same. A retired id has "".
        """
        return self._labels

    @property
    def model_id(self) -> str:
        """A string that identifies the model. It stays the same as training continues."""
        return self._origin.model_id

    @property
    def snapshot(self) -> int | None:
        """The number of the snapshot that this model was loaded from, or None if it was not."""
        return self._origin.snapshot

    def top_words(self, n: int = 10) -> list[list[tuple[str, float]]]:
        """List each topic's most probable words.

        Args:
            n: The number of words for each topic, 0 or more.

        Returns:
            For each topic, a list of (word, probability) pairs, most probable first. A retired id
            has none, and a seeded topic has only those that it has learned from documents.

        Example:
            >>> from online_lda import fit_batch
            >>> model = fit_batch([{"oil": 30, "gas": 9, "coal": 1}], n_topics=1)
            >>> [word for word, probability in model.top_words(2)[0]]
            ['oil', 'gas']
        """
        n = check_number("n", n)
        tops = []
        for topic in range(len(self._alpha)):
            columns = self._top_columns(topic, n)
            words = [self._words[column] for column in columns.tolist()]
            tops.append(list(zip(words, self._beta.row(topic)[columns].tolist(), strict=True)))
        return tops

    def topic_quality(self) -> list[dict[str, Any]]:
        """List each topic's stability, coherence and exclusivity, as a batch fit measured them.

        Returns:
            A dict for each topic in use, by id. Its keys are `topic` (the id), `label`,
            `stability` (the fraction of its ten top words that its match in a refit has too,
            averaged over the refits; None without `refits`), `coherence` (the NPMI of those words
            in the fitted documents, from -1 to 1) and `exclusivity` (its part of their probability
            in all topics, from 0 to 1). All three are None for a topic that no batch fit measured,
            or that has changed since.

        Example:
            >>> from online_lda import fit_batch, sample
            >>> counts = sample(300, n_topics=3, n_words=100, length=30).counts
            >>> model = fit_batch(counts, n_topics=3, refits=2)
            >>> [topic["stability"] > 0.8 for topic in model.topic_quality()]
            [True, True, True]
        """
        return [
            {"topic": topic, "label": self.labels[topic], **measures(self._quality.get(topic))}
            for topic in np.flatnonzero(self.active).tolist()
        ]

    def transform(self, docs: Documents, *, words: Iterable[str] | None = None) -> Doubles:
        """Estimate each document's topic proportions, as their posterior mean.

        A document gets the same shares alone as in any batch. Unknown words are ignored, and a
        document with no known word gets `alpha`, normalised. A model that learned passages scores
        each passage, and gives their mean, weighted by their known tokens.

        Args:
            docs: An iterable of documents, or a SciPy sparse matrix with a row of word counts for
                each document. A document is a text, a list of tokens, a `{word: count}` mapping or
                an item from `read_documents`. None, or a missing value in a pandas Series, is an
                empty document.
            words: The names of a matrix's columns, as a list or as `{word: column}`. None means
                that its columns are the model's `words`.

        Returns:
            A float64 array of shape (documents, K), whose rows sum to 1.

        Raises:
            LDAError: A document is bad, `docs` is not a collection of documents (a bare string, for
                example), or the columns of a matrix match neither `words` nor the model.

        Example:
            >>> from online_lda import OnlineLDA
            >>> model = OnlineLDA(n_topics=2).partial_fit(["oil prices rose", "the team won"]).model
            >>> shares = model.transform(["oil prices fell", ["team"], {"oil": 2}])
            >>> shares.shape, shares.sum(axis=1).round(3).tolist()
            ((3, 2), [1.0, 1.0, 1.0])
        """
        return self._scorer.all_weights(docs, words)

    def score(
        self,
        docs: Documents,
        *,
        words: Iterable[str] | None = None,
        min_weight: float = MIN_WEIGHT,
        wide: bool = False,
    ) -> list[dict[str, Any]]:
        """Find each document's topics, with labels and a status, like `online-lda score`.

        Unlike `transform`, it raises no error for a bad document, but reports it in the result.

        Args:
            docs: The documents, in any form that `transform` takes. A document may also be a dict
                with `text`, `tokens` or `counts`, and optionally an `id`.
            words: The names of a matrix's columns, as for `transform`.
            min_weight: Topics with a smaller share of the document are left out. From 0 to 1.
            wide: Whether to give every weight, in flat rows that `pandas.DataFrame` takes directly.

        Returns:
            A dict for each document, in order. Its keys are `id` (the document's own, or else its
            `source`); `status` ("ok", "no_evidence" if the model knows none of its words, or
            "rejected"); `model_id` and `snapshot`; `source` ("file:line", or "documents/" and its
            index in `docs`); `topics` (dicts with `topic`, `generation`, `label` and `weight`,
            heaviest first, and empty unless the status is "ok"); `known_tokens`; and
            `unknown_tokens`. A rejected document also has `error`, and one that was read with the
            `keep` argument of `read_documents` has those values in `fields`.

            With `wide`, the keys `topic_0`, `topic_1` and so on replace `topics`, and are None
            unless the status is "ok". Each kept field has a key of its own, and every row has
            `error`.

        Raises:
            LDAError: `min_weight` is out of range, or `docs` as a whole cannot be used.

        Example:
            >>> from online_lda import OnlineLDA
            >>> model = OnlineLDA(n_topics=2).partial_fit(["oil prices rose", "the team won"]).model
            >>> results = model.score([{"id": "a1", "text": "oil prices"}, "zebra", {"oil": -1}])
            >>> [(result["id"], result["status"]) for result in results]
            [('a1', 'ok'), ('documents/1', 'no_evidence'), ('documents/2', 'rejected')]
            >>> list(results[0]["topics"][0])
            ['topic', 'generation', 'label', 'weight']
        """
        builder = self._result_builder(check_number("min_weight", min_weight))
        batches = self._scorer.scored_records(docs, words)
        if wide:
            results = [result for batch in batches for result in builder.wide_results(*batch)]
            keep = {name: None for result in results for name in result.fields or ()}
            return list(map(WideColumns(np.flatnonzero(self.active).tolist(), keep).row, results))
        return [row for batch in batches for row in msgspec.to_builtins(builder.results(*batch))]

    def best_passage(self, doc: Document, topic: int, *, passage_words: int | None = None) -> str:
        """Find the passage of a text that shows a topic best, for quoting.

        Args:
            doc: A text, or an item from `read_documents` that has one.
            topic: The topic's id.
            passage_words: About how many words a passage has, 10 or more. None takes the length
                that the model learned with, or else 100.

        Returns:
            The passage. A short text is one passage.

        Raises:
            LDAError: The document is not a text, or the model has no such topic.

        Example:
            >>> from online_lda import fit_batch
            >>> oil, sport = "Oil prices rose again on world markets. ", "Our team won the cup. "
            >>> model = fit_batch([oil, sport] * 20, n_topics=2)
            >>> topic = model.transform([oil]).argmax()
            >>> model.best_passage(sport * 4 + oil * 2, topic, passage_words=15)
            'Oil prices rose again on world markets. Oil prices rose again on world markets.'
        """
        if not isinstance(text := checked_item(doc), str):
            raise InputError("only a text has passages, and the document is tokens or counts.")
        if not (isinstance(topic, Integral) and topic in np.flatnonzero(self.active)):
            raise SettingError(f"the model has no topic {topic!r}. Give the id of one in use.")
        if passage_words is None:
            passage_words = self._rules.passage_words or _QUOTED_WORDS
        return self._scorer.best_passage(text, topic, check_number("passage_words", passage_words))

    def infer(self, doc: Document) -> Inference:
        """Compute one document's posterior, including the topic probabilities of each word.

        The document is taken whole, even by a model that learned passages.

        Args:
            doc: A text, a list of tokens, a `{word: count}` mapping or an item from
                `read_documents`.

        Returns:
            A named tuple of `gamma` and `phi`. `gamma` has the shape (K,), and is `alpha` plus the
            document's expected number of tokens in each topic. `phi` maps each of the document's
            known words to its (K,) topic probabilities.

        Raises:
            LDAError: The document is bad.

        Example:
            >>> from online_lda import OnlineLDA
            >>> model = OnlineLDA(n_topics=2).partial_fit(["oil prices rose", "the team won"]).model
            >>> gamma, phi = model.infer("oil prices soared")
            >>> gamma.shape, sorted(phi), phi["oil"].shape
            ((2,), ['oil', 'prices'], (2,))
        """
        counts, _ = self._scorer.encode([checked_item(doc)])
        by_entry = topic_counts(counts, self._scorer.beta, self._alpha)
        rows = zip(counts.rows, by_entry.astype(np.float64), strict=True)
        phi = {self._words[w]: row / row.sum() for w, row in rows}
        return Inference(by_entry.sum(axis=0, dtype=np.float64) + self._alpha, phi)

    def to_pyldavis(
        self, docs: Documents | None = None, *, words: Iterable[str] | None = None
    ) -> dict[str, Any]:
        """Build the arguments of `pyLDAvis.prepare`, to call as `prepare(**model.to_pyldavis())`.

        Retired ids are left out, so topic i there is `np.flatnonzero(model.active)[i]`. A `<` in a
        word becomes `＜`, because pyLDAvis does not escape words. A topic that is a copy of
        another, as empty topics are, has its probabilities varied by a few per cent, because
        pyLDAvis cannot place copies on its map.

        Args:
            docs: Documents that determine the topics' sizes, in any form that `transform` takes.
                None takes the topics' shares of the recent stream, as parts of a million tokens.
            words: The names of a matrix's columns, as for `transform`.

        Returns:
            A dict of keyword arguments.

        Raises:
            LDAError: A document is bad, or no document has a word that the model knows.

        Example:
            >>> from online_lda import OnlineLDA
            >>> model = OnlineLDA(n_topics=2).partial_fit(["oil prices rose", "the team won"]).model
            >>> model.to_pyldavis()["topic_term_dists"].shape
            (2, 5)
        """
        tokens = self._shares * _NOMINAL_TOKENS
        if docs is not None:
            tokens = np.zeros(len(self._alpha))
            for counts, _ in self._scorer.batches(docs, words):
                tokens += counts.document_sums(counts.counts) @ self._scorer.weights(counts)
            if not tokens.any():
                raise InputError("no document has a word that the model knows.")
        tokens = tokens[self.active] + _LEAST_SHARE * tokens.sum()  # pyLDAvis divides by each
        beta = self._table[self.active].astype(np.float64)
        beta = without_copies(beta / beta.sum(axis=1, keepdims=True))
        return {
            "topic_term_dists": beta,
            # pyLDAvis only sums over the documents, so one combined document is enough.
            "doc_topic_dists": tokens[None] / tokens.sum(),
            "doc_lengths": tokens.sum(keepdims=True),
            # pyLDAvis writes the words unescaped into a script, which "</script>" would end.
            "vocab": [word.replace("<", "＜") for word in self._words],
            "term_frequency": tokens @ beta,
            "sort_topics": False,
            "start_index": 0,
        }

    def _result_builder(self, min_weight: float) -> ResultBuilder:
        return ResultBuilder(
            self.model_id, self.snapshot, self.generations, self.labels, self.active, min_weight
        )

    def _top_columns(self, topic: int, n: int) -> Ints:
        """The columns of a topic's `n` top words, or of fewer if it has learned fewer."""
        return self._beta.top_columns(topic, min(n, int(self._n_own_words[topic])))

    @cached_property
    def _table(self) -> Floats:
        return self._beta.table()

    @cached_property
    def _quality(self) -> dict[int, TopicQuality]:
        """By id, the measures of the topics that are still as they were measured."""
        active = self.active
        return {
            k: quality
            for k, quality in self._origin.quality.items()
            if active[k]
            and quality.signature.matches(
                Signature.of(self._beta, k, self._words, self._generations[k])
            )
        }

    @cached_property
    def _n_own_words(self) -> Ints:
        """(K,) how many of each topic's top words mean something.

        A retired id has none. A seeded topic starts empty, and its prior alone ranks no words.
        """
        counts = self.active * len(self._words)
        for k in self._origin.seeded:
            topic = self._beta.row(k)
            floor = topic.min(where=topic > BLANK_PROBABILITY * 100, initial=1)
            counts[k] = np.count_nonzero(topic > _LEARNED_ABOVE * floor)
        return np.asarray(counts)

    @property
    def _in_scores(self) -> Flags:
        """(K,) the topics that take tokens. An empty seed's uniform row would take rare words."""
        has_words = self._n_own_words > 0
        return has_words if has_words.any() else self.active

    def _warm_up(self, earlier: "TopicModel | None") -> None:
        """Build the lookup tables and labels in advance, so that no caller waits for them."""
        self._scorer.warm_up(earlier._scorer if earlier else None)
        _ = self._labels

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        # A snapshot from before there were phrases keeps the look of its labels.
        separator = ", " if self._rules.version > 1 or len(self._wording.columns) else " "
        return make_labels(
            self._beta,
            self.active,
            self._word_frequencies,
            self._words,
            self._phrasing,
            self._origin.user_labels,
            separator,
        )

    @cached_property
    def _phrasing(self) -> Phrasing:
        return Phrasing(
            self._wording,
            self._beta,
            self._shares.astype(np.float32),
            self._word_frequencies,
            self._words,
            self._rules.terms,
        )

    @cached_property
    def _word_frequencies(self) -> Floats:
        """(V,) each word's probability in the stream as a whole."""
        return self._beta.mixture(np.arange(len(self._alpha)), self._shares.astype(np.float32))


def score_records(
    model: TopicModel, records: Sequence[ParsedRecord], min_weight: float, wide: bool = False
) -> list[Result]:
    """Score one batch like `TopicModel.score`, but skip the cost of making dicts of the results."""
    if not records:
        return []
    scores = model._scorer.score([record.document for record in records])
    builder = model._result_builder(min_weight)
    return [*builder.wide_results(records, scores)] if wide else builder.results(records, scores)


def require_model(model: object) -> None:
    if not isinstance(model, TopicModel):
        raise InputError(
            f"model is {type(model).__name__}, not a TopicModel. Pass lda.model or load(path)."
        )


def _read_only(array: Floats) -> Floats:
    return np.asarray(array.data.toreadonly())
