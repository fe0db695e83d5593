"""A real schema registry, and a proxy that makes outages of it."""

import os
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from scripts.free_port import free_port
from tests.processes import ROOT, background, get, require, wait_for

API = "/apis/ccompat/v6"
# A short-lived server spends most of its time in the optimising compiler.
_JAVA = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}


@dataclass
class Registry:
    process: subprocess.Popen
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{API}"

    def client(self):
        """Confluent's own client, for its serialisers."""
        from confluent_kafka.schema_registry import SchemaRegistryClient

        return SchemaRegistryClient({"url": self.url})


@contextmanager
def running(folder, port):
    """The registry is killed after the block, and forgets its schemas."""
    require("java", "mvn")
    script = ROOT / "scripts" / "dev-registry"
    subprocess.run([script, "--fetch-only"], check=True)
    folder.mkdir(exist_ok=True)
    with background(script, "--port", port, cwd=folder, env=os.environ | _JAVA) as process:

        def answers():
            assert process.poll() is None, process.log()
            return get(port, f"{API}/subjects")

        wait_for(answers, 120)
        yield Registry(process, port)


class Proxy:
    """Passes connections on to a registry. While it is off, it refuses them, and cuts open ones."""

    def __init__(self, registry):
        self._target, self._server, self.port = registry.port, None, free_port()
        self.switch_on()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{API}"

    def switch_on(self):
        if self._server is None:
            self._server = _Server(("127.0.0.1", self.port), self._forward)
            threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def switch_off(self):
        server, self._server = self._server, None
        if server:
            server.shutdown()
            server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.switch_off()

    def _forward(self, client, _, server):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._target)) as target:
            other_end = {client: target, target: client}
            while self._server is server:
                for ready in select.select(list(other_end), [], [], 0.05)[0]:
                    if not (data := ready.recv(2**16)):
                        return
                    other_end[ready].sendall(data)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
