"""JSON Schemas of the files that users write, for their editors to check and complete."""

from typing import Any

import msgspec

from lineferry.config import recipe
from lineferry.config.server import Server
from lineferry.config.settings import Settings
from lineferry.sources.registry import SOURCES, find_source

Schema = dict[str, Any]

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_VARIABLE = {"type": "string", "pattern": r"\$\{"}
_SINKS = {"datahub-rest": Server, "file": recipe.FileSink}


def settings_schema() -> Schema:
    return {"$schema": _DIALECT, **_with_variables(msgspec.json.schema(Settings))}


def recipe_schema() -> Schema:
    sources = {name: source for name in SOURCES if (source := find_source(name))}
    kinds = {name: source.options for name, source in sources.items()} | _SINKS
    references, definitions = msgspec.json.schema_components(list(kinds.values()))
    config_of = dict(zip(kinds, references, strict=True))
    # These are accepted, though no field holds them.
    definitions["Server"]["properties"] |= dict.fromkeys(recipe.IGNORED_SINK_KEYS, True)
    definitions["FileSink"]["properties"] |= dict.fromkeys(recipe.IGNORED_FILE_KEYS, True)
    for source in sources.values():
        options = definitions[source.options.__name__]["properties"]
        for name, more in source.more_schema.items():
            options[name] = options.get(name, {}) | more
    properties: Schema = {
        "source": _one_of({name: config_of[name] for name in sources}),
        "sink": _one_of({name: config_of[name] for name in _SINKS}),
        "transformers": {"type": "array", "items": _plugin({"type": "string"})},
        "pipeline_name": {"type": "string"},
        "datahub_api": config_of["datahub-rest"],
    }
    properties["source"]["properties"] |= dict.fromkeys(recipe.IGNORED_SOURCE_KEYS, True)
    return {
        "$schema": _DIALECT,
        **_closed(properties | dict.fromkeys(recipe.IGNORED_RECIPE_KEYS, True), "source"),
        "$defs": _with_variables(definitions),
    }


def _one_of(configs: dict[str, Schema]) -> Schema:
    cases = [
        {
            "if": {"properties": {"type": {"const": name}}},
            "then": {"properties": {"config": config}},
        }
        for name, config in configs.items()
    ]
    return _plugin({"enum": list(configs)}) | {"allOf": cases}


def _plugin(names: Schema) -> Schema:
    return _closed({"type": names, "config": {"type": "object"}}, "type")


def _closed(properties: Schema, required: str) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": [required],
        "additionalProperties": False,
    }


def _with_variables(schema: Any) -> Any:
    """A `${VAR}` may stand wherever a number, a switch or one of a few words may."""
    if isinstance(schema, list):
        return [_with_variables(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") in ("integer", "number", "boolean") or "enum" in schema:
        return {"anyOf": [schema, _VARIABLE]}
    return {key: _with_variables(value) for key, value in schema.items()}
