"""Applies the `Limits` to each client's connection.

uvicorn times only the pause between requests, and stops that clock at the first byte. It bounds
neither headers nor pipelined requests, and its limit on connections would refuse the probes too.
So this extends its protocol class. No other module uses uvicorn's undocumented parts.
"""

import asyncio
import logging
import socket
import struct
import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from http import HTTPStatus
from math import inf
from typing import Any

import msgspec
from starlette.types import Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from online_lda_workers.api.budget import Budget
from online_lda_workers.api.limits import Limits

log = logging.getLogger(__name__)

# Responses are written in pieces of this size. No budget counts a body or response that is smaller.
PIECE_BYTES = 64 * 2**10

_CHECK_SECONDS = 0.5
_LOG_SECONDS = 10
_LINGER_SECONDS = 2  # for a refused client to read why; closing on unread input would reset it
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class _Awaited(Enum):
    """What the server is waiting for a client to do."""

    SEND_HEAD = auto()
    SEND_BODY = auto()
    READ = auto()
    CLOSE = auto()


class _Cause(Enum):
    """Why a client is dropped: the words for the log, and the status and advice for the client."""

    STALLED = "stalled", 408, "The request stalled. Send it again."
    LARGE_HEAD = "with oversized headers", 431, "The headers are too large or too many."
    LONG_PIPELINE = "with too many pipelined requests", 429, "Wait for the earlier responses."
    NO_RAM = "to free RAM", 503, "Too many large requests are in progress. Try again."
    NO_CONNECTIONS = "at the limit on connections", 503, "Too many clients. Try again."

    def response(self) -> bytes:
        _, status, advice = self.value
        body = msgspec.json.encode({"error": advice})
        lines = [
            f"HTTP/1.1 {status} {HTTPStatus(status).phrase}",
            "content-type: application/json",
            f"content-length: {len(body)}",
            "connection: close",
            *(["retry-after: 1"] if status == HTTPStatus.SERVICE_UNAVAILABLE else []),
        ]
        return "\r\n".join([*lines, "", ""]).encode() + body


class Clients:
    """What the connections of one server share."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.connections: set[Connection] = set()
        self.bodies = Budget(limits.body_budget_bytes)
        self.responses = Budget(limits.response_budget_bytes)
        self._dropped = Counter[_Cause]()

    def count_drop(self, cause: _Cause) -> None:
        """Drops are logged together, so that a crowd of them does not flood the log."""
        if not self._dropped:
            asyncio.get_running_loop().call_later(_LOG_SECONDS, self.log_drops)
        self._dropped[cause] += 1

    def log_drops(self) -> None:
        if counts := [f"{n:,} {cause.value[0]}" for cause, n in self._dropped.items()]:
            log.warning("dropped connections: %s", ", ".join(counts))
        self._dropped.clear()


@dataclass(eq=False, slots=True)
class _Request:
    """A request whose response has not been written yet. It is a `Transfer` of the budgets."""

    connection: "Connection"
    cycle: RequestResponseCycle
    body_bytes: int = 0
    has_started: bool = False  # a pipelined request waits for the earlier ones

    def waiting_since(self) -> float | None:
        is_under_way = self.cycle.more_body or self.cycle.response_started
        return self.connection.progress_time if is_under_way else None

    def give_up(self) -> None:
        self.connection.drop(_Cause.NO_RAM)


class Connection(HttpToolsProtocol):
    """One client's connection. It is dropped if it stalls, or if others need what it holds."""

    def __init__(self, clients: Clients, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._clients, self._limits = clients, clients.limits
        self._application, self.app = self.app, self._run_application
        self._requests: deque[_Request] = deque()  # oldest first
        self._is_in_head = self._is_in_body = self._is_dropped = self._is_draining = False
        self._unparsed_bytes = 0  # received since the last complete head or piece of a body
        self._moved_bytes = 0  # of bodies received, and of responses given to the transport
        self._progress_bytes, self.progress_time = 0, time.monotonic()

    # Events of the transport and the server

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check)
        others = self._clients.connections
        if len(others) >= self._limits.connections:
            victim = min([self, *others], key=lambda connection: connection.waiting_since() or inf)
            victim.drop(_Cause.NO_CONNECTIONS)
            victim.close_now()
        if not self._is_dropped:
            others.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._clients.connections.discard(self)
        self._abandon_requests()
        super().connection_lost(exc)
        self.app = self._application  # or a reference cycle would keep this connection's buffers

    def data_received(self, data: bytes) -> None:
        if self._is_dropped:
            return
        self._unparsed_bytes += len(data)
        super().data_received(data)
        limits = self._limits
        if self._unparsed_bytes > limits.head_bytes or len(self.headers or ()) > limits.headers:
            self.drop(_Cause.LARGE_HEAD)
        elif len(self._requests) > limits.pipelined_requests:
            self.drop(_Cause.LONG_PIPELINE)

    def shutdown(self) -> None:
        self._is_draining = True
        super().shutdown()

    # Events of the parser. After a drop, it still reports the rest of the data that it was given.

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_in_head = True

    def on_headers_complete(self) -> None:
        if self._is_dropped or len(self._requests) > self._limits.pipelined_requests:
            return
        super().on_headers_complete()
        if not self._requests:
            self._restart_clock()
        self._requests.append(_Request(self, self.cycle))
        self._is_in_head, self._is_in_body, self._unparsed_bytes = False, True, 0

    def on_body(self, body: bytes) -> None:
        if self._is_dropped or not self._is_in_body:
            return
        super().on_body(body)
        self._unparsed_bytes = 0
        self._moved_bytes += len(body)
        self._note_progress()
        if self._requests and not self.cycle.response_started:  # or else uvicorn discards it
            request = self._requests[-1]
            request.body_bytes += len(body)
            if request.body_bytes > PIECE_BYTES:
                self._clients.bodies.hold(request, id(request), request.body_bytes)

    def on_message_complete(self) -> None:
        if self._is_in_body and not self._is_dropped:
            super().on_message_complete()
            self._is_in_body = False

    # Responses

    async def _run_application(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = next((r for r in self._requests if r.cycle.scope is scope), None)
        if request is None:  # it was abandoned before its task began
            return
        request.has_started = True
        try:
            await self._application(scope, receive, partial(self._send, request, send))
        except asyncio.CancelledError:  # the time for draining is over; uvicorn has logged that
            self.close_now()
        finally:
            self._forget(request)
            self._restart_clock()

    async def _send(self, request: _Request, send: Send, message: Message) -> None:
        """Send a large body in pieces, so that no client has a copy of it in the transport."""
        self._clients.bodies.release(request)
        body, start = message.get("body", b""), 0
        if (
            len(body) > PIECE_BYTES
            and not self._is_dropped
            and request.cycle.scope["method"] != "HEAD"
        ):
            self._restart_clock()
            self._clients.responses.hold(request, id(body), len(body))
            while len(body) - start > PIECE_BYTES and not request.cycle.disconnected:
                piece, start = body[start : start + PIECE_BYTES], start + PIECE_BYTES
                await self._write(send, {**message, "body": piece, "more_body": True})
                self._note_progress()
            message = {**message, "body": body[start : start + PIECE_BYTES]}
        await self._write(send, message)

    async def _write(self, send: Send, message: Message) -> None:
        if self.flow.write_paused and not self._is_dropped:
            await self.flow.drain()
        if self.transport.is_closing():  # uvloop would raise, and uvicorn is told only later
            self._abandon_requests()
        await send(message)
        self._moved_bytes += len(message.get("body", b""))

    def _forget(self, request: _Request) -> None:
        self._requests.remove(request)
        self._release(request)

    def _release(self, request: _Request) -> None:
        self._clients.bodies.release(request)
        self._clients.responses.release(request)

    # Timing

    def waiting_since(self) -> float | None:
        """When the client last made progress, or None if it is the server's turn."""
        return self.progress_time if self._awaited() else None

    def _awaited(self) -> _Awaited | None:
        if self._is_dropped:
            return _Awaited.CLOSE
        if self.transport.get_write_buffer_size():
            return _Awaited.READ
        if self._is_in_body and len(self._requests) <= 1 and not self.flow.read_paused:
            return _Awaited.SEND_BODY
        return None if self._requests else _Awaited.SEND_HEAD

    def _note_progress(self) -> None:
        if self._delivered_bytes() - self._progress_bytes >= self._limits.progress_bytes:
            self._restart_clock()

    def _restart_clock(self) -> None:
        self._progress_bytes, self.progress_time = self._delivered_bytes(), time.monotonic()

    def _delivered_bytes(self) -> int:
        return self._moved_bytes - self.transport.get_write_buffer_size()

    def _check(self) -> None:
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check)
        self._note_progress()
        limits, seconds = self._limits, time.monotonic() - self.progress_time
        stall_seconds = limits.drain_stall_seconds if self._is_draining else limits.stall_seconds
        match self._awaited():
            case None:
                self._restart_clock()
            case _Awaited.SEND_BODY | _Awaited.READ if seconds > stall_seconds:
                self.drop(_Cause.STALLED)
            case _Awaited.SEND_HEAD if seconds > limits.head_seconds:
                if self._is_in_head:
                    self.drop(_Cause.STALLED)
                else:  # browsers open spare connections, and that is no fault
                    self.close_now()
            case _Awaited.CLOSE if seconds > _LINGER_SECONDS:
                self.close_now()

    # Dropping

    def drop(self, cause: _Cause) -> None:
        """End the connection, and tell the client why unless a response is under way."""
        if self._is_dropped:
            return
        self._clients.count_drop(cause)
        is_answered = self._is_in_body and self.cycle.response_started
        is_answering = any(request.cycle.response_started for request in self._requests)
        if is_answered or is_answering or self.transport.get_write_buffer_size():
            # Without a reset, the kernel would go on offering the client what it has buffered.
            with suppress(OSError):
                client = self.transport.get_extra_info("socket")
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.close_now()
        elif self.transport.is_closing():
            self.close_now()
        else:
            self._abandon_requests()
            self._restart_clock()
            self.transport.write(cause.response())
            self.transport.write_eof()
            self.flow.resume_reading()

    def close_now(self) -> None:
        self._clients.connections.discard(self)
        self._abandon_requests()
        self.transport.abort()

    def _abandon_requests(self) -> None:
        """Tell every request that its client has gone. uvicorn would tell only the newest."""
        self._is_dropped = True
        self.pipeline.clear()
        if self.headers:
            self.headers.clear()
        for request in list(self._requests):
            request.cycle.disconnected = True
            request.cycle.waiting_for_100_continue = False
            request.cycle.body = bytearray()
            request.cycle.message_event.set()
            if not request.has_started:
                self._forget(request)
            elif request.waiting_since() is not None:  # a whole body stays until it is scored
                self._release(request)
