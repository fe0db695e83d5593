"""A round: one step whose documents are in shards on many workers.

The workers send a `WordSummary`, with which the trainer updates its vocabulary. Each worker then
gets the `RoundParameters` and runs the E-step on its shard. The trainer gets the summed statistics.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import zip_longest

import numpy as np

from online_lda._adaptation.change_detection import WINDOW_DOCS
from online_lda._adaptation.repeats import RepeatLimiter
from online_lda._arrays import Doubles, Ints
from online_lda._corpus.batches import Batch
from online_lda._corpus.counts import NO_DOCUMENTS, Counts
from online_lda._inference.statistics import EStepParameters, Statistics
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import EncodedBatch, EStep
from online_lda._text.words import Words, WordTable

_GROWTH = 5  # a round is this fraction of what the topics have learned since they began
_SAMPLE_DOCS = 2 * WINDOW_DOCS  # of a round: enough for the challenger to open and end a trial
_PIECE_DOCS = 1024  # of a parcel at a time in the E-step, which bounds its work space


@dataclass(frozen=True, slots=True)
class WordSummary:
    words: Words  # (U,)
    doc_counts: Ints  # (U,) the documents that have each
    tokens: Doubles  # (U,)
    n_docs: int
    n_from_text: int
    sample: Counts  # over these words, to remember, and for the measures of health

    @classmethod
    def of(cls, batch: Batch, n_shards: int) -> "WordSummary":
        counts, n_words = batch.counts, len(batch.words)
        return cls(
            batch.words.trimmed(),
            np.bincount(counts.rows, minlength=n_words),
            counts.word_sums(counts.counts, n_words),
            counts.n_docs,
            counts.n_docs * batch.from_text,
            counts.first(-(-_SAMPLE_DOCS // n_shards), len(counts.rows)),
        )

    @classmethod
    def joined(cls, parts: Sequence["WordSummary"]) -> "WordSummary":
        if len(parts) == 1:
            return parts[0]
        table = WordTable()
        numbers = [table.add(part.words) for part in parts]
        doc_counts, tokens = np.zeros(len(table), np.int64), np.zeros(len(table))
        for part, own in zip(parts, numbers, strict=True):
            doc_counts[own] += part.doc_counts
            tokens[own] += part.tokens
        samples = [part.sample.renumbered(own) for part, own in zip(parts, numbers, strict=True)]
        sizes = sum(part.n_docs for part in parts), sum(part.n_from_text for part in parts)
        return cls(table.words.trimmed(), doc_counts, tokens, *sizes, Counts.stacked(samples))


@dataclass(frozen=True)
class RoundParameters:
    """The model, for the known words of one round."""

    words: Words  # by row
    parameters: EStepParameters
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
        return Statistics.total(
            [self.parameters.statistics(own, 1, repeated) for own, repeated in pieces]
        )

    @cached_property
    def _rows(self) -> WordTable:
        table = WordTable()
        table.add(self.words)
        return table


@dataclass(frozen=True, slots=True)
class Round:
    """A round as a batch for `step`."""

    summary: WordSummary
    # Runs the E-step on every shard, and sums the results. None if no document is left to read.
    e_step: Callable[[RoundParameters], Statistics | None]

    @staticmethod
    def largest_size(learner: Learner) -> int:
        """The most documents that one step can take in without harm to the topics."""
        return max(learner.settings.batch_size, int(learner.topic_info.ages.max()) // _GROWTH)

    def encode(self, learner: Learner) -> EncodedBatch:
        """The trainer has only a sample of the documents, from which it estimates the repeats."""
        summary = self.summary
        limiter = None if learner.settings.is_textbook else deepcopy(learner.limiter)
        sample, doc_counts, keys = summary.sample, summary.doc_counts, summary.words.keys()
        scale = summary.n_docs / sample.n_docs
        if limiter and (is_repeat := learner.limiter.find_repeats(sample.by_key(keys))).any():
            repeats, sample = sample.selected(is_repeat), sample.selected(~is_repeat)
            in_repeats = np.bincount(repeats.rows, minlength=len(keys))
            in_rest = np.bincount(sample.rows, minlength=len(keys))
            doc_counts = np.maximum(doc_counts - np.ceil(scale * in_repeats).astype(int), in_rest)
        n_docs, from_text = round(scale * sample.n_docs), 2 * summary.n_from_text > summary.n_docs
        slots = learner.observe(summary.words, doc_counts, n_docs, from_text)
        (is_known,) = np.nonzero(slots >= 0)
        known = sample.renumbered(slots)
        return EncodedBatch(
            known,
            partial(self._prepare_e_step, summary.words[is_known], slots[is_known], limiter),
            to_remember=sample.by_key(keys),
            unknown_tokens=float(summary.tokens[slots < 0].sum()),
            unknown_in_sample=max(sample.n_tokens - known.n_tokens, 0),
            n_unsampled=n_docs - sample.n_docs,
            is_large=summary.n_docs > _SAMPLE_DOCS,
        )

    def _prepare_e_step(
        self, words: Words, slots: Ints, limiter: RepeatLimiter | None, model: EStepParameters
    ) -> EStep:
        """Copies the rows of the model that the round's known words need."""
        to_send = RoundParameters(words.trimmed(), model.of_slots(slots), limiter)

        def e_step() -> Statistics:
            found = self.e_step(to_send) or to_send.parameters.statistics(NO_DOCUMENTS)
            return replace(found, slots=slots[found.slots])

        return e_step
