"""The one test of a change to the topics: whether it predicts held-out documents better."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from online_lda._adaptation import moves
from online_lda._adaptation.candidates import Candidate, CandidateFitter, HeldOut
from online_lda._adaptation.generations import Reason
from online_lda._arrays import Doubles, Flags, Ints
from online_lda._corpus.counts import Counts

# Readers lose a label with each topic that changes. To change them all must gain this much, in
# nats a token, and to change some their part of it.
_PRICE = 0.02
_STANDARD_ERRORS = 3.0
_SAME_ABOVE = 0.7  # cosine: a fresh topic carries on the old one, and two topics can be merged
_MOST_SEEDS = 3  # that one trial tries


class Winner(NamedTuple):
    candidate: Candidate
    retired: dict[int, Reason]  # the topics that have another meaning in it


@dataclass(frozen=True, slots=True)
class Trial:
    """The champion is the model as it was before it learned the held-out documents."""

    champion: Candidate
    held_out: HeldOut
    fitter: CandidateFitter

    def replacement(self, positions: Ints, seed: int) -> Winner | None:
        """All topics, fitted afresh to these remembered documents."""
        fresh = moves.fit_from_scratch(self.champion, positions, self.fitter, seed)
        likeness = moves.cosines(self.champion.topics, fresh.topics).diagonal()
        changed = np.flatnonzero(likeness < _SAME_ABOVE).tolist()
        gains = self._predictions(fresh) - self._predictions(self.champion)
        is_better = self._is_worth(gains, len(changed))
        return Winner(fresh, dict.fromkeys(changed, Reason.MOVED)) if is_better else None

    def births(
        self, seeds: Iterable[Counts], sample: Counts, shares: Doubles, may_go: Flags
    ) -> Winner | None:
        """A topic for each seed, in place of the least missed of those that `may_go`."""
        best, retired, may_go = self.champion, dict[int, Reason](), may_go.copy()
        predictions = self._predictions(best)
        for seed in islice(seeds, min(_MOST_SEEDS, int(may_go.sum()))):
            challenger = best.copy()
            topic, reason = _free_a_topic(challenger, shares, may_go)
            moves.give_birth(challenger, topic, seed, sample, self.fitter)
            if _is_a_copy(challenger, topic):
                continue
            if self._is_worth((new := self._predictions(challenger)) - predictions, 1):
                best, predictions, retired[topic], may_go[topic] = challenger, new, reason, False
        return Winner(best, retired) if retired else None

    def _predictions(self, candidate: Candidate) -> Doubles:
        return self.fitter.predictions(candidate, self.held_out)

    def _is_worth(self, gains: Doubles, n_changed: int) -> bool:
        """From each document's gain in log likelihood, by a paired test."""
        hidden = self.held_out.hidden
        price = _PRICE * n_changed / len(self.champion.alpha) * hidden.n_tokens
        scaled = gains / np.sqrt(hidden.document_sums(hidden.counts) + 1)  # to a like variance
        error = scaled.std() * np.sqrt(len(scaled))
        return bool(gains.sum() > price and scaled.sum() > _STANDARD_ERRORS * error)


def _is_a_copy(candidate: Candidate, topic: int) -> bool:
    """A copy can gain by the share of the prior that it brings, and would soon be merged again."""
    likeness = moves.cosines(candidate.topics, candidate.topics)[topic]
    return bool(np.delete(likeness, topic).max(initial=0) >= _SAME_ABOVE)


def _free_a_topic(candidate: Candidate, shares: Doubles, may_go: Flags) -> tuple[int, Reason]:
    """The loss is taken to be a topic's share, less the part that a larger topic can take over."""
    likeness = moves.cosines(candidate.topics, candidate.topics) * (shares[:, None] < shares)
    likeness[likeness < _SAME_ABOVE] = 0
    topic = int(np.where(may_go, shares * (1 - likeness.max(axis=1) ** 2), np.inf).argmin())
    if likeness[topic].any():
        moves.merge(candidate, topic, into=int(likeness[topic].argmax()))
        return topic, Reason.MERGED
    moves.remove(candidate, topic)
    return topic, Reason.DISPLACED
