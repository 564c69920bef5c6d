"""What a script has done to its tables so far.

Whether a table lasts, and under what name, is only known at the end: it may yet be dropped
or renamed. So origins point at numbered tables, and get their names last.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import ColumnsOf, Name, Origin, ScriptWrite
from lineferry.sql.relations import Field, Relation, Rest, gap, output_column, table_relation

_Node = TypeVar("_Node", bound=Hashable)
_TEMPORARY_SCHEMAS = frozenset({"pg_temp", "_session", "global_temp"})


@dataclass(eq=False)
class ScriptTable:
    """A table from its creation to its drop, or a storage location."""

    name: Name | str
    handle: Name
    """What origins call it."""
    columns: Sequence[str] | None = None
    """All of its columns, if known."""
    created: bool = False
    lasting: bool = True
    written: bool = False
    sources: set[ScriptTable] = field(default_factory=set)
    inputs: dict[str, Field] = field(default_factory=dict)
    """What was written to each column, by its name in lower case."""
    rests: set[Rest] = field(default_factory=set)
    """What a star over unknown columns wrote."""


class ScriptState:
    """The tables that a script has met, under the names that they have by now."""

    def __init__(self, platform: DialectRules, columns_of: ColumnsOf) -> None:
        self.platform = platform
        self.database: str | None = None
        self.schema: str | None = None
        self._columns_of = columns_of
        self._by_handle: dict[Name, ScriptTable] = {}
        self._current: dict[Name | str, ScriptTable] = {}
        self._temporary: dict[Name, ScriptTable] = {}
        self._read: set[ScriptTable] = set()

    def table(self, name: Name | str) -> ScriptTable:
        """The table that has this name now."""
        if isinstance(name, str):
            return self._current.get(name) or self._current.setdefault(name, self._new(name))
        if temporary := self._temporary.get(self._temporary_key(name)):
            return temporary
        if self._is_marked_temporary(name):
            return self.create(name, None, temporary=True)
        name = self._completed(name)
        key = self.platform.table_key(name)
        if key not in self._current:
            self._current[key] = self._new(name)
            self._current[key].columns = self._columns_of(name)
        return self._current[key]

    def relation_of(self, name: Name) -> Relation:
        return self.relation(self.table(name))

    def relation(self, table: ScriptTable) -> Relation:
        relation = table_relation(table.handle, table.columns)
        if table.created and relation.rest and table.inputs:
            names = [written.name for written in table.inputs.values()]
            return Relation(table_relation(table.handle, names).fields, relation.rest)
        return relation

    def read(self, names: Iterable[Name | str]) -> set[ScriptTable]:
        tables = {self.table(name) for name in names}
        self._read |= tables
        return tables

    def create(self, name: Name, columns: Sequence[str] | None, *, temporary: bool) -> ScriptTable:
        table = self._new(name)
        table.columns, table.created = columns, True
        if temporary or self._is_marked_temporary(name):
            table.lasting = False
            self._temporary[self._temporary_key(name)] = table
        else:
            self._install(table, name)
        return table

    def write(
        self, table: ScriptTable, sources: Iterable[ScriptTable], row: Relation | None = None
    ) -> None:
        """Record a write, in which the fields of `row` are named for the table's columns."""
        table.written = True
        table.sources.update(sources)
        if row is None:
            return
        spellings = {column.lower(): column for column in table.columns or ()}
        for new in row.fields:
            key = new.name.lower()
            if old := table.inputs.get(key):
                table.inputs[key] = replace(old, origins=old.origins | new.origins)
            elif not new.assumed:
                table.inputs[key] = replace(new, name=spellings.get(key, new.name))
        if row.rest:
            table.rests.add(row.rest)

    def drop(self, name: Name) -> None:
        if self._temporary.pop(self._temporary_key(name), None):
            return
        table = self._current.pop(self.platform.table_key(self._completed(name)), None)
        if table and table.created:
            table.lasting = False

    def rename(self, old: Name, new: Name) -> None:
        if len(new) == 1 and self.platform.rename_keeps_schema:
            new = old[:-1] + new
        if temporary := self._temporary.pop(self._temporary_key(old), None):
            self._temporary[self._temporary_key(new)] = temporary
        else:
            self._install(self._take(old), new)

    def swap(self, first: Name, second: Name) -> None:
        tables = self._take(first), self._take(second)
        self._install(tables[0], second)
        self._install(tables[1], first)

    def flows(self) -> tuple[ScriptWrite, ...]:
        targets: dict[Name | str, list[ScriptTable]] = {}
        for table in self._by_handle.values():
            if table.lasting and table.written:
                targets.setdefault(self._key(table.name), []).append(table)
        return tuple(self._flow(tables) for tables in targets.values())

    def reads(self) -> tuple[Name | str, ...]:
        return self._names(table for table in self._read if table.lasting)

    def seen_through(
        self, relation: Relation, names: Iterable[Name | str]
    ) -> tuple[Relation, set[Name | str]]:
        """A last query's columns and the script's reads, in terms of lasting tables."""
        self.read(names)
        fields = [replace(f, origins=self._lasting_origins(f.origins)) for f in relation.fields]
        rest = relation.rest
        if rest:
            names = (self._by_handle[table].name if table else table for table in rest.tables)
            tables = frozenset(name for name in names if isinstance(name, tuple))
            rest = Rest(tables, self._lasting_origins(rest.origins))
        return Relation(fields, rest), set(self.reads())

    def _flow(self, tables: Sequence[ScriptTable]) -> ScriptWrite:
        target = tables[0].name
        own_key = self._key(target)
        direct = [source for table in tables for source in table.sources]
        sources = _leaves(direct, lambda table: None if table.lasting else table.sources)
        whole = ScriptTable(target, ())
        for table in tables:
            self.write(whole, (), Relation(list(table.inputs.values())))
        columns = [
            output_column(
                column.name,
                [o for o in self._lasting_origins(column.origins) if self._key(o.table) != own_key],
                column.type,
            )
            for column in whole.inputs.values()
        ]
        others = (source for source in sources if self._key(source.name) != own_key)
        return ScriptWrite(target, self._names(others), tuple(columns))

    def _lasting_origins(self, origins: Iterable[Origin]) -> frozenset[Origin]:
        named = set()
        for origin in _leaves(origins, self._temporary_inputs):
            if not origin.table:
                named.add(origin)
            elif isinstance(name := self._by_handle[origin.table].name, tuple):
                named.add(Origin(name, origin.column))
        return frozenset(named)

    def _temporary_inputs(self, origin: Origin) -> Iterable[Origin] | None:
        """What was written to a column of a table that does not last."""
        table = self._by_handle.get(origin.table)
        if table is None or table.lasting:
            return None
        if written := table.inputs.get(origin.column.lower()):
            return written.origins
        inputs = [Origin(source, origin.column) for rest in table.rests for source in rest.tables]
        inputs += [source for rest in table.rests for source in rest.origins]
        return inputs if table.rests else gap("what fills its temporary table is not known")

    def _take(self, name: Name) -> ScriptTable:
        """Free a name. A table older than the script goes on as a copy, to keep that link."""
        table = self.table(name)
        self._current.pop(self._key(table.name), None)
        if table.created:
            return table
        copy = self._new(table.name)
        copy.columns, copy.created = table.columns, True
        self.write(copy, [table], self.relation(table))
        return copy

    def _install(self, table: ScriptTable, name: Name) -> None:
        table.name = self._completed(name)
        key = self._key(table.name)
        replaced = self._current.get(key)
        if replaced and replaced.created:
            replaced.lasting = False
        self._current[key] = table

    def _new(self, name: Name | str) -> ScriptTable:
        table = ScriptTable(name, (str(len(self._by_handle)),))
        self._by_handle[table.handle] = table
        return table

    def _completed(self, name: Name) -> Name:
        if len(name) == 1 and self.schema:
            name = (self.schema, *name)
        return (self.database, *name) if len(name) == 2 and self.database else name

    def _is_marked_temporary(self, name: Name) -> bool:
        if self.platform.hash_marks_temporary and name[-1].startswith(("#", "@")):
            return True
        return len(name) == 2 and name[0].lower() in _TEMPORARY_SCHEMAS

    def _temporary_key(self, name: Name) -> Name:
        return self.platform.table_key(name[-1:] if self._is_marked_temporary(name) else name)

    def _key(self, name: Name | str) -> Name | str:
        return name if isinstance(name, str) else self.platform.table_key(name)

    def _names(self, tables: Iterable[ScriptTable]) -> tuple[Name | str, ...]:
        """Each name once, sorted, with tables before URIs."""
        ordered = sorted(tables, key=lambda table: (isinstance(table.name, str), table.name))
        return tuple({self._key(table.name): table.name for table in ordered}.values())


def _leaves(
    starts: Iterable[_Node], inputs_of: Callable[[_Node], Iterable[_Node] | None]
) -> list[_Node]:
    """The nodes reached for which `inputs_of` gives None. Cycles are fine."""
    seen = set(starts)
    pending, leaves = list(seen), []
    while pending:
        node = pending.pop()
        inputs = inputs_of(node)
        if inputs is None:
            leaves.append(node)
        else:
            new = set(inputs) - seen
            seen |= new
            pending += new
    return leaves
