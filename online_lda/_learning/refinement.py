"""When a learner is refined on its remembered documents, and what then becomes of the result."""

import numpy as np

from online_lda._adaptation.generations import Birth
from online_lda._adaptation.refinement_passes import RefinementPasses
from online_lda._adaptation.trials import Winner
from online_lda._arrays import Doubles
from online_lda._inference.schedule import effective_documents
from online_lda._learning.learner import Learner
from online_lda._settings import DEFAULTS

_NEW_FRACTION_TO_START = 1 / 8  # of the recent documents, before a live stream is refined again
_GROWTH_TO_SEARCH = 1.5  # of the recent documents, since the last search
_SAMPLE_DOCS = 4096


def _remembers_enough(learner: Learner) -> bool:
    """Refined topics know only the remembered documents, and too few of them make topics worse."""
    memory, settings, since = learner.memory, learner.settings, learner.recent_since
    n_recent = memory.n_since(since)
    if n_recent == memory.clock - since:
        return True
    half_life = settings.half_life_docs or DEFAULTS["half_life_docs"]
    n_weighed = effective_documents(int(learner.topic_info.ages.max()), settings)
    usual_room = max(settings.memory_docs, DEFAULTS["memory_docs"])
    is_long = n_recent == len(memory) and memory.is_long(usual_room)
    return is_long or n_recent >= max(half_life, n_weighed / 2)


class Refinement:
    """Advances a batch at a time, between which the learner may take steps of its own."""

    def __init__(self, learner: Learner) -> None:
        self._learner, self._topics, self._start = learner, learner.topics, learner.memory.clock
        self._changed_at = learner.subject_changed_at
        positions = learner.memory.positions(learner.recent_since)
        age = self._start - self._changed_at
        self.n_docs, self.is_over, self.was_adopted = len(positions), False, False
        self._searches = self.n_docs >= _GROWTH_TO_SEARCH * learner.challenger.timing.searched_docs
        model, fitter = learner.as_candidate(), learner.fitter()
        self.passes = RefinementPasses(model, positions, age, self._searches, fitter)
        self._batches = iter(self.passes)

    @staticmethod
    def has_new_documents(learner: Learner) -> bool:
        """Whether the learner has remembered a document since it was last refined."""
        n_new = learner.memory.n_since(learner.refined_at)
        return learner.is_ready and n_new > 0 and not learner.settings.is_textbook

    @classmethod
    def is_due(cls, learner: Learner) -> bool:
        """Whether a live stream has brought enough new documents to be worth a refinement."""
        n_new, n_recent = map(learner.memory.n_since, (learner.refined_at, learner.recent_since))
        has_many = n_new >= _NEW_FRACTION_TO_START * n_recent
        return cls.has_new_documents(learner) and has_many and _remembers_enough(learner)

    @staticmethod
    def obstacle(learner: Learner, setting: str) -> str | None:
        """Why refining would make the topics worse, if so. `setting` names the memory's size."""
        if _remembers_enough(learner):
            return None
        n_recent = learner.memory.n_since(learner.recent_since)
        return (
            f"the topics were not refined: they were learned from more than the {n_recent:,} "
            "recent documents that are remembered. Learn more documents, and raise "
            f"{setting} if the memory is full."
        )

    @property
    def fraction_done(self) -> float:
        return self.passes.fraction_done

    def advance(self) -> list[Birth]:
        """Only the last call changes the learner, unless the result has become useless."""
        self.is_over, learner = self._is_overtaken(), self._learner
        try:
            if not self.is_over:
                next(self._batches)
        except StopIteration:
            self.was_adopted = self.passes.is_better
            births = self._install() if self.was_adopted else []
            learner.refined_at, self.is_over = self._start, True
            if self._searches:
                learner.challenger.timing.searched_docs = self.n_docs
            return births
        return []

    def _install(self) -> list[Birth]:
        """Past shares are restated for the new topics, or one that gained would seem to rise."""
        learner, fitter, refined = self._learner, self._learner.fitter(), self.passes.candidate
        recent = learner.memory.positions(learner.recent_since)
        sample = fitter.documents(recent[:: len(recent) // _SAMPLE_DOCS + 1])
        old, new = (
            fitter.posterior(each, sample).shares.sum(axis=0, dtype=np.float64)
            for each in (learner.as_candidate(), refined)
        )
        learner.history.shares = _restated(learner.history.shares, old, new)
        learner.topic_info.shares = _restated(learner.topic_info.shares, old, new)
        return learner.install(Winner(refined, {}))

    def _is_overtaken(self) -> bool:
        """Whether the topics or the subject have changed, or too much has arrived meanwhile."""
        learner, n_arrived = self._learner, self._learner.memory.clock - self._start
        return (
            learner.topics is not self._topics
            or learner.subject_changed_at != self._changed_at
            or n_arrived > min(learner.memory.n_since(self._start), self.n_docs // 2)
        )


def _restated(shares: Doubles, old: Doubles, new: Doubles) -> Doubles:
    """(..., K) where the same documents gave the topics `old` tokens, and now give them `new`."""
    lost, gains = shares * np.maximum(old - new, 0) / (old + 1e-30), np.maximum(new - old, 0)
    return np.asarray(
        shares - lost + lost.sum(axis=-1, keepdims=True) * gains / (gains.sum() + 1e-30)
    )
