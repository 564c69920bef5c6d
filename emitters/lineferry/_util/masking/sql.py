"""Masks SQL inside its literals and comments alone, so that it reads and writes what it did.

The dialect is not known. Where dialects differ on where a literal ends, the text is read in each
way, and only what every sound reading takes for a secret is hidden.
"""

import re
from collections.abc import Iterator
from itertools import product

from lineferry._util.masking.text import (
    Span,
    hide,
    may_hold_a_secret,
    names_a_secret,
    secrets_in_prose,
    secrets_in_settings,
)

_STANDARD_QUOTES = r"""'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*\""""
_BACKSLASH_QUOTES = (
    r"""'{3}(?!').*?'{3}|"{3}(?!").*?"{3}|"""
    r"""'[^'\\]*(?:(?:\\.|'')[^'\\]*)*'|"[^"\\]*(?:(?:\\.|"")[^"\\]*)*\""""
)
_DOLLAR_QUOTES = r"(?P<tag>\$(?:[A-Za-z_]\w*)?\$).*?(?P=tag)"
_COMMENTS = r"--[^\n]*|/\*.*?\*/|\{\#.*?\#\}"
_OTHER_COMMENTS = r"|(?:\#|(?<![:/])//)[^\n]*"
_NAMES = r"`[^`]*`|\w[\w$.]*"
_BRACKETED_NAMES = r"|\[[^\[\]\n]*\]"

_QUERY_WORDS = frozenset(("select", "update", "delete", "merge", "where", "returning"))
_BEFORE_A_TABLE = frozenset(("into", "table", "view", "from", "join", "copy", "exists"))
_ASSIGNMENTS = frozenset(("=", "=>", ":=", ":"))
_PREFIXES = frozenset(("n", "e", "r", "b"))
_STATEMENT = r"""(?isx) (?: \s | \( | --[^\n]*\n | /\*(?:[^*]|\*(?!/))*\*/ )*
    (?: select[\s(*] | with\s+(?:recursive\s+)?\S+\s*(?:as\b|\() | update\s+\S+\s+set\s
      | (?:insert|merge|copy)\s+(?:into|overwrite)\s | delete\s+from\s | unload\s*\(
      | copy\s+\S+\s+(?:from|to)\s+' | begin[\s;] | declare\s
      | (?:create|alter)\s+(?:\w+\s+){0,3}(?:table|view|function|procedure|stage|secret|user)\s )"""
_DEEPEST_NESTING = 5


def masked_sql(sql: str) -> str:
    return hide(sql, _secrets(sql, _DEEPEST_NESTING)) if may_hold_a_secret(sql) else sql


def masked_definition(text: str) -> str:
    """A check's SQL, or its YAML with SQL in it. An apostrophe counts only within its option."""
    if not may_hold_a_secret(text):
        return text
    return "".join(map(masked_sql, re.split(r"(?m)^(?=[ ]*[\w -]+:\s)", text)))


def is_sql(text: str) -> bool:
    """Whether `text` opens as a statement does."""
    return re.match(_STATEMENT, text) is not None


def _secrets(sql: str, levels_left: int) -> set[Span]:
    readings = [list(re.finditer(pattern, sql, re.DOTALL)) for pattern in _token_patterns(sql)]
    sound = [each for each in readings if not (each and each[-1].lastgroup == "unclosed")]
    return set.intersection(*(set(_in_tokens(each, levels_left)) for each in sound or readings))


def _token_patterns(sql: str) -> Iterator[str]:
    has_escapes = any(sign in sql for sign in ("\\'", '\\"', "'''", '"""'))
    has_comments = re.search(r"""(?:\#|(?<![:/])//)[^\n]*['"]""", sql)
    has_brackets = re.search(r"\[[^\[\]\n']*\w'[^\[\]\n']*\]", sql)
    for quotes, comments, names in product(
        [_STANDARD_QUOTES, _BACKSLASH_QUOTES] if has_escapes else [_STANDARD_QUOTES],
        ["", _OTHER_COMMENTS] if has_comments else [""],
        ["", _BRACKETED_NAMES] if has_brackets else [""],
    ):
        yield (
            rf"(?P<comment>{_COMMENTS}{comments})|(?P<quoted>{quotes}|{_DOLLAR_QUOTES})"
            rf"""|(?P<unclosed>['"].*)|{_NAMES}{names}|=>|:=|::|\S"""
        )


def _in_tokens(tokens: list[re.Match[str]], levels_left: int) -> Iterator[Span]:
    before = [""] * 4
    in_query = [False]  # For each parenthesis that is open.
    for token in tokens:
        text = token[0]
        if token.lastgroup == "comment":
            inside = text.removesuffix("*/").removesuffix("#}")
            yield from _moved(secrets_in_prose(inside), token.start())
            continue
        word = text.lower()
        if token.lastgroup:
            is_secret = _precedes_a_secret(before, text[0] == '"', in_query[-1])
            yield from _in_literal(token, is_secret, levels_left)
            word = word.strip("'\"")
        elif word == "(":
            in_query.append(in_query[-1])
        elif word == ")":
            in_query = in_query[:-1] or [False]
        elif word == ";":
            in_query = [False]
        elif word in _QUERY_WORDS:
            in_query[-1] = True
        elif word in _PREFIXES and token.string.startswith("'", token.end()):
            continue
        before = [*before[1:], word]


def _precedes_a_secret(before: list[str], may_be_a_name: bool, in_query: bool) -> bool:
    """Whether the token after these words is a secret.

    In a query, `password "x"` gives a column an alias, and `token = "x"` compares two.
    """
    if before[-1] in _ASSIGNMENTS:
        return not (may_be_a_name and in_query) and names_a_secret(before[-2])
    if in_query:
        return False
    if before[-1] == "by":
        return "identified" in before
    earlier, word = before[-3:-1] if before[-1] == "as" else before[-2:]
    return earlier not in _BEFORE_A_TABLE and names_a_secret(word)


def _in_literal(token: re.Match[str], is_secret: bool, levels_left: int) -> Iterator[Span]:
    text = token[0]
    is_triple = text[:3] == text[-3:] == text[0] * 3 and len(text) > 6 and text[3] != text[0]
    quote = token["tag"] or (text[:3] if is_triple else text[0])
    start = token.start() + len(quote)
    inside = text[len(quote) : -len(quote) if token.lastgroup == "quoted" else None]
    is_statement = is_sql(inside)
    if is_secret and inside and not is_statement:
        yield start, start + len(inside)
    elif may_hold_a_secret(inside):
        plain, places = _unescaped(inside, quote)
        if is_statement and levels_left:
            spans = _secrets(plain, levels_left - 1)
        elif quote == '"' and "://" not in plain and plain.count("=") < 2:
            return  # It is more likely a column's name than a connection string.
        else:
            spans = set(secrets_in_settings(plain))
        yield from _moved(((places[first], places[last]) for first, last in spans), start)


def _unescaped(inside: str, quote: str) -> tuple[str, list[int]]:
    """A literal's value, and where each of its characters, and its end, stand in `inside`."""
    escapes = rf"{quote * 2}|\\[\\'\"]|." if quote in ("'", '"') else "."
    characters = list(re.finditer(escapes, inside, re.DOTALL))
    places = [each.start() for each in characters]
    return "".join(each[0][-1] for each in characters), [*places, len(inside)]


def _moved(spans: Iterator[Span], by: int) -> Iterator[Span]:
    return ((start + by, end + by) for start, end in spans)
