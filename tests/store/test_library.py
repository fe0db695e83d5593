"""Models at s3:// addresses, through the Python interface and on a real server."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import safetensors.numpy

from online_lda import LDAError, OnlineLDA, SavedModel, SnapshotReader, fit_batch, load
from online_lda._errors import StoreDownError
from online_lda._snapshots.snapshot import StandIn
from online_lda._snapshots.stores import open_store
from tests.corpus import assert_same_model, planted_texts
from tests.object_stores import Proxy
from tests.processes import ROOT, wait_for

TEXTS = planted_texts(300)
LATEST = "latest.safetensors"


@pytest.fixture
def lda(s3_model):
    (lda := OnlineLDA(5).fit(TEXTS)).save(s3_model)
    return lda


@pytest.fixture
def proxy(s3, s3_model, monkeypatch):
    with Proxy(s3) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.env["AWS_ENDPOINT_URL"])
        yield proxy


def numbers(model):
    return [row["snapshot"] for row in SavedModel(model).snapshots()]


def test_resuming_is_exact_and_any_client_can_read_the_model(s3, s3_model, lda):
    resumed = OnlineLDA.resume(f"{s3_model}/")
    for learner in lda, resumed:  # refining needs the remembered documents
        learner.partial_fit(planted_texts(2100, seed=1)).refine()
    resumed.save(s3_model)
    for place in s3_model, f"{s3_model}/{LATEST}", SavedModel(s3_model).snapshots()[-1]["path"]:
        assert_same_model(load(place), lda.model)
    np.testing.assert_array_equal(
        safetensors.numpy.load(s3.get(s3_model, LATEST))["beta"], lda.model.beta
    )
    assert_same_model(fit_batch(TEXTS, 3, save_to=s3_model), load(s3_model))


def test_retention_keeping_and_rollback(s3, s3_model, lda):
    first, saved = lda.model, SavedModel(s3_model)
    saved.keep(1)
    for _ in range(7):
        lda.partial_fit(TEXTS[:20]).save(s3_model)
    assert numbers(s3_model) == [1, 4, 5, 6, 7, 8]
    assert sum(name.startswith("memory/") for name in s3.names(s3_model)) == 5
    assert_same_model(SnapshotReader(s3_model, snapshot=1).latest(), first)
    assert saved.roll_back(1) == {"snapshot": 9, "records": 440}
    assert_same_model(load(s3_model), first)
    assert OnlineLDA.resume(s3_model)._learner.n_remembered == 300
    saved.keep(1, release=True)
    with pytest.raises(LDAError, match=r"no snapshot 1\. It has retained 4 to 9"):
        SavedModel(s3_model, snapshot=1).info()


def test_labels_reach_a_reader_and_not_another_model(s3, s3_model, lda):
    reader = SnapshotReader(s3_model)
    reader.latest()
    s3.put(s3_model, "labels.csv", b"topic,generation,label\n1,0,Oil\n")
    wait_for(lambda: reader.latest().labels[1] == "Oil")
    lda.save(s3_model)
    assert SavedModel(s3_model, snapshot=1).topics()[1]["label"] == "Oil"
    with pytest.warns(RuntimeWarning, match=f"{s3_model}/labels-2.csv"):
        OnlineLDA(5).fit(TEXTS).save(s3_model)
    assert "Oil" not in load(s3_model).labels
    assert b"Oil" in s3.get(s3_model, "labels-2.csv")


def test_a_mistake_in_the_labels_is_named_by_its_address(s3, s3_model, lda):
    s3.put(s3_model, "labels.csv", b"topic,generation,label\n9,0,Oil\n")
    with pytest.warns(RuntimeWarning, match=f"{s3_model}/labels.csv:2 is not used"):
        load(s3_model)


def test_a_released_folder_goes_to_a_store_and_back_and_there_again(s3, s3_model, tmp_path):
    old, back = tmp_path / "old", tmp_path / "back"
    (old / "snapshots").mkdir(parents=True)
    shutil.copy(ROOT / "tests/fixtures/format-1.safetensors", old / LATEST)
    first = load(old).snapshot
    shutil.copy(old / LATEST, old / "snapshots" / f"{first:08}.safetensors")
    s3.upload(old, s3_model)
    assert_same_model(load(s3_model), load(old))

    def train(model):
        OnlineLDA.resume(model).partial_fit(TEXTS[:50]).save(model)

    train(s3_model)
    s3.download(s3_model, back)
    train(back)
    s3.upload(back, s3_model)  # with a lease that is now out of date
    train(s3_model)
    for _ in range(3):
        train(old)
    assert_same_model(load(s3_model), load(old))
    assert numbers(s3_model) == numbers(old) == [*range(first, first + 4)]


def test_a_reader_polls_without_downloads_and_outlasts_faults(s3_model, proxy, lda, caplog):
    reader = SnapshotReader(s3_model)
    assert reader.latest().snapshot == 1
    lda.save(s3_model)
    wait_for(lambda: reader.latest().snapshot == 2)
    proxy.requests.clear()
    wait_for(lambda: proxy.requests["HEAD"] >= 2)
    assert {*proxy.requests} == {"HEAD"}

    proxy.fault = lambda method, path: "cut" if method == "GET" and LATEST in path else None
    lda.save(s3_model)
    wait_for(lambda: "keeping the last model" in caplog.text)
    assert (reader.latest().snapshot, reader._follower.is_up) == (2, False)
    proxy.fault = lambda method, path: None
    wait_for(lambda: reader.latest().snapshot == 3 and reader._follower.is_up)


def test_a_reader_never_goes_back(s3, s3_model, lda, caplog):
    lda.save(s3_model)
    reader = SnapshotReader(s3_model)
    assert reader.latest().snapshot == 2
    s3.put(s3_model, LATEST, s3.get(s3_model, "snapshots/00000001.safetensors"))
    wait_for(lambda: "has gone back to snapshot 1" in caplog.text)
    assert reader.latest().snapshot == 2


@pytest.mark.filterwarnings("ignore:.* is damaged")
def test_a_reader_tries_again_after_damaged_downloads(s3, s3_model, lda):
    source = open_store(s3_model)
    source.read_if_changed()
    lda.save(s3_model)
    local = source.files.local

    @contextmanager
    def damaging(name):
        with local(name) as path:
            if "0001" not in name:
                path.write_bytes(path.read_bytes()[:-1])
            yield path

    with patch.object(source.files, "local", damaging), pytest.raises(LDAError, match="damaged"):
        source.read_if_changed()
    assert source.read_if_changed().header.snapshot == 2


def test_a_gateway_that_answers_404_is_an_outage_and_no_empty_model(s3_model, proxy, lda):
    proxy.fault = lambda method, path: "unrouted"
    with pytest.raises(StoreDownError, match="404"):
        OnlineLDA.resume(s3_model)


@pytest.mark.filterwarnings("ignore:the labels of model")
def test_a_new_reader_waits_for_the_stand_in_and_gets_its_labels(s3, s3_model, proxy, lda):
    s3.put(s3_model, "labels.csv", b"topic,generation,label\n1,0,Oil\n")
    with open_store(s3_model).writing() as writer:
        writer.publish(OnlineLDA(2).fit(TEXTS[:5])._learner, StandIn(1, 300))
    assert SavedModel(s3_model).roll_back(2)["snapshot"] == 3
    proxy.fault = lambda method, path: "error" if "00000001" in path else None
    reader = SnapshotReader(s3_model)
    with pytest.raises(StoreDownError):
        reader.latest()
    proxy.fault = lambda method, path: None
    assert (reader.latest().snapshot, reader.latest().labels[1]) == (1, "Oil")


def test_damage_is_found_and_passed_over(s3, s3_model, lda):
    lda.save(s3_model)
    for name in LATEST, "snapshots/00000002.safetensors", "memory/00000001.safetensors":
        s3.put(s3_model, name, s3.get(s3_model, name)[:-1] + b"\x07")
    with pytest.warns(RuntimeWarning) as caught:
        OnlineLDA.resume(s3_model).save(s3_model)
    assert [str(warning.message).partition(" is damaged")[0] for warning in caught] == [
        f"{s3_model}/{LATEST}",
        f"{s3_model}/memory/00000001.safetensors",
    ]
    assert load(s3_model).snapshot == 3


def test_a_store_that_ignores_conditions_is_refused(s3, s3_model, proxy):
    proxy.fault = lambda method, path: "unconditional" if method == "PUT" else None
    with pytest.raises(LDAError, match="does not honour conditional writes"):
        OnlineLDA(2).fit(TEXTS).save(s3_model)
    assert s3.names(s3_model) == [".conditions"]


@pytest.mark.parametrize(
    ("location", "env", "cause"),
    [
        ("s3://models/nothing", {}, "s3://models/nothing has no snapshot yet"),
        ("s3://missing/model", {}, "there is no bucket missing"),
        (
            "s3://models/a",
            {"AWS_SECRET_ACCESS_KEY": "hunter2"},
            "403, SignatureDoesNotMatch.*Check the AWS_",
        ),
        ("s3://models/a", {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"}, "Could not connect"),
        ("s3://models/a", {"AWS_ENDPOINT_URL": "127.0.0.1:1"}, "must be like https://host:port"),
        ("s3://models/a", {"AWS_ENDPOINT_URL": "http://a:hunter2@127.0.0.1:1"}, "no user or"),
        ("s3://models/a", {"AWS_PROFILE": "absent"}, "absent.*could not be found"),
        ("s3://key:hunter2@models/a", {}, "takes no key"),
        ("s3://key:hunter2/x@models/a", {}, "takes no key"),
        ("s3://models/a", {"AWS_SESSION_TOKEN": "hunter2\n"}, "line break"),
        ("s3://models/a", {"AWS_DEFAULT_REGION": "eu west"}, "region"),
        ("s3://127.0.0.1:9000/models/a", {}, "goes in AWS_ENDPOINT_URL"),
        ("s3://", {}, "is not s3://bucket/prefix"),
        ("s3://a b/c", {}, "Invalid bucket name"),
        (Path("s3://models/a"), {}, "as a string"),
    ],
)
@pytest.mark.usefixtures("s3_model")
def test_a_mistake_is_named(location, env, cause, monkeypatch):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(LDAError, match=cause) as error:
        load(location)
    assert "hunter2" not in str(error.value)


def test_a_key_that_may_only_read_can_follow_and_not_save(s3_model, lda, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "reader-secret")
    assert_same_model(load(s3_model), lda.model)
    with pytest.raises(LDAError, match=r"cannot write.*403"):
        lda.save(s3_model)


def test_without_the_extra_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(LDAError, match=r"pip install '\.\[s3\]'"):
        load("s3://models/a")


def test_a_reader_follows_after_a_fork(s3_model, lda):
    code = """
import os, sys, time, online_lda
reader = online_lda.SnapshotReader(sys.argv[1])
reader.latest()
if os.fork() == 0:
    online_lda.OnlineLDA.resume(sys.argv[1]).save(sys.argv[1])
    while reader.latest().snapshot == 1:
        time.sleep(0.05)
    os._exit(0)
sys.exit(os.wait()[1])
"""
    subprocess.run([sys.executable, "-c", code, s3_model], check=True, timeout=60)


def test_odd_characters_stay_in_the_prefix(s3, s3_model):
    odd = f"{s3_model}/my topics+ü?x=1#2%20"
    OnlineLDA(2).fit(TEXTS).save(odd)
    assert numbers(odd) == [1]
    assert json.loads(s3.get(odd, ".lease"))["holder"] == ""


def test_a_model_is_converted_to_compact_snapshots_and_back(s3_model, lda):
    SavedModel(s3_model).convert("compact")
    assert SavedModel(s3_model).info()["format_version"] == 3
    np.testing.assert_allclose(load(s3_model).beta, lda.model.beta, atol=1e-4)
    SavedModel(s3_model).convert("dense")
    assert_same_model(load(s3_model), lda.model)
