"""A real S3 server, and a proxy that makes faults in front of it."""

import http.client
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

from online_lda._api.snapshot_rows import snapshot_row
from tests.processes import ROOT, background, require, wait_for

BUCKET = "models"


def client_env(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dev",
        "AWS_SECRET_ACCESS_KEY": "dev-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


@dataclass
class ObjectStore:
    port: int

    def __post_init__(self):
        import boto3

        self.env = client_env(self.port)
        session = boto3.Session("dev", "dev-secret", region_name="us-east-1")
        self.client = session.client("s3", endpoint_url=self.env["AWS_ENDPOINT_URL"])

    def location(self):
        return f"s3://{BUCKET}/{uuid4().hex}/model"

    def names(self, location):
        start = _key(location, "")
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=start)
        return sorted(o["Key"].removeprefix(start) for p in pages for o in p.get("Contents", ()))

    def get(self, location, name):
        return self.client.get_object(Bucket=BUCKET, Key=_key(location, name))["Body"].read()

    def put(self, location, name, body):
        self.client.put_object(Bucket=BUCKET, Key=_key(location, name), Body=body)

    def upload(self, folder, location):
        """What `aws s3 sync FOLDER LOCATION` does."""
        for file in filter(Path.is_file, folder.rglob("*")):
            self.put(location, file.relative_to(folder).as_posix(), file.read_bytes())

    def download(self, location, folder):
        for name in self.names(location):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(self.get(location, name))


def snapshot_rows(store):
    """As `SavedModel.snapshots`, which would spend longer on a new client than on its requests."""
    return [snapshot_row(store, number, name) for number, name in store.retained().items()]


def _key(location, name):
    return f"{location.removeprefix(f's3://{BUCKET}/')}/{name}"


@contextmanager
def running(folder, port):
    require("weed", "curl")
    with background(ROOT / "scripts" / "dev-s3", "--port", port, "--dir", folder) as process:

        def is_ready():
            assert process.poll() is None, process.log()
            return "dev-s3: ready" in process.log()

        wait_for(is_ready, 120)
        store = ObjectStore(port)
        store.put(store.location(), "first", b"1")  # the first write waits for a volume
        yield store


class Proxy(ThreadingHTTPServer):
    """Passes requests on to a store. `fault(method, path)` may block, or return one of these:

    "error": answers 503.  "drop": closes the connection without passing the request on.
    "cut": passes on half of the request's body, or of the answer's.  "lose": loses the answer.
    "garble": changes a byte of the answer.  "unconditional": passes on no condition.
    "unrouted": answers 404, as a gateway does that has lost its store.
    """

    daemon_threads = True

    def __init__(self, store, fault=lambda method, path: None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.store, self.fault = store, fault
        self.env = client_env(self.server_port)
        self.requests = Counter()  # by method
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients are killed in the middle of requests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        self.server.requests[self.command] += 1
        fault = self.server.fault(self.command, self.path)
        self.close_connection = fault in ("drop", "cut", "lose") or len(body) < length
        if fault in ("error", "unrouted"):
            self._answer(503 if fault == "error" else 404, [("Content-Length", "0")], b"")
        elif fault != "drop":
            with suppress(OSError):
                self._pass_on(body, length, fault)

    do_GET = do_HEAD = do_PUT = do_DELETE = forward

    def _pass_on(self, body, length, fault):
        headers = {k: v for k, v in self.headers.items() if k.lower() != "expect"}
        if fault == "unconditional":
            headers = self._signed_without_conditions(body)
        store = http.client.HTTPConnection("127.0.0.1", self.server.store.port, timeout=60)
        try:
            body = body[: len(body) // 2] if fault == "cut" else body
            store.request(self.command, self.path, body, headers)
            if len(body) < length:
                return
            answer = store.getresponse()
            content = answer.read()
        finally:
            store.close()
        headers = [h for h in answer.getheaders() if h[0].lower() != "transfer-encoding"]
        if answer.getheader("Content-Length") is None:
            headers.append(("Content-Length", str(len(content))))
        if fault == "cut":
            content = content[: len(content) // 2]
        elif fault == "garble" and content:
            content = content[:-1] + bytes([content[-1] ^ 1])
        if fault != "lose":
            self._answer(answer.status, headers, content)

    def _signed_without_conditions(self, body):
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        url = f"http://127.0.0.1:{self.server.store.port}{self.path}"
        request = AWSRequest(self.command, url, data=body)
        S3SigV4Auth(Credentials("dev", "dev-secret"), "s3", "us-east-1").add_auth(request)
        return dict(request.headers)

    def _answer(self, status, headers, content):
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
