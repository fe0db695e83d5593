"""The vocabulary: which words the model knows, and each word's slot (its row in N).

A word that has no slot is a candidate, and is counted until it is frequent enough to get one. A
muted word keeps its slot, but is left out of the topics. A rare word is in the topics, but is not
published. See docs/explanation/algorithms.md#the-vocabulary.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import InitVar, dataclass, field

import numpy as np

from online_lda._arrays import Doubles, Flags, Ints, Keys, with_room
from online_lda._text.key_index import KeyIndex
from online_lda._text.vocabulary_kernels import (
    at_least,
    count_words,
    review_rare_words,
    without_muted,
)
from online_lda._text.words import Words, WordTable

_MIN_DOCUMENTS = 2.5  # a candidate needs three documents, allowing for the decay of the first two
_SMALL_VOCABULARY = 1000  # up to this size any word gets a slot: a small corpus has none to spare
_SMALL_CORPUS = 100  # documents. With fewer, rare words are published too, for the same reason.
_MIN_CANDIDATES = 20_000  # the limit on candidates is twice the slots, and at least this
# Word frequencies decay more slowly than the topics do, because rare words are seen seldom. Their
# half-life is a multiple of the topics', with a minimum, or is fixed if the topics do not forget.
_HALF_LIFE_FACTOR, _SHORTEST_HALF_LIFE, _HALF_LIFE_WITHOUT_FORGETTING = 2.5, 5_000, 50_000
_FADED_BELOW = 0.25  # a word is muted when its frequency decays below this many documents
_RESCALE_ABOVE = 2.0**20  # `unit` is reset to 1 here, so that it cannot overflow
_REPLACE_EVERY = 8  # batches between replacements of rare words, which read the whole vocabulary
# A candidate must be this many times as frequent as the word that it replaces, so that words of
# about equal frequency do not keep swapping.
_REPLACE_MARGIN = 1.5

Candidates = tuple[Words, Doubles]  # words that wait for a slot, and their frequencies


@dataclass(frozen=True, slots=True)
class Changes:
    """The rows of N to clear (`left`) and then to initialise (`entered`). A slot can be in both."""

    left: list[int] = field(default_factory=list)
    entered: list[int] = field(default_factory=list)


@dataclass(slots=True)
class Vocabulary:
    """Up to `len(frequency)` words. A word keeps one slot for as long as it is in the vocabulary.

    A word's frequency is the number of documents that it was in, decayed by their age. Instead of
    shrinking every frequency at each batch, the weight of a new document, `unit`, grows.
    """

    words: list[str]  # by slot
    frequency: Doubles  # (slots,)
    muted: Flags  # (slots,) words that are still counted, but left out of the topics
    fixed: bool = False  # whether the words are a matrix's columns, so that none enters or leaves
    waiting: InitVar[Candidates | None] = None  # the candidates to start with
    unit: float = 1.0  # what one document adds to a frequency
    documents: float = 0.0  # the frequency that a word in every document would have
    batches: int = 0  # the number of batches that have been counted
    distinct_documents: int = 0  # the documents that have been counted, without later passes
    blank: list[int] = field(default_factory=list)  # a fixed vocabulary's forgotten slots
    n_active: int = field(init=False)  # words that have a slot and are not muted
    rare: Flags = field(init=False)  # (slots,) words that have never been in three documents
    # Words and candidates have numbers in one table. A restart changes the numbers, so no
    # decision may depend on them.
    _table: WordTable = field(init=False)
    _slot_of: Ints = field(init=False)  # by number; -1 for a candidate
    _candidate_frequency: Doubles = field(init=False)  # by number; 0 unless it is a candidate
    keys: Keys = field(init=False)  # (slots,)
    _by_key: KeyIndex | None = field(init=False, default=None)  # built on first use

    def __post_init__(self, waiting: Candidates | None) -> None:
        slot_words = Words.of(self.words)
        self._build_table(slot_words, waiting or (Words.of([]), np.zeros(0)))
        self.keys = np.pad(slot_words.keys(), (0, len(self.frequency) - len(slot_words)))
        self.n_active = len(self.words) - int(self.muted.sum())
        self.rare = np.zeros(len(self.frequency), bool)

    @classmethod
    def open(cls, max_words: int) -> "Vocabulary":
        """An empty vocabulary that follows the stream."""
        return cls([], np.zeros(max_words), np.zeros(max_words, bool))

    @classmethod
    def of(cls, words: Sequence[str]) -> "Vocabulary":
        """A fixed vocabulary of exactly `words`."""
        return cls(list(words), np.zeros(len(words)), np.zeros(len(words), bool), fixed=True)

    def active_slots(self) -> Ints:
        return np.flatnonzero(~self.muted[: len(self.words)])

    @property
    def withholds_rare_words(self) -> bool:
        return self.distinct_documents >= _SMALL_CORPUS

    def is_published(self, slots: Ints | slice) -> Flags:
        """Whether each slot's word may be shown to the readers of the model and of the log."""
        return ~(self.rare[slots] & self.withholds_rare_words)

    def published_slots(self) -> Ints:
        """The slots of the words that the model's readers get."""
        used = slice(len(self.words))
        return np.flatnonzero(self.is_published(used) & ~self.muted[used])

    def published_words(self, slots: Sequence[int]) -> list[str]:
        """The words in `slots`, without those that may not be shown."""
        which = np.array(slots, np.int64)
        return [self.words[slot] for slot in which[self.is_published(which)].tolist()]

    def estimate_rare(self) -> None:
        """Judge the words of a snapshot that does not say which are rare.

        Decayed frequencies cannot tell, so beyond a small corpus what was published stays so.
        """
        self.distinct_documents = round(min(self.documents / max(self.unit, 1), _SMALL_CORPUS))
        if not (self.fixed or self.withholds_rare_words):
            self.rare = self.frequency < _MIN_DOCUMENTS * self.unit

    def active_keys(self) -> Keys:
        """For each slot that has been used, its word's key, or 0 if the word is muted."""
        return self.keys[: len(self.words)] * ~self.muted[: len(self.words)]

    def slots_of(self, keys: Ints) -> Ints:
        """The slot for each word key, or -1 if the word is unknown or muted."""
        if self._by_key is None:
            self._by_key = KeyIndex(self.active_keys())
        return self._by_key.find(keys)

    def find(self, words: Words) -> Ints:
        """Each word's slot, even if it is muted, or -1."""
        numbers = self._table.find(words)
        return np.where(numbers >= 0, self._slot_of[numbers], -1)

    def uncounted(self, words: Words) -> Ints:
        """The indices of the `words` that are new to the vocabulary and to its candidates."""
        return np.flatnonzero(self._table.find(words) < 0)

    def shares(self, slots: Ints) -> Doubles:
        """The fraction of the recent documents that have each slot's word. It is 0 for slot -1."""
        return self.frequency[slots] * (slots >= 0) / max(self.documents, 1e-300)

    def above(self, share: float, slots: Ints) -> Ints:
        """The indices of those `slots` whose words have at least this share."""
        return at_least(self.frequency, share * self.documents, slots)

    def most_frequent(self, n: int) -> list[str]:
        slots = self.active_slots()
        return [self.words[slot] for slot in slots[np.argsort(-self.frequency[slots])[:n]]]

    def candidates(self, above: float = 0.0) -> Candidates:
        """The candidate words whose frequency is over `above`, and their frequencies."""
        numbers = np.flatnonzero(self._candidate_frequency > above)
        return self._table.words[numbers], self._candidate_frequency[numbers]

    def mute_stop_words(self, words: Iterable[str]) -> list[int]:
        """Mute words that have become stop words, and return their slots.

        Their frequencies become zero, so they are the first to be replaced.
        """
        numbers = self._table.find(Words.of(words))
        numbers = numbers[numbers >= 0]
        self._candidate_frequency[numbers] = 0
        slots = sorted(slot for slot in self._slot_of[numbers].tolist() if slot >= 0)
        self._set_muted(slots, True)
        self.frequency[slots] = 0
        return slots

    def observe(
        self,
        words: Words,
        doc_counts: Ints,
        n_docs: int,
        are_too_common: Callable[[Ints], Flags],
        half_life: float | None,
        n_batches: int = 1,
        pass_number: int = 1,
    ) -> tuple[Ints, Changes]:
        """Count a batch of `n_docs` documents, and admit, replace, mute and unmute words.

        `doc_counts` (U,) is the number of documents that had each of `words`. A large batch counts
        as `n_batches`. `are_too_common` gets the words' slots, once the batch is counted. Returns
        each word's slot afterwards (-1 if it is unknown or muted), and the changes that N needs.
        """
        changes = Changes()
        if self.fixed:
            slots = self._table.find(words)
            return np.where(np.isin(slots, self.blank), -1, slots), changes
        self._decay(n_docs, half_life)
        self.distinct_documents += n_docs if pass_number == 1 else 0
        self.batches += n_batches
        is_due = self.batches % _REPLACE_EVERY < n_batches
        numbers = self._add_to_table(words)
        candidates = count_words(
            numbers, doc_counts, self.unit, self._slot_of, self.frequency, self._candidate_frequency
        )
        if len(self.words) < len(self.frequency):
            self._fill_free_slots(candidates, changes)
        elif is_due:
            self._replace_rare_words(changes)
        # Each pass counts the same documents again, so it raises the bar by as much.
        bar, entered = pass_number * _MIN_DOCUMENTS * self.unit, np.array(changes.entered, np.int64)
        self.rare[entered] = self.frequency[entered] < bar
        slots = review_rare_words(numbers, self._slot_of, self.frequency, bar, self.rare)
        self._trim_candidates()
        if half_life and is_due:
            self._mute_faded(changes)
        is_common = are_too_common(slots)
        active, changed = without_muted(slots, self.muted, is_common)
        if len(changed):
            is_common, changed = is_common[changed], slots[changed]
            self._unmute(changed[~is_common], changes)
            self._mute_common(changed[is_common], changes)
            active = np.where(self.muted.take(slots), -1, slots)
        entered = np.array(changes.entered, np.int64)
        return active, Changes(changes.left, entered[~self.muted[entered]].tolist())

    def _build_table(self, slot_words: Words, candidates: Candidates) -> None:
        """Build the word table afresh, from the words in slot order and the candidates."""
        self._table = WordTable()
        self._slot_of = np.zeros(0, np.int64)
        self._candidate_frequency = np.zeros(0)
        numbers = self._add_to_table(slot_words)
        self._slot_of[numbers] = np.arange(len(slot_words))
        numbers = self._add_to_table(candidates[0])
        self._candidate_frequency[numbers] = candidates[1]

    def _add_to_table(self, words: Words) -> Ints:
        """Each word's number in the table. Words that it lacks are added, without a slot."""
        n_before, numbers = len(self._table), self._table.add(words)
        self._candidate_frequency = with_room(self._candidate_frequency, len(self._table))
        self._slot_of = with_room(self._slot_of, len(self._table))
        self._slot_of[n_before : len(self._table)] = -1
        return numbers

    def _decay(self, n_docs: int, half_life: float | None) -> None:
        """Decay all frequencies by the passing of `n_docs` documents, and count those documents."""
        span = _HALF_LIFE_FACTOR * half_life if half_life else _HALF_LIFE_WITHOUT_FORGETTING
        self.unit *= 2 ** min(n_docs / max(span, _SHORTEST_HALF_LIFE), 100)
        if self.unit > _RESCALE_ABOVE:
            self.frequency /= self.unit
            self._candidate_frequency /= self.unit
            self.documents /= self.unit
            self.unit = 1.0
        self.documents += n_docs * self.unit

    def _fill_free_slots(self, candidates: Ints, changes: Changes) -> None:
        """Give free slots to the most frequent of this batch's candidates."""
        is_frequent = self._candidate_frequency.take(candidates) >= _MIN_DOCUMENTS * self.unit
        n_frequent, n_used = int(np.count_nonzero(is_frequent)), len(self.words)
        if n_used >= _SMALL_VOCABULARY:  # filtering first makes the sort much cheaper
            candidates = candidates[is_frequent]
        n_admitted = min(max(n_frequent, _SMALL_VOCABULARY - n_used), len(self.frequency) - n_used)
        by_frequency = np.argsort(-self._candidate_frequency[candidates], kind="stable")
        admitted = candidates[by_frequency[:n_admitted]]
        self.words += self._table.words[admitted].strings()
        self.n_active += len(admitted)
        self._assign_slots(admitted, np.arange(n_used, len(self.words)), changes)

    def _replace_rare_words(self, changes: Changes) -> None:
        """Give the slots of the least frequent words to clearly more frequent candidates."""
        threshold = max(_MIN_DOCUMENTS * self.unit, _REPLACE_MARGIN * float(self.frequency.min()))
        numbers = np.flatnonzero(self._candidate_frequency >= threshold)
        frequencies = self._candidate_frequency[numbers].tolist()
        names = self._table.words[numbers].strings()
        ranked = sorted(zip(frequencies, names, numbers.tolist(), strict=True), reverse=True)
        ranked = ranked[: len(self.frequency)]
        if not ranked:
            return
        cutoff = np.partition(self.frequency, len(ranked) - 1)[len(ranked) - 1]
        rarest = np.flatnonzero(self.frequency <= cutoff)
        rarest = rarest[np.argsort(self.frequency[rarest], kind="stable")][: len(ranked)]
        best = np.array([number for _, _, number in ranked])
        is_admitted = self._candidate_frequency[best] >= _REPLACE_MARGIN * self.frequency[rarest]
        admitted, slots = best[is_admitted], rarest[is_admitted]

        # The replaced words become candidates, and keep their frequencies.
        replaced = self._table.find(Words.of(self.words[slot] for slot in slots.tolist()))
        self._slot_of[replaced] = -1
        self._candidate_frequency[replaced] = self.frequency[slots]
        for slot, (_, word, _) in zip(slots.tolist(), ranked, strict=False):
            self.words[slot] = word
        changes.left.extend(slots.tolist())
        self._set_muted(slots.tolist(), False)
        self._assign_slots(admitted, slots, changes)

    def _assign_slots(self, numbers: Ints, slots: Ints, changes: Changes) -> None:
        """Move the candidates with these `numbers` into `slots`."""
        self._slot_of[numbers] = slots
        self.frequency[slots] = self._candidate_frequency[numbers]
        self._candidate_frequency[numbers] = 0
        if len(slots):
            self.keys[slots] = self._table.words[numbers].keys()
            self._by_key = None
        changes.entered.extend(slots.tolist())

    def _trim_candidates(self) -> None:
        """If the candidates are over their limit, keep the most frequent, up to half the limit."""
        limit = max(2 * len(self.frequency), _MIN_CANDIDATES)
        frequency = self._candidate_frequency
        if len(self._table) - len(self.words) <= limit or np.count_nonzero(frequency) <= limit:
            return
        threshold = np.partition(frequency[frequency > 0], -(limit // 2))[-(limit // 2)]
        numbers = np.flatnonzero(self._slot_of[: len(self._table)] >= 0)
        by_slot = np.empty_like(numbers)
        by_slot[self._slot_of[numbers]] = numbers
        self._build_table(self._table.words[by_slot], self.candidates(above=threshold))

    def _mute_faded(self, changes: Changes) -> None:
        """Mute words that are no longer seen, unless that would mute every word.

        They keep their slots in case they return, but are the first to be replaced.
        """
        slots = self.active_slots()
        faded = slots[self.frequency[slots] < _FADED_BELOW * self.unit].tolist()
        if len(faded) < len(slots):
            self._set_muted(faded, True)
            changes.left.extend(faded)

    def _unmute(self, muted: Ints, changes: Changes) -> None:
        """Unmute those of the `muted` slots whose words are no longer too rare."""
        restored = sorted(muted[self.frequency[muted] >= _MIN_DOCUMENTS * self.unit].tolist())
        self._set_muted(restored, False)
        changes.entered.extend(restored)

    def _mute_common(self, common: Ints, changes: Changes) -> None:
        if 2 * len(common) < self.n_active:  # half of the vocabulary is never boilerplate
            slots = sorted(common.tolist())
            self._set_muted(slots, True)
            changes.left.extend(slots)

    def _set_muted(self, slots: list[int], muted: bool) -> None:
        self.n_active += int(self.muted[slots].sum()) - muted * len(slots)
        self.muted[slots] = muted
        if slots:
            self._by_key = None
