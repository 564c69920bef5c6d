"""DataHub's server, reached through the SDK's REST emitter."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import quote

import msgspec

from lineferry import clock
from lineferry._util.masking import without_secrets
from lineferry.config.server import Server
from lineferry.datahub.aspects import Json, to_ascii_json
from lineferry.datahub.delivery import failures, releases
from lineferry.datahub.delivery.deadline import RequestThread
from lineferry.naming import urns

if TYPE_CHECKING:
    from datahub.emitter.rest_emitter import DataHubRestEmitter
    from requests import Session

_CONNECT_TIMEOUT_SECONDS = 2.5
_MAX_EVENTS = 10_000  # Elasticsearch's default window
_CONTENT_TYPES = {"UPSERT": "application/json", "PATCH": "application/json-patch+json"}

_Reply = TypeVar("_Reply")


# DataHub's own replies. Anything else comes from a proxy, even under status 200.
class _Accepted(msgspec.Struct):
    value: Literal["success"]


class _ServerConfig(msgspec.Struct, rename="camel"):
    no_code: Any
    versions: Any = None
    datahub: Any = None


class _OneAspect(msgspec.Struct):
    aspect: dict[str, Json]


class _EventList(msgspec.Struct):
    values: list[_OneEvent]


class _OneEvent(msgspec.Struct):
    aspect: dict[str, str]


class _Events(msgspec.Struct):
    value: _EventList


class _GraphAnswer(msgspec.Struct):
    data: Json | None


class _WireAspect(msgspec.Struct, rename="camel", gc=False):
    value: str
    content_type: str


class WireProposal(msgspec.Struct, rename="camel", gc=False):
    entity_type: str
    entity_urn: str
    change_type: str
    aspect_name: str
    aspect: object
    system_metadata: object


class Change(msgspec.Struct, gc=False):
    """A proposal as it leaves: an upsert or a patch, in ASCII JSON."""

    urn: str
    aspect: str
    json: bytes
    type: str = "UPSERT"

    @property
    def content_type(self) -> str:
        return _CONTENT_TYPES[self.type]

    def to_wire(self, metadata: object) -> WireProposal:
        urn, kind = self.urn, self.type
        aspect = _WireAspect(self.json.decode(), _CONTENT_TYPES[kind])
        return WireProposal(urns.entity_type(urn), urn, kind, self.aspect, aspect, metadata)


def load_sdk() -> None:
    """Import the SDK, which takes about a second, with its telemetry off."""
    os.environ.setdefault("DATAHUB_TELEMETRY_ENABLED", "false")
    import datahub.emitter.rest_emitter  # noqa: F401


class Client:
    """Makes one attempt at each request, and raises a `RequestError` that holds no secret."""

    can_read = True

    def __init__(self, server: Server, meanwhile: Callable[[], None] = lambda: None) -> None:
        """`meanwhile` is called while the server works on a request."""
        self._server = server
        self._reads_in_batches = True
        self._thread = RequestThread(meanwhile)

    @cached_property
    def emitter(self) -> DataHubRestEmitter:
        load_sdk()
        from datahub.emitter.rest_emitter import DataHubRestEmitter

        server = self._server
        emitter = DataHubRestEmitter(
            server.server,
            token=server.token,
            connect_timeout_sec=max(1, min(server.timeout_sec, _CONNECT_TIMEOUT_SECONDS)),
            read_timeout_sec=server.timeout_sec,
            extra_headers=server.extra_headers,
            ca_certificate_path=server.ca_certificate_path,
            client_certificate_path=server.client_certificate_path,
            disable_ssl_verification=server.disable_ssl_verification,
            retry_max_times=0,
            openapi_ingestion=False,
        )
        # The emitter takes a separate key file only from SDK 1.7.
        if server.client_certificate_path and server.client_key_path:
            emitter._session.cert = (server.client_certificate_path, server.client_key_path)
        return emitter

    @property
    def version(self) -> str | None:
        """None if the server does not say. This route is open, so it does not test the token."""
        match self._config.versions:
            case {"acryldata/datahub": {"version": str(version)}}:
                return version
        return None

    @cached_property
    def release(self) -> releases.Release:
        """Unknown behind a proxy that hides /config, and on DataHub Cloud, which counts apart."""
        try:
            about = self._config.datahub
        except (failures.RefusedError, failures.RejectedError, failures.ForeignReplyError):
            return releases.UNKNOWN
        is_cloud = isinstance(about, dict) and about.get("serverEnv") == "cloud"
        return releases.UNKNOWN if is_cloud else releases.parse_release(self.version)

    @property
    def known_release(self) -> releases.Release | None:
        """None until the server has been asked."""
        return self.__dict__.get("release")

    def send(self, changes: Sequence[Change]) -> None:
        """Make the request that `emit_mcps` would make in SYNC_PRIMARY mode.

        That method encodes each proposal twice over, which would double the time of a large
        ingest, and takes a proxy's login page for a success.
        """
        metadata = msgspec.Raw(to_ascii_json({"lastObserved": clock.now(), **self._provenance}))
        body = {"proposals": [change.to_wire(metadata) for change in changes], "async": "false"}
        self._request("POST", "/aspects?action=ingestProposalBatch", _Accepted, body)

    def read(self, wanted: Mapping[str, set[str]]) -> dict[tuple[str, str], Json]:
        """The values that exist among the `wanted` aspects of each URN."""
        found: dict[tuple[str, str], Json] = {}
        for entity in {urns.entity_type(urn) for urn in wanted}:
            some = {urn: names for urn, names in wanted.items() if urns.entity_type(urn) == entity}
            if self._reads_in_batches:
                try:
                    found |= self._read_batch(entity, some)
                    continue
                except failures.NoSuchRouteError:
                    self._reads_in_batches = False
            found |= self._read_singly(some)
        return found

    def events(self, urn: str, aspect: str, start: int, end: int) -> list[Json]:
        query = {
            "urn": urn,
            "entity": urns.entity_type(urn),
            "aspect": aspect,
            "startTimeMillis": start,
            "endTimeMillis": end,
            "limit": _MAX_EVENTS,
        }
        reply = self._request("POST", "/aspects?action=getTimeseriesAspectValues", _Events, query)
        return [msgspec.json.decode(each.aspect["value"]) for each in reply.value.values]

    def graphql(self, query: str, variables: Json) -> Json:
        """The data that the server could give, which is none if the query failed."""
        body = {"query": query, "variables": variables}
        return self._request("POST", "/api/graphql", _GraphAnswer, body).data or {}

    def close(self) -> None:
        self._thread.close()
        if "emitter" in self.__dict__:
            self.emitter.close()

    @cached_property
    def _session(self) -> Session:
        """The emitter's own, with what the environment says of proxies and logins read once."""
        from requests.utils import get_netrc_auth

        session: Session = self.emitter._session  # Public only from SDK 1.7.
        # Left to itself, requests prefers REQUESTS_CA_BUNDLE to the session's setting.
        found = session.merge_environment_settings(self._address, {}, None, session.verify, None)
        session.proxies, session.verify = dict(found["proxies"]), found["verify"]
        session.auth = session.auth or get_netrc_auth(self._address)
        session.trust_env = False
        return session

    @property
    def _address(self) -> str:
        """As the emitter completes it, for instance with /gms on DataHub Cloud."""
        return self.emitter._gms_server

    @cached_property
    def _config(self) -> _ServerConfig:
        return self._request("GET", "/config", _ServerConfig)

    @cached_property
    def _provenance(self) -> Json:
        load_sdk()
        import datahub._version as sdk

        return {
            "runId": "lineferry",
            "lastRunId": "no-run-id-provided",
            "properties": {"clientId": sdk.__package_name__, "clientVersion": sdk.__version__},
        }

    def _read_batch(self, entity: str, wanted: dict[str, set[str]]) -> dict[tuple[str, str], Json]:
        query = [{"urn": urn, **{name: {} for name in names}} for urn, names in wanted.items()]
        reply = self._request("POST", f"/openapi/v3/entity/{entity}/batchGet", list[Json], query)
        return {
            (each["urn"], name): aspect["value"]
            for each in reply
            for name, aspect in each.items()
            if name in wanted.get(each.get("urn", ""), ())
        }

    def _read_singly(self, wanted: dict[str, set[str]]) -> dict[tuple[str, str], Json]:
        found = {}
        for urn, names in wanted.items():
            for name in names:
                path = f"/aspects/{quote(urn, safe='')}?aspect={name}&version=0"
                try:
                    (found[urn, name],) = self._request("GET", path, _OneAspect).aspect.values()
                except failures.NoSuchRouteError:
                    continue  # On this route, 404 means that there is no such aspect.
        return found

    def _request(
        self, method: str, path: str, expected: type[_Reply], body: object = None
    ) -> _Reply:
        content = None if body is None else to_ascii_json(body)
        try:
            response = self._thread.request(
                self._server.timeout_sec, self._session, method, self._address + path, content
            )
        except OSError as error:
            failure = failures.for_exception(error, self._server.timeout_sec)
        else:
            reply = _json_or_none(response.content)
            # A redirect to a login page turns a POST into a GET.
            if response.ok and response.request.method == method:
                with suppress(msgspec.ValidationError):
                    return msgspec.convert(reply, expected)
            failure = failures.for_response(response, reply, has_token=bool(self._server.token))
        failure.args = (without_secrets(str(failure), self._server.secrets),)
        raise failure


def _json_or_none(content: bytes) -> Any:
    try:
        return msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
