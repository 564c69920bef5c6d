"""Tells whether two texts say the same, however they are laid out."""

import re
import zlib
from enum import Enum

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from lineferry.sql.platforms import platform_named

_JINJA = re.compile(r"\{#.*?#\}|\{\{[-+]?(.*?)-?\}\}|\{%[-+]?(.*?)[-+]?%\}", re.DOTALL)
_IN_JINJA = re.compile(r"""'([^']*)'|"([^"]*)"|,\s*(?=[)\]}])|(\w+|\S)""")
_MOMENT = re.compile(
    r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
    r"|(?<!\d)(?:19|20)\d\d[-/]?[01]\d[-/]?[0-3]\d(?:[ T]?\d[\d:.+-]*)?"
)
# The names that a platform takes for one type and sqlglot keeps apart, under the one that stands
# for them.
_SYNONYMS = {
    "bigquery": {"BIGINT": "INT SMALLINT TINYINT", "DOUBLE": "FLOAT"},
    "snowflake": {
        "DECIMAL": "INT BIGINT SMALLINT TINYINT",
        "VARCHAR": "TEXT CHAR",
        "TIMESTAMPNTZ": "TIMESTAMP DATETIME",
    },
}


def same_sql(one: str, other: str, *, platform: str) -> bool:
    """Whether they differ only in comments, layout and the case of what is not quoted.

    Either may hold Jinja. Where a quote or comment is not closed, only layout is left aside.
    """
    dialect = Dialect.get_or_raise(platform_named(platform).dialect)
    try:
        return _words(one, dialect) == _words(other, dialect)
    except SqlglotError:
        return one.split() == other.split()


def without_moments(compiled: str) -> str:
    """The SQL without its dates, times and run ids, which a template fills in anew for each run."""
    return _MOMENT.sub("0", compiled)


def same_type(one: str, other: str, *, platform: str) -> bool:
    """Whether they are one type, as `int4` and `INTEGER`. A size that one leaves out may be any."""
    dialect = platform_named(platform).dialect
    try:
        first, second = (exp.DataType.build(each, dialect=dialect) for each in (one, other))
    except Exception:  # On text that is no type, sqlglot raises errors of many kinds.
        return one.lower() == other.lower()
    if first.expressions and second.expressions and first.expressions != second.expressions:
        return False
    return _type_name(first, dialect) == _type_name(second, dialect)


def _type_name(data_type: exp.DataType, dialect: str) -> str:
    kind = data_type.args.get("kind") or data_type.this
    name = kind.name if isinstance(kind, Enum) else str(kind).upper()
    synonyms = _SYNONYMS.get(dialect, {})
    return next((usual for usual in synonyms if name in synonyms[usual].split()), name)


def _words(sql: str, dialect: Dialect) -> list[tuple[str, str]]:
    tokens = dialect.tokenize(_JINJA.sub(_as_one_word, sql))
    return [_word(token) for token in tokens if token.token_type is not TokenType.SEMICOLON]


def _word(token: Token) -> tuple[str, str]:
    kind = token.token_type.name
    is_quoted = kind == "IDENTIFIER" or kind.endswith("STRING")
    return (kind, token.text) if is_quoted else ("", " ".join(token.text.lower().split()))


def _as_one_word(tag: re.Match[str]) -> str:
    code = tag[1] or tag[2]
    if code is None:
        return " "
    parts = [(one or two, word) for one, two, word in _IN_JINJA.findall(code) if one or two or word]
    return f" jinja_{zlib.crc32(repr(parts).encode())} "
