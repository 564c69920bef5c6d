"""Renders the little Jinja that hooks usually have. dbt stores them unrendered.

This runs no template: it fills in `this`, `ref()` and `source()`, and marks all else unknown.
"""

import re
from functools import cached_property

from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.project import Project

UNKNOWN = "lineferry_unknown"

_TAG = re.compile(r"{#.*?#}|{%[-+]?\s*(\w+).*?%}|{{-?\s*(.*?)\s*-?}}", re.DOTALL)
_CALL = re.compile(r"(ref|source)\s*\(([^()]*)\)(?:\.(\w+))?")
_VERSION = re.compile(r"""\b(?:v|version)\s*=\s*['"]?([\w.]+)['"]?""")
_STRING = re.compile(r"""['"]([^'"]+)['"]""")


class Renderer:
    def __init__(self, project: Project) -> None:
        self._project = project

    def render(self, template: str, this: ManifestNode) -> str:
        """Both branches of an `if` are kept: either may run, so both are lineage."""

        def fill(tag: re.Match[str]) -> str:
            if tag[2] is not None:
                return self._evaluate(tag[2], this)
            starts_statement = re.match(
                r"\s*(?:insert|update|delete|merge|create|copy|select)\b",
                template[tag.end() : tag.end() + 200],
                re.IGNORECASE,
            )
            return ";" if tag[1] in ("else", "elif") and starts_statement else " "

        return _TAG.sub(fill, template)

    def referenced(self, call: str) -> ManifestNode | None:
        """The node that `ref(...)` or `source(...)` means."""
        if not (found := _CALL.match(call)):
            return None
        version = _VERSION.search(found[2])
        arguments = _STRING.findall(_VERSION.sub("", found[2]))
        candidates = self._by_name.get(arguments[-1], []) if arguments else []
        for node in candidates:
            is_source = node.kind == "source"
            scope = node.source_name if is_source else node.package_name
            wanted = version[1] if version else node.latest_version
            if (
                is_source == (found[1] == "source")
                and arguments[:-1] in ([], [scope])
                and (node.version is None or _version(node.version) == _version(wanted))
            ):
                return node
        return None

    def _evaluate(self, expression: str, this: ManifestNode) -> str:
        if expression.startswith("config("):
            return " "
        head, _, attribute = expression.partition(".")
        node: ManifestNode | None = this if head == "this" else None
        if call := _CALL.fullmatch(expression):
            node, attribute = self.referenced(expression), call[3] or ""
        if node is None:
            return UNKNOWN
        table = node.alias or node.identifier or node.name
        relation = node.relation_name or ".".join(filter(None, [node.database, node.schema, table]))
        known = {
            "": relation,
            "render()": relation,
            "database": node.database,
            "schema": node.schema,
            **dict.fromkeys(("name", "identifier", "table"), table),
        }
        return known.get(attribute) or UNKNOWN

    @cached_property
    def _by_name(self) -> dict[str, list[ManifestNode]]:
        index: dict[str, list[ManifestNode]] = {}
        nodes = (self._project.nodes[unique_id] for unique_id in self._project.by_id)
        for node in sorted(nodes, key=lambda node: node.package_name != self._project.name):
            if node.kind != "semantic_model":
                index.setdefault(node.name, []).append(node)
        return index


def _version(version: object) -> str:
    return str(version).removesuffix(".0")
