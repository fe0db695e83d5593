"""Makes a long stream from a corpus, in which new words keep arriving as they do in real text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from string import ascii_letters, ascii_lowercase

import numpy as np

_RARE_DOCS = 2  # a word is rare if it is in at most this many texts
_WORD = re.compile(r"([A-Za-z]{3,})")


def long_stream(texts: Sequence[str], seed: int) -> Iterator[str]:
    """Yield the texts without end, each time in a new order and with their rare words respelt.

    Plain repetition would favour a program that caches words. The texts themselves are learned
    again, because a text counts as a repeat only if it is frequent among the latest few thousand.
    """
    pieces = [_WORD.split(text) for text in texts]  # the words are at the odd places
    n_docs = Counter(word for parts in pieces for word in {w.lower() for w in parts[1::2]})
    cut = [_cut_at_rare_words(parts, n_docs) for parts in pieces]
    rng = np.random.default_rng(seed)
    for number in count():
        letters = "".join(rng.permutation(list(ascii_lowercase))) if number else ascii_lowercase
        cipher = str.maketrans(ascii_letters, letters + letters.upper())
        for index in rng.permutation(len(texts)):
            parts = cut[index].copy()
            parts[1::2] = [word.translate(cipher) for word in parts[1::2]]
            yield "".join(parts)


def _cut_at_rare_words(parts: list[str], n_docs: Counter[str]) -> list[str]:
    """Join a text's pieces again, except that its rare words stay apart, at the odd places."""
    cut, start = [], 0
    for place in range(1, len(parts), 2):
        if n_docs[parts[place].lower()] <= _RARE_DOCS:
            cut += "".join(parts[start:place]), parts[place]
            start = place + 1
    return [*cut, "".join(parts[start:])]
