"""Each way of giving certificates, in a handshake. No broker is needed."""

import os
import shutil
import ssl
import subprocess
import sys
from contextlib import suppress

import pytest
from kafka.net.transport import KafkaSSLTransport

from online_lda_workers.errors import ServiceError, UnreachableError
from online_lda_workers.io.kafka.config import read_config
from online_lda_workers.io.kafka.security.tls import Tls
from online_lda_workers.io.kafka.security.tokens import Tokens
from tests.credentials import (
    SECRET,
    STORE_PASSWORD,
    Authority,
    openssl,
    token_endpoint,
    write_properties,
)
from tests.processes import require

KEY_PASSWORD = "key-hunter2"


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    require("keytool")
    ca = Authority(tmp_path_factory.mktemp("tls") / "ca", "broker", "lda", "other")
    encrypted = "-out", ca.folder / "secret.key", "-passout", f"pass:{KEY_PASSWORD}"
    openssl("pkcs8", "-topk8", "-in", ca.pair("lda")[1], *encrypted)
    parts = [(ca.folder / name).read_text() for name in ("secret.key", "lda.crt")]
    (ca.folder / "both.pem").write_text("".join(parts))
    (ca.folder / "authorities").mkdir()
    shutil.copy(ca.certificate, ca.folder / "authorities")
    trust = f"-importcert -noprompt -file ca.crt -storepass {STORE_PASSWORD} -keystore"
    for arguments in (
        f"{trust} trust.jks -storetype JKS",
        f"{trust} trust.p12 -storetype PKCS12",
        f"-importkeystore -srckeystore lda.p12 -srcstorepass {STORE_PASSWORD} -srcalias 1 "
        f"-destkeystore lda.jks -deststoretype JKS -deststorepass {STORE_PASSWORD} "
        f"-destkeypass {KEY_PASSWORD}",
    ):
        command = ["keytool", "-J-XX:TieredStopAtLevel=1", *arguments.split()]
        subprocess.run(command, cwd=ca.folder, check=True, capture_output=True)
    return ca


@pytest.fixture
def configured(ca, tmp_path, monkeypatch):
    """Reads settings that are separated by spaces. `@NAME` is that file, inline as Java has it."""
    monkeypatch.chdir(ca.folder)

    def tls(text):
        settings = dict(f"ssl.{setting}".split("=") for setting in text.split())
        for name, value in settings.items():
            if value.startswith("@"):
                settings[name] = " \\\n  ".join((ca.folder / value[1:]).read_text().splitlines())
        file = write_properties(tmp_path / "client", {"security.protocol": "SSL"} | settings)
        return Tls.shared(read_config(file), "ssl_")

    return tls


def server_context(ca):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*ca.pair("broker"))
    context.load_verify_locations(ca.certificate)
    context.verify_mode = ssl.CERT_OPTIONAL
    return context


def handshake(ca, tls, host="127.0.0.1"):
    """Returns the server's end of a connection that is made in memory."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = tls.context().wrap_bio(down, up, server_hostname=host)
    server = server_context(ca).wrap_bio(up, down, server_side=True)
    for end in (client, server) * 3:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return server


def user(server):
    return server.getpeercert()["subject"][0][0][1]


TRUST = "ca.location=ca.crt"
PAIR = f"{TRUST} certificate.location=lda.crt key.location"
STORES = f"truststore.password={STORE_PASSWORD} keystore.password={STORE_PASSWORD}"
UNLOCK = f"key.password={KEY_PASSWORD}"


@pytest.mark.parametrize(
    "text",
    [
        f"{PAIR}=lda.key",
        f"{PAIR}=secret.key {UNLOCK}",
        f"ca.location=authorities certfile=both.pem {UNLOCK}",
        "ca.pem=@ca.crt certificate.pem=@lda.crt key.pem=@lda.key",
        "truststore.certificates=@ca.crt keystore.certificate.chain=@lda.crt "
        f"keystore.key=@secret.key keystore.type=PEM {UNLOCK}",
        f"truststore.location=broker.crt keystore.location=both.pem {UNLOCK}",
        f"truststore.location=trust.p12 keystore.location=lda.p12 {STORES}",
        f"truststore.location=trust.jks keystore.location=lda.jks {STORES} {UNLOCK} protocol=TLS",
        f"truststore.location=trust.jks keystore.location=lda.p12 {STORES.split()[1]}",
    ],
)
def test_each_way_of_giving_certificates(ca, configured, text):
    assert user(handshake(ca, configured(text))) == "lda"


def test_a_system_without_files_in_memory(ca, configured, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert user(handshake(ca, configured(f"{TRUST} certfile=lda.crt key.pem=@lda.key"))) == "lda"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{PAIR}=secret.key", "lda.crt and secret.key: .*ssl.key.password"),
        (f"{PAIR}=secret.key key.password=hunter2", "ssl.key.password is wrong"),
        ("ca.location=lda.key", "cannot use lda.key"),
        ("key.pem=hunter2", "the PEM in --kafka-config"),
        ("crl.location=ca.crt", "revocation list is missing"),
        ("keystore.location=lda.p12 keystore.password=hunter2", "lda.p12: its password is wrong"),
        ("truststore.location=trust.jks truststore.password=hunter2", "its password is wrong"),
        (f"keystore.location=lda.jks {STORES}", "the password of its key is wrong"),
        ("cipher.suites=hunter2", "none of the ciphers"),
    ],
)
def test_unusable_files_are_named_without_their_secrets(configured, text, message):
    with pytest.raises(ServiceError, match=message) as error:
        configured(text).context()
    assert "hunter2" not in str(error.value)


def test_a_pkcs12_store_names_its_extra(configured, monkeypatch):
    monkeypatch.setitem(sys.modules, "cryptography.hazmat.primitives", None)
    with pytest.raises(ServiceError, match=r"pip install '\.\[pkcs12\]'"):
        configured(f"truststore.location=trust.p12 {STORES}").context()


def test_the_broker_is_checked_as_the_settings_say(ca, configured):
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        handshake(ca, configured(TRUST), "another.example")
    unchecked = configured(f"{TRUST} endpoint.identification.algorithm=")
    assert handshake(ca, unchecked, "another.example").version() == "TLSv1.3"
    with pytest.raises(ssl.SSLCertVerificationError):
        handshake(ca, configured("ca.location=other.crt endpoint.identification.algorithm="))
    assert handshake(ca, Tls({"verify": False})).version()
    older = configured(f"{TRUST} enabled.protocols=TLSv1.2,TLSv1.1 cipher.suites=ECDHE+CHACHA20")
    assert handshake(ca, older).cipher()[:2] == ("ECDHE-ECDSA-CHACHA20-POLY1305", "TLSv1.2")


def test_a_revocation_takes_effect_at_the_next_connection(ca, configured):
    tls = configured(f"{TRUST} crl.location={ca.revocation_list('other')}")
    assert handshake(ca, tls).version()
    ca.revocation_list("broker")
    with pytest.raises(ssl.SSLCertVerificationError, match="revoked"):
        handshake(ca, tls)


def test_kafka_python_cannot_load_a_revocation_list(ca):
    """When this fails, kafka-python is fixed. `Tls` is still needed for everything else."""
    with pytest.raises(TypeError, match="crl"):
        KafkaSSLTransport(None, None, ssl_crlfile=str(ca.revocation_list()))


def test_the_last_good_files_serve_until_a_rotation_is_complete(ca, configured, tmp_path, caplog):
    certificate, key = (shutil.copy(file, tmp_path) for file in ca.pair("lda"))
    tls = configured(f"{TRUST} certfile={certificate} keyfile={key}")
    assert user(handshake(ca, tls)) == "lda"
    shutil.copy(ca.pair("other")[0], certificate)
    assert user(handshake(ca, tls)) == user(handshake(ca, tls)) == "lda"
    with pytest.raises(UnreachableError):  # so a process that starts now waits
        configured(f"certfile={certificate} keyfile={key}").context()
    (tmp_path / "lda.key").unlink()
    assert user(handshake(ca, tls)) == "lda"
    shutil.copy(ca.pair("other")[1], key)
    assert user(handshake(ca, tls)) == "other"
    assert caplog.text.count("The earlier TLS files stay in use") == 2


def test_a_token_endpoint_has_its_own_authorities(ca, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with token_endpoint(server_context(ca)) as endpoint:
        login = {"oauth_url": endpoint.url, "oauth_client_id": "me", "oauth_client_secret": SECRET}
        with pytest.raises(ServiceError, match=r"cannot trust.*https\.ca\.location"):
            Tokens(login | {"ssl_cafile": str(ca.certificate)}).valid_token()
        assert not endpoint.requests
        assert Tokens(login | {"https_cafile": str(ca.certificate)}).valid_token()
