"""What the token may not write: asked of the server, and worded for the user."""

from collections.abc import Iterable

from lineferry.datahub.delivery.client import Client
from lineferry.naming import urns

_TABLE = urns.dataset("dbt", "lineferry.doctor", "PROD")
_FLOW = urns.flow("airflow", "lineferry_doctor", "prod")
_SYSTEM = "urn:li:corpuser:__datahub_system"
# GraphQL's name for each type of entity that we write, and a URN to ask about.
_WRITTEN = {
    "DATASET": _TABLE,
    "SCHEMA_FIELD": urns.field(_TABLE, "id"),
    "DATA_FLOW": _FLOW,
    "DATA_JOB": urns.job(_FLOW, "task"),
    "DATA_PROCESS_INSTANCE": urns.run("lineferry"),
    "DASHBOARD": urns.dashboard("dbt", "lineferry"),
    "ASSERTION": urns.simple("assertion", "lineferry"),
    "INCIDENT": urns.simple("incident", "lineferry"),
    "DATA_CONTRACT": urns.simple("dataContract", "lineferry"),
    "QUERY": urns.simple("query", "lineferry"),
    "TAG": urns.simple("tag", "lineferry"),
    "GLOSSARY_TERM": urns.simple("glossaryTerm", "lineferry"),
}


def unwritable_types(client: Client) -> list[str] | None:
    """The entity types on which the token's user lacks Edit Entity. None if DataHub cannot say."""
    match client.graphql("{ me { corpUser { urn } } }", {}):
        case {"me": {"corpUser": {"urn": str(user)}}} if user != _SYSTEM:
            answers = client.graphql(_question(), {"user": user})
        case _:
            return None
    # An older server answers null for a type that it cannot be asked about.
    granted = {name: each["privileges"] for name, each in answers.items() if each}
    lacking = [name for name, privileges in granted.items() if "EDIT_ENTITY" not in privileges]
    return [urns.entity_type(_WRITTEN[name]) for name in lacking] if granted else None


def missing_privilege(entity_types: Iterable[str]) -> str:
    return (
        f"the token lacks the privilege Edit Entity on {', '.join(sorted(set(entity_types)))} "
        "entities; grant it in a metadata policy, as docs/guides/datahub.md shows"
    )


def _question() -> str:
    parts = (
        f"{name}: getGrantedPrivileges(input: {{actorUrn: $user, "
        f'resourceSpec: {{resourceType: {name}, resourceUrn: "{urn}"}}}}) {{ privileges }}'
        for name, urn in _WRITTEN.items()
    )
    return f"query($user: String!) {{ {' '.join(parts)} }}"
