"""Whichever process dies, a model grows to the same bits, and an edit is made exactly once."""

import json
import os
import signal
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

from online_lda import LDAError, OnlineLDA, load, sample
from online_lda._snapshots.edit_slot import EditSlot
from online_lda._snapshots.stores import open_store
from online_lda._snapshots.stores.writer import WriterOptions
from online_lda_workers.edit import job
from tests import dying, forked
from tests.corpus import assert_same_model, planted_records, planted_texts, write_lines
from tests.processes import attempt, consumed, info, run, wait_for

TRAINER = "online_lda_workers.train.trainer"
# What a trainer has just done with an edit when it dies.
MOMENTS = {
    "taken": ("online_lda._snapshots.edit_slot.EditSlot.write", 1),
    "made": (f"{TRAINER}.answer", 1),
    "published": ("online_lda_workers.train.monitor.TrainerMonitor.on_snapshot", 1),
    "answered": ("online_lda._snapshots.edit_slot.EditSlot.write", 2),
}


def killed_after(target, fatal, *arguments):
    result = attempt(*arguments, prepare=partial(dying.after_call, target, fatal))
    assert result.returncode == -signal.SIGKILL, result.stderr


def test_killed_while_it_grows(model, tmp_path):
    rows = sample(6000, n_topics=24, n_words=600, length=40).counts.toarray()
    words = [f"w{number}" for number in range(600)]
    records = [json.dumps({"tokens": np.repeat(words, row).tolist()}).encode() for row in rows]
    train = "train", write_lines(tmp_path / "docs", records), "-k", "auto", "--model"
    run(*train, unkilled := tmp_path / "unkilled")
    sizes = []
    for target, fatal in [
        ("online_lda._adaptation.moves.split", 1),  # before any growth is saved
        ("online_lda._learning.learner.succeed", 2),
        ("online_lda._adaptation.moves.close_gaps", 2),
        ("online_lda._adaptation.refinement_passes.RefinementPasses._resize", 2),
    ]:
        killed_after(target, fatal, *train, model, "--snapshot-every", 0)
        sizes.append(info(model)["n_topics"])
    run(*train, model)
    assert sizes[0] < sizes[1] < sizes[2]
    assert_same_model(load(model), load(unkilled))
    assert load(model).generations == load(unkilled).generations
    assert info(model)["documents"]["learned"] == 6000


@pytest.fixture(params=["folder", "s3"])
def place(request, tmp_path):
    return request.getfixturevalue("s3_model") if request.param == "s3" else tmp_path / "model"


@pytest.fixture
def train(place, tmp_path):
    """The command of a trainer that has made a model, and has nothing more to read."""
    docs = write_lines(tmp_path / "docs", planted_records(600))
    lease = ("--lease-seconds", 1) if isinstance(place, str) else ()
    run(*(train := ("train", docs, "--model", place, "-k", 3, "--no-refine", *lease)))
    return train


@contextmanager
def handed_over(place, *options):
    """Yields a command whose edit waits in the store. The model's writer takes no edits."""
    store = open_store(place)
    with (
        store.writing(WriterOptions(lease_seconds=1)),
        forked.background(["edit", place, *options], dict(os.environ)) as command,
    ):
        wait_for(lambda: EditSlot(store.files).read().state == "waiting")
        yield command


def assert_split_once(place):
    lda = OnlineLDA(3).fit(planted_texts(600))
    lda.edit(split=0)
    assert_same_model(load(place), lda.model)
    assert info(place)["documents"]["learned"] == 600


@pytest.mark.parametrize(
    "place", ["folder", pytest.param("s3", marks=pytest.mark.long)], indirect=True
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_command_and_then_each_trainer_is_killed(place, train):
    with handed_over(place, "--split", 0) as command:
        command.kill()
    sizes = []
    for moment in MOMENTS.values():
        killed_after(*moment, *train)
        sizes.append(info(place)["n_topics"])
    run(*train)
    assert sizes == [3, 3, 4, 4]
    assert EditSlot(open_store(place).files).read().state == "answered"
    assert_split_once(place)


only_folder = pytest.mark.parametrize("place", ["folder"], indirect=True)


@only_folder
@pytest.mark.parametrize("moment", ["made", "published"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_command_finishes_what_a_dead_trainer_left(place, train, moment):
    with handed_over(place, "--split", 0) as command:
        command.kill()
    killed_after(*MOMENTS[moment], *train)
    assert ("report was lost" in run("edit", place, "--split", 0).stdout) == (moment == "published")
    assert_split_once(place)


@only_folder
def test_a_command_that_is_the_writer_and_is_killed_changes_nothing(place, train):
    before = load(place)
    for target in "online_lda_workers.edit.job.answer", "online_lda._snapshots.container.save_file":
        killed_after(target, 1, "edit", place, "-k", 5)
    run(*train)
    assert_same_model(load(place), before)


@only_folder
def test_an_edit_that_nobody_takes_is_withdrawn(place, train, monkeypatch):
    with handed_over(place, "--drop", 0) as command:
        command.send_signal(signal.SIGINT)
        assert (command.wait(30), "withdrawn" in command.log()) == (130, True)
        monkeypatch.setattr(job, "PICK_UP_SECONDS", 0.3)
        with pytest.raises(LDAError, match="has not taken the edit"):
            job.run_edit(str(place), {"drop": 0}, False, lambda: False)
    run(*train)
    assert info(place)["n_topics"] == 3


@only_folder
def test_a_waiting_edit_is_not_made_in_another_model(place, train):
    with handed_over(place, "--drop", 0) as command:
        command.kill()
    assert "refused an edit: the model has been replaced" in run(*train, "--overwrite").stderr
    assert info(place)["n_topics"] == 3


def test_a_running_trainer_makes_each_of_two_edits_and_refuses_a_third(place, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    records, env = [record + b"\n" for record in planted_records(900)], dict(os.environ)
    lease = ("--lease-seconds", 15) if isinstance(place, str) else ()
    train = "train", pipe, "--model", place, "-k", 5, "--no-refine", "--snapshot-every", 0, *lease
    with forked.background(train, env) as trainer:
        with pipe.open("wb", buffering=0) as stream:
            stream.write(b"".join(records[:600]))
            wait_for(lambda: consumed(place) == 600)
            with (
                forked.background(["edit", place, "--merge", "0,1"], env) as first,
                forked.background(["edit", place, "--drop", 2], env) as second,
            ):
                assert (first.wait(60), second.wait(60)) == (0, 0), first.log() + second.log()
            assert "remembered documents" in attempt("edit", place, "-k", 900).stderr
            stream.write(b"".join(records[600:]))
        assert trainer.wait(60) == 0, trainer.log()
        assert (trainer.log().count("made an edit"), trainer.log().count("refused an")) == (2, 1)
    assert load(place).active.tolist() == [True, False, False, True, True]
    assert info(place)["documents"]["learned"] == 900
