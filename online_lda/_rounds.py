"""A step whose documents lie in parcels on many workers. docs/scaling.md explains it.

The trainer first sees a `Survey` of their words, which the vocabulary follows as it would a
batch. Then each parcel gets the `Lesson`, and the trainer the sum of their statistics.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from online_lda._arrays import Doubles, Ints
from online_lda._batches import Batch, capped
from online_lda._inference.counts import Counts
from online_lda._inference.window import WINDOW_DOCS
from online_lda._learner import Learner, Step
from online_lda._statistics import Parameters, Statistics, summed
from online_lda._text.words import Words, WordTable

_GROWTH = 5  # a round is this fraction of what the topics have learned since they began
_PIECE_DOCS = 1024  # of a parcel at a time in the E-step, which bounds its work space


def round_size(learner: Learner) -> int:
    """The most documents that one step can take in without cost to the topics."""
    return max(learner.settings.batch_size, int(learner.lives.ages.max()) // _GROWTH)


@dataclass(frozen=True, slots=True)
class Survey:
    words: Words  # (U,)
    sightings: Ints  # (U,) the documents that have each
    tokens: Doubles  # (U,)
    n_docs: int
    n_from_text: int
    sample: Counts  # over these words, for rebirth and the measures of health

    @classmethod
    def of(cls, batch: Batch, n_parcels: int) -> "Survey":
        counts, n_words = batch.counts, len(batch.words)
        return cls(
            batch.words.trimmed(),
            np.bincount(counts.rows, minlength=n_words),
            counts.word_sums(counts.counts, n_words),
            counts.n_docs,
            counts.n_docs * batch.from_text,
            counts.first(-(-WINDOW_DOCS // n_parcels), len(counts.rows)),
        )

    @classmethod
    def joined(cls, parts: Sequence["Survey"]) -> "Survey":
        if len(parts) == 1:
            return parts[0]
        table = WordTable()
        numbers = [table.add(part.words) for part in parts]
        sightings, tokens = np.zeros(len(table), np.int64), np.zeros(len(table))
        for part, own in zip(parts, numbers, strict=True):
            sightings[own] += part.sightings
            tokens[own] += part.tokens
        samples = [part.sample.renumbered(own) for part, own in zip(parts, numbers, strict=True)]
        sizes = sum(part.n_docs for part in parts), sum(part.n_from_text for part in parts)
        return cls(table.words.trimmed(), sightings, tokens, *sizes, Counts.stacked(samples))


@dataclass(frozen=True)
class Lesson:
    """The model, for the known words of one round."""

    words: Words  # by row
    parameters: Parameters

    @property
    def n_bytes(self) -> int:
        return (
            self.parameters.topics.stored.nbytes + self.words.data.nbytes + self.words.spans.nbytes
        )

    def statistics(self, batch: Batch) -> Statistics:
        """Their slots are the lesson's rows."""
        known = batch.counts.renumbered(self._rows.find(batch.words))
        return summed([self.parameters.statistics(piece) for piece in known.pieces(_PIECE_DOCS)])

    @cached_property
    def _rows(self) -> WordTable:
        table = WordTable()
        table.add(self.words)
        return table


class Round:
    """The trainer's part. Between making it and `finish`, the learner must not be saved."""

    def __init__(self, learner: Learner, survey: Survey) -> None:
        self._learner, self._is_large = learner, survey.n_docs > WINDOW_DOCS
        from_text = 2 * survey.n_from_text > survey.n_docs
        slots = learner.observe(survey.words, survey.sightings, survey.n_docs, from_text)
        (known,) = np.nonzero(slots >= 0)
        self._words, self._slots, self._n_docs = survey.words[known], slots[known], survey.n_docs
        self.sample = survey.sample.renumbered(slots)
        self.unknown_in_sample = max(survey.sample.n_tokens - self.sample.n_tokens, 0)
        self.unknown_tokens = float(survey.tokens[slots < 0].sum())
        self._preview = Step(0.0, [])

    def lesson(self) -> Lesson:
        """A large step would absorb a new subject, so rebirth sees its sample beforehand."""
        learner = self._learner
        if self._is_large:
            self._preview = learner.preview(self.sample, self._n_docs)
        parameters = learner.parameters(is_large=self._is_large).of_slots(self._slots)
        return Lesson(self._words.trimmed(), parameters)

    def finish(self, statistics: Statistics, now: float) -> Step:
        batch = None if self._is_large else capped(self.sample)[0]
        by_slot = replace(statistics, slots=self._slots[statistics.slots], batch=batch)
        step = self._learner.global_step(by_slot, now)
        return Step(step.size, self._preview.births + step.births)
