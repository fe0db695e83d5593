"""Every public name, option, route and metric still works."""

import inspect
import re
import subprocess
from functools import reduce

import click
import httpx
import pytest
import yaml
from prometheus_client import CollectorRegistry

import online_lda
import online_lda.sklearn
from online_lda._learning.learner import Learner
from online_lda._settings import Settings
from online_lda_workers.api.metrics import ApiMetrics
from online_lda_workers.cli import cli
from online_lda_workers.score.metrics import ScorerMetrics
from online_lda_workers.train.cluster.metrics import ClusterMetrics
from online_lda_workers.train.metrics import TrainerMetrics
from online_lda_workers.train.monitor import TrainerMonitor
from scripts.free_port import free_port
from tests.corpus import planted_texts
from tests.processes import COMMAND, ROOT, background, get, serving, wait_for

LISTED = yaml.safe_load((ROOT / "tests" / "fixtures" / "public-names.yml").read_text())


def parameters_of(function):
    return [p for name, p in inspect.signature(function).parameters.items() if name != "self"]


def options_of(command):
    return [p for p in command.params if isinstance(p, click.Option)]


def test_each_python_name_takes_the_calls_that_it_took():
    for name, signature in LISTED["python"].items():
        found = reduce(getattr, name.split("."), online_lda)
        if signature is None:
            continue
        now = {parameter.name: parameter for parameter in parameters_of(found)}
        positional = re.findall(r"\w+", signature.partition("*")[0])
        in_place = [p.name for p in now.values() if p.kind == p.POSITIONAL_OR_KEYWORD]
        assert in_place[: len(positional)] == positional, name
        assert set(re.findall(r"\w+", signature)) <= now.keys(), name
        required = {p.name for p in now.values() if p.default is p.empty}
        assert required <= set(signature.split()), name


@pytest.mark.parametrize("name", LISTED["commands"])
def test_each_command_has_its_arguments_and_options(name):
    command = reduce(lambda group, word: group.commands[word], name.split(), cli)
    listed = LISTED["commands"][name]
    arguments = [p.name for p in command.params if isinstance(p, click.Argument)]
    assert len(arguments) == len(listed["arguments"])
    by_flag = {flag: option for option in options_of(command) for flag in option.opts}
    for line in listed["options"]:
        flags, variable, choices = re.fullmatch(
            r"(-\S+(?: -\S+)*) ?(OLDA_\w+)? ?(.*)", line
        ).groups()
        option = by_flag[flags.split()[0]]
        assert set(flags.split()) <= {*option.opts, *option.secondary_opts}, line
        assert variable in (None, option.envvar), line
        assert not choices or set(choices.split("|")) <= set(option.type.choices), line


def test_each_route_answers(model):
    online_lda.OnlineLDA(2).partial_fit(planted_texts(50)).save(model)
    with serving(model) as url, httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        wait_for(lambda: client.get("/readyz").is_success)
        for method, path in map(str.split, LISTED["routes"]):
            body = {"documents": ["astroaa"]} if method == "POST" else None
            assert client.request(method, path, json=body).status_code == 200, path


def test_each_metric_has_its_type_and_labels():
    found = set()
    for metrics in TrainerMetrics, ClusterMetrics, ScorerMetrics, ApiMetrics:
        metrics(registry := CollectorRegistry())
        found |= {
            " ".join([m._name, m._type, *m._labelnames]) for m in registry._collector_to_names
        }
    assert set(LISTED["metrics"]) == found


def test_a_new_function_class_command_or_option_is_added_to_the_list():
    assert set(online_lda.__all__) <= LISTED["python"].keys()
    groups = {name: c for name, c in cli.commands.items() if isinstance(c, click.Group)}
    nested = {f"{name} {word}": c for name in groups for word, c in groups[name].commands.items()}
    for name, command in (cli.commands | nested).items():
        listed = " ".join(LISTED["commands"][name]["options"]).split()
        assert {flag for option in options_of(command) for flag in option.opts} <= set(listed), name


def test_each_stage_of_training_is_timed(model):
    port, command = free_port(), [*COMMAND, "train", "-", "--model", model, "--snapshot-every", 0]
    with background(*command, "--metrics-port", port, stdin=subprocess.PIPE) as trainer:
        trainer.stdin.write("\n".join(planted_texts(600)).encode() + b"\n")
        trainer.stdin.flush()
        wait_for(lambda: "saved snapshot" in trainer.log())
        stages = set(re.findall(r'stage="(\w+)"', get(port, "/metrics")))
    assert stages == set(LISTED["stages"]) - {"lesson"}


def test_a_trainer_with_workers_times_its_preparation_as_lesson():
    learner, registry = Learner.create(Settings.create({})), CollectorRegistry()
    monitor = TrainerMonitor(learner, TrainerMetrics(registry), print, has_workers=True)
    with monitor.stage("prepare"):
        pass
    assert registry.get_sample_value("online_lda_stage_seconds_count", {"stage": "lesson"}) == 1
