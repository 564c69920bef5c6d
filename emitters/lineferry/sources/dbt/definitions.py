"""What decides the data of each node. The store keeps it as the base of the next change."""

import re
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from msgspec import structs

from lineferry.model import MemoryRecord, NodeDefinition, ProjectDefinition
from lineferry.sources.dbt.artifacts import Checksum, Manifest, ManifestNode
from lineferry.sources.dbt.known import KnownNodes, code_checksum, node_key
from lineferry.sources.dbt.macros import Macros, digest, hooks_of, traits_in
from lineferry.sources.dbt.project import Project
from lineferry.sources.memory import Memory

KINDS = ("model", "seed", "snapshot", "source")
PLACES = ("database", "schema", "alias", "target_database", "target_schema", "location")
"""Settings that may differ between targets. They count as they are written, not as rendered."""

_RENDERED = (
    *("unique_key", "incremental_strategy", "incremental_predicates", "on_schema_change"),
    *("strategy", "updated_at", "check_cols", "hard_deletes", "snapshot_meta_column_names"),
    *("column_types", "delimiter", "sql_header"),
)
_rendered = attrgetter(*_RENDERED)
_DEFAULTS = {"on_schema_change": "ignore", "delimiter": ",", "hard_deletes": "ignore"}
_NOT_AS_WRITTEN = frozenset(
    {*_RENDERED, "materialized", "contract", "pre-hook", "post-hook", "pre_hook", "post_hook"}
    # These have no say in the data.
    | {"enabled", "tags", "meta", "docs", "persist_docs", "grants", "group", "access", "labels"}
    | {"description", "freshness", "loaded_at_field", "loaded_at_query", "query_tag"}
    | {"static_analysis", "snowflake_warehouse", "on_error", "concurrent_batches"}
)
_WRITE = r"\b(update|delete|insert|merge|truncate|alter|replace|copy|call|exec|execute)\b"
_WRITES = re.compile(_WRITE, re.IGNORECASE)
_OUTSIDE_QUOTES = re.compile(r"""('[^']*'|"[^"]*")|[^'"]+""")


class RecordedDefinitions(MemoryRecord):
    """The newest version of a project in one env, without what `KnownNodes` has."""

    stored_as = "dbt definitions"

    project: ProjectDefinition
    known_key: str


def define(manifest: Manifest, name: str, at: int) -> ProjectDefinition:
    """The project without its compiled SQL, columns and URNs."""
    macros = Macros(manifest)
    nodes = manifest.nodes | (manifest.sources or {})
    definitions = [_definition(node, macros) for node in nodes.values() if node.kind in KINDS]
    operations = sorted(name for name, node in nodes.items() if node.kind == "operation")
    hooks = [
        (_normalized(node.sql or ""), macros.summary(macros.called_by(node))[0])
        for node in map(nodes.__getitem__, operations)
    ]
    return ProjectDefinition(name, at, tuple(definitions), digest(hooks) if hooks else "")


def remember_definitions(project: Project) -> None:
    memory, key = project.context.memory, f"{project.name} {project.names.env}"
    earlier = memory.recall(RecordedDefinitions, key)
    if earlier and earlier.project.at > project.at:
        return
    defined = define(project.manifest, project.name, project.at)
    nodes = [
        structs.replace(each, urn=dataset.table or dataset.urn)
        for each in defined.nodes
        if (dataset := project.by_id.get(each.id))
    ]
    defined = structs.replace(defined, nodes=tuple(nodes))
    memory.remember(key, RecordedDefinitions(defined, project.known_key))


def recall_definitions(
    memory: Memory, name: str, env: str, *, with_sql: bool
) -> ProjectDefinition | None:
    recorded = memory.recall(RecordedDefinitions, f"{name} {env}")
    if recorded is None or not with_sql:
        return recorded.project if recorded else None
    known = memory.recall(KnownNodes, recorded.known_key) or KnownNodes()
    nodes = tuple(map(known.completed, recorded.project.nodes))
    return structs.replace(recorded.project, nodes=nodes)


def _definition(node: ManifestNode, macros: Macros) -> NodeDefinition:
    config, raw = node.config, node.raw_code or node.raw_sql or ""
    of_macros, traits = macros.summary(macros.called_by(node))
    traits = traits | traits_in(raw) if "{" in raw else set(traits)
    settings = _settings(node)
    if hooks := hooks_of(node):
        behind = macros.behind_hooks(node)
        settings["hooks"] = digest([*map(_normalized, hooks), behind])
        if _WRITES.search(behind) or any(_writes_to(node, hook) for hook in hooks):
            traits.add("rewrites")
    if code := macros.materialization(config.materialized):
        settings["materialization's code"] = digest(code)
    columns = (
        list((node.columns or {}).values()) if config.contract and config.contract.enforced else []
    )
    if columns:
        promised = {
            each.name.lower(): [each.data_type, each.constraints or None] for each in columns
        }
        settings["contract"] = digest([promised, node.constraints or None])
    parts = (node.database, node.schema, node.alias or node.identifier or node.name)
    checksum = node.checksum if node.kind == "seed" else None
    return NodeDefinition(
        node.unique_id,
        () if config.materialized == "ephemeral" else tuple([part or "" for part in parts]),
        node.relation_name,
        tuple(dict.fromkeys((node.depends_on and node.depends_on.nodes) or ())),
        config.materialized,
        "sql" if node.sql else node.language if raw else None,
        code_checksum(node) if node.sql or not raw else int(digest(raw), 16),
        checksum.checksum if isinstance(checksum, Checksum) and checksum.name != "path" else None,
        of_macros,
        tuple(sorted(traits)),
        settings,
        tuple([(each.name.strip('"`'), each.data_type) for each in columns]),
        raw if "is_incremental" in raw else None,
        known_as=node_key(node),
    )


def _settings(node: ManifestNode) -> dict[str, str]:
    written: Mapping[str, Any] = node.unrendered_config or {}
    found = {key: value for key, value in written.items() if key not in _NOT_AS_WRITTEN}
    if node.kind == "source":
        by_target = {"database": node.unrendered_database, "schema": node.unrendered_schema}
        found = {
            key: text
            for key, text in by_target.items()
            if text and ("target." in text or "env_var" in text)
        }
        found["external"] = [node.external or None, (node.meta or {}).get("external_location")]
    elif node.unrendered_config is None:
        found = {key: getattr(node.config, key) for key in ("database", "schema", "alias")}
    for key, value in zip(_RENDERED, _rendered(node.config), strict=True):
        if value and value != _DEFAULTS.get(key):
            found[key] = [value] if key == "unique_key" and isinstance(value, str) else value
    return {key: digest(value) for key, value in found.items() if _is_set(value)}


def _is_set(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_is_set, value.values()))
    return any(map(_is_set, value)) if isinstance(value, list) else value is not None


def _writes_to(node: ManifestNode, hook: str) -> bool:
    """Whether a hook may write to the node's own table. An audit row is no such write."""
    for write in _WRITES.finditer(hook):
        target = re.split(r"(?i)\(|\b(?:set|where|select|values)\b", hook[write.end() :])[0]
        is_procedure = write[1].lower() in ("call", "exec", "execute")
        if is_procedure or "{{" in target or (node.alias or node.name).lower() in target.lower():
            return True
    return False


def _normalized(sql: str) -> str:
    return _OUTSIDE_QUOTES.sub(lambda part: part[1] or " ".join(part[0].lower().split()), sql)
