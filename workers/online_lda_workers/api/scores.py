"""The body of POST /v1/score, and its answer."""

from collections.abc import Sequence

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from online_lda._input.entries import MAX_RECORD_BYTES, Entry
from online_lda._input.messages import Decoder
from online_lda._input.values import entry_of
from online_lda._model import TopicModel
from online_lda_workers.results import Result, decoded, results
from online_lda_workers.streams import Record

MAX_BODY_BYTES = MAX_RECORD_BYTES
MAX_DOCUMENTS = 1000

_FORM = '{"documents": [{"id": "a1", "text": "Oil prices rose"}]}'
_DECODER = Decoder()


class _Body(msgspec.Struct):
    documents: list[msgspec.Raw]  # each is decoded alone, so that a bad one costs only itself


class Answer(msgspec.Struct):
    results: list[Result]


_read_body = msgspec.json.Decoder(_Body).decode


async def limited_body(request: Request) -> bytearray:
    body, announced = bytearray(), int(request.headers.get("content-length", 0))
    if announced <= MAX_BODY_BYTES:
        async for piece in request.stream():
            body += piece
            if len(body) > MAX_BODY_BYTES:
                break
    if max(announced, len(body)) > MAX_BODY_BYTES:
        limit = MAX_BODY_BYTES // 2**20
        raise HTTPException(413, f"The body is larger than {limit} MiB. Send fewer documents.")
    return body


def answer(model: TopicModel, body: bytearray, min_weight: float) -> Answer:
    batch = [decoded(record, _DECODER) for record in _records(_documents(body))]
    return Answer(results(model, batch, min_weight))


def _documents(body: bytearray) -> list[msgspec.Raw]:
    try:
        documents = _read_body(body.removeprefix(b"\xef\xbb\xbf")).documents
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise HTTPException(400, f"The body must be JSON such as {_FORM}: {cause}.") from None
    if len(documents) > MAX_DOCUMENTS:
        problem = f"The body has {len(documents):,} documents, and the limit is {MAX_DOCUMENTS:,}."
        raise HTTPException(413, problem)
    return documents


def _records(documents: Sequence[msgspec.Raw]) -> list[Record]:
    entries = (_entry(number, bytes(raw)) for number, raw in enumerate(documents))
    return [Record.of(entry, "documents", None, "/") for entry in entries]


def _entry(number: int, value: bytes) -> Entry:
    if value.startswith(b"{"):
        return Entry(number, value)
    try:
        return entry_of(number, msgspec.json.decode(value), value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Entry(number, value, problem="the record is not valid JSON in UTF-8")
