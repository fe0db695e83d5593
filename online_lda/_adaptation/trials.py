"""Tests a challenger: it wins only if it predicts held-out documents better than the champion."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from online_lda._adaptation import moves
from online_lda._adaptation.candidates import CandidateFitter, CandidateModel, HeldOut
from online_lda._adaptation.generations import Reason
from online_lda._arrays import Doubles, Flags, Ints
from online_lda._corpus.counts import Counts

# Users lose a label with each topic that changes its meaning. So a challenger must gain this many
# nats a token, times the fraction of the topics that it changes.
_REQUIRED_GAIN = 0.02
_STANDARD_ERRORS = 3.0  # by which the gain must also exceed zero
_SAME_ABOVE = 0.7  # the cosine from which two topics count as having the same meaning
_MAX_BIRTHS = 3  # births that one trial tries, which bounds its cost


class Winner(NamedTuple):
    """Topics that are to replace the learner's own."""

    candidate: CandidateModel
    retired: dict[int, Reason]  # the topic ids that take a new meaning, and why


@dataclass(frozen=True, slots=True)
class Trial:
    """Compares challengers with the champion: the model before it learned `held_out`."""

    champion: CandidateModel
    held_out: HeldOut
    fitter: CandidateFitter

    def replacement(self, positions: Ints, seed: int) -> Winner | None:
        """Try replacing all topics by a fresh fit to the remembered documents at `positions`."""
        fresh = moves.fit_from_scratch(self.champion, positions, self.fitter, seed)
        similarity = moves.cosines(self.champion.topics, fresh.topics).diagonal()
        changed = np.flatnonzero(similarity < _SAME_ABOVE).tolist()
        gains = self._predictions(fresh) - self._predictions(self.champion)
        is_better = self._wins(gains, len(changed))
        return Winner(fresh, dict.fromkeys(changed, Reason.MOVED)) if is_better else None

    def births(
        self, groups: Iterable[Counts], sample: Counts, shares: Doubles, is_replaceable: Flags
    ) -> Winner | None:
        """Try a new topic for each group of documents in `groups`, and keep those that win.

        Each takes the place of the least useful topic that `is_replaceable`, (K,).
        """
        best, is_replaceable = self.champion, is_replaceable.copy()
        retired: dict[int, Reason] = {}
        predictions = self._predictions(best)
        for group in islice(groups, min(_MAX_BIRTHS, int(is_replaceable.sum()))):
            challenger = best.copy()
            topic, reason = _free_a_topic(challenger, shares, is_replaceable)
            moves.give_birth(challenger, topic, group, sample, self.fitter)
            if _is_duplicate(challenger, topic):
                continue
            new = self._predictions(challenger)
            if self._wins(new - predictions, 1):
                best, predictions = challenger, new
                retired[topic] = reason
                is_replaceable[topic] = False
        return Winner(best, retired) if retired else None

    def _predictions(self, candidate: CandidateModel) -> Doubles:
        return self.fitter.predictions(candidate, self.held_out)

    def _wins(self, gains: Doubles, n_changed: int) -> bool:
        """Whether the documents' `gains` in log likelihood justify changing `n_changed` topics.

        Their sum must be large enough, and significant in a paired test.
        """
        hidden = self.held_out.hidden
        required = _REQUIRED_GAIN * n_changed / len(self.champion.alpha) * hidden.n_tokens
        scaled = gains / np.sqrt(hidden.document_sums(hidden.counts) + 1)  # to equalise variances
        error = scaled.std() * np.sqrt(len(scaled))
        return bool(gains.sum() > required and scaled.sum() > _STANDARD_ERRORS * error)


def _is_duplicate(candidate: CandidateModel, topic: int) -> bool:
    """Whether `topic` is too similar to another topic to be kept.

    A duplicate can win merely by the prior weight that it adds, and would soon be merged again.
    """
    similarity = moves.cosines(candidate.topics, candidate.topics)[topic]
    return bool(np.delete(similarity, topic).max(initial=0) >= _SAME_ABOVE)


def _free_a_topic(
    candidate: CandidateModel, shares: Doubles, is_replaceable: Flags
) -> tuple[int, Reason]:
    """Merge or remove the replaceable topic that costs least to lose. Returns it and the reason.

    The cost is a topic's share, less the part that a similar, larger topic can take over.
    """
    similarity = moves.cosines(candidate.topics, candidate.topics) * (shares[:, None] < shares)
    similarity[similarity < _SAME_ABOVE] = 0
    topic = int(
        np.where(is_replaceable, shares * (1 - similarity.max(axis=1) ** 2), np.inf).argmin()
    )
    if similarity[topic].any():
        moves.merge(candidate, topic, into=int(similarity[topic].argmax()))
        return topic, Reason.MERGED
    moves.remove(candidate, topic)
    return topic, Reason.DISPLACED
