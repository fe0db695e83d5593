import dataclasses
import json

import numpy as np
import pytest

from online_lda import OnlineLDA, evaluate
from online_lda_workers.cli import cli
from tests.corpus import THEMES, WORDS, planted_records, planted_texts, write_lines
from tests.processes import attempt, info, refusal, run


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, lda = tmp_path_factory.mktemp("model"), OnlineLDA(5).fit([*planted_texts(2000), ""])
    lda.save(folder)
    return folder, lda.model


@pytest.mark.parametrize("command", ["train", "score"])
def test_a_command_on_files_does_not_load_the_kafka_client(command, saved, model, tmp_path):
    (docs := tmp_path / "docs.txt").write_text("\n".join(planted_texts(20)))
    arguments = (docs, "--model", model) if command == "train" else (saved[0], docs)
    result = attempt(command, *arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}, fresh=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert {"numba", "kafka"} & imported == {"numba"}


def test_topics_as_json_and_as_a_table(saved):
    folder, model = saved
    topics = json.loads(run("topics", folder, "--json").stdout)
    assert [topic["topic"] for topic in topics] == [0, 1, 2, 3, 4]
    assert [[tuple(w.values()) for w in t["words"]] for t in topics] == model.top_words(10)
    assert [topic["share"] for topic in topics] == pytest.approx([0.2] * 5, abs=0.04)
    assert sorted(topic["label"].split()[0][:-2] for topic in topics) == list(THEMES)

    lines = run("topics", folder / "latest.safetensors", "-n", 4).stdout.splitlines()[1:]
    for line, topic in zip(lines, sorted(topics, key=lambda t: -t["share"]), strict=True):
        start = f"{topic['topic']} 0 {topic['share']:.1%} {topic['label']}"
        assert " ".join(line.split()).startswith(start)
        shown = line.split("  ")[-1].replace(",", "").split()
        assert {entry["word"] for entry in topic["words"][:4]} <= set(shown)


def test_a_word_cannot_drive_the_terminal(tmp_path):
    OnlineLDA(1).fit([["\x1b]0;title\x07", "two\nlines", "[bold]"]]).save(tmp_path)
    _, line = run("topics", tmp_path).stdout.splitlines()
    assert line.isprintable()
    assert "[bold]" in line


def test_no_place_for_the_kernel_cache_is_only_a_warning(saved):
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": ""}
    assert "Set NUMBA_CACHE_DIR" in run("topics", saved[0], env=nowhere, fresh=True).stderr


def test_info(saved):
    facts = info(saved[0])
    assert [facts[key] for key in ("snapshot", "n_topics", "n_words", "updates")] == [1, 5, 200, 8]
    assert facts["documents"] == {"learned": 2000, "empty": 1, "rejected": 0}
    assert facts["model_id"] in run("info", saved[0]).stdout


def test_evaluate_gives_the_librarys_figures_and_counts_bad_records(saved, tmp_path):
    folder, model = saved
    docs = write_lines(tmp_path / "docs", [b"{bad", b"", *planted_records(300, seed=1)])
    expected = dataclasses.asdict(evaluate(model, planted_texts(300, seed=1)))
    expected |= {"topic_npmi": list(expected["topic_npmi"]), "snapshot": 1, "rejected": 1}
    expected["generations"] = [0] * 5
    assert json.loads(run("evaluate", folder, docs, "--json").stdout) == expected

    result = run("evaluate", folder, "-", stdin=docs.read_text())
    assert "left out 1 of 302 records" in result.stderr
    assert f"perplexity  {expected['perplexity']:.0f}, against" in result.stdout
    shown = [float(line.split()[2]) for line in result.stdout.splitlines()[1:6]]
    assert shown == pytest.approx(sorted(expected["topic_npmi"], reverse=True), abs=5e-4)


def test_evaluate_warns_of_topics_that_do_not_help(saved):
    scrambled = np.random.default_rng(0).choice(WORDS, (300, 20))
    warning = "worse than word frequencies"
    assert (
        warning in run("evaluate", saved[0], "-", stdin="\n".join(map(" ".join, scrambled))).stderr
    )
    assert warning not in run("evaluate", saved[0], "-", stdin="\n".join(planted_texts(300))).stderr


def test_evaluate_names_the_cause_when_nothing_can_be_scored(saved, tmp_path):
    wrong = write_lines(tmp_path / "wrong", [b'{"body": "astroaa"}'] * 3)
    assert 'no field named "text"' in refusal("evaluate", saved[0], wrong)
    assert "knows 0 of" in refusal("evaluate", saved[0], "-", stdin="unheard words")


@pytest.mark.parametrize("command", ["topics", "info"])
def test_what_is_not_a_model_is_named(command, tmp_path):
    assert "no snapshot yet" in refusal(command, tmp_path)
    assert "not a snapshot" in refusal(command, __file__)


@pytest.mark.parametrize("name", cli.commands)
def test_every_option_has_help_and_a_variable(name):
    assert "Usage" in run(name, "--help").stdout
    for option in cli.commands[name].params:
        if option.param_type_name == "option":
            assert option.help
            variable = "OLDA_" + option.opts[-1][2:].upper().replace("-", "_")
            # An edit must not pick up the variables of the trainer beside it.
            is_a_change = name == "edit" and option.name not in ("as_json", "log_format")
            assert option.envvar == (None if is_a_change else variable)
