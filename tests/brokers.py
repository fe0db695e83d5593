"""Real Apache Kafka brokers, each with a plain and a secured listener."""

import os
import subprocess
import uuid
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import RetriableError

from online_lda_workers.io.kafka.workarounds import forbid_topic_creation
from scripts.free_port import free_port
from tests.processes import ROOT, background, require, wait_for

PASSWORD = "correct-horse"
# A short-lived broker spends most of its time in the optimising compiler.
_JAVA = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}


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

    def delete(self, topic):
        """The controller answers before the broker has heard of the change, so this waits."""
        self.admin.delete_topics([topic])
        wait_for(lambda: topic not in self.admin.list_topics())

    def add_partition(self, topic):
        def count():
            return len(self.admin.describe_topics([topic])[0]["partitions"])

        self.admin.create_partitions({topic: (wanted := count() + 1)})
        wait_for(lambda: count() == wanted)

    def groups(self):
        return {group["group_id"] for group in self.admin.list_groups()}

    def start_group_coordinator(self):
        """It starts on first use, which can take longer than a short run waits to commit."""

        def answers():
            with suppress(RetriableError):
                return self.admin.list_group_offsets("nobody")

        wait_for(answers)

    def producer(self, **settings):
        return closing(KafkaProducer(bootstrap_servers=f"127.0.0.1:{self.port}", **settings))

    def send(self, topic, values, partition=0, timestamp_ms=None, **settings):
        with self.producer(**settings) as producer:
            place = {"partition": partition, "timestamp_ms": timestamp_ms}
            for delivery in [producer.send(topic, value, b"key", **place) for value in values]:
                delivery.get(30)

    def send_at_once(self, topic, values):
        """Send in one transaction, so that a live reader sees all of the records or none."""
        with self.producer(transactional_id=topic) as producer:
            producer.init_transactions()
            producer.begin_transaction()
            for delivery in [producer.send(topic, value, partition=0) for value in values]:
                delivery.get(30)
            producer.commit_transaction()

    def read(self, topic):
        with KafkaConsumer(bootstrap_servers=f"127.0.0.1:{self.port}") as consumer:
            # Its last request for metadata can wait in the broker behind a fetch, even after it has
            # closed, and would bring back a topic that the test deletes meanwhile.
            forbid_topic_creation(consumer)
            partitions = [TopicPartition(topic, p) for p in consumer.partitions_for_topic(topic)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                records += [record for part in consumer.poll(200).values() for record in part]
            return records


def make_certificate(folder):
    folder.mkdir(exist_ok=True)
    (folder / "keys.p12").unlink(missing_ok=True)
    store = ["-keystore", folder / "keys.p12", "-storepass", PASSWORD, "-alias", "broker"]
    name = ["-dname", "CN=localhost", "-ext", "san=ip:127.0.0.1", "-keyalg", "EC"]
    for action in (["-genkeypair", *name], ["-exportcert", "-rfc", "-file", folder / "ca.pem"]):
        subprocess.run(["keytool", *action, *store], check=True, capture_output=True)
    return folder / "ca.pem"


@contextmanager
def running(folder, port, more_properties=()):
    """The same folder gives the same cluster again. The broker is killed after the block."""
    require("java", "keytool", "mvn")
    script = ROOT / "scripts" / "dev-kafka"
    subprocess.run([script, "--fetch-only"], check=True)
    certificate, secure_port = make_certificate(folder), free_port()
    properties = [
        f"listeners=PLAINTEXT://127.0.0.1:{port},SASL_SSL://127.0.0.1:{secure_port},"
        "CONTROLLER://@CONTROLLER@",
        f"ssl.keystore.location={folder / 'keys.p12'}",
        f"ssl.keystore.password={PASSWORD}",
        "log.cleaner.backoff.ms=200",
        "broker.session.timeout.ms=60000",  # after a longer stall, the broker refuses requests
        "broker.heartbeat.interval.ms=500",
        "sasl.enabled.mechanisms=PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config="
        f'org.apache.kafka.common.security.plain.PlainLoginModule required user_lda="{PASSWORD}";',
        *more_properties,
    ]
    overrides = [part for text in properties for part in ("--set", text)]
    with background(
        script, "--port", port, "--dir", folder, *overrides, env=os.environ | _JAVA
    ) as process:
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
