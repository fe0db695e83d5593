"""From Confluent's own serialisers, through a real registry and broker, to a model and results."""

import json
import re
from datetime import UTC, datetime

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.message_factory import GetMessageClass

from online_lda import OnlineLDA, load
from online_lda_workers.io.schemas.proto_files import load_file
from scripts.free_port import free_port
from tests.corpus import assert_same_model, planted_texts, recovery
from tests.processes import COMMAND, background, consumed, get, info, refusal, run, wait_for
from tests.registries import Proxy

TEXTS = planted_texts(900)
BODY = {"type": "record", "name": "news.Body", "fields": [{"name": "text", "type": "string"}]}
FIELDS = [
    {"name": "body", "type": ["null", "news.Body"]},
    {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "draft", "type": "boolean"},
]
BODY_PROTO = 'syntax = "proto3"; package news; message Body { string text = 1; }'
POST_PROTO = """syntax = "proto3";
import "body.proto";
import "google/protobuf/timestamp.proto";
message Other { int32 number = 1; }
message Feed {
  map<string, string> notes = 1;
  message Post { news.Body body = 1; google.protobuf.Timestamp at = 2; bool draft = 3; }
}"""
JSON_SCHEMA = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "P", "type": "object"}


def post(n):
    at = datetime(2026, 3, 1 + n % 3, tzinfo=UTC)
    return {"body": {"text": TEXTS[n]}, "at": at, "draft": n % 10 == 9}


def context(subject, field=MessageField.VALUE):
    return SerializationContext(subject, field)


@pytest.fixture(scope="module")
def serialisers(registry):
    """By format, a function that serialises the post of a number."""
    client = registry.client()
    client.register_schema("body", Schema(json.dumps(BODY), "AVRO"))

    def avro(fields):
        text = json.dumps({"type": "record", "name": "Post", "fields": fields})
        schema = Schema(text, "AVRO", [SchemaReference("news.Body", "body", 1)])
        return AvroSerializer(client, schema)

    first, later = avro(FIELDS), avro([{"name": "n", "type": "int", "default": 0}, *FIELDS])
    feed = load_file(POST_PROTO, {"body.proto": BODY_PROTO}).message_types_by_name["Feed"]
    post_class = GetMessageClass(feed.nested_types_by_name["Post"])
    protobuf = ProtobufSerializer(post_class, client)
    as_json = JSONSerializer(json.dumps(JSON_SCHEMA), client)
    return {
        "avro": lambda n: (first if n < 450 else later)(post(n) | {"n": n}, context("avro")),
        "protobuf": lambda n: protobuf(post_class(**post(n)), context("protobuf")),
        "json": lambda n: as_json(post(n) | {"at": post(n)["at"].isoformat()}, context("json")),
    }


@pytest.fixture(scope="module")
def topics(broker, registry, serialisers):
    """By format, a topic of the same posts, with Avro keys."""
    key = AvroSerializer(registry.client(), '"string"')
    topics = {name: broker.topic() for name in serialisers}
    with broker.producer() as producer:
        for name, serialise in serialisers.items():
            for n in range(len(TEXTS)):
                producer.send(
                    topics[name], serialise(n), key(f"k{n}", context("k", MessageField.KEY))
                )
        producer.flush()
    return topics


@pytest.fixture(scope="module")
def scoring_model(tmp_path_factory):
    OnlineLDA(5).fit(TEXTS).save(folder := tmp_path_factory.mktemp("model"))
    return folder


def reading(url):
    return "--schema-registry", url, "--text-field", "body.text"


def test_every_format_gives_the_same_model(broker, registry, topics, tmp_path):
    options = *reading(registry.url), "--where", "draft=false", "-k", 5, "--until-end"
    for name, topic in topics.items():
        run("train", broker.url(topic), "--model", tmp_path / name, *options)
        assert info(tmp_path / name)["documents"]["learned"] == 810
        assert_same_model(load(tmp_path / name), load(tmp_path / "avro"))
    assert recovery(load(tmp_path / "avro")).min() > 0.9


@pytest.mark.parametrize("name", ["avro", "protobuf"])
def test_results_are_avro_that_confluent_reads(broker, registry, topics, scoring_model, name):
    to = "--to", broker.url(results := broker.topic()), "--output-format", "avro"
    options = *reading(registry.url), "--keep", "at,draft,body", "--until-end"
    run("score", scoring_model, broker.url(topics[name]), *to, *options)
    client, messages = registry.client(), broker.read(results)
    read = AvroDeserializer(client)
    assert [m.key for m in messages] == [m.key for m in broker.read(topics[name])]
    assert client.get_latest_version(f"{results}-value").schema_id == messages[0].value[4]
    best_topics = load(scoring_model).transform(TEXTS).argmax(axis=1)
    for n, message in enumerate(messages):
        result = read(message.value, context(results))
        assert (result["id"], result["status"]) == (f"k{n}", "ok")
        assert result["topics"][0]["topic"] == best_topics[n]
        assert result["fields"] | {"body": json.loads(result["fields"]["body"])} == post(n) | {
            "at": f"2026-03-0{1 + n % 3}T00:00:00Z"
        }


def test_the_commands_that_read_to_the_end_take_the_registry(
    broker, registry, topics, scoring_model, model
):
    source = broker.url(topics["avro"], topics["protobuf"]), *reading(registry.url)
    trends = run("trends", scoring_model, *source, "--time-field", "at", "--by", "day", "--csv")
    assert set(re.findall(r"2026-\d\d-\d\d", trends.stdout)) == {f"2026-03-0{d}" for d in "123"}
    assert json.loads(run("evaluate", scoring_model, *source, "--json").stdout)["rejected"] == 0
    run("report", scoring_model, *source, "--output", page := model.parent / "report.html")
    assert re.search(r'"k\d+"', page.read_text())  # the examples' ids are the decoded keys
    run("fit", *source, "--model", model, "-k", 5, "--passes", 2)
    assert info(model)["documents"]["learned"] == 1800


def test_an_unknown_id_is_rejected_but_a_wrong_path_consumes_nothing(
    broker, registry, serialisers, model
):
    unknown = b"\0\0\1\0\0\6oil"
    broker.send(topic := broker.topic(), [*map(serialisers["avro"], range(50)), unknown, None])
    train = "train", broker.url(topic), "--model", model, "--until-end", "--no-refine"
    assert "Check the path" in refusal(*train, *reading(f"http://127.0.0.1:{registry.port}"))
    assert consumed(model) == 0
    run(*train, *reading(registry.url))
    assert {"learned": 50, "empty": 1, "rejected": 1}.items() <= info(model)["documents"].items()
    assert "schema 65536: the registry does not" in (model / "dead-letters.jsonl").read_text()


@pytest.mark.parametrize("workers", [(), ("--workers", 1)], ids=["alone", "with a worker"])
def test_the_trainer_waits_for_the_registry(broker, registry, serialisers, model, workers):
    topic, port = broker.topic(), free_port()
    train = "train", broker.url(topic), "--model", model, "-k", 5, "--snapshot-every", 0, *workers

    def is_up():
        return "online_lda_schema_registry_up 1" in get(port, "/metrics")

    with Proxy(registry) as proxy:
        url = proxy.url.replace("//", "//me:correct-horse@")
        with background(*COMMAND, *train, *reading(url), "--metrics-port", port) as trainer:
            broker.send(topic, map(serialisers["avro"], range(300)))
            wait_for(lambda: consumed(model) == 300)
            proxy.switch_off()
            broker.send(topic, map(serialisers["avro"], range(450, 750)))  # a new schema
            wait_for(lambda: not is_up())
            wait_for(lambda: not re.search(r"lag_records{.*} 0", get(port, "/metrics")))
            proxy.switch_on()
            wait_for(lambda: consumed(model) == 600 and is_up())
            proxy.switch_off()
            broker.send(topic, map(serialisers["protobuf"], range(300)))
            wait_for(lambda: not is_up())
            trainer.terminate()
            assert trainer.wait(30) == 0, trainer.log()
            assert f"cannot reach the schema registry at {proxy.url}" in trainer.log()
            assert "correct-horse" not in trainer.log()
    assert info(model)["documents"]["learned"] == consumed(model) == 600


def test_a_scorer_that_is_stopped_while_it_waits_loses_no_result(
    broker, registry, topics, scoring_model
):
    results, port = broker.topic(), free_port()
    score = "score", scoring_model, broker.url(topics["avro"]), "--to", broker.url(results)
    with Proxy(registry) as proxy:
        proxy.switch_off()
        with background(*COMMAND, *score, *reading(proxy.url), "--metrics-port", port) as scorer:
            wait_for(lambda: "scorer_schema_registry_up 0" in (get(port, "/metrics") or ""))
            scorer.terminate()
            assert scorer.wait(30) == 0, scorer.log()
    run(*score, *reading(registry.url), "--until-end")
    assert [json.loads(m.value)["status"] for m in broker.read(results)] == ["ok"] * len(TEXTS)
