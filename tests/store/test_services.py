"""A trainer, a scorer and the API that have only a broker and an object store in common."""

import json
import os
import threading
from contextlib import ExitStack

import httpx
import pytest
from kafka import TopicPartition

from online_lda import load
from scripts.free_port import free_port
from tests.corpus import assert_same_model, planted_records, write_lines
from tests.object_stores import Proxy
from tests.processes import COMMAND, background, consumed, gauge, get, info, refusal, run, wait_for


@pytest.fixture
def start(tmp_path):
    """Starts a command in an empty folder of its own, which is also its TMPDIR."""
    with ExitStack() as stack:

        def start(*arguments, env=None):
            port = free_port()
            (home := tmp_path / str(port)).mkdir()
            flag = "--port" if arguments[0] == "serve" else "--metrics-port"
            env = os.environ | (env or {}) | {"TMPDIR": str(home)}
            command = background(*COMMAND, *arguments, flag, port, cwd=home, env=env)
            process = stack.enter_context(command)
            process.port, process.home = port, home
            return process

        yield start


def stop(process):
    process.terminate()
    assert process.wait(60) == 0, process.log()
    assert "Traceback" not in process.log()
    assert not [*process.home.iterdir()]


def served(api):
    url = f"http://127.0.0.1:{api.port}/v1/score"
    return httpx.post(url, json={"documents": ["oil"]}, timeout=60).json()["results"][0]


def test_they_share_a_model_and_change_its_k_under_live_traffic(s3_model, broker, start):
    """The steps are those of docs/guides/changing-models.md."""
    docs, scores, records = broker.topic(), broker.topic(), planted_records(900)
    train = "train", broker.url(docs), "--model", s3_model, "--snapshot-every", 0.1, "--no-refine"
    score = "score", s3_model, broker.url(docs), "--to", broker.url(scores)
    scorer, api, trainer = start(*score), start("serve", s3_model), start(*train, "-k", 5)
    broker.send(docs, records[:300])
    wait_for(lambda: consumed(s3_model) == 300)
    old = load(s3_model)
    wait_for(lambda: gauge(scorer.port, "scorer_snapshot") == old.snapshot)
    wait_for(lambda: get(api.port, "/readyz") and served(api)["snapshot"] == old.snapshot)

    run("snapshots", "keep", s3_model, old.snapshot)
    stop(trainer)
    trainer = start(*train, "-k", 8, "--overwrite", "--start", "latest", "--keep-snapshots", 1)
    wait_for(lambda: info(s3_model)["n_topics"] == 8)
    broker.send(docs, records[300:303])
    wait_for(lambda: consumed(s3_model) == 3)
    stop(trainer)
    trainer = start(*train, "-k", 8)
    stop(api)
    api = start("serve", s3_model)
    wait_for(lambda: get(api.port, "/readyz") and "the model is being replaced" in scorer.log())
    assert served(api)["model_id"] == old.model_id

    broker.send(docs, records[303:600])
    wait_for(lambda: all("the model has been replaced" in p.log() for p in (scorer, api)))
    broker.send(docs, records[600:])
    wait_for(lambda: len(broker.read(scores)) == 900 and consumed(s3_model) == 600)
    results = [json.loads(record.value) for record in broker.read(scores)]
    new_id = load(s3_model).model_id
    assert {result["status"] for result in results} == {"ok"}
    assert {result["model_id"] for result in results[:303]} == {old.model_id}
    assert {result["model_id"] for result in results[600:]} == {new_id} == {served(api)["model_id"]}

    stop(trainer)
    run("snapshots", "rollback", s3_model, old.snapshot, "--replay")
    wait_for(lambda: served(api)["model_id"] == old.model_id)
    stop(scorer), stop(api)


def test_a_store_that_hangs_or_is_away_stalls_nobody(s3, s3_model, broker, start):
    docs, records, is_back = broker.topic(), planted_records(600), threading.Event()

    def committed():
        offsets = broker.admin.list_group_offsets(docs)[docs].get(TopicPartition(docs, 0))
        return offsets and offsets.offset

    with Proxy(s3, lambda *_: "drop") as proxy:
        train = "train", broker.url(docs), "--model", s3_model, "--group", docs, "-k", 5
        options = "--snapshot-every", 0, "--batch-size", 10, "--no-refine"  # which would save too
        trainer = start(*train, *options, env=proxy.env)
        api = start("serve", s3_model, env=proxy.env)
        ups = lambda: (gauge(trainer.port, "store_up"), gauge(api.port, "api_store_up"))  # noqa: E731
        wait_for(lambda: ups() == (0, 0))
        assert (get(trainer.port, "/readyz?standby=ok"), get(api.port, "/readyz")) == (None, None)
        proxy.fault = lambda *_: None
        broker.send(docs, records[:100])
        wait_for(lambda: committed() == 100 and get(api.port, "/readyz"))
        before = info(s3_model)["snapshot"]

        proxy.fault = lambda *_: is_back.wait(120) and "drop"
        broker.send(docs, records[100:300])
        wait_for(lambda: gauge(trainer.port, "documents_total", outcome="learned") == 300)
        is_back.set()
        broker.send(docs, [b"{bad", *records[300:]])
        wait_for(lambda: gauge(trainer.port, "documents_total", outcome="learned") == 600)
        wait_for(lambda: ups() == (0, 0))
        assert (committed(), consumed(s3_model)) == (100, 100)
        assert get(api.port, "/readyz")
        assert served(api)["snapshot"] <= before

        proxy.fault = lambda *_: None
        wait_for(lambda: committed() == 601 and ups() == (1, 1))
        assert info(s3_model)["snapshot"] == before + 2  # only one snapshot had been waiting
        stop(trainer), stop(api)
    assert "the store is back" in trainer.log()


def test_every_command_takes_the_address(s3, s3_model, tmp_path):
    docs = write_lines(tmp_path / "docs.jsonl", [*planted_records(200), b"{bad"])
    for model in s3_model, tmp_path / "model":
        fitted = run("fit", docs, "--model", model, "-k", 3, "--passes", 2)
        run("train", docs, "--model", model, "--passes", 2, "--no-refine")
        assert f"{model}/dead-letters" in fitted.stderr
    assert_same_model(load(s3_model), load(tmp_path / "model"))
    assert run("topics", s3_model).stdout == run("topics", tmp_path / "model").stdout
    letters = [name for name in s3.names(s3_model) if name.startswith("dead-letters/")]
    assert json.loads(s3.get(s3_model, letters[0]))["record"] == "{bad"
    for command in ["info"], ["snapshots", "list"], ["snapshots", "diff"]:
        assert run(*command, s3_model).stdout
    for command in "score", "evaluate":
        assert run(command, s3_model, docs).stdout
    run("report", s3_model, "--output", tmp_path / "report.html")
    assert "has a model" in refusal("fit", docs, "--model", s3_model)
    assert "only a model can be at an s3://" in refusal("score", s3_model, f"{s3_model}/docs.csv")
