"""Folds the ways of writing a word into one spelling."""

import re
import unicodedata

import regex

_INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}--\u200b]|(?<=i)\u0307", regex.V1)
# Normalising sorts a run of marks in quadratic time. No real word has 30 in a row (UAX #15).
_EXCESS_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f\p{Default_Ignorable_Code_Point}]{30,}")
_FINAL_SIGMA = regex.compile(r"(?<=\p{L}\p{M}?)σ(?![\p{L}\p{M}])")

# Marks that writers may leave out: Arabic and Hebrew vowels, the tatweel, and Russian stress.
_OPTIONAL_MARKS = regex.compile(
    r"[\p{Mn}&&[\p{scx=Arabic}\p{Hebrew}]&&[\u0590-\u08ff]]|\u0640|(?<=\p{Cyrillic})[\u0300\u0301]",
    regex.V1,
)
# Common characters for which `str.casefold` alone is all the folding: Latin, Cyrillic, and East
# Asian ones. The few Latin letters that normalising changes are left out.
_IS_SIMPLE = re.compile("[ -~À-įıĴ-ľŁ-ňŊ-žА-џぁ-ゖァ-ー一-鿿가-힣]*").fullmatch
_IS_UNMARKED_ARABIC = re.compile("[ء-غف-يپچژکگی]*").fullmatch  # only its letters' forms differ
_ARABIC_DIGITS, _PERSIAN_DIGITS = "٠١٢٣٤٥٦٧٨٩", "۰۱۲۳۴۵۶۷۸۹"
_SHARED_FORMS = str.maketrans("أإآٱ" + _ARABIC_DIGITS + _PERSIAN_DIGITS, "اااا" + "0123456789" * 2)
_SHARED_FORMS |= str.maketrans("ʼ׳״", "''\"")  # Ukrainian and Hebrew signs, as keyboards have them
_ARABIC_FORMS = _SHARED_FORMS | str.maketrans("کی", "كي")
_PERSIAN_FORMS = _SHARED_FORMS | str.maketrans("كيى", "کیی")


def normalise(text: str) -> str:
    """Apply NFKC, which unifies widths, ligatures and composed letters."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", _EXCESS_MARKS.sub(" ", text, concurrent=False))


def fold_case(text: str) -> str:
    """Normalise, fold the case without regard to language, and remove invisible characters."""
    if text.isascii():
        return text.lower()
    text = _INVISIBLE.sub("", normalise(text).casefold(), concurrent=False)
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("‐", "-")
    return _FINAL_SIGMA.sub("ς", text, concurrent=False)  # case folding leaves Greek misspelt


def fold(text: str, is_persian: bool = False) -> str:
    """Fold the case, drop optional marks, and choose the Arabic or the Persian form of letters."""
    if text.isascii() or _IS_SIMPLE(text):
        return text.casefold()
    if not _IS_UNMARKED_ARABIC(text):
        text = with_whole_vowels(_OPTIONAL_MARKS.sub("", fold_case(text), concurrent=False))
    return text.translate(_PERSIAN_FORMS if is_persian else _ARABIC_FORMS)


def with_whole_vowels(text: str) -> str:
    """Join the Thai and Lao vowel "am", which NFKC splits, and which dictionaries have whole."""
    return text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


def search_key(text: str) -> str:
    """A form for comparing with a list of words, which is the same under every language's rules."""
    return key_of_folded(fold(text))


def key_of_folded(term: str) -> str:
    if term.isascii():
        return term
    return term.replace("ı", "i").replace("ک", "ك").replace("ی", "ي").replace("ى", "ي")
