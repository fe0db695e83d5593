import json
import re
import subprocess

import httpx
import pytest
import yaml
from distributed import Client

from tests.deploy.stack import PROMETHEUS, compose, running
from tests.processes import ROOT, get, require, wait_for

GRAFANA = ROOT / "deploy" / "grafana"
PANELS = json.loads((GRAFANA / "dashboards" / "online-lda.json").read_text())["panels"]
SERVERS = "cluster-trainer", "scorer", "api"


@pytest.fixture(scope="module")
def stack(broker, tmp_path_factory):
    """The trainer starts the model, and then leaves it to the cluster."""
    with running(broker, tmp_path_factory.mktemp("stack")) as stack:
        wanted = compose()["services"]["topics"]["environment"]
        for name in wanted["TOPICS"].split():
            broker.topic(int(wanted["PARTITIONS"]), name)
        stack.start_prometheus()
        for name in "feeder", "trainer", "scorer", "api", "worker", "scheduler":
            stack.start(name)
        wait_for(lambda: get(stack.ports["api"], "/readyz"), 120)
        stack.start("cluster-trainer")
        wait_for(lambda: stack.query("min(up)") == [1])
        assert stack.is_healthy("trainer")
        wait_for(lambda: sorted(stack.query("online_lda_standby")) == [0, 1])
        wait_for(lambda: not stack.query('ALERTS{alertname=~"Trainer.*"}'))  # even pending
        stack.processes["trainer"].terminate()
        for name in *SERVERS, "worker", "scheduler":
            wait_for(lambda name=name: stack.is_healthy(name))
        yield stack


def test_every_panel_has_data(stack):
    targets = [target for panel in PANELS for target in panel.get("targets", [])]
    empty = {target["expr"].replace("$__rate_interval", "20s") for target in targets}
    assert len(empty) > 30

    def are_all_filled():
        url = f"http://127.0.0.1:{stack.ports['api']}/v1/score"
        httpx.post(url, json={"documents": ["a sparse matrix"]}, timeout=60).raise_for_status()
        empty.difference_update([query for query in empty if stack.query(query)])
        return not empty

    try:
        wait_for(are_all_filled)
    finally:
        print(empty)
    wait_for(lambda: stack.query('online_lda_scorer_documents_total{status="ok"} > 0'))


def test_the_docs_list_every_metric_and_the_alerts_use_only_those(stack):
    require("promtool")
    names = set()
    for page in (get(stack.ports[name], "/metrics") for name in SERVERS):
        subprocess.run(["promtool", "check", "metrics"], input=page, text=True, check=True)
        names.update(re.findall(r"# TYPE online_lda_(\w+)", page))
    reference = (ROOT / "docs" / "reference" / "metrics.md").read_text()
    assert set(re.findall(r"^\| `online_lda_(\w+)", reference, re.M)) == names
    alerts = (PROMETHEUS / "alerts.yml").read_text().replace("(_scorer)?", "_scorer")
    assert set(re.findall(r"online_lda_(\w+?)(?:_count)?\b", alerts)) <= names


def test_a_worker_has_no_memory_limit_at_which_to_pause(stack):
    with Client(stack.local("scheduler", "tcp://scheduler:8786"), set_as_default=False) as client:
        (worker,) = client.scheduler_info()["workers"].values()
    assert not worker["memory_limit"]


def test_the_services_stop_cleanly(stack):
    for name in "feeder", "trainer", *SERVERS:
        process = stack.processes[name]
        process.terminate()
        assert process.wait(30) == 0, (name, process.log())
    assert json.loads(stack.broker.read("scores")[0].value)["source"].startswith("docs/")


def test_each_alert_is_tested_firing_and_quiet_and_has_advice():
    require("promtool")
    tests = ROOT / "tests" / "deploy" / "alerts.test.yml"
    subprocess.run(["promtool", "check", "config", PROMETHEUS / "prometheus.yml"], check=True)
    subprocess.run(["promtool", "test", "rules", tests], check=True)
    alerts = set(re.findall(r"- alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text()))
    cases = [
        c for t in yaml.safe_load(tests.read_text())["tests"] for c in t.get("alert_rule_test", [])
    ]
    for fires in True, False:
        assert {case["alertname"] for case in cases if ("exp_alerts" in case) == fires} == alerts
    guide = (ROOT / "docs" / "guides" / "monitoring.md").read_text()
    assert set(re.findall(r"^## (\w+)$", guide, re.M)) == alerts


def test_images_are_pinned_ports_are_on_loopback_and_our_volumes_are_writable():
    dockerfile = (ROOT / "Dockerfile").read_text()
    owned = re.search(r"install -d -o lda -g lda (.+)", dockerfile)[1].split()
    assert re.search(r"useradd --uid (\d+) .*\nUSER \1\n", dockerfile, re.S)
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        mounts = [volume.split(":") for volume in service.get("volumes", [])]
        assert all((ROOT / host).exists() for host, *_ in mounts if host.startswith("."))
        if "build" in service:
            assert all(inside in owned for _, inside, *_ in mounts)
        else:
            assert re.search(r":v?\d+\.\d+\.\d+$", service["image"])


def test_the_documented_way_to_stop_names_every_profile():
    guide = (ROOT / "docs" / "guides" / "operations.md").read_text()
    (options,) = re.findall(r"`docker compose (.*)down --volumes`", guide)
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    profiles = {profile for service in services.values() for profile in service.get("profiles", [])}
    assert set(re.findall(r"--profile (\w+)", options)) == profiles


def test_the_panels_use_the_provisioned_data_source_and_do_not_overlap():
    file = GRAFANA / "provisioning" / "datasources" / "prometheus.yml"
    (source,) = yaml.safe_load(file.read_text())["datasources"]
    assert {panel["datasource"]["uid"] for panel in PANELS if "targets" in panel} == {source["uid"]}
    boxes = [panel["gridPos"] for panel in PANELS]
    cells = [(b["x"] + x, b["y"] + y) for b in boxes for x in range(b["w"]) for y in range(b["h"])]
    assert len(set(cells)) == len(cells)
