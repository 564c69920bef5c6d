"""Globs over the keys of an object store, with the meaning that they have on disk."""

from collections.abc import Sequence
from fnmatch import fnmatchcase


def matches(parts: Sequence[str], patterns: Sequence[str]) -> bool:
    """`*` stays within one folder and `**` crosses any number."""
    if not patterns or not parts:
        return not parts and not patterns
    if patterns[0] == "**":
        rest = patterns[1:] or ["*"]
        return any(matches(parts[start:], rest) for start in range(len(parts)))
    fits = parts[0] == patterns[0] or fnmatchcase(parts[0], patterns[0])
    return fits and matches(parts[1:], patterns[1:])
