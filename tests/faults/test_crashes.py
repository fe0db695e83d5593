"""However the trainer dies, each record affects the model once."""

import itertools
import json
import random
import signal
import threading
import time
from contextlib import contextmanager
from functools import partial

import pytest

from online_lda import OnlineLDA, load
from online_lda._snapshots.snapshot import Snapshot
from tests import dying
from tests.corpus import assert_same_model, long_texts, planted_records, planted_texts, write_lines
from tests.processes import COMMAND, attempt, background, consumed, info, refusal, run, wait_for

OPTIONS = "-k", 5, "--batch-size", 10, "--snapshot-every", 0
LATEST = "latest.safetensors"


def stream(n_docs):
    """One record in a hundred is bad, and one empty."""
    good = planted_records(n_docs)
    return [r for i in range(0, n_docs, 100) for r in (*good[i : i + 100], b"{bad", b"")]


def assert_uninterrupted(model, n_docs):
    odd = n_docs // 100
    assert info(model)["documents"] == {"learned": n_docs, "empty": odd, "rejected": odd}
    assert_same_model(
        load(model), OnlineLDA(5, batch_size=10).fit(planted_texts(n_docs)).refine().model
    )
    letters = (model / "dead-letters.jsonl").read_text().splitlines()
    assert len({json.loads(letter)["source"] for letter in letters}) == odd


@contextmanager
def concurrent_reader(model):
    """Keep reading the newest snapshot on a thread, with no fallback to an earlier one."""
    done, numbers, errors = threading.Event(), [], []

    def read():
        while not done.wait(0.003):
            try:
                if numbers or (model / LATEST).exists():
                    numbers.append(Snapshot.read(model / LATEST).header.snapshot)
            except Exception as error:  # noqa: BLE001
                errors.append(error)

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert errors == []
    assert numbers == sorted(numbers) != []


@pytest.mark.parametrize("kind", ["file", "partition"])
def test_killed_at_random_moments(kind, model, tmp_path, long, request):
    n_kills, rng = 100 if long else 4, random.Random(kind)
    n_docs = 1000 * n_kills
    source = write_lines(tmp_path / "docs", stream(n_docs))
    if kind == "partition":
        broker = request.getfixturevalue("broker")
        broker.send(topic := broker.topic(), stream(n_docs))
        source = broker.url(topic)
    train = "train", source, "--model", model, "--until-end", *OPTIONS
    with concurrent_reader(model):
        for kill in range(n_kills):
            before = consumed(model)
            with background(*COMMAND, *train, "--threads", 1 + kill % 2) as trainer:
                if rng.random() < 0.8:  # the others die while they start
                    wait_for(lambda before=before: consumed(model) > before)
                    time.sleep(rng.uniform(0, 0.1))
                else:
                    time.sleep(rng.uniform(0, 1))
                trainer.kill()
                assert trainer.wait() == -signal.SIGKILL, trainer.log()
        run(*train, "--snapshot-every", 1)
    assert_uninterrupted(model, n_docs)


def test_a_document_is_learned_with_all_of_its_passages_or_none(model, tmp_path):
    lengths = itertools.cycle([50, 9000, 700, 1500, 0])
    texts = [text[:length] for text, length in zip(long_texts(60), lengths, strict=False)]
    docs = write_lines(tmp_path / "docs", [json.dumps({"text": text}).encode() for text in texts])
    train = "train", docs, "--model", model, *OPTIONS, "--no-refine"
    reached = []
    for fatal in 7, 10, 13:
        die = partial(dying.after_records, fatal)
        result = attempt(*train, "--passage-words", 30, prepare=die)
        assert result.returncode == -signal.SIGKILL, result.stderr
        reached.append(consumed(model))
    assert 0 < reached[0] < reached[-1] < 60
    assert "has passage_words 30, not 40" in refusal(*train, "--passage-words", 40)
    run(*train)
    assert info(model)["documents"] == {"learned": 48, "empty": 12, "rejected": 0}
    assert_same_model(load(model), OnlineLDA(5, batch_size=10, passage_words=30).fit(texts).model)


def test_killed_after_each_step_of_a_checkpoint(model, tmp_path):
    train = "train", write_lines(tmp_path / "docs", stream(1000)), "--model", model, *OPTIONS
    steps = []
    with concurrent_reader(model):
        for fatal in itertools.count(1):
            result = attempt(*train, "--keep-snapshots=1", prepare=partial(dying.after_step, fatal))
            if result.returncode != -signal.SIGKILL:
                break
            steps.append(result.stdout.strip())
    assert result.returncode == 0, result.stderr
    assert {"confirm", "save_file", "link", "fsync", "unlink", "report_progress"} <= {*steps}
    assert steps.count("replace") >= 3
    assert_uninterrupted(model, 1000)


def test_a_damaged_newest_snapshot_is_replayed(model, tmp_path):
    train = "train", tmp_path / "docs", "--model", model, *OPTIONS[:-2]
    for n_docs in 200, 500:
        write_lines(tmp_path / "docs", stream(500)[: n_docs * 102 // 100])
        run(*train, "--no-refine")
    with (model / LATEST).open("r+b") as file:
        file.truncate(1000)
    assert "damaged" in run(*train).stderr
    assert_uninterrupted(model, 500)


def test_a_standby_takes_over_from_a_trainer_that_dies(model, tmp_path):
    train = "train", write_lines(tmp_path / "docs", stream(3000)), "--model", model, *OPTIONS
    with background(*COMMAND, *train) as first:
        wait_for(lambda: consumed(model))
        first.send_signal(signal.SIGSTOP)
        assert f"process {first.pid}" in refusal(*train)
        standby = *COMMAND, *train, "--standby", "--snapshot-every", 1
        with background(*standby) as second, background(*standby) as third:
            wait_for(lambda: "waiting" in second.log() and "waiting" in third.log())
            third.terminate()
            assert third.wait(30) == 0
            first.kill()
            assert second.wait(60) == 0, second.log()
    assert_uninterrupted(model, 3000)


@pytest.mark.parametrize("full", ["snapshots", "dead letters"])
def test_a_full_disk_loses_nothing(model, tmp_path, full):
    train = "train", write_lines(tmp_path / "docs", stream(500)[:100]), "--model", model, *OPTIONS
    run(*train, "--no-refine")
    write_lines(tmp_path / "docs", stream(500))
    if full == "snapshots":  # no file may grow past 8 KiB
        assert "cannot write" in refusal(*train, before=["prlimit", "--fsize=8192"])
    else:
        assert "No space left" in refusal(*train, "--dead-letters", "/dev/full")
    assert Snapshot.read(model / LATEST).header.progress.documents.total == 100
    run(*train)
    assert_uninterrupted(model, 500)
