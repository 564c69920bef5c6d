"""A call in FROM, in one form whichever node sqlglot chose for it."""

from dataclasses import dataclass

from sqlglot import exp

from lineferry.sql.expressions import arguments
from lineferry.sql.lookups import NAMED_AT_RUN_TIME, name_in_argument, relation_named
from lineferry.sql.names import constant_text, shown, table_name
from lineferry.sql.relations import Relation, untraced
from lineferry.sql.scope import Scope

# Their first argument, a model, parses as a table.
_MODEL_FUNCTIONS = frozenset(
    {
        "generatebool",
        "generatedouble",
        "generateembedding",
        "generateint",
        "generatetable",
        "generatetext",
        "mlforecast",
        "mltranslate",
        "predict",
    }
)


@dataclass(frozen=True)
class TableCall:
    node: exp.Expr
    name: str
    """In lower case, without its schema."""
    qualifier: tuple[str, ...]
    tables: list[Relation]
    """The arguments that are marked as tables or are queries, already read."""
    values: list[exp.Expr]
    """The other arguments, in order."""
    named: dict[str, exp.Expr]
    """Those of `values` that were given as `name => value`."""

    @property
    def label(self) -> str:
        """What a message calls the function."""
        if isinstance(self.node, exp.Func) and not isinstance(self.node, exp.Anonymous):
            name = self.node.sql_name().removeprefix("M_L_").removeprefix("AI_")
            return shown(*self.qualifier, name).lower()
        return shown(*self.qualifier, self.name).lower()

    def text(self, position: int) -> str:
        """The string that stands at this position of `values`, if one does."""
        return (constant_text(self.values[position]) or "") if position < len(self.values) else ""


def function_node(item: exp.Expr) -> tuple[exp.Expr, tuple[str, ...]]:
    """The call in an item of FROM, without any TABLE(...) or OVER around it, and its qualifier."""
    qualifier = [part for key in ("catalog", "db") if (part := item.text(key))]
    node = item.this if isinstance(item.this, exp.Expr) else item
    while True:
        if isinstance(node, exp.Dot):
            qualifier += [part.name for part in node.this.find_all(exp.Identifier, bfs=False)]
            node = node.expression
        elif isinstance(node, exp.Window):
            node = node.this
        elif (inner := _inside_table(node)) and isinstance(inner, exp.Func | exp.Dot | exp.Window):
            node = inner
        elif node.key == "modelattribute":  # Snowflake's `model!method(...)`
            node = node.expression
        else:
            return node, tuple(qualifier)


def table_call(node: exp.Expr, qualifier: tuple[str, ...], scope: Scope) -> TableCall:
    """Sort the arguments, and read those that are tables."""
    name = (node.name if isinstance(node, exp.Anonymous) else node.key).lower()
    call = TableCall(node, name, qualifier, [], [], {})
    takes_a_model = name in _MODEL_FUNCTIONS and not isinstance(node, exp.Anonymous)
    for argument in arguments(node, but=("this",) if takes_a_model else ()):
        is_named = isinstance(argument, exp.Kwarg)
        value = argument.expression if is_named else argument
        if (table := _table_argument(value, scope)) is not None:
            call.tables.append(table)
        elif argument is not node.this or not isinstance(node, exp.Anonymous):
            call.values.append(value)
            if is_named:
                call.named[argument.name.lower()] = value
    return call


def _table_argument(node: exp.Expr, scope: Scope) -> Relation | None:
    if isinstance(node, exp.Query):
        return scope.resolver.query(node, scope)
    if isinstance(node, exp.Table):
        name = table_name(node, scope.platform)
        return relation_named(name, scope) if name else untraced(NAMED_AT_RUN_TIME)
    function = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    inner = _inside_table(node)
    if function == "system$query_reference" and node.expressions:
        return scope.resolver.query_in_text(node.expressions[0], scope)
    if function == "system$reference" and len(node.expressions) > 1:
        inner = node.expressions[1]
    elif function == "view" and node.expressions:
        inner = node.expressions[0]
    if inner is None:
        return None
    if isinstance(inner, exp.Query):
        return scope.resolver.query(inner, scope)
    name = name_in_argument(inner, scope)
    return relation_named(name, scope) if name else untraced(NAMED_AT_RUN_TIME)


def _inside_table(node: exp.Expr) -> exp.Expr | None:
    """The `x` of `TABLE(x)`."""
    if isinstance(node, exp.TableFromRows):
        inner: exp.Expr = node.this
        return inner
    if isinstance(node, exp.Anonymous) and node.name.lower() == "table":
        return next(iter(node.expressions), None)
    return None
