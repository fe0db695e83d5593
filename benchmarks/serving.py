"""`online-lda serve` under load, beside the same server doing no work."""

import asyncio
import json
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from typing import NamedTuple

import numpy as np
import uvloop

from benchmarks import command
from benchmarks.trial import Figure, Trial

_CONNECTIONS, _SECONDS, _SNAPSHOT_SECONDS = 16, 10, 2
_ECHO = """
import sys, uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
async def echo(request):
    return Response(await request.body())
app = Starlette(routes=[Route("/v1/score", echo, methods=["POST"]), Route("/readyz", echo)])
uvicorn.run(app, port=int(sys.argv[-1]), log_level="error")
"""


class _Load(NamedTuple):
    rate: float
    p99_ms: float
    failures: int


def serving(trial: Trial) -> Iterator[Figure]:
    """Each request has one document. Snapshots are made beforehand, so that no trainer competes."""
    texts, folder = trial.corpus.texts, trial.folder / f"served-{trial.seed}"
    lda = trial.learner().fit(texts)
    for _ in range(5):
        lda.partial_fit(texts[:256]).save(folder)
    files = cycle(sorted((folder / "snapshots").iterdir()))

    def publish() -> None:
        (folder / "next").hardlink_to(next(files))
        (folder / "next").replace(folder / "latest.safetensors")

    requests = [_request(text) for text in texts[:5000]]
    with _server("-c", _ECHO) as port:
        echo = uvloop.run(_load(port, requests))
    with _server("-m", "online_lda_workers", "serve", folder, "--port") as port:
        steady = uvloop.run(_load(port, requests))
        changing = uvloop.run(_load(port, requests, publish))
    for case, ours in (("", steady), (", a new snapshot every 2 s", changing)):
        yield Figure(f"Requests a second{case}", ours.rate, "an echo server", echo.rate)
        yield Figure(f"p99 in ms{case}", ours.p99_ms, "an echo server", echo.p99_ms)
        yield Figure(f"Failed requests{case}", ours.failures, "an echo server", echo.failures)


def _request(text: str) -> bytes:
    body = json.dumps({"documents": [{"text": text}]}).encode()
    return b"POST /v1/score HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


@contextmanager
def _server(*arguments: object) -> Iterator[int]:
    port = command.free_port()
    with subprocess.Popen([sys.executable, *map(str, arguments), str(port)]) as process:
        try:
            while not _is_ready(port) and process.poll() is None:
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()


def _is_ready(port: int) -> bool:
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz"):
        return True
    return False


async def _load(
    port: int, requests: list[bytes], publish: Callable[[], None] = lambda: None
) -> _Load:
    """A closed loop: each connection sends its next request when it has the last answer."""
    waiting, start = cycle(requests), time.perf_counter()
    latencies: list[float] = []
    failures = 0

    async def connection() -> None:
        nonlocal failures
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (sent := time.perf_counter()) < start + _SECONDS:
            writer.write(next(waiting))
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            latencies.append(time.perf_counter() - sent)
            failures += not head.startswith(b"HTTP/1.1 200")
        writer.close()

    for second in range(0, _SECONDS, _SNAPSHOT_SECONDS):
        asyncio.get_running_loop().call_later(second, publish)
    await asyncio.gather(*(connection() for _ in range(_CONNECTIONS)))
    rate = len(latencies) / (time.perf_counter() - start)
    return _Load(rate, 1000 * float(np.percentile(latencies, 99)), failures)
