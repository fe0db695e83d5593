import pytest

from scripts.free_port import free_port
from tests.brokers import PASSWORD
from tests.processes import consumed, refusal, run


def secured(broker, tmp_path, **changes):
    settings = {
        "security_protocol": "SASL_SSL",
        "ssl_cafile": broker.certificate,
        "sasl_mechanism": "PLAIN",
        "sasl_plain_username": "lda",
        "sasl_plain_password": PASSWORD,
    } | changes
    file = tmp_path / "client.properties"
    file.write_text("".join(f"{name}={value}\n" for name, value in settings.items() if value))
    return f"kafka://127.0.0.1:{broker.secure_port}/secured", "--kafka-config", file


def test_tls_and_sasl_work_and_the_password_stays_in_its_file(broker, model, tmp_path):
    address = secured(broker, tmp_path)
    fed = run("feed", "-", "--to", *address, stdin="oil price\n{bad\n")
    trained = run("train", *address, "--model", model, "--until-end")
    assert consumed(model) == 2
    assert PASSWORD not in fed.stderr + trained.stderr
    assert not [f for f in model.rglob("*") if f.is_file() and PASSWORD.encode() in f.read_bytes()]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sasl_plain_password": "hunter2"}, "password"),
        ({"ssl_cafile": None}, "certificate verify failed"),
        ({"security_protocol": None}, "TLS or SASL"),
    ],
)
def test_a_refused_connection_gives_its_cause(broker, model, tmp_path, changes, cause):
    address = secured(broker, tmp_path, bootstrap_timeout_ms=3000, **changes)
    message = refusal("train", *address, "--model", model)
    assert cause in message
    assert "hunter2" not in message


def test_only_a_trainer_waits_at_an_address_where_nothing_listens():
    address = f"127.0.0.1:{free_port()}"
    message = refusal("feed", "-", "--to", f"kafka://{address}/docs")
    assert f"cannot connect to Kafka at {address}" in message
