"""Real Dask processes and a real broker. Whatever dies, each record affects the model once."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import Future
from contextlib import ExitStack, closing
from unittest.mock import Mock

import psutil
import pytest
from kafka import TopicPartition

from online_lda import load
from online_lda._snapshots.stores import open_store
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.fetching import Fetch
from online_lda_workers.io.kafka.spans import Span, split_spans
from online_lda_workers.io.kafka.topic_logs import TopicLogs
from online_lda_workers.train.cluster import supervision
from online_lda_workers.train.cluster.connection import ClusterOptions, Connection
from online_lda_workers.train.cluster.dispatch import Dispatch
from scripts.free_port import free_port
from tests.corpus import planted_records, recovery
from tests.processes import (
    COMMAND,
    background,
    consumed,
    get,
    info,
    refusal,
    require,
    run,
    wait_for,
)

DASK = sys.executable, "-m", "dask"
QUIET = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def assert_learned_once(model, n_docs):
    """Check that each document was learned once. The vocabulary's unit grows with each one."""
    learner = open_store(model).read_newest().learner()
    assert info(model)["documents"]["learned"] == learner.documents_stepped == n_docs
    assert learner.history.tokens.sum() == pytest.approx(30 * n_docs, abs=1)
    fading = 2 ** (n_docs / 50_000)
    assert learner.vocabulary.unit == pytest.approx(fading, rel=1e-9)
    assert recovery(load(model)).min() > 0.9


def test_a_model_moves_between_one_process_and_local_workers(broker, model):
    topic = broker.topic()  # one partition, for two workers
    train = "train", broker.url(topic), "--model", model, "-k", 5, "--snapshot-every", 0
    broker.send(topic, planted_records(300))
    run(*train, "--until-end")
    with broker.producer(transactional_id=topic) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(topic, b"aborted").get(30)
        producer.abort_transaction()
    broker.send(topic, [*planted_records(8000, 1), b"{bad", None])
    with background(*COMMAND, *train, "--workers", 2, start_new_session=True) as trainer:
        wait_for(lambda: consumed(model) == 8302, 90)
        family = [psutil.Process(trainer.pid), *psutil.Process(trainer.pid).children()]
        listening = [c for p in family for c in p.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
        broker.add_partition(topic)
        wait_for(lambda: "new partitions" in trainer.log())
        broker.send(topic, planted_records(3), partition=1)  # a slow stream gets short rounds
        wait_for(lambda: consumed(model) == 8305)
        os.killpg(trainer.pid, signal.SIGINT)  # as Ctrl-C does
        assert trainer.wait(60) == 0
        assert "Traceback" not in trainer.log()
        assert not psutil.wait_procs(family[1:], 10)[1]
    broker.send(topic, planted_records(100))
    run(*train, "--until-end")
    assert_learned_once(model, 8403)
    assert info(model)["documents"] == {"learned": 8403, "empty": 1, "rejected": 1}
    (letter,) = map(json.loads, (model / "dead-letters.jsonl").read_text().splitlines())
    assert (letter["source"], letter["record"]) == (f"{topic}/0/8302", "{bad")


def test_a_gap_is_reported_in_full_and_loses_nothing_that_was_learned(broker, model):
    topic, port = broker.topic(), free_port()
    train = "train", broker.url(topic), "--model", model, "--workers", 1
    with background(*COMMAND, *train, "--snapshot-every", 3600, "--metrics-port", port) as trainer:
        broker.send(topic, planted_records(300))
        wait_for(lambda: '"learned"} 300.0' in (get(port, "/metrics") or ""), 90)
        trainer.send_signal(signal.SIGSTOP)
        broker.send(topic, planted_records(2100))
        broker.admin.delete_records({TopicPartition(topic, 0): 2300})
        trainer.send_signal(signal.SIGCONT)
        assert trainer.wait(60) == 1
        assert f"offsets 300 to 2299 of {topic}/0" in trainer.log()
    assert consumed(model) == 300


def test_a_live_worker_whose_task_hangs_is_left_out(monkeypatch):
    monkeypatch.setattr(supervision, "_SHORTEST_DEADLINE_SECONDS", 0)
    connection = Mock(threads=lambda: ["a", "b"], run=lambda _: Future())
    work = Mock(workers=set, slow_workers=lambda: {"a"})
    supervisor = supervision.Supervisor(connection, Mock(), work)
    supervisor.refresh_workers()
    assert supervisor.attempt(Mock()) is None
    work.forget.assert_called_once()
    assert wait_for(lambda: supervisor.refresh_workers() or supervisor.threads) == ["b"]


@pytest.fixture
def tls(tmp_path):
    """Dask's own settings, as a user would give them."""
    require("openssl")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    kind = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=t"
    command = ["openssl", "req", "-x509", *kind, "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    settings = {"CA_FILE": certificate}
    for role in "SCHEDULER", "WORKER", "CLIENT":
        settings |= {f"{role}__KEY": key, f"{role}__CERT": certificate}
    return {f"DASK_DISTRIBUTED__COMM__TLS__{name}": str(file) for name, file in settings.items()}


def test_workers_the_scheduler_and_the_trainer_come_and_go(broker, model, tls):
    topic, address, port = broker.topic(3), f"tls://127.0.0.1:{free_port()}", free_port()
    train = "train", broker.url(topic), "--model", model, "-k", 5, "--cluster", address
    train += "--snapshot-every", 0, "--batch-size", 64, "--metrics-port", port
    sent = []
    with ExitStack() as stack:
        stack.callback(lambda: print(broker.process.log()))

        def start(*command):
            process = stack.enter_context(background(*command, env=os.environ | tls))
            stack.callback(lambda: print(process.log()))  # shown if the test fails
            return process

        def start_scheduler():
            return start(*DASK, "scheduler", "--host", address, *QUIET)

        def start_worker(n_threads=1):
            options = "--host", "127.0.0.1", "--no-nanny", "--nthreads", n_threads, *QUIET
            return start(*DASK, "worker", address, *options)

        def has_workers(n):
            wait_for(lambda: f"cluster_workers {n}.0" in (get(port, "/metrics") or ""), 90)

        def goes_on():
            """Returns with further rounds under way, for the next fault to hit."""
            sent.append(records := planted_records(4000, len(sent)))
            broker.send(topic, records, partition=len(sent) % 3)
            before = min(consumed(model), 4000 * len(sent) - 1)
            wait_for(lambda: consumed(model) > before, 90)

        trainer = start(*COMMAND, *train)
        wait_for(lambda: "cannot reach the scheduler" in trainer.log())
        scheduler, first, second = start_scheduler(), start_worker(), start_worker()
        has_workers(2)
        goes_on()
        first.send_signal(signal.SIGSTOP)
        has_workers(1)
        goes_on()
        second.kill()
        has_workers(0)
        first.send_signal(signal.SIGCONT)  # with results that are no longer wanted
        goes_on()
        scheduler.kill()
        first.kill()
        start_scheduler()
        leaver = start_worker()
        goes_on()
        trainer.kill()
        trainer = start(*COMMAND, *train)
        goes_on()
        leaver.terminate()
        has_workers(0)
        start_worker(n_threads=6)  # enough for the statistics to be merged as a tree
        goes_on()
        wait_for(lambda: consumed(model) == 4000 * len(sent), 90)
        trainer.terminate()
        assert (trainer.wait(30), "Traceback" in trainer.log()) == (0, False)
        assert_learned_once(model, 4000 * len(sent))
        assert "distributed.comm.tls" in refusal(*train)


def test_a_worker_leaves_just_before_the_model_is_sent(caplog):
    address, gone = (f"tcp://127.0.0.1:{free_port()}" for _ in range(2))
    with background(*DASK, "scheduler", "--host", address, *QUIET) as dask, ExitStack() as stack:
        wait_for(lambda: "Scheduler at" in dask.log())
        connection, work = Connection(ClusterOptions(address=address), stack), Mock()
        supervisor = supervision.Supervisor(connection, Mock(), work)
        supervisor.threads = [gone]
        dispatch = Dispatch(connection.client, None, [[]], [gone], 0)
        wait_for(lambda: supervisor.attempt(lambda: dispatch.results("model")) or work.mock_calls)
    work.forget.assert_called_once()
    assert "a worker or the scheduler has dropped out" in caplog.text


def test_records_that_are_deleted_before_a_worker_reads_them(broker):
    topic = broker.topic()
    broker.send(topic, planted_records(10))
    partition, cluster = TopicPartition(topic, 0), Cluster((f"127.0.0.1:{broker.port}",), {})
    with closing(TopicLogs(cluster, (topic,))) as logs:
        broker.admin.delete_records({partition: 4})
        spans = [Span(partition, logs.identity(topic), 1, 8), Span(partition, "another", 0, 5)]
        fetch = Fetch(logs)
        found = [record.number for part in fetch.records(spans) for record in part]
    assert found == [4, 5, 6, 7]
    assert fetch.losses == [
        (f"offsets 1 to 3 of {topic}/0 were deleted before they were read", 3),
        (f"offsets 0 to 4 of {topic}/0 are lost: the topic was recreated", None),
    ]


@pytest.mark.parametrize("n_parts", [1, 2, 7, 100])
def test_parts_are_even_and_have_each_offset_once(n_parts):
    spans = [Span("a", "", 5, 40), Span("b", "", 0, 1), Span("c", "", 9, 30)]
    parts = [
        [(s.partition, n) for s in part for n in range(s.start, s.stop)]
        for part in split_spans(spans, n_parts)
    ]
    assert [place for part in parts for place in part] == [
        (s.partition, n) for s in spans for n in range(s.start, s.stop)
    ]
    assert len(parts) <= n_parts
    assert max(map(len, parts)) == -(-57 // n_parts)
