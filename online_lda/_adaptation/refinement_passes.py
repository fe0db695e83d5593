"""Better topics from passes over the remembered documents. docs/drift.md#refining explains it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from online_lda._adaptation.candidates import BATCH_DOCS, Candidate, CandidateFitter, HeldOut
from online_lda._arrays import Ints
from online_lda._inference.schedule import age_for_effective_documents, step_sizes
from online_lda._inference.topic_counts import TopicCounts

_HELD_OUT_ONE_IN, _MOST_HELD_OUT = 16, 2048
_FEWEST_STEPS = 64  # in a stage, which is several passes if few documents are remembered
_EMPTY_BELOW = 0.01  # of an equal share
_LEAST_GAIN = 1e-3  # nats a token
_STAGES_WITHOUT_GAIN, _MOST_STAGES, _COOLING_STAGES = 4, 20, 4
# Large steps are noisy, and the noise frees topics from poor optima as sampling does. They are this
# many times those of a stream of the same age, so the topics of an old model hardly move.
_BOLDNESS, _LARGEST_STEP = 2.0, 0.25


class RefinementPasses:
    """Refines a copy of the model. Iterating takes one batch at a time, and the model may learn
    others in between. The result is `candidate`, if it `is_better`.
    """

    def __init__(
        self, model: Candidate, positions: Ints, age: int, searches: bool, fitter: CandidateFitter
    ) -> None:
        """`age` is the number of documents since the stream began, or last changed its subject.

        Unless it `searches` it takes only small steps, which leave each topic its meaning.
        """
        self.candidate, self._fitter, self._positions = model.copy(), fitter, positions
        self._since, self.is_better = fitter.memory.clock, searches
        self._rng = np.random.default_rng([fitter.settings.seed, self._since])
        is_held_out = fitter.memory.fingerprints(positions) % _HELD_OUT_ONE_IN == 0
        self._tested = positions[is_held_out][-_MOST_HELD_OUT:]
        self._taught = np.setdiff1d(positions, self._tested, assume_unique=True)
        self._n_batches = max(round(len(self._taught) / BATCH_DOCS), 1)
        self._n_passes = -(-_FEWEST_STEPS // self._n_batches)  # in a stage
        usual_step = float(step_sizes(np.array(age), BATCH_DOCS, fitter.schedule))
        large_step = min(_BOLDNESS * usual_step, _LARGEST_STEP)
        small_step = min(1 / self._n_batches, large_step)
        self._step, self._patience, self._cooling = small_step, 1, np.zeros(0)
        if searches:
            self._step, self._patience = large_step, _STAGES_WITHOUT_GAIN
            self._cooling = np.geomspace(large_step, small_step, _COOLING_STAGES + 1)[1:]
        self._stages_done = 0.0

    @property
    def fraction_done(self) -> float:
        """It jumps when the held-out documents stop improving."""
        return min(self._stages_done / (_MOST_STAGES + _COOLING_STAGES), 1.0)

    def __iter__(self) -> Iterator[None]:
        if len(self._taught) and len(self._tested):
            yield from self._recount(self._taught)  # now the topics lack the held-out documents
            yield from self._while_improving()
            for rho in self._cooling:
                yield from self._stage(rho)
        if self.is_better:
            yield from self._recount(self._positions)
            self.candidate.ages[:] = age_for_effective_documents(
                len(self._positions), self._fitter.settings
            )
            yield from self._catch_up()

    def _while_improving(self) -> Iterator[None]:
        # The noise of a search costs more at first than it gains, so it has no start to beat.
        best, n_without_gain = -np.inf if self.is_better else self._held_out_fit(), 0
        for _ in range(_MOST_STAGES):
            yield from self._stage(self._step)
            if (fit := self._held_out_fit()) > best + _LEAST_GAIN:
                best, n_without_gain, self.is_better = fit, 0, True
            elif (n_without_gain := n_without_gain + 1) == self._patience:
                break
        self._stages_done = _MOST_STAGES

    def _held_out_fit(self) -> float:
        """In nats a token."""
        held_out = HeldOut.of(self._fitter.documents(self._tested))
        likelihood = self._fitter.predictions(self.candidate, held_out).sum()
        return float(likelihood / max(held_out.hidden.n_tokens, 1))

    def _stage(self, rho: float) -> Iterator[None]:
        for _ in range(self._n_passes):
            for batch in self._fitter.batches(self._rng.permutation(self._taught)):
                self._fitter.update(self.candidate, batch, np.full(len(self.candidate.alpha), rho))
                self._stages_done += 1 / (self._n_passes * self._n_batches)
                yield from self._pause()

    def _recount(self, positions: Ints) -> Iterator[None]:
        """The topics become the expected counts of these documents, which all weigh the same."""
        fitter, candidate = self._fitter, self.candidate
        counted = replace(candidate, topics=TopicCounts.empty(*candidate.topics.stored.shape))
        # Empty topics are all alike and would stay so. They get the random start of a new model.
        counted.topics.start_weights[:] = candidate.topics.masses() < _EMPTY_BELOW / len(
            candidate.alpha
        )
        fitter.start_randomly(counted.topics, fitter.settings.seed)
        for batch in fitter.batches(positions):
            expected = fitter.posterior(candidate, batch).expected_counts()
            weight = fitter.corpus_size / len(positions)
            counted.topics.add(expected.words, expected, weight, fitter.threads)
            yield from self._pause()
            counted.sync_words(fitter.vocabulary)
        candidate.topics = counted.topics

    def _catch_up(self) -> Iterator[None]:
        """Learn what has arrived meanwhile."""
        position = self._since
        while len(batch := self._fitter.memory.positions(position)[:BATCH_DOCS]):
            self._fitter.catch_up(self.candidate, batch)
            position = int(batch[-1]) + 1
            if self._fitter.memory.n_since(position):
                yield from self._pause()

    def _pause(self) -> Iterator[None]:
        yield
        self.candidate.sync_words(self._fitter.vocabulary)
