"""Tables and columns that a function's arguments name, as in `remote('host', db.t)`."""

import re
from collections.abc import Sequence

from sqlglot import exp

from lineferry.sql.names import constant_text, name_in_text
from lineferry.sql.records import Name
from lineferry.sql.references import value_at, words_of
from lineferry.sql.relations import NO_ORIGINS, Field, Origins, Relation, Word, gap, merged
from lineferry.sql.scope import Scope

NAMED_AT_RUN_TIME = "it comes from a table or column whose name is only known when the query runs"

_DICTIONARY_FUNCTION = re.compile(r"(dict|join)get\w*|dicthas|dictisin")
_WITHOUT_ATTRIBUTE = re.compile(r"dict(has|isin|get(hierarchy|children|descendants))")


def name_in_argument(node: exp.Expr, scope: Scope) -> Name:
    """The name that a string or a bare `db.t` gives; empty for anything else."""
    if isinstance(node, exp.Column) and isinstance(node.this, exp.Identifier):
        return tuple(word.text for word in words_of(node, scope))
    return name_in_text(constant_text(node) or "", scope.platform)


def relation_named(name: Name, scope: Scope) -> Relation:
    """The CTE of that name, or else the table."""
    if len(name) == 1 and (cte := scope.cte(Word(name[0], scope.platform.fold(name[0])))):
        return scope.resolver.read_cte(cte)
    return scope.resolver.read_table(name)


def is_dictionary_call(call: exp.Expr, scope: Scope) -> bool:
    """Whether this is ClickHouse's `dictGet('db.d', 'attribute', key)` or one of its kin."""
    return (
        scope.platform.dictionaries
        and _DICTIONARY_FUNCTION.fullmatch(call.name.lower()) is not None
        and len(call.expressions) > 1
    )


def dictionary_origins(call: exp.Expr, scope: Scope) -> tuple[Origins, Sequence[exp.Expr]]:
    """The attributes that such a call reads, and its remaining arguments."""
    table, *others = call.expressions
    name = name_in_argument(table, scope)
    if not name:
        return gap(NAMED_AT_RUN_TIME), others
    relation = scope.resolver.read_table(name)
    if _WITHOUT_ATTRIBUTE.fullmatch(call.name.lower()):
        return NO_ORIGINS, others
    attributes = others[0].expressions or [others[0].unnest()]
    return merged(_attribute(relation, item) for item in attributes), others[1:]


def _attribute(dictionary: Relation, node: exp.Expr) -> Origins:
    text = constant_text(node)
    return dictionary.get(Word(text, text)).origins if text else gap(NAMED_AT_RUN_TIME)


def column_named(argument: exp.Expr | None, scope: Scope) -> Field:
    """The value of `IDENTIFIER('a')`."""
    name = name_in_text(constant_text(argument) or "", scope.platform)
    if not name:
        return Field("", "", gap(NAMED_AT_RUN_TIME))
    return value_at([Word(part, scope.platform.fold(part)) for part in name], scope)


def table_after_in(node: exp.Expr, scope: Scope) -> Relation | None:
    """The table in ClickHouse's and SQLite's `x IN db.t`; None if that is an array."""
    column = node.args.get("field")
    if not (scope.platform.tables_after_in and isinstance(column, exp.Column)):
        return None
    words = words_of(column, scope)
    if scope.known(words[0]) or (len(words) > 1 and scope.source(words[:-1])):
        return None
    return relation_named(tuple(word.text for word in words), scope)
