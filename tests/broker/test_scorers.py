import json
import random
import signal
from contextlib import ExitStack

import pytest
from kafka import TopicPartition

from online_lda import OnlineLDA
from tests.corpus import planted_records, planted_texts, write_lines
from tests.processes import COMMAND, background, refusal, run, wait_for


@pytest.fixture
def lda(model):
    (lda := OnlineLDA(5).fit(planted_texts(500))).save(model)
    return lda


def committed(broker, group):
    return sum(at.offset for at in broker.admin.list_group_offsets(group)[group].values())


def test_one_of_two_scorers_is_killed_and_every_record_has_a_result(broker, model, tmp_path):
    source, scores = broker.topic(4), broker.topic()
    group, lda = f"online-lda-scorer-{scores}", OnlineLDA(5).fit(planted_texts(500))
    settings = [b"session.timeout.ms=6000", b"max.partition.fetch.bytes=20000"]
    config = "--kafka-config", write_lines(tmp_path / "config", settings)
    command = *COMMAND, "score", model, broker.url(source), "--to", broker.url(scores), *config
    with ExitStack() as stack:
        scorers = [stack.enter_context(background(*command)) for _ in range(2)]
        wait_for(lambda: all("not ready" in scorer.log() for scorer in scorers))
        lda.save(model)
        for scorer in scorers:  # its latest assignment is two partitions
            wait_for(lambda s=scorer: s.log().rpartition("reading ")[2].count(source) == 2)
        with broker.producer() as producer:
            for n, record in enumerate([*planted_records(3998), None, b"{bad"]):
                producer.send(source, record, b"k%d" % n, partition=n % 4)
                if n == 2000:
                    wait_for(lambda: committed(broker, group))
                    scorers[0].kill()
                    lda.save(model)
        wait_for(lambda: committed(broker, group) == 4000)
        scorers[1].send_signal(signal.SIGTERM)
        assert scorers[1].wait(30) == 0, scorers[1].log()
    results = {(r := json.loads(m.value))["source"]: (m.key, r) for m in broker.read(scores)}
    assert {place: key for place, (key, _) in results.items()} == {
        f"{source}/{n % 4}/{n // 4}": b"k%d" % n for n in range(4000)
    }
    assert {result["snapshot"] for _, result in results.values()} == {1, 2}
    last = [results[f"{source}/{partition}/999"][1] for partition in (1, 2, 3)]
    outcomes = [("d3997", "ok"), ("k3998", "no_evidence"), ("k3999", "rejected")]
    assert [(result["id"], result["status"]) for result in last] == outcomes


def test_nothing_is_committed_that_was_not_delivered(broker, model, lda):
    topic_settings = {"num_partitions": 1, "configs": {"max.message.bytes": "10"}}
    broker.admin.create_topics({"no-room": topic_settings}, wait_for_metadata=True)
    broker.send(topic := broker.topic(), planted_records(20))
    score = "score", model, broker.url(topic), "--until-end", "--group", topic
    assert "no-room: [Error 10] MessageSizeTooLarge" in refusal(
        *score, "--to", broker.url("no-room")
    )
    assert committed(broker, topic) == 0
    assert len(run(*score).stdout.splitlines()) == committed(broker, topic) == 20


def test_a_group_appends_to_its_file_and_stops_at_a_gap(broker, model, lda, tmp_path):
    topic, out = broker.topic(2), tmp_path / "out.csv"
    broker.send_at_once(topic, [b"astroaa"])  # a transaction ends in an offset with no record
    score = "score", model, broker.url(topic), "--until-end", "--group", topic, "--to", out
    run(*score)
    broker.send(topic, planted_records(5))
    broker.admin.delete_records({TopicPartition(topic, 0): 4})
    assert f"offsets 2 to 3 of {topic}/0" in refusal(*score)
    run(*score, "--on-gap", "skip")
    assert "has other columns" in refusal(*score, "--keep", "text")
    ids = [line.split(",")[0] for line in out.read_text().splitlines()]
    assert ids == ["id", f"{topic}/0/0", "d2", "d3", "d4"]


def test_scoring_to_standard_output_joins_no_group(broker, model, lda):
    broker.send(topic := broker.topic(), planted_records(3))
    groups = broker.groups()
    assert len(run("score", model, broker.url(topic), "--until-end").stdout.splitlines()) == 3
    assert broker.groups() <= groups


def test_a_result_that_is_too_large_does_not_block_the_others(broker, model, lda):
    topic_settings = {"num_partitions": 1, "configs": {"max.message.bytes": "5000"}}
    broker.admin.create_topics({"little-room": topic_settings}, wait_for_metadata=True)
    large = json.dumps({"text": "astroaa", "note": random.Random(0).randbytes(9000).hex()}).encode()
    broker.send(topic := broker.topic(), [*planted_records(5), large, *planted_records(5)])
    to = "--to", broker.url("little-room")
    run("score", model, broker.url(topic), *to, "--until-end", "--keep", "note")
    found = {(r := json.loads(m.value))["source"]: r["status"] for m in broker.read("little-room")}
    assert found == {f"{topic}/0/{n}": "rejected" if n == 5 else "ok" for n in range(11)}


def test_start_latest_counts_from_the_start_and_not_for_partitions_added_later(broker, model):
    broker.send(topic := broker.topic(), [b"before"])
    score = "score", model, broker.url(topic), "--group", topic, "--start", "latest"
    with background(*COMMAND, *score) as scorer:
        wait_for(lambda: "not ready" in scorer.log())
        broker.send(topic, [b"astroaa"])
        OnlineLDA(5).fit(planted_texts(500)).save(model)
        wait_for(lambda: committed(broker, topic) == 2)
        scorer.terminate()
        assert (scorer.wait(30), scorer.log().count('"source"')) == (0, 1)
    broker.add_partition(topic)
    broker.send(topic, [b"astroaa"], partition=1)
    assert json.loads(run(*score, "--until-end").stdout)["source"] == f"{topic}/1/0"
