"""Where DataHub is, and how to talk to it."""

import os
import re
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from lineferry._util.paths import expanded
from lineferry.config.documents import Options, parse_options, read_yaml

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_HEADER_VALUE = re.compile(r"[ -~]*")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class Server(Options, kw_only=True):
    """The options of a `datahub-rest` sink, and of `datahub` in the settings."""

    server: str
    """The address of DataHub's GMS, such as `http://localhost:8080`."""
    token: str | None = None
    """A personal access token. DataHub's `auth` providers are refused."""
    timeout_sec: Annotated[float, Meta(gt=0)] = 30
    """How long to wait for each answer."""
    extra_headers: dict[str, str] = {}
    """Headers to send with each request."""
    ca_certificate_path: str | None = None
    """The certificate authority to trust."""
    client_certificate_path: str | None = None
    """The certificate for mutual TLS."""
    client_key_path: str | None = None
    """The key for mutual TLS."""
    disable_ssl_verification: bool = False
    """Accept any certificate."""
    max_per_batch: Annotated[int, Meta(ge=1)] = 200
    """The most proposals in one request. It never goes above 200."""
    max_threads: int | None = None
    """With 1, even a large backlog is sent over one connection. lineferry uses two at most."""

    def __post_init__(self) -> None:
        self.server = self.server.strip().rstrip("/")
        if not _is_http_url(self.server):
            raise ValueError("`server` must be a URL such as http://localhost:8080.")
        self.token = (self.token or "").strip() or None
        self.extra_headers = {name: value.strip() for name, value in self.extra_headers.items()}
        for name, value in {**self.extra_headers, "token": self.token or ""}.items():
            if not (_HEADER_NAME.fullmatch(name) and _HEADER_VALUE.fullmatch(value)):
                raise ValueError(f"{name!r} cannot go into a header. Use one line of plain ASCII.")
        for option in ("ca_certificate_path", "client_certificate_path", "client_key_path"):
            if (path := getattr(self, option)) and not Path(path).exists():
                raise ValueError(f"`{option}` names {path}, which does not exist. Check the path.")

    @property
    def address(self) -> str:
        """One spelling for each server, without credentials, so that it may be stored."""
        url = urlsplit(self.server)
        host = url.netloc.rpartition("@")[2].lower().removesuffix(_DEFAULT_PORTS[url.scheme])
        return f"{url.scheme}://{host}{url.path}"

    @property
    def secrets(self) -> list[str]:
        values = [self.token, urlsplit(self.server).password, *self.extra_headers.values()]
        return [value for value in values if value]

    def __repr__(self) -> str:
        return f"Server({self.address})"


def _is_http_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in _DEFAULT_PORTS and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def ambient_server() -> Server | None:
    """The server that DataHub's own tools would use on this machine."""
    if url := os.environ.get("DATAHUB_GMS_URL") or _url_in_parts():
        options = {"server": url, "token": os.environ.get("DATAHUB_GMS_TOKEN")}
        return parse_options(options, Server, file="DATAHUB_GMS_URL and DATAHUB_GMS_TOKEN")
    path = expanded("~/.datahubenv")
    if os.environ.get("DATAHUB_SKIP_CONFIG", "").lower() == "true" or not path.exists():
        return None
    gms = read_yaml(path).get("gms")
    if isinstance(gms, dict):
        # The file is DataHub's, and `datahub init` fills it with options of its own client.
        gms = {
            key: value for key, value in gms.items() if value and key in Server.__struct_fields__
        }
    return parse_options(gms, Server, file=str(path), place="gms")


def _url_in_parts() -> str | None:
    """DataHub's Helm chart sets these. A host without a port is a whole URL, as in its CLI."""
    host, port = os.environ.get("DATAHUB_GMS_HOST"), os.environ.get("DATAHUB_GMS_PORT")
    protocol = os.environ.get("DATAHUB_GMS_PROTOCOL") or "http"
    return f"{protocol}://{host}:{port}" if host and port else host
