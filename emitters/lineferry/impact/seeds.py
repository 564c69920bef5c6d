"""Tells which columns of a seed changed, where the files of both versions are at hand."""

import csv
import hashlib
import io
from collections.abc import Iterator
from pathlib import Path

from lineferry.impact.versions import ProjectVersion
from lineferry.model import NodeDefinition
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.macros import digest
from lineferry.sql.symbolic.terms import NamedValue, RowSet, SymbolicTable, TermPool, Value


def seed_table(
    seed: NodeDefinition, version: ProjectVersion, terms: TermPool
) -> SymbolicTable | None:
    """The seed's columns, or None unless the very file behind the manifest is found."""
    node = version.manifest.nodes[seed.id] if version.manifest else None
    text = next(_texts(node, seed, version.folder), None) if node else None
    if node is None or text is None:
        return None
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=node.config.delimiter or ","))
        header, *cells = filter(None, rows)
        columns = list(zip(*cells, strict=True)) or [()] * len(header)
        named = list(zip(header, columns, strict=True))
    except (csv.Error, TypeError, ValueError):
        return None
    types = {key.lower(): value for key, value in (node.config.column_types or {}).items()}
    values = [
        NamedValue(name.strip(), Value(terms.of("cells", digest(column), types.get(name.lower()))))
        for name, column in named
    ]
    return SymbolicTable(values, RowSet(terms.of("seed", seed.id, len(cells))))


def _texts(node: ManifestNode, seed: NodeDefinition, folder: str) -> Iterator[str]:
    for root in filter(None, [Path(folder).absolute().parent, node.root_path]):
        path = Path(root, node.original_file_path or "")
        try:
            data = path.read_bytes() if path.suffix.lower() == ".csv" and path.is_file() else b""
            text = data.decode()
        except (OSError, ValueError):
            continue
        # Versions of dbt differ in how they tidy the file before they hash it.
        tidied = (text, text.strip(), text.replace("\r\n", "\n").strip())
        if seed.content in [hashlib.sha256(each.encode()).hexdigest() for each in tidied]:
            yield text.removeprefix("\ufeff")
