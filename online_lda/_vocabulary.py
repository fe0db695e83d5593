"""Which words the model knows, and the slot that each of them has."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints

_MIN_DOCUMENTS = 2.5  # three, with room for the fading of the first two
_SMALL_VOCABULARY = 1000  # up to this size any word will do: a small corpus has none to spare
_MIN_CANDIDATES = 20_000
_HALF_LIFE_DOCS = 50_000  # of a sighting of a word
_RESCALE_ABOVE = 2.0**20
_CONTEST_EVERY = 8  # batches, because a contest reads the whole vocabulary
_CONTEST_MARGIN = 1.5  # keeps words of about equal frequency from taking turns

_COMMON_ABOVE, _COMMON_UNTIL = 0.85, 0.7  # fractions of all documents
_COMMON_EVIDENCE = 100  # documents


@dataclass(frozen=True, slots=True)
class Changes:
    """Rows to clear, and then rows to start. A slot can be in both."""

    left: list[int] = field(default_factory=list)
    entered: list[int] = field(default_factory=list)


@dataclass(slots=True)
class Vocabulary:
    """At most `len(frequency)` words, each of which keeps its slot for as long as it stays.

    A word's frequency is the number of documents that it was in, with old ones fading. Instead
    of shrinking every frequency at each batch, new sightings weigh more: `unit` grows.
    """

    words: list[str]  # by slot
    frequency: Doubles  # (slots,)
    muted: Flags  # (slots,) words that are watched, but kept out of the topics
    fixed: bool = False  # the columns of a matrix: nothing enters or leaves
    candidates: dict[str, float] = field(default_factory=dict)  # word: frequency
    unit: float = 1.0
    documents: float = 0.0  # the frequency that a word in every document has
    batches: int = 0
    n_active: int = field(init=False)
    _slot_of: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self._slot_of = {word: slot for slot, word in enumerate(self.words)}
        self.n_active = len(self.words) - int(self.muted.sum())

    @classmethod
    def open(cls, max_words: int) -> "Vocabulary":
        return cls([], np.zeros(max_words), np.zeros(max_words, bool))

    @classmethod
    def of(cls, words: Sequence[str]) -> "Vocabulary":
        return cls(list(words), np.zeros(len(words)), np.zeros(len(words), bool), fixed=True)

    def active_slots(self) -> Ints:
        return np.flatnonzero(~self.muted[: len(self.words)])

    def most_frequent(self, n: int) -> list[str]:
        slots = self.active_slots()
        return [self.words[slot] for slot in slots[np.argsort(-self.frequency[slots])[:n]]]

    def lookup(self, words: Sequence[str]) -> Ints:
        """(U,) each word's slot, or -1 for a word that is unknown or muted."""
        slots = self._slots(words)
        slots[self.muted[slots]] = -1
        return slots

    def ban(self, words: Iterable[str]) -> list[int]:
        """Mute new stop words, and put them first in line to lose their slots, which it returns."""
        banned = frozenset(words)
        self.candidates = {w: f for w, f in self.candidates.items() if w not in banned}
        slots = sorted(self._slot_of[word] for word in banned if word in self._slot_of)
        self._set_muted(slots, True)
        self.frequency[slots] = 0
        return slots

    def observe(
        self, words: Sequence[str], sightings: Ints, n_docs: int, mute_common: bool
    ) -> Changes:
        """Count a batch, in which each of `words` was in `sightings` of the documents."""
        changes = Changes()
        if self.fixed:
            return changes
        self._age(n_docs)
        slots, gains = self._slots(words), sightings * self.unit
        known = slots >= 0
        self.frequency[slots[known]] += gains[known]
        strangers = [words[i] for i in np.flatnonzero(~known).tolist()]
        for word, gain in zip(strangers, gains[~known].tolist(), strict=True):
            self.candidates[word] = self.candidates.pop(word, 0.0) + gain  # latest seen goes last

        if len(self.words) < len(self.frequency):
            self._fill(strangers, changes)
        elif self.batches % _CONTEST_EVERY == 0:
            self._contest(changes)
        self._trim_candidates()
        if mute_common:
            self._review_common(np.concatenate((slots[known], changes.entered)), changes)
        return Changes(changes.left, [slot for slot in changes.entered if not self.muted[slot]])

    def _slots(self, words: Sequence[str]) -> Ints:
        return np.fromiter(map(self._slot_of.get, words, repeat(-1)), np.int64, len(words))

    def _age(self, n_docs: int) -> None:
        self.unit *= 2 ** (n_docs / _HALF_LIFE_DOCS)
        if self.unit > _RESCALE_ABOVE:
            self.frequency /= self.unit
            self.candidates = {word: f / self.unit for word, f in self.candidates.items()}
            self.documents /= self.unit
            self.unit = 1.0
        self.documents += n_docs * self.unit
        self.batches += 1

    def _fill(self, strangers: list[str], changes: Changes) -> None:
        """Give free slots to the most frequent of this batch's candidates."""
        for word in sorted(strangers, key=self.candidates.__getitem__, reverse=True):
            proven = self.candidates[word] >= _MIN_DOCUMENTS * self.unit
            slot = len(self.words)
            if slot == len(self.frequency) or not (proven or slot < _SMALL_VOCABULARY):
                break
            self.words.append(word)
            self.n_active += 1
            self._seat(word, slot, changes)

    def _contest(self, changes: Changes) -> None:
        """The most frequent candidates take the slots of the least frequent words."""
        bar = max(_MIN_DOCUMENTS * self.unit, _CONTEST_MARGIN * float(self.frequency.min()))
        contenders = [word for word, f in self.candidates.items() if f >= bar]
        contenders.sort(key=self.candidates.__getitem__, reverse=True)
        weakest = np.argsort(self.frequency, kind="stable")[: len(contenders)].tolist()
        for word, slot in zip(contenders, weakest, strict=False):
            if self.candidates[word] < _CONTEST_MARGIN * self.frequency[slot]:
                break
            loser = self.words[slot]
            del self._slot_of[loser]
            self.candidates[loser] = float(self.frequency[slot])
            changes.left.append(slot)
            self.words[slot] = word
            self._set_muted([slot], False)
            self._seat(word, slot, changes)

    def _seat(self, word: str, slot: int, changes: Changes) -> None:
        self._slot_of[word] = slot
        self.frequency[slot] = self.candidates.pop(word)
        changes.entered.append(slot)

    def _trim_candidates(self) -> None:
        """When the table is over its size, keep the more frequent half; among equals, the later."""
        limit = max(2 * len(self.frequency), _MIN_CANDIDATES)
        if len(self.candidates) > limit:
            kept = sorted(self.candidates, key=self.candidates.__getitem__)[-(limit // 2) :]
            self.candidates = {word: self.candidates[word] for word in kept}

    def _review_common(self, seen: Ints, changes: Changes) -> None:
        """Mute words that are in nearly every document, and restore those that no longer are."""
        if self.documents < _COMMON_EVIDENCE * self.unit:
            return
        seen = seen.astype(np.int64)
        share, muted = self.frequency[seen] / self.documents, self.muted[seen]
        common = np.unique(seen[~muted & (share > _COMMON_ABOVE)]).tolist()
        restored = np.unique(seen[muted & (share < _COMMON_UNTIL)]).tolist()
        if 2 * len(common) < self.n_active:  # or else they are the subject, not boilerplate
            self._set_muted(common, True)
            changes.left.extend(common)
        self._set_muted(restored, False)
        changes.entered.extend(restored)

    def _set_muted(self, slots: list[int], muted: bool) -> None:
        self.n_active += int(self.muted[slots].sum()) - muted * len(slots)
        self.muted[slots] = muted
