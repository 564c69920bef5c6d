"""The symbols on which queries are evaluated: values, row sets and the tables made of them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lineferry.sql.records import Use

Term = int

# What a value holds that only the SELECT around it can give a meaning to.
AGGREGATE, WINDOW, EXPANSION = 1, 2, 4


class ChangedInput(NamedTuple):
    """A changed input on which something depends. It explains a difference and never makes one."""

    table: str
    column: str | None
    """None for the table's rows."""
    use: Use | None = None
    new_type: str | None = None
    """Only if the column had quite another type before."""


Causes = frozenset[ChangedInput]
NO_CAUSES: Causes = frozenset()


class Flaw(NamedTuple):
    """A reason for which the database would refuse the query."""

    kind: Literal["missing", "ambiguous", "other", "risk"]
    subject: str
    """The column's name, or else a clause. A `risk` is something that it may refuse."""
    use: Use | None = None


class Value(Struct, frozen=True, gc=False):
    """What an expression gives for one row."""

    term: Term
    causes: Causes = NO_CAUSES
    type: str | None = None
    """Only where it is certain."""
    holds: int = 0


class NamedValue(Struct, frozen=True, gc=False):
    name: str
    value: Value
    is_named: bool = True
    """Otherwise the database makes up a name, for which `name` only stands in."""


class RowSet(Struct, frozen=True, gc=False):
    """Which rows there are. Filters are a set, as their order and place make no difference."""

    core: Term
    filters: frozenset[Term] = frozenset()
    causes: Causes = NO_CAUSES
    joins: int = 0
    """How many joins lie behind it, which tells the sides of a self-join apart."""
    keys: tuple[frozenset[Term], ...] = ()
    """Sets of values that the SQL itself makes unique."""
    order: Value | None = None


class Unlisted(Struct, frozen=True):
    """The columns of a table that cannot be listed."""

    value_of: Callable[[str], Value]
    """Takes a name in lower case, or `*` for all of them."""
    hidden: frozenset[str] = frozenset()
    """Names that are surely not among them."""


class SymbolicTable(Struct, frozen=True, dict=True):
    columns: Sequence[NamedValue]
    rows: RowSet
    unlisted: Unlisted | None = None

    def named(self, name: str) -> list[NamedValue]:
        """The listed columns of that name, in that very letter case if there are any."""
        found = self._by_name.get(name.lower(), [])
        return ([each for each in found if each.name == name] or found) if len(found) > 1 else found

    @cached_property
    def _by_name(self) -> dict[str, list[NamedValue]]:
        found: dict[str, list[NamedValue]] = {}
        for column in self.columns:
            found.setdefault(column.name.lower(), []).append(column)
        return found

    def perhaps(self, name: str) -> Value | None:
        """The unlisted column of that name, unless there surely is none."""
        if self.unlisted is None or name.lower() in self.unlisted.hidden:
            return None
        return self.unlisted.value_of(name.lower())

    def get(self, name: str) -> Value | None:
        found = self.named(name)
        return found[0].value if found else self.perhaps(name)

    def values(self) -> list[Value]:
        """Those of all columns, with one for all the unlisted ones."""
        values = [column.value for column in self.columns]
        if self.unlisted:
            values += map(self.unlisted.value_of, ["*", *sorted(self.unlisted.hidden)])
        return values

    def mapped(self, change: Callable[[Value], Value]) -> SymbolicTable:
        columns = [NamedValue(c.name, change(c.value), c.is_named) for c in self.columns]
        if (unlisted := self.unlisted) is None:
            return SymbolicTable(columns, self.rows)
        changed = Unlisted(lambda name: change(unlisted.value_of(name)), unlisted.hidden)
        return SymbolicTable(columns, self.rows, changed)

    def with_rows(self, rows: RowSet) -> SymbolicTable:
        return SymbolicTable(self.columns, rows, self.unlisted)


class TermPool:
    """Numbers each distinct construction. Only terms of the same `TermPool` can be compared."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Hashable, ...], Term] = {}
        self.constants: set[Term] = set()
        self.numberings: dict[Term, tuple[frozenset[Term], Term | None]] = {}
        """For each `row_number()`, its partition and the core of the rows that it numbers."""
        self.pinned: dict[Term, Term] = {}
        """For each condition `row_number() = constant`, the numbering."""
        self.connectives: dict[Term, tuple[str, frozenset[Term]]] = {}
        """For each AND and OR, its name and its operands."""
        self.one_row = RowSet(self.of("one row"), keys=(frozenset(),))

    def of(self, *parts: Hashable) -> Term:
        return self._numbers.setdefault(parts, len(self._numbers))

    def combine(self, label: Hashable, values: Iterable[Value], type: str | None = None) -> Value:
        """A function of the values, in their order."""
        causes, holds, terms = NO_CAUSES, 0, []
        for value in values:
            terms.append(value.term)
            holds |= value.holds
            if value.causes:
                causes |= value.causes
        return Value(self.of(label, *terms), causes, type, holds)

    def unordered(self, label: Hashable, values: Iterable[Value]) -> Value:
        return self.combine(label, sorted(values, key=lambda value: value.term))

    def wrap(self, label: Hashable, context: Value, value: Value) -> Value:
        """The value as it is in some context, such as on one side of a join."""
        term = self.of(label, context.term, value.term)
        return Value(term, value.causes | context.causes, value.type)

    def rows(self, rows: RowSet) -> Value:
        return Value(self.of("rows", rows.core, rows.filters), rows.causes)

    def whole(self, table: SymbolicTable) -> Value:
        """Changes if anything about the table does."""
        names = tuple([column.name.lower() for column in table.columns])
        return self.combine(("whole", names), [self.rows(table.rows), *table.values()])

    def filtered(self, rows: RowSet, conditions: Iterable[Value], use: Use) -> RowSet:
        filters, causes, keys = set(rows.filters), rows.causes, rows.keys
        for condition in conditions:
            filters.add(condition.term)
            causes |= used(condition, use).causes
            if condition.term in self.pinned:
                partition, core = self.numberings[self.pinned[condition.term]]
                keys += (partition,) if core in (None, rows.core) else ()
        return replace(rows, filters=frozenset(filters), causes=causes, keys=keys)

    def derived(self, label: Hashable, rows: RowSet, values: Iterable[Value]) -> RowSet:
        """Other rows, which depend on these and on the values."""
        made = self.combine(label, [self.rows(rows), *values])
        return RowSet(made.term, causes=made.causes, joins=rows.joins, order=rows.order)

    def grouped(self, rows: RowSet, values: Iterable[Value], use: Use) -> RowSet:
        """One row for each combination of the values."""
        varying = {each.term: used(each, use) for each in values if each.term not in self.constants}
        key = frozenset(varying)
        if any(known <= key for known in rows.keys):
            return rows
        groups = self.derived("group", rows, [self.unordered("key", varying.values())])
        return replace(groups, keys=(key,), order=None)

    def table(
        self, source: Value, columns: Sequence[tuple[str, str | None]] | None
    ) -> SymbolicTable:
        """A table of which nothing is known but, perhaps, the names and types of its columns."""

        def column(name: str, type: str | None = None) -> Value:
            return Value(self.of("column", source.term, name.lower()), source.causes, type)

        rows = RowSet(source.term, causes=source.causes)
        if columns is None:
            return SymbolicTable((), rows, Unlisted(column))
        return SymbolicTable([NamedValue(name, column(name, type)) for name, type in columns], rows)


def used(value: Value, use: Use) -> Value:
    """The value, with its causes marked as deciding rows in that way."""
    if not value.causes:
        return value
    causes = [
        each if each.use or not each.column else each._replace(use=use) for each in value.causes
    ]
    return replace(value, causes=frozenset(causes))
