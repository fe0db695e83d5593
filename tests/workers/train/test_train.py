import base64
import gzip
import json
import os
import pty
import re
import signal
import subprocess
from functools import partial

import pytest

from online_lda import OnlineLDA, load
from tests import dying
from tests.corpus import assert_same_model, planted_records, planted_texts, recovery, write_lines
from tests.processes import COMMAND, attempt, background, consumed, info, refusal, run, wait_for


@pytest.fixture
def docs(tmp_path):
    return write_lines(tmp_path / "docs.jsonl", planted_records(600))


# With 150 topics, a step is enough work for two threads to share it.
@pytest.mark.parametrize(("threads", "k"), [(1, 5), (2, 5), (2, 150)])
def test_the_command_learns_what_the_library_learns(tmp_path, model, threads, k):
    texts = planted_texts(900)
    first = write_lines(tmp_path / "a.jsonl", planted_records(900)[:400])
    second = tmp_path / "b.txt.gz"
    second.write_bytes(gzip.compress("\r\n".join(texts[400:]).encode("utf-8-sig")))
    options = "-k", k, "--passes", 2, "--threads", threads
    result = run("train", first, second, first, "--model", model, *options)
    assert result.stdout == ""
    assert "\x1b" not in result.stderr
    assert_same_model(load(model), OnlineLDA(k).fit(texts, passes=2).refine().model)
    assert info(model)["positions"] == {str(first): 400, str(second): 500}


def test_standard_input(model):
    texts = planted_texts(2000)
    run("train", "-", "--model", model, "-k", 5, stdin="\n".join(texts))
    assert recovery(load(model)).min() > 0.9
    assert info(model)["documents"] == {"learned": 2000, "empty": 0, "rejected": 0}


def test_bad_records_are_counted_and_kept(tmp_path, model):
    good = planted_records(10)
    bad = [b'{"text": "cut', b"\xff\xfe", b'{"counts": {"a": -1}}', b'{"\\u001b[2J": 1}']
    file = write_lines(tmp_path / "mixed", [*good[:5], b"", b"the", *bad, *good[5:]])
    result = run("train", file, "--model", model, "-k", 2)
    assert info(model)["documents"] == {"learned": 10, "empty": 2, "rejected": 4}
    assert_same_model(load(model), OnlineLDA(2).fit(planted_texts(10)).refine().model)
    letters = list(map(json.loads, (model / "dead-letters.jsonl").read_text().splitlines()))
    assert [letter["source"] for letter in letters] == [f"{file}:{n}" for n in range(8, 12)]
    assert letters[0]["record"] == '{"text": "cut'
    assert base64.b64decode(letters[1]["record_base64"]) == b"\xff\xfe"
    assert "not negative" in letters[2]["error"]
    assert "dead-letters.jsonl" in result.stderr


def test_the_wrong_field_is_an_error_that_a_second_try_can_fix(tmp_path, model):
    file = write_lines(tmp_path / "news.jsonl", [b'{"body": "oil price", "\\u001b": 1}'] * 5)
    message = refusal("train", file, "--model", model)
    assert "found: body, \\x1b" in message
    run("train", file, "--model", model, "--text-field", "body")
    assert consumed(model) == 5
    write_lines(file, file.read_bytes().splitlines() * 30)
    assert "--text-field" in refusal("train", file, "--model", model)
    run("train", file, "--model", model, "--text-field", "body")
    assert info(model)["documents"] == {"learned": 150, "empty": 0, "rejected": 0}


def test_a_file_is_learned_once_and_may_grow_but_not_change(docs, model):
    run("train", docs, "--model", model)
    assert "nothing new" in run("train", docs, "--model", model).stderr
    write_lines(docs, planted_records(600) + planted_records(50, seed=1))
    run("train", docs, "--model", model)
    assert consumed(model) == 650
    write_lines(docs, planted_records(700, seed=2))
    assert "has changed" in refusal("train", docs, "--model", model)
    assert consumed(model) == 650


def test_more_passes_continue_from_the_saved_pass(docs, model):
    run("train", docs, "--model", model, "--passes", 2, "--no-refine")
    run("train", docs, "--model", model, "--passes", 3, "--no-refine")
    assert_same_model(load(model), OnlineLDA().fit(planted_texts(600), passes=3).model)


def test_only_options_that_were_given_can_conflict(docs, model):
    run("train", docs, "--model", model, "--eta", 0.5, env={"OLDA_N_TOPICS": "3"})
    first = info(model)
    run("train", docs, "--model", model, "-k", 3, "--half-life-docs", "none")
    assert info(model)["settings"] == first["settings"] | {"half_life_docs": None}
    assert "n_topics 3, not 20" in refusal("train", docs, "--model", model, "-k", 20)
    run("train", docs, "--model", model, "-k", 20, "--overwrite", "--keep-snapshots", 1)
    last = info(model)
    assert (last["n_topics"], last["documents"]["learned"]) == (20, 600)
    assert last["model_id"] != first["model_id"]
    assert [int(file.stem) for file in (model / "snapshots").iterdir()] == [last["snapshot"]]


def test_a_second_language_is_pointed_out_and_can_be_added(tmp_path, model):
    german = " der die das und ist nicht ein mit auf sich von Wetter"
    texts = [text + german * (i % 5 == 0) for i, text in enumerate(planted_texts(600))]
    file = write_lines(tmp_path / "docs", map(str.encode, texts))
    log = run("train", file, "--model", model).stderr
    assert "--language de" in log
    assert "--stop-words en,de" in log
    before = load(model)
    assert (
        "--stop-words" not in run("train", file, "--model", model, "--stop-words", "en,de").stderr
    )
    assert set(before.words) - set(load(model).words) == set(german.split()[:-1])
    assert recovery(load(model)).mean() >= recovery(before).mean()


def test_stop_words_are_read_once_and_cannot_be_removed(docs, model):
    run("train", docs, "--model", model, "--stop-words", "/dev/stdin", stdin="astroaa")
    assert info(model)["settings"]["stop_words"] == ["astroaa"]
    assert "not removed" in run("train", docs, "--model", model, "--stop-words", "en").stderr


def test_stopped_and_killed_runs_end_in_the_uninterrupted_model(tmp_path, model):
    file = write_lines(tmp_path / "docs", planted_records(2500))
    command = ["train", file, "--model", model, "--passes", 3, "--batch-size", 30]
    for stop, n_batches in (signal.SIGTERM, 20), (signal.SIGKILL, 70), (signal.SIGINT, 50):
        before, die = consumed(model), partial(dying.after_records, n_batches, stop)
        result = attempt(*command, "--snapshot-every", 0, prepare=die)
        assert result.returncode == (-stop if stop == signal.SIGKILL else 0)
        assert "Traceback" not in result.stderr
        assert before < consumed(model) < 7500
    run(*command)
    assert consumed(model) == 7500
    assert_same_model(
        load(model), OnlineLDA(batch_size=30).fit(planted_texts(2500), 3).refine().model
    )


def test_a_quiet_pipe_is_learned_and_does_not_hold_up_a_signal(model):
    command = [*COMMAND, "train", "-", "--model", model]
    with background(*command, stdin=subprocess.PIPE, bufsize=0) as trainer:
        trainer.stdin.write(b"oil price\n" * 3)
        wait_for(lambda: consumed(model) == 3)
        assert f"process {trainer.pid}" in refusal("train", "-", "--model", model)
        trainer.stdin.write(b"oil glut\n{bad\n")
        wait_for(lambda: "rejected stdin:5" in trainer.log())
        trainer.terminate()
        assert trainer.wait(30) == 0
    assert consumed(model) == 5


def test_a_terminal_shows_progress(model):
    ours, theirs = pty.openpty()
    options = {"stdin": subprocess.PIPE, "bufsize": 0, "stderr": theirs}
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with background(
        *COMMAND, "train", "-", "--model", model, env=environment, **options
    ) as trainer:
        os.close(theirs)
        trainer.stdin.write(b"oil price\n" * 7)
        screen = bytearray()

        def shows_progress():
            screen.extend(os.read(ours, 4096))
            return re.search(rb"7 records[^\r\n]*ELBO", screen)

        assert wait_for(shows_progress)
    os.close(ours)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jsonl"], "missing.jsonl: No such file"),
        (["DOCS", "--model", "DOCS"], "is a source or in one"),
        (["DOCS", "--strip", "(open"], "not a regular expression"),
        (["DOCS", "--text-field", " ,"], "is empty"),
        (["kafka://127.0.0.1:9092"], "the topic is missing"),
        (["kafka:/127.0.0.1/docs"], "not a Kafka address"),
        (["-", "--passes", 2], "a pipe cannot"),
        (["DOCS", "-k", 0], "n_topics must be"),
        (["DOCS", "-k", "many"], "--n-topics"),
        (["DOCS", "--n-topic", 5], "No such option"),
        (["DOCS", "--stop-words", "klingon"], "'klingon' is neither"),
        (["DOCS", "--encoding", "morse"], "not an encoding"),
        (["DOCS", "--snapshot-every", "nan"], "seconds"),
        (["DOCS", "--start", "01/02/2026"], "such as 2026-03-01"),
        (["DOCS", "--model", ""], "path is empty"),
        (["-", "--model", "DOCS"], "as a model folder"),
        (["DOCS", "--dead-letters", "DOCS"], "is a source"),
        (["DOCS", "--dead-letters", "no/such/folder"], "cannot write"),
        (["DOCS", "--kafka-config", "missing"], "No such file"),
    ],
)
def test_a_mistake_gives_one_line(docs, model, arguments, message):
    arguments = [docs if argument == "DOCS" else argument for argument in arguments]
    assert message in refusal("train", "--model", model, *arguments)
    assert consumed(model) == 0
