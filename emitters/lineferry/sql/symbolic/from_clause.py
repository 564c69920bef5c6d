"""The FROM clause: tables, table functions and pivots, and the order in which they are joined."""

from msgspec.structs import replace
from sqlglot import exp

from lineferry.sql.names import table_name
from lineferry.sql.records import Name, SqlError
from lineferry.sql.symbolic.frame import Binding, Frame
from lineferry.sql.symbolic.joins import SymbolicJoin
from lineferry.sql.symbolic.terms import NamedValue, SymbolicTable, Value
from lineferry.sql.symbolic.values import from_arguments

_NAMING = ("this", "db", "catalog", "alias", "joins", "laterals", "pivots", "hints", "with_")
_OF_NAMED_TABLES = frozenset(
    {"query", "query_table", "to_query", "crosstab", "table_changes", "identifier", "openquery"}
    | {"remote", "cluster", "merge", "dictionary"}
)


def read_from(node: exp.Expr, frame: Frame) -> None:
    """Make the first item of FROM the frame's row, with any joins that the parser hung on it."""
    frame.row, frame.bindings = _item(node, frame)
    add_joins(node, frame)


def add_joins(node: exp.Expr, frame: Frame) -> None:
    for join in node.args.get("joins") or ():
        if join.args.get("pivots") or join.text("kind").upper() == "ARRAY":
            raise SqlError("it has a kind of join that is not understood")
        _add_join(join, join.this, frame)
    for lateral in node.args.get("laterals") or ():
        _add_join(exp.Join(), lateral, frame)


def _add_join(join: exp.Expr, item: exp.Expr, frame: Frame) -> None:
    right = Frame(frame.evaluator, frame)
    read_from(item, right)
    SymbolicJoin(join, frame, right).apply()


def with_names(table: SymbolicTable, alias: exp.Expr | None, frame: Frame) -> SymbolicTable:
    """The table as others see it: with the names of `t(a, b)`, and its duplicates numbered."""
    names = [frame.spelling(each) for each in (alias and alias.args.get("columns")) or ()]
    if names and table.unlisted:
        whole = frame.terms.combine("all", table.values())
        columns = [
            NamedValue(name, frame.terms.combine(("position", number), [whole]))
            for number, name in enumerate(names)
        ]
        return SymbolicTable(columns, table.rows, frame.terms.table(whole, None).unlisted)
    columns = list(table.columns)
    for number, name in enumerate(names[: len(columns)]):
        columns[number] = NamedValue(name, columns[number].value)
    if frame.platform.numbers_duplicates:
        taken: set[str] = set()
        for number, column in enumerate(columns):
            name, count = column.name, 0
            while name.lower() in taken:
                count += 1
                name = f"{column.name}_{count}"
                columns[number] = replace(column, name=name)
            taken.add(name.lower())
    return SymbolicTable(columns, table.rows, table.unlisted)


def pivoted(
    pivot: exp.Expr, source: SymbolicTable, bindings: list[Binding], outer: Frame
) -> SymbolicTable:
    """PIVOT and UNPIVOT depend on every column, unless a GROUP BY says which they keep."""
    frame, terms = Frame(outer.evaluator, outer), outer.terms
    frame.row, frame.bindings = source, bindings
    if pivot.args.get("unpivot"):  # The names of its new columns are parsed as references.
        new = [*(pivot.expressions if pivot.this is None else ()), pivot.args.get("into")]
        new += [clause.this for clause in pivot.args.get("fields") or ()]
        for column in (each for node in new if node for each in node.find_all(exp.Column)):
            frame.aliases[column.name.lower()] = Value(terms.of("name", column.name.lower()))
    clauses = from_arguments(pivot, frame, but=("this", "alias", "with_"))
    read = terms.rows(source.rows) if pivot.args.get("group") else terms.whole(source)
    return terms.table(terms.combine("pivot", [clauses, read]), None)


def _item(node: exp.Expr, frame: Frame) -> tuple[SymbolicTable, list[Binding]]:
    alias = node.args.get("alias")
    path: Name = ()
    name = table_name(node, frame.platform) if isinstance(node, exp.Table) else None
    inner = node.this if isinstance(node, exp.Subquery | exp.Lateral) else None
    bindings = None
    if name:
        cte = frame.cte(name[0]) if len(name) == 1 else None
        table = _modified(cte or frame.evaluator.table(name), node, frame)
        path = tuple(part.lower() for part in name)
    elif isinstance(inner, exp.Table):  # (a join b on ...)
        group = Frame(frame.evaluator, frame)
        read_from(inner, group)
        table, bindings = group.row, None if alias else group.bindings
    elif isinstance(inner, exp.Query | exp.Values | exp.Pivot):
        table = _modified(frame.evaluator.query(inner, frame), node, frame)
        alias = alias or inner.args.get("alias")
    elif isinstance(node, exp.Values | exp.Query):
        table = frame.evaluator.query(node, frame)
    else:
        table, alias = _generated(node, frame), None
        path = (node.alias.lower() or (inner or node).alias.lower(),)
    if bindings is None:
        table = with_names(table, alias, frame)
        bindings = [Binding((alias.name.lower(),) if alias else path, table)]
    for pivot in node.args.get("pivots") or ():
        table = with_names(pivoted(pivot, table, bindings, frame), pivot.args.get("alias"), frame)
        bindings = [Binding((pivot.alias.lower(),) if pivot.alias else bindings[0].path, table)]
    return table, bindings


def _modified(table: SymbolicTable, node: exp.Expr, frame: Frame) -> SymbolicTable:
    """Samples, time travel and the like give other rows."""
    if not any(value for key, value in node.args.items() if key not in _NAMING):
        return table
    modifiers = from_arguments(node, frame, but=_NAMING)
    return table.with_rows(frame.terms.derived("modified", table.rows, [modifiers]))


def _generated(node: exp.Expr, frame: Frame) -> SymbolicTable:
    """UNNEST or a table function, all of whose columns depend on all of its arguments."""
    if isinstance(node, exp.MatchRecognize):
        raise SqlError("it has MATCH_RECOGNIZE, which is not understood")
    is_wrapped = isinstance(node, exp.Lateral) and isinstance(node.this, exp.Unnest)
    call = node.this if is_wrapped else node
    if any(map(_names_a_table, call.find_all(exp.Anonymous, exp.TableFromRows))):
        raise SqlError("it reads a table that is named in a string")
    inner, terms, aside = Frame(frame.evaluator, frame), frame.terms, ("alias", "joins", "pivots")
    parts = [from_arguments(call, inner, but=aside)]
    if is_wrapped:
        parts.append(from_arguments(node, inner, but=(*aside, "this")))
    made = terms.combine("generated", parts)
    alias = node.args.get("alias") or call.args.get("alias")
    names = [frame.spelling(each) for each in (alias and alias.args.get("columns")) or ()]
    columns = [
        NamedValue(name, terms.combine(("position", n), [made])) for n, name in enumerate(names)
    ]
    table = terms.table(made, None)
    # The elements of an array may be structs, whose members are columns too.
    has_more = frame.platform.unnest_spreads_structs or call.args.get("offset")
    is_listed = isinstance(call, exp.Unnest) and len(names) >= len(call.expressions)
    return SymbolicTable(
        columns, table.rows, None if is_listed and not has_more else table.unlisted
    )


def _names_a_table(call: exp.Expr) -> bool:
    if isinstance(call, exp.TableFromRows):
        return bool(call.this.is_string)
    return call.name.lower() in _OF_NAMED_TABLES
