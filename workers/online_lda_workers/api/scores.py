"""The body of POST /v1/score, and its answer."""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request

from online_lda import TopicModel
from online_lda._internal.models import score_records
from online_lda._internal.records import (
    MAX_RECORD_BYTES,
    MessageParser,
    ParsedRecord,
    Record,
    Result,
    json_entry,
)

MAX_BODY_BYTES = MAX_RECORD_BYTES
MAX_DOCUMENTS = 1000

_SMALL_BODY_BYTES = 16 * 1024
_THREADS = 2  # each has an analyser's table of its own
_FORM = '{"documents": [{"id": "a1", "text": "Oil prices rose"}]}'
_PARSER = MessageParser()
_written = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Answer(msgspec.Struct):
    results: list[Result]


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


class Scoring:
    """Small requests that arrive in one turn of the event loop are scored as one batch.

    That takes a third of the time, and none of them waits for company. Large ones go to a thread.
    """

    def __init__(self, model: Callable[[], TopicModel], min_weight: float) -> None:
        self._model, self._min_weight = model, min_weight
        self._waiting: list[tuple[list[ParsedRecord], asyncio.Future[Answer]]] = []
        self._threads = ThreadPoolExecutor(_THREADS)

    async def answer(self, body: bytearray) -> Answer:
        loop = asyncio.get_running_loop()
        if len(body) > _SMALL_BODY_BYTES:
            return await loop.run_in_executor(self._threads, self._alone, body)
        future: asyncio.Future[Answer] = loop.create_future()
        self._waiting.append((_parsed(body), future))
        if len(self._waiting) == 1:
            loop.call_soon(self._score_waiting)
        return await future

    def _alone(self, body: bytearray) -> Answer:
        return Answer(score_records(self._model(), _parsed(body), self._min_weight))

    def _score_waiting(self) -> None:
        waiting, self._waiting = [pair for pair in self._waiting if not pair[1].done()], []
        documents = [document for batch, _ in waiting for document in batch]
        try:
            found = iter(score_records(self._model(), documents, self._min_weight))
        except Exception as error:  # noqa: BLE001  (each request raises it, or else it would wait)
            for _, future in waiting:
                future.set_exception(error)
            return
        for batch, future in waiting:
            future.set_result(Answer([*islice(found, len(batch))]))


def _parsed(body: bytearray) -> list[ParsedRecord]:
    entries = (json_entry(number, *pair) for number, pair in enumerate(_documents(body)))
    return [_PARSER.parse(Record.of(entry, "documents", None, "/")) for entry in entries]


def _documents(body: bytearray) -> list[tuple[object, bytes]]:
    """Parsed, and as records. json lets by what should cost one document, such as half an emoji."""
    try:
        fields = json.loads(body)
        documents = fields.get("documents") if isinstance(fields, dict) else None
        if not isinstance(documents, list):
            raise ValueError('it has no array named "documents"')
        if (n := len(documents)) > MAX_DOCUMENTS:
            problem = f"The body has {n:,} documents, and the limit is {MAX_DOCUMENTS:,}."
            raise HTTPException(413, problem)
        return [
            (document, _written(document).encode(errors="surrogatepass")) for document in documents
        ]
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise HTTPException(400, f"The body must be JSON such as {_FORM}: {cause}.") from None
