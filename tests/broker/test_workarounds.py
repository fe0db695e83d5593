"""Each test shows a fault in a plain kafka-python. When one fails, its workaround can go."""

import subprocess
import sys
import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, KafkaTimeoutError

from online_lda import load
from scripts.free_port import free_port
from tests.processes import run, wait_for

PATCH = "import online_lda_workers.io.kafka.workarounds"


@pytest.fixture
def address(broker):
    return f"127.0.0.1:{broker.port}"


def unpatched(program, *arguments):
    """Run a program in a process that has not imported the workarounds. Returns all its output."""
    command = [sys.executable, "-c", f"import sys, kafka\n{program}", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return done.stdout + done.stderr


def test_an_emptied_transaction_marker_crashes_the_consumer(broker, address, model):
    configs = {"cleanup.policy": "compact", "segment.ms": "1", "delete.retention.ms": "1"}
    settings = {"num_partitions": 1, "configs": configs | {"min.cleanable.dirty.ratio": "0"}}
    broker.admin.create_topics({"markers": settings}, wait_for_metadata=True)
    with broker.producer(transactional_id="markers") as dying:
        dying.init_transactions()
        dying.begin_transaction()
        dying.send("markers", b"aborted", b"a").get(30)
        with broker.producer(transactional_id="markers") as restarted:
            restarted.init_transactions()
    read = """
consumer = kafka.KafkaConsumer(bootstrap_servers=sys.argv[1], isolation_level="read_committed")
consumer.assign([kafka.TopicPartition("markers", 0)])
consumer.seek_to_beginning()
consumer.poll(5000), consumer.poll(0)
"""

    def crashes():
        broker.send("markers", [b"oil"])  # only a segment that is no longer the last is compacted
        time.sleep(0.3)
        return "StopIteration raised unpacking" in unpatched(read, address)

    wait_for(crashes, 40)
    run("train", broker.url("markers"), "--model", model, "--until-end")
    assert load(model).words == ("oil",)


def test_a_member_drops_the_epoch_of_its_committed_offset(broker, address):
    broker.send(topic := broker.topic(), [b"oil"])
    program = """
partition = kafka.TopicPartition(sys.argv[2], 0)
consumer = kafka.KafkaConsumer(bootstrap_servers=sys.argv[1], group_id=sys.argv[2])
consumer.commit({partition: kafka.OffsetAndMetadata(1, "", 0)})
consumer.assign([partition])
consumer.position(partition)
print(tuple(consumer._subscription.assignment[partition].position))
"""
    assert "(1, '', -1)" in unpatched(program, address, topic)


def test_an_empty_fetch_erases_the_epoch(broker, address):
    broker.send(topic := broker.topic(), [b"oil"])
    program = """
consumer = kafka.KafkaConsumer(bootstrap_servers=sys.argv[1], fetch_max_wait_ms=50)
consumer.assign([partition := kafka.TopicPartition(sys.argv[2], 0)])
consumer.end_offsets([partition])
consumer._subscription.seek(partition, kafka.OffsetAndMetadata(1, "", 0))
consumer.poll(1500)
print("epoch", consumer._subscription.assignment[partition].position.leader_epoch)
"""
    assert "epoch -1" in unpatched(program, address, topic)
    with_our_reader = f"{PATCH} as w" + program.replace(
        "consumer.assign", "w.deliver_own_records(consumer)\nconsumer.assign"
    )
    assert "epoch 0" in unpatched(with_our_reader, address, topic)


def test_a_request_for_an_unknown_broker_is_fatal(address):
    program = """
admin = kafka.KafkaAdminClient(bootstrap_servers=sys.argv[1])
try:
    admin.describe_groups(["any"], group_coordinator_id=77)
except kafka.errors.KafkaError as error:
    print("retriable" if error.retriable else "fatal")
"""
    assert "fatal" in unpatched(program, address)
    assert "retriable" in unpatched(PATCH + program, address)


def test_a_member_hangs_if_its_join_outlasts_a_poll(broker, address):
    program = """
import time
consumer = kafka.KafkaConsumer(sys.argv[2], bootstrap_servers=sys.argv[1], group_id=sys.argv[2])
while not consumer.assignment():
    consumer.poll(1000)
consumer.subscribe(sys.argv[2:])
time.sleep(1), consumer.poll(0), time.sleep(1), consumer.poll(2000), consumer.poll(2000)
print(len(consumer.assignment()), "of 2")
"""
    topics = broker.topic(), broker.topic()
    assert "1 of 2" in unpatched(program, address, *topics)
    assert "2 of 2" in unpatched(PATCH + program, address, *topics[::-1])


def test_seek_takes_no_epoch(broker, address):
    with KafkaConsumer(bootstrap_servers=address) as consumer:
        consumer.assign([partition := TopicPartition(broker.topic(), 0)])
        with pytest.raises(ValueError, match="must be int"):
            consumer.seek(partition, OffsetAndMetadata(0, "", 0))


def test_clients_create_topics_though_they_are_told_not_to(broker, address):
    for client in KafkaConsumer, KafkaProducer:
        with closing(client(bootstrap_servers=address, allow_auto_create_topics=False)) as made:
            cluster = made._metadata if client is KafkaProducer else made._cluster
            assert cluster.metadata_request().allow_auto_topic_creation


def test_the_admin_client_keeps_a_wrong_coordinator(broker, address):
    with KafkaAdminClient(bootstrap_servers=address) as admin:
        coordinators = admin._manager.cluster._coordinators
        admin.list_group_offsets("moving")
        coordinators.update(dict.fromkeys(coordinators, 77))  # a broker that has left
        for _ in range(2):
            with pytest.raises(KafkaError):
                admin.list_group_offsets("moving")


def test_one_missing_partition_fails_a_query_for_offsets(broker):
    partitions = [TopicPartition(broker.topic(), 0), TopicPartition("missing", 0)]
    with pytest.raises(KafkaError):
        broker.admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))


def test_the_producer_refuses_a_null_header_and_stays_open_if_its_flush_fails(broker):
    def fail(timeout):
        raise KafkaTimeoutError

    with broker.producer() as producer:
        with pytest.raises(TypeError, match="headers"):
            producer.send(broker.topic(), b"oil", headers=[("name", None)])
        producer.flush = fail
        with pytest.raises(KafkaTimeoutError):
            producer.close(1)
        assert not producer._closed
        del producer.flush


def test_compiling_a_decoder_takes_no_lock():
    program = """
import inspect
from kafka.protocol.schemas import StructField
print("lock" in inspect.getsource(StructField.compiled_decode_from).lower())
"""
    assert unpatched(program).strip() == "False"


def test_a_socket_is_read_in_small_pieces():
    program = """
import inspect
from kafka.net.transport import KafkaTCPTransport
print("self._sock.recv(4096)" in inspect.getsource(KafkaTCPTransport._sock_recv))
"""
    assert unpatched(program).strip() == "True"


def test_a_refused_connection_leaves_its_socket_open():
    program = """
import gc, socket
gc.disable()
try:
    kafka.KafkaAdminClient(bootstrap_servers=sys.argv[1], bootstrap_timeout_ms=500)
except kafka.errors.KafkaError:
    sockets = [s for s in gc.get_objects() if isinstance(s, socket.socket) and s.fileno() >= 0]
    print("open:", any(s.family == socket.AF_INET for s in sockets))
"""
    nobody = f"127.0.0.1:{free_port()}"
    assert "open: True" in unpatched(program, nobody)
    assert "open: False" in unpatched(PATCH + program, nobody)


def test_a_failed_handshake_leaves_its_socket_open():
    program = """
import gc, socket, ssl, threading
server = socket.create_server(("127.0.0.1", 0))
def answer_without_tls():
    while True:
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"no TLS here")
threading.Thread(target=answer_without_tls, daemon=True).start()
gc.disable()
address = f"127.0.0.1:{server.getsockname()[1]}"
try:
    kafka.KafkaAdminClient(
        bootstrap_servers=address, security_protocol="SSL", bootstrap_timeout_ms=1000
    )
except kafka.errors.KafkaError:
    print("open:", any(isinstance(s, ssl.SSLSocket) and s.fileno() >= 0 for s in gc.get_objects()))
"""
    assert "open: True" in unpatched(program)
    assert "open: False" in unpatched(PATCH + program)


def test_a_failed_bootstrap_leaves_its_thread_running():
    program = """
import threading
settings = {"bootstrap_servers": sys.argv[1], "bootstrap_timeout_ms": 200}
for client_class in kafka.KafkaAdminClient, kafka.KafkaConsumer:
    try:
        create(client_class, settings)
    except kafka.errors.KafkaError:
        print(threading.active_count(), end=" ")
"""
    nobody = f"127.0.0.1:{free_port()}"
    assert "2 3" in unpatched("create = lambda cls, settings: cls(**settings)" + program, nobody)
    assert "1 1" in unpatched(f"{PATCH} as ours; create = ours.new_client{program}", nobody)
