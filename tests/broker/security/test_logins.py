"""Logins to a secured broker, and the renewal of tokens and certificates."""

import json
import shutil
from contextlib import closing

import pytest

from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.config import read_config
from scripts.free_port import free_port
from tests.broker.security.helpers import (
    JAVA,
    TEXTS,
    assert_no_secret,
    filled_topic,
    last_line,
    oauth,
)
from tests.broker.test_workarounds import unpatched
from tests.brokers import PASSWORD
from tests.credentials import SECRET, STORE_PASSWORD, write_properties
from tests.processes import COMMAND, attempt, background, consumed, get, run, wait_for


@pytest.mark.parametrize(
    ("mechanism", "module"),
    [("PLAIN", "plain.Plain"), ("SCRAM-SHA-256", "scram.Scram"), ("SCRAM-SHA-512", "scram.Scram")],
)
def test_a_file_for_java_works_as_it_is(site, tmp_path, mechanism, module):
    (file := tmp_path / "client.properties").write_text(f"""\
bootstrap.servers=127.0.0.1\\:{site.ports["SASL_SSL"]}
security.protocol=SASL_SSL
sasl.mechanism={mechanism}
sasl.jaas.config={JAVA}.{module}LoginModule required \\
    username='lda' password='{PASSWORD}';
ssl.endpoint.identification.algorithm=https
ssl.truststore.type=PEM
ssl.truststore.location={site.old.certificate}
client.dns.lookup=use_all_dns_ips
session.timeout.ms=45000
acks=all
group.id=theirs
buffer.memory=33554432
key.serializer=org.apache.kafka.common.serialization.StringSerializer
""")
    source, results = filled_topic(site), site.broker.topic()
    urls = f"kafka://{site.sasl}/{source}", "--to", f"kafka://{site.sasl}/{results}"
    scored = run("score", site.model, *urls, "--until-end", "--kafka-config", file)
    assert len(site.broker.read(results)) == len(TEXTS) + 1
    assert scored.stderr.count("ignoring group.id (use --group), buffer.memory\n") == 1
    assert_no_secret(None, scored.stderr)


def test_runs_outlive_their_tokens_and_an_outage_until_they_are_refused(
    site, endpoint, model, tmp_path
):
    endpoint.lifetime, endpoint.status = 3, 503
    source, results, port = site.broker.topic(), site.broker.topic(), free_port()
    address = f"kafka://{site.sasl}/{source}", *oauth(site, endpoint, tmp_path)
    train = "train", *address, "--model", model, "--snapshot-every", 0, "--workers", 1
    score = "score", site.model, *address, "--to", f"kafka://{site.sasl}/{results}"
    sent = []

    def pass_a_record():
        site.broker.send(source, [TEXTS[len(sent)].encode()])
        sent.append(1)
        wait_for(lambda: consumed(model) == len(sent) == len(ids()) or both_log("online-lda:"))
        assert trainer.poll() is scorer.poll() is None, trainer.log() + scorer.log()

    def ids():
        return {json.loads(result.value)["source"] for result in site.broker.read(results)}

    def both_log(text):
        return text in trainer.log() and text in scorer.log()

    with (
        background(*COMMAND, *train, "--metrics-port", port) as trainer,
        background(*COMMAND, *score) as scorer,
    ):
        wait_for(lambda: both_log("waiting, and trying again: the token endpoint at"))
        endpoint.status = None
        pass_a_record()
        enough = len(endpoint.tokens) + 9  # three for each process
        while len(endpoint.tokens) < enough:
            pass_a_record()
        assert "does not answer" not in trainer.log() + scorer.log()

        endpoint.status = 503
        wait_for(lambda: both_log("cannot renew the token") and both_log("does not answer"))
        endpoint.status = None
        pass_a_record()
        metrics = get(port, "/metrics")

        endpoint.secret = "another"
        for process in trainer, scorer:
            assert process.wait(60) == 1
            assert "refuses the credentials (status 401" in process.log().splitlines()[-1]
            assert "Traceback" not in process.log()
        assert_no_secret(endpoint, trainer.log(), scorer.log(), metrics, folder=model)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sasl.oauthbearer.scope": "other"}, "insufficient_scope"),
        (
            {"sasl.mechanisms": "PLAIN", "sasl.username": "lda", "sasl.password": SECRET},
            "Invalid username or password",
        ),
    ],
)
def test_a_broker_that_refuses_a_login_says_why(site, endpoint, tmp_path, changes, cause):
    config = oauth(site, endpoint, tmp_path, bootstrap_timeout_ms=4000, **changes)
    result = attempt("feed", "-", "--to", f"kafka://{site.sasl}/docs", *config)
    assert cause in last_line(result)
    assert_no_secret(endpoint, result.stderr)


def test_certificates_rotate_while_the_trainer_runs(site, model, tmp_path):
    """The files lie as Kubernetes mounts a secret: each is a link through one to a folder."""
    (tmp_path / "..data").symlink_to(shutil.copytree(site.old.folder, tmp_path / "first"))
    files = {"ca": "ca.crt", "certificate": "lda.crt", "key": "lda.key"}
    for name in files.values():
        (tmp_path / name).symlink_to(f"..data/{name}")
    settings = {f"ssl.{part}.location": tmp_path / name for part, name in files.items()}
    config = write_properties(tmp_path / "client", {"security.protocol": "SSL"} | settings)
    topic = site.broker.topic()
    address = f"kafka://127.0.0.1:{site.relay.port}/{topic}", "--kafka-config", config

    def learn_a_record(listener):
        if consumed(model):  # to be cut off at the first contact would look like a refusal
            site.relay.switch(site.ports[listener])
        expected = consumed(model) + 1
        site.broker.send(topic, [b"oil price"])
        wait_for(lambda: consumed(model) == expected)

    site.relay.switch(site.ports["OLD"])
    with background(
        *COMMAND, "train", *address, "--model", model, "--snapshot-every", 0
    ) as trainer:
        learn_a_record("OLD")
        shutil.copy(site.new.pair("lda")[0], tmp_path / "first")
        learn_a_record("OLD")
        assert "the key is not the certificate's. The earlier TLS files" in trainer.log()
        for file in site.new.pair("lda")[1], site.new.certificate:
            shutil.copy(file, tmp_path / "first")
        learn_a_record("NEW")

        site.relay.switch(site.ports["OLD"])
        wait_for(lambda: "certificate verify failed" in trainer.log())
        (tmp_path / "next").symlink_to(site.old.folder)
        (tmp_path / "next").replace(tmp_path / "..data")
        learn_a_record("OLD")
        assert trainer.poll() is None


def test_a_key_store_logs_in_and_no_certificate_does_not(site, tmp_path):
    site.relay.switch(site.ports["OLD"])
    topic, file = site.broker.topic(), tmp_path / "client"
    feed = "feed", "-", "--to", f"kafka://127.0.0.1:{site.relay.port}/{topic}", "--kafka-config"
    trust = {"security.protocol": "SSL", "ssl.truststore.location": site.old.certificate}
    store = {
        "ssl.keystore.type": "PKCS12",
        "ssl.keystore.location": site.old.folder / "lda.p12",
        "ssl.keystore.password": STORE_PASSWORD,
    }
    run(*feed, write_properties(file, trust | store), stdin="oil price\n")
    assert len(site.broker.read(topic)) == 1
    write_properties(file, trust | {"bootstrap.timeout.ms": 4000})
    assert "the certificates in --kafka-config" in last_line(attempt(*feed, file))


# The next two show faults in a plain kafka-python. When one fails, its workaround can go.


def test_an_answer_is_dropped_when_the_broker_then_hangs_up():
    program = """
import socket
from kafka.net.transport import KafkaTCPTransport
ours, theirs = socket.socketpair()
theirs.sendall(b"why"), theirs.close()
print(KafkaTCPTransport(None, ours)._sock_recv())
"""
    assert "(b'why', KafkaConnectionError" in unpatched(program)  # its caller sees only the error


def test_a_failed_login_is_tried_again_at_once_and_a_failed_reauthentication_is_final(site):
    program = """
admin = kafka.KafkaAdminClient(
    bootstrap_servers=sys.argv[1], security_protocol="SASL_SSL", ssl_cafile=sys.argv[2],
    sasl_mechanism="PLAIN", sasl_plain_username="lda", sasl_plain_password=sys.argv[3],
    reconnect_backoff_ms=30_000,
)
admin.list_topics()
manager = admin._manager
connection = manager._conns[1]
while connection.connected:  # a broker allows one a second
    manager.run(connection._reauth._run)
print("retriable:", connection.close_future.exception.retriable)
manager.config["sasl_plain_password"] = "wrong"
async def log_in():
    try:
        for _ in range(2):  # the client may have connected again, before the password changed
            await manager.get_connection(1)
            manager.close(1)
            await manager._net.sleep(0.1)
    except kafka.errors.KafkaError:
        await manager._net.sleep(0.1)
        print("pause:", manager.connection_delay(1))
manager.run(log_in)
"""
    output = unpatched(program, site.sasl, str(site.old.certificate), PASSWORD)
    assert "retriable: False\npause: 0\n" in output


def test_our_clients_pause_after_a_failed_login_and_repeat_a_failed_reauthentication(
    site, endpoint, tmp_path
):
    config = read_config(oauth(site, endpoint, tmp_path, reconnect_backoff_ms=5000)[1])
    with closing(Cluster((site.sasl,), config).admin()) as admin:
        admin.list_topics()
        manager = admin._manager
        connection = manager._conns[1]
        # For the next connection, which the client may make as soon as this one closes.
        manager.config["sasl_mechanism"] = "unheard of"
        while connection.connected:
            manager.run(connection._reauth._run)
        assert connection.close_future.exception.retriable

        def delay_or_connect():  # the closed connection may still be on its way out
            return manager.connection_delay(1) or (manager.get_connection(1) and 0)

        assert wait_for(lambda: manager.run(delay_or_connect))
