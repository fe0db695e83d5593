"""Starts a Kafka broker on this machine, and fills its topics with texts."""

import subprocess
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from kafka import KafkaAdminClient, KafkaProducer

from benchmarks.harness.corpus import write_texts
from benchmarks.harness.processes import ROOT, in_background, run_online_lda
from scripts.free_port import free_port

_DEV_KAFKA = ROOT / "scripts" / "dev-kafka"


@contextmanager
def kafka_broker(folder: Path) -> Iterator[str]:
    """Run a broker that keeps its data in `folder`. Yields "host:port" once the broker answers."""
    subprocess.run([_DEV_KAFKA, "--fetch-only"], check=True)
    port = free_port()
    address = f"127.0.0.1:{port}"
    command = _DEV_KAFKA, "--port", port, "--dir", folder
    with in_background(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        KafkaAdminClient(
            bootstrap_servers=address, bootstrap_timeout_ms=90_000, reconnect_backoff_max_ms=500
        ).close()
        yield address


def produce(address: str, topic: str, texts: Iterable[str]) -> None:
    """Send the texts as JSON to a new topic of one partition, batched as `online-lda feed` does."""
    with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
        admin.create_topics({topic: {"num_partitions": 1}}, wait_for_metadata=True)
    settings = {"compression_type": "lz4", "batch_size": 256 * 1024, "linger_ms": 20}
    with closing(KafkaProducer(bootstrap_servers=address, **settings)) as producer:
        for text in texts:
            producer.send(topic, msgspec.json.encode({"text": text}))
        producer.flush()


def feed(url: str, texts: Iterable[str], n_partitions: int, scratch: Path) -> None:
    """Create the Kafka topic at `url`, and send it the texts by way of a file in `scratch`."""
    path = write_texts(scratch / "feed.jsonl", texts)
    run_online_lda("feed", path, "--to", url, "--partitions", n_partitions)
