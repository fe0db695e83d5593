"""Runs our services as docker-compose.yml describes them, but as local processes."""

import json
import math
import os
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cache
from urllib.parse import quote

import yaml

from scripts.free_port import free_port
from tests.processes import COMMAND, ROOT, background, get, require

PROMETHEUS = ROOT / "deploy" / "prometheus"


@cache
def compose():
    require("docker-compose")
    command = ["docker-compose", "--profile", "cluster", "config"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)


class Stack:
    """Only the addresses, the ports and the volume's path are changed."""

    def __init__(self, broker, folder, stack):
        self.broker, self.folder, self._stack = broker, folder, stack
        self.ports = {name: free_port() for name in compose()["services"]}
        self.processes, self._scheduler_port = {}, free_port()

    def local(self, name, text):
        text = str(text).replace("kafka:19092", f"127.0.0.1:{self.broker.port}")
        text = text.replace("0.0.0.0", "127.0.0.1").replace("/models", str(self.folder))
        text = text.replace("scheduler:", "127.0.0.1:").replace("8786", str(self._scheduler_port))
        return text.replace("9464", str(self.ports[name]))

    def start(self, name):
        service = compose()["services"][name]
        given = {key: self.local(name, v) for key, v in service.get("environment", {}).items()}
        command = [self.local(name, part) for part in service["command"]]
        program = (*COMMAND[:2], *service["entrypoint"]) if service.get("entrypoint") else COMMAND
        process = background(*program, *command, env=os.environ | given)
        self.processes[name] = self._stack.enter_context(process)

    def is_healthy(self, name):
        assert self.processes[name].poll() is None, self.processes[name].log()
        _, python, *check = compose()["services"][name]["healthcheck"]["test"]
        assert python == "python"
        command = [COMMAND[0], *(self.local(name, part) for part in check)]
        return subprocess.run(command, capture_output=True).returncode == 0

    def start_prometheus(self):
        config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "1s"}
        config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
        for job in config["scrape_configs"]:
            if found := job.pop("dns_sd_configs", None):
                name, port = found[0]["names"][0], found[0]["port"]
            else:
                name, port = job["static_configs"][0]["targets"][0].split(":")
            aliases = [service for service in self.ports if service.endswith(name)]
            targets = [f"127.0.0.1:{self.local(service, port)}" for service in aliases]
            job["static_configs"] = [{"targets": targets}]
        (file := self.folder / "prometheus.yml").write_text(json.dumps(config))
        flags = f"--config.file={file}", f"--storage.tsdb.path={self.folder / 'tsdb'}"
        address = f"--web.listen-address=127.0.0.1:{self.ports['prometheus']}"
        self._stack.enter_context(background("prometheus", *flags, address))

    def query(self, expression):
        """The finite values."""
        answer = get(self.ports["prometheus"], f"/api/v1/query?query={quote(expression)}")
        found = json.loads(answer)["data"]["result"] if answer else []
        return [value for series in found if math.isfinite(value := float(series["value"][1]))]


@contextmanager
def running(broker, folder):
    require("prometheus")
    with ExitStack() as stack:
        yield Stack(broker, folder, stack)
