"""The passes over remembered documents that refine a copy of the model.

They run in stages, each at one step size, until the fit to held-out documents stops improving.
Large steps can rearrange the topics, and are followed by stages that cool down to small ones. See
docs/explanation/drift.md#refinement.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from online_lda._adaptation import resizing
from online_lda._adaptation.candidates import BATCH_DOCS, CandidateFitter, CandidateModel, HeldOut
from online_lda._adaptation.document_memory import DocumentMemory
from online_lda._adaptation.origins import FREE
from online_lda._arrays import Ints
from online_lda._inference.schedule import age_for_effective_documents, step_sizes

_HELD_OUT_ONE_IN, _MAX_HELD_OUT = 16, 2048  # documents
_MIN_STAGE_STEPS = 64  # so a stage is several passes if few documents are remembered
_EMPTY_BELOW = 0.01  # a topic is empty if it has under this fraction of an equal share
_MIN_GAIN = 1e-3  # nats a token, for a stage to count as an improvement
_GROWING_ABOVE = 1.1  # a stage that multiplies the number of topics by more counts as one too
_MAX_STAGES = 20  # before cooling
_STAGES_WITHOUT_GAIN, _COOLING_STAGES = 4, 4  # large steps stop after the former, then cool
# Large steps are noisy, and the noise frees topics from poor optima as sampling does. They are
# this many times a stream's at the same age, so the topics of an old model hardly move.
_LARGE_STEP_FACTOR, _LARGEST_STEP = 2.0, 0.25


def held_out_among(positions: Ints, memory: DocumentMemory) -> Ints:
    """Documents to test on. Their fingerprints choose them, so copies fall on the same side."""
    is_held_out = memory.fingerprints(positions) % _HELD_OUT_ONE_IN == 0
    return np.asarray(positions[is_held_out][-_MAX_HELD_OUT:])


class RefinementPasses:
    """Refines a copy of the model, by one minibatch at each iteration.

    The learner may take steps of its own between iterations. At the end, `candidate` holds the
    refined topics, and `should_adopt` says whether to adopt them. After large steps it is true.
    """

    def __init__(
        self,
        model: CandidateModel,
        positions: Ints,
        age: int,
        takes_large_steps: bool,
        fitter: CandidateFitter,
    ) -> None:
        """Prepare to refine `model` on the remembered documents at `positions`.

        `age` is the number of documents since the stream began, or last changed its subject. Unless
        `takes_large_steps`, all steps are small, so each topic keeps its meaning.
        """
        self.candidate = model.copy()
        self.should_adopt = takes_large_steps
        self._fitter, self._positions = fitter, positions
        self._since = fitter.memory.clock
        self._rng = np.random.default_rng([fitter.settings.seed, self._since])
        self._held_out = held_out_among(positions, fitter.memory)
        self._training = np.setdiff1d(positions, self._held_out, assume_unique=True)
        self._n_batches = max(round(len(self._training) / BATCH_DOCS), 1)
        self._n_passes = -(-_MIN_STAGE_STEPS // self._n_batches)  # in a stage
        usual_step = float(step_sizes(np.array(age), BATCH_DOCS, fitter.pass_settings))
        large_step = min(_LARGE_STEP_FACTOR * usual_step, _LARGEST_STEP)
        # Topics that a person has asked for take only small steps, so that they stay as they are.
        self._small_step = small_step = min(1 / self._n_batches, large_step)
        if takes_large_steps:
            self._step = large_step
            self._max_stages_without_gain = _STAGES_WITHOUT_GAIN
            self._cooling_steps = np.geomspace(large_step, small_step, _COOLING_STAGES + 1)[1:]
        else:
            self._step = small_step
            self._max_stages_without_gain = 1
            self._cooling_steps = np.zeros(0)
        self._stages_done = 0.0
        self._may_start_afresh = True
        self._n_idle_rounds = self._stages_to_round = 0

    @property
    def fraction_done(self) -> float:
        """Progress from 0 to 1. It jumps ahead when the held-out fit stops improving."""
        return min(self._stages_done / (_MAX_STAGES + _COOLING_STAGES), 1.0)

    def __iter__(self) -> Iterator[None]:
        if len(self._training) and len(self._held_out):
            yield from self._recount(self._training)  # so the topics omit the held-out documents
            yield from self._while_improving()
            for rho in self._cooling_steps:
                self._resize()
                yield from self._stage(rho)
        if self.should_adopt:
            yield from self._recount(self._positions)
            self.candidate.ages[:] = age_for_effective_documents(
                len(self._positions), self._fitter.settings
            )
            yield from self._catch_up()

    def _while_improving(self) -> Iterator[None]:
        """Run stages until the held-out fit stops improving."""
        # Large steps cost more at first than they gain, so they need not beat the starting fit.
        best = -np.inf if self.should_adopt else self._held_out_fit()
        n_without_gain = 0
        for _ in range(_MAX_STAGES):
            n_topics = len(self.candidate.alpha)
            is_growing = self._resize()
            yield from self._stage(self._step)
            fit = self._held_out_fit()
            if len(self.candidate.alpha) != n_topics:
                best = fit  # a few more topics always fit better, which is no reason to go on
            if fit > best + _MIN_GAIN or is_growing:
                best, n_without_gain = fit, 0
                self.should_adopt = True
            else:
                n_without_gain += 1
                if n_without_gain == self._max_stages_without_gain:
                    break
        self._stages_done = _MAX_STAGES

    def _resize(self) -> bool:
        """Split and merge topics, if their number is learned. Returns whether it grew much."""
        fitter, n_topics = self._fitter, len(self.candidate.alpha)
        if not (fitter.settings.learns_n_topics and len(self._cooling_steps)):
            return False
        if self._stages_to_round:
            self._stages_to_round -= 1
            return False
        remembered = np.intersect1d(self._training, fitter.memory.positions(), assume_unique=True)
        positions = resizing.documents_to_read(self._rng.permutation(remembered), n_topics, fitter)
        seed = int(self._rng.integers(2**31))
        candidate, n_moves, is_stuck = resizing.resize(self.candidate, positions, fitter, seed)
        if is_stuck and self._may_start_afresh:
            self._may_start_afresh = False
            candidate = resizing.fresh_start(self.candidate, remembered, fitter, seed) or candidate
        self.candidate = candidate or self.candidate
        is_growing = len(self.candidate.alpha) > _GROWING_ABOVE * n_topics
        # A round costs about as much as a stage, so the wait grows while rounds change little.
        is_idle = not is_growing and n_moves <= resizing.SETTLED_BELOW * n_topics
        self._stages_to_round = self._n_idle_rounds = (self._n_idle_rounds + 1) * is_idle
        return is_growing

    def _held_out_fit(self) -> float:
        """The log likelihood of the held-out documents' hidden halves, in nats a token."""
        held_out = HeldOut.of(self._fitter.documents(self._held_out))
        likelihood = self._fitter.predictions(self.candidate, held_out).sum()
        return float(likelihood / max(held_out.hidden.n_tokens, 1))

    def _stage(self, rho: float) -> Iterator[None]:
        """Make shuffled passes over the training documents, at the step size `rho`."""
        for _ in range(self._n_passes):
            for batch in self._fitter.batches(self._rng.permutation(self._training)):
                steps = np.where(self.candidate.roles == FREE, rho, min(rho, self._small_step))
                self._fitter.update(self.candidate, batch, steps)
                self._stages_done += 1 / (self._n_passes * self._n_batches)
                yield from self._pause()

    def _recount(self, positions: Ints) -> Iterator[None]:
        """Replace the topics by the expected counts of these documents, all weighted equally."""
        fitter, candidate = self._fitter, self.candidate
        counted = replace(candidate, topics=candidate.topics.emptied())
        # Empty topics are all alike and would stay so. They get the random start of a new model.
        is_empty = candidate.topics.masses() < _EMPTY_BELOW / len(candidate.alpha)
        counted.topics.start_weights[:] = is_empty & (candidate.roles == FREE)
        fitter.start_randomly(counted.topics, fitter.settings.seed)
        for batch in fitter.batches(positions):
            fitter.add_counts(counted.topics, candidate, batch, len(positions))
            yield from self._pause()
            counted.sync_words(fitter.vocabulary)
        candidate.topics = counted.topics

    def _catch_up(self) -> Iterator[None]:
        """Learn the documents that have arrived since the refinement began."""
        position = self._since
        while len(batch := self._fitter.memory.positions(position)[:BATCH_DOCS]):
            self._fitter.catch_up(self.candidate, batch)
            position = int(batch[-1]) + 1
            if self._fitter.memory.n_since(position):
                yield from self._pause()

    def _pause(self) -> Iterator[None]:
        """Return control to the caller, whose own steps may change the vocabulary."""
        yield
        self.candidate.sync_words(self._fitter.vocabulary)
