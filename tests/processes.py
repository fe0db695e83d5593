"""Runs the command, and the servers around it, as a user would."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from online_lda import LDAError
from online_lda._snapshots.descriptions import describe_model
from online_lda._snapshots.stores import open_store
from tests import forked
from tests.programs import missing_programs

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "online_lda_workers"]

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def require(*programs):
    """Skips the test where a program is missing, except in CI. See `tests/programs.py`."""
    if reason := missing_programs(programs):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def attempt(*arguments, env=None, stdin="", before=(), fresh=False, prepare=None):
    """Only a `fresh` process shows what happens while Python starts and exits."""
    arguments, env = [*map(str, arguments)], os.environ | (env or {})
    if not (fresh or before):
        return forked.run(arguments, env, stdin, timeout=120, prepare=prepare)
    command = [*before, *COMMAND, *arguments]
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, env=env, timeout=120
    )


def run(*arguments, **options):
    result = attempt(*arguments, **options)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
    return result


def refusal(*arguments, **options):
    """The one line with which the command fails, after any log lines."""
    has_clients = any("://" in str(part) for part in arguments)  # which may complain at exit
    result = attempt(*arguments, fresh=has_clients, **options)
    assert result.returncode in (1, 2), result.stderr
    *logs, last = result.stderr.splitlines()
    assert last.startswith("online-lda: "), result.stderr
    assert all(" INFO " in line or " WARNING " in line for line in logs), result.stderr
    return last


def info(model):
    """What `info --json` prints, without starting a process."""
    return json.loads(json.dumps(describe_model(open_store(model).read_newest())))


def consumed(model):
    """The number of records in the newest snapshot, read without starting a process."""
    try:
        return open_store(model).read_newest().header.progress.documents.total
    except LDAError:
        return 0


@contextmanager
def background(*command, **options):
    """A process that does not outlive the block. `process.log()` is its output so far."""
    with tempfile.NamedTemporaryFile() as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | options
        with subprocess.Popen([str(part) for part in command], **options) as process:
            process.log = lambda: Path(log.name).read_text(errors="replace")
            try:
                yield process
            except Exception as error:
                error.add_note(f"The log of {process.args} ends:\n{process.log()[-3000:]}")
                raise
            finally:
                process.kill()


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.03)
    return result


def get(port, path):
    """The body, or None while the server is not ready."""
    try:
        with _DIRECT.open(f"http://127.0.0.1:{port}{path}", timeout=10) as response:
            return response.read().decode()
    except OSError:
        return None


@contextmanager
def serving(model, *options, **keywords):
    """Yields the URL of `online-lda serve` once it listens, and checks that it ends cleanly."""
    with background(*COMMAND, "serve", model, "--port", 0, *options, **keywords) as server:
        yield wait_for(lambda: re.search(r"serving at (\S+)/", server.log()))[1]
        server.terminate()
        assert server.wait(30) == 0
        assert "Traceback" not in server.log(), server.log()


def wait_until_ready(url):
    """The server listens before it has loaded its model."""
    wait_for(lambda: get(urlsplit(url).port, "/readyz"))


def gauge(port, name, **labels):
    """The value of the first sample of one of our metrics that has these labels, or None."""
    for family in text_string_to_metric_families(get(port, "/metrics") or ""):
        for sample in family.samples:
            has_labels = all(sample.labels.get(k) == str(v) for k, v in labels.items())
            if sample.name == f"online_lda_{name}" and has_labels:
                return sample.value
    return None
