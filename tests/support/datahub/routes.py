"""Answers a request: first as a proxy in front of the server would, then as the server."""

import re
from dataclasses import replace
from http.client import responses
from typing import Any
from urllib.parse import parse_qsl, unquote

from . import plain_json, privileges, reads, views
from .errors import RefusedError
from .faults import Fault, Faults
from .ingestion import Ingestion
from .messages import Reply, Request, error_reply, html_reply, json_reply
from .privileges import MayEdit
from .proposals import check_envelope
from .releases import BATCH_GET, parse_release
from .state import State

_WRITE_ACTIONS = ("ingestProposal", "ingestProposalBatch")
_NOT_FROM_RESTLI = (401, 408, 413, 502, 503, 504)
_PROXY_REPLIES = {
    "json": json_reply({"error": "unauthorized"}),
    "gateway": json_reply({"message": "Missing tenant header"}, 400),
}
_BATCH_GET_PATH = re.compile(r"/openapi/v3/entity/(\w+)/batchGet")


class Routes:
    def __init__(
        self, version: str | None, state: State, ingestion: Ingestion, faults: Faults
    ) -> None:
        self._version = version
        self._state = state
        self._ingestion = ingestion
        self._faults = faults
        self.has_graphql = True

    def answer(
        self, request: Request, *, token: str | None, may_edit: MayEdit, max_body_bytes: int | None
    ) -> Reply | None:
        """The reply, or None to drop the connection."""
        path, _, query_string = request.path.partition("?")
        query = dict(parse_qsl(query_string))
        action = query.get("action") if (request.method, path) == ("POST", "/aspects") else None
        is_write = action in _WRITE_ACTIONS
        fault = self._faults.strike(is_write=is_write)
        kind = fault.kind if fault else None
        if kind == "reset":
            return None
        if kind == "html":
            return html_reply("Sign in to continue", 200)
        if kind in _PROXY_REPLIES:
            return _PROXY_REPLIES[kind]
        if isinstance(kind, int):
            return _fault_reply(request, fault)
        if max_body_bytes is not None and len(request.body) > max_body_bytes:
            return html_reply("413 Request Entity Too Large", 413)
        if token and path != "/config" and request.headers["Authorization"] != f"Bearer {token}":
            return html_reply("401 Unauthorized to perform this action.", 401)

        try:
            if is_write:
                reply = self._write(
                    request, action, may_edit, fail_before_commit=kind == "timeseries_only"
                )
            elif (request.method, path) == ("POST", "/api/graphql") and self.has_graphql:
                reply = json_reply(self._graphql(_parse_body(request), may_edit))
            else:
                reply = self._read(request, path, query)
        except RefusedError as error:
            reply = error_reply(request, error.status, str(error))
        if kind in ("drip", "drip_head"):
            return replace(reply, drip=kind)
        if kind == "hang":
            # Only the reply is late, so an abandoned write can never land after its retry.
            fault.lifted.wait(fault.seconds)
        return None if kind == "reset_after_write" else reply

    def _write(
        self, request: Request, action: str, may_edit: MayEdit, *, fail_before_commit: bool
    ) -> Reply:
        match action, _parse_body(request):
            case "ingestProposal", {"proposal": proposal}:
                batch = [proposal]
            case "ingestProposalBatch", {"proposals": list(proposals)}:
                batch = proposals
            case _:
                raise RefusedError(400, f"A required parameter of {action} is missing")
        for raw in batch:
            check_envelope(raw)
        privileges.authorize(batch, may_edit)
        self._faults.screen(batch)
        self._ingestion.ingest(batch, fail_before_commit=fail_before_commit)
        return json_reply({"value": "success"})

    def _graphql(self, request: dict[str, Any], may_edit: MayEdit) -> dict[str, Any]:
        if "health" not in request["query"]:
            return privileges.graphql(request, may_edit)
        with self._state.lock:
            status = views.health(self._state, request["variables"]["urn"])
        marks = [{"type": "ASSERTIONS", "status": status}] if status else []
        return {"data": {"dataset": {"health": marks}}}

    def _read(self, request: Request, path: str, query: dict[str, str]) -> Reply:
        batch_get = _BATCH_GET_PATH.fullmatch(path)
        with self._state.lock:
            match request.method, path, query:
                case "GET", "/config", _:
                    body = reads.config(self._version)
                case "GET", _, {"aspect": name} if path.startswith("/aspects/"):
                    urn = unquote(path.removeprefix("/aspects/"))
                    body = reads.get_aspect(self._state, urn, name)
                case "POST", "/aspects", {"action": "getTimeseriesAspectValues"}:
                    body = reads.timeseries_values(self._state, _parse_body(request))
                case "POST", _, _ if batch_get and parse_release(self._version) >= BATCH_GET:
                    body = reads.batch_get(self._state, batch_get[1], _parse_body(request))
                case _:
                    raise RefusedError(404, f"No route for {request.method} {request.path}")
        return json_reply(body)


def _parse_body(request: Request) -> Any:
    try:
        return plain_json.parse(request.body.decode())
    except ValueError as error:
        raise RefusedError(400, f"Cannot parse the request: {error}") from None


def _fault_reply(request: Request, fault: Fault) -> Reply:
    status = int(fault.kind)
    phrase = responses.get(status, "Error")
    if status in _NOT_FROM_RESTLI:
        reply = html_reply(f"{status} {phrase}", status)
    elif status == 403:
        reply = error_reply(request, status, "User is unauthorized to modify entities")
    else:
        reply = error_reply(request, status, phrase)
    if fault.retry_after is not None:
        reply.headers["Retry-After"] = str(fault.retry_after)
    return reply
