"""Tags, terms, owners, domains, links and structured properties."""

from collections.abc import Iterator

from lineferry.datahub.aspects.aspect import TIMELESS, Aspect, Json, Mode, present, storable
from lineferry.model import NO_LABELS, Labels, Owner

SHARED_MODES = {
    "globalTags": Mode.PATCH,
    "ownership": Mode.PATCH,
    "glossaryTerms": Mode.MERGE,
    "domains": Mode.MERGE,
    "institutionalMemory": Mode.MERGE,
    "structuredProperties": Mode.MERGE,
}


def label_aspects(urn: str, labels: Labels) -> Iterator[Aspect]:
    for name, value in label_values(labels).items():
        yield Aspect(urn, name, value, Mode.REPLACE if labels.overwrite else SHARED_MODES[name])


def label_values(labels: Labels) -> dict[str, Json]:
    values: dict[str, Json] = {}
    if labels is NO_LABELS:
        return values
    if labels.tags:
        values["globalTags"] = {"tags": [{"tag": tag} for tag in storable(labels.tags)]}
    if labels.owners:
        values["ownership"] = {"owners": [_owner(owner) for owner in labels.owners]}
    if labels.terms:
        terms = [{"urn": term} for term in storable(labels.terms)]
        values["glossaryTerms"] = {"terms": terms, "auditStamp": TIMELESS}
    if labels.domains:
        values["domains"] = {"domains": storable(labels.domains)}
    if labels.links:
        links = [
            {"url": link.url, "description": link.title, "createStamp": TIMELESS}
            for link in labels.links
        ]
        values["institutionalMemory"] = {"elements": links}
    if labels.structured:
        properties = [
            {"propertyUrn": name, "values": [_typed(value) for value in assigned]}
            for name, assigned in labels.structured
        ]
        values["structuredProperties"] = {"properties": properties}
    return values


def _owner(owner: Owner) -> Json:
    custom = owner.role.startswith("urn:")
    return present(
        owner=owner.urn,
        type="CUSTOM" if custom else owner.role,
        typeUrn=owner.role if custom else None,
        source={"type": owner.source} if owner.source else None,
    )


def _typed(value: str | float) -> Json:
    return {"string": value} if isinstance(value, str) else {"double": value}
