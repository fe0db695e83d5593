"""What `train` does after its files have ended: refining, and warnings about the model."""

import signal
from functools import partial

import numpy as np

from online_lda import OnlineLDA, load
from tests import dying
from tests.corpus import assert_same_model, noise, planted_records, planted_texts, write_lines
from tests.processes import info, run


def test_train_ends_as_the_library_does_after_refine(model, tmp_path):
    file, lda = write_lines(tmp_path / "docs", planted_records(2000)), OnlineLDA(5)
    assert "refining" not in run("train", file, "--model", model, "-k", 5, "--no-refine").stderr
    assert_same_model(load(model), lda.fit(planted_texts(2000)).model)
    assert "on 2,000 remembered documents" in run("train", file, "--model", model).stderr
    assert_same_model(load(model), lda.refine().model)
    assert info(model)["documents"]["learned"] == 2000
    assert "refining" not in run("train", file, "--model", model).stderr


def test_a_signal_ends_refining_and_a_rerun_refines(model, tmp_path):
    file = write_lines(tmp_path / "docs", planted_records(2000))
    advance = "online_lda._learning.refinement.Refinement.advance"
    stop = partial(dying.after_call, advance, 3, signal.SIGTERM)
    assert "stopped refining" in run("train", file, "--model", model, "-k", 5, prepare=stop).stderr
    before = load(model)
    assert info(model)["documents"]["learned"] == 2000
    assert "refined the topics" in run("train", file, "--model", model).stderr
    assert not np.array_equal(before.beta, load(model).beta)


def test_the_document_memory_can_be_made_smaller_on_a_restart(model, tmp_path):
    file = write_lines(tmp_path / "docs", planted_records(2000))
    run("train", file, "--model", model, "--no-refine")
    log = run("train", file, "--model", model, "--memory-docs", 100).stderr
    assert "not refined" in log
    assert "raise --memory-docs" in log


def test_a_sorted_file_ends_with_a_warning_that_names_fit(model, tmp_path):
    records = planted_records(6000)
    by_subject = sorted(records, key=lambda line: line.count(b"astro") - line.count(b"bake"))
    log = run("train", write_lines(tmp_path / "sorted", by_subject), "--model", model).stderr
    assert "as in a sorted file" in log
    assert "use online-lda fit" in log
    file = write_lines(tmp_path / "shuffled", records)
    assert "WARNING" not in run("train", file, "--model", tmp_path / "other", "-k", 5).stderr


def test_a_second_file_on_other_subjects_gives_a_warning(model, tmp_path):
    run("train", write_lines(tmp_path / "first", planted_records(4000)), "--model", model, "-k", 5)
    other = write_lines(tmp_path / "second", [text.encode() for text in noise(6000)])
    log = run("train", other, "--model", model, "--no-refine").stderr
    assert log.count("changed its subject") == 1
    assert "use online-lda fit" in log


def test_repeats_are_counted_and_reported(model, tmp_path):
    file = write_lines(tmp_path / "docs", planted_records(1000) + [b"buy cheap pills now"] * 500)
    assert "documents repeated others" in run("train", file, "--model", model, "-k", 5).stderr
    assert info(model)["documents"]["learned"] == 1500
