"""A real Kubernetes API server on etcd. It has no node and no controller, so no pod runs."""

import json
import secrets
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from scripts.free_port import free_port
from tests.processes import background, require, wait_for


@dataclass
class Cluster:
    kubeconfig: Path

    def kubectl(self, *arguments, objects=()):
        cache = self.kubeconfig.parent / "cache"
        command = ["kubectl", "--kubeconfig", self.kubeconfig, "--cache-dir", cache, *arguments]
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})
        return subprocess.run(command, input=text, capture_output=True, text=True)


@contextmanager
def running(folder):
    require("etcd", "kube-apiserver", "kubectl", "openssl")
    port, token, key = free_port(), secrets.token_hex(), folder / "accounts.key"
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},test,test,system:masters\n")
    etcd = {
        "data-dir": folder / "etcd",
        "listen-client-urls": clients,
        "advertise-client-urls": clients,
        "listen-peer-urls": peers,
        "initial-advertise-peer-urls": peers,
        "initial-cluster": f"default={peers}",
    }
    api = {
        "etcd-servers": clients,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",  # it would refuse to advertise a loopback address
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-issuer": f"https://127.0.0.1:{port}",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    cluster = Cluster(folder / "kubeconfig")
    cluster.kubeconfig.write_text(json.dumps(config))
    cluster.kubeconfig.chmod(0o600)
    with (
        background("etcd", *_flags(etcd)) as store,
        background("kube-apiserver", *_flags(api)) as process,
    ):

        def is_ready():
            assert store.poll() is None, store.log()
            assert process.poll() is None, process.log()
            return "Serving securely" in process.log() and (
                cluster.kubectl("get", "--raw", "/readyz").returncode == 0
            )

        wait_for(is_ready, 120)
        yield cluster


def _flags(values):
    return [f"--{name}={value}" for name, value in values.items()]
