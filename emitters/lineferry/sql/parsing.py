"""Text to syntax tree: quietly, within limits, and with one kind of error."""

import logging
import re
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import SupportsIndex

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import SqlError
from lineferry.sql.rewrites import prepared, simplified

MAX_CHARACTERS = 5_000_000
MAX_DEPTH = 200
MAX_CONSTRUCTOR_DEPTH = 16
TOO_DEEP = "the SQL is nested too deeply"

_OPENERS = frozenset({TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE})
_CLOSERS = frozenset({TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END})
_CONSTRUCTORS = frozenset({TokenType.ARRAY, TokenType.MAP, TokenType.STRUCT})
_NESTING = _OPENERS | _CLOSERS | {TokenType.LT, TokenType.GT, TokenType.COLON_EQ}

# sqlglot's warnings quote the SQL. Drop those we cause, and leave other users' alone.
_parsing = ContextVar("parsing", default=False)
logging.getLogger("sqlglot").addFilter(lambda record: not _parsing.get())


def check_size(sql: str) -> None:
    if len(sql) > MAX_CHARACTERS:
        raise SqlError(f"the SQL has {len(sql):,} characters; the limit is {MAX_CHARACTERS:,}")


def parse(sql: str, platform: DialectRules, *, line: int = 1, exact: bool = False) -> exp.Expr:
    """Parse one statement, which starts on the given line of its script.

    Unless it must be `exact`, clauses that have no lineage are left out if they cannot be parsed.
    """
    dialect = _dialect(platform.dialect)
    quiet = _parsing.set(True)
    try:
        tokens = dialect.tokenize(sql)
        kinds = [token.token_type for token in tokens]
        depth = _checked_depth(tokens, kinds, line)
        trees = _trees(prepared(tokens, kinds, depth, dialect.parser_class), sql, dialect, exact)
    except SqlError:
        raise
    # None of these is chained, because sqlglot's messages quote the text around the fault.
    except ParseError as error:
        raise SqlError(_describe(error, line)) from None
    except TokenError:
        raise SqlError(f"line {line} or later: a quote or comment is not closed") from None
    except RecursionError:
        raise SqlError(f"line {line}: {TOO_DEEP}") from None
    except Exception as error:  # sqlglot's function builders trust their arguments
        raise SqlError(f"line {line}: the parser failed with {type(error).__name__}") from None
    finally:
        _parsing.reset(quiet)
    found = [tree for tree in trees if tree is not None and not isinstance(tree, exp.Semicolon)]
    if not found:
        raise SqlError(f"line {line}: there is no statement")
    if exact and len(found) > 1:
        raise SqlError(f"line {line}: there are several statements")
    first: exp.Expr = found[0]
    return first.expression if isinstance(first, exp.LockingStatement) else first


def same_tokens(one: str, other: str, platform: DialectRules) -> bool:
    """Whether two texts differ only in comments, layout and the case of keywords."""
    spelt = {*_dialect(platform.dialect).parser_class.STRING_PARSERS, TokenType.IDENTIFIER}
    if platform.case_sensitive_tables:
        spelt.add(TokenType.VAR)
    try:
        first, second = (
            [
                (token.token_type, token.text if token.token_type in spelt else token.text.lower())
                for token in _dialect(platform.dialect).tokenize(sql)
            ]
            for sql in (one, other)
        )
    except TokenError:
        return False
    return first == second


class _MeteredText(str):
    """SQL text that ends the parse once too many excerpts have been taken from it.

    Where the parser tries one reading and then another, it catches its own errors, even that of
    `max_nodes`. But it quotes the text for each, which is the one call that reaches our code.
    """

    excerpts_left = 0

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        self.excerpts_left -= 1
        if self.excerpts_left < 0:
            raise RecursionError
        return super().__getitem__(key)


def _trees(tokens: list[Token], text: str, dialect: Dialect, exact: bool) -> list[exp.Expr | None]:
    # The parser backtracks, on a few shapes exponentially. This budget ends that.
    budget = 100_000 + 20 * len(tokens)
    sql = _MeteredText(text)
    sql.excerpts_left = budget
    try:
        return dialect.parser(max_nodes=budget).parse(tokens, sql)
    except ParseError:
        fewer = simplified(tokens, dialect.parser_class)
        if exact or len(fewer) == len(tokens):
            raise
    return dialect.parser(max_nodes=budget).parse(fewer, sql)


def type_name(data_type: exp.Expr, platform: DialectRules) -> str:
    """A type as the platform writes it."""
    return _type_name(data_type, platform.dialect)


@lru_cache(maxsize=256)
def _type_name(data_type: exp.Expr, dialect: str) -> str:
    quiet = _parsing.set(True)
    try:
        return data_type.sql(dialect=_dialect(dialect), comments=False)
    finally:
        _parsing.reset(quiet)


@cache
def _dialect(name: str) -> Dialect:
    return Dialect.get_or_raise(name)


def _checked_depth(tokens: Sequence[Token], kinds: Sequence[TokenType], line: int) -> int:
    """The deepest level of nesting.

    Refuses what would overflow the compiled parser's stack, which ends the process.
    Each STRUCT or ARRAY within another doubles the parser's time, so those have a lower limit.
    """
    levels: list[tuple[TokenType, int]] = []  # each opener, and the constructors open there
    deepest = 0
    for index in [i for i, kind in enumerate(kinds) if kind in _NESTING]:
        kind = kinds[index]
        constructs = kinds[index - 1] in _CONSTRUCTORS
        innermost, constructors = levels[-1] if levels else (None, 0)
        if kind in _CLOSERS:
            while levels and levels.pop()[0] not in _OPENERS:
                pass
        elif kind is TokenType.GT:
            if innermost is TokenType.LT:
                levels.pop()
        elif kind is TokenType.COLON_EQ and kinds[index - 2] is TokenType.COMMA:
            continue  # the next named argument; only `a := b := c` nests
        elif constructs or kind is not TokenType.LT:
            levels.append((kind, constructors + constructs))
            deepest = max(deepest, len(levels))
            if deepest > MAX_DEPTH or levels[-1][1] > MAX_CONSTRUCTOR_DEPTH:
                raise SqlError(f"line {line + tokens[index].line - 1}: {TOO_DEEP}")
    return deepest


def _describe(error: ParseError, line: int) -> str:
    fault = error.errors[0] if error.errors else {}
    place = f"line {line + (fault.get('line') or 1) - 1}, column {fault.get('col') or 1}"
    over_budget = "Maximum number" in str(fault.get("description"))
    if over_budget or isinstance(error.__cause__, RecursionError):
        return f"{place}: {TOO_DEEP}"
    token = fault.get("highlight") or ""
    # Only a short word or a symbol is safe to show; a literal may be a credential.
    near = f' near "{token}"' if re.fullmatch(r"[A-Za-z_]{1,30}|[^\w\s'\"]{1,2}", token) else ""
    return f"{place}: cannot parse the SQL{near}"
