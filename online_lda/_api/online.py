"""`OnlineLDA`: learns a model from a stream of documents."""

import os
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, Self

import numpy as np

from online_lda._api.input_batches import AnyBatch, document_batches, matrix_batches
from online_lda._api.interrupts import uninterrupted
from online_lda._corpus.batches import Batch, Batcher
from online_lda._corpus.matrix import Documents, Matrix, column_names, is_matrix
from online_lda._editing.edit import Edit, Merges, TopicIds
from online_lda._editing.editor import edited
from online_lda._errors import ONLY_RARE_WORDS, InputError, NotReadyError
from online_lda._input.iterables import warn_of_rejected
from online_lda._kernels.threads import BackgroundJobs
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import StreamBatch
from online_lda._learning.refinement import Refinement
from online_lda._learning.step import step
from online_lda._model.topic_model import TopicModel
from online_lda._quality.diagnosis import warn_of_faults
from online_lda._quality.training_log import TrainingLog
from online_lda._settings import DEFAULTS, Settings, check_number
from online_lda._snapshots.stores import open_store
from online_lda._text.rules.kept_terms import Terms
from online_lda._text.rules.languages import Language
from online_lda._text.rules.seed_words import SeedWords
from online_lda._text.rules.stop_words import StopWords


class OnlineLDA:
    """Latent Dirichlet allocation that learns from a stream of documents, one minibatch at a time.

    The vocabulary follows the stream, and old documents are gradually forgotten. For a fixed corpus
    that fits in RAM, `fit_batch` is the better choice.

    Only one thread at a time may use an instance, but a generator that supplies documents may call
    `save` or read `model`. Ctrl-C takes effect between steps, so learning can continue afterwards.

    Args:
        n_topics: The number of topics K, from 1 to 100,000, or "auto" to learn it. It then grows
            and shrinks with the stream, and `TopicModel.active` says which ids are in use.
        algorithm: "em" (online EM), "vb" (online variational Bayes) or "cvb0" (stochastic
            collapsed variational Bayes).
        alpha: The Dirichlet prior on a document's topic proportions: one number, or K numbers, each
            from 1e-6 to 1e4. "auto" or None learns a value for each topic.
        eta: The Dirichlet prior on a topic's words, from 1e-6 to 1e4. "auto" learns it, which
            needs the algorithm "vb".
        batch_size: The number of documents in a minibatch, from 1 to 1,000,000.
        kappa: The decay of the step size, from 0 to 1. Early in training, step t has the size
            (tau0 + t) ** -kappa.
        tau0: The delay in that formula, 0 or more. A larger value makes the first steps smaller.
        half_life_docs: How fast a mature model forgets: a document's influence halves after this
            many further documents. None lets the step size decay towards zero.
        total_documents: The corpus size D. None sets D in proportion to the vocabulary. Give a
            number only if you need the textbook update.
        max_words: The largest size of the vocabulary, under ten million. RAM needed: 20 bytes * K *
            max_words.
        stop_words: The words to remove from texts. Give a string of ISO 639-1 language codes and
            file names, such as "en,de,my-words.txt"; a list of the words themselves; or None.
        seed: The seed of the random initialisation, 0 or more.
        threads: The number of threads, from 1 to 1,024. It does not change the result.
        memory_docs: How many of the latest documents are remembered as word counts, for `refine`
            and for finding new topics. 0 remembers none.
        language: The ISO 639-1 codes of the texts' languages, such as "de" or "de,en". It adds
            their stop words to `stop_words`, and selects their lemmas and rules of letter case.
        terms: Names and phrases to keep whole, such as "New York": a list of them, or the path of
            a file with one on each line.
        max_doc_share: Boilerplate and filler words are dropped from texts if they are in more than
            this fraction of the documents. From 0.01 to 1, which drops none.
        max_topics: With `n_topics="auto"`, the most topics, from 1 to 10,000.
        detail: With `n_topics="auto"`, how fine the topics are, from 0.01 to 100. A topic must
            earn its place, and this divides its price: 2 gives more topics, and 0.5 fewer.
        seed_words: Topics to have, as `{label: [word, ...]}`, or the path of a file with a line
            such as "Space: nasa, orbit, shuttle" for each. They take the first ids, in order.
        background: Whether the next id goes to a topic that soaks up words of no subject.
        passage_words: Learn long texts as passages of about this many words, 10 or more. The model
            then scores by passages too, and joins them for each document. `batch_size`,
            `half_life_docs` and `memory_docs` count passages. None keeps texts whole.
        compact_snapshots: Whether `save` lists only the topics that each word belongs to, in place
            of the dense table `beta`. With many topics that is far smaller. `model` then has the
            same topics as such a snapshot. Learning is not affected.

    Raises:
        LDAError: A setting is out of range, or the model needs more RAM than the machine has.

    Example:
        >>> from online_lda import OnlineLDA
        >>> lda = OnlineLDA(n_topics=2)
        >>> lda.partial_fit(["oil prices rose", "the team won the cup"])
        <OnlineLDA: 2 topics, 6 words, 2 documents learned>
        >>> lda.model.transform(["oil prices fell"]).shape
        (1, 2)
    """

    _model: TopicModel | None  # cached until the next step
    _steps: BackgroundJobs | None = None  # runs the steps; set only during `_learn`

    def __init__(
        self,
        n_topics: int | str = DEFAULTS["n_topics"],
        *,
        algorithm: str = DEFAULTS["algorithm"],
        alpha: float | Sequence[float] | str | None = DEFAULTS["alpha"],
        eta: float | str = DEFAULTS["eta"],
        batch_size: int = DEFAULTS["batch_size"],
        kappa: float = DEFAULTS["kappa"],
        tau0: float = DEFAULTS["tau0"],
        half_life_docs: float | None = DEFAULTS["half_life_docs"],
        total_documents: int | None = DEFAULTS["total_documents"],
        max_words: int = DEFAULTS["max_words"],
        stop_words: StopWords = DEFAULTS["stop_words"],
        seed: int = DEFAULTS["seed"],
        threads: int = 1,
        memory_docs: int = DEFAULTS["memory_docs"],
        language: Language = None,
        terms: Terms = None,
        max_doc_share: float = DEFAULTS["max_doc_share"],
        max_topics: int = DEFAULTS["max_topics"],
        detail: float = DEFAULTS["detail"],
        seed_words: SeedWords = None,
        background: bool = False,
        passage_words: int | None = None,
        compact_snapshots: bool = False,
    ) -> None:
        arguments = locals()
        settings = Settings.create({name: arguments[name] for name in DEFAULTS})
        self._set_learner(Learner.create(settings), threads)

    @classmethod
    def resume(cls, path: str | os.PathLike[str], *, threads: int = 1) -> Self:
        """Restore a saved learner, with its settings, so that training continues where it stopped.

        Args:
            path: A model folder or `s3://bucket/prefix`, whose newest undamaged snapshot is used,
                or a snapshot file.
            threads: The number of threads, from 1 to 1,024. It does not change the result.

        Returns:
            The restored `OnlineLDA`.

        Raises:
            LDAError: There is no snapshot at `path` that training can continue from.

        Example:
            >>> from online_lda import OnlineLDA
            >>> OnlineLDA(n_topics=2).partial_fit(["oil prices rose"]).save("model")
            >>> OnlineLDA.resume("model").partial_fit(["the team won the cup"])
            <OnlineLDA: 2 topics, 6 words, 2 documents learned>
        """
        store = open_store(path)
        lda = cls.__new__(cls)
        lda._set_learner(store.resume(store.read_newest()), threads)
        return lda

    def __repr__(self) -> str:
        learner = self._learner
        return (
            f"<OnlineLDA: {learner.n_topics} topics, {learner.n_words:,} "
            f"words, {learner.progress.documents.learned:,} documents learned>"
        )

    @property
    def model(self) -> TopicModel:
        """The current topics, as a `TopicModel` that later learning does not change.

        Reading it raises `LDAError` until a document with words has been learned. Once 100
        documents have been, it lacks the words that were in fewer than three, as a snapshot does.
        """
        self._finish_steps()
        if not self._learner.is_ready:
            raise NotReadyError("the model is not ready: it has not seen a document with words.")
        if self._model is None:
            if not self._learner.n_words:
                raise NotReadyError(f"the model is not ready: {ONLY_RARE_WORDS}")
            self._model = self._learner.model()
        return self._model

    def partial_fit(self, docs: Documents, *, words: Iterable[str] | None = None) -> Self:
        """Update the topics with more documents.

        The documents are split into minibatches of `batch_size`. Any remainder is learned at once,
        in a proportionally smaller step. A bad document is skipped with a `RuntimeWarning`.

        Args:
            docs: An iterable of documents, or a SciPy sparse matrix with a row of word counts for
                each document. A document is a text, a list of tokens, a `{word: count}` mapping or
                an item from `read_documents`. Only texts are tokenised and have their stop words
                removed. None, or a missing value in a pandas Series, is an empty document.
            words: The names of a matrix's columns, as a list or as `{word: column}`. A model that
                starts from a matrix keeps exactly those words, which by default are "0", "1" and so
                on; later matrices with the same columns need no names. A model that started from
                other documents always needs the names.

        Returns:
            This learner.

        Raises:
            LDAError: `docs` is not a collection of documents (a bare string, for example), or the
                columns of a matrix match neither `words` nor the model.

        Example:
            >>> from online_lda import OnlineLDA
            >>> docs = ["oil prices rose", ["new york", "oil"], {"oil": 2, "gas": 1}]
            >>> lda = OnlineLDA(n_topics=2).partial_fit(docs)
            >>> sorted(lda.model.words)
            ['gas', 'new york', 'oil', 'prices', 'rose']
        """
        docs, names = self._check_arguments(docs, words)
        self._learn(docs, names, passes=1)
        return self

    def fit(self, docs: Documents, passes: int = 1, *, words: Iterable[str] | None = None) -> Self:
        """Discard what was learned, and learn the documents in the order given.

        It does not call `refine`. A `RuntimeWarning` reports skipped documents, a poor model, or
        input that looks sorted by subject.

        Args:
            docs: The documents, in any form that `partial_fit` takes.
            passes: How many times to read `docs`. An iterator allows only one pass.
            words: The names of a matrix's columns, as for `partial_fit`.

        Returns:
            This learner.

        Raises:
            LDAError: `passes` is out of range, or `docs` or `words` cannot be used.

        Example:
            >>> from online_lda import OnlineLDA
            >>> lda = OnlineLDA(n_topics=2).fit(["oil prices rose", "the team won"], passes=3)
            >>> lda.model.beta.shape
            (2, 5)
        """
        passes = check_number("passes", passes)
        if passes > 1 and isinstance(docs, Iterator):
            raise InputError("docs can be read only once, and passes is above 1. Pass a list.")
        docs, names = self._check_arguments(docs, words)
        self._set_learner(
            Learner.create(self._learner.settings.for_new_model()), self._learner.threads
        )
        self._learn(docs, names, passes)
        faults = self._log.faults_after_archive("fit_batch")
        warn_of_faults(faults, stacklevel=2)
        return self

    def refine(self) -> Self:
        """Improve the topics by extra passes over the remembered documents, while that helps.

        It does nothing if no document has been remembered since the last refinement, or under the
        textbook algorithm ("vb" with `half_life_docs=None`). If too few documents are remembered,
        it gives a `RuntimeWarning` and leaves the topics alone. A poor model also gives a warning.
        After Ctrl-C the learner is still usable.

        Returns:
            This learner.

        Example:
            >>> from online_lda import OnlineLDA, sample
            >>> counts = sample(300, n_topics=3, n_words=50, length=20).counts
            >>> OnlineLDA(n_topics=3).partial_fit(counts).refine().model
            <TopicModel: 3 topics, 50 words>
        """
        self._finish_steps()
        learner = self._learner
        if not Refinement.has_new_documents(learner):
            return self
        if reason_to_skip := Refinement.reason_to_skip(learner, "memory_docs"):
            warnings.warn(reason_to_skip, RuntimeWarning, stacklevel=2)
            return self
        refinement = Refinement(learner)
        self._model = None
        while not refinement.is_over:
            with uninterrupted():
                refinement.advance()
                self._log.after_refining(refinement)
        warn_of_faults(self._log.faults(), stacklevel=2)
        return self

    def edit(
        self,
        *,
        n_topics: int | str | None = None,
        merge: Merges = (),
        split: TopicIds = (),
        drop: TopicIds = (),
        seed_words: SeedWords = None,
        ban: str | Iterable[str] = (),
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Resize the model, merge, split, drop or seed topics, or ban words.

        Merging, splitting and dropping change no other topic, and later learning does not undo
        them. Splitting, seeding and resizing learn from the remembered documents. After an error
        or Ctrl-C, nothing has changed.

        Args:
            n_topics: The number of topics to have, after the other changes. A model that learns
                its number stops doing so, until this is "auto".
            merge: Two or more topic ids, such as `(3, 7)`, or a list of such groups. The first of
                each group keeps its id.
            split: A topic id, or several. The larger part keeps the id.
            drop: A topic id, or several. A dropped topic gets no weight in any document.
            seed_words: Topics to add, in the forms that the constructor takes. A topic that is
                already that subject takes the name instead.
            ban: A word or name, or several, to remove and never learn again.
            dry_run: Whether only to report what the edit would do.

        Returns:
            A dict. `old_n_topics` and `n_topics` count the topics in use, and `learns_n_topics`
            says whether that number is learned. `topics` has a dict for each topic that changed,
            with its `topic` id, `generation`, `change`, the `others` that the change refers to, a
            seeded topic's `name`, and its top `words`. `banned` says for each word whether the
            model had it. `held_out` has the `old_perplexity` and `perplexity` of some held-out
            `documents`, or is None if too few are remembered. `warnings` are also given as
            `RuntimeWarning`. `dry_run` repeats the argument.

        Raises:
            LDAError: The model is not ready, or the edit cannot be made. The message says why.

        Example:
            >>> from online_lda import OnlineLDA, sample
            >>> counts = sample(300, n_topics=3, n_words=50, length=20).counts
            >>> lda = OnlineLDA(n_topics=3).partial_fit(counts)
            >>> lda.edit(merge=(0, 2))["n_topics"]
            2
            >>> lda.model.active.tolist()
            [True, True, False]
        """
        self._finish_steps()
        learner = self._learner
        edit = Edit.of(
            learner.settings,
            n_topics=n_topics,
            merge=merge,
            split=split,
            drop=drop,
            seed_words=seed_words,
            ban=ban,
        )
        result = edited(learner, edit, time.time())
        for message in result.report["warnings"]:
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        if not dry_run:
            with uninterrupted():
                result.replace_state_of(learner)
                self._log, self._model = TrainingLog(learner), None
        return {**result.report, "dry_run": bool(dry_run)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the learner as the newest snapshot of a model folder.

        The write is atomic, so other processes can read the folder meanwhile. It becomes the newest
        even if the folder held another model. The last five snapshots are retained.

        Args:
            path: The model folder, which is created if it is missing, or `s3://bucket/prefix`.

        Raises:
            LDAError: The folder cannot be written, or another process is writing to it.

        Example:
            >>> from online_lda import OnlineLDA, load
            >>> OnlineLDA(n_topics=2).partial_fit(["oil prices rose"]).save("model")
            >>> load("model").snapshot
            1
        """
        self._finish_steps()
        with open_store(path).writing() as writer:
            writer.publish(self._learner)

    def _finish_steps(self) -> None:
        """Wait for background steps, since a generator of documents may read or save the model."""
        if self._steps:
            self._steps.wait()

    def _set_learner(self, learner: Learner, threads: int) -> None:
        learner.threads = check_number("threads", threads)
        self._learner = learner
        self._log = TrainingLog(learner)
        self._batcher = Batcher(learner.settings.text_rules)
        self._model = None

    def _check_arguments(self, docs: Documents, words: Iterable[str] | None) -> tuple[Any, Any]:
        """Validate the arguments, before anything is learned or discarded.

        Returns the documents, as a `Matrix` if they are one, and the column names or None.
        """
        if not is_matrix(docs, words):
            return docs, None
        matrix, known = Matrix.of(docs), self._learner.vocabulary.words
        if words is None:
            return matrix, None
        if isinstance(words, list | tuple | np.ndarray) and list(words) == known:
            matrix.require_columns(len(known))
            return matrix, list(known)  # checking them again would cost as much as a batch
        return matrix, column_names(words, matrix.n_columns)

    def _learn(self, docs: Any, words: list[str] | None, passes: int) -> None:
        """Take a step on each minibatch. With threads, the next one is prepared meanwhile."""
        rejected: dict[int, str] = {}
        steps = self._steps = BackgroundJobs(self._learner.threads)
        try:
            for number in range(passes):
                steps.wait()
                self._learner.pass_number = number + 1
                if isinstance(docs, Matrix):
                    rejected, batches = docs.rejected, matrix_batches(self._learner, docs, words)
                else:
                    batches = document_batches(self._learner, self._batcher, docs, rejected)
                with steps.in_groups() if isinstance(docs, list | tuple) else nullcontext():
                    for batch in batches:
                        steps.start(partial(self._step, batch))
        finally:
            self._steps = None
            with uninterrupted():
                steps.wait()
                self._learner.pass_number = 1
        warn_of_rejected(rejected, stacklevel=3)

    @uninterrupted()
    def _step(self, batch: AnyBatch) -> None:
        learner = self._learner
        self._model = None
        minibatch = StreamBatch(batch)
        self._log.after_step(step(learner, minibatch, time.time()))
        n_split = batch.n_split if isinstance(batch, Batch) else 0
        learner.progress.documents.learned += n_split or minibatch.counts.n_docs
        learner.progress.passages += minibatch.counts.n_docs if n_split else 0
