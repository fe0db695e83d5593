"""Counts the terms of many texts at once, with compiled code and a cache.

The kernels in `scan_kernels.py` cut text into fragments and handle the plain ones. Any other
fragment goes through the Python rules in `rules.py` once, and its terms are cached.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain

import numpy as np

from online_lda._arrays import Bytes, Floats, Ints, with_room
from online_lda._text import scan_kernels
from online_lda._text.rules import terms_by_line, without_markup
from online_lda._text.scan_kernels import END_OF_TEXT, ITSELF, LISTED, NO_TERM
from online_lda._text.words import SLACK, Words, WordTable

# Past these limits the table is emptied, which bounds its size. Frequent entries are soon back.
_MAX_ENTRIES, _MAX_BYTES = 240_000, 2**22
_SCAN_BYTES = 2**17  # of text at a time, so that the work space stays in the cache


class Analyzer:
    """Turns texts into counts of numbered terms. Not thread-safe.

    Fragments and terms share one table, `terms`, since most fragments are terms too.
    """

    terms: WordTable
    _places: Ints

    def __init__(self, stop_words: Iterable[str]) -> None:
        self._stop_words = frozenset(stop_words)
        self.forget(keep=Words.of([]))

    def __reduce__(self) -> tuple[object, ...]:
        return Analyzer, (self._stop_words,)

    @property
    def is_full(self) -> bool:
        return len(self.terms) > self._limits[0] or self.terms.n_bytes > self._limits[1]

    def count(self, texts: Sequence[str]) -> tuple[Ints, Ints, Floats]:
        """Count each text's terms, in CSR form and in order of appearance.

        The rows are numbers in `terms`. The reference implementation is `rules.count_terms`.
        """
        scans = [self._scan(text) for text in _joined(texts)]
        fragments, need_rules = scans[0]
        if len(scans) > 1:
            fragments, need_rules = map(np.concatenate, zip(*scans, strict=True))
            need_rules = np.unique(need_rules)
        if len(need_rules):
            self._apply_rules(need_rules)
        terms = scan_kernels.expand(fragments, self._kinds, self._list_of, self._lists)
        self._places = with_room(self._places, len(self.terms))
        return scan_kernels.count(terms, len(texts), self._places)

    def forget(self, keep: Words) -> Ints:
        """Empty the table except for the terms in `keep`, and return their new numbers."""
        terms = WordTable()
        terms.add(Words(np.frombuffer(bytearray(END_OF_TEXT + SLACK), np.uint8), _ONE_BYTE))
        terms.add(Words.of(w for w in self._stop_words if w.isascii() and w.isalnum()))
        kinds = np.array([ITSELF, *[NO_TERM] * (len(terms) - 1)], np.uint8)
        kept = terms.add(keep)
        self._limits = _MAX_ENTRIES + 2 * len(terms), _MAX_BYTES + 2 * terms.n_bytes
        self._list_of, self._lists = np.zeros((0, 2), np.int64), np.zeros(0, np.int64)
        self._places = np.zeros(0, np.int64)
        self.terms, self._kinds, self._n_listed = terms, kinds, 0
        return kept

    def _scan(self, text: Bytes) -> tuple[Ints, Ints]:
        """The numbers of the text's fragments, and of the unseen ones that need the rules."""
        spans = scan_kernels.cut(text)
        fragments = self.terms.add(Words(text, spans))
        self._kinds = with_room(self._kinds, len(self.terms))
        return fragments, scan_kernels.classify(text, spans, fragments, self._kinds)

    def _apply_rules(self, fragments: Ints) -> None:
        """Find the terms of `fragments` with the Python rules, and cache them."""
        lines = "\n".join(self.terms.words[fragments].strings())
        found = list(terms_by_line(lines, self._stop_words))
        terms = self.terms.add(Words.of(chain.from_iterable(found)))
        edges = list(accumulate(map(len, found), initial=self._n_listed))
        self._lists = with_room(self._lists, edges[-1])
        self._lists[edges[0] : edges[-1]], self._n_listed = terms, edges[-1]
        self._list_of = with_room(self._list_of, len(self.terms))
        self._list_of[fragments, 0], self._list_of[fragments, 1] = edges[:-1], edges[1:]
        self._kinds[fragments] = LISTED  # last, so that Ctrl-C leaves no half-cached fragment


_ONE_BYTE = np.array([[1, 2]])


def _joined(texts: Sequence[str]) -> Iterator[Bytes]:
    """Yield the texts as UTF-8 buffers of a few texts each, with END_OF_TEXT after each text."""
    run = bytearray(b" ")
    for text in texts:
        if len(run) > _SCAN_BYTES:
            yield np.frombuffer(run + SLACK, np.uint8)
            run = bytearray(b" ")
        run += without_markup(text).encode("utf-8", "surrogatepass")
        run += END_OF_TEXT
    yield np.frombuffer(run + SLACK, np.uint8)
