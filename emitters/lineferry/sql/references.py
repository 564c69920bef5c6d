"""From a column reference in the tree to the field that it means."""

from sqlglot import exp

from lineferry.sql.keywords import DATE_PARTS, is_keyword, is_metadata_column, may_be_keyword
from lineferry.sql.relations import CONSTANT, NO_ORIGINS, Field, Origins, Word, unresolved
from lineferry.sql.scope import Scope


def words_of(column: exp.Expr, scope: Scope) -> list[Word]:
    """The parts of a column reference, without a final star."""
    parts = [column.args.get(key) for key in ("catalog", "db", "table", "this")]
    if isinstance(parts[-1], exp.Dot):  # a path of more than four parts
        parts[-1:] = parts[-1].flatten()
    return [scope.word(part) for part in parts if part and type(part) is not exp.Star]


def value_at(words: list[Word], scope: Scope) -> Field:
    field = scope.reference(words)
    if field:
        return field
    last = words[-1]
    if any(is_metadata_column(word.text) for word in words):
        return Field(last.text, last.stored, NO_ORIGINS)
    return Field(last.text, last.stored, unresolved(".".join(word.text for word in words)))


def plain_column(node: exp.Expr, scope: Scope) -> Field | None:
    """A short cut for most references: `a` or `t.a`, listed in this very scope."""
    args = node.args
    this, table = args["this"], args.get("table")
    if type(this) is not exp.Identifier:
        return None
    if table is None:
        if scope.platform.aliases_hide_columns:
            return None
        relation = scope.row
    else:
        sources = scope.sources.get(table.args["this"])
        if sources is None or args.get("db"):
            return None
        relation = sources[0].relation
    text = this.args["this"]
    if table is None and text.lower() in DATE_PARTS:
        return None
    return relation.exactly(text if this.args.get("quoted") else scope.platform.fold(text))


def column_value(node: exp.Expr, scope: Scope) -> Field:
    this = node.args["this"]
    if type(this) is exp.Dot:
        return value_at(words_of(node, scope), scope)
    if type(this) is not exp.Identifier:
        return by_position(node, scope)
    if field := plain_column(node, scope):
        return field
    if node.args.get("table"):
        if this.name.lower() in ("nextval", "currval"):  # of a sequence
            return CONSTANT
        return value_at(words_of(node, scope), scope)
    word = scope.word(this)
    if (
        may_be_keyword(word.text)
        and not this.args.get("quoted")
        and is_keyword(node, shadowed=scope.known(word) is not None)
    ):
        return Field(word.text, word.stored, NO_ORIGINS)
    return value_at([word], scope)


def by_position(node: exp.Expr, scope: Scope) -> Field:
    """Snowflake's `$1` and `t.$1`, and DuckDB's `#1`. Other parameters are constants."""
    table = node.args.get("table")
    if table and isinstance(node.this, exp.Literal):  # ClickHouse's `a.1`, a part of a tuple
        return Field("", "", value_at(words_of(node, scope)[:-1], scope).origins)
    source = scope.source([scope.word(table)]) if table else None
    row = source.relation if source else scope.row
    is_position = type(node) is not exp.Parameter or scope.platform.dollar_positions
    number = node.this.name
    if not (is_position and number.isdecimal()):
        return CONSTANT
    if 0 < int(number) <= row.placed:
        return row.fields[int(number) - 1]
    if row.rest and not row.rest.tables:
        return Field("", "", row.rest.origins)
    return Field("", "", unresolved(f"${number}"))


def receiver(node: exp.Expr, scope: Scope, *, surely: bool = False) -> Origins:
    """The column in `name.lower()`, which looks just like the schema in `util.clean()`."""
    parts = list(node.flatten()) if isinstance(node, exp.Dot) else [node]
    if not scope.platform.method_calls or any(type(p) is not exp.Identifier for p in parts):
        return NO_ORIGINS
    words = [scope.word(part) for part in parts]
    if surely or scope.known(words[0]) or (len(words) > 1 and scope.source(words[:1])):
        return value_at(words, scope).origins
    return NO_ORIGINS
