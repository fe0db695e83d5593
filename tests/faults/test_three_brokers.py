"""The faults of a cluster with replication, each on its own."""

import json
import re
from contextlib import ExitStack, contextmanager
from math import isnan

import pytest
from kafka import TopicPartition

from online_lda import OnlineLDA
from scripts.free_port import free_port
from tests import clusters
from tests.corpus import planted_records, planted_texts
from tests.processes import COMMAND, background, consumed, gauge, info, refusal, run, wait_for


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with clusters.running(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.wait_until_whole()
    return shared_cluster


@pytest.fixture
def fixed_model(tmp_path):
    OnlineLDA(5).fit(planted_texts(300)).save(tmp_path / "fixed")
    return tmp_path / "fixed"


@contextmanager
def live(*arguments):
    port = free_port()
    with background(*COMMAND, *arguments, "--metrics-port", port) as process:
        process.port = port
        try:
            yield process
            assert process.poll() is None
        finally:
            print(process.log())


def n_results(file):
    return len(file.read_bytes().splitlines()) if file.exists() else 0


def test_a_partition_without_a_leader_and_a_coordinator_that_moves(cluster, fixed_model, tmp_path):
    topic = cluster.topic("lame", [[1], [2]], min_insync_replicas=1)
    sick, well = TopicPartition(topic, 0), TopicPartition(topic, 1)
    cluster.send(sick, planted_records(30))
    cluster.send(well, planted_records(10))
    url, results = cluster.url(topic), tmp_path / "results.jsonl"
    models = {name: tmp_path / name for name in ("early", "late", "workers")}

    def train(name, *options):
        own = "--model", models[name], "--group", name, "--snapshot-every", 0
        return stack.enter_context(live("train", url, *own, "-k", 5, *options))

    with ExitStack() as stack:
        trainers = [train("early"), train("workers", "--workers", 1)]
        for name in "early", "workers":
            wait_for(lambda name=name: cluster.committed(name) == {sick: 30, well: 10}, 90)
        cluster.move_leader(clusters.OFFSETS, to=1)
        cluster.kill(1)
        wait_for(lambda: cluster.leader(sick) == -1)
        trainers.append(train("late"))
        score = "score", fixed_model, url, "--group", "scoring", "--to", results, "--until-end"
        with background(*COMMAND, *score) as scorer:
            wait_for(lambda: n_results(results) == 10)
            cluster.send(well, planted_records(5))
            wait_for(lambda: [*map(consumed, models.values())] == [45, 15, 45])
            wait_for(lambda: cluster.committed("early") == {sick: 30, well: 15})
            for process in *trainers, scorer:
                wait_for(lambda p=process: "cannot read lame/0: there is no leader" in p.log())
            for trainer in trainers:
                assert "does not answer for" not in trainer.log()
                assert gauge(trainer.port, "kafka_up") == 1
                assert gauge(trainer.port, "kafka_partition_up", partition=0) == 0
                assert gauge(trainer.port, "kafka_partition_up", partition=1) == 1
                assert isnan(gauge(trainer.port, "kafka_lag_records", partition=0))
            cluster.move_leader(clusters.OFFSETS)
            cluster.start(1)
            assert scorer.wait(90) == 0, scorer.log()
        cluster.send(sick, planted_records(5))
        wait_for(lambda: [*map(consumed, models.values())] == [50] * 3)
        assert "lame/0 can be read again" in trainers[0].log()
    sources = {json.loads(line)["source"] for line in results.read_bytes().splitlines()}
    assert sources >= {f"lame/{p}/{n}" for p, size in enumerate([30, 10]) for n in range(size)}


def test_after_an_unclean_election_reading_goes_on_where_the_logs_diverge(
    cluster, fixed_model, tmp_path
):
    """Some readers run through the election. Others are down until the log has grown again."""
    partition = TopicPartition(cluster.topic("fragile", [[2, 3]], min_insync_replicas=1), 0)
    url = cluster.url("fragile")
    cluster.send(partition, planted_records(1200))

    def train(name):
        return "train", url, "--model", tmp_path / name, "-k", 5, "--no-refine", "--group", name

    def score(name):
        return "score", fixed_model, url, "--group", name, "--to", tmp_path / name

    def have_read(n_records):
        counts = [consumed(tmp_path / "alone"), consumed(tmp_path / "on-workers")]
        return [*counts, n_results(tmp_path / "running")] == [n_records] * 3

    skip, soon = ("--on-gap", "skip"), ("--snapshot-every", 0)
    with (
        live(*train("alone"), *skip, *soon),
        live(*train("on-workers"), *skip, *soon, "--workers", 1),
        live(*score("running"), *skip) as scorer,
    ):
        with cluster.losing_records(partition):
            cluster.send(partition, planted_records(100, seed=1))
            run(*train("down"), "--until-end")
            run(*score("stopped"), "--until-end")
            wait_for(lambda: have_read(1300), 90)
        cluster.send(partition, planted_records(150, seed=2))
        wait_for(lambda: have_read(1450), 90)
        assert gauge(scorer.port, "scorer_kafka_gaps_total") == 1
    cluster.wait_until_whole()
    for command in train("down"), score("stopped"):
        lost = refusal(*command, "--until-end")
        assert re.search("fragile/0 has lost its records from offset 1200.*--on-gap skip", lost)
        run(*command, "--until-end", *skip)
    assert n_results(tmp_path / "stopped") == 1450
    for facts in map(info, (tmp_path / name for name in ("alone", "on-workers", "down"))):
        assert (facts["documents"]["learned"], facts["gaps"]) == (1450, 1)
        assert facts["positions"] == {"fragile/0": 1350}
