import base64
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from online_lda import LDAError
from online_lda._text.analyzer import Analyzer
from online_lda._text.rules import count_terms, fold
from online_lda._text.stop_words import missing_language, resolve_stop_words

ENGLISH = resolve_stop_words("en")
BASE64 = base64.encodebytes(bytes(range(228))).decode()
UUENCODED = "MAX>'AX>'AX>'" + "AX>'" * 12


def terms(text):
    return " ".join(count_terms(text, ENGLISH).elements())


def compiled_terms(text):
    analyzer = Analyzer(ENGLISH)
    _, numbers, counts = analyzer.count([text])
    return " ".join(np.repeat(analyzer.terms.words[numbers].strings(), counts.astype(int)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The price of OIL, and oil's price.", "price price oil oil"),
        ("résumé re\u0301sume\u0301 RÉSUMÉ", "résumé résumé résumé"),
        ("Straße STRASSE", "strasse strasse"),
        ("ΛΌΓΟΣ λόγος", "λόγος λόγος"),
        ("İstanbul istanbul", "istanbul istanbul"),
        ("ﬁnance ＦＩＮＡＮＣＥ fi\u00adnance", "finance finance finance"),
        ("हिन्दी समाचार", "हिन्दी समाचार"),
        ("COVID-19 5G H5N1", "covid-19 5g h5n1"),
        ("well-known snake_case left/right", "known snake case left right"),
        ("They won’t say who won", "say won"),
        ("北京大学，2020年3月", "北京 京大 大学"),
        ("東京のコンピューター", "東京 京の コンピューター"),
        ("猫 喜欢 鱼", "猫 喜欢 鱼"),
        ("ข้าวผัด", "ข้า าว วผั ผัด"),
        ("read https://example.org/a?b=cat (www.example.org) example.com/dog", "read"),
        ("联系josé@example.org谢谢", "联系 谢谢"),
        ("详见https://example.org/page说明", "详见 说明"),
        ("write jo.doe+x@mail.example.org 5551234567 order88812345 1999", "write"),
        ('<p class="lead">caf&eacute;&nbsp;noir</p><br/><!-- a > note -->', "café noir"),
        ("<style>p {color: red}</style>tea<script>if (a<b) go()</script>", "tea"),
        ("&lt;b&gt;bold&lt;/b&gt; &amp;quot;twice&amp;quot; quot;stump", "bold twice stump"),
        ("<Standard Oil Co> rose", "standard oil co rose"),
        ("\x1b[1;31merror\x1b[0m", "error"),
        ("a<b and c=d then price >5 <td nowrap x='1'> иван@почта.рф", "price"),
        ("a <script> tag runs", "tag runs"),
        (f"photo\n{BASE64}\n{UUENCODED}\n{UUENCODED}\nend", "photo end"),
        ("x " + "y" * 41 + " !!! 🙂", ""),
    ],
)
def test_terms(text, expected):
    assert terms(text) == compiled_terms(text) == expected


@given(st.text())
def test_composed_and_decomposed_text_give_the_same_terms(text):
    assert terms(unicodedata.normalize("NFD", text)) == terms(unicodedata.normalize("NFC", text))


@pytest.mark.parametrize(
    "unit",
    [
        "<",
        "<a ",
        "<a b=",
        "<!--",
        "<!-- -",
        "<script>",
        "&#9",
        "a.",
        "a@",
        "a-",
        "ab+/",
        "a'",
        "字",
        "̖́",
    ],
)
def test_repetitive_text_does_not_stall_the_patterns(unit):
    """At this length a quadratic pattern would run into the suite's time limit."""
    assert compiled_terms(unit * 500_000 + " end").split()[-1] == "end"


def test_stop_words_combine_languages_and_files(tmp_path):
    file = tmp_path / "mine.txt"
    file.write_bytes('\ufeffReuter\r\n\r\n# not this\r\nÉTÉ, Straße; "mln"\r\n'.encode())
    assert resolve_stop_words(file) == {"reuter", "été", "strasse", "mln"}
    assert resolve_stop_words(f"EN, de,{file}") >= {"the", "und", fold("daß"), "reuter"}
    assert resolve_stop_words(["De", "en"]) == {"de", "en"}
    assert resolve_stop_words("none") == resolve_stop_words(None) == set()


def test_english_stop_words_include_no_content_words():
    assert ENGLISH.isdisjoint({"computer", "research", "world", "system", "fire", "bill", "won"})


@pytest.mark.parametrize(("given", "message"), [("en,xx", "'xx' is neither"), (3, "list of words")])
def test_wrong_stop_words_are_named(given, message):
    with pytest.raises(LDAError, match=message):
        resolve_stop_words(given)


def test_a_missing_language_is_recognised():
    assert (
        missing_language(
            ["der", "die", "das", "und", "ist", "nicht", "ein", "mit", "auf", "sich", "von", "oil"]
        )
        == "de"
    )
    assert missing_language(["oil", "war", "man", "die", "price"]) is None
