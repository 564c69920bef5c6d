"""What a name means at one place in a query."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlglot import exp

from lineferry.sql.keywords import is_metadata_column
from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import Name, Use
from lineferry.sql.symbolic.terms import Flaw, SymbolicTable, TermPool, Value


class QueryEvaluator(Protocol):
    terms: TermPool
    platform: DialectRules
    flaws: dict[Flaw, None]

    def query(self, node: exp.Expr, outer: Frame | None) -> SymbolicTable: ...

    def table(self, name: Name) -> SymbolicTable: ...


@dataclass(slots=True)
class Binding:
    """An item of FROM, under the name that qualifies its columns, in lower case."""

    path: Name
    table: SymbolicTable


class Frame:
    """The names that one SELECT brings in, over those of the queries around it."""

    def __init__(self, evaluator: QueryEvaluator, outer: Frame | None) -> None:
        self.evaluator = evaluator
        self.terms = evaluator.terms
        self.platform = evaluator.platform
        self.outer = outer
        self.ctes: dict[str, Callable[[], SymbolicTable]] = {}
        self.bindings: list[Binding] = []
        self.row = SymbolicTable((), self.terms.one_row)
        self.aliases: dict[str, Value] = {}
        self.outputs: set[str] = set()
        """The names in the select list, once that has been evaluated."""
        self.windows: dict[str, exp.Expr] = {}
        self.expansions: list[Value] = []
        self.spreads = False
        """The select item that is being evaluated stands for several columns."""
        self.known: dict[int, Value] = {}
        """The value of each node that has been evaluated here, by its identity."""
        self.use: Use | None = None
        """The clause that is being evaluated."""
        self.settle_window: Callable[[Value], Value] | None = None
        """In QUALIFY, gives a window the rows over which it runs."""

    def flaw(self, text: str) -> None:
        self.evaluator.flaws[Flaw("other", text)] = None

    def risk(self, text: str) -> None:
        self.evaluator.flaws[Flaw("risk", text)] = None

    def missing(self, name: str) -> Value:
        if not is_metadata_column(name):
            self.evaluator.flaws[Flaw("missing", name.lower(), self.use)] = None
        return Value(self.terms.of("missing", name.lower()))

    def spelling(self, node: exp.Expr) -> str:
        """An identifier as the database keeps it."""
        return node.name if node.args.get("quoted") else self.platform.fold(node.name)

    def chain(self) -> Iterator[Frame]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.outer

    def cte(self, name: str) -> SymbolicTable | None:
        for frame in self.chain():
            if define := frame.ctes.get(name.lower()):
                return define()
        return None

    def binding(self, qualifier: Sequence[str]) -> Binding | None:
        path = tuple([part.lower() for part in qualifier])
        for binding in self.bindings:
            shared = min(len(path), len(binding.path))
            if shared and binding.path[-shared:] == path[-shared:]:
                return binding
        return None

    def reference(self, parts: Sequence[str]) -> Value:
        """The value of `column`, `table.column`, `column.member` or a longer path."""
        for split in range(len(parts) - 1, 0, -1):
            for frame in self.chain():
                binding = frame.binding(parts[:split])
                if binding and (value := self.column_of(binding.table, parts[split])):
                    return self._member(self._seen_from(frame, value), parts[split + 1 :])
                if binding and not any(each.row.named(parts[0]) for each in self.chain()):
                    return self.missing(parts[split])
        found = self.unqualified(parts[0])
        return self._member(found, parts[1:]) if found else self.missing(".".join(parts))

    def column_of(self, table: SymbolicTable, name: str) -> Value | None:
        found = table.named(name)
        if len(found) > 1 and all(each.is_named for each in found):
            self.evaluator.flaws[Flaw("ambiguous", name.lower(), self.use)] = None
        if found:
            return found[0].value
        # Any name may be the one that the database has made up for a column.
        guesses = [column.value for column in table.columns if not column.is_named]
        if unlisted := table.perhaps(name):
            guesses.append(unlisted)
        return self._either(guesses)

    def unqualified(self, name: str) -> Value | None:
        """Where a name may mean several things, the value depends on all of them."""
        key, candidates = name.lower(), []
        for frame in self.chain():
            alias, listed = frame.aliases.get(key), frame.row.named(name)
            if (
                len(listed) > 1
                and frame.use in ("having", "qualify", "limit")
                and key in frame.outputs
            ):
                found = [alias or listed[0].value]
            else:
                found = list(filter(None, [self.column_of(frame.row, name)]))
                if alias and not (listed and frame._prefers_columns()):
                    found.append(alias)
            if not (listed or alias) and (whole := frame.binding([name])):
                names = tuple(column.name.lower() for column in whole.table.columns)
                found.append(self.terms.combine(("row", names), whole.table.values()))
            candidates += [self._seen_from(frame, value) for value in found]
            if listed or alias:
                break
        return self._either(candidates)

    def _prefers_columns(self) -> bool:
        """Whether a column surely wins over an alias of the same name, in this clause."""
        if self.platform.aliases_hide_columns or self.use in ("having", "qualify", "limit"):
            return False
        return self.use != "group" or self.platform.dialect in ("duckdb", "postgres", "snowflake")

    def _either(self, values: Sequence[Value]) -> Value | None:
        distinct = list({value.term: value for value in values}.values())
        return (
            self.terms.combine("either", distinct) if distinct[1:] else next(iter(distinct), None)
        )

    def _seen_from(self, owner: Frame, value: Value) -> Value:
        """An outer query's column is not the inner query's, even if both read one table."""
        if owner is self:
            return value
        level = sum(bool(frame.bindings) for frame in owner.chain())
        return self.terms.combine(("outer", level), [value], value.type)

    def _member(self, value: Value, path: Sequence[str]) -> Value:
        for name in path:
            value = self.terms.combine(("member", name.lower()), [value])
        return value
