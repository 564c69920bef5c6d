"""The relations that dbt builds for a node besides its own."""

from typing import Any

from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.project import Project


def version_pointer(node: ManifestNode, project: Project) -> str | None:
    """The URN of the view, if any, that dbt 1.12 points at a model's latest version."""
    given: Any = node.config.latest_version_pointer
    if given is None or not _is_latest_version(node):
        return None
    config = given if isinstance(given, dict) else {"enabled": given}
    if config.get("enabled") is not True:
        return None
    return project.names.table_beside(node, str(config.get("alias") or "").strip() or node.name)


def failures_table(test: ManifestNode, project: Project) -> str | None:
    """The URN of the table or view, if any, in which a test stores its failing rows."""
    is_stored = test.kind == "test" and test.config.store_failures is True and test.relation_name
    return project.names.table_beside(test, test.alias or test.name) if is_stored else None


def _is_latest_version(node: ManifestNode) -> bool:
    """A version is a number or a string, and the two fields need not agree on which."""
    own, latest = (str(each).removesuffix(".0") for each in (node.version, node.latest_version))
    return node.version is not None and own == latest
