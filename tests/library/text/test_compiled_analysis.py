"""The compiled analysis against the plain rules, and its word table against a dict."""

import random
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from online_lda._corpus.batches import Batcher
from online_lda._text import analyzer
from online_lda._text.rules.stop_words import resolve_stop_words
from online_lda._text.rules.text_rules import TextRules
from online_lda._text.words import NumberedWords, Words, WordTable

STOP_WORDS = resolve_stop_words("en") | {"été", "a-1", "北京", "x'y", "oil/a.b", "nasıl"}
STOP_WORDS |= {"ab-1", "zz's", "ab-1's", "это"}
RULES = TextRules(STOP_WORDS)
# One for all examples, so that what it remembers of earlier texts is tested too.
SHARED = {
    name: Batcher(rules, keep_empty=True)
    for name, rules in {
        "version 1": TextRules(STOP_WORDS, version=1),
        "default": RULES,
        "with terms": TextRules(STOP_WORDS, terms=("The oil", "a.b", "北京の", "x")),
    }.items()
}
each_version = pytest.mark.parametrize("name", ["version 1", "default"])

# Random Unicode seldom meets a rule, so texts are also built from what the rules look for.
PIECES = [
    *" \t\n\r\x0b\x0c\x1c\x85\xa0\u2028\u3000\u200b\xad\x00\x7f",
    *"'’-‐_.:;/+@<>&=#|aAwWxyMIsz019",
    *"ßİıΣςσéÉe\u0301\u0308ﬁＡ½´¨ͺ北京のコーข้🙂\ud800",
    *"—–…“”‘™비를",
    *[
        "C++",
        "c#",
        "R&D",
        "9/11",
        "1/2",
        "/",
        "11/9/01",
        "U.S",
        "'s",
        "_x000D_",
        "❤\ufe0f",
        "\u200d",
        "\ufdd0",
    ],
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
    batch, tokeniser = batcher.take(), batcher._analyzer._tokeniser
    words, counts = batch.words.strings(), batch.counts
    for document, first, end in zip(documents, counts.starts[:-1], counts.starts[1:], strict=True):
        found = [(words[counts.rows[e]], counts.counts[e]) for e in range(first, end)]
        assert found == list(tokeniser.count_terms(document).items()), ascii(document)


@settings(max_examples=400)
@given(st.lists(texts | ascii_texts, min_size=1, max_size=8))
def test_any_texts_give_the_terms_of_the_plain_rules(documents):
    for batcher in SHARED.values():
        assert_same_terms(batcher, documents)


def random_texts(n_texts):
    rng = random.Random(0)
    pieces = [piece for piece in PIECES if piece.isascii() and len(piece) < 6]
    return ["".join(rng.choices(pieces, k=8)) for _ in range(n_texts)]


@each_version
def test_dense_signs_give_the_terms_of_the_plain_rules(name):
    assert_same_terms(SHARED[name], random_texts(10_000))


@pytest.mark.parametrize("name", SHARED)
def test_every_piece_gives_the_same_terms_wherever_a_block_of_64_bytes_ends(name):
    rng, texts = random.Random(1), []
    for _ in range(400):
        parts = rng.choices(PIECES, k=12) + rng.choices(["oil", "a", " ", " ", "é", "’"], k=24)
        rng.shuffle(parts)
        texts.append(" " * rng.randrange(64) + "".join(parts))
    assert_same_terms(SHARED[name], texts)
    for size in range(130):  # and wherever the last text ends
        assert_same_terms(SHARED[name], [" " * size + "oil’s &lt;b>gas"])


@pytest.mark.parametrize("name", SHARED)
def test_apostrophes_and_hyphens_give_the_terms_of_the_plain_rules(name):
    stems = ["Oil", "the", "zz", "x", "12", "a12345", "AB-1", "ab-12", "b-2c-3", "o'neil", "won"]
    stems += ["q" * size for size in range(37, 43)] + ["q" * size + "-1" for size in range(36, 41)]
    ends = ["", "'s", "'S.", "’s", "'s's", "'t", "'", "'the'oil", "'12", "'ab" * 12, "'a" * 18]
    assert_same_terms(SHARED[name], [stem + end for stem in stems for end in ends])


@pytest.mark.parametrize("languages", [(), ("th",)])
def test_words_of_common_alphabets_give_the_terms_of_the_plain_rules(languages):
    rng, texts = random.Random(2), ["Это,", "éwww.,", "«WWW.»", "é" * 40, "é" * 41, "ß" * 21]
    for point in [*range(0xC0, 0x700), *range(0x1E00, 0x1F00)]:
        before, after = rng.choices(["", *"\"([«„.'"], k=2), rng.choices(["", *'!"),.:?]»،؟;'], k=2)
        for word in chr(point) * 2, f"I{chr(point)}", f"{chr(point)}σ", f"ي{chr(point)}ک":
            texts.append("".join([*before, word, *after]))
    assert_same_terms(Batcher(TextRules(STOP_WORDS, languages), keep_empty=True), texts)


def test_lemmas_and_turkish_case_give_the_terms_of_the_plain_rules():
    batcher = Batcher(TextRules(STOP_WORDS, ("tr", "en")), keep_empty=True)
    assert_same_terms(batcher, ["NASIL Kitaplar ILIK ılık IBM's cars", *random_texts(2000)])


def test_the_shortcuts_of_the_plain_rules_change_no_term():
    """A language turns off the shortcut for usual words, and Thai has neither lemmas nor case."""
    short, general = RULES.tokeniser(), TextRules(STOP_WORDS, ("th",)).tokeniser()
    letters = [chr(n) for n in range(0x180) if chr(n) not in "ışğİŞĞ"]
    for text in [*random_texts(3000), *(f"Ab{c}, {c}I's " for c in letters)]:
        assert short.count_terms(text) == general.count_terms(text), ascii(text)


@each_version
def test_code_points_of_every_block_give_the_terms_of_the_plain_rules(name):
    points = [chr(n) for n in range(sys.maxunicode + 1) if n < 0x3400 or 0xF900 <= n < 0x10000]
    points += map(chr, range(0x3400, sys.maxunicode, 97))  # long stretches of one kind
    assert_same_terms(SHARED[name], [f"ab{c}cd ef {c} {c}gh ij{c} kl" for c in points])


@each_version
def test_every_pair_of_ascii_characters_gives_the_terms_of_the_plain_rules(name):
    pairs = [chr(n // 128) + chr(n % 128) for n in range(128 * 128)]
    assert_same_terms(SHARED[name], [f"ab{pair}cd 1{pair}2 {pair}" for pair in pairs])


def test_the_cache_is_bounded_and_emptying_it_changes_no_term(monkeypatch):
    monkeypatch.setattr(analyzer, "_MAX_ENTRIES", 1000)
    monkeypatch.setattr(analyzer, "_SCAN_BYTES", 500)
    batcher = Batcher(RULES)
    for first in range(0, 8000, 800):
        assert_same_terms(batcher, [f"the oil W{i} é{i}'s" for i in range(first, first + 800)])
        assert len(batcher._analyzer.terms) < 3000


def test_held_documents_survive_when_the_cache_is_emptied(monkeypatch):
    monkeypatch.setattr(analyzer, "_MAX_ENTRIES", 100)
    batcher = Batcher(RULES)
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


def test_a_table_numbers_words_alike_whether_or_not_it_remembers_their_source():
    rng, sources, table, plain = (
        np.random.default_rng(0),
        [WordTable(), WordTable()],
        WordTable(),
        {},
    )
    for turn in range(12):
        source = sources[turn // 3 % 2]
        strings = [f"w{n}" for n in rng.choice(500, 100, replace=False)]
        words = NumberedWords(source, source.add(Words.of(strings)))
        assert table.add(words).tolist() == [plain.setdefault(s, len(plain)) for s in strings]
        assert words.keys().tolist() == Words.of(strings).keys().tolist()


def test_the_table_gives_back_the_room_that_one_long_text_needed():
    batcher = Batcher(RULES)
    batcher.add(["oil " * 1_000_000])
    batcher.clear()
    assert_same_terms(batcher, ["gas and oil"])
    assert batcher._analyzer.terms._cells.nbytes < 100_000


@pytest.mark.parametrize("strings", [[], [""], ["", "é"], ["ÿ", "", "a b\n"]])
def test_words_survive_packing(strings):
    assert Words.unpack(Words.of(strings).pack().tobytes()).strings() == strings
