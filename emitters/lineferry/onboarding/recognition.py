"""Tells which tool wrote a file, and makes the recipe that reads it."""

import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from lineferry._util.paths import expanded
from lineferry.config.documents import read_yaml
from lineferry.config.settings import load_settings
from lineferry.errors import InputError
from lineferry.onboarding.connections import Place, great_expectations_places
from lineferry.sources.files import NEWEST, File, Finder, decode_json, shown_path
from lineferry.sources.files.file import is_web_address
from lineferry.sources.openlineage.documents import split_documents

DEFAULT_PIPELINE = "default"
SUFFIXES = (".json", ".jsonl", ".ndjson")
GX_CONFIGURATION = "great_expectations.yml"
SAVED_VALIDATIONS = "uncommitted/validations"
# For each source that reads files of one kind, its option, and the keys that give such a file away.
SIGNS = {
    "soda": ("results_path", {"scanStartTimestamp", "checks"}),
    "great-expectations": ("results_path", {"results", "meta", "success"}),
    "openlineage": ("events_path", {"eventTime"}),
}
# The option for each of dbt's artifacts, by its usual name.
DBT_FILES = {
    "manifest.json": "manifest_path",
    "catalog.json": "catalog_path",
    "sources.json": "sources_path",
    "run_results.json": "run_results_paths",
}

_LOOKED_AT = 20
_KNOWN = (
    "lineferry knows dbt's artifacts, Soda's scan results, the validation results of "
    "Great Expectations and OpenLineage events. For a recipe, use -c."
)


class _ArtifactMetadata(msgspec.Struct):
    dbt_schema_version: str


def recipe_for(
    path: str | os.PathLike[str],
    *,
    pipeline: str | None = None,
    platform: str | None = None,
    database: str | None = None,
    schema: str | None = None,
) -> dict[str, Any]:
    """The recipe that reads a file, a glob or a folder such as dbt's `target`.

    The other arguments are for Soda and Great Expectations, whose files do not say where they
    belong.
    """
    source, config = _source_at(os.fspath(path), Finder())
    given = {"pipeline": pipeline, "platform": platform, "database": database, "schema": schema}
    given = {name: value for name, value in given.items() if value}
    if "results_path" in config:
        found = _configured_place(Path(path)) if source == "great-expectations" else {}
        config |= {"pipeline": DEFAULT_PIPELINE, **found, **given}
    elif given:
        raise InputError(
            f"--{next(iter(given))} is for Soda and Great Expectations, and this is {source}'s "
            "output. Leave it out, or write a recipe."
        )
    return {"source": {"type": source, "config": config}}


def kind_of(file: File) -> str:
    """The type of its source, or for dbt the artifact's usual name. Raises if it is unknown."""
    data = file.read()
    if not data.strip():
        raise InputError(f"{file.name} is empty. {_KNOWN}")
    place, first = next(split_documents(data, file.name), (file.name, b"{}"))
    keys = decode_json(
        first, dict[str, msgspec.Raw], name=place, expected="a tool's output", remedy=_KNOWN
    )
    with suppress(KeyError, IndexError, msgspec.DecodeError):
        address = msgspec.json.decode(keys["metadata"], type=_ArtifactMetadata).dbt_schema_version
        if (name := f"{address.split('/')[-2].replace('-', '_')}.json") in DBT_FILES:
            return name
    for source, (_, signs) in SIGNS.items():
        if signs <= keys.keys():
            return source
    raise InputError(f"{file.name} is no file that can be recognised. {_KNOWN}")


def dbt_config(folder: str, finder: Finder, named: Mapping[str, str] = {}) -> dict[str, Any]:
    """The options for the artifacts in `folder`. Those that are `named` lie at other paths."""
    beside = {name: posixpath.join(folder, name) for name in DBT_FILES if name not in named}
    paths = {name: path for name, path in beside.items() if finder.find(path)} | dict(named)
    if "manifest.json" not in paths:
        raise InputError(
            f"{shown_path(beside['manifest.json'])} does not exist, and dbt's other artifacts "
            "mean nothing without it. Put it there, or write a recipe."
        )
    config = {option: paths[name] for name, option in DBT_FILES.items() if name in paths}
    return {key: [path] if key.endswith("_paths") else path for key, path in config.items()}


def _configured_place(results: Path) -> Place:
    """Where the tables are, if the project has one data source and the settings do not say."""
    for folder in (results / "gx", results, *results.parents):
        if (folder / GX_CONFIGURATION).is_file():
            places = great_expectations_places(read_yaml(folder / GX_CONFIGURATION))
            if len(places) != 1 or places.keys() & load_settings().connections.keys():
                return {}
            return next(iter(places.values())) or {}
    return {}


def _source_at(path: str, finder: Finder) -> tuple[str, dict[str, Any]]:
    is_uri = "://" in path
    is_folder = path.partition("?")[0].endswith("/") if is_uri else expanded(path).is_dir()
    if is_folder:
        return _source_in(path, finder)
    kind = _one_kind(path, finder.require(path, remedy="name a folder with a closing /"))
    if kind in SIGNS:
        return kind, {SIGNS[kind][0]: path}
    if kind == "manifest.json" and (finder.is_glob(path) or shown_path(path) != path):
        return "dbt", {"manifest_path": path}  # Nothing can be looked for beside it.
    folder = posixpath.dirname(shown_path(path).partition("*")[0])
    return "dbt", dbt_config(folder, finder, {kind: path})


def _source_in(folder: str, finder: Finder) -> tuple[str, dict[str, Any]]:
    for target in (folder, posixpath.join(folder, "target")):
        if finder.find(posixpath.join(target, "manifest.json")):
            return "dbt", dbt_config(target, finder)
    if is_web_address(folder):
        raise InputError(f"{shown_path(folder)} has no manifest.json. Name a file.")
    if config := _config_for_uploads(folder, finder):
        return "dbt", config
    for inner in (f"gx/{SAVED_VALIDATIONS}/**", f"{SAVED_VALIDATIONS}/**", "**"):
        globs = (posixpath.join(folder, inner, f"*{suffix}") for suffix in SUFFIXES)
        if found := {glob: files for glob in globs if (files := finder.find(glob))}:
            kind = _one_kind(folder, [file for files in found.values() for file in files])
            if kind not in SIGNS:
                return "dbt", dbt_config(folder, finder)
            return kind, {SIGNS[kind][0]: list(found)}
    raise InputError(f"{folder} holds no JSON file. {_KNOWN}")


def _config_for_uploads(folder: str, finder: Finder) -> dict[str, Any] | None:
    """The options for Cosmos's uploads, which have a `target` for each try of each task."""
    targets = posixpath.join(folder, "**/[0-9]*/target")
    if not finder.find(f"{targets}/manifest.json"):
        return None
    return {
        "manifest_path": f"{NEWEST}{targets}/manifest.json",
        "run_results_paths": [f"{targets}/run_results.json"],
    }


def _one_kind(path: str, files: list[File]) -> str:
    """The kind of the files, judged by a sample. The source itself names each bad file."""
    kinds, errors = {}, []
    for file in files[:: len(files) // _LOOKED_AT + 1]:
        try:
            kinds[kind_of(file)] = file.name
        except InputError as error:
            errors.append(error)
    if not kinds:
        raise errors[0]
    if len({kind if kind in SIGNS else "dbt" for kind in kinds}) > 1:
        raise InputError(
            f"{path} holds the output of several tools, such as {' and '.join(kinds.values())}. "
            "Name one file or a glob, or run `lineferry init` for a recipe for each."
        )
    return next(iter(kinds))
