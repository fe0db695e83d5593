"""Words as bytes in arrays, and a compiled table that numbers them.

A batch has ten thousand distinct words. Making a Python string of each, and finding it in a dict,
would cost more than the E-step.
"""

import secrets
from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from online_lda._arrays import Bytes, Ints, Keys, with_room
from online_lda._kernels.compiler import kernel
from online_lda._text import table_kernels
from online_lda._text.table_kernels import Table

u64 = np.uint64

END = b"\xff"  # a byte that UTF-8 never uses
SLACK = bytes(16)  # follows the last word, because so many bytes are read from a word's start


class Words(Struct, frozen=True):
    """A list of strings, stored as spans of one byte array."""

    data: Bytes  # UTF-8
    spans: Ints  # (words, 2) where each starts and ends

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Words":
        return cls.unpack(END.join([*map(str.encode, strings), b""]))

    @classmethod
    def unpack(cls, packed: bytes) -> "Words":
        data = np.frombuffer(bytearray(packed + SLACK), np.uint8)
        return cls(data, _spans(data))

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, which: Ints | slice) -> "Words":
        spans = self.spans[which] if isinstance(which, slice) else self.spans.take(which, axis=0)
        return Words(self.data, spans)

    def pack(self) -> Bytes:
        """The words one after another, each followed by END."""
        return _pack(self.data, self.spans)

    def trimmed(self) -> "Words":
        """A compact copy, without the bytes of the larger list that these words were taken from."""
        return Words.unpack(self.pack().tobytes())

    def keys(self) -> Keys:
        """Each word's key: a 32-bit hash, never 0. Snapshots store keys, so it must not change."""
        return table_kernels.keys(self.data, self.spans)

    def strings(self) -> list[str]:
        packed = self.pack().tobytes()
        if len(self) and b"\n" not in packed:  # decoding END takes a slow path
            return _as_lines(packed).split("\n")
        return packed.decode("utf-8", "surrogateescape").split("\udcff")[:-1]

    def as_lines(self) -> str:
        """The words, which have no line break, with one between each and the next."""
        return _as_lines(self.pack().tobytes())


class NumberedWords(Words, frozen=True):
    """Words of one `WordTable`, with their numbers in it. Another table finds them more quickly."""

    numbers: Ints  # (words,)
    numbering: object  # identifies the table
    known_keys: Keys  # (words,)

    def keys(self) -> Keys:
        return self.known_keys


class WordTable:
    """A hash table that numbers words from 0, in the order in which they are added."""

    def __init__(self) -> None:
        self._seed = secrets.randbits(63)  # so that words cannot be chosen to collide
        self._data, self._spans = np.zeros(256, np.uint8), np.zeros((16, 2), np.int64)
        self._used = np.zeros(2, np.int64)  # how many spans, and how many bytes of data, are in use
        self._cells = np.zeros(2 * 32, np.uint64)
        self._keys, self._n_keys = np.zeros(0, np.uint32), 0
        self._numbering = object()
        # The table that last supplied `NumberedWords`, and by its numbers, our own plus one, or 0.
        self._source: tuple[object, Keys] = None, np.zeros(0, np.uint32)

    def __len__(self) -> int:
        return int(self._used[0])

    @property
    def n_bytes(self) -> int:
        return int(self._used[1])

    @property
    def words(self) -> Words:
        """All the words, in order of number. Adding more words does not change the result."""
        return Words(self._data, self._spans[: len(self)])

    def keys(self) -> Keys:
        """All the words' keys, in order of number."""
        n_known, n_words = self._n_keys, len(self)
        if n_known < n_words:
            self._keys = with_room(self._keys, n_words)
            self._keys[n_known:n_words] = table_kernels.keys(
                self._data, self._spans[n_known:n_words]
            )
            self._n_keys = n_words
        return self._keys[:n_words]

    def numbered(self, numbers: Ints) -> NumberedWords:
        spans, keys = self._spans.take(numbers, axis=0), self.keys().take(numbers)
        return NumberedWords(self._data, spans, numbers, self._numbering, keys)

    def find(self, words: Words) -> Ints:
        """Each word's number, or -1. Threads may call this at the same time."""
        return table_kernels.find(words.data, words.spans, self._arrays(), False)

    def add(self, words: Words) -> Ints:
        """Add the words that the table lacks, and return every word's number."""
        if not isinstance(words, NumberedWords):
            return self._add(words)
        source, ours = self._source
        ours = ours if source is words.numbering else np.zeros(0, np.uint32)
        ours = with_room(ours, int(words.numbers.max(initial=0)) + 1)
        self._source = words.numbering, ours
        numbers, unknown = _recall(ours, words.numbers)
        numbers[unknown] = found = self._add(words[unknown])
        ours[words.numbers[unknown]] = found + 1
        return numbers

    def with_room_for(self, n_words: int, n_bytes: int) -> Table:
        """The table's arrays, for a kernel that may add this many words and bytes."""
        n_used, n_cells = len(self), len(self._cells) // 2
        self._data = with_room(self._data, self.n_bytes + n_bytes + len(SLACK))
        self._spans = with_room(self._spans, n_used + n_words)
        # Few of the words will be new, so the cells may get fuller than a half if all are.
        needed = max(2 * n_used, (n_used + n_words) * 8 // 7 + 1)
        if needed > n_cells:
            cells = np.zeros(2 << needed.bit_length(), np.uint64)
            table_kernels.index(cells, self._data, self._spans[:n_used], self._seed)
            self._cells = cells
        return self._arrays()

    def _add(self, words: Words) -> Ints:
        table = self.with_room_for(len(words), _total_size(words.spans))
        numbers = table_kernels.find(words.data, words.spans, table, True)
        if 2 * len(self) > len(self._cells) // 2:
            self.with_room_for(0, 0)
        return numbers

    def _arrays(self) -> Table:
        return self._cells, self._data, self._spans, self._used, self._seed


def _as_lines(packed: bytes) -> str:
    return packed[:-1].replace(END, b"\n").decode("utf-8", "surrogateescape")


@kernel
def _recall(ours: Keys, theirs: Ints) -> tuple[Ints, Ints]:
    """`ours[theirs] - 1`, and the places where that is -1."""
    numbers, unknown, n = np.empty_like(theirs), np.empty_like(theirs), u64(0)
    for i in range(len(theirs)):
        numbers[i], unknown[n] = np.int64(ours[u64(theirs[i])]) - 1, i
        n += u64(numbers[i] < 0)
    return numbers, unknown[:n]


@kernel
def _total_size(spans: Ints) -> int:
    size = 0
    for i in range(len(spans)):
        size += spans[i, 1] - spans[i, 0]
    return size


@kernel
def _pack(data: Bytes, spans: Ints) -> Bytes:
    size = len(spans)
    for i in range(len(spans)):
        size += spans[i, 1] - spans[i, 0]
    packed, n = np.empty(size, np.uint8), 0
    for i in range(len(spans)):
        for j in range(spans[i, 0], spans[i, 1]):
            packed[u64(n)], n = data[u64(j)], n + 1
        packed[u64(n)], n = 0xFF, n + 1
    return packed


@kernel
def _spans(packed: Bytes) -> Ints:
    """(words, 2) the start and end of each word in the output of `_pack`."""
    n_words = 0
    for i in range(len(packed)):
        n_words += packed[i] == 0xFF
    spans, n, first = np.empty((n_words, 2), np.int64), 0, 0
    for i in range(len(packed)):
        if packed[i] == 0xFF:
            spans[n, 0], spans[n, 1], n, first = first, i, n + 1, i + 1
    return spans
