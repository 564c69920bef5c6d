"""Matches tables against the patterns that people write in the settings."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from lineferry.naming import urns


def fits_any(table: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern fits the URN, or any tail of the name with or without the platform."""
    platform, name = urns.dataset_parts(table).platform, urns.readable_name(table)
    tails = [name, *(name[n + 1 :] for n, character in enumerate(name) if character in "./")]
    names = [table, f"{platform}://{name}", *tails, *(f"{platform}:{tail}" for tail in tails)]
    return any(fnmatchcase(each.lower(), wanted.lower()) for wanted in patterns for each in names)
