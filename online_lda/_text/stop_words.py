"""Resolves the `stop_words` setting to the words themselves."""

import os
import re
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from online_lda._errors import SettingError
from online_lda._text.rules import fold

StopWords = str | os.PathLike[str] | Iterable[str] | None

_MIN_HITS = 10  # a language's stop words among the frequent words, for it to be reported


def resolve_stop_words(given: StopWords) -> frozenset[str]:
    """The case-folded stop words that `given` stands for.

    A string names languages and files, as in "en,de,my-words.txt". A path names one file. Any other
    iterable holds the words themselves.
    """
    if given is None:
        return frozenset()
    if isinstance(given, os.PathLike):
        words = _read(Path(given))
    elif isinstance(given, str):
        words = [word for name in given.split(",") for word in _named_list(name.strip())]
    else:
        words = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(word, str) for word in words):
        raise SettingError('stop_words must be a string such as "en,de", or a list of words.')
    return frozenset(map(fold, words))


def missing_language(frequent_words: Iterable[str]) -> str | None:
    """The language with the most stop words among `frequent_words`, or None if it has few."""
    import stopwordsiso

    words = set(frequent_words)
    languages = sorted(stopwordsiso.langs())
    hits = {language: len(words.intersection(_named_list(language))) for language in languages}
    language = max(hits, key=hits.__getitem__)
    return language if hits[language] >= _MIN_HITS else None


def _named_list(name: str) -> list[str]:
    import stopwordsiso

    language = name.lower()
    if language in ("", "none"):
        return []
    if language in ("en", "english"):
        # The English list of stopwordsiso has content words in it: "computer", "research", "world".
        return _split(files(__package__).joinpath("english.txt").read_text(encoding="utf-8"))
    if stopwordsiso.has_lang(language):
        return list(stopwordsiso.stopwords(language))
    if not Path(name).expanduser().exists():
        languages = ", ".join(sorted(stopwordsiso.langs()))
        raise SettingError(f"stop words: {name!r} is neither a file nor a language ({languages}).")
    return _read(Path(name).expanduser())


def _read(path: Path) -> list[str]:
    try:
        return _split(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingError(f"stop words: cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise SettingError(f"stop words: {path} is not UTF-8. Save it as UTF-8.") from None


def _split(text: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', re.sub(r"#.*", "", text))
