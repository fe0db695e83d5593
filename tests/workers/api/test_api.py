import json
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import jsonschema
import pytest
from safetensors import safe_open

from online_lda import LDAError, OnlineLDA, SnapshotReader, load
from online_lda_workers.api.scores import MAX_BODY_BYTES, MAX_DOCUMENTS
from scripts.free_port import free_port
from tests.corpus import assert_same_model, planted_texts
from tests.processes import info, run, serving, wait_for

TEXTS = planted_texts(600)
TOKEN = "open-sesame"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("api") / "model"


@pytest.fixture(scope="module")
def lda():
    return OnlineLDA(5, max_words=200).fit([*TEXTS * 2, "a secretive word"])


@pytest.fixture(scope="module")
def api(folder, lda):
    """A server that is started before its folder has a model."""
    with serving(folder, "--token", TOKEN) as url:
        headers = {"Authorization": f"Bearer {TOKEN}"}
        with httpx.Client(base_url=url, headers=headers, timeout=60) as client:
            early = [client.get(path).status_code for path in ("/healthz", "/readyz", "/v1/model")]
            assert early == [200, 503, 503]
            with pytest.raises(LDAError, match="not ready"):
                load(url, token=TOKEN)
            lda.save(folder)
            wait_for(lambda: client.get("/readyz").is_success)
            yield client


def conforms(api, path, answer, method="get"):
    described = api.get("/openapi.json").json()
    response = described["paths"][path][method]["responses"][str(answer.status_code)]
    schema = response["content"]["application/json"]["schema"]
    jsonschema.validate(answer.json(), schema | {"components": described["components"]})
    return answer.json()


def test_every_kind_of_message_is_scored_and_a_bad_one_is_rejected_alone(api, lda):
    words = TEXTS[0].split()
    documents = [{"id": 7, "text": TEXTS[0]}, TEXTS[0], {"tokens": words}, words, None, 5]
    documents.append({"id": "x", "counts": {"astroaa": -1}})
    answer = api.post("/v1/score", json={"documents": documents})
    found = conforms(api, "/v1/score", answer, "post")["results"]
    assert [r["status"] for r in found] == ["ok"] * 4 + ["no_evidence", "rejected", "rejected"]
    assert [r["id"] for r in found[::3]] == ["7", "documents/3", "x"]
    best = lda.model.transform(TEXTS[:1]).max()
    assert [r["topics"][0]["weight"] for r in found[:4]] == pytest.approx([best] * 4, abs=1e-5)
    odd = json.dumps(
        {"documents": [{"text": "\ud83d"}, "\ud83d", {"text": "a", "n": float("nan")}]}
    )
    statuses = [r["status"] for r in api.post("/v1/score", content=odd).json()["results"]]
    assert statuses == ["rejected", "rejected", "no_evidence"]
    assert api.post("/v1/score", json={"documents": []}).json() == {"results": []}
    many = api.post("/v1/score", json={"documents": TEXTS}).json()["results"]
    assert (len(many), many[0]["topics"]) == (600, found[0]["topics"])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "must be JSON"),
        (b'{"docs": []}', 400, "documents"),
        (b'{"documents": "oil"}', 400, "array"),
        (b'{"\xff": 1}', 400, "must be JSON"),
        (b'{"documents": [' + b"[" * 100_000, 400, "nested too deeply"),
        (json.dumps({"documents": [""] * (MAX_DOCUMENTS + 1)}), 413, "limit is 1,000"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "16 MiB"),
        ([b" " * 2**20] * 17, 413, "16 MiB"),  # in chunks, with no length announced
    ],
    ids=range(8),
)
def test_a_bad_body_is_refused_with_its_cause(api, body, status, cause):
    answer = api.post("/v1/score", content=iter(body) if isinstance(body, list) else body)
    assert answer.status_code == status
    assert cause in conforms(api, "/v1/score", answer, "post")["error"]


def test_wrong_routes(api):
    assert [api.get(path).status_code for path in ("/v1/score", "/v2")] == [405, 404]
    assert "/openapi.json" in api.get("/v2").json()["error"]


@pytest.mark.parametrize("header", ["", "Bearer wrong", f"Basic {TOKEN}", b"Bearer \xff"])
def test_without_the_token_nothing_of_the_model_is_shown(api, header):
    headers = {"Authorization": header}
    paths = (
        "/",
        "/report.json",
        "/v1/topics",
        "/v1/topics/0",
        "/v1/themes",
        "/v1/model",
        "/v1/snapshot",
    )
    answers = [api.get(path, headers=headers) for path in paths]
    for answer in *answers, api.post("/v1/score", headers=headers, json={"documents": TEXTS[:1]}):
        assert (answer.status_code, "astro" in answer.text) == (401, False)
    assert api.get("/readyz", headers=headers).is_success


def test_the_routes_say_what_the_commands_say(api, folder):
    url, token = str(api.base_url), {"OLDA_TOKEN": TOKEN}
    by_url = json.loads(run("topics", url, "--json", env=token).stdout)
    assert conforms(api, "/v1/topics", api.get("/v1/topics")) == by_url
    assert conforms(api, "/v1/model", api.get("/v1/model")) == info(folder)
    assert json.loads(run("info", url, "--json", env=token).stdout) == info(folder)


def test_the_served_snapshot_has_no_resume_state(api, folder, tmp_path):
    answer = api.get("/v1/snapshot")
    (file := tmp_path / "model.safetensors").write_bytes(answer.content)
    with safe_open(file, "numpy") as opened:
        assert not [name for name in opened.keys() if name.startswith("resume")]  # noqa: SIM118
    assert b"secretive" in (folder / "memory" / "00000001.safetensors").read_bytes()
    assert b"secretive" not in answer.content
    assert_same_model(load(file), load(folder))
    with pytest.raises(LDAError, match="no resume state"):
        OnlineLDA.resume(file)
    again = api.get("/v1/snapshot", headers={"If-None-Match": answer.headers["ETag"]})
    assert (again.status_code, again.content) == (304, b"")


def test_a_wrong_url_or_token_is_named(api):
    url = str(api.base_url)
    for name, token, cause in [
        (url, "wrong", "401. Set OLDA_TOKEN"),
        (url, "new\nline", "malformed"),
        (f"{url}/elsewhere", TOKEN, "404"),
        (url.replace("//", "//me:hunter2@"), None, "no user or password"),
        (f"http://127.0.0.1:{free_port()}", None, "refused"),
    ]:
        with pytest.raises(LDAError, match=cause) as caught:
            load(name, token=token)
        assert "hunter2" not in str(caught.value)


def test_no_request_fails_or_is_mixed_up_while_snapshots_change(api, folder, lda):
    reader, done = SnapshotReader(str(api.base_url), token=TOKEN), threading.Event()
    reader.latest()
    all_answered = threading.Barrier(5, timeout=60)

    def ask(n):
        seen, documents = [], [{"id": n, "text": "astroaa " * n}] * n
        while not done.is_set() or seen[-1:] != [load(folder).snapshot]:
            found = api.post("/v1/score", json={"documents": documents}).json()["results"]
            assert [(r["id"], r["known_tokens"]) for r in found] == [(str(n), n)] * n
            seen.append(found[0]["snapshot"])
            if len(seen) == 1:
                all_answered.wait()
        return seen

    with ThreadPoolExecutor(4) as pool:
        clients = pool.map(ask, range(1, 5))
        try:
            all_answered.wait()
            (folder / "labels.csv").write_text("topic,generation,label\n0,0,Mine")
            lda.partial_fit(TEXTS).save(folder)
            wait_for(lambda: reader.latest().snapshot == load(folder).snapshot)
        finally:
            done.set()
    assert all(seen == sorted(seen) and seen[0] < seen[-1] for seen in clients)
    assert_same_model(reader.latest(), lda.model)
    assert reader.latest().labels[0] == "Mine"
