"""The relations that dbt builds for a node besides its own."""

from typing import Any

from lineferry.model import MemoryRecord
from lineferry.sources.dbt.artifacts import ManifestNode, RunResults
from lineferry.sources.dbt.project import Project


class PointerFlag(MemoryRecord):
    """A project's `latest_version_pointer_enabled_by_default`, which only run results show."""

    stored_as = "dbt pointer flag"

    at: int = 0
    is_on: bool = False


def note_flags(results: RunResults, project: Project) -> None:
    is_on = results.args.latest_version_pointer_enabled_by_default if results.args else None
    at = int(results.metadata.generated_at or 0)
    if is_on is not None and at >= _flag(project).at:
        project.context.memory.remember(project.urn, PointerFlag(at, is_on is True))


def version_pointer(node: ManifestNode, project: Project) -> str | None:
    """The URN of the view, if any, that dbt 1.12 points at a model's latest version."""
    given: Any = node.config.latest_version_pointer
    if given is None or not _is_latest_version(node):
        return None
    config = given if isinstance(given, dict) else {"enabled": given}
    enabled = _flag(project).is_on if config.get("enabled") is None else config["enabled"] is True
    if not enabled:
        return None
    return project.names.table_beside(node, str(config.get("alias") or "").strip() or node.name)


def failures_table(test: ManifestNode, project: Project) -> str | None:
    """The URN of the table or view, if any, in which a test stores its failing rows."""
    is_stored = test.kind == "test" and test.config.store_failures is True and test.relation_name
    return project.names.table_beside(test, test.alias or test.name) if is_stored else None


def _flag(project: Project) -> PointerFlag:
    return project.context.memory.recall(PointerFlag, project.urn) or PointerFlag()


def _is_latest_version(node: ManifestNode) -> bool:
    """Whether it is its model's latest version. Either field may be a number or a string."""
    own, latest = (str(each).removesuffix(".0") for each in (node.version, node.latest_version))
    return node.version is not None and own == latest
