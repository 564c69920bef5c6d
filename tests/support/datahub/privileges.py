"""What a token may write, as the REST API enforces it and as GraphQL reports it."""

import re
from collections.abc import Callable
from typing import Any

from .errors import RefusedError
from .urns import type_of

MayEdit = Callable[[str], bool]

USER = "urn:li:corpuser:ingestion"

# The built-in policy "Editors - Edit Metadata Entities".
_EDITORS_TYPES = (
    *("dataset", "chart", "dashboard", "dataFlow", "dataJob", "tag", "container", "domain"),
    *("glossaryTerm", "glossaryNode", "notebook", "dataProduct", "dataProcessInstance"),
)
_ASKED = re.compile(r'(\w+): *getGrantedPrivileges\(.*?resourceUrn: *"([^"]+)"', re.DOTALL)


def admin(_urn: str) -> bool:
    return True


def editor(urn: str) -> bool:
    return type_of(urn) in _EDITORS_TYPES


def authorize(batch: list[dict[str, Any]], may_edit: MayEdit) -> None:
    if refused := [raw["entityUrn"] for raw in batch if not may_edit(raw["entityUrn"])]:
        listed = ", ".join(f"HttpStatus: 403 Urn: {urn}" for urn in refused)
        raise RefusedError(403, f"User {USER} is unauthorized to modify entity: {listed}")


def graphql(request: dict[str, Any], may_edit: MayEdit) -> dict[str, Any]:
    """Answers `me`, or `getGrantedPrivileges` under aliases."""
    if not (asked := _ASKED.findall(request["query"])):
        return {"data": {"me": {"corpUser": {"urn": USER}}}}
    if USER not in request["variables"].values():
        return {"data": None, "errors": [{"message": "Unauthorized to get privileges"}]}
    return {
        "data": {
            alias: {"privileges": ["VIEW_ENTITY_PAGE", *["EDIT_ENTITY"] * may_edit(urn)]}
            for alias, urn in asked
        }
    }
