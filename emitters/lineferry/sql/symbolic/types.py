"""The types that are certain, and the uses of them that a strict database refuses."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache

from sqlglot import exp

from lineferry.sql.parsing import parse
from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import SqlError

STRING_LITERAL = "string literal"
"""It takes the type that its place asks for, and is text only once it is a column."""
NUMBER = "number"
"""A number of some kind."""

_FAMILIES = {
    "text": "TEXT VARCHAR CHAR NCHAR NVARCHAR BPCHAR",
    NUMBER: f"{NUMBER} TINYINT SMALLINT INT BIGINT INT128 DECIMAL BIGDECIMAL FLOAT DOUBLE",
    "date": "DATE",
    "timestamp": "DATETIME TIMESTAMP TIMESTAMPNTZ TIMESTAMPTZ TIMESTAMPLTZ",
    "boolean": "BOOLEAN",
}
_FAMILY = {name: family for family, names in _FAMILIES.items() for name in names.split()}
_SIZED = ("TINYINT", "SMALLINT", "INT", "BIGINT", "INT128", "DECIMAL", "DOUBLE")
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod)
_ON_NUMBERS = (exp.Sum, exp.Avg, exp.Round, exp.Abs, exp.Floor, exp.Ceil, exp.Neg)
_ON_TEXT = (exp.Lower, exp.Upper, exp.Trim, exp.Substring, exp.Like, exp.ILike)
_ON_DATES = (exp.DateTrunc, exp.TimestampTrunc, exp.Year, exp.Month, exp.Day, exp.Extract)
_OF_ONE_TYPE = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.Coalesce, exp.Case, exp.If)
_CONDITIONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Is, exp.Not, exp.Between)
_OF_ANY_TYPE = (
    *(exp.Count, exp.Min, exp.Max, exp.Is, exp.DPipe, exp.Concat, exp.ArrayAgg, exp.AnyValue),
    *(exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue),
)
TYPED = frozenset(
    {*_ARITHMETIC, *_ON_NUMBERS, *_ON_TEXT, *_ON_DATES, *_OF_ONE_TYPE, *_CONDITIONS}
    | {exp.Count, exp.Min, exp.Max, exp.DPipe, exp.Concat, exp.DateDiff}
)
"""The nodes of which `result_type` or `refusal` has something to say."""


def type_named(text: str | None, platform: DialectRules) -> str | None:
    """The type that a catalog or a contract spells in this way."""
    return _type_named(text, platform.dialect) if text else None


@lru_cache(maxsize=1024)
def _type_named(text: str, dialect: str) -> str | None:
    try:
        cast = parse(f"cast(null as {text})", DialectRules(dialect))
    except SqlError:
        return None
    return type_of(cast.to) if isinstance(cast, exp.Cast) else None


def type_of(data_type: exp.Expr) -> str | None:
    name = getattr(data_type.this, "name", None)
    return name if name in _FAMILY else None


def surely_differ(one: str | None, other: str | None, platform: DialectRules) -> bool:
    if one not in _FAMILY or other not in _FAMILY or one == other:
        return False
    if _FAMILY[one] != _FAMILY[other]:
        # Some platforms keep booleans as numbers, or dates as timestamps.
        return platform.strict_types or "text" in (_FAMILY[one], _FAMILY[other])
    return platform.strict_types and one in _SIZED and other in _SIZED


def result_type(
    node: exp.Expr, type_at: Callable[[object], str | None], platform: DialectRules
) -> str | None:
    operands = [type_at(each) for each in node.iter_expressions()]
    families = {_FAMILY.get(each or "") for each in operands}
    if isinstance(node, exp.Count):
        return "BIGINT"
    if isinstance(node, _CONDITIONS):
        return "BOOLEAN"
    if isinstance(node, exp.If | exp.Case):  # A condition comes between its results.
        return _type_of_results(node, type_at)
    if isinstance(node, exp.Min | exp.Max | exp.Coalesce):
        return operands[0] if len(set(operands)) == 1 else NUMBER if families == {NUMBER} else None
    if isinstance(node, (*_ARITHMETIC, *_ON_NUMBERS)) and families == {NUMBER}:
        return (
            "DOUBLE"
            if isinstance(node, exp.Div) and _divides_as_double(operands, platform)
            else NUMBER
        )
    makes_text = isinstance(node, exp.DPipe | exp.Concat | exp.Trim | exp.Substring)
    if isinstance(node, exp.Lower | exp.Upper) or makes_text:
        return "TEXT" if "text" in families or STRING_LITERAL in operands else None
    return None


def refusal(node: exp.Expr, type_at: Callable[[object], str | None]) -> str | None:
    """What is wrong with the types of a node's operands."""
    operands = _results(node) if isinstance(node, exp.Case | exp.If) else node.iter_expressions()
    families = {_FAMILY.get(type_at(each) or "") for each in operands}
    main = _FAMILY.get(
        type_at(node.expression if isinstance(node, exp.Extract) else node.this) or ""
    )
    is_shifted = any(isinstance(each, exp.Interval) for each in node.iter_expressions())
    if isinstance(node, _ARITHMETIC) and "text" in families and (NUMBER in families or is_shifted):
        return "does arithmetic on text"
    if isinstance(node, _ON_NUMBERS + _ON_DATES) and main == "text":
        return f"applies {_label(node)} to text"
    if isinstance(node, exp.DateDiff) and "text" in families:
        return "applies date_diff to text"
    if isinstance(node, _ON_TEXT) and main not in ("text", None):
        return f"applies {_label(node)} to a {main}"
    others = families & {NUMBER, "date", "timestamp"}
    if isinstance(node, _OF_ONE_TYPE) and "text" in families and others:
        return f"mixes text with a {min(map(str, others))}"
    return None


def takes_any_type(node: exp.Expr) -> bool:
    return isinstance(node, _OF_ANY_TYPE) or not isinstance(node, exp.Func | exp.Binary)


def is_other_family(one: str | None, other: str | None) -> bool:
    return one in _FAMILY and other in _FAMILY and _FAMILY[one] != _FAMILY[other]


def common_type(given: Collection[str | None], platform: DialectRules) -> tuple[str | None, bool]:
    """The type of a column of a UNION, and whether its branches surely fit together."""
    families = {_FAMILY[each] for each in given if each in _FAMILY}
    if "text" in families and platform.dialect == "duckdb":
        return "TEXT", True
    if len(set(given)) == 1:
        return next(iter(given)), True
    is_number = families == {NUMBER} and None not in given
    return NUMBER if is_number else None, len(families) < 2 or families == {"date", "timestamp"}


def _type_of_results(node: exp.Expr, type_at: Callable[[object], str | None]) -> str | None:
    given = {type_at(each) for each in _results(node) if each and not isinstance(each, exp.Null)}
    if given <= {STRING_LITERAL, "TEXT", "VARCHAR"}:
        return "TEXT" if given else None
    if len(given) == 1:
        return given.pop()
    return NUMBER if {_FAMILY.get(each or "") for each in given} == {NUMBER} else None


def _results(node: exp.Expr) -> list[exp.Expr | None]:
    branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
    otherwise = node.args.get("default") or node.args.get("false")
    return [*(each.args.get("true") for each in branches), otherwise]


def _divides_as_double(operands: Sequence[str | None], platform: DialectRules) -> bool:
    return platform.dialect == "duckdb" and all(each in _SIZED for each in operands)


def _label(node: exp.Expr) -> str:
    return "date_trunc" if isinstance(node, exp.TimestampTrunc | exp.DateTrunc) else node.key
