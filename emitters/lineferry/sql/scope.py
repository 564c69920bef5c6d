"""What a name means at one place in a query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlglot import exp

from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import Name, Use
from lineferry.sql.relations import EMPTY, NO_ORIGINS, Field, Origins, Relation, Word

Reads = set[Name | str]
"""Tables, and storage URIs."""


@dataclass(slots=True)
class Cte:
    relation: Relation
    reads: Reads
    """What it reads, if that only counts once the CTE is used."""
    used: bool = False


class QueryResolver(Protocol):
    """Resolves the queries nested in an expression or in FROM, and notes what they read."""

    platform: DialectRules

    def query(self, node: exp.Expr, outer: Scope | None, *, as_value: bool = False) -> Relation: ...

    def query_in_text(
        self, text: exp.Expr, scope: Scope, *, server: tuple[str, int] | None = None
    ) -> Relation: ...

    def scope_with_ctes(self, node: exp.Expr, outer: Scope | None) -> Scope: ...

    def read_table(self, name: Name) -> Relation: ...

    def read_cte(self, cte: Cte) -> Relation: ...

    def read_location(self, text: str) -> None: ...

    def note_use(self, use: Use, origins: Origins) -> None: ...


@dataclass(slots=True)
class FromItem:
    """An item of FROM."""

    relation: Relation
    path: Name
    """What qualifies its columns, in lower case: the alias, or else the table's name."""
    aliased: bool = False


class Scope:
    """The names that one SELECT brings in, over those of the queries around it."""

    def __init__(self, resolver: QueryResolver, outer: Scope | None = None) -> None:
        self.resolver = resolver
        self.platform = resolver.platform
        self.outer = outer
        self.ctes: dict[str, Cte] = {}
        self.sources: dict[str, list[FromItem]] = {}
        self.row = EMPTY
        self.aliases: dict[str, Field] = {}
        self.windows: dict[str, Origins] = {}
        self.constants: list[exp.Expr] = []
        self.unnested = NO_ORIGINS

    def word(self, node: exp.Expr) -> Word:
        if type(node) is not exp.Identifier:
            return Word(node.name, node.name)
        text = node.args["this"]
        if node.args.get("quoted"):
            return Word(text, text)
        stored = self.platform.fold(text)
        return Word(stored if self.platform.reports_folded else text, stored)

    def column_list(self, alias: exp.Expr | None) -> list[Word]:
        """The names in `t(a, b)`."""
        return [self.word(column) for column in (alias and alias.args.get("columns")) or ()]

    def add(self, source: FromItem) -> None:
        if source.path:
            self.sources.setdefault(source.path[-1], []).append(source)

    def chain(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def cte(self, word: Word) -> Cte | None:
        for scope in self.chain():
            if cte := scope.ctes.get(word.stored):
                return cte
            if not self.platform.reports_folded and (cte := scope.ctes.get(word.stored.lower())):
                return cte
        return None

    def source(self, qualifier: Sequence[Word]) -> FromItem | None:
        path = tuple([word.stored.lower() for word in qualifier])
        for scope in self.chain():
            for source in scope.sources.get(path[-1], ()):
                # Either may be the more fully qualified, but nothing qualifies an alias.
                shared = len(path) if source.aliased else min(len(path), len(source.path))
                if source.path[-shared:] == path[-shared:]:
                    return source
        return None

    def reference(self, words: Sequence[Word]) -> Field | None:
        """The value of `column`, `table.column`, `column.member` or a longer path."""
        for split in range(len(words) - 1, 0, -1):
            source = self.source(words[:split])
            if source and (field := source.relation.find(words[split])):
                return member(field, words[split + 1 :])
            if source and not self.known(words[0]):
                return None
        field = self._unqualified(words[0])
        return member(field, words[1:]) if field and len(words) > 1 else field

    def known(self, word: Word) -> Field | None:
        """The column or alias of that name, if one surely exists."""
        for scope in self.chain():
            if field := scope.row.listed(word) or scope.aliases.get(word.stored.lower()):
                return field
        return None

    def _unqualified(self, word: Word) -> Field | None:
        if not self.platform.aliases_hide_columns and (field := self.row.listed(word)):
            return field
        last_resort = None
        for scope in self.chain():
            if field := scope._local(word):
                return field
            last_resort = last_resort or scope.row.find(word)
        return last_resort or self.aliases.get(word.stored.lower())

    def _local(self, word: Word) -> Field | None:
        key = word.stored.lower()
        alias = self.aliases.get(key) if self.platform.lateral_aliases else None
        if alias and self.platform.aliases_hide_columns:
            return alias
        if field := self.row.listed(word):
            return field
        rest = self.row.rest
        unlisted = rest.field(word) if rest and not rest.unlikely else None
        if alias:
            # After `coalesce(a, b) as a` the table is known to have an `a`, and that one wins.
            proven = unlisted and unlisted.origins and unlisted.origins <= alias.origins
            return unlisted if proven else alias
        if self.platform.row_values:
            for source in self.sources.get(key, ()):
                if source.aliased or not unlisted:
                    return source.relation.as_value()
        return unlisted


def member(field: Field, path: Sequence[Word]) -> Field:
    """A part of a struct. Where its parts are unknown, it has the origins of the whole."""
    for word in path:
        found = field.members.find(word) if field.members else None
        field = found or Field(word.text, word.stored, field.origins)
    return field
