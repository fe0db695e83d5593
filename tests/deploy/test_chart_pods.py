"""What the chart's pods would run, with a real broker, S3 server and Prometheus."""

import json
import os
import re
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from scripts.free_port import free_port
from tests import brokers
from tests.corpus import planted_records
from tests.deploy import pods
from tests.deploy.chart import MONITORING, dashboard_of, of_kind, pod_templates, queries_of, render
from tests.deploy.stack import PROMETHEUS
from tests.processes import ROOT, background, gauge, get, require, wait_for

TOKEN = "open-$(sesame)"
CLIENT_FILE = f"""
security.protocol=SASL_SSL
sasl.mechanism=PLAIN
sasl.username=lda
sasl.password={brokers.PASSWORD}
ssl.ca.location=/etc/kafka/ca.pem
"""


class Release:
    def __init__(self, broker, s3, folder, stack):
        self._folder, self._stack, self._numbers = folder, stack, count()
        self._image = pods.build_image(folder / "image")
        keys = {name: s3.env[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
        self._sources = {
            "aws": keys,
            "kafka": {"client.properties": CLIENT_FILE, "ca.pem": broker.certificate.read_text()},
            "api": {"token": TOKEN},
            "words": {"stop.txt": "unwanted\n"},
        }
        kafka = f"kafka://127.0.0.1:{broker.secure_port}"
        arguments = [
            "--n-topics=4",
            "--snapshot-every=0.5",
            "--stop-words=/etc/online-lda/stop.txt",
        ]
        self.values = MONITORING | {
            "model": s3.location(),
            "source": f"{kafka}/{broker.topic(name='docs')}",
            "env": {k: v for k, v in s3.env.items() if k not in keys} | {"OLDA_HOST": "127.0.0.1"},
            "secrets": {"aws": "aws", "kafka": "kafka", "apiToken": "api"},
            "configMap": "words",
            "trainer": {"args": arguments},
            "scorer": {"to": f"{kafka}/{broker.topic(name='scores')}"},
        }
        self.objects = render(self.values)

    def start(self, part):
        template, folder = pod_templates(self.objects)[part], f"pod-{next(self._numbers)}"
        pod = pods.running(template, self._image, self._folder / folder, self._sources)
        return self._stack.enter_context(pod)

    def start_prometheus(self, running):
        """It is given the labels that discovery would find, and the monitor's relabelling."""
        (monitor,) = of_kind(self.objects, "PodMonitor")
        (endpoint,) = monitor["spec"]["podMetricsEndpoints"]
        targets = []
        for pod in running:
            (container,) = pod.spec["containers"]
            assert container["ports"][0]["name"] == endpoint["port"]
            labels = pod_templates(self.objects)[container["name"]]["metadata"]["labels"]
            found = {"pod_label_" + re.sub(r"\W", "_", key): v for key, v in labels.items()}
            found["namespace"] = monitor["metadata"]["namespace"]
            meta = {f"__meta_kubernetes_{key}": value for key, value in found.items()}
            targets.append({"targets": [f"127.0.0.1:{pod.port}"], "labels": meta})
        relabelling = [
            {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in rule.items()}
            for rule in endpoint["relabelings"]
        ]
        job = {"job_name": "podMonitor", "static_configs": targets, "relabel_configs": relabelling}
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        (file := self._folder / "prometheus.yml").write_text(json.dumps(config))
        address = f"127.0.0.1:{(port := free_port())}"
        flags = f"--config.file={file}", f"--storage.tsdb.path={self._folder / 'tsdb'}"
        self._stack.enter_context(
            background("prometheus", *flags, f"--web.listen-address={address}")
        )
        client = httpx.Client(base_url=f"http://{address}/api/v1", trust_env=False, timeout=60)
        wait_for(lambda: get(port, "/-/ready"))
        return self._stack.enter_context(client)


@pytest.fixture
def own_broker(tmp_path):
    with brokers.running(tmp_path / "kafka", free_port()) as broker:
        yield broker


@pytest.fixture
def release(own_broker, s3, tmp_path):
    require("prometheus")
    with ExitStack() as stack:
        yield Release(own_broker, s3, tmp_path, stack)


def check_confinement(pod):
    assert set(psutil.Process(pod.process.pid).uids()) == {10001}
    root = Path(f"/proc/{pod.process.pid}/root")
    paths = "", "site", "models", "usr", "etc/online-lda", "tmp"
    assert [p for p in paths if not os.statvfs(root / p).f_flag & os.ST_RDONLY] == ["tmp"]


def check_monitoring(release, prometheus):
    """With one release running, its dashboard shows what compose's would, and another's is bare."""

    def ask(query):
        query = query.replace("$__rate_interval", "1m").removesuffix(" or vector(0)")
        answer = prometheus.get("/query", params={"query": query}).raise_for_status()
        return answer.json()["data"]["result"]

    def filled(dashboard):
        return [i for i, query in enumerate(queries_of(dashboard)) if ask(query)]

    wait_for(lambda: len(ask("sum_over_time(up[1m]) > 1")) == 4)
    jobs = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["scrape_configs"]
    assert {series["metric"]["job"] for series in ask("up")} == {job["job_name"] for job in jobs}
    original = json.loads((ROOT / "deploy/grafana/dashboards/online-lda.json").read_text())
    _, own = dashboard_of(release.objects)
    wait_for(lambda: len(found := filled(own)) > 20 and found == filled(original))
    assert filled(dashboard_of(render(release.values, "other"))[1]) == []


def test_the_pods_share_a_model_through_a_takeover_and_the_loss_of_the_broker(release, own_broker):
    everyone = [release.start(part) for part in ("trainer", "trainer", "scorer", "api")]
    *trainers, scorer, api = everyone
    prometheus = release.start_prometheus(everyone)

    def ask_api(method, path, token=TOKEN, **body):
        headers = {"Authorization": f"Bearer {token}"}
        return api.client.request(method, path, headers=headers, **body)

    # There is no model yet. Both trainers are ready, so that a rollout does not wait for ever.
    for pod in everyone:
        wait_for(lambda pod=pod: pod.passes("startup"))
        check_confinement(pod)
    wait_for(lambda: all(pod.passes("readiness") for pod in trainers))
    trainer, standby = sorted(trainers, key=lambda pod: gauge(pod.port, "standby"))
    assert [gauge(pod.port, "standby") for pod in (trainer, standby)] == [0, 1]
    assert [pod.passes("readiness") for pod in (scorer, api)] == [False, False]
    assert all(pod.passes("liveness") for pod in everyone)

    own_broker.send("docs", planted_records(1000))
    wait_for(lambda: all(pod.passes("readiness") for pod in everyone))
    document = {"documents": [json.loads(planted_records(1)[0])["text"]]}
    assert ask_api("POST", "/v1/score", json=document).json()["results"][0]["status"] == "ok"
    assert ask_api("POST", "/v1/score", "wrong", json=document).status_code == 401
    check_monitoring(release, prometheus)

    # A rollout: the trainer ends, its standby goes on from its snapshot, and a new standby starts.
    trainer.process.terminate()
    assert trainer.wait() == 0
    wait_for(lambda: gauge(standby.port, "standby") == 0)
    new_standby = release.start("trainer")
    own_broker.send("docs", planted_records(500, 1))
    wait_for(lambda: ask_api("GET", "/v1/model").json()["documents"]["learned"] == 1500)
    wait_for(lambda: len(own_broker.read("scores")) == 1500)
    wait_for(lambda: new_standby.passes("readiness"))

    own_broker.process.kill()
    new_scorer = release.start("scorer")
    wait_for(lambda: new_scorer.passes("startup"))
    readers = standby, scorer, new_scorer
    wait_for(lambda: all(pod.passes("readiness") is False for pod in readers))
    assert [pod.passes("readiness") for pod in (new_standby, api)] == [True, True]
    left = [new_standby, *readers, api]
    assert all(pod.passes("liveness") for pod in left)

    new_standby.process.terminate()
    new_standby.wait()  # before the others, so that it ends as a standby
    for pod in left:
        pod.process.terminate()
    for pod in trainer, *left:
        assert pod.wait() == 0
        levels = {json.loads(line)["level"].upper() for line in pod.process.log().splitlines()}
        assert levels <= {"INFO", "WARNING"}
        assert not list(pod.tmp.rglob("*.kernel")), "it had to compile"
