"""Changes to sqlglot's tokens that let it parse more, or in linear time, with the same lineage."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

_FEW = 3
"""So many doublings of the parser's work cost less than avoiding them."""
_BEFORE_A_TYPE = frozenset({TokenType.ALIAS, TokenType.DCOLON, TokenType.VAR, TokenType.IDENTIFIER})
_NEEDS_NO_CONDITION = frozenset(
    {
        TokenType.ANTI,
        TokenType.ARRAY,
        TokenType.ASOF,
        TokenType.CROSS,
        TokenType.NATURAL,
        TokenType.POSITIONAL,
        TokenType.SEMI,
    }
)
_JOIN_WORDS = _NEEDS_NO_CONDITION | {
    TokenType.FULL,
    TokenType.INNER,
    TokenType.LEFT,
    TokenType.OUTER,
    TokenType.RIGHT,
}
_ALSO_OPERATORS = frozenset(
    {TokenType.INTERVAL, TokenType.NULL, TokenType.RANGE, TokenType.SET, TokenType.UNION}
)
"""Names of types that have another meaning before a parenthesis than that of a function."""
_BEFORE_AN_ARGUMENT = frozenset({TokenType.L_PAREN, TokenType.COMMA, TokenType.FARROW})
_AFTER_AN_ARGUMENT = frozenset({TokenType.R_PAREN, TokenType.COMMA})
_NAME_LINKS = frozenset({TokenType.DOT, TokenType.DASH})
_WORD = re.compile(r"\w+")

# The patterns below see one word for each token; see `_outline`.
_LIST = r"\( (?:[^()]|\([^()]*\))*\)"
_VALUE = rf"(?:(?:DATE|TIMESTAMP) )?(?:- )?(?:{_LIST}|[^\s()]+(?: {_LIST})?)"
_NAME = r"[^\s()]+(?: \. [^\s()]+)*"
_CLAUSES_WITHOUT_LINEAGE = (
    rf"AS OF (?:SYSTEM TIME |AT LEAST ){_VALUE}",  # CockroachDB, Materialize
    r"AS OF 0(?= $)",  # Materialize
    r"WITH (?:UR|CS|RS|RR)(?= $)",  # Db2
    rf"FOR TIME AS OF {_VALUE}|@ (?:INCR|BRANCH|TAG) {_LIST}",  # Doris
    r"(?<=JOIN )\[ \w+ \]|\[ _[A-Z_]+_ \]",  # Doris's and StarRocks's hints
    r"AT (?:BRANCH|TAG|COMMIT|REF|REFERENCE) [^\s()]+",  # Dremio
    rf"VERSIONS BETWEEN (?:SCN|TIMESTAMP) {_VALUE} AND {_VALUE}",  # Oracle
    r"ONLY(?= \()",  # Postgres
    r"EMIT ON WINDOW CLOSE",  # RisingWave
    rf"WITH (?=\( \S+ = ){_LIST}",  # Spark's read options
    r"(?<=OPENROWSET \( )BULK|(?<=CHANGETABLE \( )(?:CHANGES|VERSION)",  # T-SQL
    rf"(?<=\) )WITH {_LIST}",  # the columns of T-SQL's OPENROWSET and PREDICT
    rf"(?<=\) )PARTITION_BY {_VALUE}(?: ORDER_BY {_VALUE})?(?= [,)])",  # after TABLE(t)
    rf"LOCK(?:ING)? (?:ROW|(?:TABLE |VIEW |DATABASE )?{_NAME}) (?:FOR|IN) "  # Teradata
    r"(?:ACCESS|READ|WRITE|SHARE|EXCLUSIVE)(?: MODE)?(?: NOWAIT)?",
    rf"(?:FOR |CURRENT |(?:NON)?SEQUENCED )(?:VALID|TRANSACTION)TIME(?: AS OF {_VALUE})?",
    r"(?<=^ )AT (?:EPOCH \S+|TIME ')",  # Vertica
)
_WITHOUT_LINEAGE = re.compile(rf"(?<= )(?:{'|'.join(_CLAUSES_WITHOUT_LINEAGE)})(?= )")


def prepared(
    tokens: list[Token], kinds: list[TokenType], depth: int, parser: type[Parser]
) -> list[Token]:
    """The tokens to parse, given the type of each and how deep they nest."""
    present = Counter(kinds)
    if TokenType.DICTIONARY in present:  # ClickHouse's function would be read as a table
        for index, kind in enumerate(kinds[:-1]):
            if kind is TokenType.DICTIONARY and kinds[index + 1] is TokenType.L_PAREN:
                tokens[index].token_type = TokenType.VAR
    if depth > _FEW:
        _mark_nested_calls(tokens, kinds, parser.TYPE_TOKENS - _ALSO_OPERATORS)
    joins = present[TokenType.JOIN] + present[TokenType.STRAIGHT_JOIN] - present[TokenType.CROSS]
    if joins - present[TokenType.ON] - present[TokenType.USING] > _FEW:
        tokens = _with_cross_joins(tokens)
    if TokenType.TABLE in present:
        tokens = list(_with_table_arguments_as_queries(tokens))
    return tokens


def simplified(tokens: list[Token], parser: type[Parser]) -> list[Token]:
    """The tokens, less the locks, hints, time travel and models that sqlglot has no rule for."""
    outline = _outline(tokens)
    dropped: set[int] = set()
    index, counted = 0, 1
    for match in _WITHOUT_LINEAGE.finditer(outline):
        index += outline.count(" ", counted, match.start())
        counted = match.start()
        dropped.update(range(index, index + match.group().count(" ") + 1))
    for index, token in enumerate(tokens[2:], start=2):
        is_model = token.text.upper() == "MODEL" and tokens[index - 1].text == "("
        if is_model and tokens[index - 2].text.upper() not in parser.FUNCTION_PARSERS:
            end = _name_end(tokens, index + 1)
            if index + 1 < end < len(tokens) and tokens[end].token_type in _AFTER_AN_ARGUMENT:
                token.token_type = TokenType.NULL
                dropped.update(range(index + 1, end))
    return [token for index, token in enumerate(tokens) if index not in dropped]


def _outline(tokens: list[Token]) -> str:
    """The tokens between spaces: ' for a string, " for a quoted name, 0 for a number."""
    signs = {TokenType.IDENTIFIER: '"', TokenType.NUMBER: "0"}
    words = [
        "'"
        if token.token_type in Parser.STRING_PARSERS
        else signs.get(token.token_type) or "_".join(token.text.upper().split()) or "?"
        for token in tokens
    ]
    return f" {' '.join(words)} "


@dataclass(slots=True)
class _Parenthesis:
    type_word: Token | None
    """The name of a type that is called here as a function."""
    in_type: bool
    calls_within: int = 0


def _mark_nested_calls(
    tokens: list[Token], kinds: list[TokenType], types: Collection[TokenType]
) -> None:
    """Make plain functions of the outer calls in `date(date(date(date(a))))`.

    The parser tries each as a type first, which doubles its work at every level.
    """
    opener, closer = TokenType.L_PAREN, TokenType.R_PAREN
    marks = [i for i, kind in enumerate(kinds) if kind is opener or kind is closer]
    levels = [_Parenthesis(None, in_type=False)]
    for index in marks:
        if kinds[index] is opener:
            named = index > 1 and kinds[index - 1] in types
            in_type = named and (levels[-1].in_type or kinds[index - 2] in _BEFORE_A_TYPE)
            word = tokens[index - 1] if named and not in_type else None
            levels.append(_Parenthesis(word, in_type))
        elif len(levels) > 1:
            level = levels.pop()
            if level.type_word and level.calls_within >= _FEW:
                level.type_word.token_type = TokenType.VAR
            calls = level.calls_within + bool(level.type_word)
            levels[-1].calls_within = max(levels[-1].calls_within, calls)


def _with_cross_joins(tokens: list[Token]) -> list[Token]:
    """Make a CROSS JOIN of each join that no ON or USING belongs to.

    After such a join the parser reads all later ones twice, in case its ON comes after them.
    """
    waiting: list[list[int]] = [[]]  # for each open parenthesis, the joins with no condition yet
    unmatched: set[int] = set()
    for index, token in enumerate(tokens):
        kind = token.token_type
        if kind is TokenType.L_PAREN:
            waiting.append([])
        elif kind is TokenType.R_PAREN and len(waiting) > 1:
            unmatched.update(waiting.pop())
        elif kind in (TokenType.JOIN, TokenType.STRAIGHT_JOIN):
            if tokens[index - 1].token_type is not TokenType.SELECT:  # MySQL's hint
                waiting[-1].append(index)
        elif kind in (TokenType.ON, TokenType.USING) and waiting[-1]:
            waiting[-1].pop()
    unmatched.update(*waiting)
    result: list[Token] = []
    for index, token in enumerate(tokens):
        words = {each.token_type for each in tokens[max(index - 2, 0) : index]}
        follows_a_word = tokens[index - 1].token_type in _JOIN_WORDS
        if index not in unmatched or (follows_a_word and words & _NEEDS_NO_CONDITION):
            result.append(token)
            continue
        while result and result[-1].token_type in _JOIN_WORDS:
            result.pop()
        result += _tokens_at(token, TokenType.CROSS, TokenType.JOIN)
    return result


def _with_table_arguments_as_queries(tokens: list[Token]) -> Iterator[Token]:
    """Write `f(TABLE t)` as `f((SELECT * FROM t))`, which every dialect parses."""
    index = 0
    while index < len(tokens):
        token = tokens[index]
        end = index + 1
        if token.token_type is TokenType.TABLE and index:
            is_argument = tokens[index - 1].token_type in _BEFORE_AN_ARGUMENT
            stop = _name_end(tokens, end) if is_argument else end
            if end < stop < len(tokens) and tokens[stop].token_type in _AFTER_AN_ARGUMENT:
                start = (TokenType.L_PAREN, TokenType.SELECT, TokenType.STAR, TokenType.FROM)
                yield from _tokens_at(token, *start)
                yield from tokens[end:stop]
                (token,), end = _tokens_at(token, TokenType.R_PAREN), stop
        yield token
        index = end


def _name_end(tokens: list[Token], start: int) -> int:
    """The index after a name such as `my-project.d.t`, or `start` if there is none."""
    end = start
    while end < len(tokens):
        token = tokens[end]
        if token.token_type is not TokenType.IDENTIFIER and not _WORD.match(token.text):
            break
        end += 1
        if end < len(tokens) and tokens[end].token_type in _NAME_LINKS:
            end += 1
        elif not token.text.endswith("."):  # in `project-1.d`, the dot is part of a number
            break
    return end


def _tokens_at(place: Token, *kinds: TokenType) -> list[Token]:
    texts = {TokenType.L_PAREN: "(", TokenType.R_PAREN: ")", TokenType.STAR: "*"}
    return [
        Token(kind, texts.get(kind, kind.name), place.line, place.col, place.start, place.end)
        for kind in kinds
    ]
