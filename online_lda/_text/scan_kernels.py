"""The compiled steps from UTF-8 text to term counts: `cut`, `classify`, `expand` and `count`.

A fragment is a part of a text whose terms do not depend on what is around it: an ASCII word, or a
whole piece between spaces. These kernels cut out fragments, and find the terms of the plainest
ones. The others are left to `rules.py`, whose `count_terms` is the reference implementation.
"""

import numpy as np

from online_lda._arrays import Bytes, Floats, Ints
from online_lda._kernels.compiler import inline, kernel

u64 = np.uint64

END_OF_TEXT = b" \xff "  # a fragment that marks the end of a text. UTF-8 never has this byte.
END_TERM = 0  # the number of that fragment, which is its own term
# A fragment's kind: not classified yet, not a term, a term itself, or a list of terms by the rules.
UNSEEN, NO_TERM, ITSELF, LISTED = range(4)

# Each byte gets a mark, which is odd inside a fragment. A suspect byte's piece may need the rules.
_OUTSIDE, _IN_WORD, _SUSPECT, _IN_PIECE = 0, 1, 2, 3
_CASE_BIT = 0x20  # makes a letter lower case. Digits, apostrophes and hyphens have it already.
_APOSTROPHE, _HYPHEN, _DOT, _COLON, _SEMICOLON, _SLASH, _PLUS, _AT, _ESCAPE = b"'-.:;/+@\x1b"
_A, _W, _ZERO = b"aw0"
_WWW, _QUOT, _NBSP = (int.from_bytes(sign) for sign in (b"www.", b"quot", b"nbsp"))
_SHORTEST_BASE64 = 40
_LONG_NUMBER = 5  # digits


@inline
def _is_digit(byte: np.uint8) -> bool:
    return bool(np.uint8(byte - _ZERO) < 10)


@inline
def _is_letter(byte: np.uint8) -> bool:
    return bool(np.uint8((byte | _CASE_BIT) - _A) < 26)


@inline
def _is_alphanumeric(byte: np.uint8) -> bool:
    return _is_letter(byte) | _is_digit(byte)


@inline
def _is_space(byte: np.uint8) -> bool:
    return bool((byte == 32) | (np.uint8(byte - 9) < 5))


@inline
def _mark_words(text: Bytes, marks: Bytes) -> None:
    """Mark the bytes of ASCII words, and suspect bytes. It has no branch, so that it vectorises."""
    for i in range(len(text) - 2):
        before, byte, after = text[i], text[i + 1], text[i + 2]
        joins = (byte == _APOSTROPHE) & _is_alphanumeric(before) & _is_alphanumeric(after)
        joins |= (byte == _HYPHEN) & _is_letter(before) & _is_digit(after)
        in_word = _is_alphanumeric(byte) | joins
        suspect = (byte > 127) | (byte == _ESCAPE) | ((byte == _DOT) & (before | _CASE_BIT == _W))
        suspect |= (byte == _AT) | (byte == _SLASH) | (byte == _PLUS) | (byte == _SEMICOLON)
        marks[i + 1] = in_word * _IN_WORD + suspect * _SUSPECT


@inline
def _needs_the_rules(text: Bytes, first: int, end: int) -> bool:
    """Whether a piece is not ASCII, or may hold an address, base64 or another non-word."""
    has_dot, has_at_or_slash, base64_run, last_four = False, False, 0, 0
    for i in range(first, end):
        byte = text[u64(i)]
        has_dot |= (byte == _DOT) | (byte == _COLON)
        has_at_or_slash |= (byte == _AT) | (byte == _SLASH)
        base64_run = (base64_run + 1) * (
            _is_alphanumeric(byte) | (byte == _PLUS) | (byte == _SLASH)
        )
        last_four = (last_four << 8 | byte | _CASE_BIT) & 0xFFFFFFFF
        if byte > 127 or byte == _ESCAPE or base64_run == _SHORTEST_BASE64:
            return True
        if last_four == _WWW or last_four == _QUOT or last_four == _NBSP:  # noqa: SIM109
            return True
    return has_dot and has_at_or_slash


@inline
def _mark_pieces(text: Bytes, marks: Bytes) -> None:
    """Look at each piece that has a suspect byte, and mark it whole if it needs the rules."""
    i = 0
    while i < len(text):
        if marks[u64(i)] == _SUSPECT:
            first = i
            while not _is_space(text[u64(first - 1)]):
                first -= 1
            while not _is_space(text[u64(i)]):
                i += 1
            if _needs_the_rules(text, first, i):
                marks[first:i] = _IN_PIECE
        i += 1


@kernel
def cut(text: Bytes) -> Ints:
    """(fragments, 2) each fragment's start and end. ASCII words become lower case, in place.

    `text` starts with a space, and has END_OF_TEXT after its last piece.
    """
    marks = np.zeros(len(text), np.uint8)
    _mark_words(text, marks)
    _mark_pieces(text, marks)
    n_edges = 0
    for i in range(len(text) - 1):
        text[i] |= (marks[i] == _IN_WORD) * _CASE_BIT
        n_edges += (marks[i] ^ marks[i + 1]) & 1
    edges, n = np.empty(n_edges + 1, np.int64), 0
    for i in range(len(text) - 1):
        edges[u64(n)] = i + 1
        n += (marks[i] ^ marks[i + 1]) & 1
    return edges[:n].reshape(n // 2, 2)


@inline
def _kind(text: Bytes, first: int, end: int) -> int:
    """The kind of a fragment that is not a stop word: NO_TERM, ITSELF or LISTED."""
    plain, has_letter, digits, most_digits = True, False, 0, 0
    for i in range(first, end):
        byte = text[u64(i)]
        plain &= _is_alphanumeric(byte)
        has_letter |= _is_letter(byte)
        digits = (digits + 1) * _is_digit(byte)
        most_digits = max(most_digits, digits)
    if not plain or end - first >= _SHORTEST_BASE64:
        return LISTED
    return ITSELF if has_letter and end - first > 1 and most_digits < _LONG_NUMBER else NO_TERM


@kernel
def classify(text: Bytes, spans: Ints, fragments: Ints, kinds: Bytes) -> Ints:
    """Fill in the `kinds` of plain UNSEEN fragments. Returns the others, which need the rules."""
    need_rules, n = np.empty_like(fragments), 0
    for i, f in enumerate(fragments):
        if kinds[u64(f)] == UNSEEN:
            kinds[f] = _kind(text, spans[i, 0], spans[i, 1])
            need_rules[n] = f
            n += kinds[f] == LISTED
    for f in need_rules[:n]:
        kinds[f] = UNSEEN  # until the rules have listed its terms
    return need_rules[:n]


@kernel
def expand(fragments: Ints, kinds: Bytes, places: Ints, lists: Ints) -> Ints:
    """The fragments' terms, in order. A LISTED fragment f has `lists[slice(*places[f])]`."""
    room = len(fragments)
    for f in fragments:
        if kinds[u64(f)] == LISTED:
            room += places[f, 1] - places[f, 0]
    terms, n = np.empty(room, np.int64), 0
    for f in fragments:
        terms[u64(n)] = f
        n += kinds[u64(f)] == ITSELF
        if kinds[u64(f)] == LISTED:
            for i in range(places[f, 0], places[f, 1]):
                terms[n], n = lists[i], n + 1
    return terms[:n]


@kernel
def count(terms: Ints, n_texts: int, places: Ints) -> tuple[Ints, Ints, Floats]:
    """Each text's terms in order of appearance, with their counts, in CSR form.

    `places` is work space with an element for every term. It need not be initialised.
    """
    starts, rows = np.zeros(n_texts + 1, np.int64), np.empty_like(terms)
    counts, text, first, n = np.zeros(len(terms), np.float32), 0, 0, 0
    for term in terms:
        if term == END_TERM:
            text += 1
            starts[text] = first = n
            continue
        rows[u64(n)] = term
        place = min(max(places[u64(term)], first), n)
        place = place if rows[u64(place)] == term else n
        places[u64(term)] = place
        counts[u64(place)] += 1
        n += place == n
    return starts, rows[:n].copy(), counts[:n].copy()
