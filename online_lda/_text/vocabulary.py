"""Which words the model knows, and the slot that each of them has."""

from collections.abc import Iterable, Sequence
from dataclasses import InitVar, dataclass, field

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints, Keys, with_room
from online_lda._text.key_index import KeyIndex
from online_lda._text.words import Words, WordTable

_MIN_DOCUMENTS = 2.5  # three, with room for the fading of the first two
_SMALL_VOCABULARY = 1000  # up to this size any word will do: a small corpus has none to spare
_MIN_CANDIDATES = 20_000
# A sighting of a word fades more slowly than the topics do, because rare words are seen seldom.
_HALF_LIVES, _SHORTEST_HALF_LIFE, _HALF_LIFE_WITHOUT_FORGETTING = 2.5, 5_000, 50_000
_FADED_BELOW = 0.25  # documents
_RESCALE_ABOVE = 2.0**20
_CONTEST_EVERY = 8  # batches, because a contest reads the whole vocabulary
_CONTEST_MARGIN = 1.5  # keeps words of about equal frequency from taking turns

_COMMON_ABOVE, _COMMON_UNTIL = 0.85, 0.7  # fractions of all documents
_COMMON_EVIDENCE = 100  # documents

Candidates = tuple[Words, Doubles]  # words that wait for a slot, and their frequencies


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
    waiting: InitVar[Candidates | None] = None
    unit: float = 1.0
    documents: float = 0.0  # the frequency that a word in every document has
    batches: int = 0
    n_active: int = field(init=False)
    # Words and candidates have numbers in one table. A restart changes the numbers, so no
    # decision may depend on them.
    _table: WordTable = field(init=False)
    _slot_of: Ints = field(init=False)  # by number; -1 for a candidate
    _claim: Doubles = field(init=False)  # by number, a candidate's frequency; otherwise 0
    keys: Keys = field(init=False)  # (slots,)
    _by_key: KeyIndex | None = field(init=False, default=None)  # made when it is needed

    def __post_init__(self, waiting: Candidates | None) -> None:
        seated = Words.of(self.words)
        self._index(seated, waiting or (Words.of([]), np.zeros(0)))
        self.keys = np.pad(seated.keys(), (0, len(self.frequency) - len(seated)))
        self.n_active = len(self.words) - int(self.muted.sum())

    @classmethod
    def open(cls, max_words: int) -> "Vocabulary":
        return cls([], np.zeros(max_words), np.zeros(max_words, bool))

    @classmethod
    def of(cls, words: Sequence[str]) -> "Vocabulary":
        return cls(list(words), np.zeros(len(words)), np.zeros(len(words), bool), fixed=True)

    def active_slots(self) -> Ints:
        return np.flatnonzero(~self.muted[: len(self.words)])

    def active_keys(self) -> Keys:
        """For each slot that has been used, its word's key, or 0 if the word is muted."""
        return self.keys[: len(self.words)] * ~self.muted[: len(self.words)]

    def slots_of(self, keys: Ints) -> Ints:
        """The slot of each word that is in the topics, or -1."""
        if self._by_key is None:
            self._by_key = KeyIndex(self.active_keys())
        return self._by_key.find(keys)

    def most_frequent(self, n: int) -> list[str]:
        slots = self.active_slots()
        return [self.words[slot] for slot in slots[np.argsort(-self.frequency[slots])[:n]]]

    def candidates(self, above: float = 0.0) -> Candidates:
        numbers = np.flatnonzero(self._claim > above)
        return self._table.words[numbers], self._claim[numbers]

    def ban(self, words: Iterable[str]) -> list[int]:
        """Mute new stop words, and put them first in line to lose their slots, which it returns."""
        numbers = self._table.find(Words.of(words))
        numbers = numbers[numbers >= 0]
        self._claim[numbers] = 0
        slots = sorted(slot for slot in self._slot_of[numbers].tolist() if slot >= 0)
        self._set_muted(slots, True)
        self.frequency[slots] = 0
        return slots

    def observe(
        self,
        words: Words,
        doc_counts: Ints,
        n_docs: int,
        mute_common: bool,
        half_life: float | None,
        n_batches: int = 1,
    ) -> tuple[Ints, Changes]:
        """Count a batch, in which each of `words` was in `doc_counts` of the documents.

        Also returns (U,) each word's slot after that, or -1 if it is unknown or muted.
        """
        changes = Changes()
        if self.fixed:
            return self._table.find(words), changes
        self._age(n_docs, half_life)
        self.batches += n_batches
        is_due = self.batches % _CONTEST_EVERY < n_batches
        numbers = self._numbers(words)
        slots, gains = self._slot_of[numbers], doc_counts * self.unit
        known, unknown = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        seen, strangers = slots[known], numbers[unknown]
        self.frequency[seen] += gains[known]
        self._claim[strangers] += gains[unknown]

        if len(self.words) < len(self.frequency):
            self._fill(strangers, changes)
        elif is_due:
            self._contest(changes)
        slots = self._slot_of[numbers]
        self._trim_candidates()
        if half_life and is_due:
            self._mute_faded(changes)
        seen = np.concatenate((seen, np.array(changes.entered, int)))
        self._restore(seen[self.muted[seen]], changes)
        if mute_common:
            self._mute_common(seen, changes)
        slots[self.muted[slots]] = -1
        return slots, Changes(changes.left, [s for s in changes.entered if not self.muted[s]])

    def _index(self, seated: Words, candidates: Candidates) -> None:
        self._table, self._slot_of, self._claim = WordTable(), np.zeros(0, np.int64), np.zeros(0)
        numbers = self._numbers(seated)
        self._slot_of[numbers] = np.arange(len(seated))
        numbers = self._numbers(candidates[0])
        self._claim[numbers] = candidates[1]

    def _numbers(self, words: Words) -> Ints:
        n_before, numbers = len(self._table), self._table.add(words)
        self._claim = with_room(self._claim, len(self._table))
        self._slot_of = with_room(self._slot_of, len(self._table))
        self._slot_of[n_before : len(self._table)] = -1
        return numbers

    def _age(self, n_docs: int, half_life: float | None) -> None:
        span = _HALF_LIVES * half_life if half_life else _HALF_LIFE_WITHOUT_FORGETTING
        self.unit *= 2 ** min(n_docs / max(span, _SHORTEST_HALF_LIFE), 100)
        if self.unit > _RESCALE_ABOVE:
            self.frequency /= self.unit
            self._claim /= self.unit
            self.documents /= self.unit
            self.unit = 1.0
        self.documents += n_docs * self.unit

    def _fill(self, strangers: Ints, changes: Changes) -> None:
        """Give free slots to the most frequent of this batch's candidates."""
        claims, n_used = self._claim[strangers], len(self.words)
        if n_used >= _SMALL_VOCABULARY:  # spares the sort most of its work
            strangers = strangers[claims >= _MIN_DOCUMENTS * self.unit]
        n_proven = int(np.count_nonzero(claims >= _MIN_DOCUMENTS * self.unit))
        n_seats = min(max(n_proven, _SMALL_VOCABULARY - n_used), len(self.frequency) - n_used)
        winners = strangers[np.argsort(-self._claim[strangers], kind="stable")[:n_seats]]
        self.words += self._table.words[winners].strings()
        self.n_active += len(winners)
        self._seat(winners, np.arange(n_used, len(self.words)), changes)

    def _contest(self, changes: Changes) -> None:
        """The most frequent candidates take the slots of the least frequent words."""
        bar = max(_MIN_DOCUMENTS * self.unit, _CONTEST_MARGIN * float(self.frequency.min()))
        numbers = np.flatnonzero(self._claim >= bar)
        claims, names = self._claim[numbers].tolist(), self._table.words[numbers].strings()
        ranked = sorted(zip(claims, names, numbers.tolist(), strict=True), reverse=True)
        ranked = ranked[: len(self.frequency)]
        if not ranked:
            return
        cutoff = np.partition(self.frequency, len(ranked) - 1)[len(ranked) - 1]
        weakest = np.flatnonzero(self.frequency <= cutoff)
        weakest = weakest[np.argsort(self.frequency[weakest], kind="stable")][: len(ranked)]
        winners = np.array([number for _, _, number in ranked])
        wins = self._claim[winners] >= _CONTEST_MARGIN * self.frequency[weakest]
        winners, slots = winners[wins], weakest[wins]

        losers = self._table.find(Words.of(self.words[slot] for slot in slots.tolist()))
        self._slot_of[losers], self._claim[losers] = -1, self.frequency[slots]
        for slot, (_, word, _) in zip(slots.tolist(), ranked, strict=False):
            self.words[slot] = word
        changes.left.extend(slots.tolist())
        self._set_muted(slots.tolist(), False)
        self._seat(winners, slots, changes)

    def _seat(self, numbers: Ints, slots: Ints, changes: Changes) -> None:
        self._slot_of[numbers], self.frequency[slots] = slots, self._claim[numbers]
        self._claim[numbers] = 0
        if len(slots):
            self.keys[slots], self._by_key = self._table.words[numbers].keys(), None
        changes.entered.extend(slots.tolist())

    def _trim_candidates(self) -> None:
        """When they are over their limit, keep those that are more frequent than half of them."""
        limit = max(2 * len(self.frequency), _MIN_CANDIDATES)
        if len(self._table) - len(self.words) <= limit or np.count_nonzero(self._claim) <= limit:
            return
        bar = np.partition(self._claim[self._claim > 0], -(limit // 2))[-(limit // 2)]
        numbers = np.flatnonzero(self._slot_of[: len(self._table)] >= 0)
        by_slot = np.empty_like(numbers)
        by_slot[self._slot_of[numbers]] = numbers
        self._index(self._table.words[by_slot], self.candidates(above=bar))

    def _mute_faded(self, changes: Changes) -> None:
        """They keep their slots, in case they come back, but are first in line to lose them."""
        slots = self.active_slots()
        faded = slots[self.frequency[slots] < _FADED_BELOW * self.unit].tolist()
        if len(faded) < len(slots):
            self._set_muted(faded, True)
            changes.left.extend(faded)

    def _restore(self, muted: Ints, changes: Changes) -> None:
        """Bring back words that have returned, and those that are no longer everywhere."""
        frequency = self.frequency[muted]
        fits = (frequency >= _MIN_DOCUMENTS * self.unit) & (
            frequency < _COMMON_UNTIL * self.documents
        )
        restored = sorted(set(muted[fits].tolist()))
        self._set_muted(restored, False)
        changes.entered.extend(restored)

    def _mute_common(self, seen: Ints, changes: Changes) -> None:
        """Mute words that are in nearly every document."""
        if self.documents < _COMMON_EVIDENCE * self.unit:
            return
        common = seen[self.frequency[seen] > _COMMON_ABOVE * self.documents]
        slots = sorted(set(common[~self.muted[common]].tolist()))
        if 2 * len(slots) < self.n_active:  # or else they are the subject, not boilerplate
            self._set_muted(slots, True)
            changes.left.extend(slots)

    def _set_muted(self, slots: list[int], muted: bool) -> None:
        self.n_active += int(self.muted[slots].sum()) - muted * len(slots)
        self.muted[slots] = muted
        if slots:
            self._by_key = None
