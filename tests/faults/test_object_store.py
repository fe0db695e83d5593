"""Trainers share a model in an object store, while they are killed and paused and it fails."""

import itertools
import json
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from os import environ

from kafka import TopicPartition
from kafka.errors import RetriableError

from online_lda import LDAError, OnlineLDA, SnapshotReader, load
from online_lda._snapshots.snapshot import Snapshot
from online_lda._snapshots.stores import open_store
from tests import forked
from tests.corpus import assert_same_model, planted_texts
from tests.object_stores import Proxy, snapshot_rows
from tests.processes import info, wait_for

LEASE_SECONDS = 2
# With one document in a minibatch, the model does not depend on when the records arrive.
OPTIONS = "-k", 5, "--batch-size", 1, "--max-words", 1000, "--no-refine", "--snapshot-every", 0.1
BAD_EVERY = 10


class Trainers:
    """Keeps two trainers running, as a Deployment would, and makes the faults."""

    def __init__(self, s3, model, command, stack, rng):
        self.s3, self.model, self.command, self.rng = s3, model, command, rng
        self.proxies = [stack.enter_context(Proxy(s3)) for _ in range(2)]
        self.stacks = [stack.enter_context(ExitStack()) for _ in range(2)]
        self.processes, self.store = [None, None], open_store(model)

    def revive(self):
        for i, process in enumerate(self.processes):
            if process and (status := process.poll()) is not None:
                log = process.log()
                assert "Traceback" not in log, log
                assert status == -signal.SIGKILL or "has passed to" in log.splitlines()[-1], log
                self.stacks[i].close()
            if not process or status is not None:
                started = forked.background(self.command, environ | self.proxies[i].env)
                self.processes[i] = self.stacks[i].enter_context(started)

    def wait_for(self, condition):
        return wait_for(lambda: self.revive() or condition(), 120)

    def leader(self):
        """The index of the trainer that holds the lease, once it has stored a further snapshot."""
        before = self._consumed()
        self.wait_for(lambda: self._consumed() > before)
        return self.wait_for(self._holder)[0]

    def _consumed(self):
        with suppress(LDAError):
            return self.store.read_newest().header.progress.documents.total
        return 0

    def _holder(self):
        holder = json.loads(self.s3.get(self.model, ".lease"))["holder"]
        return [i for i, p in enumerate(self.processes) if f"process {p.pid} on" in holder]

    def _at_a_request(self, action):
        """Call `action(leader)` during one of the leader's next requests, which still goes on."""
        while True:  # the lease may pass by itself on a busy machine
            i, done = self.leader(), threading.Event()
            countdown = itertools.count(-self.rng.randrange(16))

            def fault(method, path, process=self.processes[i], countdown=countdown, done=done):
                if next(countdown) == 0:
                    action(process)
                    done.set()

            self.proxies[i].fault = fault
            if done.wait(30):
                return self.processes[i]

    def kill(self):
        self._at_a_request(lambda process: process.kill()).wait(30)

    def pause(self):
        paused = self._at_a_request(lambda process: process.send_signal(signal.SIGSTOP))
        self.wait_for(lambda: self._holder() not in ([], [self.processes.index(paused)]))
        time.sleep(self.rng.choice([0, 0.2, 2]))
        paused.send_signal(signal.SIGCONT)
        assert paused.wait(60) == 1, paused.log()

    def race(self):
        self.leader()
        for process in self.processes:
            process.kill()
            process.wait(30)

    def outage(self):
        self._fail(lambda *_: "drop", self.rng.uniform(0.5, 2 * LEASE_SECONDS))

    def errors(self):
        rng = random.Random(self.rng.random())
        self._fail(lambda *_: rng.choice(["error", "cut", "lose", "drop", *[None] * 6]), 3)

    def _fail(self, fault, seconds):
        self.leader()
        for proxy in self.proxies:
            proxy.fault = fault
        time.sleep(seconds)
        for proxy in self.proxies:
            proxy.fault = lambda *_: None


class Witness:
    """Reads the model in every way that a user may, and remembers what each number has meant."""

    def __init__(self, s3, model, broker, topic, file):
        self.s3, self.model, self.broker, self.topic, self.file = s3, model, broker, topic, file
        self.reader, self.meanings, self.latest, self.followed = SnapshotReader(model), {}, 0, 0
        self.store = open_store(model)

    def look(self):
        committed = 0
        with suppress(KeyError, RetriableError):  # the group's coordinator starts on first use
            offsets = self.broker.admin.list_group_offsets(self.topic)[self.topic]
            committed = offsets[TopicPartition(self.topic, 0)].offset
        self.file.write_bytes(self.s3.get(self.model, "latest.safetensors"))
        header = Snapshot.read(self.file).header  # it raises if the file is torn
        total = header.progress.documents.total
        assert committed <= header.progress.positions[f"{self.topic}/0"].offset == total
        followed = self.reader.latest().snapshot
        assert header.snapshot >= self.latest
        assert followed >= self.followed
        self.latest, self.followed, self.committed = header.snapshot, followed, committed
        seen = [(header.snapshot, f"{header.created:%Y-%m-%dT%H:%M:%S.%fZ}", total)]
        for row in snapshot_rows(self.store):
            assert not row["error"] or "has just been deleted" in row["error"]
            seen += [] if row["error"] else [(row["snapshot"], row["created"], row["records"])]
        for number, *meaning in seen:
            assert self.meanings.setdefault(number, meaning) == meaning


@contextmanager
def repeating(work, seconds):
    """Call `work` on a thread until the block ends. Yields a check that raises if it has failed."""
    done = threading.Event()

    def repeat():
        while not done.wait(seconds):
            work()

    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(repeat)
        try:
            yield lambda: result.done() and result.result()
        finally:
            done.set()
    result.result()


def test_each_record_counts_once_and_readers_see_one_history(s3, s3_model, broker, tmp_path, long):
    counts = {"kill": 200, "pause": 25, "race": 15, "outage": 15, "errors": 25}
    faults = list(Counter(counts).elements()) if long else list(counts)
    (rng := random.Random(0)).shuffle(faults)
    topic, sent, texts = broker.topic(), [], planted_texts(100_000 if long else 20_000)
    train = "train", broker.url(topic), "--model", s3_model, "--group", topic, *OPTIONS
    command = *train, "--standby", "--lease-seconds", LEASE_SECONDS, "--keep-snapshots", 2
    witness = Witness(s3, s3_model, broker, topic, tmp_path / "latest")
    with ExitStack() as stack:
        trainers = Trainers(s3, s3_model, command, stack, rng)
        with broker.producer() as producer:

            def send():
                text = texts[len(sent)] if (len(sent) + 1) % BAD_EVERY else None
                producer.send(topic, (text or "{bad").encode()).get(30)
                sent.append(text)

            with repeating(send, 0.05) as check_feeder:
                # A snapshot is committed, and can be loaded, before it is latest.safetensors.
                trainers.wait_for(trainers.store.has_model)
                check_witness = stack.enter_context(repeating(witness.look, 0.1))
                for number, fault in enumerate(faults):
                    print(time.strftime("%H:%M:%S", time.gmtime()), number, fault)
                    getattr(trainers, fault)()
                    check_feeder(), check_witness()
                trainers.leader()
        trainers.wait_for(lambda: check_witness() or witness.committed == len(sent))

    good, n_bad = list(filter(None, sent)), sent.count(None)
    assert info(s3_model)["documents"] == {"learned": len(good), "empty": 0, "rejected": n_bad}
    assert_same_model(load(s3_model), OnlineLDA(5, batch_size=1, max_words=1000).fit(good).model)
    records = [witness.meanings[number][1] for number in sorted(witness.meanings)]
    assert records == sorted(set(records))
    names = [name for name in s3.names(s3_model) if name.startswith("dead-letters/")]
    letters = b"".join(s3.get(s3_model, name) for name in names).decode()
    offsets = {int(offset) for offset in re.findall(f'"source":"{topic}/0/([0-9]+)"', letters)}
    assert offsets == {offset for offset, text in enumerate(sent) if text is None}
    print(
        f"{len(faults)} faults, {len(sent)} records, {len(records)} of {witness.latest} snapshots"
    )
