"""Counts the terms of many texts at once, with compiled code and a cache.

The kernels cut text into fragments, and handle the plain ones. Any other fragment
goes through the Python rules in `rules/` once, and its terms are cached.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain

import numpy as np

from online_lda._arrays import Bytes, Floats, Ints, with_room
from online_lda._text import cut_kernels, scan_kernels
from online_lda._text.cut_kernels import CAPITAL_I, END_OF_TEXT, MARGIN, NO_LETTER
from online_lda._text.phrases.running_text import RunningText
from online_lda._text.rules.text_rules import TextRules
from online_lda._text.scan_kernels import ITSELF, NO_TERM
from online_lda._text.words import SLACK, Words, WordTable

# Past these limits the table is emptied, which bounds its size. Frequent entries are soon back.
_MAX_ENTRIES, _MAX_BYTES = 240_000, 2**22
_IS_ASCII_WORD = re.compile(r"[a-z0-9'-]+").fullmatch
_SCAN_BYTES = 2**19  # of text at a time, which bounds the work space
_PHRASE_BYTES = 2**16  # of a text that phrases are learned from, which bounds a batch's size


class Analyzer:
    """Turns texts into counts of numbered terms. Not thread-safe.

    Fragments and terms share one table, `terms`, since most fragments are terms too.
    """

    terms: WordTable

    def __init__(self, rules: TextRules) -> None:
        self._rules, self._tokeniser = rules, rules.tokeniser()
        signs = self._tokeniser.plain_signs
        self._signs = Words.of([*signs, *signs.values()])
        self.forget(keep=Words.of([]))

    def __reduce__(self) -> tuple[object, ...]:
        return Analyzer, (self._rules,)

    @property
    def is_full(self) -> bool:
        return len(self.terms) > self._limits[0] or self.terms.n_bytes > self._limits[1]

    def count(self, texts: Sequence[str]) -> tuple[tuple[Ints, Ints, Floats], list[RunningText]]:
        """Count each text's terms, in CSR form and in order of appearance, and locate them.

        The rows are numbers in `terms`. The reference implementation is `Tokeniser.count_terms`.
        """
        parts, running_texts = [], []
        for joined, is_long in self._joined(texts):
            running = self._scan(joined)
            parts.append(running.terms)
            running_texts.append(running.first_bytes(_PHRASE_BYTES) if is_long else running)
        terms = np.concatenate(parts) if len(parts) > 1 else parts[0]
        return scan_kernels.count(terms, len(texts), len(self.terms)), running_texts

    def forget(self, keep: Words) -> Ints:
        """Empty the table except for the terms in `keep`, and return their new numbers."""
        terms = WordTable()
        terms.add(Words(np.frombuffer(bytearray(END_OF_TEXT + SLACK), np.uint8), _ONE_BYTE))
        terms.add(Words.of(filter(_IS_ASCII_WORD, self._tokeniser.stop_words)))
        kinds = np.array([ITSELF, *[NO_TERM] * (len(terms) - 1)], np.uint8)
        self._n_stopped = len(terms)  # the stop words have the numbers below this
        kept = terms.add(keep)
        self._limits = _MAX_ENTRIES + 2 * len(terms), _MAX_BYTES + 2 * terms.n_bytes
        self._list_of, self._lists = np.zeros((0, 2), np.int64), np.zeros((0, 3), np.int64)
        self.terms, self._kinds, self._n_listed = terms, kinds, 0
        return kept

    def _joined(self, texts: Sequence[str]) -> Iterator[tuple[Bytes, bool]]:
        """Yield a few prepared texts at a time as one buffer, or one long text."""
        if self._tokeniser.has_kept_terms:
            texts = list(map(self._tokeniser.prepare, texts))
        encoded = _encoded(texts)
        for first, end, is_long in _runs(list(map(len, encoded))):
            run = encoded[first:end]
            joined = _buffer(run)
            if not self._tokeniser.has_kept_terms:
                joined = self._prepared(joined, texts[first:end], run)
            yield joined, is_long

    def _prepared(self, joined: Bytes, texts: Sequence[str], encoded: list[bytes]) -> Bytes:
        """Call `Tokeniser.prepare` for the texts that may have markup, and replace signs in all."""
        if numbers := cut_kernels.texts_with_markup(joined).tolist():
            prepared = _encoded([self._tokeniser.prepare(texts[i]) for i in numbers])
            for i, text in zip(numbers, prepared, strict=True):
                encoded[i] = text
            joined = _buffer(encoded)
        spans, n_signs = self._signs.spans, len(self._signs) // 2
        size = cut_kernels.replace_signs(joined, self._signs.data, spans[:n_signs], spans[n_signs:])
        return joined[:size]

    def _scan(self, written: Bytes) -> RunningText:
        tokeniser = self._tokeniser
        text, edges, n = cut_kernels.cut(
            written, CAPITAL_I if tokeniser.has_dotless_i else NO_LETTER
        )
        table = self.terms.with_room_for(n, len(text))
        self._kinds = with_room(self._kinds, len(self.terms) + n)
        fragments, unseen = scan_kernels.scan(
            text, edges, n, table, self._kinds, tokeniser.has_lemmas
        )
        if len(unseen):
            self._list_terms(unseen)
        terms, places = scan_kernels.expand(fragments, self._kinds, self._list_of, self._lists)
        return RunningText(Words(written, places), terms, self.terms.keys())

    def _list_terms(self, fragments: Ints) -> None:
        """Find the terms of `fragments`, and cache them."""
        if not self._tokeniser.has_lemmas:
            known = self.terms.words
            plain, fragments, parts, edges = scan_kernels.split_plain(
                known.data, known.spans, fragments
            )
            if len(plain):
                self._list_parts(plain, Words(known.data, parts), edges)
        if len(fragments):
            self._apply_rules(fragments)

    def _list_parts(self, fragments: Ints, parts: Words, edges: Ints) -> None:
        """Give each word with an apostrophe its parts as terms, except for stop words."""
        terms = self.terms.add(parts)
        starts = self.terms.words.spans[fragments, :1].repeat(edges[1:] - edges[:-1], axis=0)
        (kept,) = (terms >= self._n_stopped).nonzero()
        self._cache(fragments, kept.searchsorted(edges), terms[kept], (parts.spans - starts)[kept])

    def _apply_rules(self, fragments: Ints) -> None:
        pieces = self.terms.words[fragments]
        by_line = list(self._tokeniser.terms_by_fragment(pieces.as_lines()))
        terms, spellings = zip(*chain([("", "")], *by_line), strict=True)
        found = Words.of(terms[1:] + spellings[1:])
        edges = np.fromiter(accumulate(map(len, by_line), initial=0), np.int64)
        n_terms = len(terms) - 1
        spans = scan_kernels.locate(
            pieces.data, pieces.spans, found.data, found.spans[n_terms:], edges
        )
        self._cache(fragments, edges, self.terms.add(found[:n_terms]), spans)

    def _cache(self, fragments: Ints, edges: Ints, terms: Ints, spans: Ints) -> None:
        """Fragment i has the `terms` from `edges[i]` to `edges[i + 1]`, at `spans` within it."""
        first, end = self._n_listed, self._n_listed + len(terms)
        self._lists = with_room(self._lists, end)
        self._list_of = with_room(self._list_of, len(self.terms))
        self._n_listed = end
        scan_kernels.cache(
            fragments, edges + first, terms, spans, self._kinds, self._list_of, self._lists
        )


_ONE_BYTE = np.array([[1, 2]])


def _encoded(texts: Sequence[str]) -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except UnicodeEncodeError:  # a lone surrogate is rare, and allowing for one is slower
        return [text.encode("utf-8", "surrogatepass") for text in texts]


def _runs(sizes: list[int]) -> Iterator[tuple[int, int, bool]]:
    """Divide texts of these sizes into runs, and say whether each run is one long text."""
    if sum(sizes) <= _SCAN_BYTES and max(sizes, default=0) <= _PHRASE_BYTES:  # the usual case
        yield 0, len(sizes), False
        return
    first = total = 0
    for i, size in enumerate(sizes):
        if i > first and (total + size > _SCAN_BYTES or size > _PHRASE_BYTES):
            yield first, i, False
            first, total = i, 0
        total += size
        if size > _PHRASE_BYTES:
            yield i, i + 1, True
            first, total = i + 1, 0
    if first < len(sizes):
        yield first, len(sizes), False


def _buffer(texts: list[bytes]) -> Bytes:
    """The texts, joined as the kernels read them."""
    parts = [MARGIN + texts[0], *texts[1:], MARGIN] if texts else [2 * MARGIN]
    return np.frombuffer(bytearray(END_OF_TEXT).join(parts), np.uint8)
