"""Reads a job's SQL for what the producer's own parser misses: paths, temporary tables, columns."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from lineferry import sql
from lineferry.naming.platforms import first_rule_of, rule_of, stored_name
from lineferry.sources.openlineage.datasets import Name, Namespace

Parts = tuple[str, ...]
Schemas = tuple[tuple[Parts, tuple[str, ...]], ...]

_TEMPORARY = re.compile(
    r"\b(?:TEMP|TEMPORARY|VOLATILE)\s+(?:TABLE|VIEW)\s+(?:IF\s+NOT\s+EXISTS\s+)?([^\s(;]+)", re.I
)


class JobScript(NamedTuple):
    """A job's SQL, beside the tables that the event lists in the same namespace."""

    source: Namespace
    lineage: sql.ScriptLineage
    listed: Mapping[Parts, Parts]
    """For each name in the SQL that the event lists too, the event's fuller name."""
    temporary: frozenset[str]

    @classmethod
    def read(
        cls, query: str, source: Namespace, tables: Mapping[Parts, Sequence[str]]
    ) -> "JobScript":
        schemas = tuple((parts, tuple(columns)) for parts, columns in tables.items())
        lineage = _trace(query, source.platform, schemas)
        names = [*lineage.reads, *(flow.target for flow in lineage.flows)]
        matches = {name: _match(name, schemas) for name in names if not isinstance(name, str)}
        temporary = frozenset(
            name.rpartition(".")[2].strip('"`[]').lower() for name in _TEMPORARY.findall(query)
        )
        listed = {name: match[0] for name, match in matches.items() if match}
        return cls(source, lineage, listed, temporary)

    def name_of(self, parts: Parts) -> Name:
        """The full name of a table in the SQL."""
        platform = self.source.platform
        if listed := self.listed.get(parts):
            folded = Name.of(self.source, (*listed[: -len(parts)], *parts))
            now, first = (
                folded if rule.fold is str.lower else Name.of(self.source, listed)
                for rule in (rule_of(platform), first_rule_of(platform))
            )
        else:
            defaults = self._defaults(len(parts))
            now = Name.of(self.source, (*defaults, *stored_name(parts, platform)))
            first = Name.of(self.source, (*defaults, *parts))
        return now if now.text == first.text else now._replace(first=first)

    def respelt(self, name: Name) -> Name:
        """A listed table's name, in the letter case that the SQL and the platform give it."""
        in_sql = sorted(parts for parts, listed in self.listed.items() if listed == name.parts)
        return self.name_of(max(in_sql, key=len)) if in_sql else name

    def is_scratch(self, name: Name, *, read_and_written: bool) -> bool:
        """Whether a listed table does not outlast the script."""
        parts = name.parts
        if not parts or parts in self.listed.values():
            return False
        passes_through = read_and_written and bool(self.lineage.flows) and not self.lineage.problems
        return passes_through or parts[-1].lower() in self.temporary or parts[-1].startswith("#")

    def _defaults(self, given: int) -> Parts:
        """The session's database and schema, as far as the producer filled them in elsewhere."""
        found = {
            listed[:-given] for parts, listed in self.listed.items() if len(parts) <= given
        } - {()}
        return found.pop() if len(found) == 1 else ()


@lru_cache(maxsize=256)
def _trace(query: str, platform: str, schemas: Schemas) -> sql.ScriptLineage:
    """The script's lineage. It is cached, since every event of a run repeats its SQL."""

    def columns_of(name: Parts) -> Sequence[str] | None:
        match = _match(name, schemas)
        return (match[1] or None) if match else None

    return sql.script_lineage(query, platform=platform, columns_of=columns_of)


def _match(name: Parts, schemas: Schemas) -> tuple[Parts, tuple[str, ...]] | None:
    """The one listed table whose name ends with `name`, in any case if none does exactly."""
    for fold in (str, str.lower):
        wanted = list(map(fold, name))
        found = [each for each in schemas if list(map(fold, each[0][-len(name) :])) == wanted]
        if found:
            return found[0] if len(found) == 1 else None
    return None
