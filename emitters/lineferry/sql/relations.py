"""The resolver's values: rows of fields that know their origins, and ways to combine them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from lineferry.sql.records import Name, Origin, OutputColumn, SqlError

MAX_COLUMNS = 200_000

Origins = frozenset[Origin]
NO_ORIGINS: Origins = frozenset()
NOWHERE: Name = ()
"""The table of a reference that could not be attributed. It travels like any other origin,
so only the failures that reach the output are reported."""


class Gap(Origin, frozen=True, gc=False):
    """Stands for origins that cannot be known. Its table is NOWHERE; its column says why."""


class Word(Struct, frozen=True, gc=False):
    """An identifier."""

    text: str
    """As it is reported."""
    stored: str
    """As the database keeps it, which tells `id` from `"id"`."""


class Field(Struct, frozen=True, gc=False):
    """A column of a relation, or the value of an expression."""

    name: str
    stored: str
    origins: Origins
    type: str | None = None
    members: Relation | None = None
    """The parts of a struct, or of each struct in an array, where they are known."""
    assumed: bool = False
    """It can be referred to, but its name is not sure enough to report."""

    def named(self, word: Word) -> Field:
        return Field(word.text, word.stored, self.origins, self.type, self.members)


class Rest(Struct, frozen=True, gc=False):
    """The columns of a relation that we cannot list."""

    tables: frozenset[Name] = frozenset()
    """Each comes from the column of the same name in these tables..."""
    origins: Origins = NO_ORIGINS
    """...and from these, such as the arguments of a table function."""
    unlikely: bool = False
    """There may be none at all, so any other reading of a name is better."""
    added: str = ""
    """If set, a column whose name has this pattern comes from `origins` alone, and any other
    from `tables` alone."""

    def field(self, word: Word) -> Field:
        own = frozenset([Origin(table, word.text) for table in self.tables])
        if not (self.added and own):
            return Field(word.text, word.stored, self.origins | own)
        is_added = re.fullmatch(self.added, word.text, re.I)
        return Field(word.text, word.stored, self.origins if is_added else own)

    def any_column(self) -> Origins:
        return self.origins | {Origin(table, "*") for table in self.tables}


CONSTANT = Field("", "", NO_ORIGINS)
AMBIGUOUS = Rest(frozenset({NOWHERE}))


class Relation:
    """The columns of a table or a query. Never changed once built, so freely shared."""

    __slots__ = ("_exact", "_loose", "fields", "placed", "rest")

    def __init__(
        self, fields: Sequence[Field], rest: Rest | None = None, placed: int | None = None
    ) -> None:
        self.fields = fields
        self.rest = rest
        # How many leading fields have a sure position: those before any unlisted column.
        self.placed = len(fields) if rest is None else placed or 0
        self._exact: dict[str, Field] | None = None
        self._loose: dict[str, Field] | None = None

    def exactly(self, stored: str) -> Field | None:
        if self._exact is None:
            self._exact = {field.stored: field for field in reversed(self.fields)}
        return self._exact.get(stored)

    def listed(self, word: Word) -> Field | None:
        """The first field of that name, preferring an exact match of letter case."""
        if found := self.exactly(word.stored):
            return found
        if self._loose is None:
            self._loose = {field.stored.lower(): field for field in reversed(self.fields)}
        return self._loose.get(word.stored.lower())

    def find(self, word: Word) -> Field | None:
        return self.listed(word) or (self.rest.field(word) if self.rest else None)

    def get(self, word: Word) -> Field:
        """The field of that name, or one that is unresolved."""
        return self.find(word) or Field(word.text, word.stored, unresolved(word.text))

    def as_value(self) -> Field:
        """The whole row as one struct."""
        origins = merged(field.origins for field in self.fields)
        if self.rest:
            origins |= unresolved("*") if self.rest.tables else self.rest.origins
        return Field("", "", origins, members=self)

    def renamed(self, words: Sequence[Word]) -> Relation:
        """Apply a column list, as in `t(a, b)`."""
        if not words:
            return self
        count = min(len(words), self.placed)
        fields = [
            field.named(word) for field, word in zip(self.fields[:count], words, strict=False)
        ]
        for word in words[count:]:
            known = self.rest is not None and not self.rest.tables
            origins = self.rest.origins if self.rest and known else unresolved(word.text)
            fields.append(Field(word.text, word.stored, origins))
        placed = max(len(fields), self.placed)
        return Relation([*fields, *self.fields[count:]], self.rest, placed)


EMPTY = Relation(())
METADATA = Relation((), Rest())
"""The columns of a system view, which have no origins of interest."""


def merged(parts: Iterable[Origins]) -> Origins:
    return NO_ORIGINS.union(*parts)


def unresolved(reference: str) -> Origins:
    return frozenset({Origin(NOWHERE, reference)})


def gap(reason: str) -> Origins:
    return frozenset({Gap(NOWHERE, reason)})


def untraced(reason: str) -> Relation:
    """Unknown columns, each of which is reported as untraced if it reaches the output."""
    return Relation((), Rest(origins=gap(reason)))


FILE = untraced("it comes from a file")


def output_column(name: str, origins: Iterable[Origin], type_name: str | None) -> OutputColumn:
    return OutputColumn(name, tuple(sorted([o for o in origins if o.table])), type_name)


def table_relation(table: Name, columns: Sequence[str] | None) -> Relation:
    """A stored table, each column its own origin."""
    if not columns:
        return Relation((), Rest(frozenset({table})))
    return _known_relation(table, tuple(columns))


@lru_cache(maxsize=64)  # neighbouring models tend to read the same tables
def _known_relation(table: Name, columns: tuple[str, ...]) -> Relation:
    if "." in "".join(columns):
        return _nested_relation(table, columns, "")
    return Relation([Field(name, name, frozenset((Origin(table, name),))) for name in columns])


def _nested_relation(table: Name, paths: Sequence[str], prefix: str) -> Relation:
    """BigQuery's catalog lists `address.city` after `address`: a member, not a column."""
    names = set(paths)
    members: dict[str, list[str]] = {}
    for path in paths:
        head, dot, tail = path.partition(".")
        if dot and head in names:
            members.setdefault(head, []).append(tail)
        else:
            members.setdefault(path, [])
    fields = []
    for name, tails in members.items():
        nested = _nested_relation(table, tails, f"{prefix}{name}.") if tails else None
        fields.append(Field(name, name, frozenset({Origin(table, prefix + name)}), members=nested))
    return Relation(fields)


def side_by_side(relations: Sequence[Relation]) -> Relation:
    """All columns of all the relations, as after a join or in a select list."""
    if len(relations) == 1:
        return relations[0]
    fields: list[Field] = []
    rests: list[Rest] = []
    placed = 0
    for relation in relations:
        if not rests:
            placed += relation.placed
        fields += relation.fields
        if relation.rest:
            rests.append(relation.rest)
    if len(fields) > MAX_COLUMNS:  # stars over self-joins double the width at each step
        raise SqlError(f"a step of the query has more than {MAX_COLUMNS:,} columns")
    return Relation(fields, _either(rests), placed)


def _either(rests: Sequence[Rest]) -> Rest | None:
    candidates = {rest for rest in rests if not rest.unlikely} or set(rests)
    if len(candidates) < 2:
        return next(iter(candidates), None)
    return replace(AMBIGUOUS, unlikely=all(rest.unlikely for rest in candidates))


def joined_using(
    left: Relation, right: Relation, keys: Sequence[Word], *, keys_first: bool
) -> Relation:
    """A join that merges each key's two columns into one, as COALESCE would."""
    shared: dict[str, Field] = {}
    for key in keys:
        sides = [field for field in (left.find(key), right.find(key)) if field]
        origins = merged(side.origins for side in sides) if sides else unresolved(key.text)
        first = sides[0] if sides else Field(key.text, key.stored, origins)
        shared[key.stored.lower()] = replace(first, origins=origins)
    others = [field for field in right.fields if field.stored.lower() not in shared]
    if keys_first or left.rest:
        own = [*shared.values(), *(f for f in left.fields if f.stored.lower() not in shared)]
    else:
        own = [shared.get(field.stored.lower(), field) for field in left.fields]
    return side_by_side([Relation(own, left.rest), Relation(others, right.rest)])


_MISSING_FROM_A_BRANCH = Field("", "", gap("its place in a branch of a UNION is not known"))


def stacked(branches: Sequence[Relation], *, by_name: bool = False) -> Relation:
    """A UNION. Where a star over unknown columns hides positions, names are matched instead."""
    first = branches[0]
    if len(branches) == 1:
        return first
    heads = list(first.fields)
    if by_name or first.rest:
        heads += _later_names(branches, assumed=not by_name)
    fields = []
    for position, head in enumerate(heads):
        word = Word(head.name, head.stored)
        by_position = not by_name and position < first.placed
        column = [head] if position < len(first.fields) else [first.find(word)]
        column += [
            branch.fields[position]
            if by_position and position < branch.placed
            else branch.find(word)
            for branch in branches[1:]
        ]
        missing = None if by_name else _MISSING_FROM_A_BRANCH
        fields.append(_stacked_field(head, [f for field in column if (f := field or missing)]))
    rests = [branch.rest for branch in branches if branch.rest]
    if not (first.rest or (by_name and rests)):
        return Relation(fields)
    rest = Rest(
        frozenset[Name]().union(*(rest.tables for rest in rests)),
        merged(rest.origins for rest in rests),
        all(rest.unlikely for rest in rests),
    )
    return Relation(fields, rest, first.placed)


def _later_names(branches: Sequence[Relation], *, assumed: bool) -> list[Field]:
    seen = {field.stored.lower() for field in branches[0].fields}
    added = []
    for branch in branches[1:]:
        for field in branch.fields[branches[0].placed if assumed else 0 :]:
            if field.stored.lower() not in seen:
                seen.add(field.stored.lower())
                added.append(replace(field, assumed=assumed or field.assumed))
    return added


def _stacked_field(head: Field, column: Sequence[Field]) -> Field:
    origins = merged([field.origins for field in column])
    same_type = head.type and all(field.type == head.type for field in column)
    members = None
    if head.members and all(field.members for field in column):
        members = stacked([field.members for field in column if field.members])
    type_name = head.type if same_type else None
    return Field(head.name, head.stored, origins, type_name, members, head.assumed)
