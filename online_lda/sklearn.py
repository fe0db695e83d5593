"""A replacement for scikit-learn's estimator. See docs/guides/python.md#scikit-learn."""

import time
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import digamma

from online_lda._batch.batch_fit import BatchFit
from online_lda._batch.plan import FitPlan
from online_lda._corpus.matrix import Matrix, default_names
from online_lda._errors import InputError
from online_lda._inference.e_step import LEARNING, e_step
from online_lda._inference.word_weights import WordWeights
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import ArchiveBatch
from online_lda._learning.step import step
from online_lda._model.topic_model import TopicModel

try:
    from joblib import effective_n_jobs
    from sklearn import decomposition
    from sklearn.utils.validation import (
        check_is_fitted,
        check_non_negative,
        check_random_state,
        validate_data,
    )
except ImportError as error:
    raise ImportError("online_lda.sklearn needs: pip install 'scikit-learn>=1.6'") from error

__all__ = ["LatentDirichletAllocation"]

# scikit-learn allows values beyond the learner's limits, so they are clipped to these.
_SMALLEST_PRIOR, _LARGEST_BATCH = 1e-6, 1_000_000
_LEAST_PROBABILITY = 1e-20  # assigned components may hold zeros, and scoring needs beta above zero
# An iteration reads a small corpus several times to take this many steps, up to a limit.
_FEWEST_STEPS = 20
_MOST_PASSES_PER_ITERATION = 10
_SCORING_BATCH = 1024  # documents


class LatentDirichletAllocation(decomposition.LatentDirichletAllocation):  # type: ignore[misc]
    """A drop-in replacement for scikit-learn's `LatentDirichletAllocation`.

    It is a subclass with the same arguments, attributes and methods, trained by this library's
    online algorithm. It needs scikit-learn 1.6 or later. A pickle works only with the version that
    wrote it, so for a lasting model use `fit_batch` with `save_to`.

    Args:
        n_components: The number of topics K.
        doc_topic_prior: The Dirichlet prior alpha on a document's topic proportions. None learns a
            value for each topic. A prior of 0 becomes 1e-6.
        topic_word_prior: The Dirichlet prior eta on a topic's words. None means 0.01, not 1 / K.
        learning_method: "batch" or "online". `fit` learns from shuffled minibatches under both, but
            uses `learning_decay`, `learning_offset` and `batch_size` only under "online".
        learning_decay: The decay kappa of the step size, from 0 to 1.
        learning_offset: The delay tau0 of the step size, 1 or more.
        max_iter: The most iterations that `fit` makes. An iteration is one pass, but reads a small
            corpus up to ten times so as to take twenty steps. 0 still makes one pass.
        batch_size: The number of documents in a minibatch.
        evaluate_every: `fit` computes the perplexity after every so many iterations, to stop early.
            0 or less turns that off.
        total_samples: Ignored, because the algorithm needs no corpus size.
        perp_tol: `fit` stops when the perplexity changes by less than this between evaluations.
        mean_change_tol: Ignored, because the E-step has its own limits.
        max_doc_update_iter: Ignored, for the same reason.
        n_jobs: The number of threads, not processes; -1 uses every core. It does not change the
            result.
        verbose: If it is not 0, `fit` prints a line for each iteration.
        random_state: An integer seed, a NumPy `RandomState`, or None.

    Attributes:
        doc_topic_prior_: The given alpha, or the mean of the learned one.
        topic_word_prior_: The value of eta.
        bound_: The perplexity of the training documents, after `fit`.
        n_iter_: The number of iterations that `fit` made.
        n_batch_iter_: The number of steps taken, plus one.

    Example:
        >>> from sklearn.feature_extraction.text import CountVectorizer
        >>> from sklearn.pipeline import make_pipeline
        >>> from online_lda.sklearn import LatentDirichletAllocation
        >>> lda = LatentDirichletAllocation(n_components=2, random_state=0)
        >>> texts = ["oil prices rose", "oil prices fell", "the team won"]
        >>> make_pipeline(CountVectorizer(), lda).fit_transform(texts).shape
        (3, 2)
    """

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the topics from scratch.

        Args:
            X: Word counts, as a dense or sparse matrix of shape (documents, V).
            y: Ignored.

        Returns:
            This estimator.

        Raises:
            ValueError: A parameter is invalid, or `X` has a negative count or only zeros.

        Example:
            >>> from online_lda.sklearn import LatentDirichletAllocation
            >>> lda = LatentDirichletAllocation(n_components=2, random_state=0)
            >>> lda.fit([[3, 1, 0], [0, 1, 4]]).components_.shape
            (2, 3)
        """
        self._validate_params()
        matrix = self._checked_matrix(X, is_first=True)
        if not matrix.csr.nnz:
            raise InputError("X has no count above zero.")
        corpus = matrix.whole()
        plan = self._create_learner(matrix, is_online=self.learning_method == "online")
        n_batches = max(-(-corpus.n_docs // plan.settings.batch_size), 1)
        passes_per_iteration = min(-(-_FEWEST_STEPS // n_batches), _MOST_PASSES_PER_ITERATION)
        plan = replace(plan, passes=max(self.max_iter * passes_per_iteration, 1))
        fitting = BatchFit(self._learner, corpus, plan)
        previous = np.inf
        for done in fitting.passes():
            if done.number % passes_per_iteration:
                continue
            self.n_iter_ += 1
            line = f"iteration: {self.n_iter_} of max_iter: {self.max_iter}"
            change = np.inf
            if self.evaluate_every > 0 and self.n_iter_ % self.evaluate_every == 0:
                perplexity = _perplexity(self._learner.model(), matrix)
                line += f", perplexity: {perplexity:.4f}"
                change = abs(perplexity - previous)
                previous = perplexity
            if self.verbose:
                print(line)
            if change < self.perp_tol:
                break
        fitting.finish()
        self._set_fitted_attributes(matrix)
        self.bound_ = _perplexity(self._model, matrix)
        return self

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Update the topics with more documents, in minibatches of `batch_size`.

        Args:
            X: Word counts, as a dense or sparse matrix of shape (documents, V). Every call must
                have the same columns.
            y: Ignored.

        Returns:
            This estimator.

        Example:
            >>> from online_lda.sklearn import LatentDirichletAllocation
            >>> lda = LatentDirichletAllocation(n_components=2, random_state=0)
            >>> lda.partial_fit([[3, 1, 0]]).partial_fit([[0, 1, 4]]).components_.shape
            (2, 3)
        """
        self._validate_params()
        is_first = not hasattr(self, "components_")
        matrix = self._checked_matrix(X, is_first)
        if is_first:
            self._create_learner(matrix, is_online=True)
        learner = self._learner
        for counts in matrix.rows(self.batch_size, skip_empty=True):
            step(learner, ArchiveBatch(counts), time.time())
        self._set_fitted_attributes(matrix)
        return self

    def transform(self, X: Any, *, normalize: bool = True) -> Any:
        """Estimate each document's topic proportions.

        Args:
            X: Word counts, as a dense or sparse matrix of shape (documents, V).
            normalize: If false, return gamma instead: alpha plus the document's expected number of
                tokens in each topic.

        Returns:
            An array of shape (documents, K). If it is normalised, its rows sum to 1.

        Example:
            >>> from online_lda.sklearn import LatentDirichletAllocation
            >>> lda = LatentDirichletAllocation(2, random_state=0).fit([[3, 1, 0], [0, 1, 4]])
            >>> lda.transform([[1, 1, 0]]).shape
            (1, 2)
        """
        check_is_fitted(self)
        csr = self._checked_matrix(X).csr
        shares = self._model.transform(csr)
        if not normalize:
            shares *= csr.sum(axis=1)[:, None] + self._model.alpha.sum()
        return shares.astype(self.components_.dtype, copy=False)

    def score(self, X: Any, y: object = None) -> float:
        """Compute the documents' evidence lower bound (ELBO), given the topics.

        It omits scikit-learn's term for the prior on the topics, which misleads a grid search, so
        the two libraries' scores cannot be compared. On short texts the bound still favours few
        topics, and `choose_k` is the better guide.

        Args:
            X: Word counts, as a dense or sparse matrix of shape (documents, V).
            y: Ignored.

        Returns:
            The bound in nats, summed over the documents. Higher is better.

        Example:
            >>> from online_lda.sklearn import LatentDirichletAllocation
            >>> lda = LatentDirichletAllocation(2, random_state=0).fit([[3, 1, 0], [0, 1, 4]])
            >>> lda.score([[1, 1, 0]]) < 0
            True
        """
        check_is_fitted(self)
        return _elbo(self._model, self._checked_matrix(X))

    def perplexity(self, X: Any, sub_sampling: bool = False) -> float:
        """Compute the documents' perplexity from the bound that `score` gives.

        Args:
            X: Word counts, as a dense or sparse matrix of shape (documents, V).
            sub_sampling: Ignored.

        Returns:
            exp(-score / tokens). Lower is better.

        Raises:
            ValueError: `X` has a negative count or only zeros.

        Example:
            >>> from online_lda.sklearn import LatentDirichletAllocation
            >>> lda = LatentDirichletAllocation(2, random_state=0).fit([[3, 1, 0], [0, 1, 4]])
            >>> lda.perplexity([[1, 1, 0]]) > 1
            True
        """
        check_is_fitted(self)
        return _perplexity(self._model, self._checked_matrix(X))

    @property
    def components_(self) -> Any:
        """The topics as pseudo-counts, of shape (K, V). Normalise a row to get word probabilities.

        Assigning an array changes scoring, which then uses `doc_topic_prior_` as alpha, but does
        not change `partial_fit`. Editing its elements changes neither.
        """
        if "components_" not in self.__dict__:
            raise AttributeError("components_ exists only after fitting")
        return self.__dict__["components_"]

    @components_.setter
    def components_(self, components: Any) -> None:
        self.__dict__["components_"] = components
        for derived in "_model", "exp_dirichlet_component_":
            self.__dict__.pop(derived, None)

    @cached_property
    def _model(self) -> TopicModel:
        """A model built from assigned `components_`. Fitting sets this attribute directly."""
        sums = self.components_.sum(axis=1, dtype=np.float64)
        beta = np.maximum(self.components_ / sums[:, None], _LEAST_PROBABILITY).astype(np.float32)
        alpha = np.full(len(beta), max(self.doc_topic_prior_, _SMALLEST_PRIOR), np.float32)
        return TopicModel(beta, alpha, default_names(beta.shape[1]), (), sums / sums.sum())

    def _unnormalized_transform(self, X: Any) -> Any:
        return self.transform(X, normalize=False)

    @cached_property
    def exp_dirichlet_component_(self) -> Any:
        """exp(E[log beta]), of shape (K, V). Scoring does not use it, so changes have no effect."""
        sums = self.components_.sum(axis=1, keepdims=True)
        return np.exp(digamma(self.components_) - digamma(sums))

    def _checked_matrix(self, X: Any, is_first: bool = False) -> Matrix:
        """Validate `X` as scikit-learn does. A first matrix also fixes the columns and dtype."""
        kinds = [np.float64, np.float32]
        X = validate_data(self, X, reset=is_first, accept_sparse="csr", dtype=kinds)
        check_non_negative(X, type(self).__name__)
        if is_first:
            self._dtype = X.dtype
        return Matrix.of(sp.csr_array(X))

    def _create_learner(self, matrix: Matrix, is_online: bool) -> FitPlan:
        """Create a learner from the estimator's parameters, and return the plan for fitting it."""
        self.random_state_ = check_random_state(self.random_state)
        is_seed = isinstance(self.random_state, Integral)
        given = {
            "algorithm": "online",
            "n_topics": self.n_components,
            "alpha": _clipped_prior(self.doc_topic_prior),
            "eta": _clipped_prior(self.topic_word_prior),
            "seed": self.random_state if is_seed else self.random_state_.randint(2**31),
            "max_words": 1,  # the matrix's columns replace this vocabulary
            "stop_words": None,
            "half_life_docs": None,
        }
        if is_online:
            given["batch_size"] = min(self.batch_size, _LARGEST_BATCH)
            given["kappa"] = self.learning_decay
            given["tau0"] = self.learning_offset
        plan = FitPlan.create(given)
        self._learner = Learner.create(plan.settings)
        self._learner.fix_vocabulary(default_names(matrix.n_columns))
        self._learner.threads = effective_n_jobs(self.n_jobs)
        self.topic_word_prior_ = plan.settings.initial_eta
        self.n_iter_ = 0
        self._n_tokens = 0.0
        return plan

    def _set_fitted_attributes(self, learned: Matrix) -> None:
        """Copy the learner's state into scikit-learn's attributes, after learning a matrix."""
        learner = self._learner
        self._n_tokens += float(learned.csr.data.sum(dtype=np.float64))
        model = learner.model()
        self.n_batch_iter_ = learner.updates + 1
        sums = self._n_tokens * learner.topics.masses() + self.topic_word_prior_ * learned.n_columns
        self.components_ = model.beta * sums.astype(self._dtype)[:, None]
        self._model = model
        self.doc_topic_prior_ = self.doc_topic_prior or float(learner.alpha.mean())


def _elbo(model: TopicModel, matrix: Matrix) -> float:
    matrix.require_columns(len(model.words))
    elbo, scorer = 0.0, model._scorer
    for batch in matrix.rows(_SCORING_BATCH, skip_empty=True):
        # Dense rows, even of lists, so that the bound is equally tight for every number of topics.
        words, counts = batch.compacted()
        b = WordWeights.of(scorer.beta.rows(words))
        elbo += float(e_step(counts, b, scorer.alpha, LEARNING).elbos().sum())
    return elbo


def _perplexity(model: TopicModel, matrix: Matrix) -> float:
    if not matrix.csr.nnz:
        raise InputError("X has no count above zero.")
    return float(np.exp(-_elbo(model, matrix) / matrix.csr.data.sum(dtype=np.float64)))


def _clipped_prior(value: float | None) -> float | None:
    return None if value is None else max(value, _SMALLEST_PRIOR)
