"""A real Kafka cluster of three brokers and a controller, whose brokers can be killed."""

import os
import secrets
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError, UnknownBrokerIdError

from scripts.free_port import free_port
from tests.processes import ROOT, background, require, wait_for

BROKERS, _CONTROLLER = (1, 2, 3), 9
OFFSETS = TopicPartition("__consumer_offsets", 0)  # its leader coordinates every group
_JAVA = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}
_PROPERTIES = {
    "broker.session.timeout.ms": 3000,  # after a kill, a broker stays the leader for this long
    "broker.heartbeat.interval.ms": 500,
    "replica.lag.time.max.ms": 5000,
    "auto.leader.rebalance.enable": "false",
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 2**23,
}


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack, self._id = folder, stack, secrets.token_hex(10) + "AA"
        self._ports = {node: free_port() for node in (*BROKERS, _CONTROLLER)}
        self.servers = [f"127.0.0.1:{self._ports[node]}" for node in BROKERS]
        self.processes = {}

    def url(self, *topics):
        return f"kafka://{','.join(self.servers)}/{','.join(topics)}"

    def start(self, node):
        role, listener = (
            ("broker", "PLAINTEXT") if node in BROKERS else ("controller", "CONTROLLER")
        )
        properties = _PROPERTIES | {
            "node.id": node,
            "process.roles": role,
            "listeners": f"{listener}://127.0.0.1:{self._ports[node]}",
            "controller.quorum.voters": f"{_CONTROLLER}@127.0.0.1:{self._ports[_CONTROLLER]}",
        }
        (folder := self._folder / str(node)).mkdir(exist_ok=True)
        (folder / "cluster.id").write_text(self._id)
        options = [part for pair in properties.items() for part in ("--set", "{}={}".format(*pair))]
        command = ROOT / "scripts" / "dev-kafka", "--dir", folder, *options
        self.processes[node] = self._stack.enter_context(
            background(*command, env=os.environ | _JAVA)
        )

    def kill(self, node):
        self.processes[node].send_signal(signal.SIGKILL)
        self.processes[node].wait()

    def ask(self, question):
        """Call a function with a new admin client, until the cluster can answer."""
        give_up_at = time.monotonic() + 120
        while True:
            try:
                timeouts = {"request_timeout_ms": 5000, "reconnect_backoff_max_ms": 200}
                with KafkaAdminClient(bootstrap_servers=self.servers, **timeouts) as admin:
                    return question(admin)
            except KafkaError as error:
                is_temporary = error.retriable or isinstance(error, UnknownBrokerIdError)
                if not is_temporary or time.monotonic() > give_up_at:
                    raise
            time.sleep(0.2)

    def partitions(self, *topics):
        """The metadata of the topics' partitions, or of all."""
        described = self.ask(lambda admin: admin.describe_topics(topics or None))
        return {
            TopicPartition(topic["name"], partition["partition_index"]): partition
            for topic in described
            for partition in topic["partitions"]
        }

    def leader(self, partition):
        return self.partitions(partition.topic).get(partition, {}).get("leader_id")

    def wait_until_whole(self):
        """Start any broker that is down, and wait until every replica is in sync."""
        for node in _CONTROLLER, *BROKERS:
            if node not in self.processes or self.processes[node].poll() is not None:
                self.start(node)

        def is_whole():
            time.sleep(0.2)
            is_up = len(self.ask(lambda admin: admin.describe_cluster())["brokers"]) == len(BROKERS)
            return is_up and all(
                p["leader_id"] >= 0 and len(p["isr_nodes"]) == len(p["replica_nodes"])
                for p in self.partitions().values()
            )

        wait_for(is_whole, 180)

    def topic(self, name, replicas, **configs):
        """`replicas` has each partition's brokers, with its leader first."""
        configs = {key.replace("_", "."): str(value) for key, value in configs.items()}
        settings = {"assignments": dict(enumerate(replicas)), "configs": configs}
        self.ask(lambda admin: admin.create_topics({name: settings}, wait_for_metadata=True))
        return name

    def move_leader(self, partition, to=None):
        before = self.partitions(partition.topic)[partition]
        successors = {to} if to else {*before["isr_nodes"]} - {before["leader_id"]}
        replicas = sorted(before["replica_nodes"], key=lambda broker: broker not in successors)
        self.ask(lambda admin: admin.alter_partition_reassignments({partition: replicas}))
        self._elect(partition, replicas[0], unclean=False)

    @contextmanager
    def losing_records(self, partition):
        """What a partition of two replicas gets during the block is lost in an unclean election."""
        before = self.partitions(partition.topic)[partition]
        leader = before["leader_id"]
        (follower,) = {*before["replica_nodes"]} - {leader}
        self.kill(follower)
        wait_for(lambda: self.partitions(partition.topic)[partition]["isr_nodes"] == [leader])
        yield
        self.kill(leader)
        self.start(follower)
        self._elect(partition, follower, unclean=True)
        self.start(leader)

    def send(self, partition, values):
        with KafkaProducer(
            bootstrap_servers=self.servers, reconnect_backoff_max_ms=200
        ) as producer:
            place = {"topic": partition.topic, "partition": partition.partition}
            for delivery in [producer.send(value=value, **place) for value in values]:
                delivery.get(60)

    def read(self, topic):
        with KafkaConsumer(bootstrap_servers=self.servers) as consumer:
            consumer.assign(partitions := [*self.partitions(topic)])
            consumer.seek_to_beginning()
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                records += [record for part in consumer.poll(200).values() for record in part]
            return records

    def committed(self, group):
        offsets = self.ask(lambda admin: admin.list_group_offsets(group)[group])
        return {partition: at.offset for partition, at in offsets.items()}

    def _elect(self, partition, broker, unclean):
        def is_elected():
            wanted = {partition.topic: [partition.partition]}
            self.ask(lambda admin: admin.elect_leaders(int(unclean), wanted, raise_errors=False))
            time.sleep(0.2)
            return self.leader(partition) == broker

        wait_for(is_elected, 120)


@contextmanager
def running(folder):
    require("java", "mvn")
    subprocess.run([ROOT / "scripts" / "dev-kafka", "--fetch-only"], check=True)
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        try:
            cluster.wait_until_whole()
        except Exception:
            print(*(process.log() for process in cluster.processes.values()))
            raise
        yield cluster
