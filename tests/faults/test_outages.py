"""The broker goes down, and comes back either with its data or as a new cluster."""

import shutil
import signal
import time
from contextlib import ExitStack

import pytest

from scripts.free_port import free_port
from tests import brokers
from tests.corpus import planted_records, write_lines
from tests.processes import COMMAND, background, consumed, get, info, refusal, run, wait_for


def running(folder, port):
    """After a kill, a broker's successor waits until its session has timed out."""
    return brokers.running(folder, port, ["broker.session.timeout.ms=3000"])


def test_down_at_the_start_restarted_hung_and_recreated(model, tmp_path, long):
    port, metrics = free_port(), free_port()
    train = "train", f"kafka://127.0.0.1:{port}/docs", "--model", model, "--snapshot-every", 0

    def shows(line):
        return lambda: f"\nonline_lda_{line}\n" in (get(metrics, "/metrics") or "")

    def learns(broker, total):
        broker.send("docs", planted_records(total - consumed(model), total))
        wait_for(lambda: consumed(model) == total, 90)
        wait_for(shows("kafka_up 1.0"))

    with running(tmp_path / "first", port) as broker:
        broker.send(broker.topic(name="docs"), planted_records(10))
        broker.process.terminate()
        broker.process.wait(60)
    with background(*COMMAND, *train, "--metrics-port", metrics, "--on-gap", "skip") as trainer:
        try:
            wait_for(shows("kafka_up 0.0"))
            wait_for(lambda: "waiting" in trainer.log())
            assert get(metrics, "/healthz") and not get(metrics, "/readyz")  # noqa: PT018
            with running(tmp_path / "first", port) as broker:
                wait_for(lambda: consumed(model) == 10, 90)
                broker.process.send_signal(signal.SIGSTOP)
                wait_for(shows("kafka_up 0.0"))
                time.sleep(60 if long else 0)
                broker.process.send_signal(signal.SIGCONT)
                learns(broker, 20)
            wait_for(shows("kafka_up 0.0"))
            with running(tmp_path / "first", port) as broker:
                learns(broker, 30)
            assert info(model)["gaps"] == 0
            (tmp_path / "copy").mkdir()  # the model's other files come and go while it refines
            shutil.copy(model / "latest.safetensors", tmp_path / "copy")
            with running(tmp_path / "second", port) as broker:
                broker.send(broker.topic(name="docs"), planted_records(70))
                wait_for(lambda: consumed(model) == 100, 90)
                wait_for(shows("kafka_gaps_total 1.0"))
                assert "the records of docs/0 from offset 30 are lost" in trainer.log()
                trainer.terminate()
                assert trainer.wait(30) == 0
                strict = "train", broker.url("docs"), "--model", tmp_path / "copy"
                assert "it or its cluster was recreated" in refusal(*strict)
        finally:
            print(trainer.log())
    assert info(model)["documents"] == {"learned": 100, "empty": 0, "rejected": 0}


@pytest.mark.long
def test_a_backlog_is_finished_after_a_restart_and_lost_dead_letters_hold_a_file(model, tmp_path):
    port, other = free_port(), tmp_path / "other"
    settings = [b"max.partition.fetch.bytes=1000", b"delivery.timeout.ms=3000"]
    config = write_lines(tmp_path / "config", [*settings, b"request.timeout.ms=2000"])
    common = "--kafka-config", config, "--snapshot-every", 0, "--batch-size", 10
    file = write_lines(tmp_path / "docs", [*planted_records(2000), b"{bad", b"oil"])
    from_file = "train", file, "--model", other, *common
    with ExitStack() as stack:
        with running(tmp_path / "kafka", port) as broker:
            broker.send(broker.topic(name="docs"), planted_records(2000))
            commands = {
                model: ("train", broker.url("docs"), "--model", model, "--until-end", *common),
                other: (*from_file, "--dead-letters", broker.url("dead")),
            }
            trainers = []
            for folder, command in commands.items():
                trainers.append(stack.enter_context(background(*COMMAND, *command)))
                wait_for(lambda folder=folder: consumed(folder))
                trainers[-1].send_signal(signal.SIGSTOP)
        assert max(consumed(model), consumed(other)) < 1000
        for trainer in trainers:
            trainer.send_signal(signal.SIGCONT)
        with_topic, with_file = trainers
        assert with_file.wait(90) == 1
        assert "cannot write to topic dead" in with_file.log()
        assert consumed(other) <= 2000
        wait_for(lambda: "does not answer" in with_topic.log())
        with running(tmp_path / "kafka", port):
            assert with_topic.wait(90) == 0, with_topic.log()
    assert info(model)["documents"] == {"learned": 2000, "empty": 0, "rejected": 0}
    run(*from_file)
    assert info(other)["documents"] == {"learned": 2001, "empty": 0, "rejected": 1}
