import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from online_lda import LDAError
from online_lda._input import messages
from online_lda._input.decoders.json_object import MAX_NESTING
from online_lda._input.documents import check_document
from online_lda._input.messages import MessageParser
from online_lda._input.records import MAX_RECORD_BYTES, Message, Record


def message_of(parser, value):
    return parser.message(Record(value, None, "docs", 0, None))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (b"plain caf\xc3\xa9", Message("plain café")),
        (b'{"id": "a1", "text": "oil", "other": [1e999]}', Message("oil", "a1")),
        (b'\xef\xbb\xbf {"id": 7, "tokens": ["New York"]}\r', Message(["New York"], "7")),
        (b'{"text": null, "counts": {"oil": 2.5}}', Message({"oil": 2.5})),
        (b'\0\0\0\0\x07{"text": "oil"}', Message("oil")),
        (b"[1] A citation", Message("[1] A citation")),
        (b'{"ID": "a", "Text": "oil"}', Message("oil", "a")),
        (b'{"id": NaN, "text": "\\"NaN", "x": -Infinity}', Message('"NaN')),
        (b'{"text": null}', Message(None)),
        (b" \t", Message(None)),
        (None, Message(None)),
    ],
)
def test_decoding(record, message):
    assert message_of(MessageParser(), record) == message
    assert message_of(MessageParser(), message.encode()) == message


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b'{"text": "cut', "not a valid JSON object"),
        (b'{"id": 1, "body": "oil"}', r"--text-field.*found: id, body"),
        (b'{"text": 5}', '"text" is not a string'),
        (b'{"tokens": "oil"}', '"tokens" is not a list'),
        (b'{"text": "a", "counts": {}}', "both"),
        (b"caf\xe9", "not valid UTF-8.*--encoding"),
        (b"\0\0\0\0\x07\x06oil", "binary"),
        pytest.param(b'{"a":' * 100_000, "nested more than 200", id="deep"),
        pytest.param(b"a" * (MAX_RECORD_BYTES + 1), "larger than 16 MiB", id="large"),
    ],
)
def test_a_bad_record_has_a_reason(record, reason):
    with pytest.raises(LDAError, match=reason):
        message_of(MessageParser(), record)


def test_options_override_the_rules():
    record = b'{"key": "k", "body": "oil", "tokens": 412}'
    assert message_of(MessageParser(text_fields=["body"], id_field="key"), record) == Message(
        "oil", "k"
    )
    assert message_of(MessageParser("text"), record) == Message(record.decode())
    with pytest.raises(LDAError, match="JSON"):
        message_of(MessageParser("json"), b"oil")


@given(st.sampled_from([b"", b"{", b'{"text":"', b'{"counts":{"a":', b'{"id":']), st.binary())
def test_any_bytes_give_a_message_or_a_reason(start, rest):
    try:
        outcome = message_of(MessageParser(), start + rest).encode()
    except LDAError as error:
        outcome = str(error).encode()
    assert outcome


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "A", "b", "id", "text", "tokens", "counts"]), inner)
    ),
)


@given(JSON, st.lists(st.text("ab.[]0*$", min_size=1, max_size=6) | st.just("text"), min_size=1))
def test_any_json_and_any_paths_give_a_document_or_a_reason(value, paths):
    try:
        message = message_of(MessageParser("json", paths, paths[0]), json.dumps(value).encode())
        outcome = check_document(message.document)
    except LDAError as error:
        outcome = str(error)
    assert isinstance(outcome, str | dict)


TICKET = {
    "subject": "oil",
    "year": 2026,
    "note": None,
    "a.b": "dotted",
    "tags": ["gas", "coal"],
    "user": {"Name": "ann"},
    "comments": [{"body": "one"}, {"body": None}, {}, {"body": "two"}],
}


@pytest.mark.parametrize(
    ("paths", "text"),
    [
        ("subject,comments[].body", "oil\none\ntwo"),
        ("$.comments[*].body,SUBJECT", "one\ntwo\noil"),
        ("comments[3].body,user.name", "two\nann"),
        ("missing,note,note.deeper,year,a.b,tags", "dotted\ngas\ncoal"),
        ("note", None),
    ],
)
def test_fields_are_joined_without_the_missing_ones(paths, text):
    assert (
        message_of(MessageParser("auto", paths.split(",")), json.dumps(TICKET).encode()).document
        == text
    )


@pytest.mark.parametrize(
    ("path", "reason"),
    [("comments", "not a string"), ("year", "not a string"), ("x.y", "no field")],
)
def test_a_path_that_leads_to_no_text_gives_a_clear_error(path, reason):
    with pytest.raises(LDAError, match=reason):
        message_of(MessageParser("auto", [path]), json.dumps(TICKET).encode())


def test_strip_applies_to_each_field_and_never_to_tokens():
    parser = MessageParser("auto", ["posts[]"], strip=["(?s)^-- $.*", "^>.*", "x*"])
    record = json.dumps({"posts": ["oil\n-- \nAnn\nSales", "> oil\ngas"]}).encode()
    assert message_of(parser, record).document.split() == ["oil", "gas"]
    assert message_of(MessageParser(strip=["oil"]), b'{"tokens": ["oil"]}').document == ["oil"]


def test_a_pattern_that_runs_away_costs_one_record(monkeypatch):
    monkeypatch.setattr(messages, "_STRIP_SECONDS", 0.05)
    with pytest.raises(LDAError, match="--strip took"):
        message_of(MessageParser(strip=[r"(a|aa)+\1c$"]), b"a" * 500 + b"cb")


def test_the_limit_on_nesting_is_exact():
    def nested(depth):
        return b'{"text": "oil", "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    assert message_of(MessageParser(), nested(MAX_NESTING)).document == "oil"
    with pytest.raises(LDAError, match="nested"):
        message_of(MessageParser(), nested(MAX_NESTING + 1))
