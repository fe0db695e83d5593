"""The registry's client: credentials, TLS, outages and refusals."""

import base64
import json
import pickle
import socket
import ssl
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock, PropertyMock

import pytest

from online_lda import OnlineLDA
from online_lda._input.options import InputOptions
from online_lda._input.records import Record
from online_lda_workers.errors import RegistryDownError, ServiceError, StoppedError
from online_lda_workers.io.feed import feed_records
from online_lda_workers.io.schemas import decoder, requests
from online_lda_workers.io.schemas.decoder import RegistryDecoder
from online_lda_workers.io.schemas.registry import Registry, Waiting
from online_lda_workers.io.schemas.settings import RegistrySettings
from online_lda_workers.io.source import Poll
from scripts.free_port import free_port
from tests.processes import attempt, refusal, require, run
from tests.workers.io.stub_registry import serving

SECRET = "correct-horse"
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
STRING = '"string"'


@pytest.fixture
def stub():
    with serving() as stub:
        yield stub


@pytest.fixture
def config(tmp_path):
    def write(*lines):
        (path := tmp_path / "client.properties").write_text("\n".join(lines))
        return path

    return write


def registry_at(url, waiting=None):
    return Registry(RegistrySettings.read(url, None), waiting)


def test_credentials_come_from_the_url_or_the_environment_or_the_file(stub, config, monkeypatch):
    start = stub.add(STRING)

    def sent(*lines):
        assert stub.parser(config(*lines))(start + b"\6oil").document == "oil"
        return stub.requests[-1][1]

    assert sent("ssl.key.password=x", "schema.registry.url=x")["Authorization"] is None
    assert sent(f"basic.auth.user.info=me:{SECRET}")["Authorization"] == BASIC
    assert sent(f"schema.registry.basic.auth.user.info=me:{SECRET}")["Authorization"] == BASIC
    headers = sent("bearer.auth.token=a.b", "bearer.auth.logical.cluster=lsrc-1")
    assert (headers["Authorization"], headers["target-sr-cluster"]) == ("Bearer a.b", "lsrc-1")
    monkeypatch.setenv("OLDA_SCHEMA_REGISTRY_BEARER_AUTH_TOKEN", "c.d\n")
    assert sent("basic.auth.user.info=a:b")["Authorization"] == "Bearer c.d"
    stub.url = stub.url.replace("//", f"//me:{SECRET.replace('-', '%2D')}@")
    assert sent()["Authorization"] == BASIC


@pytest.mark.parametrize(
    ("url", "line", "advice"),
    [
        (f"me:{SECRET}@127.0.0.1:1", "", "must be a URL"),
        (f"http://me:{SECRET}/x@127.0.0.1:1", "", "percent-encoded"),
        (f"http://127.0.0.1:1/?token={SECRET}", "", "no query"),
        ("http://127.0.0.1:1", f"basic.auth.user.info={SECRET}", "must be user:password"),
        ("http://127.0.0.1:1", f"bearer.auth.token={SECRET} é", "must be ASCII"),
        ("http://127.0.0.1:1", "bearer.auth.credentials.source=OAUTHBEARER", "STATIC_TOKEN"),
        ("https://127.0.0.1:1", "schema.registry.ssl.ca.location=missing.pem", "missing.pem"),
        ("https://127.0.0.1:1", f"schema.registry.ssl.truststore.location={__file__}", "PEM"),
    ],
)
def test_a_wrong_setting_is_refused_without_its_secret(config, url, line, advice):
    with pytest.raises(ServiceError, match=advice) as error:
        RegistryDecoder.open(url, config(line))
    assert SECRET not in str(error.value)


@pytest.mark.parametrize(
    ("status", "body", "advice"),
    [
        (401, {"error_code": 401, "message": SECRET}, "Check the credentials"),
        (403, {"error_code": 40301}, "Check the credentials"),
        (404, {"error_code": 404}, "Check the path"),
        (404, "<html>", "Check the path"),
        (302, "", "Redirects are not followed"),
    ],
)
def test_a_refusal_stops_the_run(stub, status, body, advice):
    stub.url = stub.url.replace("//", f"//me:{SECRET}@")
    stub.faults = [(status, body)]
    with pytest.raises(ServiceError, match=advice) as error:
        stub.parser()(stub.add(STRING) + b"\6oil")
    assert SECRET not in str(error.value)
    assert len(stub.requests) == 1


@pytest.mark.parametrize(
    "fault", [(503, ""), (500, {"error_code": 50001}), (429, ""), (200, "<html>"), (None, "")]
)
def test_an_outage_is_waited_for(stub, fault, caplog):
    stub.add(STRING)
    stub.faults, states = [fault], []
    assert registry_at(stub.url, Waiting(on_attempt=states.append)).schema(1).schema == STRING
    assert states == [False, True]
    assert f"cannot reach the schema registry at {stub.url}" in caplog.text


def test_a_stop_request_ends_the_wait_and_another_server_spares_it(stub):
    closed = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(StoppedError):
        registry_at(closed, Waiting(lambda: True)).schema(1)
    stub.add(STRING)
    assert registry_at(f"{closed},{stub.url}").schema(1).schema == STRING


def test_a_server_that_never_answers_is_down(monkeypatch):
    monkeypatch.setattr(requests, "_TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        registry = registry_at(f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(RegistryDownError, match="in time"):
            registry.schema(1)


def test_an_unknown_id_is_asked_for_once_in_a_while(stub, monkeypatch):
    now = 0
    monkeypatch.setattr(decoder, "time", SimpleNamespace(monotonic=lambda: now))
    parse, value = stub.parser(), b"\0\0\0\0\1\6oil"
    reasons = {parse(value).error for _ in range(100)}
    assert reasons == {"cannot read the record with schema 1: the registry does not have it"}
    assert len(stub.requests) == 1
    stub.add(STRING)
    now = 11
    assert parse(value).document == "oil"


def test_a_guid_is_rejected_by_an_older_registry_but_a_wrong_path_still_stops(stub):
    no_route, value = (404, {"error_code": 404}), b"\1" * 20
    stub.faults = [no_route, (200, ["AVRO"]), no_route, no_route]
    assert "cannot look up a GUID" in stub.parser()(value).error
    with pytest.raises(ServiceError, match="Check the path"):
        stub.parser()(value)


def test_a_worker_keeps_its_schemas_between_tasks_and_leaves_waiting_to_the_trainer(stub):
    record = SimpleNamespace(value=stub.add(STRING) + b"\6oil", headers=())
    task = pickle.dumps(RegistryDecoder.open(stub.url, None))
    stub.faults = [(503, "")]
    with pytest.raises(RegistryDownError):
        pickle.loads(task).content(record)
    assert [pickle.loads(task).content(record) for _ in range(3)] == ["oil"] * 3
    assert len(stub.requests) == 2


def test_registering_needs_no_right_to_write_if_the_subject_has_the_schema(stub):
    stub.answers = {"/subjects/a": (200, {"id": 4}), "/subjects/b/versions": (409, "")}
    assert registry_at(stub.url).register("a", STRING) == 4
    assert len(stub.requests) == 1
    with pytest.raises(ServiceError, match="incompatible"):
        registry_at(stub.url).register("b", STRING)


def test_tls_checks_the_server_and_shows_the_clients_certificate(tmp_path, config):
    require("openssl")
    pem, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=registry"
    files = "-out", pem, "-keyout", key, "-passout", f"pass:{SECRET}"
    name = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), *files, *name], check=True, capture_output=True)
    server = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pem)
    server.load_cert_chain(pem, key, SECRET)
    server.verify_mode = ssl.CERT_REQUIRED
    settings = {"ca.location": pem, "certificate.location": pem, "key.location": key}
    lines = [f"schema.registry.ssl.{name}={value}" for name, value in settings.items()]
    with serving(server) as stub:
        value = stub.add(STRING) + b"\6oil"
        whole = config(*lines, f"schema.registry.ssl.key.password={SECRET}")
        assert stub.parser(whole)(value).document == "oil"
        with pytest.raises(ServiceError, match="cannot trust"):
            stub.parser()(value)
        with pytest.raises(ServiceError, match="certificate required"):
            stub.parser(config(lines[0]))(value)
        with pytest.raises(ServiceError, match=r"ssl\.key\.password"):
            stub.parser(config(*lines))


def test_dead_letters_are_read_again_with_the_registry(stub, model, tmp_path):
    (docs := tmp_path / "docs.txt").write_bytes(b"oil gas\n" + stub.add(STRING) + b"\6oil\n")
    run("train", docs, "--model", model, "-k", 2)
    letters = (model / "dead-letters.jsonl").rename(tmp_path / "letters.jsonl")
    assert "--schema-registry" in letters.read_text()
    environment = {"OLDA_SCHEMA_REGISTRY": stub.url}
    done = run("score", model, letters, "--from-dead-letters", env=environment)
    assert json.loads(done.stdout)["status"] == "ok"


def test_a_header_that_names_a_schema_is_not_passed_on_with_another_value(stub):
    headers = [("__value_schema_id", stub.add(STRING)), ("traceparent", b"1")]
    record = Record(b"\6oil", b"key", "docs/0", 0, None, headers=headers)
    for strip, sent in ((), headers), (("x",), headers[1:]):
        options = InputOptions(strip=strip, schemas=RegistryDecoder.open(stub.url, None))
        source = Mock(poll=lambda: Poll([record]))
        type(source).finished = PropertyMock(side_effect=[False, True])
        feed_records([source], options.parser(), sink := Mock(), lambda _: None, lambda: False)
        assert sink.send.call_args.args[1].headers == sent


def hide_the_extra():
    sys.modules["fastavro"] = None


def test_the_command_says_what_is_missing(model, tmp_path):
    OnlineLDA(2).partial_fit(["oil gas"]).save(model)
    score, unused = ("score", model, "-"), "127.0.0.1:1"
    assert "needs a Kafka topic" in refusal(*score, "--to", tmp_path / "results.avro")
    as_avro = "--to", f"kafka://{unused}/results", "--output-format", "avro"
    assert "needs --schema-registry" in refusal(*score, *as_avro)
    done = attempt(*score, "--schema-registry", f"http://{unused}", prepare=hide_the_extra)
    [line] = done.stderr.splitlines()
    assert line.endswith("pip install '.[registry]'")
