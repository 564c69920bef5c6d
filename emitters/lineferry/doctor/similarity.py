"""Which names could be one table's, and how they differ."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product

from lineferry.naming import urns
from lineferry.naming.platforms import rule_of

# Three connectors can describe the same table of a Glue catalog.
_SHARING_A_CATALOG = ("athena", "glue", "hive")
_USUAL_CATALOGS = {"athena": "awsdatacatalog", "databricks": "hive_metastore"}


def core(platform: str, name: str) -> str:
    """The name without whatever stands before the levels that its platform has."""
    # StarRocks's catalog is a part of the name, though no setting completes it.
    levels = 2 if platform == "starrocks" else len(rule_of(platform).levels)
    return ".".join(name.split(".")[-levels - 1 :]) if levels else name


def prefix(urn: str) -> str:
    """What stands before the table's `core` name, such as an instance or a catalog."""
    platform, name, _ = urns.dataset_parts(urn)
    return name.removesuffix(core(platform, name)).removesuffix(".")


def lookalikes(tables: Iterable[str]) -> list[list[str]]:
    """Groups of URNs that differ only in case, env, or an instance or catalog in front."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for urn in tables:
        platform, name, _ = urns.dataset_parts(urn)
        groups[_related_platforms(platform)[0], core(platform, name).lower()].append(urn)
    longer = defaultdict(list)
    for platform, name in groups:
        if (rest := _without_first_part(name)) and (platform, rest) in groups:
            longer[platform, rest].append((platform, name))
    for short in sorted(longer, key=lambda key: len(key[1])):
        # `public.orders` beside `a.public.orders` and `b.public.orders` could be either.
        if len(longer[short]) == 1:
            groups[longer[short][0]] += groups.pop(short)
    return [sorted(group) for group in groups.values() if len(group) > 1]


def differences(one: str, other: str) -> tuple[str, ...]:
    """The ways in which two near names differ, as in `Split.differences`."""
    a, b = urns.dataset_parts(one), urns.dataset_parts(other)
    pairs = list(zip(reversed(a.name.split(".")), reversed(b.name.split(".")), strict=False))
    prefixes = {prefix(one).lower(), prefix(other).lower()}
    in_front = a.name.lower() != b.name.lower()
    is_catalog = prefixes == {""} or not prefixes.isdisjoint(_USUAL_CATALOGS.values())
    found = {
        "case": any(x != y and x.lower() == y.lower() for x, y in pairs),
        "catalog": in_front and is_catalog,
        "instance": in_front and not is_catalog,
        "env": a.env != b.env,
        "platform": a.platform != b.platform,
    }
    return tuple(difference for difference, holds in found.items() if holds)


def near_names(urn: str, envs: Collection[str], instances: Collection[str]) -> list[str]:
    """What a connector with other options might have called the table, the likeliest first."""
    platform, name, env = urns.dataset_parts(urn)
    name = urns.unescape(name)
    bare = core(platform, name)
    folder, dot, table = bare.rpartition(".")
    cases = (bare, bare.lower(), bare.upper(), folder + dot + table.capitalize())
    prefixes = (urns.unescape(prefix(urn)), "", *instances, _USUAL_CATALOGS.get(platform, ""))
    names = [f"{front}.{case}" if front else case for front in prefixes for case in cases]
    # A connector's `convert_urns_to_lowercase` lowers the instance too.
    names += [each.lower() for each in names]
    if not rule_of(platform).levels and (rest := _without_first_part(name)):
        names.append(rest)
    candidates = {
        urns.dataset(each_platform, each_name, each_env): None
        for each_platform, each_name, each_env in product(
            _related_platforms(platform), names, (env, *envs)
        )
    }
    distances = {each: len(differences(urn, each)) for each in candidates if not urns.fault(each)}
    return sorted(
        (each for each, far in distances.items() if 0 < far <= 2), key=distances.__getitem__
    )


def _related_platforms(platform: str) -> tuple[str, ...]:
    return _SHARING_A_CATALOG if platform in _SHARING_A_CATALOG else (platform,)


def _without_first_part(name: str) -> str | None:
    """None where the rest would be too little to go on, such as a bare `orders`."""
    first, _, rest = name.partition(".")
    return rest if "/" not in first and ("." in rest or "/" in rest) else None
