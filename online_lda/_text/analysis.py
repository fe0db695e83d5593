"""Splits text into terms. docs/text.md states the rules.

Every pattern here runs in time linear in the text, whatever the text is.
"""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from sys import intern

import regex

MAX_TERM_LENGTH = 40
_MEMO_SIZE = 200_000
_OPENING, _CLOSING = "\"'(*>[_", "!\"')*,.:?]_"

_ENTITY = re.compile(r"&(?:amp;){0,3}(#?\w{1,32};)")  # feeds often escape twice
_MARKUP = re.compile(
    r"""<(?: (script|style)\b [^<>]*+ > (?: [^<]++ | <(?!/?\1) )*+ </\1\s*+>
           | !-- (?: [^<-]++ | -(?!->) | <(?!!--) )*+ -->
           | [!?] [^<>]*+ >
           | /? [a-z][\w:-]*+ \s*+ /?>
           # Asking for a proper attribute spares "<Standard Oil Co>" and "a<b and c=d, so e>f".
           | [a-z][\w:-]*+ \s++ (?: [\w:-]++ \s*+ = | [^<>=]*+ = ["'] ) [^<>]*+ >
         )""",
    re.IGNORECASE | re.VERBOSE,
)
_UUENCODED_LINE = re.compile(r"\nM[!-`]{60}(?=\s|\Z)")
_DEBRIS = re.compile(
    r"""  (?<![a-z0-9]) (?: [a-z]{2,10}:// | www\. ) [!-~]*+                # web address
        | (?<![a-z0-9.-]) [a-z0-9.-]+ \.(?:com|org|net|edu|gov|io)/ [!-~]*+  # one without a scheme
        | (?<![a-zß-ӿ0-9_.+-]) [a-zß-ӿ0-9_.+-]++ @ [\w-]++ \. [a-zß-ӿ0-9.-]++  # e-mail address
        | (?<![a-z0-9+/]) (?= [a-z+/]*+ [0-9] ) [a-z0-9+/]{40,}+            # base64 or a hash
        | \b (?: quot | nbsp ) ;                                             # an entity's stump
        | \x1b \[ [0-9;]*+ m                                                 # a terminal's colour
    """,
    re.VERBOSE,
)

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}--\u200b]|(?<=i)\u0307", regex.V1)
# Normalising sorts a run of marks in quadratic time. No real word has 30 in a row (UAX #15).
_EXCESS_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f\p{Default_Ignorable_Code_Point}]{30,}")
_FINAL_SIGMA = regex.compile(r"(?<=\p{L}\p{M}?)σ(?![\p{L}\p{M}])")

_UNSPACED = r"[[\p{L}\p{Nl}]&&[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_KATAKANA = r"[\p{Katakana}ー]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--{_KATAKANA}]"
_RUN = regex.compile(
    rf"""  (?P<unspaced> (?: {_UNSPACED} \p{{M}}*+ )++ )
         | {_KATAKANA}++
         | {_SPACED} (?: [{_SPACED}\p{{M}}]++ | '(?={_SPACED}) | (?<=\p{{L}})-(?=\d) )*+
    """,
    regex.V1 | regex.VERBOSE,
)
_CHARACTER = regex.compile(r"\P{M}\p{M}*")
_LETTER = regex.compile(r"\p{L}")
_LONG_NUMBER = re.compile(r"\d{5}")


def fold(text: str) -> str:
    """One spelling for all the ways in which Unicode can write the same word."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFKC", _EXCESS_MARKS.sub(" ", text))
    text = _INVISIBLE.sub("", text.casefold())
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("‐", "-")
    return _FINAL_SIGMA.sub("ς", text)  # case folding leaves Greek misspelt


class Analyzer:
    """Turns a text into counts of terms. Safe to share between threads."""

    def __init__(self, stop_words: Iterable[str]) -> None:
        self._memo = _Memo(frozenset(stop_words))

    def count(self, text: str) -> Counter[str]:
        """The text's terms, in order of first appearance."""
        text = _UUENCODED_LINE.sub(" ", text)
        text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text)
        pieces = _MARKUP.sub(" ", text).split()
        return Counter(chain.from_iterable(map(self._memo.__getitem__, pieces)))


class _Memo(dict[str, tuple[str, ...]]):
    """The terms in each piece of text between spaces. Most pieces have been seen before."""

    def __init__(self, stop_words: frozenset[str]) -> None:
        self._stop_words = stop_words

    def __missing__(self, piece: str) -> tuple[str, ...]:
        terms: tuple[str, ...]
        word = piece.lstrip(_OPENING).rstrip(_CLOSING).lower()
        if piece.isascii() and word.isalpha() and word != "www":  # the usual case, made quick
            terms = (intern(word),) if word not in self._stop_words and _is_word(word) else ()
        else:
            terms = tuple(map(intern, _terms(piece, self._stop_words)))
        if len(piece) <= MAX_TERM_LENGTH and len(terms) <= 4:
            if len(self) >= _MEMO_SIZE:
                self.clear()
            self[piece] = terms
        return terms


def _terms(piece: str, stop_words: frozenset[str]) -> Iterator[str]:
    for run in _RUN.finditer(_DEBRIS.sub(" ", fold(piece))):
        if run["unspaced"]:
            yield from _character_pairs(run[0], stop_words, stands_alone=len(piece) == 1)
        elif run[0] not in stop_words:  # asked before the split, so "won't" goes and "won" stays
            for word in run[0].split("'"):
                if word not in stop_words and _is_word(word):
                    yield word


def _character_pairs(run: str, stop_words: frozenset[str], stands_alone: bool) -> Iterator[str]:
    """One character is a word between spaces, but not in "2020年3月"."""
    pairs = [run] if stands_alone else map("".join, pairwise(_CHARACTER.findall(run)))
    return (pair for pair in pairs if pair not in stop_words and len(pair) <= MAX_TERM_LENGTH)


def _is_word(word: str) -> bool:
    return 2 <= len(word) <= MAX_TERM_LENGTH and (
        word.isalpha() or (bool(_LETTER.search(word)) and not _LONG_NUMBER.search(word))
    )
