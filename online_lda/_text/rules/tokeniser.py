"""What every version of the text rules provides."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType

import regex

MAX_TERM_LENGTH = 40

Found = tuple[str, str]  # a term, and how the text wrote it; or "" if that is not known

_LETTER = regex.compile(r"\p{L}")
_LONG_NUMBER = re.compile(r"\d{5}")


class Tokeniser(ABC):
    """Finds the terms of a text, in two stages. Threads may share it.

    The attributes tell `Analyzer` which ASCII words its compiled code may handle alone.
    """

    stop_words: frozenset[str]
    has_lemmas = False  # whether a plain ASCII word may give a term other than itself
    has_dotless_i = False  # whether "I" may be the capital of "ı"
    # `Analyzer` calls `prepare` only for a text that may have markup, unless it has kept terms to
    # look for. In the other texts it replaces these signs, and so finds the same terms.
    has_kept_terms = False
    plain_signs: Mapping[str, str] = MappingProxyType({})

    @abstractmethod
    def prepare(self, text: str) -> str:
        """Apply the rules that can span spaces."""

    @abstractmethod
    def terms_by_line(self, text: str) -> Iterator[list[Found]]:
        """Yield the terms of each line of a prepared text, by rules that never span a space."""

    def terms_by_fragment(self, lines: str) -> Iterable[Sequence[Found]]:
        """The same as `terms_by_line`, for lines without spaces. A version may make it quicker."""
        return self.terms_by_line(lines)

    def count_terms(self, text: str) -> Counter[str]:
        """Count a text's terms, in order of appearance. `Analyzer` is tested against this."""
        return Counter(term for line in self.terms_by_line(self.prepare(text)) for term, _ in line)


def is_word(word: str) -> bool:
    """Whether a run of letters and digits is long enough, and is not a number or a serial."""
    return len(word) > 1 and (
        word.isalpha()
        or (bool(_LETTER.search(word, concurrent=False)) and not _LONG_NUMBER.search(word))
    )
