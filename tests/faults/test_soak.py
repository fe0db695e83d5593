"""Seeded faults on three brokers and a registry, checked against the producer's own ledger."""

import json
import random
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest
from kafka import TopicPartition

from online_lda import OnlineLDA
from online_lda._text.words import Words
from scripts.free_port import free_port
from tests import clusters, registries
from tests.corpus import WORDS, write_lines
from tests.faults.ledger import Ledger
from tests.processes import COMMAND, background, info, wait_for

# How often each fault happens.
FAULTS = {
    "kill_trainer": 60,
    "kill_scorer": 50,
    "kill_broker": 24,
    "freeze_broker": 6,
    "move_leader": 45,
    "move_coordinator": 25,
    "add_partition": 10,
    "add_topic": 4,
    "abort_transaction": 35,
    "compact": 18,
    "registry_outage": 20,
    "unclean_election": 3,
}
ALL_REPLICAS = [[1, 2, 3], [2, 3, 1], [3, 1, 2]]
FRAGILE = TopicPartition("soak.fragile", 0)
_CHECK_EVERY = 20  # faults


class Soak:
    def __init__(self, cluster, registry, folder, stack):
        self.cluster, self.stack, self.model = cluster, stack, folder / "model"
        self.rng, self.ledger = random.Random(0), Ledger(cluster, registry, seed=1)
        self.proxy = stack.enter_context(registries.Proxy(registry))
        compacted = {"cleanup_policy": "compact", "min_cleanable_dirty_ratio": 0}
        compacted |= {"segment_ms": 2000, "delete_retention_ms": 1000}
        self.topics = [
            cluster.topic("soak.plain", ALL_REPLICAS),
            cluster.topic("soak.compacted", ALL_REPLICAS[:2], **compacted),
        ]
        cluster.topic(FRAGILE.topic, [[1, 2]], min_insync_replicas=1)
        cluster.topic("scores", ALL_REPLICAS)
        config = write_lines(folder / "config", [b"session.timeout.ms=4000"])
        reading = cluster.url("soak.*"), "--schema-registry", self.proxy.url, "--on-gap", "skip"
        reading += "--where", "kind=document", "--kafka-config", config
        self.train = "train", *reading, "--model", self.model, "-k", 5, "--no-refine"
        self.train += "--snapshot-every", 1, "--memory-docs", 10**6
        self.score = "score", self.model, *reading, "--to", cluster.url("scores")
        self.n_pings, self.killed = 0, []
        self.trainer, self.scorers = (
            self.start(*self.train),
            [self.start(*self.score) for _ in "ab"],
        )

    def start(self, *arguments):
        return self.stack.enter_context(background(*COMMAND, *arguments))

    def kill(self, process):
        self.require_running()
        process.kill()
        process.wait()
        self.killed.append(process)

    def require_running(self):
        for process in self.trainer, *self.scorers:
            assert process.poll() is None, process.log()

    @contextmanager
    def traffic(self):
        done = threading.Event()

        def produce():
            while not done.wait(0.1):
                for topic in self.topics:
                    self.ledger.send(topic, 2)

        (thread := threading.Thread(target=produce)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def wait_until_read(self):
        """Wait until the trainer and the scorers have passed all that the ledger has now."""
        ends = {}
        for topic, partition, offset in dict(self.ledger.accepted).values():
            ends[topic, partition] = max(ends.get((topic, partition), 0), offset + 1)
        ends.pop(FRAGILE, None)  # its offsets are used twice

        def have_passed():
            self.require_running()
            time.sleep(0.2)
            return all(
                reached.get(partition, 0) >= end
                for reached in self.positions()
                for partition, end in ends.items()
            )

        wait_for(have_passed, 120)

    def positions(self):
        groups = "online-lda-trainer", "online-lda-scorer-scores"
        return [self.cluster.committed(group) for group in groups]

    def kill_trainer(self):
        self.kill(self.trainer)
        has_workers = self.rng.random() < 0.1
        self.trainer = self.start(*self.train, *["--workers", 1] * has_workers)

    def kill_scorer(self):
        self.kill(self.scorers.pop(self.rng.randrange(2)))
        self.scorers.append(self.start(*self.score))

    def kill_broker(self):
        self.cluster.wait_until_whole()
        self.cluster.kill(broker := self.rng.choice(clusters.BROKERS))
        time.sleep(self.rng.uniform(0, 4))
        self.cluster.start(broker)  # the next faults come while it starts

    def freeze_broker(self):
        self.cluster.wait_until_whole()
        process = self.cluster.processes[self.rng.choice(clusters.BROKERS)]
        process.send_signal(signal.SIGSTOP)
        time.sleep(self.rng.uniform(2, 8))
        process.send_signal(signal.SIGCONT)

    def move_leader(self):
        partitions = sorted(self.cluster.partitions(*self.topics, "scores"))
        self.cluster.move_leader(self.rng.choice(partitions))

    def move_coordinator(self):
        self.cluster.move_leader(clusters.OFFSETS)

    def add_partition(self):
        self.cluster.wait_until_whole()
        n_partitions = len(self.cluster.partitions("soak.plain"))
        self.cluster.ask(lambda admin: admin.create_partitions({"soak.plain": n_partitions + 1}))

    def add_topic(self):
        self.cluster.wait_until_whole()
        name = self.cluster.topic(f"soak.added{len(self.topics)}", ALL_REPLICAS[:1])
        self.topics = [*self.topics, name]

    def abort_transaction(self):
        topic = self.rng.choice(self.topics[:2])
        for commit in self.rng.sample([True, False], 2):
            self.ledger.transact(topic, 20, commit)

    def compact(self):
        self.ledger.overwrite("soak.compacted", 300)
        self.n_pings += 300

    def registry_outage(self):
        self.proxy.switch_off()
        self.ledger.change_schema()  # so that every reader needs the registry
        time.sleep(self.rng.uniform(0.5, 4))
        self.proxy.switch_on()

    def unclean_election(self):
        """Lose records that have been read. Unread ones would be lost to the ledger too."""

        def read_at(offset):
            wait_for(lambda: [at.get(FRAGILE) for at in self.positions()] == [offset] * 2, 180)

        self.cluster.wait_until_whole()
        start = self.positions()[0].get(FRAGILE, 0)
        with self.cluster.losing_records(FRAGILE):
            self.ledger.send_alone(FRAGILE.topic, 20)
            read_at(start + 20)
        self.ledger.send_alone(FRAGILE.topic, 30)
        read_at(start + 30)


def times_learned(model):
    """How many of the model's remembered documents have each word, by its key."""
    keys = OnlineLDA.resume(model)._learner.memory.contents().keys
    return Counter(keys.tolist())


@pytest.mark.timeout(3600)
@pytest.mark.long
def test_no_record_is_lost_or_learned_twice_and_each_has_a_result(tmp_path):
    faults = list(Counter(FAULTS).elements())
    random.Random(0).shuffle(faults)
    with ExitStack() as stack:
        registry = stack.enter_context(registries.running(tmp_path / "registry", free_port()))
        cluster = stack.enter_context(clusters.running(tmp_path))
        soak = Soak(cluster, registry, tmp_path, stack)
        try:
            with soak.traffic():
                for number, fault in enumerate(faults):
                    if number % _CHECK_EVERY == 0:
                        wait_for(lambda: soak.ledger.accepted)
                        soak.wait_until_read()
                    print(time.strftime("%H:%M:%S", time.gmtime()), number, fault)
                    getattr(soak, fault)()
                    time.sleep(soak.rng.uniform(0, 1.5))
            soak.ledger.flush()
            soak.wait_until_read()
            soak.require_running()
        finally:
            logs = [process.log() for process in (*soak.killed, soak.trainer, *soak.scorers)]
            print(*logs, sep="\n")
        cluster.wait_until_whole()
        results = [json.loads(record.value) for record in cluster.read("scores")]
        n_pings_left = sum(len(record.key) == 2 for record in cluster.read("soak.compacted"))
    accepted, facts = soak.ledger.accepted, info(soak.model)
    assert not any("Traceback" in log for log in logs)
    counts = facts["documents"]
    assert (counts["learned"], counts["empty"], counts["rejected"]) == (len(accepted), 0, 0)
    assert facts["gaps"] == faults.count("unclean_election")
    learned = times_learned(soak.model)
    for key in Words.of(WORDS).keys().tolist():
        del learned[key]
    assert learned == Counter(Words.of(accepted).keys().tolist())
    places = {word: "{}/{}/{}".format(*place) for word, place in accepted.items()}
    assert {result["id"]: result["source"] for result in results} == places
    assert {result["status"] for result in results} == {"ok"}
    assert n_pings_left < soak.n_pings
    print(
        f"{len(faults)} faults, {len(accepted):,} documents, {soak.ledger.n_aborted:,} aborted, "
        f"{soak.n_pings - n_pings_left:,} compacted away, {facts['gaps']} gaps, "
        f"{len(results) - len(accepted):,} repeated results"
    )
