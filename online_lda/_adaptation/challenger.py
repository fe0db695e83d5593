"""Decides when other topics are tried against the model's. docs/drift.md explains it."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from online_lda._adaptation import new_subjects
from online_lda._adaptation.candidates import Candidate, CandidateFitter, HeldOut
from online_lda._adaptation.change_detection import (
    CHANGED_ABOVE,
    WINDOW_DOCS,
    document_frequencies,
    emerging_words,
    subject_difference,
)
from online_lda._adaptation.document_memory import DocumentMemory
from online_lda._adaptation.topic_info import TopicInfo
from online_lda._adaptation.trials import Trial, Winner
from online_lda._arrays import Doubles, Flags, Ints
from online_lda._inference.top_words import duplicate_topics

# These constants only say when a trial is worth its time. Its result is `trials.py`'s matter.
_RECENT_HALF_LIVES = 3  # older documents have no say
_LASTING_DOCS = 4 * WINDOW_DOCS  # a shorter change is a burst, unless the half-life is shorter
# A change, with ever more to fit to. The last is for a gradual one, which is noticed halfway.
_FRESH_TRIALS_AFTER = tuple(n * WINDOW_DOCS for n in (0, 4, 12, 24))
_MOST_FRESH_DOCS, _SAMPLE_DOCS = 16 * WINDOW_DOCS, 2 * WINDOW_DOCS
_LEAST_EVIDENCE = 12.0  # nats, of a rising word. On a steady stream the best has about 8.
_RAISED_BY, _LOWERED_BY = 1.5, 0.99  # the bar, after a trial that fails and at each review
_FIRST_SPLIT_WAIT, _LONGEST_SPLIT_WAIT = 16 * WINDOW_DOCS, 256 * WINDOW_DOCS


class Proposal(StrEnum):
    REPLACEMENT = "replacement"
    NEW_SUBJECTS = "new subjects"
    SPLITS = "splits"


@dataclass(slots=True)
class Timing:
    """All are positions in the stream, or lengths of it, but the bar."""

    reviewed_at: int = 0
    changed_at: int = 0  # the last lasting change of subject
    replacements_due: list[int] = field(default_factory=list)
    evidence_bar: float = _LEAST_EVIDENCE
    splits_due: int = _FIRST_SPLIT_WAIT
    split_wait: int = _FIRST_SPLIT_WAIT
    searched_docs: int = 0  # how many the last search of a refinement had, since the last change


@dataclass(slots=True)
class OpenTrial:
    """The model goes on learning. What arrives from `since` on is held out from its copy."""

    proposal: Proposal
    champion: Candidate
    since: int


@dataclass(slots=True)
class Challenger:
    timing: Timing = field(default_factory=Timing)
    trial: OpenTrial | None = None
    is_changing: bool = False  # as of the last review

    def is_due(self, memory: DocumentMemory) -> bool:
        return memory.clock - self.timing.reviewed_at >= WINDOW_DOCS

    def recent_since(self, memory: DocumentMemory, half_life: float | None) -> int:
        """The position from which documents speak of the stream as it is now."""
        span = _RECENT_HALF_LIVES * half_life if half_life else memory.clock
        return max(self.timing.changed_at, int(memory.clock - span))

    def review(
        self, model: Candidate, topic_info: TopicInfo, fitter: CandidateFitter
    ) -> Winner | None:
        """Ends the open trial, or opens one. A winner has learned all that the model has."""
        memory, half_life = fitter.memory, fitter.settings.half_life_docs
        self.timing.reviewed_at, trial, self.trial = memory.clock, self.trial, None
        self.is_changing = self._follow_change(memory, half_life)
        if trial and (winner := self._decide(trial, topic_info, fitter)):
            fitter.catch_up(winner.candidate, memory.positions(trial.since))
            return winner
        if proposal := self._proposal(model, topic_info, fitter):
            self.trial = OpenTrial(proposal, model.copy(), memory.clock)
        return None

    def reopen(self, model: Candidate, memory: DocumentMemory) -> None:
        """After a step on more documents than are remembered, which no copy can catch up on."""
        if self.trial:
            self.trial = OpenTrial(self.trial.proposal, model.copy(), memory.clock)

    def _follow_change(self, memory: DocumentMemory, half_life: float | None) -> bool:
        """Whether the latest documents differ from the first recent ones. Notes if that lasts."""
        n_recent = memory.n_since(self.recent_since(memory, half_life))
        if n_recent < 2 * WINDOW_DOCS:
            return False
        latest = document_frequencies(memory.keys(WINDOW_DOCS, 0))

        def difference_from(back: int) -> float:
            return subject_difference(
                latest, document_frequencies(memory.keys(back, back - WINDOW_DOCS))
            )

        if (whole := difference_from(n_recent)) < CHANGED_ABOVE:
            return False
        if half_life is None:  # a model that does not forget keeps its old subjects
            return True
        n_alike = WINDOW_DOCS
        while (
            n_alike + WINDOW_DOCS < n_recent and difference_from(n_alike + WINDOW_DOCS) < whole / 2
        ):
            n_alike += WINDOW_DOCS
        changed_at = int(memory.positions()[-n_alike])
        if memory.clock - changed_at >= min(_LASTING_DOCS, half_life):
            self.timing.changed_at, self.timing.searched_docs = changed_at, 0
            self.timing.replacements_due = [memory.clock + wait for wait in _FRESH_TRIALS_AFTER]
        return True

    def _proposal(
        self, model: Candidate, topic_info: TopicInfo, fitter: CandidateFitter
    ) -> Proposal | None:
        timing, memory = self.timing, fitter.memory
        if len(memory) < 2 * WINDOW_DOCS:
            return None
        if timing.replacements_due and timing.replacements_due[0] <= memory.clock:
            del timing.replacements_due[0]
            return Proposal.REPLACEMENT
        timing.evidence_bar = max(_LOWERED_BY * timing.evidence_bar, _LEAST_EVIDENCE)
        forgets = fitter.settings.half_life_docs is not None
        if forgets and _rising(memory, 0)[1].max(initial=0) >= timing.evidence_bar:
            return Proposal.NEW_SUBJECTS
        if memory.clock >= timing.splits_due:
            timing.split_wait = min(2 * timing.split_wait, _LONGEST_SPLIT_WAIT)
            timing.splits_due = memory.clock + timing.split_wait
            return Proposal.SPLITS if _spare(model, topic_info).any() else None
        return None

    def _decide(
        self, opened: OpenTrial, topic_info: TopicInfo, fitter: CandidateFitter
    ) -> Winner | None:
        timing, memory, champion = self.timing, fitter.memory, opened.champion
        champion.sync_words(fitter.vocabulary)
        before, after = np.split(memory.positions(), [len(memory) - memory.n_since(opened.since)])
        sample, test = map(fitter.documents, (before[-_SAMPLE_DOCS:], after[:WINDOW_DOCS]))
        # A word that came with the held-out documents could be learned by a challenger alone.
        test = test.with_counts(test.counts * (champion.topics.word_totals(test.rows) > 0))
        if not (sample.n_docs and len(test.rows)):
            return None
        trial = Trial(champion, HeldOut.of(test), fitter)
        if opened.proposal == Proposal.REPLACEMENT:
            positions = before[before >= min(timing.changed_at, before[-1])][-_MOST_FRESH_DOCS:]
            return trial.replacement(positions, fitter.settings.seed ^ opened.since)
        if opened.proposal == Proposal.SPLITS:
            halves = new_subjects.halves_of_large_topics(sample, champion, fitter)
            if winner := trial.births(
                halves, sample, topic_info.shares, _spare(champion, topic_info)
            ):
                timing.split_wait = _FIRST_SPLIT_WAIT
                timing.splits_due = memory.clock + timing.split_wait
            return winner
        words = _rising(memory, len(after))
        subjects = new_subjects.with_emerging_words(sample, *words, timing.evidence_bar, fitter)
        winner = trial.births(
            subjects, sample, topic_info.shares, np.ones(len(topic_info.shares), bool)
        )
        timing.evidence_bar *= 1 if winner else _RAISED_BY
        return winner


def _rising(memory: DocumentMemory, back: int) -> tuple[Ints, Doubles]:
    """In the sample that ends so many documents `back`. A gap lets a word rise for some reviews."""
    gap = min(2 * WINDOW_DOCS, max(len(memory) - back - 3 * _SAMPLE_DOCS, 0))
    start = back + _SAMPLE_DOCS
    earlier = memory.keys(start + gap + 2 * _SAMPLE_DOCS, start + gap)
    return emerging_words(
        document_frequencies(memory.keys(start, back)), document_frequencies(earlier)
    )


def _spare(model: Candidate, topic_info: TopicInfo) -> Flags:
    """The topics that are unused, or repeat one that is used more."""
    by_use, spare = np.argsort(-topic_info.shares, kind="stable"), topic_info.unused
    spare[by_use] |= duplicate_topics(model.topics.top_slots()[by_use])
    return spare
