import json
import math
import socket
from urllib.parse import quote

from scripts.free_port import free_port
from tests.corpus import planted_records
from tests.processes import COMMAND, background, get, refusal, require, wait_for


def query(port, expression):
    answer = get(port, f"/api/v1/query?query={quote(expression)}")
    found = json.loads(answer)["data"]["result"] if answer else []
    return float(found[0]["value"][1]) if found else math.nan


def test_prometheus_scrapes_the_elbo_and_the_throughput(broker, model, tmp_path):
    require("prometheus", "promtool")
    topic, port, web = broker.topic(), free_port(), free_port()
    job = {"job_name": "trainer", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    config = tmp_path / "prometheus.yml"
    config.write_text(json.dumps({"global": {"scrape_interval": "250ms"}, "scrape_configs": [job]}))
    prometheus = [
        "prometheus",
        f"--config.file={config}",
        f"--storage.tsdb.path={tmp_path / 'data'}",
        f"--web.listen-address=127.0.0.1:{web}",
    ]
    train = ["train", broker.url(topic), "--model", model, "-k", 5, "--metrics-port", port]
    learned = 'online_lda_documents_total{outcome="learned"}'
    with background(*prometheus), background(*COMMAND, *train):
        wait_for(lambda: get(port, "/readyz") and get(port, "/healthz"))
        broker.send(topic, [*planted_records(256), b"", b"{bad"])
        wait_for(lambda: query(web, learned) == 256)
        first = wait_for(lambda: (elbo := query(web, "online_lda_elbo_per_token")) < 0 and elbo)
        broker.send(topic, planted_records(4096))
        wait_for(lambda: query(web, "sum(online_lda_documents_total)") == 256 + 2 + 4096)
        wait_for(lambda: query(web, "online_lda_tokens_total") == 30 * (256 + 4096))

        def last(series):  # a scrape that times out hides every series until the next one
            return query(web, f"last_over_time(online_lda_{series}[1m])")

        assert first + 1 < last("elbo_per_token") < 0
        assert query(web, f"rate({learned}[1m])") > 0
        assert last("vocabulary_words") == 200
        assert 0 < last("step_size") < 1
        assert last('stage_seconds_count{stage="e_step"}') >= 17
        lag = f'online_lda_kafka_lag_records{{topic="{topic}",partition="0"}}'
        wait_for(lambda: query(web, lag) == 0)
        wait_for(lambda: query(web, "time() - online_lda_snapshot_timestamp_seconds") < 60)


def test_a_port_that_is_taken(model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f":{port}" in refusal("train", "-", "--model", model, "--metrics-port", port)
