import sys

import pytest

from online_lda import LDAError
from online_lda_workers.io.kafka.address import Address
from online_lda_workers.io.kafka.config import read_config
from online_lda_workers.io.kafka.config_file import read_properties

LOGIN = {
    "security_protocol": "SASL_SSL",
    "sasl_mechanism": "PLAIN",
    "sasl_plain_username": "007",
    "sasl_plain_password": "a=b#c:d",
}


@pytest.mark.parametrize(
    "text",
    [
        "security_protocol=SASL_SSL\nsasl_mechanism=PLAIN\n"
        "sasl_plain_username=007\nsasl_plain_password=a=b#c:d",
        "\ufeff# librdkafka\r\n\r\nSecurity.Protocol = sasl_ssl \r\nsasl.mechanisms: plain\r\n"
        'sasl.username="007"\r\nsasl.password=a=b#c:d\r\n',
        "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=PlainLoginModule \\\n"
        "  required username='007' password=\"a=b#c:d\";",
        str(LOGIN).replace("'", '"'),
    ],
)
def test_each_way_of_writing_a_login(tmp_path, text):
    (tmp_path / "client").write_bytes(text.encode())
    assert read_config(tmp_path / "client") == LOGIN


def test_values_get_their_types(tmp_path):
    (tmp_path / "client").write_text("ssl_check_hostname=False\nrequest.timeout.ms=9000")
    assert read_config(tmp_path / "client") == {
        "ssl_check_hostname": False,
        "request_timeout_ms": 9000,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sasl_pasword=hunter2", "sasl.pasword is not a setting"),
        ("hunter2", "line 1 must be name=value"),
        ("acks=all\nhunter2 and more", "line 2 must be name=value"),
        ("securty.protocol=hunter2", "securty.protocol is not a setting.*spelling"),
        ('password="hunter2";', "password is not a setting"),
        ("consumer.security.protocol=hunter2", "without its prefix"),
        ("config.providers=hunter2", "values themselves"),
        ("ssl.engine.factory.class=hunter2", "ssl.engine.factory.class is not a setting"),
        ("ssl.endpoint.identification.algorithm=hunter2", "https or true"),
        ("ssl.keystore.type=hunter2", "PEM or PKCS12 or JKS"),
        ("ssl.enabled.protocols=TLSv1.1", "TLSv1.2 or TLSv1.3"),
        ("ssl.cipher.suites=TLS_hunter2", "OpenSSL's names"),
        ("ssl.key.location=" + "hunter2" * 99, "path of a file"),
        ("sasl.login.callback.handler.class=hunter2", "OAuthBearerLoginCallbackHandler"),
        ("sasl.oauthbearer.assertion.file=hunter2", "a client id and a client secret"),
        ("sasl.oauthbearer.token.endpoint.url=https://me:hunter2@a", "without a user"),
        ("sasl.oauthbearer.token.endpoint.url=file:///hunter2", "https or http"),
        ("sasl.oauthbearer.extensions=hunter2", "name=value"),
        ('sasl.jaas.config=M required password="hunter2;', "of the form"),
        ('sasl.jaas.config=M required awsRoleArn="hunter2";', "AWS_PROFILE"),
        ('sasl.jaas.config=M required password="hunter2" tokenauth=true;', "tokenauth"),
        ("security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER", "token.endpoint.url"),
        ('{"ssl_password": "hunter2"', "JSON"),
        ("security_protocol=hunter2", "one of PLAINTEXT"),
        ("request_timeout_ms=hunter2", "whole number"),
        ("ssl_cafile=hunter2", "path of a file"),
        ("security_protocol=SASL_SSL\nsasl_mechanism=PLAIN\nsasl.password=hunter2", "username"),
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, text, message):
    (tmp_path / "client").write_text(text)
    with pytest.raises(LDAError, match=message) as error:
        read_config(tmp_path / "client")
    assert "hunter2" not in str(error.value).replace(str(tmp_path), "")


def read(tmp_path, text):
    (tmp_path / "client").write_bytes(text.encode())
    return read_config(tmp_path / "client")


def test_the_syntax_of_java(tmp_path):
    text = (
        "! caf\xe9 \\\r\na.b https\\://x\\u00e9\\ud83d\\ude00\r  C-d : one \\\r\n   two\n"
        "e_f=ends\\\\\ng.h\n#i.j=off \\\n  k.l=too\nm.n=C:\\keys\\new\no.p=1\no.p=2"
    )
    (tmp_path / "client").write_bytes(text.encode("latin-1"))
    assert read_properties(tmp_path / "client") == {
        "a.b": "https://x\xe9\U0001f600",
        "c.d": "one two",
        "e.f": "ends\\",
        "g.h": "",
        "m.n": "C:\\keys\\new",
        "o.p": "2",
    }


@pytest.mark.parametrize(
    ("line", "password"),
    [
        (r"sasl.password=a\\b\n\=", r"a\\b\n\="),
        (r'sasl.jaas.config=M required password="a\b\n";', r"a\b\n"),
        (r'sasl.jaas.config=M required password="a\\b";', r"a\\b"),
        (r'sasl.jaas.config=M required password="a\\\\b\\" c";', r'a\b" c'),
        (r"sasl.jaas.config=M required password\=\"a\=\:\";", "a=:"),
        (r'sasl.jaas.config=M required password="a\";', "a\\"),
        ("sasl.jaas.config=M required password=bare;", "bare"),
    ],
)
def test_a_backslash_is_an_escape_only_where_java_would_have_written_it(tmp_path, line, password):
    assert read(tmp_path, line) == {"sasl_plain_password": password}


@pytest.mark.parametrize(("value", "checks"), [("https", True), ("", False), ("none", False)])
def test_the_check_of_the_host_name(tmp_path, caplog, value, checks):
    config = read(tmp_path, f"ssl.endpoint.identification.algorithm={value}")
    assert config == {"ssl_check_hostname": checks}
    assert not caplog.messages


def test_a_connection_string_is_a_password(tmp_path):
    secret = "Endpoint=sb://a.example/;SharedAccessKeyName=Root;SharedAccessKey=b+c/d="
    login = f'PlainLoginModule required username="$ConnectionString" password="{secret}";'
    assert read(tmp_path, f"sasl.jaas.config={login}") == {
        "sasl_plain_username": "$ConnectionString",
        "sasl_plain_password": secret,
    }


@pytest.mark.parametrize(
    "text",
    [
        """sasl.oauthbearer.method=OIDC
        sasl.oauthbearer.token.endpoint.url=https://id.example/token
        sasl.oauthbearer.client.id=me
        sasl.oauthbearer.client.secret=hunter2
        sasl.oauthbearer.scope=a b
        sasl.oauthbearer.extensions=logicalCluster=lkc-1, poolId=p""",
        r"""sasl.oauthbearer.token.endpoint.url=https\://id.example/token
        sasl.login.callback.handler.class=org.apache.kafka.OAuthBearerLoginCallbackHandler
        sasl.jaas.config= \
          org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
          clientId='me' scope='a b' clientSecret='hunter2' \
          extension_logicalCluster='lkc-1' extension_poolId='p';""",
        """sasl.oauthbearer.token.endpoint.url=https://id.example/token
        sasl.oauthbearer.client.credentials.client.id=me
        sasl.oauthbearer.client.credentials.client.secret=hunter2
        sasl.oauthbearer.scope=a b
        sasl.jaas.config=M required extension_logicalCluster="lkc-1" extension_poolId="p" ;""",
        r"""sasl.login.callback.handler.class=io.strimzi.JaasClientOauthLoginCallbackHandler
        sasl.jaas.config=M required oauth.client.id="me" oauth.client.secret="hunter2" \
          oauth.token.endpoint.uri="https://id.example/token" oauth.scope="a b" \
          oauth.ssl.truststore.type="PKCS12" \
          oauth.sasl.extension.logicalCluster="lkc-1" oauth.sasl.extension.poolId="p" ;""",
    ],
    ids=["librdkafka", "Java 3", "Java 4", "Strimzi"],
)
def test_each_way_of_writing_client_credentials(tmp_path, caplog, text):
    assert read(tmp_path, f"security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n{text}") == {
        "security_protocol": "SASL_SSL",
        "sasl_mechanism": "OAUTHBEARER",
        "oauth_url": "https://id.example/token",
        "oauth_client_id": "me",
        "oauth_client_secret": "hunter2",
        "oauth_scope": "a b",
        "oauth_extensions": (("logicalCluster", "lkc-1"), ("poolId", "p")),
    }
    assert not caplog.messages


def test_harmless_settings_are_named_in_one_warning(tmp_path, caplog):
    names = "sasl.login.refresh.window.factor", "buffer.memory", "partition.assignment.strategy"
    others = "schema.registry.url", "basic.auth.user.info", "bearer.auth.token"
    text = "".join(f"{name}=hunter2\n" for name in (*names, *others))
    config = read(tmp_path, text + "hunter2hunter2==\nssl.keystore.location=\nlinger.ms=0.5")
    assert config == {"linger_ms": 0.5}
    ignored = ", ".join([*names, "a line that names no setting"])
    assert caplog.messages == [f"{tmp_path / 'client'}: ignoring {ignored}"]


def test_a_login_that_the_protocol_does_not_use_is_warned_of(tmp_path, caplog):
    read(tmp_path, "sasl.username=me")
    assert "ignoring the SASL settings (security.protocol is PLAINTEXT)" in caplog.text


@pytest.mark.parametrize(
    ("package", "text"),
    [
        ("gssapi", 'sasl.mechanism=GSSAPI\nsasl.jaas.config=Krb5LoginModule required keyTab="a";'),
        (
            "botocore",
            "sasl.mechanism=AWS_MSK_IAM\n"
            "sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;\n"
            "sasl.client.callback.handler.class=software.amazon.IAMClientCallbackHandler",
        ),
    ],
)
def test_a_mechanism_names_the_package_that_it_lacks(tmp_path, monkeypatch, package, text):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(LDAError, match=f"pip install {package}"):
        read(tmp_path, f"security.protocol=SASL_SSL\n{text}")


def test_addresses():
    assert Address.parse("KAFKA://Localhost,[::1]:1/News,b.c,News/") == Address(
        ("[::1]:1", "localhost:9092"), ("News", "b.c")
    )


@pytest.mark.parametrize(
    "text",
    [
        "kafka:///docs",
        "kafka://localhost:99999/docs",
        "kafka://localhost:port/docs",
        "kafka://localhost/a b",
        "http://localhost/docs",
        "kafka://me:hunter2@localhost/docs",
    ],
)
def test_wrong_addresses(text):
    with pytest.raises(LDAError) as error:
        Address.parse(text)
    assert "hunter2" not in str(error.value)
