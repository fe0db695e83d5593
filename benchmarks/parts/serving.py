"""`online-lda serve` under load, compared with an echo server on the same web framework."""

import asyncio
import json
import sys
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np
import uvloop

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.processes import ONLINE_LDA, server
from benchmarks.harness.table import Measurement

_CONNECTIONS = 16
_LOAD_SECONDS = 10
_SNAPSHOT_EVERY_SECONDS = 2
_BASELINE = "an echo server"
_ECHO_PROGRAM = """
import sys, uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
async def echo(request):
    return Response(await request.body())
app = Starlette(routes=[Route("/v1/score", echo, methods=["POST"]), Route("/readyz", echo)])
uvicorn.run(app, port=int(sys.argv[-1]), log_level="error")
"""


class _LoadResult(NamedTuple):
    requests_per_second: float
    p99_ms: float
    n_failures: int


# The table's names for the fields of `_LoadResult`, in their order.
_RESULT_NAMES = "HTTP requests a second", "99th-percentile latency in ms", "Failed HTTP requests"


def http_load(experiment: Experiment) -> Iterator[Measurement]:
    """Send requests of one document each, first with a fixed model and then with a changing one.

    The snapshots are saved beforehand, so that no trainer competes with the server for the CPU.
    """
    texts = experiment.corpus.texts
    folder = experiment.scratch / f"served-{experiment.seed}"
    lda = experiment.new_lda().fit(texts)
    for _ in range(5):
        lda.partial_fit(texts[:256]).save(folder)
    snapshots = cycle(sorted((folder / "snapshots").iterdir()))

    def publish_next_snapshot() -> None:
        (folder / "next").hardlink_to(next(snapshots))
        (folder / "next").replace(folder / "latest.safetensors")

    requests = [_score_request(text) for text in texts[:5000]]
    with server(sys.executable, "-c", _ECHO_PROGRAM) as (port, _):
        echo = uvloop.run(_send_load(port, requests))
    with server(*ONLINE_LDA, "serve", folder, "--port") as (port, _):
        fixed = uvloop.run(_send_load(port, requests))
        changing = uvloop.run(_send_load(port, requests, publish_next_snapshot))
    cases = {"a fixed model": fixed, f"a new snapshot every {_SNAPSHOT_EVERY_SECONDS} s": changing}
    for case, result in cases.items():
        for name, value, echo_value in zip(_RESULT_NAMES, result, echo, strict=True):
            yield Measurement(f"{name}, with {case}", value, _BASELINE, echo_value)


def _score_request(text: str) -> bytes:
    body = json.dumps({"documents": [{"text": text}]}).encode()
    return b"POST /v1/score HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


async def _send_load(
    port: int, requests: list[bytes], publish_snapshot: Callable[[], None] = lambda: None
) -> _LoadResult:
    """Load the server in a closed loop: a connection sends a request once its last is answered."""
    next_requests = cycle(requests)
    start = time.perf_counter()
    latencies: list[float] = []
    n_failures = 0

    async def run_connection() -> None:
        nonlocal n_failures
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (sent := time.perf_counter()) < start + _LOAD_SECONDS:
            writer.write(next(next_requests))
            head = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            latencies.append(time.perf_counter() - sent)
            n_failures += not head.startswith(b"HTTP/1.1 200")
        writer.close()

    for second in range(0, _LOAD_SECONDS, _SNAPSHOT_EVERY_SECONDS):
        asyncio.get_running_loop().call_later(second, publish_snapshot)
    await asyncio.gather(*(run_connection() for _ in range(_CONNECTIONS)))
    rate = len(latencies) / (time.perf_counter() - start)
    return _LoadResult(rate, 1000 * float(np.percentile(latencies, 99)), n_failures)
