"""Spells the columns of one event as their tables' schemas do, so that edges meet them."""

from lineferry.naming import Namer
from lineferry.sources.openlineage.records import ColumnEdge, EventFacts

_SNOWFLAKE = "urn:li:dataset:(urn:li:dataPlatform:snowflake,"


class ColumnNames:
    """Serves one event. A `table` is a URN."""

    def __init__(self, into: EventFacts, namer: Namer) -> None:
        self._into = into
        self._namer = namer

    def spelling(self, table: str, column: str) -> str:
        return self._in_schema(table, column) or self.folded(table, column)

    def folded(self, table: str, column: str) -> str:
        """The column's name, in lower case where DataHub's Snowflake connector lowers it."""
        is_snowflake = table.startswith(_SNOWFLAKE)
        return column.lower() if is_snowflake and self._namer.lowers("snowflake") else column

    def edge(self, source: str, read: str, target: str, written: str) -> ColumnEdge:
        """The edge, spelt. The event also notes each spelling that a schema vouches for."""
        for table, column in ((source, read), (target, written)):
            if known := self._in_schema(table, column):
                self._into.edges.spelt.add((table, known))
        return source, self.spelling(source, read), target, self.spelling(target, written)

    def _in_schema(self, table: str, column: str) -> str | None:
        note, wanted = self._into.tables.get(table), column.lower()
        alike = [each.name for each in note.columns if each.name.lower() == wanted] if note else []
        return column if column in alike else next(iter(alike), None)
