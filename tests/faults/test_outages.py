"""The broker goes away, and comes back as it was or as another."""

import signal
import time

from tests import brokers
from tests.corpus import planted_records
from tests.processes import COMMAND, background, consumed, free_port, get, info, wait_for


def test_down_at_the_start_restarted_hung_and_made_again(model, tmp_path, long):
    port, metrics = free_port(), free_port()
    train = "train", f"kafka://127.0.0.1:{port}/docs", "--model", model, "--snapshot-every", 0

    def shows(line):
        return lambda: f"\nonline_lda_{line}\n" in (get(metrics, "/metrics") or "")

    def learns(broker, total):
        broker.send("docs", planted_records(total - consumed(model), total))
        wait_for(lambda: consumed(model) == total, 90)
        wait_for(shows("kafka_up 1.0"))

    with brokers.running(tmp_path / "first", port) as broker:
        broker.send(broker.topic(name="docs"), planted_records(10))
        broker.process.terminate()
        broker.process.wait(60)
    with background(*COMMAND, *train, "--metrics-port", metrics, "--on-gap", "skip") as trainer:
        try:
            wait_for(shows("kafka_up 0.0"))
            assert "waiting" in trainer.log()
            assert get(metrics, "/healthz") and not get(metrics, "/readyz")  # noqa: PT018
            with brokers.running(tmp_path / "first", port) as broker:
                wait_for(lambda: consumed(model) == 10, 90)
                broker.process.send_signal(signal.SIGSTOP)
                wait_for(shows("kafka_up 0.0"))
                time.sleep(60 if long else 0)
                broker.process.send_signal(signal.SIGCONT)
                learns(broker, 20)
            wait_for(shows("kafka_up 0.0"))
            with brokers.running(tmp_path / "first", port) as broker:
                learns(broker, 30)
            assert info(model)["gaps"] == 0
            with brokers.running(tmp_path / "second", port) as broker:
                broker.send(broker.topic(name="docs"), planted_records(70))
                wait_for(lambda: consumed(model) == 100, 90)
                wait_for(shows("kafka_gaps_total 1.0"))
                assert "what docs/0 had from offset 30 is lost" in trainer.log()
                trainer.terminate()
                assert trainer.wait(30) == 0
        finally:
            print(trainer.log())
    assert info(model)["documents"] == {"learned": 100, "empty": 0, "rejected": 0}
