"""One version of a project: read from dbt's artifacts, or as the store recorded it."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from lineferry._util.parallel import spare_cores
from lineferry._util.paths import expanded
from lineferry.errors import InputError
from lineferry.model import NodeDefinition, ProjectDefinition
from lineferry.sources.dbt import artifacts
from lineferry.sources.dbt.artifacts import (
    CatalogFile,
    CatalogTable,
    Manifest,
    ManifestNode,
    Metadata,
)
from lineferry.sources.dbt.definitions import define
from lineferry.sources.dbt.project import project_name
from lineferry.sources.files import File, Finder
from lineferry.sources.files.file import is_web_address
from lineferry.sql import Name

_REMEDY = "run `dbt compile` to write it"
_WORTH_A_WORKER = 3_000_000
_BULK = dict.fromkeys(
    ("raw_code", "compiled_code", "raw_sql", "compiled_sql", "columns", "description")
)


class _Parts(NamedTuple):
    project: ProjectDefinition
    manifest: Manifest
    path: str


class ProjectVersion:
    """A project's nodes, by id and by the name of their table."""

    def __init__(
        self, project: ProjectDefinition, manifest: Manifest | None = None, path: str = ""
    ) -> None:
        """`path` is the manifest's. A version from the store has neither."""
        self.project = project
        self.manifest = manifest
        self.path = path
        self.folder = posixpath.dirname(path)
        self.nodes = {node.id: node for node in project.nodes}
        self._by_table: dict[str, list[NodeDefinition]] = defaultdict(list)
        for node in sorted(project.nodes, key=is_source):
            if node.relation:
                self._by_table[_bare(node.relation[-1])].append(node)

    def has_the_manifest_of(self, other: "ProjectVersion") -> bool:
        """Whether both were read from one file."""
        return bool(self.path and other.path) and _resolved(self.path) == _resolved(other.path)

    def find(self, name: Name) -> NodeDefinition | None:
        """The node behind a name in SQL. One that builds the table goes before a source."""
        parts = tuple(map(_bare, name))
        for node in self._by_table.get(parts[-1], ()):
            pairs = zip(reversed(node.relation), reversed(parts), strict=False)
            if all(not ours or _bare(ours) == theirs for ours, theirs in pairs):
                return node
        return None

    def inlined_parents(self, node: NodeDefinition) -> Iterator[NodeDefinition]:
        """Its parents, and those that its ephemeral parents bring into its SQL."""
        pending, seen = list(node.parents), set(node.parents)
        for parent in filter(None, map(self.nodes.get, pending)):
            yield parent
            if not parent.relation:
                pending += [each for each in parent.parents if each not in seen]
                seen.update(parent.parents)


def is_source(node: NodeDefinition) -> bool:
    return node.id.startswith("source.")


def parents_of(node: ManifestNode) -> list[str]:
    return list((node.depends_on and node.depends_on.nodes) or ())


def name_of(unique_id: str) -> str:
    """As dbt selects it: `orders`, `orders.v2`, or `raw.orders` for a source."""
    return unique_id.split(".", 2)[-1]


def read_versions(head: str, base: str | None) -> tuple[ProjectVersion, ProjectVersion | None]:
    """Read the head and the base. Each is a target folder, a project folder or a manifest."""
    for role, path in (("head", head), ("base", base)):
        if path is not None and not path.strip():  # It would mean the current folder.
            raise InputError(f"The {role}'s path is empty. If it is a variable, set that.")
    file = _find_manifest(head)
    with spare_cores(
        wanted=bool(base) and file.size > _WORTH_A_WORKER, preload=__name__
    ) as workers:
        paths = [] if base is None else [base]
        bases = (
            workers.map_ahead(_read_base, paths, str, _Parts) if workers else map(_read_base, paths)
        )
        new = ProjectVersion(*_read(file, {}))
        old = next(bases, None)
    return new, ProjectVersion(*old) if old else None


def _read_base(path: str) -> _Parts:
    """Read a manifest and any catalog beside it, keeping little: it may cross processes."""
    file = _find_manifest(path)
    # The name of a file on the web has lost its login, which the catalog needs too.
    folder = posixpath.dirname(_manifest_path(path) if is_web_address(path) else file.name)
    catalogs = [] if _is_signed(path) else Finder().find(posixpath.join(folder, "catalog.json"))
    tables = artifacts.decode(catalogs[0], CatalogFile).tables if catalogs else {}
    project, manifest, _ = _read(file, tables)
    nodes = {
        node.id: structs.replace(manifest.nodes[node.id], **_BULK)
        for node in project.nodes
        if not is_source(node)
    }
    slim = Manifest(metadata=Metadata(), nodes=nodes, sources=manifest.sources)
    return _Parts(project, slim, file.name)


def _read(file: File, tables: dict[str, CatalogTable]) -> _Parts:
    manifest = artifacts.decode(file, Manifest, f"Check the path, or {_REMEDY}.")
    name = project_name(manifest)
    project = define(manifest, name, int(manifest.metadata.generated_at or 0))
    nodes = [
        structs.replace(
            node,
            sql=None if is_source(node) else manifest.nodes[node.id].compiled,
            columns=tables[node.id].schema.listed() if node.id in tables else (),
        )
        for node in project.nodes
    ]
    project = structs.replace(project, nodes=tuple(nodes))
    return _Parts(project, manifest, file.name)


def _find_manifest(path: str) -> File:
    files = Finder().require(_manifest_path(path), remedy=_REMEDY)
    if len(files) > 1:
        raise InputError(f"{path} matches {len(files)} files. Name one.")
    return files[0]


def _manifest_path(path: str) -> str:
    if "://" in path and not path.startswith("file://"):
        is_file = path.endswith(".json") or _is_signed(path)
        return path if is_file else posixpath.join(path, "manifest.json")
    local = expanded(path.removeprefix("file://"))
    if not local.is_dir():
        return path
    is_project = not (local / "manifest.json").exists() and (local / "dbt_project.yml").exists()
    return str(local / ("target/manifest.json" if is_project else "manifest.json"))


def _resolved(path: str) -> str:
    return path if "://" in path else str(Path(path).resolve())


def _is_signed(path: str) -> bool:
    """Whether it is a web address with a query, which holds for that one file."""
    return is_web_address(path) and "?" in path


def _bare(part: str) -> str:
    return part.strip('"`').lower()
