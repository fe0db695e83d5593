"""What readers do while one model replaces another, and which snapshots stay."""

import os
import subprocess
import time
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from online_lda import LDAError, OnlineLDA, SavedModel, SnapshotReader, load
from online_lda._snapshots.follower import SnapshotFollower
from online_lda_workers.cli.values import duration
from online_lda_workers.io import snapshots
from tests.corpus import planted_records, planted_texts, write_lines
from tests.processes import COMMAND, background, consumed, refusal, run, wait_for


@pytest.fixture
def old(model):
    (lda := OnlineLDA(5).fit(planted_texts(300))).save(model)
    return lda


def numbers(model):
    return [row["snapshot"] for row in SavedModel(model).snapshots()]


def test_readers_keep_the_old_model_until_the_new_one_has_read_all_its_input(old, model, caplog):
    reader = SnapshotReader(model)
    reader.latest()
    train = "train", "-", "--model", model, "-k", 2, "--overwrite", "--keep-snapshots", 1
    options = "--snapshot-every", 0, "--batch-size", 1
    with background(*COMMAND, *train, *options, stdin=subprocess.PIPE) as trainer:
        trainer.stdin.write(b"oil gas\ncup team\noil cup\n")
        trainer.stdin.flush()
        wait_for(lambda: consumed(model) == 3 and len(numbers(model)) == 2)
        wait_for(lambda: reader.latest() and "keeping snapshot 1 until" in caplog.text)
        assert (reader.latest().snapshot, SnapshotReader(model).latest().snapshot) == (1, 1)
        assert len(load(model).alpha) == 2
        trainer.stdin.close()
        assert trainer.wait(60) == 0, trainer.log()
    wait_for(lambda: len(reader.latest().alpha) == 2)
    wait_for(lambda: "the model has been replaced" in caplog.text)
    assert len(numbers(model)) == 1


def test_a_service_refuses_a_model_that_is_next_to_empty(old, model, caplog):
    follower = SnapshotFollower(model, None, refuses_tiny=True)
    follower.latest()
    OnlineLDA(2).fit(planted_texts(3)).save(model)
    wait_for(lambda: follower.latest() and "has learned 30 documents. It has 3" in caplog.text)
    assert follower.latest().snapshot == 1
    OnlineLDA(2).fit(planted_texts(30)).save(model)
    wait_for(lambda: follower.latest().snapshot == 3)


def test_a_kept_snapshot_outlasts_retention_until_it_is_released(old, model):
    assert run("snapshots", "keep", model, 1).stdout == "Snapshot 1 is kept.\n"
    for _ in range(6):
        old.save(model)
    assert run("snapshots", "list", model).stdout.splitlines()[1].endswith("  kept")
    assert SnapshotReader(model, snapshot=1).latest().snapshot == 1
    assert OnlineLDA.resume(SavedModel(model).snapshots()[0]["path"])._learner.n_remembered == 300
    assert "It has retained 1, 3 to 7" in refusal("snapshots", "keep", model, 2)
    assert "has not kept" in refusal("snapshots", "keep", model, 3, "--release")
    run("snapshots", "keep", model, 1, "--release")
    assert numbers(model) == [3, 4, 5, 6, 7]
    assert not [*model.glob("kept/*/*")]


def test_retention_by_age(old, model, tmp_path):
    for _ in range(3):
        old.save(model)
    for file, hours in zip(sorted(model.glob("snapshots/*")), (50, 49, 47, 1), strict=True):
        os.utime(file, (time.time() - 3600 * hours,) * 2)
    train = "train", write_lines(tmp_path / "docs", planted_records(10)), "--model", model
    run(*train, "--keep-snapshots", 1, "--keep-snapshots-for", "2d", "--snapshot-every", 99)
    assert numbers(model) == [3, 4, 5]
    assert "with a unit of time" in refusal(*train, "--keep-snapshots-for", 7)


@pytest.mark.parametrize("text", ["90m", "1.5h", "90 mins", "5400s", "1.5 Hours", "1.5hrs"])
def test_a_duration_as_people_type_it(text):
    assert duration(text) == 5400


def test_after_a_signal_a_store_that_is_away_is_not_awaited_for_ever(monkeypatch):
    monkeypatch.setattr(snapshots, "_STOP_SECONDS", 0)
    writer = SimpleNamespace(outage="no route.")
    with pytest.raises(LDAError, match="before the last snapshot was stored: no route"):
        snapshots.StoreWait(writer, lambda: True, print).until_stored(Future())
