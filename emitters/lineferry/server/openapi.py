"""The OpenAPI document, made from the same types that the routes decode and encode."""

import inspect
from typing import Any

import msgspec

from lineferry import __version__
from lineferry.client.http import API
from lineferry.client.messages import ErrorReply, UploadReply
from lineferry.client.operations import Operation
from lineferry.server.jobs import QueryOptions, UploadOptions
from lineferry.server.routes import OPERATIONS, UPLOADS

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_FAILURES = {
    "400": "The input is bad. Nothing was recorded.",
    "401": "The token is missing or wrong.",
    "403": "The token may only read, or the server has none and listens beyond loopback.",
    "409": "The answer has changed since its first page.",
    "413": "The body is too large.",
    "429": "Too many requests. Send it again shortly.",
    "503": "The store or the server's settings cannot be used now. Send it again later.",
    "default": "Any other failure.",
}
_UPLOAD = """Record lines in the spool's format, and answer once they are recorded.

Each line is an OpenLineage event, or a source with its files:
`{"lineferry": {"source": {"type": ..., "config": {...}}, "files": {NAME: JSON}}}`.
The path options in `config` name the keys of `files`. Sending it twice adds nothing."""


def openapi_document() -> Json:
    operations = list(OPERATIONS.values())
    types = [ErrorReply, UploadReply, *(t for e in operations for t in (e.arguments, e.result))]
    (error, uploaded, *schemas), components = msgspec.json.schema_components(
        types, ref_template=_REFERENCE
    )
    paths = {
        API + each.path: _operation(each, arguments, result)
        for each, arguments, result in zip(operations, schemas[::2], schemas[1::2], strict=True)
    }
    lines = {"application/jsonl": {"schema": {"type": "string"}}}
    paths[API + UPLOADS] = _post(
        UPLOADS, _UPLOAD, lines, uploaded, _parameters(UploadOptions), writes=True
    )
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "lineferry",
            "version": __version__,
            "description": "Times are milliseconds since 1970, and durations are ISO 8601 (PT6H).",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {
                f"Failure{status.title()}": {"description": text, "content": _as_json(error)}
                for status, text in _FAILURES.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(operation: Operation, arguments: Json, result: Json) -> Json:
    wanted = {"env": operation.is_query} | dict.fromkeys(
        ("page_size", "cursor"), operation.is_paged
    )
    reply = {
        "type": "object",
        "properties": {
            "result": result,
            "total": {"type": ["integer", "null"], "description": "The items on all pages."},
            "next": {"type": ["string", "null"], "description": "The next page's `cursor`."},
        },
        "required": ["result", "total", "next"],
    }
    return _post(
        operation.path,
        inspect.getdoc(operation.function) or "",
        _as_json(arguments),
        reply,
        [each for each in _parameters(QueryOptions) if wanted[each["name"]]],
        writes=operation.writes,
    )


def _post(
    path: str, description: str, body: Json, reply: Json, parameters: list[Json], *, writes: bool
) -> Json:
    failures = {
        each: {"$ref": f"#/components/responses/Failure{each.title()}"} for each in _FAILURES
    }
    operation = {
        "operationId": path.strip("/").replace("/", "_"),
        "description": description,
        "tags": ["write" if writes else "read"],
        "parameters": parameters,
        "requestBody": {"content": body},
        "responses": {"200": {"description": "Done.", "content": _as_json(reply)}, **failures},
    }
    return {"post": operation}


def _parameters(options: type) -> list[Json]:
    properties = msgspec.json.schema(options)["$defs"][options.__name__]["properties"]
    return [{"name": name, "in": "query", "schema": each} for name, each in properties.items()]


def _as_json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}
