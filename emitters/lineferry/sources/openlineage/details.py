"""Descriptions, owners, tags and links: the latest event that has a field decides it."""

from collections.abc import Callable, Iterable, Mapping

import msgspec

from lineferry.model import NO_LABELS, Column, Labels, Owner
from lineferry.naming import urns
from lineferry.sources.openlineage.events import Facets
from lineferry.sources.openlineage.facets import (
    Documentation,
    FacetReader,
    Ownership,
    Tag,
    TagsFacet,
)
from lineferry.sources.openlineage.records import Details

Fields = Mapping[str, str | Iterable[str] | None]

# Airflow masks every word that equals a password, and often that is "airflow", the default owner.
_MASKED = "***"
_OWNER_KINDS = {
    **dict.fromkeys(("user", "corpuser"), "corpuser"),
    **dict.fromkeys(("group", "team", "corpGroup"), "corpGroup"),
}


def ranked(fields: Fields, rank: int, *, whole: bool = False) -> Details:
    """With `whole`, a field that is None is empty now; otherwise it stays as it was."""
    return {
        name: (rank, (value,) if isinstance(value, str) else tuple(sorted(set(value or ()))))
        for name, value in fields.items()
        if whole or value is not None
    }


def add_details(known: Details, news: Details) -> None:
    for name, entry in news.items():
        known[name] = max(entry, known.get(name, entry))


def values(details: Details, name: str) -> tuple[str, ...]:
    return details[name][1] if name in details else ()


def text(details: Details, name: str) -> str:
    return "".join(values(details, name))


def described(facets: Facets, read: FacetReader) -> dict[str, str | list[str] | None]:
    """The fields that jobs and datasets give in the same facets."""
    documentation = read(facets, "documentation", Documentation)
    ownership, tags = read(facets, "ownership", Ownership), read(facets, "tags", TagsFacet)
    return {
        "description": (documentation.description or "") if documentation else None,
        "owners": [owner.name for owner in ownership.owners or ()] if ownership else None,
        "tags": [_tag_name(tag) for tag in tags.tags or () if not tag.field] if tags else None,
    }


def column_tags(facets: Facets, read: FacetReader, spell: Callable[[str], str]) -> list[str] | None:
    """Each tag that names a column, as the column and the tag with a line break between."""
    facet = read(facets, "tags", TagsFacet)
    if facet is None:
        return None
    return [
        f"{spell(tag.field.strip())}\n{_tag_name(tag)}" for tag in facet.tags or () if tag.field
    ]


def tagged(columns: tuple[Column, ...], details: Details) -> tuple[Column, ...]:
    """The columns with their tags, and after them any that only a tag names."""
    found = {column.name: column for column in columns}
    spelling = {name.lower(): name for name in found}
    for entry in values(details, "column tags"):
        name, _, tag = entry.partition("\n")
        if name and tag.strip() not in ("", _MASKED):
            name = name if name in found else spelling.get(name.lower(), name)
            column = found.get(name) or Column(name)
            more = Labels(tags=(_urn("tag", tag.strip()),))
            found[name] = msgspec.structs.replace(column, labels=column.labels | more)
    return tuple(found.values())


def labels(details: Details) -> Labels:
    tags, owners = (
        [name.strip() for name in values(details, field) if name.strip() not in ("", _MASKED)]
        for field in ("tags", "owners")
    )
    if not tags and not owners:
        return NO_LABELS
    return Labels(
        tags=tuple(dict.fromkeys(_urn("tag", tag) for tag in tags)),
        owners=tuple(dict.fromkeys(map(_owner, owners))),
    )


def _tag_name(tag: Tag) -> str:
    is_bare = tag.value is True or tag.value in (None, "", "true", tag.key)
    return tag.key if is_bare else f"{tag.key}:{tag.value}"


def _owner(name: str) -> Owner:
    kind, _, rest = name.removeprefix("urn:li:").partition(":")
    urn = (
        _urn(_OWNER_KINDS[kind], rest) if rest and kind in _OWNER_KINDS else _urn("corpuser", name)
    )
    # The role and the source are those that DataHub's plugin writes, so that no owner is doubled.
    return Owner(urn, "DEVELOPER", "SERVICE")


def _urn(entity: str, name: str) -> str:
    """A name that is the URN of some other kind of thing is only a name."""
    prefix = f"urn:li:{entity}:"
    return prefix + urns.escape(name.removeprefix(prefix).strip() or name)
