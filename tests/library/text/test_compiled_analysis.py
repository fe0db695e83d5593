"""The compiled analysis against the plain rules, and its word table against a dict."""

import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from online_lda._corpus.batches import Batcher
from online_lda._text import analyzer
from online_lda._text.rules import count_terms
from online_lda._text.stop_words import resolve_stop_words
from online_lda._text.words import Words, WordTable

STOP_WORDS = resolve_stop_words("en") | {"été", "a-1", "北京", "x'y", "oil/a.b"}
# One for all examples, so that what it remembers of earlier texts is tested too.
SHARED = Batcher(STOP_WORDS, keep_empty=True)

# Random Unicode seldom meets a rule, so texts are also built from what the rules look for.
PIECES = [
    *" \t\n\r\x0b\x0c\x1c\x85\xa0\u2028\u3000\u200b\xad\x00\x7f",
    *"'’-‐_.:;/+@<>&=#|aAwWxyMz019",
    *"ßİıΣςσéÉe\u0301\u0308ﬁＡ½´¨ͺ北京のコーข้🙂\ud800",
    *["www.", "WWW.", "http://", ".com/", "a@b.c", "quot;", "NBSP;", "&amp;", "&#65;", "&#32;"],
    *["<b>", "<a b=", "<!--", "-->", "<script>", "</script>", "\x1b[1;3m", "\nM" + "A" * 60],
    *[
        "The",
        "oil/a.b",
        "won't",
        "oil",
        "COVID-19",
        "été",
        "1234",
        "abcdefg",
        "ab3" * 6,
        "q" * 19,
        "q" * 39,
    ],
]
texts = st.text() | st.lists(st.sampled_from(PIECES) | st.characters(), max_size=25).map("".join)
ascii_texts = st.lists(st.sampled_from([p for p in PIECES if p.isascii()]), max_size=25).map(
    "".join
)


def assert_same_terms(batcher, documents):
    """The order matters too: it decides the order of sums, and so the model's last bits."""
    batcher.add(documents)
    batch = batcher.take()
    words, counts = batch.words.strings(), batch.counts
    for document, first, end in zip(documents, counts.starts[:-1], counts.starts[1:], strict=True):
        found = [(words[counts.rows[e]], counts.counts[e]) for e in range(first, end)]
        assert found == list(count_terms(document, STOP_WORDS).items()), ascii(document)


@settings(max_examples=600)
@given(st.lists(texts | ascii_texts, min_size=1, max_size=8))
def test_any_texts_give_the_terms_of_the_plain_rules(documents):
    assert_same_terms(SHARED, documents)


def test_code_points_of_every_block_give_the_terms_of_the_plain_rules():
    points = [chr(n) for n in range(sys.maxunicode + 1) if n < 0x3400 or 0xF900 <= n < 0x10000]
    points += map(chr, range(0x3400, sys.maxunicode, 97))  # long stretches of one kind
    assert_same_terms(SHARED, [f"ab{c}cd ef {c} {c}gh ij{c} kl" for c in points])


def test_every_pair_of_ascii_characters_gives_the_terms_of_the_plain_rules():
    pairs = [chr(n // 128) + chr(n % 128) for n in range(128 * 128)]
    assert_same_terms(SHARED, [f"ab{pair}cd 1{pair}2 {pair}" for pair in pairs])


def test_the_cache_is_bounded_and_emptying_it_changes_no_term(monkeypatch):
    monkeypatch.setattr(analyzer, "_MAX_ENTRIES", 1000)
    monkeypatch.setattr(analyzer, "_SCAN_BYTES", 500)
    batcher = Batcher(STOP_WORDS)
    for first in range(0, 8000, 800):
        assert_same_terms(batcher, [f"the oil W{i} é{i}'s" for i in range(first, first + 800)])
        assert len(batcher._analyzer.terms) < 3000


def test_held_documents_survive_when_the_cache_is_emptied(monkeypatch):
    monkeypatch.setattr(analyzer, "_MAX_ENTRIES", 100)
    batcher = Batcher(STOP_WORDS)
    batcher.add(["oil prices, oil", {"the": 2.0}])
    for first in range(0, 10_000, 100):
        assert batcher.add([f"http://example.org/{i}" for i in range(first, first + 100)]) == 0
        assert len(batcher._analyzer.terms) < 1000
    batcher.add(["the prices"])
    batch = batcher.take()
    words = np.array(batch.words.strings())[batch.counts.rows]
    assert words.tolist() == ["oil", "prices", "the", "prices"]
    assert batch.counts.counts.tolist() == [2, 1, 2, 1]
    assert batch.counts.starts.tolist() == [0, 2, 3, 4]


# Long words that differ only at the end share the part that a cell holds.
stems = st.sampled_from(["", "seven b", "ten bytes ", "more than two chunks ", "long" * 64])
words = st.text(max_size=3) | st.builds(str.__add__, stems, st.text("ab\0", max_size=3))


@given(st.lists(st.lists(words, max_size=60), max_size=6))
def test_the_word_table_numbers_words_like_a_dict(lists):
    table, plain = WordTable(), {}
    for strings in lists:
        assert table.find(Words.of(strings)).tolist() == [plain.get(s, -1) for s in strings]
        numbers = [plain.setdefault(s, len(plain)) for s in strings]
        assert table.add(Words.of(strings)).tolist() == numbers
    assert table.words.strings() == list(plain)


@pytest.mark.parametrize("strings", [[], [""], ["ÿ", "", "a b\n"]])
def test_words_survive_packing(strings):
    assert Words.unpack(Words.of(strings).pack().tobytes()).strings() == strings
