"""Quotes a document for a topic: its best passage, with the words that count for the topic."""

import unicodedata
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

import numpy as np
import regex

from online_lda._arrays import Doubles
from online_lda._input.documents import CheckedDocument
from online_lda._model.topic_model import TopicModel
from online_lda._text.rules.folding import search_key
from online_lda._text.rules.non_words import blank_non_words
from online_lda._text.rules.tokeniser import Tokeniser
from online_lda._text.rules.unspaced import LETTER, has_unspaced_script

_PASSAGE_WORDS = 55
_LONGEST_QUOTATION = 600  # characters
_WORDS_SHOWN = 40  # of a document that came as tokens or counts
_MAIN_WORDS = 150  # of a topic. If all could be marked, nearly all of a good example would be.
_LEAST_LIFT = 3  # how much more frequent a marked word is in the topic than in the others
_SAME_SIGNS = str.maketrans("-‐‑–’ς", "    'σ")
_SPACED_PAIR = regex.compile(
    rf"[[\p{{L}}\p{{N}}]--{LETTER}--[\p{{Katakana}}\p{{Hangul}}ー]]{{2}}", regex.V1
)

Span = tuple[int, int]


class MarkedText(NamedTuple):
    text: str
    marks: list[Span]  # the words that count for the topic, in code points and in order


def quote(model: TopicModel, topic: int, document: CheckedDocument, weights: Doubles) -> MarkedText:
    """Quote a document whose topic weights are `weights`, (K,)."""
    if isinstance(document, Mapping):
        terms = _terms_that_count(model, topic, weights, document)
        words = nlargest(_WORDS_SHOWN, document, lambda word: (word in terms, document[word]))
        ends = (np.cumsum([len(word) + 2 for word in words]) - 2).tolist()
        spans = [(end - len(w), end) for w, end in zip(words, ends, strict=True) if w in terms]
        return _shortened(", ".join(words), spans)
    passage, whole = model._scorer.best_passage(document, topic, _PASSAGE_WORDS), document.strip()
    text = " ".join(passage[: 8 * _LONGEST_QUOTATION].split())
    text = text.encode(errors="replace").decode()  # a Python string may hold half of an emoji
    text = (
        "…\xa0" * (not whole.startswith(passage)) + text + "\xa0…" * (not whole.endswith(passage))
    )
    located = list(locate_terms(model._rules.tokeniser(), text))
    terms = _terms_that_count(model, topic, weights, dict(located))
    return _shortened(text, (span for term, span in located if term in terms))


def _terms_that_count(
    model: TopicModel, topic: int, weights: Doubles, present: Container[str]
) -> set[str]:
    """The topic's main words that are typical of it, and that it accounts for in this document."""
    columns = model._top_columns(topic, _MAIN_WORDS)
    columns = columns[[model.words[column] in present for column in columns.tolist()]]
    beta = model._beta.of_words(columns).T  # (K, main words)
    others = model._shares * (np.arange(len(beta)) != topic)  # (K,)
    is_typical = beta[topic] * others.sum() >= _LEAST_LIFT * (others @ beta)
    is_explained = 2 * weights[topic] * beta[topic] > weights @ beta
    return {model.words[column] for column in columns[is_typical & is_explained].tolist()}


def locate_terms(tokeniser: Tokeniser, text: str) -> Iterator[tuple[str, Span]]:
    """Yield the text's terms in order, each with the place where it is written.

    The tokeniser works on a normalised text and gives no places, so each spelling is looked for
    after the one before. One that is not found, as when an HTML entity spells it, is skipped.
    """
    keys = list(map(_character_key, blank_non_words(text)))
    folded = "".join(keys)
    places = [place for place, key in enumerate(keys) for _ in key]
    cursor = 0
    for line in tokeniser.terms_by_line(tokeniser.prepare(text)):
        for term, spelling in line:
            wanted = "".join(map(_character_key, spelling or term))
            start = folded.find(wanted, cursor) if wanted else -1
            while start >= 0 and (_in_word(folded, start) or _in_word(folded, start + len(wanted))):
                start = folded.find(wanted, start + 1)
            if start < 0:
                continue
            end = start + len(wanted)
            # It ends before the next character that has a key, so a letter keeps its accents.
            last = max(places[end], places[end - 1] + 1) if end < len(places) else len(text)
            yield term, (places[start], last)
            # The character pairs of the first text rules overlap.
            cursor = start + 1 if not spelling and has_unspaced_script(term) else end


@lru_cache(2**14)
def _character_key(character: str) -> str:
    """A form that is the same however the text composes, widens or capitalises the character."""
    parts = unicodedata.normalize("NFKD", search_key(character))
    return "".join(c for c in parts if not unicodedata.combining(c)).translate(_SAME_SIGNS)


def _in_word(text: str, edge: int) -> bool:
    """Whether `edge` lies between two letters or digits of a script that separates its words."""
    return edge > 0 and bool(_SPACED_PAIR.match(text, edge - 1))


def _shortened(text: str, spans: Iterable[Span]) -> MarkedText:
    """Bound the text's length, and join those of the spans, which are in order, that overlap."""
    marks: list[Span] = []
    for start, end in spans:
        if end > _LONGEST_QUOTATION:
            break
        if marks and start < marks[-1][1]:
            marks[-1] = marks[-1][0], max(end, marks[-1][1])
        else:
            marks.append((start, end))
    is_long = len(text) > _LONGEST_QUOTATION
    return MarkedText(f"{text[:_LONGEST_QUOTATION]}…" if is_long else text, marks)
