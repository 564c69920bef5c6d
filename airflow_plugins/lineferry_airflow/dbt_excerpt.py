"""Packs one dbt run into a line of the spool, with an excerpt in place of the manifest.

A project of 2,000 tasks has 2,000 manifests of tens of megabytes. Each is only skimmed for where
its nodes begin and end, and just the few that the task needs are decoded.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from lineferry.errors import InputError
from lineferry.sources.files import decode_json
from lineferry.spool.packing import source_line
from lineferry_airflow.facets import Json

T = TypeVar("T")

_SECTIONS = (
    "nodes",
    "sources",
    "exposures",
    "unit_tests",
    "semantic_models",
    "metrics",
    "functions",
)
_REMEDY = "See dbt's output above."
_TESTS = ("test.", "unit_test.")
_EXECUTING_COMMANDS = ("build", "test", "run", "seed", "snapshot", "clone", "retry")
# The other arguments include `--vars`, and the other metadata has variables of the environment.
_KEPT_ARGUMENTS = ("which", "empty", "latest_version_pointer_enabled_by_default")
_KEPT_METADATA = (
    *("dbt_schema_version", "dbt_version", "generated_at", "invocation_id"),
    *("adapter_type", "project_name"),
)
_NAMING_FIELDS = (
    *("name", "package_name", "original_file_path", "database", "schema", "alias"),
    *("relation_name", "source_name", "identifier", "version", "latest_version"),
)
_UNUSED_FIELDS = ("extra_ctes", "unrendered_config", "doc_blocks", "given", "expect", "overrides")


class _SkimmedManifest(msgspec.Struct):
    metadata: Json
    nodes: dict[str, Raw]
    sources: dict[str, Raw] | None = None
    exposures: dict[str, Raw] | None = None
    unit_tests: dict[str, Raw] | None = None
    semantic_models: dict[str, Raw] | None = None
    metrics: dict[str, Raw] | None = None
    functions: dict[str, Raw] | None = None
    child_map: dict[str, Raw] | None = None


def excerpt_line(
    target: Path, config: Mapping[str, Any], dag_id: str | None, own_node: str | None
) -> bytes | None:
    """None if dbt ran nothing. `own_node` is the one that Cosmos made the task for."""
    if (target / "sources.json").exists():
        name, artifact = "sources.json", _read(target / "sources.json", Json)
        paths: Json = {"sources_path": name}
        # dbt leaves a source out if its query fails.
        ran = [own_node] if own_node and own_node.startswith("source.") else []
    elif (target / "run_results.json").exists():
        name, artifact = "run_results.json", _read(target / "run_results.json", Json)
        paths, ran, arguments = {"run_results_paths": [name]}, [], artifact.get("args") or {}
        if arguments.get("which") not in _EXECUTING_COMMANDS:
            return None
        artifact["args"] = _only(arguments, _KEPT_ARGUMENTS)
    else:
        return None
    results = artifact.get("results") or []
    if not (ran := [*(each["unique_id"] for each in results), *ran]):
        return None
    compiled = {each["unique_id"]: each.pop("compiled_code", None) for each in results}
    artifact["metadata"] = _only(artifact["metadata"], _KEPT_METADATA)
    cutter = _ExcerptCutter(_read(target / "manifest.json", _SkimmedManifest))
    manifest = cutter.excerpt(ran, compiled, dag_id, with_children="sources_path" not in paths)
    config = {**config, **paths, "manifest_path": "manifest.json"}
    return source_line("dbt", config, {"manifest.json": manifest, name: artifact})


class _ExcerptCutter:
    def __init__(self, manifest: _SkimmedManifest) -> None:
        self._manifest = manifest
        self._sections: dict[str, dict[str, Raw]] = {
            name: getattr(manifest, name) or {} for name in _SECTIONS
        }
        self._decoded: dict[str, Json] = {}

    def excerpt(
        self, ran: list[str], compiled: Mapping[str, str], dag: str | None, *, with_children: bool
    ) -> Json:
        """The nodes that ran, what belongs to them, their parents, and the names of all else."""
        ran = self._with_inlined(each for each in ran if self._node(each))
        attached = [e for node in ran if with_children for e in self._attached_to(node)]
        whole = dict.fromkeys([*ran, *self._parents(ran), *self._with_inlined(attached)])
        named_only = [each for each in self._parents(whole) if each not in whole]
        excerpt: Json = {name: {} for name in _SECTIONS}
        for unique_id in (*whole, *named_only):
            node = self._node(unique_id)
            if unique_id in whole:
                node = {key: value for key, value in node.items() if key not in _UNUSED_FIELDS}
                node["compiled_code"] = node.get("compiled_code") or compiled.get(unique_id)
            else:
                config = _only(node.get("config") or {}, ("materialized", "database"))
                node = _only(node, _NAMING_FIELDS) | {"config": config}
            excerpt[self._section_of(unique_id)][unique_id] = node
        readers = {each: self._readers(each) for each in ran}
        about: Json = {"ran": ran, "named_only": named_only, "readers": readers, "dag": dag}
        if self._manifest.child_map:
            tested = self._parents(each for each in ran if each.startswith(_TESTS))
            about["tests"] = {each: self._tests_of(each) for each in (*ran, *tested)}
        metadata = _only(self._manifest.metadata, _KEPT_METADATA)
        return excerpt | {"metadata": metadata, "lineferry_excerpt": about}

    def _with_inlined(self, nodes: Iterable[str]) -> list[str]:
        """The nodes, and those of their ancestors that have no table and are read through."""
        found = list(dict.fromkeys(nodes))
        seen = set(found)
        for node in found:
            more = [e for e in self._parents([node]) if e not in seen and self._is_inlined(e)]
            seen.update(more)
            found += more
        return found

    def _attached_to(self, unique_id: str) -> Iterable[str]:
        """Its generic tests and unit tests, whether or not they ran, and what no task is for."""
        for child in self._children(unique_id):
            if child.startswith(("exposure.", "semantic_model.", "unit_test.")) or (
                child.startswith("test.") and self._node(child).get("attached_node") == unique_id
            ):
                yield child

    def _tests_of(self, unique_id: str) -> list[str]:
        return [each for each in self._children(unique_id) if each.startswith(_TESTS)]

    def _readers(self, unique_id: str) -> list[str]:
        pending, found = [unique_id], []
        for node in pending:
            for child in self._children(node):
                if child.startswith(("model.", "snapshot.")) and child not in found:
                    found.append(child)
                    pending += [child] if self._is_inlined(child) else []
        return found

    def _is_inlined(self, unique_id: str) -> bool:
        config = self._node(unique_id).get("config") or {}
        is_ephemeral = config.get("materialized") == "ephemeral"
        return is_ephemeral or unique_id.startswith(("metric.", "function."))

    def _parents(self, nodes: Iterable[str]) -> list[str]:
        declared = ((self._node(each).get("depends_on") or {}).get("nodes") for each in nodes)
        return list(dict.fromkeys(e for own in declared for e in own or () if self._node(e)))

    def _children(self, unique_id: str) -> list[str]:
        listed = (self._manifest.child_map or {}).get(unique_id)
        children = msgspec.json.decode(listed) if listed else []
        return [each for each in children if self._section_of(each)]

    def _node(self, unique_id: str) -> Json:
        """Empty if the manifest has no such node."""
        if unique_id not in self._decoded:
            section = self._section_of(unique_id)
            raw = self._sections[section][unique_id] if section else b"{}"
            self._decoded[unique_id] = msgspec.json.decode(raw)
        return self._decoded[unique_id]

    def _section_of(self, unique_id: str) -> str:
        return next((name for name, nodes in self._sections.items() if unique_id in nodes), "")


def _read(path: Path, shape: type[T]) -> T:
    try:
        data = path.read_bytes()
        with suppress(msgspec.DecodeError):  # The careful way takes longer, and is seldom needed.
            return msgspec.json.decode(data, type=shape)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {_REMEDY}") from error
    return decode_json(data, shape, name=str(path), expected="dbt's", remedy=_REMEDY)


def _only(fields: Mapping[str, Any], names: Iterable[str]) -> Json:
    return {name: fields[name] for name in names if name in fields}
