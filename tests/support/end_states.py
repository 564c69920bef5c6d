"""All that the store answers and that DataHub shows, to compare two ways of getting there."""

import msgspec

import lineferry


def answers():
    with lineferry.open_catalog() as catalog:
        statuses = catalog.statuses()
        found = {
            each.urn: {
                "status": each,
                "schema": catalog.schema(each.urn),
                "upstream": catalog.upstream(each.urn),
                "passes": catalog.gate(each.urn, upstream=True).passed,
            }
            for each in statuses
        }
    return msgspec.to_builtins(found)


def shown_in(hub):
    """All that a person can see. What was deleted, or never described, is hidden."""

    def is_shown(urn):
        return not (hub.aspect(urn, "status") or {}).get("removed")

    def of_table(urn):
        checks = {check: (info, hub.events(check)) for check, info in hub.assertions(urn).items()}
        incidents = [e for e in hub.incidents(urn).values() if e["status"]["state"] == "ACTIVE"]
        aspects = [
            hub.aspect(urn, e) for e in ("datasetProperties", "schemaMetadata", "viewProperties")
        ]
        tags = sorted(each["tag"] for each in (hub.aspect(urn, "globalTags") or {}).get("tags", ()))
        return [hub.health(urn), checks, len(incidents), *aspects, tags]

    tables = {urn: of_table(urn) for urn in filter(is_shown, hub.urns("dataset"))}
    edges = hub.edges()
    ends = {end for edge in edges for end in edge}
    column_edges = {e for e in hub.column_edges() if any(end in e[1] for end in ends)}
    return {
        "tables": {urn: shown for urn, shown in tables.items() if any(shown)},
        "edges": edges,
        "column edges": column_edges,
        "tasks": set(filter(is_shown, hub.urns("dataJob"))),
    }


def differences(found, expected, *path):
    """pytest's own account of two large dictionaries drowns in the order of their keys."""
    if isinstance(found, dict) and isinstance(expected, dict):
        for key in found.keys() | expected.keys():
            yield from differences(found.get(key, "none"), expected.get(key, "none"), *path, key)
    elif isinstance(found, tuple | list) and len(found) == len(expected or ()):
        for number, pair in enumerate(zip(found, expected, strict=True)):
            yield from differences(*pair, *path, number)
    elif found != expected:
        yield path, found, expected
