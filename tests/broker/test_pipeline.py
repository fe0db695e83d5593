"""Choosing records, and what goes with results and dead letters to other Kafka topics."""

import json
import time
from contextlib import closing

import pytest

from online_lda import LDAError, OnlineLDA, load
from online_lda_workers.io.kafka import topic_logs
from online_lda_workers.io.kafka.clients import Cluster
from online_lda_workers.io.kafka.read_options import ReadOptions
from online_lda_workers.io.kafka.spans import SpanSource
from online_lda_workers.io.source import InputPass
from scripts.free_port import free_port
from tests.corpus import planted_records, planted_texts
from tests.processes import COMMAND, background, consumed, gauge, info, refusal, run, wait_for

TRACE = "traceparent", b"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


@pytest.fixture
def fixed_model(tmp_path):
    OnlineLDA(5).fit(planted_texts(300)).save(tmp_path / "fixed")
    return tmp_path / "fixed"


def produce(broker, topic, *messages):
    with broker.producer() as producer:
        for delivery in [producer.send(topic, **message) for message in messages]:
            delivery.get(30)


def create(broker, name, **configs):
    configs = {key.replace("_", "."): value for key, value in configs.items()}
    settings = {"num_partitions": 1, "configs": configs}
    broker.admin.create_topics({name: settings}, wait_for_metadata=True)
    return name


def test_a_glob_picks_up_new_topics_from_their_start(broker, model, fixed_model):
    broker.send(broker.topic(name="orders.eu"), [b"before"])
    broker.send(broker.topic(name="other.eu"), [b"unrelated"])
    source, latest = broker.url("orders.*"), ("--start", "latest")
    train = "train", source, "--model", model, *latest, "--snapshot-every", 0
    score = "score", fixed_model, source, *latest, "--to", broker.url("order-scores")
    with background(*COMMAND, *train) as trainer, background(*COMMAND, *score) as scorer:
        wait_for(lambda: "saved snapshot" in trainer.log() and "reading" in scorer.log())
        broker.send(broker.topic(2, name="orders.us"), [b"running"], partition=1)
        wait_for(lambda: consumed(model) == 1 == len(broker.read("order-scores")))
        scorer.terminate()
        assert scorer.wait(30) == 0
    broker.send(broker.topic(name="orders.asia"), [b"stopped"])
    run(*train, "--until-end")
    run(*score, "--until-end")
    assert load(model).words == ("running", "stopped")
    sources = [json.loads(result.value)["source"] for result in broker.read("order-scores")]
    assert sources == ["orders.us/1/0", "orders.asia/0/0"]
    assert "is a source" in refusal(*train, "--dead-letters", broker.url("orders.dead"))
    assert "no topic 'none.*'" in refusal("fit", broker.url("none.*"), "--model", model / "new")


def test_a_result_keeps_the_key_the_time_and_the_headers(broker, fixed_model):
    source = create(broker, "stamped", message_timestamp_after_max_ms=str(10**12))
    results = create(broker, "compacted-results", cleanup_policy="compact")
    now = int(time.time() * 1000)
    headers = [TRACE, ("content-type", b"text/plain")]
    produce(
        broker,
        source,
        {"value": b"astroaa", "key": b"\xff\0", "timestamp_ms": now - 10**7, "headers": headers},
        {"value": b"astroab", "timestamp_ms": now + 10**9},  # later than a topic usually allows
        {"value": None, "key": b"\xff\0", "headers": [TRACE]},
    )
    score = "score", fixed_model, broker.url(source), "--until-end", "--tombstones", "forward"
    assert "1 forwarded as tombstones" in run(*score, "--to", broker.url(results)).stderr
    first, keyless, tombstone = broker.read(results)
    assert (first.key, first.timestamp, first.headers) == (b"\xff\0", now - 10**7, [TRACE])
    assert (keyless.key, json.loads(keyless.value)["status"]) == (b"stamped/0/1", "ok")
    assert (tombstone.key, tombstone.value, tombstone.headers) == (b"\xff\0", None, [TRACE])
    assert "needs a Kafka topic" in refusal(*score)


def test_results_that_the_topic_will_soon_delete_give_a_warning(broker, fixed_model):
    source = create(broker, "old", retention_ms="-1")
    broker.send(source, [b"astroaa"] * 2, timestamp_ms=10**12)
    score = "score", fixed_model, broker.url(source), "--until-end", "--to", broker.url("brief")
    assert run(*score).stderr.count("older than the retention of topic brief") == 1


def test_a_topic_that_is_deleted_during_a_run_to_its_end_is_a_gap(broker, monkeypatch):
    """Workers begin the pass again when a planned partition cannot be read."""
    monkeypatch.setattr(topic_logs, "_GONE_SECONDS", 0)
    topics = broker.topic(), broker.topic()
    broker.send(topics[1], [b"unread"])
    cluster = Cluster((f"127.0.0.1:{broker.port}",), {})
    with closing(SpanSource(cluster, topics, ReadOptions(until_end=True))) as source:
        positions = source.starting_points({})
        broker.delete(topics[1])
        wait_for(lambda: source.refresh_now() and not source.nonempty_partitions())
        with pytest.raises(LDAError, match=f"topic {topics[1]} was deleted before"):
            source.begin(positions, InputPass())


def test_a_dead_letter_names_its_origin_and_can_be_read_or_fed_again(broker, model, tmp_path):
    source, dead, again = broker.topic(), broker.topic(), broker.topic()
    moved = json.dumps({"body": "oil " * 60_000}).encode()
    broker.send(source, planted_records(5))
    produce(broker, source, {"value": moved, "key": b"\xffk", "headers": [TRACE]})
    train = "train", "--model", model, "--until-end", "--no-refine"
    run(*train, broker.url(source), "--dead-letters", broker.url(dead))
    (letter,) = broker.read(dead)
    headers = dict(letter.headers)
    origin = [headers[f"online-lda.{name}"].decode() for name in ("topic", "partition", "offset")]
    assert (origin, headers[TRACE[0]], letter.key) == ([source, "0", "5"], TRACE[1], b"\xffk")
    assert b"--text-field" in headers["online-lda.error"]
    run(*train, broker.url(dead), "--from-dead-letters", "--text-field", "body")
    assert (info(model)["documents"]["learned"], "oil" in load(model).words) == (6, True)
    (file := tmp_path / "letters.jsonl").write_bytes(letter.value + b"\n")
    for letters in broker.url(dead), file:
        run("feed", letters, "--from-dead-letters", "--to", broker.url(again))
    original = broker.read(source)[-1]
    parts = [(r.value, r.key, r.timestamp, r.headers) for r in (original, *broker.read(again))]
    assert parts == parts[:1] * 3


def test_bad_records_in_one_partition_do_not_stop_the_others(broker, model):
    topic = broker.topic(3)
    broker.send(topic, [b"{bad"] * 3000, partition=0)
    broker.send(topic, planted_records(20), partition=1)
    log = run("train", broker.url(topic), "--model", model, "--until-end", "--no-refine").stderr
    assert info(model)["documents"] == {"learned": 20, "empty": 0, "rejected": 3000}
    assert "nearly every record" in log


def test_a_misread_backlog_is_left_for_the_corrected_scorer(broker, fixed_model):
    topic = broker.topic(2)
    for partition in range(2):
        broker.send(topic, [b'{"body": "astroaa"}'] * 75, partition)
    score = "score", fixed_model, broker.url(topic), "--until-end", "--group", topic
    assert "nearly every record" in refusal(*score)
    assert "150 scored" in run(*score, "--text-field", "body").stderr


def test_a_group_that_is_shared_by_mistake(broker, model, fixed_model, tmp_path):
    broker.send(topic := broker.topic(), planted_records(20))
    train = "train", broker.url(topic), "--until-end", "--no-refine", "--model"
    score = "score", fixed_model, broker.url(topic), "--until-end"
    shared = {"OLDA_GROUP": f"both-{topic}"}
    assert "--group" not in run(*train, model, env=shared).stderr
    assert f"group both-{topic} has a trainer's offsets" in refusal(*score, env=shared)
    assert "its own --group" in run(*train, tmp_path / "second", env=shared).stderr
    run(*score, "--group", topic, "--to", broker.url(f"{topic}-a"))
    broker.send(topic, planted_records(5))
    assert "it is a scorer's group" in run(*train, model, "--group", topic).stderr
    log = run(*score, "--group", topic, "--to", broker.url(f"{topic}-b")).stderr
    assert f"scorers that write to topic {topic}-a use group {topic} too" in log
    assert len(broker.read(f"{topic}-b")) == 5


def test_a_deleted_topic_and_an_open_transaction_are_named(broker, model, fixed_model, tmp_path):
    kept, deleted, results = broker.topic(), broker.topic(), broker.topic()
    for topic in kept, deleted:
        broker.send(topic, planted_records(5))
    source, port, scorer_port = broker.url(kept, deleted), free_port(), free_port()
    train = "train", source, "--model", model, "--snapshot-every", 0
    score = "score", fixed_model, source, "--to", broker.url(results)
    with (
        background(*COMMAND, *train, "--metrics-port", port) as trainer,
        background(*COMMAND, *score, "--metrics-port", scorer_port) as scorer,
        broker.producer(transactional_id=kept) as producer,
    ):
        wait_for(lambda: consumed(model) == 10 == len(broker.read(results)))
        broker.delete(deleted)
        for process in trainer, scorer:
            wait_for(lambda p=process: f"topic {deleted}: it does not exist" in p.log())
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(kept, b"oil").get(30)
        broker.send(kept, planted_records(1000))
        wait_for(lambda: gauge(port, "kafka_held_records", topic=kept) == 1001)
        assert gauge(port, "kafka_lag_records", topic=kept) == 1001
        assert gauge(port, "kafka_partition_up", topic=deleted) == 0
        assert gauge(scorer_port, "scorer_kafka_partition_up", topic=deleted) == 0
        assert (gauge(port, "kafka_up"), consumed(model)) == (1, 10)
        producer.commit_transaction()
        wait_for(lambda: consumed(model) == 1011 == len(broker.read(results)))
        broker.delete(results)
        broker.send(kept, planted_records(5))
        assert scorer.wait(30) == 1
        assert f"cannot write to topic {results}: it has been deleted" in scorer.log()
    assert f"topic {deleted}: it does not exist" in run(*train, "--until-end").stderr
    assert consumed(model) == 1016
    assert {deleted, results}.isdisjoint(broker.admin.list_topics())
    assert "has no topic" in refusal("train", source, "--model", tmp_path / "new")
