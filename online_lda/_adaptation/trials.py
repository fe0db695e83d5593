"""Tests a challenger: it wins only if it predicts held-out documents better than the champion."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from online_lda._adaptation import moves
from online_lda._adaptation.candidates import CandidateFitter, CandidateModel, HeldOut, Winner
from online_lda._adaptation.divisions import DivisionTest
from online_lda._adaptation.gains import Gains
from online_lda._adaptation.generations import Reason
from online_lda._adaptation.moves import SAME_ABOVE
from online_lda._adaptation.origins import DROPPED, FREE, PINNED
from online_lda._arrays import Doubles, Flags, Ints
from online_lda._corpus.counts import Counts

# Users lose a label with each topic that changes its meaning. So a challenger must gain this many
# nats a token, times the fraction of the topics that it changes.
_REQUIRED_GAIN = 0.02
_MAX_NEW_TOPICS = 3  # that one trial tries, which bounds its cost
_MOST_OPTIONS = 500  # of the smallest topics, among which a new one finds its place. Likewise.

_Fill = Callable[[CandidateModel, int], None]  # a move that fills an empty topic


@dataclass(frozen=True, slots=True)
class Trial:
    """Compares challengers with the champion: the model before it learned `held_out`."""

    champion: CandidateModel
    held_out: HeldOut
    fitter: CandidateFitter

    def replacement(self, positions: Ints, seed: int) -> Winner | None:
        """Try replacing all topics by a fresh fit to the remembered documents at `positions`."""
        fresh = moves.fit_from_scratch(self.champion, positions, self.fitter, seed)
        similarity = self.champion.topics.cosines(fresh.topics).diagonal()
        is_named = ~np.isin(fresh.roles, (FREE, PINNED, DROPPED))
        changed = np.flatnonzero((similarity < SAME_ABOVE) & ~is_named).tolist()
        gains = self._predictions(fresh) - self._predictions(self.champion)
        is_better = self._wins(gains, len(changed))
        fresh.roles[changed] = FREE
        return Winner(fresh, dict.fromkeys(changed, Reason.MOVED)) if is_better else None

    def births(
        self, groups: Iterable[Counts], sample: Counts, shares: Doubles, is_replaceable: Flags
    ) -> Winner | None:
        """Try a new topic for each group of documents in `groups`, and keep those that win.

        A subject that has a seeded topic is left to it, although a new topic would learn it sooner.
        """
        guidance = self.fitter.guidance(self.champion)
        fills = (
            partial(moves.give_birth, group=group, sample=sample, fitter=self.fitter)
            for group in groups
            if not guidance.is_seeded_subject(group, sample)
        )
        return self._new_topics(fills, shares, is_replaceable)

    def splits(self, sample: Counts, shares: Doubles, is_replaceable: Flags) -> Winner | None:
        """Try the splits that gain most, and keep those that win."""

        def fills() -> Iterator[_Fill]:
            test = DivisionTest(self.champion, sample, self.held_out, self.fitter, sample.n_docs)
            gains = test.splits().gains
            is_due = gains.exceed(0) & (self.champion.roles == FREE) & ~is_replaceable
            for k in sorted(np.flatnonzero(is_due).tolist(), key=lambda k: -gains.total[k]):
                yield lambda model, empty, k=k: moves.split(
                    model, k, empty, test.parts, self.fitter
                )  # type: ignore[misc]

        return self._new_topics(fills(), shares, is_replaceable)

    def _new_topics(
        self, fills: Iterable[_Fill], shares: Doubles, is_replaceable: Flags
    ) -> Winner | None:
        """Try each move in turn, and keep those that win.

        If the number of topics is fixed or at its limit, a new topic takes the place of the least
        useful one that `is_replaceable`, (K,).
        """
        best, settings = self.champion, self.fitter.settings
        is_replaceable = is_replaceable & (best.roles == FREE)
        predictions = self._predictions(best)
        for fill in islice(fills, _MAX_NEW_TOPICS):
            if settings.learns_n_topics and best.n_active < settings.max_topics:
                challenger, topic = best.copy(n_empty=1), len(best.alpha)
            elif is_replaceable.any():
                challenger = best.copy()
                topic = _free_a_topic(challenger, shares, is_replaceable)
            else:
                break
            fill(challenger, topic)
            if not challenger.topics.totals[topic] or _is_duplicate(challenger, topic):
                continue
            new = self._predictions(challenger)
            if self._wins(new - predictions, 1):
                best, predictions = challenger, new
                is_replaceable[topic : topic + 1] = False
        return None if best is self.champion else Winner(best)

    def _predictions(self, candidate: CandidateModel) -> Doubles:
        return self.fitter.predictions(candidate, self.held_out)

    def _wins(self, gains: Doubles, n_changed: int) -> bool:
        """Whether the documents' `gains` in log likelihood justify changing `n_changed` topics."""
        price = _REQUIRED_GAIN * n_changed / len(self.champion.alpha)
        return bool(Gains.of(gains, self.held_out.hidden).exceed(price)[0])


def _is_duplicate(candidate: CandidateModel, topic: int) -> bool:
    """Whether `topic` is too similar to another topic to be kept.

    A duplicate can win merely by the prior weight that it adds, and would soon be merged again.
    """
    similarity = candidate.topics.cosines(candidate.topics, np.array([topic]))[0]
    return bool(np.delete(similarity, topic).max(initial=0) >= SAME_ABOVE)


def _free_a_topic(candidate: CandidateModel, shares: Doubles, is_replaceable: Flags) -> int:
    """Merge or remove the replaceable topic that costs least to lose, and return it.

    The cost is a topic's share, less the part that a similar, larger topic can take over.
    """
    known = slice(len(shares))  # a trial may have added topics
    (options,) = np.nonzero(is_replaceable)
    options = np.sort(options[np.argsort(shares[options], kind="stable")[:_MOST_OPTIONS]])
    similarity = candidate.topics.cosines(candidate.topics, options)[:, known]
    similarity *= (similarity >= SAME_ABOVE) & (shares[options, None] < shares)
    similarity *= candidate.roles[known] == FREE
    best = int((shares[options] * (1 - similarity.max(axis=1) ** 2)).argmin())
    topic = int(options[best])
    if similarity[best].any():
        moves.merge(candidate, topic, into=int(similarity[best].argmax()))
    else:
        moves.remove(candidate, topic)
    return topic
