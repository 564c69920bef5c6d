"""Statements that move rows between tables and files: COPY, UNLOAD, LOAD DATA, EXPORT DATA."""

from collections.abc import Iterable

from lineferry.sql.names import storage_uri
from lineferry.sql.parsing import parse
from lineferry.sql.records import Name
from lineferry.sql.relations import Relation
from lineferry.sql.script_state import ScriptState, ScriptTable
from lineferry.sql.statements import ScriptStatement, Token, split
from lineferry.sql.writes import WriteResolver

_LOCATION_KEYWORDS = frozenset({"LOCATION", "EXTERNAL_LOCATION", "URIS", "URI", "URL", "PATH"})


class Transfers:
    """Enters each such statement in the script's state."""

    def __init__(self, state: ScriptState, problems: list[str]) -> None:
        self._state = state
        self._problems = problems
        self._stages: dict[str, str] = {}

    def copy(self, statement: ScriptStatement) -> None:
        start = statement.skip(1, "INTO", "BINARY")
        direction = statement.expect("FROM", "TO", start=start)
        if statement.keyword(direction) == "TO":
            self._export(statement, self._rows(statement, start), [statement.tokens[direction + 1]])
        elif _is_place(statement.tokens[start]):
            self._export(statement, self._rows(statement, direction + 1), [statement.tokens[start]])
        else:
            places = [statement.tokens[direction + 1]]
            if statement.keyword(direction + 1) == "(":  # (select $1 from @stage)
                inner = statement.after(direction + 2)
                places = [inner.tokens[inner.expect("FROM") + 1]]
            self._load(statement, self._state.table(statement.name_at(start)[0]), places)

    def unload(self, statement: ScriptStatement) -> None:
        place = statement.tokens[statement.expect("TO") + 1]
        if statement.tokens[2].kind == "string":  # Redshift quotes the query
            queries = split(statement.tokens[2].value, statement.platform)
            rows = self._query(queries[0].text, statement.line)
        else:
            rows = self._rows(statement, 1)
        self._export(statement, rows, [place])

    def load_data(self, statement: ScriptStatement) -> None:
        if into := statement.find("TABLE"):
            start = into + 1
        else:
            start = statement.expect("INTO", "OVERWRITE") + 1
        name, _ = statement.name_at(start)
        if statement.keyword(start - 2) in ("TEMP", "TEMPORARY"):
            table = self._state.create(name, None, temporary=True)
        else:
            table = self._state.table(name)
        # BigQuery lists its files after the table; Hive and MySQL name theirs before it.
        early = [token for token in statement.tokens[:start] if token.kind == "string"]
        self._load(statement, table, early or location_tokens(statement))

    def export_data(self, statement: ScriptStatement) -> None:
        start = statement.expect("AS") + 1
        query = statement.after(start)
        options = ScriptStatement(statement.script, statement.tokens[:start], 0, statement.platform)
        self._export(statement, self._query(query.text, query.line), location_tokens(options))

    def stage(self, statement: ScriptStatement, name: Name) -> None:
        for uri in self._uris(statement, location_tokens(statement)):
            self._stages[name[-1].lower()] = uri

    def external_table(self, statement: ScriptStatement, table: ScriptTable) -> None:
        if places := location_tokens(statement):
            self._load(statement, table, places)

    def _load(
        self, statement: ScriptStatement, table: ScriptTable, places: Iterable[Token]
    ) -> None:
        self._state.write(table, self._state.read(self._uris(statement, places)))

    def _export(
        self,
        statement: ScriptStatement,
        rows: tuple[set[ScriptTable], Relation],
        places: Iterable[Token],
    ) -> None:
        for uri in self._uris(statement, places):
            self._state.write(self._state.table(uri), *rows)

    def _rows(self, statement: ScriptStatement, start: int) -> tuple[set[ScriptTable], Relation]:
        """What is exported: a query in parentheses, or a table with perhaps a column list."""
        if statement.keyword(start) == "(":
            query = statement.between(start + 1, statement.expect(")", start=start))
            return self._query(query, statement.after(start + 1).line)
        _, end = statement.name_at(start)
        columns = "*"
        if statement.keyword(end) == "(":
            columns = statement.between(end + 1, statement.expect(")", start=end))
        return self._query(f"select {columns} from {statement.between(start, end)}", statement.line)

    def _query(self, sql: str, line: int) -> tuple[set[ScriptTable], Relation]:
        writer = WriteResolver(self._state, line)
        row = writer.query(parse(sql, self._state.platform, line=line), None)
        return writer.sources(), row

    def _uris(self, statement: ScriptStatement, places: Iterable[Token]) -> list[str]:
        """The storage URIs among these. Local files and STDIN have no lineage."""
        uris = []
        for place in places:
            if place.value.startswith("@"):
                stage, slash, path = place.value[1:].partition("/")
                if root := self._stages.get(stage.rpartition(".")[2].strip('"').lower()):
                    uris.append(root.rstrip("/") + slash + path if slash else root)
                else:
                    self._problems.append(f"line {statement.line}: the stage's URL is not known")
            elif uri := storage_uri(place.value):
                uris.append(uri)
        return uris


def location_tokens(statement: ScriptStatement) -> list[Token]:
    """The values of options such as `LOCATION '...'` and `uris = ['...', '...']`."""
    places = []
    tokens = statement.tokens
    for index, token in enumerate(tokens):
        if token.value.upper() in _LOCATION_KEYWORDS:
            position = statement.skip(index + 1, "=", "[", "(")
            while position < len(tokens) and _is_place(tokens[position]):
                places.append(tokens[position])
                if statement.keyword(position + 1) != ",":
                    break
                position += 2
    return places


def _is_place(token: Token) -> bool:
    return token.kind == "string" or token.text.startswith("@")
