import json
import shutil
from itertools import permutations

import numpy as np
import pytest

from online_lda import OnlineLDA, load
from online_lda._snapshots.rollback import roll_back
from online_lda._snapshots.stores import open_store
from online_lda._snapshots.stores.retention import Retention
from online_lda._snapshots.stores.writer import WriterOptions
from tests.corpus import assert_same_model, planted_records, planted_texts, write_lines
from tests.processes import consumed, refusal, run, serving, wait_until_ready

_OFFERS = "cheap pills winner lottery bonus jackpot prize loans crypto dating watches deals"
SPAM = [b"casino " + b" ".join(three) for three in permutations(_OFFERS.encode().split(), 3)][:1024]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """Snapshot 1 has 1,024 good records, and snapshot 2 the spam after them."""
    folder = tmp_path_factory.mktemp("spammed")
    for records in planted_records(1024), planted_records(1024) + SPAM:
        docs = write_lines(folder / "docs", records)
        run("train", docs, "--model", folder / "model", "-k", 5, "--snapshot-every", 3600)
    return folder


@pytest.fixture
def spammed(template, model):
    return shutil.copytree(template / "model", model)


def test_list_shows_whole_and_damaged_snapshots(spammed):
    rows = json.loads(run("snapshots", "list", spammed, "--json").stdout)
    assert [(row["snapshot"], row["records"]) for row in rows] == [(1, 1024), (2, 2048)]
    (spammed / "snapshots" / "00000001.safetensors").write_bytes(b"")
    _, damaged, whole = run("snapshots", "list", spammed).stdout.splitlines()
    assert "damaged" in damaged
    assert "2,048" in whole


def test_diff_shows_the_topic_that_changed_first(spammed):
    found = json.loads(run("snapshots", "diff", spammed, "--json").stdout)
    changed = min(found["topics"], key=lambda topic: topic["cosine"])
    assert (found["old"], found["new"]) == (1, 2)
    assert changed["cosine"] < 0.9
    assert "casino" in changed["words_in"]
    assert "+casino" in run("snapshots", "diff", spammed, 1, 2).stdout.splitlines()[2]


def test_rollback_skips_what_was_read_unless_it_replays(template, spammed):
    good, bad = load(spammed / "snapshots" / "00000001.safetensors"), load(spammed)
    train = "train", template / "docs", "--model", spammed
    assert "Snapshot 3" in run("snapshots", "rollback", spammed, 1).stdout
    run(*train)
    assert_same_model(load(spammed), good)
    assert consumed(spammed) == 2048

    run("snapshots", "rollback", spammed, 1, "--replay")
    assert consumed(spammed) == 1024
    run(*train)
    assert_same_model(load(spammed), bad)


def test_a_rollback_gives_no_generation_a_second_meaning_and_deletes_nothing(tmp_path):
    learner = OnlineLDA(2).fit(planted_texts(20))._learner
    with open_store(tmp_path).writing(WriterOptions(Retention(10))) as folder:
        for _ in range(7):
            folder.publish(learner)
            learner.topic_info.next_generation(np.array([0]))
        folder.publish(OnlineLDA(3).fit(planted_texts(20))._learner)
    roll_back(open_store(tmp_path), 2, replay=True)
    assert list(open_store(tmp_path).retained()) == [1, 2, 3, 4, 5, 6, 7, 8, 9]
    topic_info = open_store(tmp_path).read_newest().learner().topic_info
    assert topic_info.generations.tolist() == [1, 0]
    topic_info.next_generation(np.array([0, 1]))
    assert topic_info.generations.tolist() == [7, 1]


def test_what_cannot_be_done_is_named(spammed, tmp_path):
    assert "retained 1 to 2" in refusal("snapshots", "rollback", spammed, 9)
    assert "not a model folder" in refusal("snapshots", "rollback", tmp_path / "typo", 1)
    assert not (tmp_path / "typo").exists()
    with open_store(spammed).writing():
        assert "being written" in refusal("snapshots", "rollback", spammed, 1)
    OnlineLDA(2).fit(planted_texts(20)).save(spammed)
    assert "different models" in refusal("snapshots", "diff", spammed)
    assert "Pass --replay" in refusal("snapshots", "rollback", spammed, 1)


def test_the_layout_lasts_until_an_option_or_a_conversion_changes_it(tmp_path):
    model, docs = tmp_path / "model", write_lines(tmp_path / "docs", planted_records(100))
    run("fit", docs, "--model", model, "-k", 5, "--passes", 1, "--compact-snapshots")
    run("train", write_lines(tmp_path / "more", planted_records(9, 1)), "--model", model)
    assert json.loads(run("info", model, "--json").stdout)["format_version"] == 3
    run("train", docs, "--model", model, "--no-compact-snapshots")
    dense = load(model)
    assert "is already dense" in run("snapshots", "convert", model, "--to", "dense").stdout
    assert "is compact" in run("snapshots", "convert", model, "--to", "Compact").stdout
    lines = run("snapshots", "list", model).stdout.splitlines()
    assert [line.endswith("compact") for line in lines[-2:]] == [False, True]
    with serving(model) as url:
        wait_until_ready(url)
        assert_same_model(load(url), load(model))
    np.testing.assert_allclose(load(model).beta, dense.beta, atol=1e-4)
