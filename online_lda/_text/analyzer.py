"""Counts the terms of many texts at once. The rules see each distinct fragment only once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from online_lda._arrays import Bytes, Floats, Ints, with_room
from online_lda._text import scan_kernels
from online_lda._text.analysis import terms_by_line, without_markup
from online_lda._text.scan_kernels import ASK_THE_RULES, END_OF_TEXT, END_TERM, ONE_TERM
from online_lda._text.words import SLACK, Words, WordTable

# Past these a table is forgotten. Its frequent entries are soon back.
_MAX_ENTRIES, _MAX_BYTES = 240_000, 2**22
_SCAN_BYTES = 2**17  # of text at a time, so that the work space stays in the cache


class Analyzer:
    """For one thread at a time."""

    def __init__(self, stop_words: Iterable[str]) -> None:
        self._stop_words = frozenset(stop_words)
        self._places = np.zeros(0, np.int64)
        self._forget()

    def __reduce__(self) -> tuple[object, ...]:
        return Analyzer, (self._stop_words,)

    def count(self, texts: Sequence[str]) -> tuple[Ints, Ints, Floats]:
        """In CSR form, each text's `terms` in order of appearance. Twin: `count_terms`."""
        found = np.concatenate([self._scan(text) for text in _joined(texts)])
        self._places = with_room(self._places, len(self.terms))
        return scan_kernels.count(found, len(texts), self._places)

    def trim(self) -> None:
        """Keep the memory bounded. The terms may get new numbers."""
        if _is_full(self.terms):
            self._forget()

    def _forget(self) -> None:
        self._forget_fragments()
        terms = WordTable()
        terms.add(Words.of(filter(str.isascii, self._stop_words)))
        self.terms, self._n_stop_words = terms, len(terms)

    def _forget_fragments(self) -> None:
        fragments = WordTable()
        fragments.add(Words(np.frombuffer(bytearray(END_OF_TEXT + SLACK), np.uint8), _ONE_BYTE))
        # Fragment f has the terms `_meanings[slice(*_meaning_of[f])]`.
        self._meaning_of, self._meanings = np.array([[0, 1]]), np.array([END_TERM])
        self._fragments, self._n_explained, self._n_meanings = fragments, 1, 1

    def _scan(self, text: Bytes) -> Ints:
        if _is_full(self._fragments):
            self._forget_fragments()
        fragments = self._fragments.add(Words(text, scan_kernels.cut(text)))
        if self._n_explained < len(self._fragments):
            self._explain(self._fragments.words[self._n_explained :])
        return scan_kernels.expand(fragments, self._meaning_of, self._meanings)

    def _explain(self, new: Words) -> None:
        """Find the terms of fragments that have not been seen before."""
        kinds = scan_kernels.classify(new.data, new.spans)
        plain, hard = np.flatnonzero(kinds == ONE_TERM), np.flatnonzero(kinds == ASK_THE_RULES)
        terms = self.terms.add(new[plain])
        kept = terms >= self._n_stop_words
        self._record(len(new), plain[kept], np.ones(kept.sum(), np.int64), terms[kept])
        if len(hard):
            found = list(terms_by_line("\n".join(new[hard].strings()), self._stop_words))
            terms = self.terms.add(Words.of(chain.from_iterable(found)))
            self._record(len(new), hard, np.fromiter(map(len, found), np.int64), terms)
        self._n_explained += len(new)  # last, so that after Ctrl-C they are explained again

    def _record(self, n_new: int, which: Ints, sizes: Ints, terms: Ints) -> None:
        first, ends = self._n_meanings, self._n_meanings + np.cumsum(sizes)
        self._meanings = with_room(self._meanings, first + len(terms) + 1)
        self._meanings[first : first + len(terms)] = terms
        self._n_meanings += len(terms)
        self._meaning_of = with_room(self._meaning_of, self._n_explained + n_new)
        self._meaning_of[self._n_explained + which] = np.stack((ends - sizes, ends), axis=1)


_ONE_BYTE = np.array([[1, 2]])


def _is_full(table: WordTable) -> bool:
    return len(table) > _MAX_ENTRIES or table.n_bytes > _MAX_BYTES


def _joined(texts: Sequence[str]) -> Iterator[Bytes]:
    """The texts in UTF-8, each with its end marked, a few at a time."""
    run = bytearray(b" ")
    for text in texts:
        if len(run) > _SCAN_BYTES:
            yield np.frombuffer(run + SLACK, np.uint8)
            run = bytearray(b" ")
        run += without_markup(text).encode("utf-8", "surrogatepass")
        run += END_OF_TEXT
    yield np.frombuffer(run + SLACK, np.uint8)
