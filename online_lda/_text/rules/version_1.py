"""The tokeniser of models that began in snapshot format 1. Its terms must never change."""

from collections.abc import Iterator
from itertools import pairwise

import regex

from online_lda._text.rules.folding import fold_case
from online_lda._text.rules.non_words import without_addresses, without_markup
from online_lda._text.rules.tokeniser import MAX_TERM_LENGTH, Found, Tokeniser, is_word

_UNSPACED = r"[[\p{L}\p{Nl}]&&[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]"
_KATAKANA = r"[\p{Katakana}ー]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--{_KATAKANA}]"
_RUN = regex.compile(
    rf"""  \n
         | ( {_SPACED} (?: [{_SPACED}\p{{M}}]++ | '(?={_SPACED}) | (?<=\p{{L}})-(?=\d) )*+
           | {_KATAKANA}++ )
         | ( (?<!\S) {_UNSPACED} (?!\S) )  # one character is a word here, but not in "2020年3月"
         | ( {_UNSPACED} [{_UNSPACED}\p{{M}}]*+ )
    """,
    regex.V1 | regex.VERBOSE,
)
_CHARACTER = regex.compile(r"\P{M}\p{M}*")
# Folding replaces the first three too. The others only part words, and end an address, as DEL does.
_PLAIN_SIGNS = {"’": "'", "‐": "-", "\xa0": " "} | dict.fromkeys("‘“”–—", "\x7f")


class Version1(Tokeniser):
    """Runs of letters and digits, and pairs of characters in scripts without spaces.

    It does not tell how a term was written, so phrases are learned only of plain ASCII words.
    """

    def __init__(self, stop_words: frozenset[str]) -> None:
        self.stop_words, self.plain_signs = stop_words, _PLAIN_SIGNS

    def prepare(self, text: str) -> str:
        return without_markup(text)

    def terms_by_line(self, text: str) -> Iterator[list[Found]]:
        terms: list[str] = []
        lines = without_addresses(fold_case(text)) + "\n"
        for run, character, unspaced in _RUN.findall(lines, concurrent=False):
            if run:
                if run not in self.stop_words:
                    terms += filter(is_word, run.split("'"))
            elif character:
                terms.append(character)
            elif unspaced:
                terms += map("".join, pairwise(_CHARACTER.findall(unspaced, concurrent=False)))
            else:
                yield [
                    (term, "")
                    for term in terms
                    if len(term) <= MAX_TERM_LENGTH and term not in self.stop_words
                ]
                terms = []
