"""The tokeniser of new models: it cuts text into tokens, and gives each token its terms."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import regex

from online_lda._text.rules import kept_terms, unspaced
from online_lda._text.rules.folding import fold, key_of_folded, normalise, search_key
from online_lda._text.rules.kept_terms import KeptTerms
from online_lda._text.rules.korean import korean_nouns
from online_lda._text.rules.languages import DOTLESS_I, KOREAN, PERSIAN_LETTERS
from online_lda._text.rules.lemmas import Lemmas
from online_lda._text.rules.non_words import without_addresses, without_markup
from online_lda._text.rules.tokeniser import MAX_TERM_LENGTH, Found, Tokeniser, is_word

_CACHED_TOKENS = 2**16  # about 20 MB
_SPREADSHEET_ESCAPE = re.compile(r"_x00[01][0-9A-Fa-f]_")  # a control character, such as _x000D_
# Typographic signs become plain ones, so that the words beside them take the compiled path. NFKC
# would attach "™" to the word before it, as "TM", and write out two Arabic blessings in full.
_PLAIN_SIGNS = dict(zip("’‘“”–‐‑—\xa0™ﷺﷻ…", [*"''\"\"---     ", "..."], strict=True))
# Ukrainian and Hebrew have apostrophes within words.
_SPLITTING_APOSTROPHE = re.compile("(?<![а-ѓА-Яא-ת])'|'(?![еёєіїюяЕЁЄІЇЮЯא-ת])")
# No Turkish word starts so, but the dictionary has "IBM" and "Intel" with a dotless "ı".
_FOREIGN_I = re.compile("^ı(?![^aeıioöuü]{1,2}[aı]|r[kz])")
_SHORT_TEXT = 2**18  # characters, up to which listing all tokens at once takes little RAM
_TURKISH_LETTER = re.compile("[ışğİŞĞ]")
_ABBREVIATIONS = frozenset(  # dotted like "U.S.", but function words
    "e.g. i.e. a.m. p.m. p.s. a.k.a. z.b. d.h. u.a. z.t. т.е. т.д. т.п. т.к.".split()  # noqa: SIM905
)

_KATAKANA = r"[\p{Katakana}ー]"
_HANGUL = r"[가-힣]"
_SPACED = rf"[[\p{{L}}\p{{N}}]--{unspaced.LETTER}--{_KATAKANA}--{_HANGUL}]"
_INSIDE = rf"[{_SPACED}\p{{M}}[\p{{Default_Ignorable_Code_Point}}--\u200b]]"
_PLAIN_LATIN = "[A-Za-zÀ-ÖØ-öø-ĝĠ-įĴ-ľŁ-ňŊ-ŝŠ-ž]"  # which needs only case folding: not Turkish
_CASED = r"[\p{Lu}\p{Ll}]"
# Pictures, without signs such as © and ▶, which are emoji too.
_PICTURE = r"[\p{Emoji}&&\p{Extended_Pictographic}&&[\p{Emoji_Presentation}\u2600-\U0010ffff]]"
_EMOJI_STYLE = r"[\ufe0e\ufe0f\p{Emoji_Modifier}]"
_STYLE = regex.compile(_EMOJI_STYLE)
# Repeats of groups are bounded, since each takes RAM. `cut_kernels` must know every rule that
# joins ASCII characters.
_TOKEN = regex.compile(
    rf"""  \n
         # These two branches only save time: they skip signs, and match plain Latin words early.
         | [ -/:-@\[-`{{-~]++ (*SKIP) (*FAIL)
         | ( [0-9{_PLAIN_LATIN}]++ (?:'s)?+ )
           (?= [\s!"$%()*,:-@\[-`{{-~] | [.&'] [\s!-/:-@] | [-/] \D | \# [A-Za-z] | \+ [^+]
             | (?<= [0-9A-Za-z]{{2}} ) [.\#] | (?<= [A-Za-z] | [0-9]{{3}} ) / | (?<= [0-9] ) - )
         | (?= {unspaced.LETTER} ) (?<= ([\p{{L}}\p{{N}}])? )
           ( {unspaced.LETTER} [{unspaced.LETTER}\p{{M}}]{{0,{unspaced.LONGEST_RUN}}}+ )
         | ( (?<!\.) (?: {_CASED} \. ){{1,7}} {_CASED} (?!{_SPACED}) \.?+               # U.S.
           | [A-Za-z]{{1,4}}+ & [A-Za-z]{{1,3}}+ (?![=;]|{_SPACED})                    # AT&T
           | (?: [A-Za-z]{{1,12}}+ \+\+ | [A-GJQa-gjq] \# ) (?![A-Za-z+\#])         # C++, C#
           | (?<![/.,-]) [0-9]{{1,2}}+ / (?!(?:[23468]|16|32|64)\b) [0-9]{{1,2}}+       # 9/11, but
             (?!/|[.,][0-9]|{_SPACED})                                   # no fraction or full date
           | {_PICTURE} {_EMOJI_STYLE}*+ (?: \u200d {_PICTURE} {_EMOJI_STYLE}*+ ){{0,6}}+
           | \p{{Regional_Indicator}}{{2}} )                                            # a flag
         | ( {_SPACED} {_INSIDE}*+
             (?: (?: ' (?={_SPACED}) | (?<=\p{{L}}) - (?=\d)
                   | (?<=[lL]) · (?=[lL]) | (?<=[א-ת]) (?: ׳ | ["״] (?=[א-ת]\b) ) )  # col·lecció
                 {_INSIDE}++ ){{0,40}}+
           | {_KATAKANA}++
           # One syllable that is attached to something, as in "PC를", is a particle or a counter.
           | {_HANGUL}{{2,}}+ | (?<![\p{{L}}\p{{N}}\p{{Pe}}\p{{Pf}}%]|\S["']) {_HANGUL} )
         | ( {kept_terms.MARK} [0-9]++ )
    """,
    regex.V1 | regex.VERBOSE,
)
# Letters of common alphabets, which normalising leaves alone and which only make words.
_ORDINARY = f"[{_PLAIN_LATIN[1:-1]}ĞğİıŞşƠơƯưȘ-țẠ-ỹΑ-ΡΣ-Ωά-ώЀ-џҐґא-תء-غف-يپچژکگی]"
# A line that is one word between punctuation marks, or else any line. `re` is quicker than `regex`.
_ONE_WORD = re.compile(
    rf"""^ (?: ["(\[«„]*+ (?: ({_PLAIN_LATIN}{{2,40}}+) | ({_ORDINARY}{{2,40}}+) )
               (?<![Ww]{{3}}) [!"),.:?\]»،؟]*+ $
             | (.*) )""",
    re.MULTILINE | re.VERBOSE,
)


class Version2(Tokeniser):
    """Words in any script, symbols, the user's own terms, and lemmas if a language is given."""

    def __init__(
        self, stop_words: frozenset[str], languages: Sequence[str], terms: Sequence[str]
    ) -> None:
        self.stop_words = frozenset(map(search_key, stop_words)) | _ABBREVIATIONS
        self._languages = languages
        first_of_script = next((c for c in languages if c in {"ar", *PERSIAN_LETTERS}), None)
        self._is_persian = first_of_script in PERSIAN_LETTERS
        self._lemmas = Lemmas(languages)
        self._nouns = korean_nouns() if KOREAN in languages else None
        self._kept = KeptTerms(terms, self.stop_words) if terms else None
        self._kept_terms = [(fold(term, self._is_persian), "") for term in terms]
        self.has_kept_terms, self.plain_signs = bool(terms), _PLAIN_SIGNS
        self.has_lemmas = bool(self._lemmas.dictionaries)
        self.has_dotless_i = not DOTLESS_I.isdisjoint(languages)
        self._word_terms = lru_cache(_CACHED_TOKENS)(self._terms_of_word)

    def prepare(self, text: str) -> str:
        text = without_markup(text)
        if "_" in text:
            text = _SPREADSHEET_ESCAPE.sub(" ", text)
        if not text.isascii():
            for sign, plain in _PLAIN_SIGNS.items():
                if sign in text:
                    text = text.replace(sign, plain)
        return self._kept.mark(text) if self._kept else text

    def terms_by_line(self, text: str) -> Iterator[list[Found]]:
        found, stop_words = list[Found](), self.stop_words
        lines = without_addresses(normalise(text)) + "\n"
        for latin, before, run, symbol, word, kept in _tokens(lines):
            if latin and not self._languages:  # as `_terms_of_word` would do, but quicker
                if len(latin) > 1 and (term := latin.casefold()) not in stop_words:
                    if term.endswith("'s"):
                        term, latin = term[:-2], latin[:-2]
                    if is_word(term) and len(term) <= MAX_TERM_LENGTH and term not in stop_words:
                        found.append((term, latin))
            elif word := word or latin:
                found += self._word_terms(word) if len(word) <= 4 * MAX_TERM_LENGTH else ()
            elif run:
                for word in unspaced.words(run, is_attached=bool(before)):
                    found += self._word_terms(word)
            elif symbol:
                found += self._terms_of_symbol(symbol)
            elif kept:
                found += [self._kept_terms[int(kept[1:])]] if self._kept else ()
            else:
                yield found
                found = []

    def terms_by_fragment(self, lines: str) -> Iterator[Sequence[Found]]:
        matches = _ONE_WORD.findall(lines)
        others = self.terms_by_line("\n".join(line for a, b, line in matches if not (a or b)))
        for latin, word, _ in matches:
            if latin and not self._languages:
                term = latin.casefold()
                yield [(term, latin)] if self._is_allowed(term) else ()
            else:
                yield self._word_terms(word or latin) if word or latin else next(others)

    def _terms_of_symbol(self, symbol: str) -> list[Found]:
        if symbol[0].isalnum():
            term = fold(symbol).removesuffix(".") + "." * ("." in symbol)
        else:
            term = _STYLE.sub("", symbol, concurrent=False)
        return [(term, symbol)] if self._is_allowed(term) else []

    def _terms_of_word(self, word: str) -> list[Found]:
        if "'" in word:
            if search_key(word) in self.stop_words:  # so "won't" goes, and "won" stays
                return []
            parts = _SPLITTING_APOSTROPHE.split(word)
            if self.has_dotless_i:  # Turkish writes a name's suffixes after an apostrophe
                parts = [part for part in parts if len(part) > 1][:1]
        elif self._nouns and _is_hangul(word):
            parts = [] if word in self.stop_words else self._nouns(word)
        else:
            return [(term, word)] if (term := self._term(word)) else []
        return [(term, part) for part in parts if (term := self._term(part))]

    def _term(self, word: str) -> str | None:
        term = fold(self._with_turkish_case(word) if "I" in word else word, self._is_persian)
        if not self._is_allowed(term):
            return None
        if not is_word(term):
            return term if _is_hangul(term) or unspaced.is_han_character(term) else None
        if not self.has_lemmas:
            return term
        # Persian marks its suffixes with a non-joiner, which folding removes.
        lemma = fold(self._lemmas.lemma(word if "\u200c" in word else term), self._is_persian)
        if not is_word(lemma):
            return term
        if self.has_dotless_i:
            lemma = _FOREIGN_I.sub("i", lemma)
        return lemma if self._is_allowed(lemma) else None

    def _with_turkish_case(self, word: str) -> str:
        """The word with "I" as "ı" if it is Turkish. "WIFI" stays, so that it matches "wifi"."""
        if self._languages and not self.has_dotless_i:
            return word
        dotless = word.replace("I", "ı")
        if self.has_dotless_i:
            is_turkish = not word.isascii() or self._lemmas.knows(fold(dotless))
        else:  # Romanian has "ş" too, as in "Iaşi"
            is_turkish = bool(_TURKISH_LETTER.search(word)) and "i" not in word
        return dotless if is_turkish else word

    def _is_allowed(self, term: str) -> bool:
        return len(term) <= MAX_TERM_LENGTH and key_of_folded(term) not in self.stop_words


def _tokens(text: str) -> Iterable[tuple[str, ...]]:
    """The groups of each match of `_TOKEN`."""
    # Without concurrent=False, `regex` gives up the GIL at every match, and must wait for it.
    if len(text) <= _SHORT_TEXT:
        return _TOKEN.findall(text, concurrent=False)
    return (match.groups("") for match in _TOKEN.finditer(text, concurrent=False))


def _is_hangul(word: str) -> bool:
    return "가" <= word[:1] <= "힣"
