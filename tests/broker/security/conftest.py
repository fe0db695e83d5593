"""A broker that has authorisation and re-authentication on, and a token endpoint for it."""

from contextlib import closing
from types import SimpleNamespace

import pytest
from kafka.admin import UserScramCredentialUpsertion

from online_lda import OnlineLDA
from scripts.free_port import free_port
from tests import brokers
from tests.broker.security.helpers import JAVA
from tests.brokers import PASSWORD
from tests.corpus import planted_texts
from tests.credentials import STORE_PASSWORD, Authority, Relay, token_endpoint


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two listeners ask for a client's certificate, each from its own authority, behind a relay."""
    folder = tmp_path_factory.mktemp("secured")
    old, new = (Authority(folder / name, "broker", "lda") for name in ("old", "new"))
    ports = {name: free_port() for name in ("PLAINTEXT", "SASL_SSL", "OLD", "NEW")}
    OnlineLDA(5).fit(planted_texts(300)).save(folder / "model")

    def listeners(ports):
        return ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())

    with closing(Relay()) as relay:
        sasl = "listener.name.sasl_ssl"
        properties = [
            f"listeners={listeners(ports)},CONTROLLER://@CONTROLLER@",
            f"advertised.listeners={listeners(ports | {'OLD': relay.port, 'NEW': relay.port})}",
            "listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,"
            "SASL_SSL:SASL_SSL,OLD:SSL,NEW:SSL",
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users=User:ANONYMOUS;User:lda;User:CN=lda",
            "connections.max.reauth.ms=3600000",  # so a session ends when its token does
            "num.network.threads=1",
            "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            f"{sasl}.scram-sha-256.sasl.jaas.config={JAVA}.scram.ScramLoginModule required;",
            f"{sasl}.scram-sha-512.sasl.jaas.config={JAVA}.scram.ScramLoginModule required;",
            f"{sasl}.oauthbearer.sasl.jaas.config={JAVA}.oauthbearer.OAuthBearerLoginModule "
            'required unsecuredLoginStringClaim_sub="it" unsecuredValidatorRequiredScope="kafka";',
            f"ssl.keystore.location={old.folder / 'broker.p12'}",
            f"ssl.keystore.password={STORE_PASSWORD}",
            f"listener.name.new.ssl.keystore.location={new.folder / 'broker.p12'}",
            f"listener.name.old.ssl.truststore.location={old.certificate}",
            f"listener.name.new.ssl.truststore.location={new.certificate}",
            "ssl.truststore.type=PEM",
            "ssl.client.auth=required",
        ]
        with brokers.running(folder / "kafka", ports["PLAINTEXT"], properties) as broker:
            for mechanism in "SCRAM-SHA-256", "SCRAM-SHA-512":
                user = UserScramCredentialUpsertion("lda", mechanism, PASSWORD)
                assert broker.admin.alter_user_scram_credentials([user]) == {"lda": None}
            yield SimpleNamespace(
                broker=broker,
                old=old,
                new=new,
                ports=ports,
                relay=relay,
                model=folder / "model",
                sasl=f"127.0.0.1:{ports['SASL_SSL']}",
            )


@pytest.fixture
def endpoint():
    with token_endpoint() as server:
        yield server
