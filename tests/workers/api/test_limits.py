"""Clients that stall, against the real server. Most tests give it shorter limits."""

import http.client
import json
import logging
import re
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from online_lda import OnlineLDA
from online_lda_workers.api import server
from online_lda_workers.api.budget import Budget
from online_lda_workers.api.limits import Limits
from scripts.free_port import free_port
from tests.corpus import planted_texts
from tests.processes import COMMAND, background, get, wait_for

BODY = b'{"documents": ["astroaa"]}'
MIB = 2**20


def post(size):
    return b"POST /v1/score HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % size


def fetch(path):
    return b"GET %s HTTP/1.1\r\n\r\n" % path.encode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model whose snapshot and report are larger than a connection's buffers."""
    folder = tmp_path_factory.mktemp("limits")
    OnlineLDA(400).partial_fit(planted_texts(600)).save(folder)
    return folder


@contextmanager
def serving(folder, **limits):
    port, stop = free_port(), threading.Event()
    job = server.Job(str(folder), None, "127.0.0.1", port, None, 0.05)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(server.serve, job, stop.is_set, Limits(**limits))
        try:
            wait_for(lambda: get(port, "/readyz"))
            yield port
        finally:
            stop.set()
        done.result()


@pytest.fixture
def connect(caplog):
    """Opens a connection and sends its first bytes. No test may make the server log an error."""
    with ExitStack() as stack:

        def connect(port, data=b""):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(60)
            client.connect(("127.0.0.1", port))
            with suppress(ConnectionError):
                client.sendall(data)
            return client

        yield connect
    assert not [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR]


def answer(client):
    with http.client.HTTPResponse(client) as response:
        response.begin()
        return response.status, response.read()


def has_ended(client):
    """Whether the server has closed the connection. It reads nothing, so as to stay stalled."""
    (poll := select.poll()).register(client, select.POLLRDHUP)
    return bool(poll.poll(0))


def assert_healthy(connect, port):
    for request in *map(fetch, ["/healthz", "/readyz", "/metrics"]), post(len(BODY)) + BODY:
        with connect(port, request) as client:
            assert answer(client)[0] == 200


def test_each_kind_of_stall_is_timed_out_and_steady_clients_are_not(folder, connect, caplog):
    stalls = {  # what is sent at first, what then drips, and the status
        "silent": (b"", b"", None),
        "unfinished headers": (b"GET / HTTP/1.1\r\nHo", b"", 408),
        "dripping headers": (b"GET / HTTP/1.1\r\nX: ", b"a", 408),
        "endless header": (b"GET / HTTP/1.1\r\nX: " + b"a" * MIB, b"", 431),
        "endless headers": (b"GET / HTTP/1.1\r\n" + b"X: a\r\n" * 200, b"", 431),
        "stalled body": (post(MIB) + b" " * 200_000, b"", 408),
        "dripping body": (post(MIB), b" ", 408),
        "dripping after a refusal": (post(99 * MIB), b" ", 413),
        "idle": (fetch("/healthz"), b"", 200),
        "idle but for blank lines": (fetch("/healthz"), b"\r\n", 200),
        "unread snapshot": (fetch("/v1/snapshot"), b"", None),
        "unread report": (fetch("/"), b"", None),
        "unread pipeline": (fetch("/v1/snapshot") * 5, b"", None),
        "endless pipeline": (fetch("/v1/snapshot") * 500, b"", 429),
    }

    def upload_slowly():
        client = connect(port, post(len(BODY) + 40 * 8192) + BODY)
        for _ in range(40):
            time.sleep(0.1)
            client.sendall(b" " * 8192)
        return answer(client)[0]

    def download_slowly():
        (response := http.client.HTTPResponse(connect(port, fetch("/v1/snapshot")))).begin()
        size, pieces = response.length, []
        while piece := response.read(size // 40):
            pieces.append(piece)
            time.sleep(0.1)
        return size - sum(map(len, pieces))

    def all_have_ended():
        for name, (_, drip, _) in stalls.items():
            with suppress(ConnectionError):
                clients[name].send(drip)
        return all(map(has_ended, clients.values()))

    limits = {"idle_seconds": 1, "head_seconds": 2, "stall_seconds": 2.5}
    with serving(folder, **limits) as port, ThreadPoolExecutor() as pool:
        assert len(get(port, "/")) > 300_000
        upload, download = pool.submit(upload_slowly), pool.submit(download_slowly)
        clients = {name: connect(port, first) for name, (first, _, _) in stalls.items()}
        assert_healthy(connect, port)
        wait_for(all_have_ended)
        for name, (_, _, status) in stalls.items():
            assert not status or answer(clients[name])[0] == status, name
        assert (upload.result(), download.result()) == (200, 0)
    assert "2 with oversized headers" in caplog.text


def test_pipelined_requests_are_answered_and_a_client_may_leave_at_any_time(folder, connect):
    with serving(folder) as port:
        for _ in range(20):
            with connect(port, fetch("/v1/snapshot") * 3) as client:
                client.recv(1)
        last = b"GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n"
        client = connect(port, fetch("/v1/snapshot") + post(len(BODY)) + BODY + last)
        with client.makefile("rb") as stream:
            assert stream.read().count(b"HTTP/1.1 200 OK") == 3


def test_a_new_client_replaces_the_one_that_has_waited_longest(folder, connect):
    with serving(folder, connections=5, head_seconds=600) as port:
        silent = [connect(port) for _ in range(8)]
        assert answer(silent[2])[0] == 503
        assert_healthy(connect, port)
        assert [has_ended(client) for client in silent[::7]] == [True, False]


def test_unread_responses_are_dropped_for_ram_unless_they_are_shared(folder, connect):
    body = json.dumps({"documents": [{"id": "x" * 1000, "text": "astroaa"}] * 500}).encode()
    with serving(folder, response_budget_bytes=MIB, stall_seconds=600) as port:
        for request, are_dropped in (fetch("/"), False), (post(len(body)) + body, True):
            clients = []
            for _ in range(8):
                clients.append(connect(port, request))
                clients[-1].recv(1, socket.MSG_PEEK)
            assert answer(clients[-1])[0] == 200
            assert has_ended(clients[0]) == are_dropped
            for client in clients:
                client.close()


def test_a_budget_gives_up_the_stalled_before_the_small_and_the_complete():
    class Transfer:
        def __init__(self, name, size, since):
            self.waiting_since, self.give_up = lambda: since, lambda: given_up.append(name)
            budget.hold(self, id(self), size)

    budget, given_up = Budget(100), []
    for transfer in ("small", 2, 1), ("stalled", 20, 5), ("steady", 20, 9):
        Transfer(*transfer)
    for name in "abcdef":
        Transfer(name, 19, None)
    assert given_up == ["stalled", "steady", "f"]


def test_260_stalled_connections_take_bounded_ram_and_sigterm_drains(folder, connect):
    def peak_ram():
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024

    def is_listening():
        return any(c.status == "LISTEN" for c in psutil.Process(process.pid).net_connections())

    port, large = free_port(), BODY.ljust(15_000_000)
    with background(*COMMAND, "serve", folder, "--port", port, "--log-format", "json") as process:
        wait_for(lambda: get(port, "/readyz"))
        snapshot, before = answer(connect(port, fetch("/v1/snapshot"))), peak_ram()
        uploads = [connect(port, post(len(large) + 1) + large) for _ in range(60)]
        for first in [b"", b"GET / HT", post(100), fetch("/v1/snapshot")] * 50:
            connect(port, first)
        assert answer(uploads[0])[0] == 503
        assert answer(connect(port, post(len(large)) + large))[0] == 200
        assert peak_ram() - before < 2 * Limits().body_budget_bytes  # the uploads sent 900 MB
        assert answer(connect(port, b"not HTTP\r\n\r\n"))[0] == 400
        upload = connect(port, post(len(BODY)) + BODY[:5])
        download = connect(port, fetch("/v1/snapshot"))
        assert_healthy(connect, port)

        process.terminate()
        wait_for(lambda: not is_listening())
        upload.sendall(BODY[5:])
        assert (answer(upload)[0], answer(download)) == (200, snapshot)
        assert process.wait(30) == 0
        records = [json.loads(line) for line in process.log().splitlines()]
    assert {record["level"] for record in records} == {"INFO", "WARNING"}
    assert "uvicorn.error" in {record["logger"] for record in records}


def test_a_request_that_outlasts_the_drain_is_cut_without_a_traceback(folder, caplog):
    with socket.socket() as client, serving(folder, drain_seconds=1) as port:
        client.connect(("127.0.0.1", port))
        client.sendall(post(100))
        assert get(port, "/healthz")
    assert "Cancel 1 running task" in caplog.text
    assert "Traceback" not in caplog.text
