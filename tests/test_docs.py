"""The docs are true: each `sh` and `python` block runs, and each option and link exists."""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack

import click
import numpy as np

from online_lda import load
from online_lda_workers.cli import cli
from tests.corpus import planted_texts
from tests.processes import ROOT, require, run, serving

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTED_ELSEWHERE = "make", "pip"  # by the installation tests, and by CI itself
OTHER_TOOLS_OPTIONS = {"--scale", "--build", "--profile", "--volumes"}  # docker compose's


def test_every_example_runs(broker, tmp_path, monkeypatch, capsys):
    require("curl")
    monkeypatch.chdir(tmp_path)
    texts = planted_texts(400)
    (tmp_path / "online-lda-demo").mkdir()  # a stand-in for the demo's file, which takes longer
    rows = [json.dumps({"id": i, "text": text}) for i, text in enumerate(texts)]
    (tmp_path / "online-lda-demo" / "docstrings.jsonl").write_text("\n".join(rows))
    tickets = [{"subject": text, "comments": [{"body": "thanks\n-- \nme"}]} for text in texts]
    (tmp_path / "tickets.json").write_text(json.dumps(tickets))
    addresses = {"kafka://127.0.0.1:9092/": broker.url("example-"), "9464": "0"}

    def shell(line, stack):
        for theirs, ours in addresses.items():
            line = line.replace(theirs, ours)
        program, *arguments = shlex.split(line, comments=True)
        if program == "curl":
            answer = subprocess.check_output(
                [program, "--fail", "--retry", "9", "--noproxy", "*", *arguments]
            )
            assert json.loads(answer)["results"]
        elif program not in TESTED_ELSEWHERE:
            assert program == "online-lda"
            if arguments[0] == "serve":
                addresses["127.0.0.1:8000"] = stack.enter_context(serving(*arguments[1:]))
            else:
                run(*arguments, env={"OLDA_UNTIL_END": "1"})

    names = {}
    with ExitStack() as stack:
        for page in PAGES:
            for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S):
                if language == "python":
                    exec(compile(code, page.name, "exec"), names.setdefault(page.name, {}))
                for line in code.splitlines() if language == "sh" else ():
                    shell(line, stack)

    assert len(broker.read("example-scores")) >= len(texts)
    model, by_hand = load("models/docs"), names["snapshots.md"]
    assert "online_lda" not in by_hand
    np.testing.assert_array_equal(by_hand["beta"], model.beta)
    np.testing.assert_array_equal(by_hand["alpha"], model.alpha)
    assert tuple(by_hand["words"]) == model.words


def commands(group=cli):
    for command in group.commands.values():
        yield from commands(command) if isinstance(command, click.Group) else [command]


def options_of(command):
    return {"--help", *(name for p in command.params for name in (*p.opts, *p.secondary_opts))}


def test_every_option_that_is_named_exists():
    known = OTHER_TOOLS_OPTIONS.union(*map(options_of, commands()))
    scripts = [*(ROOT / "benchmarks").glob("*.py"), ROOT / "scripts" / "dev-kafka"]
    known.update(*(re.findall(r"--[a-z-]+", script.read_text()) for script in scripts))
    helps = [command.get_help(click.Context(command, terminal_width=999)) for command in commands()]
    for text in [*helps, *(page.read_text() for page in PAGES)]:
        assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*\w", text)) <= known, text[:60]
        for command in commands():
            for call in re.findall(rf"online-lda (?:snapshots )?{command.name} ([^`\n]*)", text):
                assert set(re.findall(r"--[a-z-]+", call)) <= options_of(command), call


def test_every_link_leads_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in slugs, (page.name, file, anchor)
