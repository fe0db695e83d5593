import bz2
import gzip
import lzma

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

from online_lda import LDAError
from online_lda._input.lines import check_file, read_lines
from online_lda._input.messages import MAX_RECORD_BYTES, Decoder, Message


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (b"plain caf\xc3\xa9", Message("plain café")),
        (b'{"id": "a1", "text": "oil", "other": [1e999]}', Message("oil", "a1")),
        (b'\xef\xbb\xbf {"id": 7, "tokens": ["New York"]}\r', Message(["New York"], "7")),
        (b'{"text": null, "counts": {"oil": 2.5}}', Message({"oil": 2.5})),
        (b'\0\0\0\0\x07{"text": "oil"}', Message("oil")),
        (b"[1] A citation", Message("[1] A citation")),
        (b'{"text": null}', Message(None)),
        (b" \t", Message(None)),
        (None, Message(None)),
    ],
)
def test_decoding(record, message):
    assert Decoder().decode(record) == message
    assert Decoder().decode(message.encode()) == message


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b'{"text": "cut', "not a valid JSON object"),
        (b'{"id": 1, "body": "oil"}', r"found: id, body.*--text-field"),
        (b'{"text": 5}', '"text" is not a string'),
        (b'{"tokens": "oil"}', '"tokens" is not a list'),
        (b'{"text": "a", "counts": {}}', "both"),
        (b"caf\xe9", "not valid UTF-8"),
        (b"\0\0\0\0\x07\x06oil", "binary"),
        pytest.param(b'{"a":' * 100_000, "nested too deeply", id="deep"),
        pytest.param(b"a" * (MAX_RECORD_BYTES + 1), "larger than 16 MiB", id="large"),
    ],
)
def test_a_bad_record_has_a_reason(record, reason):
    with pytest.raises(LDAError, match=reason):
        Decoder().decode(record)


def test_options_override_the_rules():
    record = b'{"key": "k", "body": "oil", "tokens": 412}'
    assert Decoder(text_field="body", id_field="key").decode(record) == Message("oil", "k")
    assert Decoder("text").decode(record) == Message(record.decode())
    with pytest.raises(LDAError, match="JSON"):
        Decoder("json").decode(b"oil")


@given(st.sampled_from([b"", b"{", b'{"text":"', b'{"counts":{"a":', b'{"id":']), st.binary())
def test_any_bytes_give_a_message_or_a_reason(start, rest):
    try:
        outcome = Decoder().decode(start + rest).encode()
    except LDAError as error:
        outcome = str(error).encode()
    assert outcome


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_lines_of_plain_and_compressed_files(tmp_path, suffix):
    with xopen(tmp_path / f"docs{suffix}", "wb", threads=0) as file:
        file.write(b"one\r\n\ntwo \xe2\x80\xa8 still\rbad \xff\nlast")
    expected = [b"one", b"", b"two \xe2\x80\xa8 still", b"bad \xff", b"last"]
    assert list(read_lines(tmp_path / f"docs{suffix}", "utf-8")) == expected


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_truncated_archive_is_named(tmp_path, compress):
    (tmp_path / "cut").write_bytes(compress(b"oil\n" * 1000)[:-12])
    with pytest.raises(LDAError, match=r"cannot read .*cut"):
        list(read_lines(tmp_path / "cut", "utf-8"))


def test_other_encodings(tmp_path):
    (tmp_path / "wide").write_text("café\nthé\n", "utf-16")
    assert list(read_lines(tmp_path / "wide", "utf-16")) == ["café".encode(), "thé".encode()]
    with pytest.raises(LDAError, match=r"wide.*--encoding"):
        list(read_lines(tmp_path / "wide", "utf-32"))


@pytest.mark.parametrize("length", [MAX_RECORD_BYTES, MAX_RECORD_BYTES + 1, 3 * MAX_RECORD_BYTES])
def test_a_long_line_is_cut_and_the_next_one_is_whole(tmp_path, length):
    (tmp_path / "long").write_bytes(b"a" * length + b"\nnext\n")
    first, second = read_lines(tmp_path / "long", "utf-8")
    assert (len(first), second) == (min(length, MAX_RECORD_BYTES + 1), b"next")


@pytest.mark.parametrize(
    ("name", "text"), [("a.CSV", "id,text\n"), ("a.jsonl", '\n[{"text": "x"}]'), ("a.json", "{\n")]
)
def test_other_formats_are_not_misread_as_lines(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(LDAError, match="--format text"):
        check_file(tmp_path / name, "auto", "utf-8")
    check_file(tmp_path / name, "text", "utf-8")
