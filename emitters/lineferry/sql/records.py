"""What the package returns. Nothing here may import sqlglot."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

Name = tuple[str, ...]
"""A table's dotted parts as the SQL qualifies it, without quotes."""

ColumnsOf = Callable[[Name], Sequence[str] | None]
"""Gives a table's columns in order and in the schema's spelling, or None if unknown."""

Use = Literal["filter", "join", "group", "having", "qualify", "distinct", "window", "limit", "set"]
"""A way in which a column decides rows. `limit` is ORDER BY with LIMIT; `set` a set operation."""


class SqlError(Exception):
    """SQL that cannot be traced. The message is one line and quotes no literal."""


class Origin(Struct, frozen=True, order=True, gc=False):
    table: Name
    column: str


class OutputColumn(Struct, frozen=True):
    name: str
    origins: tuple[Origin, ...]
    type: str | None = None
    """Given only where an outermost CAST states it."""


class UntracedColumn(Struct, frozen=True):
    """An output column whose origins are missing, in whole or in part."""

    name: str
    """As in `QueryLineage.columns`, or `*` for all the columns that are not listed there."""
    reasons: tuple[str, ...]
    """Short clauses about the column, such as "it comes from a file". None quotes a literal."""


class IndirectUse(Struct, frozen=True, order=True, array_like=True, gc=False):
    table: Name
    column: str
    use: Use


class QueryLineage(Struct, frozen=True):
    tables: tuple[Name, ...]
    """Every real table read anywhere in the query, sorted."""
    locations: tuple[str, ...]
    """Storage URIs read directly, sorted."""
    columns: tuple[OutputColumn, ...]
    complete: bool
    """False when a star over unknown columns leaves `columns` partial."""
    unresolved: tuple[str, ...]
    """References that feed an output column but could not be attributed to a table."""
    untraced: tuple[UntracedColumn, ...] = ()
    """Empty only if every column is traced in full. Constants and `count(*)` count as traced."""
    uses: tuple[IndirectUse, ...] = ()
    """The columns that decide which rows there are, anywhere in the query, sorted."""


class ScriptWrite(Struct, frozen=True):
    """What a script writes to one table or, where `target` is a string, one storage URI."""

    target: Name | str
    sources: tuple[Name | str, ...]
    columns: tuple[OutputColumn, ...]


class ScriptLineage(Struct, frozen=True):
    flows: tuple[ScriptWrite, ...]
    reads: tuple[Name | str, ...]
    """Every lasting table or URI read, by plain SELECTs too."""
    problems: tuple[str, ...]
    """One line for each statement that was not understood."""
