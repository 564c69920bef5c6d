"""Keeps the latest catalog, compiled SQL and load time of each node, for runs that lack them.

`dbt build` writes no catalog, and compiles only what it runs. What it leaves out is unknown, not
empty, so it is taken from whichever run knew it last.
"""

import zlib
from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct, structs

from lineferry import clock
from lineferry.model import MemoryRecord, NodeDefinition
from lineferry.sources import Context
from lineferry.sources.dbt.artifacts import CatalogFile, Manifest, ManifestNode, TableSchema


class _KnownTable(Struct, array_like=True, gc=False):
    at: tuple[int, int]
    """The times of the catalog, and of the manifest that came with it."""
    source: int
    """A checksum of the node's own SQL in that manifest."""
    table: TableSchema


class _KnownSql(Struct, array_like=True, gc=False):
    at: int
    source: int
    compiled: str


class KnownNodes(MemoryRecord, dict=True):
    """The key of each entry names a node and the relation that it stands for."""

    stored_as = "dbt known nodes"

    tables: dict[str, _KnownTable] = {}
    sql: dict[str, _KnownSql] = {}
    loaded_at: dict[str, int] = {}
    catalog: tuple[int, str, str] | None = None
    """The time, schema and dbt version of the latest catalog."""

    @cached_property
    def _new_text(self) -> list[object]:
        """What it has learned since it was recalled. The rest has been searched for secrets."""
        return []

    def quoted_text(self) -> object:
        return self._new_text

    def table_of(self, node: ManifestNode) -> TableSchema | None:
        known = self.tables.get(node_key(node))
        return known.table if known else None

    def has_changed_since_catalog(self, node: ManifestNode) -> bool:
        known = self.tables.get(node_key(node))
        return known is not None and known.source != code_checksum(node)

    def last_compiled(self, node: ManifestNode) -> str | None:
        """The node's compiled SQL, even if its source has been edited since."""
        known = None if node.compiled or not node.sql else self.sql.get(node_key(node))
        return known.compiled if known else node.compiled

    def compiled(self, node: ManifestNode) -> str | None:
        """The compiled SQL of the node as it is written now."""
        known = None if node.compiled else self.sql.get(node_key(node))
        return known.compiled if known and known.source == code_checksum(node) else node.compiled

    def completed(self, definition: NodeDefinition) -> NodeDefinition:
        """With the SQL and the columns that are known of the node as it is defined there."""
        sql, table = self.sql.get(definition.known_as), self.tables.get(definition.known_as)
        is_current = table and (table.source == definition.code or definition.language != "sql")
        return structs.replace(
            definition,
            sql=sql.compiled if sql and sql.source == definition.code else None,
            columns=table.table.listed() if table and is_current else (),
        )

    def last_loaded(self, node: ManifestNode) -> int | None:
        return self.loaded_at.get(node_key(node))

    def learn(
        self,
        nodes: Mapping[str, ManifestNode],
        at: int,
        catalog: CatalogFile | None,
        loaded_at: Mapping[str, int],
    ) -> None:
        """Take what a manifest of that time and its companions know, where it is the latest."""
        tables, times = {}, (at, at)
        if catalog:
            about = catalog.metadata
            tables, times = catalog.tables, (int(about.generated_at or at), at)
            if self.catalog is None or times[0] >= self.catalog[0]:
                self.catalog = (times[0], about.dbt_schema_version, about.dbt_version or "")
        for name, node in nodes.items():
            key, source, compiled = node_key(node), code_checksum(node), node.compiled
            if table := tables.get(name):
                self._learn_table(key, _KnownTable(times, source, table.schema))
            if compiled and (key not in self.sql or at >= self.sql[key].at):
                self._put_sql(key, _KnownSql(at, source, compiled))
            if name in loaded_at:
                self.loaded_at[key] = max(loaded_at[name], self.loaded_at.get(key, 0))

    def learn_sql(self, node: ManifestNode, compiled: str, at: int, manifest_at: int) -> None:
        """Take the SQL that a node ran with at that time."""
        known = self.sql.get(node_key(node))
        # A run from before the manifest may be of an earlier version of the node.
        source = code_checksum(node) if at >= manifest_at else 0
        if known and (
            known.at > at or (known.compiled == compiled and source in (0, known.source))
        ):
            return
        self._put_sql(node_key(node), _KnownSql(at, source, compiled))

    def forget_before(self, cutoff: float, nodes: Mapping[str, ManifestNode]) -> None:
        """Drop the catalog that no run has given since, and the SQL of nodes that are gone."""
        self.tables = {key: each for key, each in self.tables.items() if each.at[1] >= cutoff}
        if old := {key for key, each in self.sql.items() if each.at < cutoff}:
            for key in old.difference(map(node_key, nodes.values())):
                del self.sql[key]

    def _learn_table(self, key: str, new: _KnownTable) -> None:
        old = self.tables.get(key)
        if old is None or new.at >= old.at:
            self.tables[key] = new
            if old is None or old.table != new.table:
                self._new_text.append((new.table.kind, new.table.comment, set(new.table.comments)))

    def _put_sql(self, key: str, new: _KnownSql) -> None:
        old, self.sql[key] = self.sql.get(key), new
        if old is None or old.compiled != new.compiled:
            self._new_text.append(new.compiled)


class NewestManifest(MemoryRecord):
    stored_as = "dbt manifest"

    at: int


class IncompleteManifest(NewestManifest):
    """A scope's newest manifest is kept for as long as an older run could still add to it."""

    manifest: Manifest | None = None


def updated_known(
    key: str,
    nodes: Mapping[str, ManifestNode],
    at: int,
    catalog: CatalogFile | None,
    loaded_at: Mapping[str, int],
    context: Context,
) -> KnownNodes:
    """What is known under that key, with all that these artifacts add."""
    known = context.memory.recall(KnownNodes, key) or KnownNodes()
    known.forget_before(at - context.settings.retention_days * clock.DAY, nodes)
    known.learn(nodes, at, catalog, loaded_at)
    return known


def newer_manifest(
    scope: str, manifest: Manifest, at: int, context: Context, *, is_complete: bool
) -> IncompleteManifest | None:
    """Note this manifest if it is the newest. Otherwise return the one that it may complete."""
    newest = context.memory.recall(NewestManifest, scope)
    if newest and newest.at > at:
        return context.memory.recall(IncompleteManifest, scope)
    metadata = structs.replace(manifest.metadata, generated_at=None)
    kept = None if is_complete else structs.replace(manifest, metadata=metadata, macros=None)
    context.memory.remember(scope, IncompleteManifest(at, kept))
    return None


def node_key(node: ManifestNode) -> str:
    return f"{node.unique_id} {node.database}.{node.schema}.{node.alias or node.identifier}"


def code_checksum(node: ManifestNode) -> int:
    return zlib.crc32((node.sql or "").encode())
