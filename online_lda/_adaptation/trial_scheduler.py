"""Decides when to open a trial, and which kind of challenger to try against the current topics.

A trial spans two reviews. The first copies the model as the champion. The second fits a challenger
to earlier documents, and compares the two on the documents that arrived in between. See
docs/explanation/drift.md#trials.
"""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from online_lda._adaptation import new_subjects, resizing
from online_lda._adaptation.candidates import CandidateFitter, CandidateModel, HeldOut, Winner
from online_lda._adaptation.change_detection import (
    CHANGED_ABOVE,
    WINDOW_DOCS,
    document_frequencies,
    emerging_words,
    subject_difference,
)
from online_lda._adaptation.document_memory import DocumentMemory
from online_lda._adaptation.topic_info import TopicInfo
from online_lda._adaptation.trials import Trial
from online_lda._arrays import Doubles, Flags, Ints
from online_lda._inference.dense_counts import DenseCounts
from online_lda._inference.top_words import duplicate_topics

# These constants decide only when a trial is worth its time. `trials.py` decides who wins it.
_RECENT_HALF_LIVES = 3  # a document that is older than this many half-lives is not recent
_LASTING_DOCS = 4 * WINDOW_DOCS  # a shorter change is only a burst, unless the half-life is shorter
# Documents after a change of subject at which replacing all topics is tried. Each try has more
# documents to fit to. The last is for a gradual change, which is noticed when it is half done.
_REPLACEMENT_DELAYS = tuple(n * WINDOW_DOCS for n in (0, 4, 12, 24))
_MAX_REPLACEMENT_DOCS = 16 * WINDOW_DOCS  # bounds the cost of fitting a replacement
_SAMPLE_DOCS = 2 * WINDOW_DOCS  # documents in which a single new topic is sought and fitted
# The log likelihood ratio, in nats, that an emerging word needs to open a trial. On a steady stream
# the best word reaches about 8. The bar rises after a failed trial, and decays at each review.
_MIN_EVIDENCE = 12.0
_BAR_INCREASE, _BAR_DECAY = 1.5, 0.99
# Documents between checks for a split. The wait doubles at each check, and a split resets it.
_FIRST_SPLIT_WAIT, _LONGEST_SPLIT_WAIT = 16 * WINDOW_DOCS, 256 * WINDOW_DOCS
# The wait between rounds of resizing doubles after each that changes little, within this range.
_SHORTEST_RESIZING_WAIT, _LONGEST_RESIZING_WAIT = 0.25, 16.0


class Proposal(StrEnum):
    """The kinds of challenger."""

    REPLACEMENT = "replacement"  # all topics, fitted afresh after a change of subject
    NEW_SUBJECTS = "new subjects"  # new topics for documents that share emerging words
    SPLITS = "splits"  # parts of large topics, in place of unused or duplicate topics


@dataclass(slots=True)
class Timing:
    """When trials are due. All fields but `evidence_bar` are measured in documents."""

    reviewed_at: int = 0  # the last review
    changed_at: int = 0  # the last lasting change of subject
    replacements_due: list[int] = field(default_factory=list)  # the coming replacement trials
    evidence_bar: float = _MIN_EVIDENCE  # what an emerging word needs to open a trial, in nats
    splits_due: int = _FIRST_SPLIT_WAIT  # the next check for a split
    split_wait: int = _FIRST_SPLIT_WAIT
    # The documents in the last refinement with large steps. A change of subject resets it.
    searched_docs: int = 0
    # If the number of topics is learned: the next round of splits and merges, and the wait after it
    # as a multiple of the documents that it reads.
    resizing_due: int = 0
    resizing_wait: float = _SHORTEST_RESIZING_WAIT


@dataclass(slots=True)
class OpenTrial:
    """A trial that is waiting for its held-out documents: those from position `since` on.

    The learner goes on learning them. `champion` is a copy of its model that does not.
    """

    proposal: Proposal
    champion: CandidateModel
    since: int


@dataclass(slots=True)
class TrialScheduler:
    """Reviews the stream periodically, to detect changes of subject and to run trials."""

    timing: Timing = field(default_factory=Timing)
    trial: OpenTrial | None = None
    is_changing: bool = False  # whether the last review saw a change of subject, lasting or not

    def is_due(self, memory: DocumentMemory) -> bool:
        """Whether enough documents have arrived for the next review."""
        return memory.clock - self.timing.reviewed_at >= WINDOW_DOCS

    def recent_since(self, memory: DocumentMemory, half_life: float | None) -> int:
        """The position of the first recent document. Earlier ones no longer reflect the stream."""
        span = _RECENT_HALF_LIVES * half_life if half_life else memory.clock
        return max(self.timing.changed_at, int(memory.clock - span))

    def review(
        self, model: CandidateModel, topic_info: TopicInfo, fitter: CandidateFitter
    ) -> Winner | None:
        """Decide the open trial, if any. Unless its challenger wins, open another if one is due.

        A winning challenger is returned after it has learned the documents that arrived during the
        trial.
        """
        memory, half_life = fitter.memory, fitter.settings.half_life_docs
        self.timing.reviewed_at = memory.clock
        trial, self.trial = self.trial, None
        self.is_changing = self._detect_change(memory, half_life)
        if trial and (winner := self._decide(trial, topic_info, fitter)):
            fitter.catch_up(winner.candidate, memory.positions(trial.since))
            self._resize_soon(memory)
            return winner
        if fitter.settings.learns_n_topics and (winner := self._resize(model, fitter)):
            return winner
        if proposal := self._proposal(model, topic_info, fitter):
            self.trial = OpenTrial(proposal, model.copy(), memory.clock)
        return None

    def restart_trial(self, model: CandidateModel, memory: DocumentMemory) -> None:
        """Restart the open trial from the current model, after a large round.

        Only a sample of such a round is remembered, so an older copy could not catch up on it.
        """
        if self.trial:
            self.trial = OpenTrial(self.trial.proposal, model.copy(), memory.clock)

    def _resize(self, model: CandidateModel, fitter: CandidateFitter) -> Winner | None:
        """Run a round of splits and merges, if one is due."""
        timing, memory, n_topics = self.timing, fitter.memory, len(model.alpha)
        if memory.clock < timing.resizing_due or not len(memory):
            return None
        recent = memory.positions(self.recent_since(memory, fitter.settings.half_life_docs))
        positions = resizing.documents_to_read(recent, n_topics, fitter, len(recent) / 4)
        seed = fitter.settings.seed ^ memory.clock
        candidate, n_moves, is_stuck = resizing.resize(model, positions, fitter, seed)
        if is_stuck and (larger := resizing.fresh_start(model, recent, fitter, seed)):
            self._resize_soon(memory)
            return Winner(larger)
        factor = 2 if n_moves <= resizing.SETTLED_BELOW * n_topics else 0.5
        wait = factor * timing.resizing_wait
        timing.resizing_wait = min(max(wait, _SHORTEST_RESIZING_WAIT), _LONGEST_RESIZING_WAIT)
        timing.resizing_due = memory.clock + int(timing.resizing_wait * len(positions))
        return Winner(candidate) if candidate else None

    def _resize_soon(self, memory: DocumentMemory) -> None:
        self.timing.resizing_wait = _SHORTEST_RESIZING_WAIT
        self.timing.resizing_due = min(self.timing.resizing_due, memory.clock + _LASTING_DOCS)

    def _detect_change(self, memory: DocumentMemory, half_life: float | None) -> bool:
        """Whether the latest documents differ in subject from the oldest recent ones.

        If the change has lasted, this also records where it began and schedules replacement trials.
        """
        n_recent = memory.n_since(self.recent_since(memory, half_life))
        if n_recent < 2 * WINDOW_DOCS:
            return False
        latest = document_frequencies(memory.keys(WINDOW_DOCS, 0))

        def difference_from(back: int) -> float:
            """Compare the latest window with the one that starts `back` documents ago."""
            return subject_difference(
                latest, document_frequencies(memory.keys(back, back - WINDOW_DOCS))
            )

        if (overall := difference_from(n_recent)) < CHANGED_ABOVE:
            return False
        if half_life is None:  # a model that does not forget keeps its old subjects
            return True
        # Date the change: go back a window at a time, while the windows resemble the latest one.
        n_alike = WINDOW_DOCS
        while (
            n_alike + WINDOW_DOCS < n_recent
            and difference_from(n_alike + WINDOW_DOCS) < overall / 2
        ):
            n_alike += WINDOW_DOCS
        changed_at = int(memory.positions()[-n_alike])
        if memory.clock - changed_at >= min(_LASTING_DOCS, half_life):
            self.timing.changed_at, self.timing.searched_docs = changed_at, 0
            self.timing.replacements_due = [memory.clock + wait for wait in _REPLACEMENT_DELAYS]
            self._resize_soon(memory)
        return True

    def _proposal(
        self, model: CandidateModel, topic_info: TopicInfo, fitter: CandidateFitter
    ) -> Proposal | None:
        """The kind of trial to open at this review, if any."""
        timing, memory = self.timing, fitter.memory
        if len(memory) < 2 * WINDOW_DOCS:
            return None
        if timing.replacements_due and timing.replacements_due[0] <= memory.clock:
            del timing.replacements_due[0]
            return Proposal.REPLACEMENT
        timing.evidence_bar = max(_BAR_DECAY * timing.evidence_bar, _MIN_EVIDENCE)
        forgets = fitter.settings.half_life_docs is not None
        if forgets and _find_emerging_words(memory, 0)[1].max(initial=0) >= timing.evidence_bar:
            return Proposal.NEW_SUBJECTS
        # With lists, the E-step itself keeps small topics in use.
        has_table = isinstance(model.topics, DenseCounts)
        if memory.clock >= timing.splits_due and has_table and not fitter.settings.learns_n_topics:
            timing.split_wait = min(2 * timing.split_wait, _LONGEST_SPLIT_WAIT)
            timing.splits_due = memory.clock + timing.split_wait
            return Proposal.SPLITS if _spare_topics(model, topic_info).any() else None
        return None

    def _decide(
        self, opened: OpenTrial, topic_info: TopicInfo, fitter: CandidateFitter
    ) -> Winner | None:
        """Build the proposed challenger, and test it on the documents since the trial opened."""
        timing, memory, champion = self.timing, fitter.memory, opened.champion
        champion.sync_words(fitter.vocabulary)
        before, after = np.split(memory.positions(), [len(memory) - memory.n_since(opened.since)])
        sample = fitter.documents(before[-_SAMPLE_DOCS:])
        test = fitter.documents(after[:WINDOW_DOCS])
        # Leave out words that the champion has no counts for: only a challenger could learn them.
        test = test.with_counts(test.counts * (champion.topics.word_totals(test.rows) > 0))
        if not (sample.n_docs and len(test.rows)):
            return None
        trial = Trial(champion, HeldOut.of(test), fitter)
        if opened.proposal == Proposal.REPLACEMENT:
            since_change = before[before >= min(timing.changed_at, before[-1])]
            positions = since_change[-_MAX_REPLACEMENT_DOCS:]
            return trial.replacement(positions, fitter.settings.seed ^ opened.since)
        if opened.proposal == Proposal.SPLITS:
            spare = _spare_topics(champion, topic_info)
            if winner := trial.splits(sample, topic_info.shares, spare):
                timing.split_wait = _FIRST_SPLIT_WAIT
                timing.splits_due = memory.clock + timing.split_wait
            return winner
        bins, evidence = _find_emerging_words(memory, len(after))
        subjects = new_subjects.with_emerging_words(
            sample, bins, evidence, timing.evidence_bar, fitter
        )
        any_topic = np.ones(len(topic_info.shares), bool)
        winner = trial.births(subjects, sample, topic_info.shares, any_topic)
        if not winner:
            timing.evidence_bar *= _BAR_INCREASE
        return winner


def _find_emerging_words(memory: DocumentMemory, back: int) -> tuple[Ints, Doubles]:
    """The bins and evidence of words that emerge in the sample ending `back` documents ago.

    The sample is compared with earlier documents. A gap between the two keeps a word detectable for
    several reviews.
    """
    gap = min(2 * WINDOW_DOCS, max(len(memory) - back - 3 * _SAMPLE_DOCS, 0))
    start = back + _SAMPLE_DOCS
    earlier = memory.keys(start + gap + 2 * _SAMPLE_DOCS, start + gap)
    return emerging_words(
        document_frequencies(memory.keys(start, back)), document_frequencies(earlier)
    )


def _spare_topics(model: CandidateModel, topic_info: TopicInfo) -> Flags:
    """(K,) whether each topic is unused, or is a duplicate of a topic that is used more."""
    by_use, spare = np.argsort(-topic_info.shares, kind="stable"), topic_info.unused
    spare[by_use] |= duplicate_topics(model.topics.top_slots()[by_use])
    return spare
