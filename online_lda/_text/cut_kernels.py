"""The compiled steps that cut UTF-8 text into fragments, 64 bytes at a time.

A fragment is a part of a text whose terms do not depend on what is around it: an ASCII word, or a
whole piece between spaces. Whatever is not plain is left to a `Tokeniser`, whose `count_terms` is
the reference implementation. Leaving it more is always safe, so the same kernels serve every
version of the rules.

The kernels read joined texts: MARGIN, each text with END_OF_TEXT after it, and MARGIN again.
"""

import numpy as np

from online_lda._arrays import Bytes, Ints
from online_lda._kernels.bit_masks import (
    BLOCK,
    Bitmap,
    between,
    bits_from,
    count_ones,
    equal,
    next_one,
    previous_one,
    set_ones,
    trailing_zeros,
    without_lowest,
)
from online_lda._kernels.compiler import inline, kernel
from online_lda._text.table_kernels import eight_bytes

u64 = np.uint64

END_OF_TEXT = b" \xff "  # a fragment that marks the end of a text. UTF-8 never has this byte.
_MARGIN_BYTES = 2 * BLOCK  # as far as a test may look beyond the texts
MARGIN = b" " * _MARGIN_BYTES
CAPITAL_I, NO_LETTER = ord("I"), 0xFE  # the choices of a letter that must keep its case

_END, _FIRST_NON_ASCII, _LAST_NON_ASCII = 0xFF, 0x80, 0xFD
_CASE_BIT = 0x20  # makes a letter lower case
_APOSTROPHE, _HYPHEN, _DOT, _COLON, _SEMICOLON, _SLASH, _PLUS, _AT, _ESCAPE = b"'-.:;/+@\x1b"
_A, _W, _X, _Z, _CAPITAL_A, _CAPITAL_M, _CAPITAL_W, _CAPITAL_Z = b"awxzAMWZ"
_ZERO, _NINE, _HASH, _AMPERSAND, _UNDERSCORE, _LESS, _BANG, _QUESTION, _GRAVE = b"09#&_<!?`"
_SPACE, _TAB, _NEWLINE, _RETURN = b" \t\n\r"
_WWW, _QUOT, _NBSP = (int.from_bytes(sign) for sign in (b"www.", b"quot", b"nbsp"))
_POSSESSIVE = u64(int.from_bytes(b"'s", "little"))
_SHORTEST_BASE64, _UUENCODED_BYTES = 40, 60
_ENDS_OF_BLOCK = u64(1 | 1 << BLOCK - 1)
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
def _may_join_symbol(before: np.uint8, byte: np.uint8, after: np.uint8) -> bool:
    """Whether the byte may be the sign in "C++", "C#", "R&D", "9/11" or "U.S."."""
    is_between_letters = (byte == _DOT) | (byte == _AMPERSAND)
    joins = (byte == _HASH) | ((byte == _PLUS) & (after == _PLUS))
    joins = _is_letter(before) & (joins | (is_between_letters & _is_letter(after)))
    return bool(joins | ((byte == _SLASH) & _is_digit(before) & _is_digit(after)))


@inline
def _letters(text: Bytes, place: int) -> u64:
    return u64(between(text, place, _A, _Z) | between(text, place, _CAPITAL_A, _CAPITAL_Z))


@inline
def _digits(text: Bytes, place: int) -> u64:
    return u64(between(text, place, _ZERO, _NINE))


@inline
def _non_ascii(text: Bytes, place: int) -> u64:
    return u64(between(text, place, _FIRST_NON_ASCII, _LAST_NON_ASCII))


@inline
def _may_start_markup(text: Bytes, place: int) -> bool:
    """Whether a tag, an entity, a uuencoded line or a spreadsheet's escape may start here."""
    byte, after = text[u64(place)], text[u64(place + 1)]
    if byte == _LESS:
        is_sign = (after == _BANG) | (after == _QUESTION) | (after == _SLASH)
        return bool(is_sign | _is_letter(after) | (after >= _FIRST_NON_ASCII))
    if byte == _AMPERSAND:
        name = place + 1 + int(after == _HASH)
        in_name = _letters(text, name) | _digits(text, name) | _non_ascii(text, name)
        length = trailing_zeros(~(in_name | equal(text, name, _UNDERSCORE)))
        return bool(length == BLOCK or text[u64(name + length)] == _SEMICOLON)
    if byte == _CAPITAL_M:
        return bool(trailing_zeros(~between(text, place + 1, _BANG, _GRAVE)) >= _UUENCODED_BYTES)
    return bool(text[u64(place + 2)] == _ZERO)


@kernel
def texts_with_markup(text: Bytes) -> Ints:
    """The numbers of the texts in which `Tokeniser.prepare` may do more than replace signs."""
    found, n_found, n_ended = np.empty(len(text) // 3, np.int64), 0, 0
    for place in range(_MARGIN_BYTES, len(text) - _MARGIN_BYTES, BLOCK):
        ends = equal(text, place, _END)
        starts = equal(text, place, _LESS) | equal(text, place, _AMPERSAND)
        starts |= equal(text, place - 1, _NEWLINE) & equal(text, place, _CAPITAL_M)
        starts |= equal(text, place, _UNDERSCORE) & equal(text, place + 1, _X)
        while starts:
            start, starts = place + trailing_zeros(starts), without_lowest(starts)
            number = n_ended + count_ones(ends & ~bits_from(start))
            if (n_found == 0 or found[n_found - 1] != number) and _may_start_markup(text, start):
                found[n_found], n_found = number, n_found + 1
        n_ended += count_ones(ends)
    return found[:n_found]


@inline
def _leads(text: Bytes, place: int) -> u64:
    """The first bytes of the characters that may be signs: none is from U+00C0 to U+1FFF."""
    return u64(equal(text, place, 0xC2) | between(text, place, 0xE2, _LAST_NON_ASCII))


@inline
def _move_back(text: Bytes, first: int, end: int, distance: int) -> None:
    if distance:
        for i in range(u64(first), u64(end)):
            text[i - u64(distance)] = text[i]


@kernel
def replace_signs(text: Bytes, data: Bytes, signs: Ints, plain: Ints) -> int:
    """Replace signs in place, and return the text's new size.

    `signs` and `plain` are spans of `data`. A sign is one character outside ASCII, and its plain
    form is no longer than it.
    """
    is_lead = np.zeros(256, np.bool_)
    for s in range(len(signs)):
        is_lead[data[signs[s, 0]]] = True
    moved = saved = 0  # the bytes that are in their new place, and how far back that is
    for place in range(_MARGIN_BYTES, len(text) - _MARGIN_BYTES, BLOCK):
        leads = _leads(text, place)
        while leads:
            first, leads = place + trailing_zeros(leads), without_lowest(leads)
            for s in range(len(signs) * is_lead[text[u64(first)]]):
                end = first + signs[s, 1] - signs[s, 0]
                if eight_bytes(text, first, end) == eight_bytes(data, signs[s, 0], signs[s, 1]):
                    _move_back(text, moved, first, saved)
                    size = plain[s, 1] - plain[s, 0]
                    for j in range(size):
                        text[first - saved + j] = data[plain[s, 0] + j]
                    moved, saved = end, saved + end - first - size
                    break
    _move_back(text, moved, len(text), saved)
    return len(text) - saved


@inline
def _mark_block(text: Bytes, place: int, cased: np.uint8) -> tuple[u64, u64, u64]:
    """The bytes of ASCII words, the spaces, and the bytes whose piece may need the rules."""
    letters, digits = _letters(text, place), _digits(text, place)
    letter_before, digit_before = _letters(text, place - 1), _digits(text, place - 1)
    letter_after, digit_after = _letters(text, place + 1), _digits(text, place + 1)
    joins = equal(text, place, _APOSTROPHE) & (letter_before | digit_before)
    joins &= letter_after | digit_after
    joins |= equal(text, place, _HYPHEN) & letter_before & digit_after
    in_words = letters | digits | joins
    # A word of one character is no term. At the ends of the block, it is left for the table.
    in_words &= in_words << u64(1) | in_words >> u64(1) | _ENDS_OF_BLOCK
    in_words |= equal(text, place, _END)
    spaces = equal(text, place, _SPACE) | between(text, place, _TAB, _RETURN)

    dots = equal(text, place, _DOT)
    suspects = _non_ascii(text, place) | equal(text, place, _ESCAPE) | equal(text, place, cased)
    suspects |= equal(text, place, _AT) | equal(text, place, _SLASH) | equal(text, place, _PLUS)
    suspects |= equal(text, place, _SEMICOLON) | equal(text, place, _HASH) & letter_before
    suspects |= (dots | equal(text, place, _AMPERSAND)) & letter_before & letter_after
    after_w = equal(text, place - 1, _W) | equal(text, place - 1, _CAPITAL_W)
    suspects |= dots & after_w
    return in_words, spaces, suspects & ~(suspects << u64(1))  # the first of a run is enough


@inline
def _run_length(text: Bytes, place: int, step: int) -> int:
    """The number of letters and digits next to `place`, in one direction, up to five."""
    length = 0
    while length < 5 and _is_alphanumeric(text[place + step * (length + 1)]):
        length += 1
    return length


@inline
def _has_symbol(text: Bytes, first: int, end: int) -> bool:
    """Whether a piece may have a term with a sign in it. Most signs join only short runs."""
    for i in range(first, end):
        byte = text[u64(i)]
        if _may_join_symbol(text[u64(i - 1)], byte, text[u64(i + 1)]):
            longest = 4 if byte == _AMPERSAND else 2 if byte == _SLASH else 1
            is_short = _run_length(text, i, -1) <= longest
            is_short &= byte == _HASH or _run_length(text, i, 1) <= longest
            if is_short or byte == _PLUS:
                return True
    return False


@inline
def _needs_the_rules(text: Bytes, first: int, end: int, cased: np.uint8) -> bool:
    """Whether a piece is not ASCII, or may hold an address, base64 or another non-word."""
    has_dot, has_at, base64_run, last_four = False, False, 0, 0
    for i in range(first, end):
        byte = text[u64(i)]
        has_dot |= byte == _DOT
        has_at |= byte == _AT
        if byte == _SLASH and (
            last_four & 0xFF == _COLON or last_four >> 16 & 0xFF == _DOT or last_four >> 24 == _DOT
        ):
            return True  # as in "://", ".io/" or ".com/"
        base64_run = (base64_run + 1) * (
            _is_alphanumeric(byte) | (byte == _PLUS) | (byte == _SLASH)
        )
        last_four = (last_four << 8 | byte | _CASE_BIT) & 0xFFFFFFFF
        if (byte > 127) | (byte == _ESCAPE) | (byte == cased) | (base64_run == _SHORTEST_BASE64):
            return True
        if last_four == _WWW or last_four == _QUOT or last_four == _NBSP:  # noqa: SIM109
            return True
    return has_dot and has_at


@kernel
def cut(text: Bytes, cased_letter: int) -> tuple[Bytes, Bitmap, int]:
    """Returns the text with its ASCII words in lower case, the fragments' edges, and their number.

    An edge is a fragment's first byte, or the byte after its last. A piece that has `cased_letter`
    is left as it is, for the rules.
    """
    cased, n_blocks = np.uint8(cased_letter), len(text) // BLOCK
    inside, spaces = np.zeros(n_blocks, u64), np.empty(n_blocks, u64)
    suspects, lowered = np.zeros(n_blocks, u64), np.empty_like(text)
    spaces[0] = spaces[-1] = ~u64(0)
    for b in range(1, n_blocks - 1):
        inside[b], spaces[b], suspects[b] = _mark_block(text, b * BLOCK, cased)
    for i in range(len(text)):
        lowered[i] = text[i] | (np.uint8(text[i] - _CAPITAL_A) < 26) * _CASE_BIT
    end = 0
    for b in range(1, n_blocks - 1):
        left = suspects[b]
        while left:
            suspect, left = b * BLOCK + trailing_zeros(left), without_lowest(left)
            if suspect < end:  # its piece has been looked at
                continue
            first, end = previous_one(spaces, suspect) + 1, next_one(spaces, suspect)
            is_ascii = text[u64(suspect)] < _FIRST_NON_ASCII
            if (
                not is_ascii
                or _needs_the_rules(text, first, end, cased)
                or _has_symbol(text, first, end)
            ):
                set_ones(inside, first, end)
                for i in range(first, end):
                    lowered[u64(i)] = text[u64(i)]
    edges, n_edges, carry = inside, 0, u64(0)
    for b in range(n_blocks):
        edges[b], carry = inside[b] ^ (inside[b] << u64(1) | carry), inside[b] >> u64(BLOCK - 1)
        n_edges += count_ones(edges[b])
    return lowered, edges, n_edges // 2


@inline
def is_possessive(text: Bytes, first: int, end: int) -> bool:
    """Whether a fragment ends in "'s"."""
    return bool(end - first > 2 and eight_bytes(text, end - 2, end) == _POSSESSIVE)


@inline
def judge_word(text: Bytes, first: int, end: int) -> tuple[bool, bool]:
    """Whether a fragment is a plain word, which needs no rules, and if so whether it is a term."""
    plain, has_letter, digits, most_digits = end - first < _SHORTEST_BASE64, False, 0, 0
    for i in range(first, end):
        byte = text[u64(i)]
        is_small = np.uint8(byte - _A) < 26
        plain &= is_small | _is_digit(byte) | (byte == _HYPHEN)  # as in "covid-19"
        has_letter |= is_small
        digits = (digits + 1) * _is_digit(byte)
        most_digits = max(most_digits, digits)
    return plain, has_letter and end - first > 1 and most_digits < _LONG_NUMBER
