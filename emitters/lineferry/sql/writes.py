"""Statements that write rows: INSERT, CREATE ... AS, SELECT INTO, UPDATE, DELETE and MERGE."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from lineferry.sql.expressions import origins_of, value_of, visit_subqueries
from lineferry.sql.names import storage_uri, table_name
from lineferry.sql.records import Name, SqlError
from lineferry.sql.relations import EMPTY, Field, Relation, Word, side_by_side
from lineferry.sql.resolver import Resolver
from lineferry.sql.scope import FromItem, Scope
from lineferry.sql.script_state import ScriptState, ScriptTable
from lineferry.sql.select_list import select_list
from lineferry.sql.sources import add_joins, add_source

_WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)


class WriteResolver(Resolver):
    """Resolves one statement, and enters what it reads and writes in the script's state."""

    def __init__(self, state: ScriptState, line: int) -> None:
        super().__init__(state.platform, state.relation_of)
        self._state = state
        self._line = line

    def run(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Create | exp.Cache):
            self._create(node, self.scope_with_ctes(node, None))
        elif isinstance(node, exp.MultitableInserts):
            self._insert_many(node, self.scope_with_ctes(node, None))
        elif isinstance(node, (*_WRITES, exp.Query, exp.Values, exp.Pivot, exp.Set, exp.Declare)):
            row = self.query(node, None)
            sources = self.sources()
            first = node
            while isinstance(first, exp.SetOperation):
                first = first.this
            into = first.args.get("into") if isinstance(first, exp.Select) else None
            if into and into.this and (name := table_name(into.this, self.platform)):
                temporary = bool(into.args.get("temporary"))
                table = self._state.create(name, _names(row), temporary=temporary)
                self._state.write(table, sources, row)
        else:
            raise SqlError(f"line {self._line}: this kind of statement is not understood")

    def sources(self) -> set[ScriptTable]:
        return self._state.read(self.reads)

    def other_statement(self, node: exp.Expr, scope: Scope) -> Relation:
        if isinstance(node, exp.Insert):
            table = self._insert(node, scope)
        elif isinstance(node, exp.Update | exp.Delete):
            table = self._change(node, scope)
        elif isinstance(node, exp.Merge):
            table = self._merge(node, scope)
        else:
            return super().other_statement(node, scope)
        returning = node.args.get("returning")
        if not (returning and isinstance(node.parent, exp.CTE)):
            return EMPTY
        # `with moved as (delete from a returning *) insert into b ...` reads a.
        self.reads.add(table.name)
        if isinstance(node, exp.Insert):
            scope.row = self._state.relation(table)
        return select_list(returning.expressions, scope)

    def _name(self, node: exp.Expr) -> Name:
        name = table_name(node, self.platform) if isinstance(node, exp.Table) else None
        if name is None:
            raise SqlError(f"line {self._line}: the target is not a plain table name")
        return name

    def _create(self, node: exp.Expr, scope: Scope) -> None:
        target, declared = _target_and_columns(node.this, scope)
        name = self._name(target)
        properties = {
            type(item): item for item in (node.args.get("properties") or exp.Tuple()).expressions
        }
        clone = node.args.get("clone")
        body = clone.this if clone else node.expression
        row = self.query(body, scope).renamed(declared) if body else None
        columns: Sequence[str] | None
        columns = _names(row) if row else [word.text for word in declared] or None
        if row is None and (like := node.find(exp.LikeProperty)):
            columns = self._state.table(self._name(like.this)).columns
        sources = self.sources()
        temporary = isinstance(node, exp.Cache) or exp.TemporaryProperty in properties
        temporary = temporary or exp.VolatileProperty in properties
        if isinstance(node, exp.Cache) and row is None:
            return
        if node.args.get("exists") and not temporary:  # it may be older than the script
            table = self._state.table(name)
            table.columns = table.columns or columns
        else:
            table = self._state.create(name, columns, temporary=temporary)
        if row:
            self._state.write(table, sources, row)

    def _insert(self, node: exp.Expr, scope: Scope, default_row: Relation = EMPTY) -> ScriptTable:
        target, listed = _target_and_columns(node.this, scope)
        body = node.expression or node.args.get("source")
        if isinstance(body, exp.Select) and default_row is not EMPTY and not body.args.get("from_"):
            row = select_list(body.expressions, scope)  # Hive's FROM s INSERT ... SELECT
        else:
            row = self.query(body, scope) if body else default_row
        if isinstance(target, exp.Directory):
            uri = storage_uri(target.name)
            if uri is None:
                raise SqlError(f"line {self._line}: the directory is not in an object store")
            table = self._state.table(uri)
        else:
            table = self._state.table(self._name(target))
            listed = listed or scope.column_list(target.args.get("alias"))
            if not node.args.get("by_name"):
                partition = target.args.get("partition") or node.args.get("partition")
                row = _placed(row, listed, table, partition, scope)
        visit_subqueries([node.args.get("conflict"), node.args.get("where")], scope)
        self._state.write(table, self.sources(), row)
        return table

    def _insert_many(self, node: exp.Expr, scope: Scope) -> None:
        add_source(node.args["source"], scope)
        for branch in node.expressions:
            insert = branch.this if isinstance(branch, exp.ConditionalInsert) else branch
            self._insert(insert, scope, scope.row)

    def _change(self, node: exp.Expr, scope: Scope) -> ScriptTable:
        """UPDATE and DELETE. In T-SQL and MySQL the target may be an alias given later."""
        target = (node.args.get("tables") or [node.this])[0]
        others = [clause.this for clause in [node.args.get("from_")] if clause]
        using = node.args.get("using") or []
        others += using if isinstance(using, list) else [using]
        if node.this and target is not node.this:
            others.append(node.this)
        declared = _declaration_of(target, others)
        table = self._add_target(declared or target, scope, visible=declared is None)
        for other in others:
            add_source(other, scope)
        add_joins(node, scope)
        visit_subqueries([node.args.get("where")], scope)
        changes: dict[ScriptTable, list[exp.Expr]] = {} if node.expressions else {table: []}
        for assignment in node.expressions:
            joined = _joined_target(assignment.this, target)
            changed = self._state.table(self._name(joined)) if joined else table
            changes.setdefault(changed, []).append(assignment)
        rows = {changed: _assigned(items, scope) for changed, items in changes.items()}
        if changes.keys() != {table}:
            self.reads.add(table.name)
        for changed, row in rows.items():
            self._state.write(changed, self.sources(), row)
        return table

    def _add_target(self, target: exp.Expr, scope: Scope, *, visible: bool = True) -> ScriptTable:
        """Bring the target into scope, without counting it as read."""
        name = self._name(target)
        table = self._state.table(name)
        if visible:
            scope.row = self._state.relation(table)
            path = (target.alias,) if target.alias else name
            scope.add(FromItem(scope.row, tuple(p.lower() for p in path), bool(target.alias)))
            add_joins(target, scope)
        return table

    def _merge(self, node: exp.Expr, outer: Scope) -> ScriptTable:
        incoming = Scope(self, outer)  # all that WHEN NOT MATCHED can see
        add_source(node.args["using"], incoming)
        both = Scope(self, incoming)
        table = self._add_target(_target_and_columns(node.this, outer)[0], both)
        both.row = side_by_side([incoming.row, both.row])
        visit_subqueries([node.args.get("on")], both)
        rows = []
        for when in node.args["whens"].expressions:
            visit_subqueries([when.args.get("condition")], both)
            rows.append(_merged_row(when.args["then"], table, incoming, both))
        for row in rows:
            self._state.write(table, self.sources(), row)
        return table


def _merged_row(action: exp.Expr, table: ScriptTable, incoming: Scope, both: Scope) -> Relation:
    if isinstance(action, exp.Update):
        items = action.args.get("expressions") or []
        items = items if isinstance(items, list) else [items]
        if items and not isinstance(items[0], exp.Star):
            return _assigned(items, both)
    elif not isinstance(action, exp.Insert):
        return EMPTY
    elif isinstance(action.expression, exp.Tuple):
        columns = action.this.expressions if isinstance(action.this, exp.Tuple) else []
        row = Relation([value_of(value, incoming) for value in action.expression.expressions])
        return _placed(row, [_column_word(c, incoming) for c in columns], table, None, incoming)
    elif isinstance(action.this, exp.Var) and table.columns:  # BigQuery's INSERT ROW
        return _placed(incoming.row, [], table, None, incoming)
    if not table.columns:
        return incoming.row
    found = (incoming.row.find(Word(column, column)) for column in table.columns)
    return Relation([field for field in found if field])


def _placed(
    row: Relation,
    listed: Sequence[Word],
    table: ScriptTable,
    partition: exp.Expr | None,
    scope: Scope,
) -> Relation:
    """Name the fields of an inserted row for the columns that they land in."""
    keys = partition.expressions if partition else []
    dynamic = [_column_word(key, scope) for key in keys if not isinstance(key, exp.EQ)]
    if not listed:
        if not table.columns:
            return EMPTY
        partitioning = {(key.this if isinstance(key, exp.EQ) else key).name.lower() for key in keys}
        listed = [Word(name, name) for name in table.columns if name.lower() not in partitioning]
    words = [*listed, *(word for word in dynamic if word not in listed)]
    placed = zip(row.fields[: row.placed], words, strict=False)
    fields = [field.named(word) for field, word in placed]
    # As in a UNION, names stand in where a star over unknown columns hides positions.
    found = (row.find(word) for word in words[row.placed :] if row.rest)
    return Relation(fields + [field for field in found if field])


def _assigned(assignments: Iterable[exp.Expr], scope: Scope) -> Relation:
    fields: list[Field] = []
    for assignment in assignments:
        left, right = assignment.this, assignment.expression
        if not isinstance(left, exp.Tuple):
            fields.append(value_of(right, scope).named(_column_word(left, scope)))
            continue
        words = [_column_word(column, scope) for column in left.expressions]
        if isinstance(right, exp.Query):
            row = scope.resolver.query(right, scope)
        else:
            row = Relation([Field("", "", origins_of([v], scope)) for v in right.expressions])
        fields += row.renamed(words).fields[: len(words)]
    return Relation(fields)


def _column_word(node: exp.Expr, scope: Scope) -> Word:
    column = node.find(exp.Column)
    return scope.word(column.this if column else node)


def _target_and_columns(node: exp.Expr, scope: Scope) -> tuple[exp.Expr, list[Word]]:
    if not isinstance(node, exp.Schema):
        return node, []
    named = [item.this if isinstance(item, exp.ColumnDef) else item for item in node.expressions]
    return node.this, [scope.word(item) for item in named if isinstance(item, exp.Identifier)]


def _declaration_of(target: exp.Expr, items: Iterable[exp.Expr]) -> exp.Expr | None:
    """The item of FROM that an UPDATE's or DELETE's target repeats, if any."""
    if target.alias or target.args.get("db"):
        return None
    for item in items:
        for table in (item, *(join.this for join in item.args.get("joins") or ())):
            named = table.alias or (not table.args.get("db") and table.name) or ""
            if isinstance(table, exp.Table) and named.lower() == target.name.lower():
                return table
    return None


def _joined_target(column: exp.Expr, target: exp.Expr) -> exp.Expr | None:
    """MySQL's `UPDATE a JOIN b SET b.x = ...` changes b."""
    qualifier = column.text("table").lower()
    joined = (join.this for join in target.args.get("joins") or ())
    return next((item for item in joined if qualifier == item.alias_or_name.lower() != ""), None)


def _names(row: Relation) -> list[str] | None:
    return None if row.rest else [field.name for field in row.fields if not field.assumed]
