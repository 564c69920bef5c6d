"""How two versions of a table differ."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from lineferry.sql.symbolic.terms import (
    NO_CAUSES,
    Causes,
    ChangedInput,
    NamedValue,
    SymbolicTable,
    TermPool,
    Unlisted,
    Value,
)
from lineferry.sql.symbolic.types import is_other_family

UNLISTED = "*"


@dataclass
class Difference:
    rows: bool = False
    changed: dict[str, Causes] = field(default_factory=dict)
    """Each column, with the changed inputs behind it."""
    lost: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    order: bool = False
    """The order of its columns or rows, which matters only to some readers."""
    row_causes: Causes = NO_CAUSES
    retyped: set[str] = field(default_factory=set)
    """The changed columns that have quite another type."""

    @property
    def alters_data(self) -> bool:
        return bool(self.rows or self.changed or self.lost)

    def __bool__(self) -> bool:
        return self.alters_data or bool(self.added) or self.order


def compare(
    base: SymbolicTable, head: SymbolicTable, terms: TermPool, *, case_matters: bool
) -> Difference:
    found = Difference(rows=terms.rows(base.rows).term != terms.rows(head.rows).term)
    found.row_causes = head.rows.causes
    old, new = (
        {each.name if case_matters else each.name.lower(): each for each in reversed(table.columns)}
        for table in (base, head)
    )
    for key, column in reversed(old.items()):
        value = new[key].value if key in new else head.perhaps(key)
        # A column that stood beside a star is not also within it.
        is_gone = key not in new and _is_beside_a_star(key, base)
        if value is None or (is_gone and value.term != column.value.term):
            found.lost.append(column.name)
        elif value.term != column.value.term:
            found.changed[column.name] = value.causes
            if is_other_family(column.value.type, value.type):
                found.retyped.add(column.name)
    for key, column in reversed(new.items()):
        before = None if key in old or _is_beside_a_star(key, head) else base.perhaps(key)
        if key not in old and before is None:
            found.added.append(column.name)
        elif before and before.term != column.value.term:
            found.changed[column.name] = column.value.causes
    _compare_unlisted(base, head, found)
    found.order = _layout(base) != _layout(head)
    return found


def explained(table: SymbolicTable, node: str, difference: Difference) -> SymbolicTable:
    """The head's table for its readers, with itself as the cause of all that differs in it."""
    affected = {name.lower() for name in (*difference.changed, *difference.added)}

    def mark(name: str, value: Value, is_affected: bool) -> Value:
        new_type = value.type if name in difference.retyped else None
        causes = frozenset([ChangedInput(node, name, None, new_type)]) if is_affected else NO_CAUSES
        return value if causes == value.causes else replace(value, causes=causes)

    columns = [
        NamedValue(
            each.name, mark(each.name, each.value, each.name.lower() in affected), each.is_named
        )
        for each in table.columns
    ]
    of_rows = frozenset([ChangedInput(node, None)])
    order = table.rows.order and replace(
        table.rows.order, causes=of_rows if difference.order else NO_CAUSES
    )
    rows = replace(table.rows, causes=of_rows if difference.rows else NO_CAUSES, order=order)
    if (rest := table.unlisted) is None:
        return SymbolicTable(columns, rows)
    unlisted = Unlisted(
        lambda name: mark(name or UNLISTED, rest.value_of(name), bool(affected & {name, UNLISTED})),
        rest.hidden | {name.lower() for name in difference.lost},
    )
    return SymbolicTable(columns, rows, unlisted)


def _is_beside_a_star(name: str, table: SymbolicTable) -> bool:
    return table.perhaps(name) is not None


def _compare_unlisted(base: SymbolicTable, head: SymbolicTable, found: Difference) -> None:
    old, new = base.unlisted, head.unlisted
    if old is None:
        found.added += [UNLISTED] if new else []
    elif new is None:
        found.changed[UNLISTED] = NO_CAUSES
    else:
        if old.value_of("").term != (value := new.value_of("")).term:
            found.changed[UNLISTED] = value.causes
        unnamed = [
            n for n in sorted(old.hidden ^ new.hidden) if not (base.named(n) or head.named(n))
        ]
        found.lost += [name for name in unnamed if name in new.hidden]
        found.added += [name for name in unnamed if name in old.hidden]


def _layout(table: SymbolicTable) -> object:
    order, rest = table.rows.order, table.unlisted
    names = [column.name.lower() for column in table.columns]
    return names, order and order.term, rest and rest.value_of(UNLISTED).term
