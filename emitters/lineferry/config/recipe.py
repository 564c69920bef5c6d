"""DataHub's recipe format: a source, transformers and a sink."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from lineferry._util.paths import expanded
from lineferry.config.documents import Options, parse_options, read_yaml, resolve, suggest
from lineferry.config.server import Server
from lineferry.errors import InputError
from lineferry.summary import Notices

T = TypeVar("T")

RecipeSource = str | os.PathLike[str] | Mapping[str, Any]
"""A recipe's path, or its content."""

# These tune machinery that lineferry does not use. A recipe that has them still runs.
IGNORED_RECIPE_KEYS = ("run_id", "flags", "reporting", "failure_log", "recording")
IGNORED_SOURCE_KEYS = ("extractor", "extractor_config")
IGNORED_FILE_KEYS = ("legacy_nested_json_string",)
IGNORED_SINK_KEYS = (
    *("mode", "endpoint", "openapi_ingestion", "default_emit_mode", "respect_mcp_sync_marker"),
    *("retry_status_codes", "retry_max_times", "max_pending_requests"),
    *("pool_connections", "pool_maxsize", "tcp_keepalive", "min_process_interval_seconds"),
    *("client_mode", "datahub_component", "server_config_refresh_interval"),
)
_NO_EFFECT = "this option tunes DataHub's own pipeline and has no effect here"


class _TypedBlock(Options, kw_only=True):
    type: str
    config: dict[str, Any] = {}


class _Destination(Options, kw_only=True):
    sink: _TypedBlock | None = None
    datahub_api: dict[str, Any] | None = None


class _Document(_Destination, kw_only=True):
    source: _TypedBlock
    transformers: list[_TypedBlock] = []
    pipeline_name: str | None = None


class FileSink(Options, kw_only=True):
    filename: str
    """The local file to replace with all the proposals of the run."""

    def __post_init__(self) -> None:
        if "://" in self.filename:
            raise ValueError(
                "`filename` must be a path on this machine. Upload the file afterwards."
            )


@dataclass(frozen=True)
class Block:
    """The name under `type`, with a `config` that the code of that name checks."""

    name: str
    config: dict[str, Any] = field(repr=False)
    file: str
    place: str

    def parse(self, kind: type[T]) -> T:
        return parse_options(self.config, kind, file=self.file, place=f"{self.place}.config")

    def error(self, message: str, option: str | None = None) -> InputError:
        place = f"{self.place}.config.{option}" if option else self.place
        return InputError(f"{self.file}, {place}: {message}")


@dataclass(frozen=True)
class Recipe:
    source: Block
    sink: Server | FileSink | None
    transformers: list[Block] | None
    """None in a recipe that no person wrote."""
    pipeline_name: str | None


def load_recipe(recipe: RecipeSource, notices: Notices, *, with_sink: bool = True) -> Recipe:
    """Read and check a recipe. Without its sink, it needs none of the sink's variables."""
    file, raw = _read(recipe)
    if not with_sink:
        raw = {**raw, **dict.fromkeys(_Destination.__struct_fields__)}
    options = _without(resolve(raw, file), IGNORED_RECIPE_KEYS, notices)
    if isinstance(options.get("source"), dict):
        options["source"] = _without(options["source"], IGNORED_SOURCE_KEYS, notices)
    document = parse_options(options, _Document, file=file)
    return Recipe(
        source=_block(document.source, file, "source"),
        sink=_sink(document, file, notices),
        transformers=[
            _block(plugin, file, f"transformers[{n}]")
            for n, plugin in enumerate(document.transformers)
        ],
        pipeline_name=document.pipeline_name,
    )


def load_sink(recipe: RecipeSource) -> Server | FileSink | None:
    """The sink alone, so that `flush` needs none of the source's variables."""
    file, raw = _read(recipe)
    options = resolve({key: raw.get(key) for key in _Destination.__struct_fields__}, file)
    return _sink(parse_options(options, _Destination, file=file), file, Notices())


def _read(recipe: RecipeSource) -> tuple[str, Mapping[str, Any]]:
    if isinstance(recipe, Mapping):
        return "the recipe", recipe
    if raw := read_yaml(expanded(recipe)):
        return os.fspath(recipe), raw
    raise InputError(f"{os.fspath(recipe)} is empty. A recipe needs a `source` with a `type`.")


def _block(plugin: _TypedBlock, file: str, place: str) -> Block:
    name = plugin.type.strip()
    # A dotted name is the import path of a user's own class.
    return Block(name if "." in name else name.lower(), plugin.config, file, place)


def _sink(document: _Destination, file: str, notices: Notices) -> Server | FileSink | None:
    if document.sink is None:
        if document.datahub_api is None:
            return None
        options = _without(document.datahub_api, IGNORED_SINK_KEYS, notices)
        return parse_options(options, Server, file=file, place="datahub_api")
    if document.datahub_api is not None:
        notices.warn("datahub_api", "this option has no effect beside a sink")
    sink = _block(document.sink, file, "sink")
    if sink.name == "file":
        return replace(sink, config=_without(sink.config, IGNORED_FILE_KEYS, notices)).parse(
            FileSink
        )
    if sink.name != "datahub-rest":
        hint = suggest(sink.name, ["datahub-rest", "file"])
        raise sink.error(f"lineferry has no sink `{sink.name}`. {hint}")
    if "auth" in sink.config:
        raise sink.error("token providers are not supported. Set `token` instead.", "auth")
    return replace(sink, config=_without(sink.config, IGNORED_SINK_KEYS, notices)).parse(Server)


def _without(options: dict[str, Any], ignored: tuple[str, ...], notices: Notices) -> dict[str, Any]:
    """The options less the ignored ones, with a warning for each of those."""
    for key in options:
        if key in ignored:
            notices.warn(key, _NO_EFFECT)
    return {key: value for key, value in options.items() if key not in ignored}
