"""The one step of online learning.

The library, the trainer, its threads, distributed rounds and batch fits all call `step`.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from online_lda._adaptation.change_detection import WINDOW_DOCS
from online_lda._adaptation.generations import Birth
from online_lda._corpus.batches import cap_counts
from online_lda._corpus.counts import Counts
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import EncodedBatch, Minibatch
from online_lda._learning.update import apply_statistics


@dataclass(frozen=True, slots=True)
class Diagnostics:
    """A report of what one step did."""

    n_docs: int  # documents that had a known word, and were learned
    n_repeats: int  # documents that were only counted
    n_capped: int  # documents whose weight was limited
    n_tokens: float  # tokens that were learned
    unknown_tokens: float
    elbo: float  # of the batch before it was learned. It may be NaN if it was not asked for.
    step_size: float  # of the oldest topic, or zero if the batch had no known word
    births: list[Birth]

    @property
    def elbo_per_token(self) -> float:
        return self.elbo / self.n_tokens


class Observer:
    """Watches a step without changing it. This base class does nothing."""

    def stage(self, name: str) -> AbstractContextManager[object]:
        """Wraps each stage: "vocabulary", "prepare", "e_step" and "global_step"."""
        return nullcontext()

    def before_learning(self, batch: EncodedBatch) -> None:
        """Called while the batch is still unseen by the topics, and so can serve as a test set."""


def step(
    learner: Learner,
    batch: Minibatch,
    now: float,
    *,
    with_elbo: bool = False,
    observer: Observer = Observer(),  # noqa: B008
) -> Diagnostics:
    """Learn one minibatch: update the vocabulary, run the E-step and the global step, and adapt.

    The learner changes in place, since a copy of the topics would cost more than the step. Its new
    state depends only on its earlier state and the batch. `now`, in seconds since 1970, dates the
    history.
    """
    with observer.stage("vocabulary"):
        encoded = batch.encode(learner)
    observer.before_learning(encoded)

    with observer.stage("prepare"):
        learner.memory.clock += encoded.n_unsampled
        # A large step would absorb a new subject into the old topics, so it adapts beforehand.
        births = _adapt_in_halves(learner, encoded.to_remember) if encoded.is_large else []
        e_step = encoded.prepare_e_step(learner.parameters(with_elbo, encoded.is_large))

    with observer.stage("e_step"):
        statistics = e_step()

    with observer.stage("global_step"):
        step_size = apply_statistics(learner, statistics, now, encoded.is_large)
        if encoded.is_large:
            learner.scheduler.restart_trial(learner.as_candidate(), learner.memory)
        else:
            births = _adapt(learner, encoded.to_remember)

    return Diagnostics(
        n_docs=statistics.n_docs,
        n_repeats=statistics.n_repeats,
        n_capped=statistics.n_capped,
        n_tokens=statistics.n_tokens,
        unknown_tokens=encoded.unknown_tokens,
        elbo=statistics.elbo,
        step_size=step_size,
        births=births,
    )


def _adapt(learner: Learner, by_key: Counts) -> list[Birth]:
    """Remember the documents, and run a review if one is due."""
    learner.memory.add(cap_counts(by_key)[0], learner.settings.memory_docs)
    if not (learner.is_ready and learner.scheduler.is_due(learner.memory)):
        return []
    winner = learner.scheduler.review(learner.as_candidate(), learner.topic_info, learner.fitter())
    return learner.install(winner)


def _adapt_in_halves(learner: Learner, by_key: Counts) -> list[Birth]:
    """Adapt to a round's sample in two halves: one can open a trial, and the other decide it."""
    halves = by_key.pieces(max(-(-by_key.n_docs // 2), WINDOW_DOCS))
    return [birth for half in halves for birth in _adapt(learner, half)]
