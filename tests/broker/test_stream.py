import json
import signal
import subprocess
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from kafka import TopicPartition

from online_lda import OnlineLDA, load
from tests import dying
from tests.corpus import planted_records, planted_texts, recovery, write_lines
from tests.processes import COMMAND, attempt, background, consumed, info, refusal, run, wait_for


def drain(source, model, *options):
    return run("train", source, "--model", model, "--until-end", *options)


def live(source, model, *options):
    return background(*COMMAND, "train", source, "--model", model, "--snapshot-every", 0, *options)


def test_from_a_file_through_four_partitions_to_topics(broker, model, tmp_path):
    file = write_lines(tmp_path / "docs.jsonl", planted_records(4000))
    run("feed", file, "--to", broker.url("four"), "--partitions", 4)
    drain(broker.url("four"), model, "-k", 5, "--group", "watched")
    facts = info(model)
    assert facts["documents"] == {"learned": 4000, "empty": 0, "rejected": 0}
    assert facts["updates"] == 16  # batches are made by count, not by poll
    assert list(facts["positions"]) == ["four/0", "four/1", "four/2", "four/3"]
    assert min(facts["positions"].values()) > 800
    assert recovery(load(model)).min() > 0.9
    committed = broker.admin.list_group_offsets("watched")["watched"]
    assert {f"four/{p.partition}": at.offset for p, at in committed.items()} == facts["positions"]


def test_a_poll_that_ends_with_its_minibatch_is_saved_once(broker, model):
    broker.send(topic := broker.topic(), planted_records(2))
    drain(broker.url(topic), model, "--batch-size", 2, "--snapshot-every", 0, "--no-refine")
    assert (consumed(model), load(model).snapshot) == (2, 1)


def test_evaluate_reads_a_topic_to_its_end_and_commits_nothing(broker, model, tmp_path):
    OnlineLDA(5).fit(planted_texts(500)).save(model)
    topic, records = broker.topic(), planted_records(700, seed=1)
    broker.send(topic, records)
    groups = broker.groups()
    from_file = run("evaluate", model, write_lines(tmp_path / "docs", records), "--json")
    assert run("evaluate", model, broker.url(topic), "--json").stdout == from_file.stdout
    assert broker.groups() <= groups


def test_killed_midway_it_counts_each_record_once(broker, model):
    topic = broker.topic(4)
    for partition in range(4):
        broker.send(topic, [*planted_records(1500, partition), b"{bad", b""], partition)
    train = "train", broker.url(topic), "--model", model, "--batch-size", 32, "--snapshot-every", 0
    for n_batches in 20, 80:
        before, die = consumed(model), partial(dying.after_records, n_batches)
        assert attempt(*train, "--until-end", prepare=die).returncode == -signal.SIGKILL
        assert before < consumed(model) < 6000
    drain(broker.url(topic), model)
    assert info(model)["documents"] == {"learned": 6000, "empty": 4, "rejected": 4}


def test_several_topics_codecs_tombstones_and_dead_letters(broker, model):
    first, second, idle = broker.topic(3), broker.topic(), broker.topic(40)
    for codec in (None, "gzip", "snappy", "lz4", "zstd"):
        broker.send(first, planted_records(20), partition=2, compression_type=codec)
    broker.send(second, [b"plain text", None, b"\0" * 900_000, b'{"tokens": [1]}'])
    drain(broker.url(first, second, idle), model, "--dead-letters", broker.url("dead"))
    assert info(model)["documents"] == {"learned": 101, "empty": 1, "rejected": 2}
    binary, tokens = (json.loads(record.value) for record in broker.read("dead"))
    assert (binary["source"], binary["truncated"], binary["key"]) == (f"{second}/0/2", True, "key")
    assert (tokens["source"], tokens["record"]) == (f"{second}/0/3", '{"tokens": [1]}')


def test_aborted_transactions_are_not_learned_and_the_end_is_reached(broker, model):
    topic = broker.topic()
    with broker.producer(transactional_id=topic) as producer:
        producer.init_transactions()
        for text, finish in [
            (b"committed", producer.commit_transaction),
            (b"aborted", producer.abort_transaction),
        ]:
            producer.begin_transaction()
            producer.send(topic, text).get(30)
            finish()
    drain(broker.url(topic), model)
    assert load(model).words == ("committed",)
    assert consumed(model) == 1


def test_a_live_stream_with_new_partitions(broker, model):
    topic = broker.topic()
    with live(broker.url(topic), model) as trainer:
        broker.send(topic, planted_records(3))
        wait_for(lambda: consumed(model) == 3)
        broker.add_partition(topic)
        wait_for(lambda: "new partitions" in trainer.log())
        broker.send(topic, planted_records(4), partition=1)
        wait_for(lambda: consumed(model) == 7)
        trainer.send_signal(signal.SIGINT)
        assert trainer.wait(30) == 0


def test_until_end_leaves_what_arrives_later(broker, model):
    topic = broker.topic()
    broker.send(topic, planted_records(2000))
    options = "--until-end", "--passes", 2, "--batch-size", 32
    with live(broker.url(topic), model, *options) as trainer:
        wait_for(lambda: consumed(model))
        broker.send(topic, planted_records(50))
        assert trainer.wait(60) == 0
    assert (consumed(model), info(model)["positions"]) == (4000, {f"{topic}/0": 2000})


def test_start_latest_is_remembered_through_a_crash(broker, model):
    topic = broker.topic()
    broker.send(topic, [b"before"])
    with live(broker.url(topic), model, "--start", "latest", "--snapshot-every", 3600) as trainer:
        wait_for(lambda: "saved snapshot" in trainer.log())
    broker.send(topic, [b"afterwards"])
    drain(broker.url(topic), model, "--start", "latest", "--stop-words", "de")
    assert (load(model).words, consumed(model)) == (("afterwards",), 1)


def test_start_latest_means_the_start_of_the_run_even_if_other_input_comes_first(broker, model):
    topic = broker.topic()
    command = [*COMMAND, "train", "-", broker.url(topic), "--model", model, "--start", "latest"]
    with background(*command, stdin=subprocess.PIPE) as trainer:
        wait_for(lambda: "saved snapshot" in trainer.log())
    broker.send(topic, [b"afterwards"])
    drain(broker.url(topic), model, "--start", "latest")
    assert consumed(model) == 1


def test_a_start_time_holds_for_every_partition_after_a_crash(broker, model):
    topic, start = broker.topic(3), datetime.now(UTC) - timedelta(hours=1)
    for partition in range(3):
        broker.send(topic, [b"old"], partition, timestamp_ms=int(start.timestamp() * 1000) - 5000)
        broker.send(topic, planted_records(600), partition)
    options = "--start", start.isoformat(), "--batch-size", 2
    with live(broker.url(topic), model, *options):
        wait_for(lambda: consumed(model))
    drain(broker.url(topic), model, *options)
    assert consumed(model) == 1800


def test_a_topic_deleted_midway_stays_deleted_until_it_is_recreated(broker, model, tmp_path):
    topic = broker.topic(2)
    broker.send(topic, planted_records(3000))
    config = write_lines(tmp_path / "small-fetches", [b"max.partition.fetch.bytes=1000"])
    options = "--until-end", "--on-gap", "skip", "--batch-size", 10, "--kafka-config", config
    with live(broker.url(topic), model, *options) as trainer:
        wait_for(lambda: consumed(model))
        trainer.send_signal(signal.SIGSTOP)  # or it may finish while the topic is being deleted
        broker.delete(topic)
        trainer.send_signal(signal.SIGCONT)
        wait_for(lambda: f"topic {topic}: it does not exist" in trainer.log())
        assert topic not in broker.admin.list_topics()
        broker.send(broker.topic(name=topic), planted_records(5))
        assert trainer.wait(60) == 0, trainer.log()
        assert "is not the one" in trainer.log()


def test_start_at_a_time(broker, model):
    topic, now = broker.topic(2), datetime.now(UTC)
    for text, hours, partition in [(b"old", 3, 0), (b"recent", 1, 0), (b"older", 4, 1)]:
        sent = now - timedelta(hours=hours)
        broker.send(topic, [text], partition, timestamp_ms=int(sent.timestamp() * 1000))
    drain(broker.url(topic), model, "--start", (now - timedelta(hours=2)).isoformat())
    assert load(model).words == ("recent",)


@pytest.mark.parametrize("loss", ["retention", "a new topic"])
def test_a_gap_stops_the_trainer_unless_it_may_skip(broker, model, loss):
    topic = broker.topic()
    broker.send(topic, planted_records(5))
    drain(broker.url(topic), model, "--batch-size", 7)  # the records after the gap fill just one
    if loss == "retention":
        broker.send(topic, planted_records(10))
        broker.admin.delete_records({TopicPartition(topic, 0): 8})
        message = f"offsets 5 to 7 of {topic}/0"
    else:
        broker.delete(topic)
        broker.send(broker.topic(name=topic), planted_records(7))
        message = f"topic {topic} is not the one"
    assert message in refusal("train", broker.url(topic), "--model", model)
    assert message in drain(broker.url(topic), model, "--on-gap", "skip").stderr
    facts = info(model)
    assert (consumed(model), facts["gaps"]) == (12, 1)
    assert facts["skipped_offsets"] == (3 if loss == "retention" else 0)


def test_a_wrong_topic_is_named_and_not_created(broker, model):
    assert "no topic 'typo'" in refusal("train", broker.url("typo"), "--model", model)
    assert "typo" not in broker.admin.list_topics()
    assert consumed(model) == 0


def test_a_compacted_topic_is_read_to_its_end(broker, model):
    settings = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    topic_settings = {"num_partitions": 1, "configs": settings}
    broker.admin.create_topics({"squeezed": topic_settings}, wait_for_metadata=True)
    with broker.producer() as producer:
        for key, value in [(b"a", b"old")] * 5 + [(b"a", b"recent"), (b"b", b"oil")]:
            producer.send("squeezed", value, key).get(30)
            time.sleep(0.01)  # so that each gets a segment, of which the last is never compacted
    wait_for(lambda: len(broker.read("squeezed")) == 2)
    drain(broker.url("squeezed"), model)
    assert sorted(load(model).words) == ["oil", "recent"]
    assert (consumed(model), info(model)["positions"]) == (2, {"squeezed/0": 7})


def test_a_dead_letter_that_the_broker_refuses_holds_the_position(broker, model):
    topic_settings = {"num_partitions": 1, "configs": {"max.message.bytes": "10"}}
    broker.admin.create_topics({"closed": topic_settings}, wait_for_metadata=True)
    broker.send(topic := broker.topic(), [*planted_records(300), b"{bad", *planted_records(300)])
    train = "train", broker.url(topic), "--model", model, "--until-end", "--snapshot-every", 0
    assert "cannot write to topic closed" in refusal(*train, "--dead-letters", broker.url("closed"))
    assert consumed(model) <= 300
    run(*train)
    assert info(model)["documents"] == {"learned": 600, "empty": 0, "rejected": 1}


def test_a_live_topic_of_avro_stops_the_trainer_and_is_not_consumed(broker, model):
    broker.send(topic := broker.topic(), [b"\0\0\0\0\7\6oil"] * 3000)
    assert "Avro" in refusal("train", broker.url(topic), "--model", model, "--snapshot-every", 0)
    assert consumed(model) == 0


def test_a_trainer_continues_from_where_a_fit_ended(broker, model):
    topic, records = broker.topic(partitions=2), planted_records(700)
    broker.send(topic, records[:400])
    run("fit", broker.url(topic), "--model", model, "-k", 5, "--passes", 5)
    broker.send(topic, records[400:500])
    broker.send(topic, records[500:], partition=1)
    run("train", broker.url(topic), "--model", model, "--until-end")
    assert info(model)["documents"] == {"learned": 700, "empty": 0, "rejected": 0}
