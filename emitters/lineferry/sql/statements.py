"""Cut a script into statements, and those into tokens.

sqlglot gives up on a whole script at its first fault, and reads many loading and
housekeeping statements as one opaque string. Their shapes are simple, so tokens do.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import Name, SqlError


class Token(NamedTuple):
    kind: str
    """One of word, quoted, string, parameter, symbol, end and unclosed."""
    text: str
    start: int

    @property
    def value(self) -> str:
        """The text without its quotes."""
        text = self.text
        if self.kind not in ("string", "quoted"):
            return text
        if text[0] == "$":
            tag = text.index("$", 1) + 1
            return text[tag:-tag]
        text = text.lstrip("eErR")
        quote = text[-1]
        if text[:3] == text[-3:] == quote * 3 and len(text) > 6 and quote * 2 not in text[3:-3]:
            return text[3:-3]
        return text[1:-1].replace(quote * 2, quote).replace(f"\\{quote}", quote)


@dataclass(frozen=True)
class ScriptStatement:
    script: str
    tokens: Sequence[Token]
    line: int
    platform: DialectRules

    @property
    def text(self) -> str:
        return self.between(0, len(self.tokens))

    def between(self, start: int, stop: int) -> str:
        """The text of these tokens, ready for the parser."""
        pieces = []
        position = self.tokens[start].start if start < stop else 0
        for token in self.tokens[start:stop]:
            pieces.append(self.script[position : token.start])
            pieces.append(self._parsable(token))
            position = token.start + len(token.text)
        return "".join(pieces)

    def _parsable(self, token: Token) -> str:
        if token.kind == "parameter":  # a driver's %s or %(name)s
            return "NULL"
        if token.text[0] == "`" and self.platform.dialect == "trino":  # Athena's DDL
            return ".".join(f'"{part}"' for part in token.value.split("."))
        return token.text

    def after(self, count: int) -> "ScriptStatement":
        tokens = self.tokens[count:]
        lines = self.script.count("\n", self.tokens[0].start, tokens[0].start) if tokens else 0
        return ScriptStatement(self.script, tokens, self.line + lines, self.platform)

    def keyword(self, index: int) -> str:
        """The word or symbol there, in upper case; empty for anything else."""
        if index >= len(self.tokens) or self.tokens[index].kind not in ("word", "symbol"):
            return ""
        return self.tokens[index].text.upper()

    def skip(self, index: int, *keywords: str) -> int:
        while self.keyword(index) in keywords:
            index += 1
        return index

    def outermost(self, start: int = 0) -> Iterator[int]:
        """The indexes of the tokens outside parentheses, and of the outermost of those."""
        depth = 0
        for index in range(start, len(self.tokens)):
            text = self.tokens[index].text
            depth -= text == ")"
            if depth <= 0:
                yield index
            depth += text == "("

    def find(self, *keywords: str, start: int = 0) -> int | None:
        return next((i for i in self.outermost(start) if self.keyword(i) in keywords), None)

    def expect(self, *keywords: str, start: int = 0) -> int:
        index = self.find(*keywords, start=start)
        if index is None:
            raise SqlError(f'line {self.line}: {self.keyword(0)} lacks its "{keywords[0]}"')
        return index

    def name_at(self, index: int) -> tuple[Name, int]:
        """The dotted name that starts there, and the index after it."""
        parts: list[str] = []
        while True:
            token = self.tokens[index] if index < len(self.tokens) else None
            if token is None or token.kind not in ("word", "quoted"):
                raise SqlError(f"line {self.line}: {self.keyword(0)} lacks a name")
            text = self.platform.spell(token.value, quoted=token.kind == "quoted")
            index += 1
            while self.keyword(index) == "-" and self.keyword(index + 1):  # my-project.d.t
                text += "-" + self.tokens[index + 1].text
                index += 2
            parts += text.split(".") if token.text[0] == "`" else [text]
            if self.keyword(index) != ".":
                return tuple(parts), index
            index += 1


def split(script: str, platform: DialectRules) -> list[ScriptStatement]:
    statements = []
    tokens: list[Token] = []
    line, counted = 1, 0
    for token in (*_tokens(script, platform), Token("end", "", len(script))):
        if token.kind != "end":
            tokens.append(token)
        elif tokens:
            line += script.count("\n", counted, tokens[0].start)
            counted = tokens[0].start
            statements.append(ScriptStatement(script, tokens, line, platform))
            tokens = []
    return statements


def _tokens(script: str, platform: DialectRules) -> Iterator[Token]:
    for match in _pattern(platform).finditer(script):
        if match.lastgroup != "comment":
            yield Token(match.lastgroup or "", match.group(), match.start())


@cache
def _pattern(platform: DialectRules) -> re.Pattern[str]:
    def quoted(quote: str, *, backslashes: bool) -> str:
        if backslashes:
            return rf"{quote}[^{quote}\\]*(?:(?:\\.|{quote}{quote})[^{quote}\\]*)*{quote}"
        return rf"{quote}[^{quote}]*(?:{quote}{quote}[^{quote}]*)*{quote}"

    strings = [
        r"\$(?P<tag>(?:[A-Za-z_]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)",
        "[eE]" + quoted("'", backslashes=True),
        quoted("'", backslashes=platform.backslash_escapes),
    ]
    identifiers = [quoted("`", backslashes=False)]
    if platform.dialect == "bigquery":
        strings[:0] = ["[rR]?'''.*?'''", '[rR]?""".*?"""']
    if platform.double_quoted_strings:
        strings.append(quoted('"', backslashes=True))
    else:
        identifiers.append(quoted('"', backslashes=False))
    if platform.bracket_identifiers:
        identifiers.append(r"\[[^\[\]]*\]")
    comments = "|".join(re.escape(start) for start in platform.line_comments)
    kinds = {
        "comment": rf"(?:{comments})[^\n]*|/\*.*?(?:\*/|\Z)",
        "end": r";|^[ \t]*(?i:go)[ \t\r]*$" if platform.dialect in ("tsql", "fabric") else ";",
        "string": "|".join(strings),
        "quoted": "|".join(identifiers),
        "unclosed": r"['\"`].*",
        "parameter": r"%\(\w+\)s|(?<![\w)])%s\b",
        "word": r"@[\w$.~%\"]+(?:/[^\s;,()]*)?|#*\w[\w$]*",
        "symbol": r"\S",
    }
    return re.compile("|".join(f"(?P<{kind}>{rule})" for kind, rule in kinds.items()), re.S | re.M)
