"""Writes the settings that join split tables."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

import yaml

from lineferry.doctor.diagnosis import Split
from lineferry.doctor.similarity import prefix
from lineferry.naming import urns

_SPLITS_THAT_SUGGEST_A_RULE = 3


def alias_lines(splits: Sequence[Split], tables: Sequence[str], *, with_heading: bool) -> str:
    """YAML for the aliases that join the splits. Unlike a wider setting, they move no other."""
    if not splits:
        return ""
    envs = defaultdict(set)
    for platform, name, env in map(urns.dataset_parts, tables):
        envs[platform, name].add(env)
    aliases = {}
    for split in splits:
        old, new = urns.dataset_parts(split.urn), urns.dataset_parts(split.target)
        # The short form renames the table in every env, and keeps the env.
        if envs[old[:2]] == {new.env} and _is_plain(old.name) and _is_plain(new.name):
            aliases[f"{old.platform}:{old.name}"] = f"{new.platform}:{new.name}"
        else:
            aliases[split.urn] = split.target
    lines = yaml.safe_dump(aliases, allow_unicode=True, width=math.inf)
    return "aliases:\n" * with_heading + textwrap.indent(lines, "  ")


def wider_settings(splits: Sequence[Split], tables: Sequence[str]) -> Iterator[str]:
    """Where one setting explains many splits and contradicts no other table, say so."""
    by_setting = defaultdict(list)
    for split in splits:
        if setting := _explaining(split):
            by_setting[urns.dataset_parts(split.urn).platform, setting].append(split)
    for (platform, setting), explained in by_setting.items():
        others = {urn for urn in tables if urns.dataset_parts(urn).platform == platform}
        others -= {each.target for each in explained}
        if len(explained) >= max(_SPLITS_THAT_SUGGEST_A_RULE, len(others) / 2):
            yield (
                f"{len(explained):,} tables on {platform} differ in the same way. In place of "
                f"their aliases, `{setting}` renames all its tables, future ones too, unless a "
                "recipe or a connection says otherwise."
            )


def _explaining(split: Split) -> str | None:
    """The one setting that would give the table its target's name, if there is one."""
    platform, name, env = urns.dataset_parts(split.target)
    if split.differences == ("case",):
        case = "lower" if urns.unescape(name).islower() else "keep"
        return f"platforms: {{{platform}: {{case: {case}}}}}"
    if split.differences == ("instance",) and prefix(split.target):
        return f"platforms: {{{platform}: {{instance: {prefix(split.target)}}}}}"
    return f"env: {env}" if split.differences == ("env",) else None


def _is_plain(name: str) -> bool:
    return name == name.strip() and not name.startswith("//")
