import random

import pytest

from online_lda._input.messages import MessageParser
from online_lda._input.records import Message, Record
from online_lda_workers.io.outcomes import Outcomes
from online_lda_workers.train.parsed_documents import ParsedDocuments

USUAL = b'{"id": 1, "text": "oil\\nprices", "body": "caf\xc3\xa9", "a": {"b": "gas"}}'
UNUSUAL = [
    *(None, b"", b"plain text", b"{", b"{}", b"[1]", b' {"text": "indented"}'),
    *(b'{"text": ""}', b'{"text": null}', b'{"text": 5}', b'{"Text": "oil", "BODY": "gas"}'),
    *(b'{"text": "oil", "tokens": ["gas"]}', b'{"text": "oil", "counts": null, "body": "b"}'),
    *(b'{"tokens": ["oil"]}', b'{"text": "oil", "x": NaN}', b'{"text": "oil"}\xc2\xa0'),
    *(b'{"text": "oil", "x": "\xff"}', b'{"text": "\\ud800"}', b'{"text": "oil"}\0'),
    b'{"text": "oil", "body": "gas", "x": ' + b"[" * 201 + b"]" * 201 + b"}",
    b'{"a.b": "dotted", "body": ["a", "b"]}',
]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"format": "json"},
        {"format": "text"},
        {"text_fields": ["body"]},
        {"text_fields": ["a.b"]},
        {"text_fields": ["text", "body"]},
        {"strip": ["oil"]},
        {"where": ["id=1"]},
    ],
)
def test_parsing_many_records_gives_what_parsing_each_gives(options):
    parser, rng = MessageParser(**options), random.Random(0)
    for _ in range(150):
        share = rng.choice([0, 0.2, 0.9])
        extras = [{}] * 20 + [{"problem": "too long"}, {"message": Message("given")}]
        values = [rng.choice(UNUSUAL) if rng.random() < share else USUAL for _ in range(8)]
        records = [
            Record(value, None, rng.choice("ab"), number, None, **rng.choice(extras))
            for number, value in enumerate(values[: rng.randrange(9)])
        ]
        each = [parser.parse(record) for record in records]
        expected, parsed = Outcomes.of(each), ParsedDocuments.of(records, parser)
        assert parsed.documents == [p.document for p in each if not (p.error or p.is_filtered)]
        assert parsed.outcomes._replace(rejects=[]) == expected._replace(rejects=[])
        assert parsed.outcomes.reasons() == expected.reasons()
        assert parsed.last_records == {record.stream: record for record in records}


def test_the_usual_records_take_the_short_way():
    records = [Record(value, None, "docs", 0, None) for value in (USUAL, b"{", USUAL)]
    assert MessageParser().plain_texts(records) == ["oil\nprices", "", "oil\nprices"]
