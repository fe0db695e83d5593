"""What the tests of logins and of ACLs share. Their broker is `site`, in conftest.py."""

import json

from tests.brokers import PASSWORD
from tests.corpus import planted_texts
from tests.credentials import SECRET, STORE_PASSWORD, write_properties

JAVA = "org.apache.kafka.common.security"
TEXTS = planted_texts(60)


def oauth(site, endpoint, folder, user="lda", **changes):
    settings = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": site.old.certificate,
        "sasl.mechanisms": "OAUTHBEARER",
        "sasl.oauthbearer.method": "oidc",
        "sasl.oauthbearer.token.endpoint.url": endpoint.url,
        "sasl.oauthbearer.client.id": user,
        "sasl.oauthbearer.client.secret": SECRET,
        "sasl.oauthbearer.scope": "kafka",
        "sasl.oauthbearer.extensions": "logicalCluster=lkc-1,identityPoolId=pool-1",
    }
    return "--kafka-config", write_properties(folder / "oauth.properties", settings | changes)


def filled_topic(site, name=None):
    topic = site.broker.topic(name=name)
    records = [json.dumps({"text": text, "time": "2024-01-01"}).encode() for text in TEXTS]
    site.broker.send(topic, [*records, b"{bad"])
    return topic


def last_line(result):
    assert result.returncode == 1, result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def assert_no_secret(endpoint, *texts, folder=None):
    files = [file.read_bytes() for file in folder.rglob("*") if file.is_file()] if folder else []
    for secret in SECRET, PASSWORD, STORE_PASSWORD, *(endpoint.tokens if endpoint else ()):
        assert not [text for text in texts if secret in text]
        assert not [content for content in files if secret.encode() in content]
