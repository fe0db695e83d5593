"""Starts a Kafka broker on this machine, and fills its topics with texts."""

import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kafka import KafkaAdminClient

from benchmarks.harness.corpus import write_texts
from benchmarks.harness.processes import ROOT, free_port, in_background, run_online_lda

_DEV_KAFKA = ROOT / "scripts" / "dev-kafka"


@contextmanager
def kafka_broker(folder: Path) -> Iterator[str]:
    """Run a broker that keeps its data in `folder`. Yields "host:port" once the broker answers."""
    port = free_port()
    address = f"127.0.0.1:{port}"
    subprocess.run([_DEV_KAFKA, "--fetch-only"], check=True)
    command = _DEV_KAFKA, "--port", port, "--dir", folder
    with in_background(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        KafkaAdminClient(
            bootstrap_servers=address, bootstrap_timeout_ms=90_000, reconnect_backoff_max_ms=500
        ).close()
        yield address


def feed(url: str, texts: Iterable[str], n_partitions: int, scratch: Path) -> None:
    """Create the Kafka topic at `url`, and send it the texts by way of a file in `scratch`."""
    path = write_texts(scratch / "feed.jsonl", texts)
    run_online_lda("feed", path, "--to", url, "--partitions", n_partitions)
