"""Every `sh` and `python` block of the README and the manual runs."""

import json
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from online_lda import SnapshotReader, evaluate, load, read_documents
from online_lda_workers.demo import docstrings, job
from tests.corpus import planted_texts
from tests.docs.manual import DOCS, examples
from tests.processes import require, run, serving, wait_until_ready

CORPUS = Path("online-lda-demo/docstrings.jsonl")
FOLDER_TUTORIAL = DOCS / "folder-to-figure.md"  # which is run on the demo's real texts
N_DOCS = 400
INSTALLATION = "make", "pip", "."  # covered by the installation tests, and by CI itself


class Shell:
    """Runs the examples' command lines, with test addresses in place of the documented ones."""

    def __init__(self, servers):
        self.servers, self.env = servers, {"OLDA_UNTIL_END": "1"}
        self.addresses = {"--metrics-port 9464": "--metrics-port 0"}

    def run(self, code):
        for line in code.splitlines():
            for documented, actual in self.addresses.items():
                line = line.replace(documented, actual)
            self._run_words(shlex.split(line, comments=True))

    def _run_words(self, words, stdin=""):
        match words:
            case [program, *_] if program in INSTALLATION:
                pass
            case ["export", *assignments]:
                self.env |= dict(assignment.split("=", 1) for assignment in assignments)
            case ["echo", *text, ">" | ">>" as redirection, path]:
                with Path(path).open("w" if redirection == ">" else "a") as file:
                    print(*text, file=file)
            case ["echo", *rest]:
                pipe = rest.index("|")
                self._run_words(rest[pipe + 1 :], stdin=" ".join(rest[:pipe]) + "\n")
            case ["curl", *arguments]:
                require("curl")
                curl = ["curl", "--fail", "--noproxy", "*", *arguments]
                assert json.loads(subprocess.check_output(curl))["results"]
            case ["online-lda", "serve", *arguments]:
                wait_until_ready(url := self.servers.enter_context(serving(*arguments)))
                self.addresses["127.0.0.1:8000"] = url
            case ["online-lda", *arguments, ">", path]:
                Path(path).write_text(run(*arguments, env=self.env).stdout)
            case ["online-lda", *arguments]:
                run(*arguments, stdin=stdin, env=self.env)
            case _:
                pytest.fail(f"the tests cannot run this example: {shlex.join(words)}")


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CORPUS.parent.mkdir()
    with ExitStack() as servers:
        yield Shell(servers)


@pytest.fixture
def small_inputs(shell):
    """Stand-ins for the files that the examples read. The demo's real corpus takes longer."""
    texts = planted_texts(N_DOCS)
    texts[::10] = [f"{text} design filter" for text in texts[::10]]  # the examples score these
    CORPUS.write_text("\n".join(json.dumps({"id": i, "text": t}) for i, t in enumerate(texts)))
    tickets = [{"subject": text, "comments": [{"body": "thanks\n-- \nme"}]} for text in texts]
    Path("tickets.json").write_text(json.dumps(tickets))


def needs_server(example):
    return "kafka://" in example.code or "s3://" in example.code


@pytest.mark.usefixtures("small_inputs")
def test_the_examples_without_servers_run(shell):
    variables = {}  # the Python blocks of one page share theirs
    for example in examples():
        if needs_server(example) or example.page == FOLDER_TUTORIAL:
            continue
        if example.language == "sh":
            shell.run(example.code)
        else:
            program = compile(example.code, example.page, "exec")
            exec(program, variables.setdefault(example.page, {}))

    # The page on the file format reads a snapshot without this library.
    compact = variables[DOCS / "reference" / "compact-snapshots.md"]
    np.testing.assert_array_equal(compact["beta"], load("models/docs").beta)
    model = SnapshotReader("models/docs", snapshot=load("models/docs").snapshot - 1).latest()
    by_hand = variables[DOCS / "reference" / "snapshots.md"]
    assert "online_lda" not in by_hand | compact
    np.testing.assert_array_equal(by_hand["beta"], model.beta)
    np.testing.assert_array_equal(by_hand["alpha"], model.alpha)
    assert tuple(by_hand["words"]) == model.words


@pytest.mark.usefixtures("small_inputs")
def test_the_examples_with_servers_run(shell, broker, s3):
    shell.addresses["http://127.0.0.1:8333"] = s3.env["AWS_ENDPOINT_URL"]
    shell.addresses["kafka://127.0.0.1:9092/"] = broker.url("example-")
    for example in filter(needs_server, examples()):
        shell.run(example.code)
    assert len(broker.read("example-scores")) >= N_DOCS


@pytest.fixture(scope="module")
def messages():
    return docstrings.collect(lambda describe: None)


def test_a_folder_becomes_a_table_and_a_figure(shell, messages):
    job.write_modules(messages, CORPUS.with_name("modules"))
    for example in examples([FOLDER_TUTORIAL]):
        shell.run(example.code)

    table = pd.read_csv("libraries.csv")
    assert set(table.group) == {"numpy", "python", "scipy"}
    assert set(table[table.differs & (table.share > table.others)].group) == set(table.group)
    assert "scipy (n = " in Path("libraries.svg").read_text()


def test_the_tutorial_ends_with_good_topics(shell, messages):
    CORPUS.write_bytes(b"".join(message.encode() + b"\n" for message in messages))
    [final_fit] = [e for e in examples([DOCS / "tutorial.md"]) if "--stop-words" in e.code]
    shell.run(final_fit.code)

    # The tutorial shows 0.26 and 0.81. The docstrings vary with the libraries' versions.
    quality = evaluate(load("models/docs"), read_documents(CORPUS))
    assert quality.npmi > 0.22
    assert quality.diversity > 0.75
    assert quality.duplicates == 0
