"""Evaluates a node's SQL on the tables of one version of the project."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache

from sqlglot import exp

from lineferry.impact.differences import explained
from lineferry.impact.findings import NodeFinding
from lineferry.impact.pairing import Pairing, has_moved
from lineferry.impact.seeds import seed_table
from lineferry.impact.versions import is_source, name_of
from lineferry.model import NodeDefinition
from lineferry.sql import Name, SqlError
from lineferry.sql.platforms import DialectRules
from lineferry.sql.symbolic.evaluator import Evaluator, parse_query
from lineferry.sql.symbolic.terms import Flaw, SymbolicTable, TermPool, Value
from lineferry.sql.symbolic.types import type_named

_EPHEMERAL_MARK = "dbt__cte__"


@dataclass
class EvaluatedSql:
    table: SymbolicTable | None = None
    flaws: dict[Flaw, None] = field(default_factory=dict)
    read: dict[str, None] = field(default_factory=dict)
    """The nodes whose tables it reads."""
    gone: dict[str, str] = field(default_factory=dict)
    """Those of them that no longer have the name that it uses, each with a clause."""
    error: str | None = None


class Tables:
    """The symbolic table of each node: what its SQL gives if it has a finding, else a symbol."""

    def __init__(self, pairing: Pairing, platform: DialectRules) -> None:
        self.terms = TermPool()
        self.platform = platform
        self.findings: dict[str, NodeFinding] = {}
        self._pairing = pairing
        self._symbols: dict[str, SymbolicTable] = {}
        self._parse: Callable[[str], exp.Expr] = lru_cache(maxsize=4)(
            lambda sql: parse_query(sql, platform)
        )

    def evaluate(self, sql: str, reader: NodeDefinition, *, in_head: bool) -> EvaluatedSql:
        found = EvaluatedSql()
        evaluator = Evaluator(
            self.terms,
            self.platform,
            lambda name: self._read(name, reader, in_head, found),
            lambda name, table: self._inlined(name, table, reader) if in_head else table,
        )
        try:
            found.table = evaluator.result(self._parse(sql))
        except SqlError as error:
            found.error = str(error)
        else:
            # Where the base's SQL stands for the head's, a `ref()` still has the old name.
            inlined = self._pairing.head.inlined_parents(reader) if sql != reader.sql else ()
            referred = {each.id for each in inlined}
            gone = [clause for node, clause in found.gone.items() if node not in referred]
            found.flaws = dict.fromkeys([Flaw("other", each) for each in gone]) | evaluator.flaws
        return found

    def of(self, node: str, *, in_head: bool) -> SymbolicTable:
        finding = self.findings.get(node)
        table = finding and (finding.head if in_head else finding.base)
        return table or self.symbol(node)

    def symbol(self, node: str) -> SymbolicTable:
        """A table of which only the catalog's columns are known, the same in both versions."""
        if node not in self._symbols:
            self._symbols[node] = self.unknown(node, "table", self._listed(node))
        return self._symbols[node]

    def unknown(
        self, node: str, label: str, columns: list[tuple[str, str | None]] | None = None
    ) -> SymbolicTable:
        """A table that equals only those with the same node and label."""
        return self.terms.table(Value(self.terms.of(label, node)), columns)

    def _listed(self, node: str) -> list[tuple[str, str | None]] | None:
        base, head = self._pairing.base, self._pairing.head
        old = base.nodes.get(node)
        if old and not old.columns and old.materialized == "seed":
            seed = seed_table(old, base, self.terms)
            if seed is None and node in head.nodes:
                seed = seed_table(old, head, self.terms)
            return [(column.name, None) for column in seed.columns] if seed else None
        if not (old and old.columns):
            return None
        names = {name.lower() for name, _ in old.columns}
        # BigQuery's catalog lists `address.city` after `address`.
        columns = [
            (name, type_named(kind, self.platform))
            for name, kind in old.columns
            if "." not in name or name.partition(".")[0].lower() not in names
        ]
        # A source may have gained a column since the catalog was written.
        source = ((head.manifest and head.manifest.sources) or {}).get(node)
        documented = (
            each.name.strip('"`') for each in ((source and source.columns) or {}).values()
        )
        earlier = ((base.manifest and base.manifest.sources) or {}).get(node)
        known = names | {name.lower() for name in (earlier and earlier.columns) or ()}
        return columns + [(name, None) for name in documented if name.lower() not in known]

    def _read(
        self, name: Name, reader: NodeDefinition, in_head: bool, found: EvaluatedSql
    ) -> SymbolicTable:
        pairing = self._pairing
        own, other = (pairing.head, pairing.base) if in_head else (pairing.base, pairing.head)
        node = own.find(name)
        # A hard-coded name, or a source, may point to production's table while CI builds another.
        if node is None or is_source(node):
            twin = other.find(name)
            if twin and (node is None or not is_source(twin)):
                node = self._twin(twin, node, in_head, found)
        if node is None:
            place = pairing.place_in_base(name) if in_head else name
            return self.unknown(".".join(place).lower(), "outside")
        if node.id == reader.id:
            return self.unknown(node.id, "earlier run")
        found.read[node.id] = None
        return self.of(node.id, in_head=in_head)

    def _twin(
        self,
        twin: NodeDefinition,
        source: NodeDefinition | None,
        in_head: bool,
        found: EvaluatedSql,
    ) -> NodeDefinition | None:
        """What a name stands for that only the other version gives to one of its nodes."""
        old, new = (each.nodes.get(twin.id) for each in (self._pairing.base, self._pairing.head))
        if is_source(twin) or old is None:
            return source or twin
        is_there = new and new.relation and not has_moved(old, new)
        if in_head and source is None and not is_there:
            state = "is removed" if new is None else "moves" if new.relation else "is now ephemeral"
            found.gone[twin.id] = f"names the table of {name_of(twin.id)}, which {state}"
        return twin if new or source is None else source

    def _inlined(self, cte: str, table: SymbolicTable, reader: NodeDefinition) -> SymbolicTable:
        if _EPHEMERAL_MARK in cte:
            for parent in self._pairing.head.inlined_parents(reader):
                finding = self.findings.get(parent.id)
                if finding and cte.endswith(
                    _EPHEMERAL_MARK + name_of(parent.id).lower().replace(".", "_")
                ):
                    return explained(table, parent.id, finding.difference)
        return table
