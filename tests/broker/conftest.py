"""One real Apache Kafka broker for all of these tests, with a plain and a secured listener."""

import signal
import subprocess
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from tests.processes import ROOT, background, free_port, require

PASSWORD = "correct-horse"


@dataclass
class Broker:
    process: subprocess.Popen
    port: int
    secure_port: int
    certificate: Path
    admin: KafkaAdminClient

    def url(self, *topics):
        return f"kafka://127.0.0.1:{self.port}/{','.join(topics)}"

    def topic(self, partitions=1, name=None):
        name = name or f"t{uuid.uuid4().hex[:8]}"
        self.admin.create_topics({name: {"num_partitions": partitions}}, wait_for_metadata=True)
        return name

    def producer(self, **settings):
        return closing(KafkaProducer(bootstrap_servers=f"127.0.0.1:{self.port}", **settings))

    def send(self, topic, values, partition=0, timestamp_ms=None, **settings):
        with self.producer(**settings) as producer:
            place = {"partition": partition, "timestamp_ms": timestamp_ms}
            for delivery in [producer.send(topic, value, b"key", **place) for value in values]:
                delivery.get(30)

    def read(self, topic):
        with KafkaConsumer(bootstrap_servers=f"127.0.0.1:{self.port}") as consumer:
            partitions = [TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            return [next(consumer) for _ in range(sum(consumer.end_offsets(partitions).values()))]


def make_certificate(folder):
    store = ["-keystore", folder / "keys.p12", "-storepass", PASSWORD, "-alias", "broker"]
    name = ["-dname", "CN=localhost", "-ext", "san=ip:127.0.0.1", "-keyalg", "EC"]
    for action in (["-genkeypair", *name], ["-exportcert", "-rfc", "-file", folder / "ca.pem"]):
        subprocess.run(["keytool", *action, *store], check=True, capture_output=True)
    return folder / "ca.pem"


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    require("java", "keytool", "mvn")
    script, folder = ROOT / "scripts" / "dev-kafka", tmp_path_factory.mktemp("kafka")
    subprocess.run([script, "--fetch-only"], check=True)
    certificate, port, secure_port = make_certificate(folder), free_port(), free_port()
    properties = [
        f"listeners=PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{secure_port},"
        "CONTROLLER://@CONTROLLER@",
        f"ssl.keystore.location={folder / 'keys.p12'}",
        f"ssl.keystore.password={PASSWORD}",
        "sasl.enabled.mechanisms=PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config="
        f'org.apache.kafka.common.security.plain.PlainLoginModule required user_lda="{PASSWORD}";',
    ]
    overrides = [part for text in properties for part in ("--set", text)]
    with background(script, "--port", port, "--dir", folder, *overrides) as process:
        try:
            admin = KafkaAdminClient(
                bootstrap_servers=f"127.0.0.1:{port}",
                bootstrap_timeout_ms=90_000,
                reconnect_backoff_max_ms=500,
            )
        finally:
            print(process.log())  # shown if the broker did not start
        with admin:
            yield Broker(process, port, secure_port, certificate, admin)
        process.send_signal(signal.SIGTERM)
        process.wait(60)
