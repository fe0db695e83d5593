"""A registry's address, credentials and certificates. No error message quotes a secret."""

import base64
import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from online_lda_workers.errors import ServiceError
from online_lda_workers.io.kafka.config_file import read_properties

_FILE_PREFIX, _VARIABLE_PREFIX = "schema.registry.", "OLDA_SCHEMA_REGISTRY_"
_USER_INFO, _TOKEN = "basic.auth.user.info", "bearer.auth.token"
_SOURCES = {
    "basic.auth.credentials.source": (_USER_INFO, ("USER_INFO", "URL")),
    "bearer.auth.credentials.source": (_TOKEN, ("STATIC_TOKEN",)),
}
_HEADERS = {  # Confluent Cloud asks for these beside a token
    "bearer.auth.logical.cluster": "target-sr-cluster",
    "bearer.auth.identity.pool.id": "Confluent-Identity-Pool-Id",
}
_VISIBLE_ASCII = re.compile(r"[!-~]+")


@dataclass(frozen=True, slots=True)
class RegistrySettings:
    urls: tuple[str, ...]  # the servers of one registry, without any user or password
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    ca_file: str | None = None
    certificate_file: str | None = None
    key_file: str | None = None
    key_password: str = field(default="", repr=False)

    @classmethod
    def read(cls, urls: str, kafka_config: Path | None) -> "RegistrySettings":
        """Combine --schema-registry, the environment and the file, in that order of precedence."""
        from_file, from_environment = _file_settings(kafka_config), _environment_settings()
        given = from_file | from_environment
        addresses = [_parse_url(url) for url in re.split(r",\s*(?=https?://)", urls.strip())]
        from_urls = {_USER_INFO: next((user_info for _, user_info in addresses if user_info), "")}
        headers = {header: given[name] for name, header in _HEADERS.items() if name in given}
        if not all(map(_VISIBLE_ASCII.fullmatch, headers.values())):
            raise ServiceError(f"{' and '.join(_HEADERS)} must be ASCII, without spaces.")
        for settings in from_urls, from_environment, from_file:
            if authorization := _authorization(settings):
                headers["Authorization"] = authorization
                break
        # Java's names serve too, if their files are PEM. tls_context refuses any other.
        return cls(
            tuple(url for url, _ in addresses),
            tuple(headers.items()),
            given.get("ssl.ca.location") or given.get("ssl.truststore.location"),
            given.get("ssl.certificate.location") or given.get("ssl.keystore.location"),
            given.get("ssl.key.location"),
            given.get("ssl.key.password", ""),
        )

    def tls_context(self) -> ssl.SSLContext:
        """Read the certificates as they are now. Raises `ServiceError`."""
        files = self.ca_file
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.certificate_file:
                files = " and ".join(filter(None, (self.certificate_file, self.key_file)))
                context.load_cert_chain(self.certificate_file, self.key_file, self.key_password)
        except ssl.SSLError:
            raise ServiceError(
                f"cannot use {files} for the schema registry. Certificates and keys must be PEM, "
                "and an encrypted key needs schema.registry.ssl.key.password."
            ) from None
        except OSError as error:
            raise ServiceError(
                f"cannot read {files} for the schema registry: {error.strerror}."
            ) from None
        return context


def _file_settings(path: Path | None) -> dict[str, str]:
    """The registry's settings. Those for TLS need the prefix, since the rest are the broker's."""
    if path and path.is_fifo():  # the Kafka clients would then find it empty
        raise ServiceError("with --schema-registry, --kafka-config must be a file, not a pipe.")
    properties = {name: v for name, v in (read_properties(path) if path else {}).items() if v}
    bare = {n: v for n, v in properties.items() if n.startswith(("basic.auth.", "bearer.auth."))}
    return bare | {
        name.removeprefix(_FILE_PREFIX): value
        for name, value in properties.items()
        if name.startswith(_FILE_PREFIX)
    }


def _environment_settings() -> dict[str, str]:
    return {
        name.removeprefix(_VARIABLE_PREFIX).lower().replace("_", "."): value.strip()
        for name, value in os.environ.items()
        if name.startswith(_VARIABLE_PREFIX) and value.strip()
    }


def _parse_url(text: str) -> tuple[str, str]:
    """Split a URL into the address that may be shown, and any "user:password"."""
    try:
        parts = urlsplit(text)
        user_info, _, host = parts.netloc.rpartition("@")
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        host.encode("idna")
    except ValueError:
        is_valid = False
    # A password with an unescaped / ? or # ends up in the path, the query or the fragment.
    if is_valid and not (parts.query or parts.fragment or "@" in parts.path):
        url = f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
        if _VISIBLE_ASCII.fullmatch(url):
            return url, unquote(user_info)
    raise ServiceError(
        "--schema-registry must be a URL such as https://host:8081, with no query, and with any "
        "password percent-encoded."
    )


def _authorization(settings: Mapping[str, str]) -> str | None:
    """The value of the Authorization header, if these settings have credentials."""
    for name, (remedy, supported) in _SOURCES.items():
        if settings.get(name, supported[0]).upper() not in supported:
            raise ServiceError(f"{name} must be {' or '.join(supported)}. Give {remedy}.")
    user_info, token = settings.get(_USER_INFO), settings.get(_TOKEN)
    if user_info and token:
        raise ServiceError(f"give the schema registry {_USER_INFO} or {_TOKEN}, and not both.")
    if user_info:
        if ":" not in user_info:
            raise ServiceError(f"the schema registry's {_USER_INFO} must be user:password.")
        return "Basic " + base64.b64encode(user_info.encode(errors="surrogateescape")).decode()
    if token and not _VISIBLE_ASCII.fullmatch(token):
        raise ServiceError(f"the schema registry's {_TOKEN} must be ASCII, without spaces.")
    return f"Bearer {token}" if token else None
