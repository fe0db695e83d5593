"""Runs the chart's pods as local processes, each as the pod's user on a read-only root."""

import os
import re
import shlex
import shutil
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import httpx
import pytest

from online_lda._kernels.cache import PREBUILT, copy_used_kernels
from scripts.free_port import free_port
from tests.deploy.chart import command_of
from tests.processes import COMMAND, ROOT, background, require

_DOCKERFILE = (ROOT / "Dockerfile").read_text()
_WORKDIR = re.search(r"^WORKDIR (.+)", _DOCKERFILE, re.M)[1]
_IMAGE_ENV = dict(p.split("=") for p in re.search(r"^ENV (.+)", _DOCKERFILE, re.M)[1].split())
# A new root lets the pod's user reach a Python that lies in another user's home folder.
_SYSTEM = [
    path
    for path in ("/usr", "/bin", "/lib", "/lib64", "/dev", "/proc", sys.base_prefix, sys.prefix)
    if Path(path).exists()
]


def build_image(folder):
    """The root of every pod: our two packages, with this processor's kernels built in."""
    require("unshare", "setpriv")
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("only root can become another user")
    for package in ROOT / "online_lda", ROOT / "workers" / "online_lda_workers":
        unwanted = shutil.ignore_patterns(PREBUILT.name, "*.kernel")
        shutil.copytree(package, folder / "site" / package.name, ignore=unwanted)
    copy_used_kernels(folder / "site" / PREBUILT.relative_to(ROOT))
    (folder / _WORKDIR.lstrip("/")).mkdir()
    return folder


@dataclass
class Pod:
    spec: dict
    process: Popen
    port: int
    client: httpx.Client
    tmp: Path

    def passes(self, kind):
        """Ask the startup, liveness or readiness probe once. None means no answer."""
        assert self.process.poll() is None, self.process.log()
        (container,) = self.spec["containers"]
        probe = container[f"{kind}Probe"]
        assert probe["httpGet"]["port"] == container["ports"][0]["name"]
        try:
            answer = self.client.get(probe["httpGet"]["path"], timeout=probe["timeoutSeconds"])
        except httpx.TransportError:
            return None
        return 200 <= answer.status_code < 400

    def wait(self):
        """The exit status after a SIGTERM. The kubelet would not wait longer."""
        return self.process.wait(self.spec["terminationGracePeriodSeconds"])


@contextmanager
def running(template, image, folder, sources):
    """Only the port is changed. `sources` has the keys of each Secret and ConfigMap."""
    spec = template["spec"]
    (container,) = spec["containers"]
    port, declared = free_port(), container["ports"][0]["containerPort"]
    arguments, variables = command_of(template, sources)
    arguments = [re.sub(rf"port={declared}$", f"port={port}", part) for part in arguments]

    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    mounts = []
    for mount in container["volumeMounts"]:
        _fill(path := folder / mount["name"], volumes[mount["name"]], sources)
        mounts.append((path, mount["mountPath"], "ro" if mount.get("readOnly") else "rw"))
    mounts += [(path, path, "ro") for path in _SYSTEM]
    steps = [["mount", "--bind", image, image]]
    for source, target, mode in mounts:
        inside = f"{image}{target}"
        steps += [["mkdir", "-p", inside], ["mount", "--rbind", "-o", mode, source, inside]]
    if container["securityContext"]["readOnlyRootFilesystem"]:
        steps.append(["mount", "-o", "remount,bind,ro", image])

    user = spec["securityContext"]
    enter = ["exec", "unshare", f"--root={image}", f"--wd={_WORKDIR}"]
    enter += ["setpriv", f"--reuid={user['runAsUser']}", f"--regid={user['runAsGroup']}"]
    enter += [f"--groups={user['fsGroup']}", "--no-new-privs", "--bounding-set=-all"]
    steps.append([*enter, *COMMAND, *arguments])
    script = "\n".join(shlex.join(map(str, step)) for step in steps)
    env = {"PATH": os.defpath, "HOME": "/home/lda", "PYTHONPATH": "/site"} | _IMAGE_ENV | variables
    # The mounts are seen by this process alone, and end with it.
    private = "unshare", "--mount", "--propagation=private"
    url, fresh = f"http://127.0.0.1:{port}", {"Connection": "close"}
    with (
        background(*private, "sh", "-ec", script, env=env, umask=0o022) as process,
        httpx.Client(base_url=url, headers=fresh, trust_env=False, timeout=60) as client,
    ):
        try:
            yield Pod(spec, process, port, client, folder / "tmp")
        finally:
            print(container["name"], process.log())  # shown if the test fails


def _fill(folder, volume, sources):
    folder.mkdir(parents=True)
    if "emptyDir" in volume:
        folder.chmod(0o777)
        return
    name = volume["secret"]["secretName"] if "secret" in volume else volume["configMap"]["name"]
    for key, text in sources[name].items():
        (folder / key).write_text(text)
