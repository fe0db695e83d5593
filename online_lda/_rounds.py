"""A step whose documents lie in parcels on many workers. docs/scaling.md explains it.

The trainer first sees a `Survey` of their words, which the vocabulary follows as it would a
batch. Then each parcel gets the `Lesson`, and the trainer the sum of their statistics.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from online_lda._adaptation.change import WINDOW_DOCS
from online_lda._adaptation.meanings import Birth
from online_lda._adaptation.repeats import RepeatLimiter
from online_lda._arrays import Doubles, Ints
from online_lda._batches import Batch
from online_lda._inference.counts import NO_DOCUMENTS, Counts
from online_lda._learner import Learner, Step
from online_lda._statistics import Parameters, Statistics, summed
from online_lda._text.words import Words, WordTable

_GROWTH = 5  # a round is this fraction of what the topics have learned since they began
_SAMPLE_DOCS = 2 * WINDOW_DOCS  # of a round: enough for the challenger to open and end a trial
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
    sample: Counts  # over these words, to remember, and for the measures of health

    @classmethod
    def of(cls, batch: Batch, n_parcels: int) -> "Survey":
        counts, n_words = batch.counts, len(batch.words)
        return cls(
            batch.words.trimmed(),
            np.bincount(counts.rows, minlength=n_words),
            counts.word_sums(counts.counts, n_words),
            counts.n_docs,
            counts.n_docs * batch.from_text,
            counts.first(-(-_SAMPLE_DOCS // n_parcels), len(counts.rows)),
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
    limiter: RepeatLimiter | None  # the trainer's as the round began, if it limits repeats

    @property
    def n_bytes(self) -> int:
        return (
            self.parameters.topics.stored.nbytes + self.words.data.nbytes + self.words.spans.nbytes
        )

    def statistics(self, batch: Batch) -> Statistics:
        """Their slots are the lesson's rows."""
        rows, counts, repeats = self._rows.find(batch.words), batch.counts, NO_DOCUMENTS
        if self.limiter:
            found = deepcopy(self.limiter).find_repeats(counts.by_key(batch.words.keys()))
            if found.any():
                counts, repeats = counts.selected(~found), counts.selected(found).renumbered(rows)
        pieces = zip_longest(
            counts.renumbered(rows).pieces(_PIECE_DOCS),
            repeats.pieces(_PIECE_DOCS),
            fillvalue=NO_DOCUMENTS,
        )
        return summed([self.parameters.statistics(own, 1, repeated) for own, repeated in pieces])

    @cached_property
    def _rows(self) -> WordTable:
        table = WordTable()
        table.add(self.words)
        return table


class Round:
    """The trainer's part. Between making it and `finish`, the learner must not be saved."""

    def __init__(self, learner: Learner, survey: Survey) -> None:
        self._learner, self._is_large = learner, survey.n_docs > _SAMPLE_DOCS
        self._limiter = None if learner.settings.is_textbook else deepcopy(learner.limiter)
        sample, sightings, keys = survey.sample, survey.sightings, survey.words.keys()
        scale = survey.n_docs / sample.n_docs
        if self._limiter and (found := learner.limiter.find_repeats(sample.by_key(keys))).any():
            repeats, sample = sample.selected(found), sample.selected(~found)
            in_repeats, in_rest = (
                np.bincount(c.rows, minlength=len(keys)) for c in (repeats, sample)
            )
            sightings = np.maximum(sightings - np.ceil(scale * in_repeats).astype(int), in_rest)
        n_docs, from_text = round(scale * sample.n_docs), 2 * survey.n_from_text > survey.n_docs
        slots = learner.observe(survey.words, sightings, n_docs, from_text)
        (known,) = np.nonzero(slots >= 0)
        self._words, self._slots = survey.words[known], slots[known]
        self._by_key, self._n_unsampled = sample.by_key(keys), n_docs - sample.n_docs
        self._births: list[Birth] = []
        self.sample = sample.renumbered(slots)
        self.unknown_in_sample = max(sample.n_tokens - self.sample.n_tokens, 0)
        self.unknown_tokens = float(survey.tokens[slots < 0].sum())

    def lesson(self) -> Lesson:
        """A large step would absorb a new subject, so the challenger sees its sample beforehand."""
        learner = self._learner
        learner.memory.clock += self._n_unsampled
        if self._is_large:
            for window in self._by_key.pieces(max(-(-self._by_key.n_docs // 2), WINDOW_DOCS)):
                learner.remember(window)
                self._births += learner.review()
        parameters = learner.parameters(is_large=self._is_large).of_slots(self._slots)
        return Lesson(self._words.trimmed(), parameters, self._limiter)

    def finish(self, statistics: Statistics, now: float) -> Step:
        learner, by_slot = self._learner, replace(statistics, slots=self._slots[statistics.slots])
        if not self._is_large:
            return learner.learn(by_slot, self._by_key, now)
        size = learner.global_step(by_slot, now, is_large=True)
        learner.challenger.reopen(learner.as_candidate(), learner.memory)
        return Step(size, self._births)
