"""Starts a schema registry on this machine, and registers schemas in it."""

import json
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.harness.processes import ROOT, in_background
from online_lda_workers.io.schemas.wire_format import frame
from scripts.free_port import free_port

_DEV_REGISTRY = ROOT / "scripts" / "dev-registry"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def schema_registry() -> Iterator[str]:
    """Run a registry. Yields its URL once it answers."""
    subprocess.run([_DEV_REGISTRY, "--fetch-only"], check=True)
    port = free_port()
    url = f"http://127.0.0.1:{port}/apis/ccompat/v6"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with in_background(_DEV_REGISTRY, "--port", port, **quiet) as process:
        while not _answers(url):
            if process.poll() is not None:
                raise SystemExit("the schema registry did not start. Try scripts/dev-registry.")
            time.sleep(0.2)
        yield url


def register(url: str, subject: str, schema_type: str, schema: str) -> bytes:
    """Register a schema, and return the bytes that start each of its records."""
    request = urllib.request.Request(
        f"{url}/subjects/{subject}/versions",
        json.dumps({"schemaType": schema_type, "schema": schema}).encode(),
        {"Content-Type": "application/vnd.schemaregistry.v1+json"},
    )
    with _DIRECT.open(request, timeout=60) as answer:
        return frame(json.load(answer)["id"])


def _answers(url: str) -> bool:
    try:
        _DIRECT.open(f"{url}/subjects", timeout=10).close()
    except OSError:
        return False
    return True
