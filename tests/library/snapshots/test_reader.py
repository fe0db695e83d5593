import gc
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from online_lda import LDAError, OnlineLDA, SnapshotReader, load
from online_lda._snapshots.stores.folder import FolderStore
from online_lda._snapshots.stores.retention import KEEP
from tests.corpus import assert_same_model, planted_texts
from tests.processes import wait_for

TEXTS = planted_texts(300)


@pytest.fixture
def lda(model):
    (lda := OnlineLDA(5).fit(TEXTS)).save(model)
    return lda


def test_it_is_not_ready_until_the_first_snapshot_and_then_follows(model):
    reader, lda = SnapshotReader(model), OnlineLDA(5).fit(TEXTS)
    with pytest.raises(LDAError, match="not ready"):
        reader.latest()
    lda.save(model)
    first = reader.latest()
    assert reader.latest() is first
    assert (first.snapshot, first.model_id) == (1, lda.model.model_id)
    lda.partial_fit(TEXTS).save(model)
    # The background thread loads it even if nobody calls latest.
    wait_for(lambda: reader._follower.current().model.snapshot == 2)
    assert_same_model(reader.latest(), lda.model)


def test_a_load_that_hangs_holds_up_no_caller(lda, model, monkeypatch):
    reader, may_load, read = SnapshotReader(model), threading.Event(), FolderStore.read_newest
    first = reader.latest()
    monkeypatch.setattr(FolderStore, "read_newest", lambda path: may_load.wait(60) and read(path))
    lda.partial_fit(TEXTS).save(model)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: reader.latest(), range(20), timeout=30)) == {first}
    may_load.set()
    wait_for(lambda: reader.latest().snapshot == 2)


def test_threads_see_whole_models_in_order(lda, model):
    reader = SnapshotReader(model)

    def follow(_):
        seen = {}
        while 6 not in seen:
            current = reader.latest()
            assert current.snapshot >= max(seen, default=0)
            seen[current.snapshot] = current.transform(TEXTS[:3]).tolist()
        return seen

    expected = {1: lda.model.transform(TEXTS[:3]).tolist()}
    with ThreadPoolExecutor(2) as pool:
        followers = pool.map(follow, range(2))
        for number in range(2, 7):
            lda.partial_fit(TEXTS[:50]).save(model)
            expected[number] = lda.model.transform(TEXTS[:3]).tolist()
    assert all(seen.items() <= expected.items() for seen in followers)


def test_a_pinned_reader_outlasts_its_file(lda, model):
    lda.save(model)
    reader = SnapshotReader(model, snapshot=1)
    pinned = reader.latest()
    for _ in range(KEEP):
        lda.save(model)
    assert (reader.latest(), pinned.snapshot) == (pinned, 1)
    with pytest.raises(LDAError, match="no snapshot 1"):
        SnapshotReader(model, snapshot=1).latest()
    with pytest.raises(LDAError, match="has snapshot 7, and not 1"):
        SnapshotReader(model / "latest.safetensors", snapshot=1).latest()


def test_the_last_model_stays_while_the_folder_is_missing(lda, model, caplog):
    reader = SnapshotReader(model)
    first = reader.latest()
    model.rename(model.with_name("away"))
    wait_for(lambda: reader.latest() is first and "keeping the last model" in caplog.text)
    OnlineLDA(2).fit(TEXTS).save(model)
    wait_for(lambda: len(reader.latest().alpha) == 2)


def test_a_dropped_reader_leaves_no_thread(lda, model):
    reader = SnapshotReader(model)
    reader.latest()
    watcher = reader._follower._watcher
    del reader
    gc.collect()
    watcher.join(30)
    assert not watcher.is_alive()


def test_it_imports_no_kafka_or_http_and_follows_after_a_fork(lda, model):
    code = """
import os, sys, time, online_lda
reader = online_lda.SnapshotReader(sys.argv[1])
assert "scipy.sparse" in sys.modules  # so that no fork can fall within its import
reader.latest().transform(["oil"])
unwanted = {"kafka", "http", "urllib.request", "starlette", "prometheus_client"}
assert unwanted.isdisjoint(sys.modules)
if os.fork() == 0:
    online_lda.OnlineLDA.resume(sys.argv[1]).save(sys.argv[1])
    while reader._follower.current().model.snapshot == 1:
        time.sleep(0.05)
    os._exit(0)
sys.exit(os.wait()[1])
"""
    subprocess.run([sys.executable, "-c", code, model], check=True, timeout=60)


@pytest.mark.parametrize(
    "text",
    [
        "topic,generation,label\n1,0,Öl & gas\n2,0,\n",
        "\ufeffMy names\r\n\r\nLabel;Topic;Generation;Note\r\n;;;\r\n Öl & gas ; 1;0;x\r\n",
    ],
)
def test_user_labels_reach_a_running_reader(lda, model, text):
    reader = SnapshotReader(model)
    expected = [*reader.latest().labels]
    expected[1] = "Öl & gas"
    (model / "labels.csv").write_bytes(text.encode())
    wait_for(lambda: [*reader.latest().labels] == expected)
    assert [*load(model / "snapshots" / "00000001.safetensors").labels] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"topic,generation,label\n1,3,Oil", "labels.csv:2 is not used: topic 1 is now in gen"),
        (b"topic,generation,label\n5,0,Oil", "from 0 to 4"),
        (b"topic,generation,label\n1,,Oil", "whole numbers"),
        (b"topic,label\n1,Oil", 'no column named "generation"'),
        (b"topic,generation,label\n1,0,\xd6l", "UTF-8"),
    ],
)
def test_a_label_that_does_not_apply_warns_and_stops_nothing(lda, model, text, cause):
    (model / "labels.csv").write_bytes(text)
    with pytest.warns(RuntimeWarning, match=cause):
        assert load(model).labels == lda.model.labels


def test_another_model_does_not_inherit_labels(lda, model):
    (model / "labels.csv").write_text("topic,generation,label\n1,0,Oil")
    lda.save(model)
    assert load(model).labels[1] == "Oil"
    with pytest.warns(RuntimeWarning, match="labels-2.csv"):
        OnlineLDA(5).fit(TEXTS).save(model)
    assert "Oil" not in load(model).labels
    assert "Oil" in (model / "labels-2.csv").read_text()
