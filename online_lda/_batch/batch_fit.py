"""Fits a learner to an archive. See docs/explanation/algorithms.md#batch-algorithms."""

import time
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from typing import NamedTuple

import numpy as np

from online_lda._adaptation.topic_info import TopicInfo
from online_lda._batch.cvb0 import collapsed_variational
from online_lda._batch.estimates import Estimate, InitialEstimate
from online_lda._batch.gibbs import gibbs
from online_lda._batch.plan import FitPlan
from online_lda._batch.variational_em import variational_em
from online_lda._corpus.batches import Batch, cap_counts
from online_lda._corpus.counts import Counts
from online_lda._errors import NOTHING_TO_LEARN, ONLY_RARE_WORDS, InputError
from online_lda._inference.e_step import learning_e_step
from online_lda._inference.priors import MIN_TOKENS_FOR_ALPHA
from online_lda._inference.topic_counts import TopicCounts
from online_lda._learning.fit_record import Ending, FitRecord, TextRecord
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import ArchiveBatch, StreamBatch
from online_lda._learning.step import step
from online_lda._ram import require_ram
from online_lda._settings import AUTO, DEFAULTS

# About how many online steps to take: for "online" itself, and to initialise another algorithm.
_STEPS, _STARTING_STEPS = 1200, 300
_MIN_PASSES, _MAX_PASSES = 2, 50
_SMALL_TOKENS = 500_000  # up to here Gibbs sampling takes seconds, and gives better topics
_ELBO_EVERY = 8  # an online pass measures the ELBO on one minibatch in this many
_PIECE_DOCS = 1024  # documents in one E-step, which bounds its work space
_CONVERGED = 1e-5  # a fit stops when a pass changes the objective by at most this fraction


class FitPass(NamedTuple):
    """One finished pass over the documents, as `fit_batch` reports it to its `progress` callback.

    Every fit begins with "online" passes. If another algorithm was chosen, its passes follow, and
    are numbered from 1 again.

    Attributes:
        algorithm: The algorithm of this pass: "online", "em", "vb", "cvb0" or "gibbs".
        number: The number of this pass within its algorithm, from 1.
        limit: The most passes that the algorithm will make. "em", "vb" and "cvb0" stop earlier
            if they converge.
        objective: The fit in nats a token; higher is better. For "online" it is the ELBO of a
            sample of the minibatches. For "em" and "vb" it is the bound that they maximise. For
            "cvb0" and "gibbs" it is the log probability of each token given the others. Compare
            it only between passes of one algorithm.

    Example:
        def show(done):
            print(f"{done.algorithm} {done.number}/{done.limit}: {done.objective:.3f}")

        fit_batch(docs, n_topics=20, progress=show)
    """

    algorithm: str
    number: int
    limit: int
    objective: float  # in nats a token


class BatchFit:
    """One fit of an archive. Iterate over as many `passes` as are wanted, then call `finish`."""

    def __init__(
        self, learner: Learner, by_slot: Counts, plan: FitPlan, fraction: float = 1.0
    ) -> None:
        """Prepare to fit the documents `by_slot`.

        If they are only a `fraction` of an archive, the default algorithm is chosen for the size of
        the whole archive.
        """
        self._learner = learner
        self._n_uncapped_tokens = float(by_slot.counts.sum(dtype=np.float64))
        self.corpus, self._n_capped = cap_counts(by_slot.without_empty())
        if not self.corpus.n_docs:
            raise InputError(NOTHING_TO_LEARN)
        if not learner.n_words:
            raise InputError(ONLY_RARE_WORDS)
        self._n_tokens = float(self.corpus.counts.sum(dtype=np.float64))
        is_small = self._n_tokens <= fraction * _SMALL_TOKENS and not np.any(self.corpus.counts % 1)
        self._plan = plan.small_archive_plan if is_small and plan.small_archive_plan else plan
        self.algorithm = self._plan.algorithm
        self._require_memory()
        self._rng = np.random.default_rng(plan.settings.seed)
        self._fit: Estimate | None = None
        self._latest: dict[str, FitPass] = {}  # each algorithm's latest pass
        self._has_converged = False

    @classmethod
    def of_documents(
        cls, learner: Learner, documents: Batch | Counts, plan: FitPlan, fraction: float = 1.0
    ) -> "BatchFit":
        """Build the learner's vocabulary from `documents`, drop repeats, and prepare the fit."""
        return cls(learner, StreamBatch(documents).encode(learner).known, plan, fraction)

    def passes(self) -> Iterator[FitPass]:
        """Run the fit, and yield after each pass."""
        for done in self._all_passes():
            self._latest[done.algorithm] = done
            yield done

    def _all_passes(self) -> Iterator[FitPass]:
        plan = self._plan
        if plan.algorithm == "online":
            yield from self._shuffled_passes(plan.passes or self._passes_for(_STEPS))
            return
        n_steps = _STEPS if plan.settings.learns_n_topics else _STARTING_STEPS
        yield from self._shuffled_passes(self._passes_for(n_steps))
        assert plan.passes
        before = np.inf
        for number, fit in zip(range(1, plan.passes + 1), self._fits(), strict=False):
            self._fit = fit
            yield FitPass(plan.algorithm, number, plan.passes, fit.objective / self._n_tokens)
            change, before = abs(fit.objective - before), fit.objective
            if plan.algorithm != "gibbs" and change <= _CONVERGED * abs(fit.objective):
                self._has_converged = True
                return

    def finish(self) -> None:
        """Load the fitted topics into the online learner, so that streaming can resume."""
        learner, fit, n_topics = self._learner, self._fit, len(self._learner.alpha)
        learner.settings = self._plan.settings
        learner.mean_length = self._n_tokens / self.corpus.n_docs
        # N takes the scale that the online steps expect. With eta scaled alike, beta is the same.
        scale = learner.corpus_size() / self.corpus.n_docs
        if fit:
            slots, counts = learner.vocabulary.active_slots(), fit.counts() * np.float32(scale)
            learner.topics.replace(np.arange(n_topics), slots, counts)
            learner.alpha, learner.eta = fit.alpha.copy(), fit.eta
        else:
            learner.topics = self._counted_equally(scale)
        eta, learner.eta = learner.eta, learner.eta * scale

        roles, learner.lineage = learner.topic_info.roles, []
        topic_info = learner.topic_info = TopicInfo.new(n_topics)  # nobody has seen the earlier ids
        topic_info.roles = roles
        topic_info.ages[:], topic_info.shares = learner.documents_stepped, learner.topics.masses()
        learner.history.shares[:] = topic_info.shares  # an archive has no order, and so no trend
        self._remember_a_sample()
        learner.fit = self._record(eta)

    def _counted_equally(self, scale: float) -> TopicCounts:
        """The counts from one full E-step, in which every document has the weight `scale`."""
        learner = self._learner
        counted, beta = learner.topics.emptied(), learner.beta()
        counted.n_rows, counted.start_weights[:] = learner.topics.n_rows, 0
        for piece in self.corpus.pieces(_PIECE_DOCS):
            expected = learning_e_step(
                piece, beta, learner.alpha, self._learns_alpha, n_threads=learner.threads
            ).expected_counts()
            counted.add(expected.words, expected, scale, learner.threads)
        return counted

    @property
    def _learns_alpha(self) -> bool:
        mean_length = self._n_tokens / self.corpus.n_docs
        return self._plan.settings.alpha == AUTO and mean_length >= MIN_TOKENS_FOR_ALPHA

    def _record(self, eta: float) -> FitRecord:
        """Describe what really ran, which after an interruption is less than was planned."""
        learner, plan, settings = self._learner, self._plan, self._plan.settings
        last = self._latest.get(plan.algorithm) or self._latest["online"]
        is_complete = last.algorithm == plan.algorithm and last.number == last.limit
        ending: Ending = "completed" if is_complete else "interrupted"
        is_gibbs, is_auto = last.algorithm == "gibbs", settings.learns_n_topics
        progress, n_docs = learner.progress, self.corpus.n_docs
        return FitRecord(
            version=metadata.version("online-lda"),
            documents=progress.documents.learned or n_docs,
            passages=progress.passages or None,
            passage_words=settings.passage_words if progress.passages else None,
            left_out=max(progress.n_rows - n_docs, 0),
            capped=self._n_capped,
            tokens=self._n_uncapped_tokens,
            n_words=learner.vocabulary.n_active,
            n_rare_words=learner.vocabulary.n_active - learner.n_words,
            text_rules=None if learner.has_seen_tokens else _text_record(learner),
            n_topics=learner.n_topics,
            learned_n_topics=is_auto,
            max_topics=settings.max_topics if is_auto else None,
            detail=settings.detail if is_auto else None,
            n_seeded=len(settings.seed_words),
            background=settings.background,
            algorithm=last.algorithm,
            passes=last.number,
            initial_passes=0 if last.algorithm == "online" else self._latest["online"].number,
            ending="converged" if self._has_converged else ending,
            burn_in=min(plan.burn_in, last.number) if is_gibbs else None,
            thin=plan.thin if is_gibbs else None,
            samples=max((last.number - plan.burn_in) // plan.thin, 1) if is_gibbs else None,
            alpha=tuple(learner.alpha.tolist()),
            # Very short documents leave "auto" at its first value.
            learned_alpha=settings.alpha == AUTO
            and not np.allclose(learner.alpha, settings.initial_alpha(len(learner.alpha))),
            eta=float(eta),
            learned_eta=bool(eta != settings.initial_eta),
            seed=settings.seed,
            history_end=learner.documents_counted,
        )

    def _remember_a_sample(self) -> None:
        """Leave the learner documents with which it can be edited, as if they had been its last."""
        learner = self._learner
        order = self._rng.permutation(self.corpus.n_docs)[: learner.settings.memory_docs]
        learner.start_remembering()
        learner.memory.clock = max(learner.memory.clock - len(order), 0)
        by_key = self.corpus.taken(order).by_key(learner.vocabulary.keys)
        learner.memory.add(by_key, learner.settings.memory_docs)
        learner.refined_at = learner.memory.clock

    def _passes_for(self, n_steps: int) -> int:
        """The number of online passes that makes about `n_steps` steps, within the limits."""
        n_batches = -(-self.corpus.n_docs // self._plan.settings.batch_size)
        return min(max(round(n_steps / n_batches), _MIN_PASSES), _MAX_PASSES)

    def _shuffled_passes(self, n_passes: int) -> Iterator[FitPass]:
        """Run the online learner over the corpus in random order, without forgetting."""
        learner, corpus, settings = self._learner, self.corpus, self._plan.settings
        n_batches = -(-corpus.n_docs // settings.batch_size)
        learner.settings = replace(
            settings,
            algorithm=DEFAULTS["algorithm"],
            eta=settings.initial_eta,
            batch_size=-(-corpus.n_docs // n_batches),
            half_life_docs=None,
        )
        for number in range(1, n_passes + 1):
            elbo = n_tokens = 0.0
            order = self._rng.permutation(corpus.n_docs)
            for i, documents in enumerate(np.array_split(order, n_batches)):
                is_sampled = i % _ELBO_EVERY == 0
                batch = ArchiveBatch(corpus.taken(documents))
                done = step(learner, batch, time.time(), with_elbo=is_sampled)
                if is_sampled:
                    elbo, n_tokens = elbo + done.elbo, n_tokens + done.n_tokens
            yield FitPass("online", number, n_passes, elbo / n_tokens)

    def _fits(self) -> Iterator[Estimate]:
        """The endless passes of the plan's batch algorithm."""
        plan = self._plan
        if plan.algorithm == "gibbs":
            return gibbs(self._start(), plan.burn_in, plan.thin, self._rng)
        if plan.algorithm == "cvb0":
            return collapsed_variational(self._start())
        return variational_em(self._start(), bayesian=plan.algorithm == "vb")

    def _start(self) -> InitialEstimate:
        """The learner's topics and the corpus, with the words numbered as beta's columns."""
        learner, plan = self._learner, self._plan
        slots = learner.vocabulary.active_slots()
        columns = np.zeros(len(learner.vocabulary.words), np.int64)
        columns[slots] = np.arange(len(slots))
        return InitialEstimate(
            [piece.renumbered(columns) for piece in self.corpus.pieces(_PIECE_DOCS)],
            learner.beta().rows(slots),
            learner.alpha,
            learner.eta,
            learns_alpha=self._learns_alpha,
            learns_eta=plan.learns_eta,
            n_threads=learner.threads,
        )

    def _require_memory(self) -> None:
        corpus, algorithm = self.corpus, self._plan.algorithm
        n_topics = self._plan.settings.most_topics
        table = n_topics * self._learner.vocabulary.n_active
        n_numbers = {  # of four bytes each
            "online": 0,
            "em": 6 * table + n_topics * corpus.n_docs,
            "vb": 12 * table + n_topics * corpus.n_docs,
            "cvb0": 4 * table + n_topics * len(corpus.rows),
            "gibbs": 6 * table + 2 * corpus.n_tokens,
        }[algorithm]
        what = f"{n_topics:,} topics of {corpus.n_docs:,} documents by {algorithm}"
        require_ram(4 * n_numbers, what, 'Use fewer topics, or the algorithm "online"')


def _text_record(learner: Learner) -> TextRecord:
    settings = learner.settings
    return TextRecord(
        version=settings.text_version,
        languages=settings.language,
        n_stop_words=len(settings.stop_words),
        n_terms=len(settings.terms),
        max_doc_share=settings.max_doc_share,
        n_common_words=len(learner.dropped_words()),
        libraries=settings.text_libraries,
    )
